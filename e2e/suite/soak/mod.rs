//! Jobs of every kind under one fault after another, and a check of every row. `e2e/soak` runs it.

mod checks;
mod faults;
mod fleet;
mod report;
mod servers;
mod specs;

use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant};

use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;

use self::faults::Fault;
use self::fleet::Fleet;
use self::report::Report;
use self::servers::Servers;
use crate::harness::{Namespace, node, show};

/// The most that the start, the first round and the checks may add to `SOAK_MINUTES`.
const SPARE_MINUTES: u64 = 30;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().expect(name))
}

/// Ends the process unless the result is dropped in time, since a program that it calls may hang.
/// The servers end with it, and `e2e/test` removes the cluster.
fn time_limit(minutes: u64) -> Sender<()> {
    let (running, ended) = channel::<()>();
    std::thread::spawn(move || {
        if ended.recv_timeout(Duration::from_secs(60 * minutes)) == Err(RecvTimeoutError::Timeout) {
            show(&format!("the soak test has not ended within {minutes} minutes"));
            std::process::exit(1);
        }
    });
    running
}

#[test]
#[ignore = "it takes many minutes and disturbs the whole cluster: run e2e/soak"]
fn no_row_is_lost_or_doubled_through_every_kind_of_fault() {
    let (minutes, seed) = (setting("SOAK_MINUTES", 20), setting("E2E_SEED", 1));
    let _limit = time_limit(minutes + SPARE_MINUTES);
    node::need_both();
    let servers = Servers::start();
    let main = Namespace::alone();
    let side = main.beside();
    let fleet = Fleet::prepare(&main, &side, minutes + SPARE_MINUTES);
    let (mut random, mut report) = (StdRng::seed_from_u64(seed), Report::new(seed));

    servers.while_busy(|| {
        fleet.submit(&servers);
        let start = Instant::now();
        let is_over = || start.elapsed().as_secs() >= 60 * minutes;
        let mut is_first_round = true;
        while is_first_round || !is_over() {
            let mut round = Fault::ALL;
            round.shuffle(&mut random);
            for fault in round.into_iter().take_while(|_| is_first_round || !is_over()) {
                show(&format!("{:>5} s  {}", start.elapsed().as_secs(), fault.name()));
                fault.outlast(&fleet, &servers, &mut random);
                report.survived(fault.name());
            }
            is_first_round = false;
        }
        show(&format!("{:>5} s  checking every row", start.elapsed().as_secs()));
    });

    report.jobs = checks::every_row(&fleet, &servers);
    show(&report.to_string());
    fleet.assert_none_failed();
    assert!(report.is_exact(), "targets differ from their sources:\n{report}");
}
