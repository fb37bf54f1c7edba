//! Each target against its source, as programs that share no code with the product read them.

use std::time::{Duration, Instant};

use seatunnel_test_servers::Kafka;
use serde_json::{Value, json};

use super::fleet::{BATCH, CRON, Fleet, LAKE, MYSQL_CDC, POSTGRES_CDC, RELAY};
use super::report::Tally;
use super::servers::Servers;
use crate::harness::{Job, PATIENCE, Volume, duckdb, eventually, items, text};

const ITEMS: &str = "SELECT concat(id, ',', note) FROM items";
const ORDERS: &str = "SELECT concat(id, ',', note) FROM orders";

/// Lets each job catch up, stops it, and then reads its target. The sources must be at rest.
pub(super) fn every_row(fleet: &Fleet<'_>, servers: &Servers) -> Vec<(&'static str, Tally)> {
    let Servers { kafka, mysql, postgres, .. } = servers;
    fleet.job(BATCH).edit(&json!({"env": {"read_limit.rows_per_second": null}}));

    let captured = |name: &'static str, source: String, target: &dyn Fn() -> String| {
        allow_time(fleet, || Tally::of(&source, &target()).is_exact());
        suspend(&fleet.job(name));
        (name, Tally::of(&source, &target()))
    };
    let mut jobs = vec![
        captured(MYSQL_CDC, mysql.sql("shop", ITEMS), &|| postgres.sql("mirror", ITEMS)),
        captured(POSTGRES_CDC, postgres.sql("postgres", ITEMS), &|| mysql.sql("mirror", ITEMS)),
    ];

    let count = servers.events();
    for job in [RELAY, LAKE].map(|name| fleet.job(name)) {
        allow_time(fleet, || job.now().rows().0 >= count);
        suspend(&job);
    }
    // The console consumer gives up after a silence, which a slow start looks like.
    let (mut events, mut relayed) = (String::new(), String::new());
    eventually("all events are read", || {
        events = messages(kafka, "events");
        events.lines().count() as u64 == count
    });
    allow_time(fleet, || {
        relayed = messages(kafka, "relayed");
        Tally::of(&events, &relayed).lost == 0
    });
    jobs.push((RELAY, Tally::of(&events, &relayed)));
    jobs.push((LAKE, Tally::of(&events, &parquet(&fleet.lake_volume, "id, note"))));

    fleet.job(BATCH).reaches("Succeeded");
    let numbers = duckdb(&format!("SELECT * FROM generate_series(1, {})", fleet.batch_rows));
    jobs.push((BATCH, Tally::of(&numbers, &parquet(&fleet.batch_volume, "id"))));

    // Last, as the run that takes the last rows may have to wait for its minute.
    let (orders, cron) = (mysql.sql("shop", ORDERS), fleet.cron());
    let archived = || Tally::of(&orders, &postgres.sql("archive", ORDERS));
    allow_time(fleet, || archived().is_exact());
    cron.edit(&json!({"suspend": true}));
    cron.until("has no run", |status| items(&status["active"]).is_empty());
    jobs.push((CRON, archived()));
    jobs
}

/// As [`eventually`], but goes on in the end, so that the report says how many rows are amiss.
fn allow_time(fleet: &Fleet<'_>, mut check: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !check() && Instant::now() < deadline {
        fleet.assert_none_failed();
        std::thread::sleep(Duration::from_secs(1));
    }
}

/// [`Job::suspend`] is for a namespace with one job.
fn suspend(job: &Job<'_>) {
    job.edit(&json!({"suspend": true}));
    job.reaches("Suspended");
    job.stops();
}

/// A line for each committed message.
fn messages(kafka: &Kafka, topic: &str) -> String {
    let row = |line: &str| {
        let message: Value = serde_json::from_str(line).unwrap();
        format!("{},{}\n", message["id"], text(&message["note"]))
    };
    kafka.consume(topic, &[]).lines().filter(|line| line.starts_with('{')).map(row).collect()
}

/// A line for each row that is published in `/data/out`.
fn parquet(volume: &Volume<'_>, columns: &str) -> String {
    let folder = volume.download("out");
    duckdb(&format!("SELECT {columns} FROM '{}/*.parquet'", folder.path().display()))
}
