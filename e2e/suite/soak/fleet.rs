//! The jobs in the cluster, and whether they are at work.

use seatunnel_test_servers::PASSWORD;
use serde_json::Value;

use super::servers::Servers;
use super::specs::{self, BATCH_PODS, BATCH_ROWS_PER_SECOND};
use crate::harness::cron_job::{CronJob, condition};
use crate::harness::{Job, Namespace, Pod, Volume, eventually, manifest, password_in};

pub(super) const BATCH: &str = "batch";
pub(super) const CRON: &str = "cron";
pub(super) const RELAY: &str = "relay";
pub(super) const LAKE: &str = "lake";
pub(super) const MYSQL_CDC: &str = "mysql-cdc";
pub(super) const POSTGRES_CDC: &str = "postgres-cdc";

/// The jobs that move rows all the time.
pub(super) const STEADY: [&str; 5] = [BATCH, RELAY, LAKE, MYSQL_CDC, POSTGRES_CDC];

const BATCH_FILES: u64 = 12;

pub(super) struct Fleet<'a> {
    main: &'a Namespace,
    /// Holds [`LAKE`], since a namespace has one volume.
    side: &'a Namespace,
    /// The batch copies the numbers from 1 to this.
    pub(super) batch_rows: u64,
    pub(super) batch_volume: Volume<'a>,
    pub(super) lake_mebibytes: u64,
    pub(super) lake_volume: Volume<'a>,
}

fn pod_count(job: &str) -> usize {
    if job == BATCH { BATCH_PODS } else { 1 }
}

fn status<'a>(objects: &'a [Value], kind: &str, name: &str) -> &'a Value {
    let found = objects.iter().find(|it| it["kind"] == kind && it["metadata"]["name"] == name);
    found.map_or(&Value::Null, |object| &object["status"])
}

fn reported<'a>(objects: &'a [Value], job: &str) -> &'a Value {
    status(objects, "SeaTunnelJob", job)
}

fn checkpoint<'a>(objects: &'a [Value], pod: &Pod<'_>) -> &'a Value {
    &status(objects, "SeaTunnelState", pod.shard())["checkpoint"]
}

/// Of a job's status or of a checkpoint.
fn written(holder: &Value) -> u64 {
    holder["progress"]["rowsWritten"].as_u64().unwrap_or_default()
}

impl<'a> Fleet<'a> {
    /// Makes volumes with enough input and room for so many minutes.
    pub(super) fn prepare(main: &'a Namespace, side: &'a Namespace, minutes: u64) -> Self {
        let batch_volume = Volume::shared(main);
        let each = 60 * minutes * BATCH_ROWS_PER_SECOND * BATCH_PODS as u64 / BATCH_FILES;
        batch_volume.shell(&format!(
            "mkdir in; for file in $(seq {BATCH_FILES}); do
               seq $(((file - 1) * {each} + 1)) $((file * {each})) >in/$file.csv
             done"
        ));
        // Each checkpoint adds a file of a page or two, which is far less than 1 MiB a minute.
        let lake_mebibytes = minutes;
        let lake_volume = Volume::small(side, lake_mebibytes);
        let batch_rows = each * BATCH_FILES;
        Self { main, side, batch_rows, batch_volume, lake_mebibytes, lake_volume }
    }

    /// Returns once the steady jobs work.
    pub(super) fn submit(&self, servers: &Servers) {
        let password = password_in(self.main, "servers", PASSWORD);
        for (name, spec) in [
            (BATCH, specs::batch()),
            (RELAY, specs::relay(servers)),
            (LAKE, specs::lake(servers)),
            (MYSQL_CDC, specs::mysql_cdc(servers, &password)),
            (POSTGRES_CDC, specs::postgres_cdc(servers, &password)),
        ] {
            self.namespace(name).apply(&manifest(name, &spec));
        }
        CronJob::apply(self.main, CRON, &specs::cron(servers, &password))
            .until("is ready", |status| condition(status, "Ready")["status"] == "True");
        self.moves_on(&[]);
    }

    fn namespace(&self, job: &str) -> &'a Namespace {
        if job == LAKE { self.side } else { self.main }
    }

    pub(super) fn job(&self, name: &str) -> Job<'a> {
        self.namespace(name).job(name)
    }

    pub(super) fn cron(&self) -> CronJob<'a> {
        CronJob { namespace: self.main, name: CRON }
    }

    /// The pods in which a steady job works, in the order of their shards.
    #[track_caller]
    pub(super) fn working(&self, name: &str) -> Vec<Pod<'a>> {
        let mut pods = self.job(name).works_in(pod_count(name), &[]);
        pods.sort_by(|a, b| a.shard().cmp(b.shard()));
        pods
    }

    /// Whether the API server serves jobs and states.
    pub(super) fn is_served(&self) -> bool {
        self.main.kubectl("get stj,seatunnelstates").result().is_ok()
    }

    /// Every job and state. No job may have failed; a schedule keeps its last run that did.
    #[track_caller]
    fn observe(&self) -> Vec<Value> {
        let objects = [self.main, self.side].map(|it| it.list("stj,seatunnelstates")).concat();
        for job in objects.iter().filter(|object| object["kind"] == "SeaTunnelJob") {
            let (name, status) = (&job["metadata"]["name"], &job["status"]);
            let has_failed = status["phase"] == "Failed" || status["phase"] == "Invalid";
            assert!(!has_failed, "{name} has failed for good: {}", status["diagnostics"]);
        }
        objects
    }

    #[track_caller]
    pub(super) fn assert_none_failed(&self) {
        self.observe();
    }

    /// Waits until each pod of each steady job has saved more rows than its shard has now, and the
    /// operator has reported more. Pods with the uids `gone` do not count.
    #[track_caller]
    pub(super) fn moves_on(&self, gone: &[String]) {
        let before = self.observe();
        for name in STEADY {
            eventually(&format!("{name} has saved and reported more rows"), || {
                let now = self.observe();
                let has_saved_more = |pod: &Pod<'_>| {
                    let saved = checkpoint(&now, pod);
                    saved["epoch"] == pod.epoch()
                        && written(saved) > written(checkpoint(&before, pod))
                };
                written(reported(&now, name)) > written(reported(&before, name)) && {
                    let mut pods = self.job(name).pods();
                    pods.retain(|pod| pod.is_running() && !gone.contains(&pod.uid()));
                    pods.len() == pod_count(name) && pods.iter().all(has_saved_more)
                }
            });
        }
    }
}
