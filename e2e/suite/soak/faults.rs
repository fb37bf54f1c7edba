//! What goes wrong, and how it is healed.

use std::thread::sleep;
use std::time::Duration;

use rand::RngExt;
use rand::rngs::StdRng;
use seatunnel_test_servers::Server;

use super::fleet::{Fleet, LAKE, STEADY};
use super::servers::Servers;
use crate::harness::api_server::Outage;
use crate::harness::node::{self, Partition};
use crate::harness::{Kill, Pod, eventually, operator};

/// Longer than the operator leads without renewing its lease.
const API_OUTAGE: Duration = Duration::from_secs(12);
/// Longer than the time between checkpoints.
const SERVER_OUTAGE: Duration = Duration::from_secs(3);

#[derive(Clone, Copy)]
pub(super) enum Fault {
    Pod(Kill),
    Node,
    Operator,
    ApiServer,
    Postgres,
    MySql,
    Kafka,
    Disk,
}

impl Fault {
    pub(super) const ALL: [Self; 10] = [
        Self::Pod(Kill::Process),
        Self::Pod(Kill::Delete),
        Self::Pod(Kill::ForcedDelete),
        Self::Node,
        Self::Operator,
        Self::ApiServer,
        Self::Postgres,
        Self::MySql,
        Self::Kafka,
        Self::Disk,
    ];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Pod(Kill::Process) => "pod killed",
            Self::Pod(Kill::Delete) => "pod deleted",
            Self::Pod(Kill::ForcedDelete) => "pod deleted by force",
            Self::Node => "node lost",
            Self::Operator => "operator restarted",
            Self::ApiServer => "API server away",
            Self::Postgres => "PostgreSQL restarted",
            Self::MySql => "MySQL restarted",
            Self::Kafka => "Kafka restarted",
            Self::Disk => "disk full",
        }
    }

    /// Brings it about, heals it, and waits until the jobs move rows again.
    pub(super) fn outlast(self, fleet: &Fleet<'_>, servers: &Servers, random: &mut StdRng) {
        let mut gone = Vec::new();
        match self {
            Self::Pod(how) => {
                let pods = fleet.working(STEADY[random.random_range(..STEADY.len())]);
                let victim = &pods[random.random_range(..pods.len())];
                // Anywhere between two checkpoints.
                sleep(Duration::from_millis(random.random_range(0..2000)));
                println!("{how:?} of {} on {}", victim.name(), victim.node());
                victim.kill(how);
                gone.push(victim.uid());
            }
            Self::Node => lose_node(fleet),
            Self::Operator => operator::kill(),
            Self::ApiServer => {
                let outage = Outage::start();
                sleep(API_OUTAGE);
                drop(outage);
                eventually("the API server serves jobs", || fleet.is_served());
            }
            Self::Postgres => crash(&servers.postgres),
            Self::MySql => crash(&servers.mysql),
            Self::Kafka => {
                let _held = servers.hold_producer();
                crash(&servers.kafka);
            }
            Self::Disk => fill_disk(fleet),
        }
        fleet.moves_on(&gone);
    }
}

fn crash(server: &impl Server) {
    server.stop();
    sleep(SERVER_OUTAGE);
    server.resume();
}

fn lose_node(fleet: &Fleet<'_>) {
    // An earlier loss has left every pod on the first node. The lake's volume is only there.
    let is_exposed = |pod: &Pod<'_>| pod.node() == node::SECOND;
    let mut moved = Vec::new();
    for name in STEADY.into_iter().filter(|name| *name != LAKE) {
        let pods = fleet.working(name);
        if !pods.iter().any(is_exposed) {
            pods[0].kill(Kill::Delete);
            moved.push(pods[0].uid());
        }
    }
    if !moved.is_empty() {
        fleet.moves_on(&moved);
    }

    let pods = STEADY.into_iter().flat_map(|name| fleet.working(name));
    let lost = Vec::from_iter(pods.filter(is_exposed).map(|pod| pod.uid()));
    assert!(!lost.is_empty(), "no pod is placed on {}", node::SECOND);
    let partition = Partition::start();
    fleet.moves_on(&lost);
    drop(partition);
    eventually("the lost node's pods have ended", || {
        let mut pods = STEADY.into_iter().flat_map(|name| fleet.job(name).pods());
        pods.all(|pod| pod.has_exited() || !lost.contains(&pod.uid()))
    });
}

/// Keeps the lake's volume full until one attempt has failed in its work and the next has too.
///
/// The volume is the test's alone and goes with the cluster, so a failure has nothing to free.
fn fill_disk(fleet: &Fleet<'_>) {
    let job = fleet.job(LAKE);
    let restarts = job.now().restarts();
    // The count bounds what is written, even to a volume that is not as small as it should be.
    let count = fleet.lake_mebibytes + 1;
    let said =
        fleet.lake_volume.shell(&format!("! dd if=/dev/zero of=ballast bs=1M count={count} 2>&1"));
    println!("{said}");
    job.until("short of room twice", |job| job.restarts() > restarts + 1);
    fleet.lake_volume.shell("rm ballast");
}
