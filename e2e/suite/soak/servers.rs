//! The servers, and the steady writes to them.
//!
//! | Server | Sources | Targets |
//! |---|---|---|
//! | MySQL | `shop.items`, `shop.orders` | In `mirror` |
//! | PostgreSQL | `items` in `postgres` | In `mirror` and `archive` |
//! | Kafka | `events` | `relayed` |

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use seatunnel_test_servers::{Isolation, Kafka, KafkaClient, MySql, Postgres};
use serde_json::json;

use crate::harness::serve;

/// Each source gets so many rows in each step.
const ROWS: i64 = 10;
const STEP: Duration = Duration::from_millis(500);
const PARTITIONS: i32 = 2;

const ITEMS: &str = "CREATE TABLE items (id bigint PRIMARY KEY, note varchar(40));";

pub(super) struct Servers {
    client: KafkaClient,
    producing: Mutex<()>,
    pub(super) kafka: Kafka,
    pub(super) mysql: MySql,
    pub(super) postgres: Postgres,
}

fn ids(step: i64) -> std::ops::Range<i64> {
    step * ROWS..(step + 1) * ROWS
}

fn insert(table: &str, step: i64) -> String {
    let rows = Vec::from_iter(ids(step).map(|id| format!("({id}, 'new-{id}')")));
    format!("INSERT INTO {table} VALUES {};", rows.join(", "))
}

/// No row changes twice, so a later change cannot hide a lost update or delete.
fn changes(step: i64) -> String {
    let old = ids(step - 20).start;
    format!(
        "{} UPDATE items SET note = 'changed-{step}' WHERE id = {old};
         DELETE FROM items WHERE id = {old} + 1;",
        insert("items", step)
    )
}

impl Servers {
    pub(super) fn start() -> Self {
        let (kafka, mysql, postgres) = std::thread::scope(|scope| {
            let (kafka, mysql) = (scope.spawn(serve::<Kafka>), scope.spawn(serve::<MySql>));
            let postgres: Postgres = serve();
            (kafka.join().unwrap(), mysql.join().unwrap(), postgres)
        });
        // `orders` has no key, so its copy has none that would refuse or absorb a doubled row.
        let shop = format!(
            "CREATE DATABASE mirror; CREATE DATABASE shop; USE shop; {ITEMS}
             CREATE TABLE orders (id bigint NOT NULL, note varchar(40)); {} {}",
            changes(0),
            insert("orders", 0)
        );
        mysql.sql("mysql", &shop);
        postgres.sql("postgres", "CREATE DATABASE mirror; CREATE DATABASE archive;");
        postgres.sql("postgres", &format!("{ITEMS} {}", changes(0)));
        let client = KafkaClient::new(&kafka);
        for topic in ["events", "relayed"] {
            client.create(topic, PARTITIONS, &[]);
        }
        Self { client, producing: Mutex::default(), kafka, mysql, postgres }
    }

    /// Writes to every source while `work` goes on.
    ///
    /// A write to a database that is away is dropped: the checks ask each source what it holds.
    pub(super) fn while_busy(&self, work: impl FnOnce()) {
        struct Done<'a>(&'a AtomicBool);
        impl Drop for Done<'_> {
            fn drop(&mut self) {
                self.0.store(true, Relaxed);
            }
        }
        let writers: [fn(&Self, i64); 3] = [Self::write_mysql, Self::write_postgres, Self::produce];
        let done = &AtomicBool::new(false);
        std::thread::scope(|scope| {
            let _done = Done(done);
            for write in writers {
                scope.spawn(move || {
                    for step in (1..i64::MAX).take_while(|_| !done.load(Relaxed)) {
                        write(self, step);
                        std::thread::sleep(STEP);
                    }
                });
            }
            work();
        });
    }

    fn write_mysql(&self, step: i64) {
        let _ =
            self.mysql.try_sql("shop", &format!("{} {}", changes(step), insert("orders", step)));
    }

    fn write_postgres(&self, step: i64) {
        let _ = self.postgres.try_sql("postgres", &changes(step));
    }

    fn produce(&self, step: i64) {
        let message = |id: i64| json!({"id": id, "note": format!("new-{id}")}).to_string();
        let messages: Vec<String> = ids(step).map(message).collect();
        let partition = i32::try_from(step).unwrap() % PARTITIONS;
        let _turn = self.hold_producer();
        self.client.send("events", partition, messages.as_slice());
    }

    /// Nothing else produces while this is held. The producer takes a refusal for a failure.
    pub(super) fn hold_producer(&self) -> MutexGuard<'_, ()> {
        self.producing.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The number of messages in `events`.
    pub(super) fn events(&self) -> u64 {
        let end = |partition: i32| self.client.end("events", partition, Isolation::Uncommitted);
        (0..PARTITIONS).map(end).sum::<i64>().try_into().unwrap()
    }
}
