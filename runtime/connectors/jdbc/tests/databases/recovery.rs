//! Writers that freeze or lose their session, and accounts that lack a privilege.

use std::sync::Arc;
use std::time::{Duration, Instant};

use seatunnel_api::{
    Batch, Changelog, Code, Column, Datum, PrimaryKey, Receipt, Schema, Sink, SinkContext, Table,
    TablePath, Type, WriteContext, Writer,
};
use seatunnel_test_servers::{PASSWORD, unique_name};
use serde_json::{Value as Json, json};

use crate::harness::{Space, sink};

fn table() -> Arc<Table> {
    let mut schema = Schema::new(vec![Column::new("id", Type::Int), Column::new("n", Type::Int)]);
    schema.primary_key = Some(PrimaryKey { name: "pk".into(), columns: vec!["id".into()] });
    Table::new(TablePath::named("t"), schema, Changelog::INSERTS).unwrap()
}

fn row(id: i64, n: i64) -> Batch {
    Batch::from_rows(&table(), &[vec![Datum::Int(id), Datum::Int(n)]]).unwrap()
}

struct Attempt {
    sink: Arc<dyn Sink>,
    context: SinkContext,
    receipts: Vec<Receipt>,
    unfenced: Option<String>,
    writer: Box<dyn Writer>,
}

impl Attempt {
    async fn start(options: &Json, epoch: u64) -> Self {
        let (sink, mut context) = (sink(options.clone()), SinkContext::new([table()], "run"));
        (context.epoch, context.resumes) = (epoch, epoch > 1);
        sink.inspect(&context).await.unwrap();
        sink.prepare(&context).await.unwrap();
        let found = sink.take_over(&context).await.unwrap();
        let writer = sink.writer(&WriteContext::new(context.clone(), 0)).await.unwrap();
        Self { sink, context, receipts: found.receipts, unfenced: found.unfenced, writer }
    }

    async fn send(&mut self, id: i64, n: i64) -> Result<(), Code> {
        self.writer.write(row(id, n)).await.unwrap();
        self.writer.flush().await.map(drop).map_err(|fault| fault.code)
    }

    async fn commit(&mut self, receipt: &str) -> Result<(), Code> {
        self.writer.commit(&Receipt(receipt.to_owned())).await.map_err(|fault| fault.code)
    }
}

#[tokio::test]
async fn a_successor_gets_past_the_locks_of_a_frozen_writer_which_then_commits_nothing() {
    for space in Space::all() {
        let options = space.table_sink(json!({"is_exactly_once": true}));
        let mut frozen = Attempt::start(&options, 1).await;
        frozen.send(1, 1).await.unwrap();
        frozen.commit("it's \\ one").await.unwrap();
        frozen.send(2, 1).await.unwrap();

        let mut successor = Attempt::start(&options, 2).await;
        assert_eq!(successor.receipts, [Receipt("it's \\ one".to_owned())]);
        successor.send(2, 2).await.unwrap();
        assert_eq!(frozen.commit("stale").await, Err(Code::Superseded));
        successor.commit("two").await.unwrap();
        assert_eq!(
            frozen.sink.take_over(&frozen.context).await.unwrap_err().code,
            Code::Superseded
        );
        frozen.sink.retire(&frozen.context).await.unwrap();
        assert_eq!(space.sql("SELECT n FROM t ORDER BY id"), "1\n2");
        let stored =
            space.sql("SELECT run_id, sink_id, shard, lane, epoch, receipt FROM seatunnel_commits");
        assert_eq!(stored, "run\t0\t0\t0\t2\ttwo");

        successor.sink.retire(&successor.context).await.unwrap();
        assert_eq!(successor.send(3, 2).await, Err(Code::Superseded));
    }
}

#[tokio::test]
async fn a_table_of_commits_of_the_first_layout_is_taken_over() {
    for space in Space::all() {
        space.sql(include_str!("../../fixtures/commits-1.sql").trim_end().trim_end_matches(';'));
        let options = space.table_sink(json!({"is_exactly_once": true}));
        let mut attempt = Attempt::start(&options, 3).await;
        assert_eq!(attempt.receipts, [Receipt("a receipt".to_owned())]);
        attempt.send(1, 1).await.unwrap();
        attempt.commit("another").await.unwrap();
        // The writer's row and the notes go with the run, and the guard of the save modes stays.
        attempt.sink.retire(&attempt.context).await.unwrap();
        assert_eq!(space.sql("SELECT shard FROM seatunnel_commits"), "-1");
    }
}

#[tokio::test]
async fn a_thawed_writer_puts_no_stale_row_over_a_newer_one() {
    for space in Space::all() {
        let options = space.table_sink(json!({"max_retries": 3}));
        let mut frozen = Attempt::start(&options, 1).await;
        frozen.send(1, 1).await.unwrap();
        Attempt::start(&options, 2).await.send(1, 2).await.unwrap();
        assert_eq!(frozen.send(1, 1).await, Err(Code::Superseded));
        assert_eq!(space.sql("SELECT n FROM t"), "2");
    }
}

#[tokio::test]
async fn rows_are_sent_again_after_a_lost_session_unless_it_held_a_transaction() {
    for (exactly_once, outcome, rows) in [(false, Ok(()), "2"), (true, Err(Code::Unavailable), "0")]
    {
        let (space, account) = (Space::postgres(), unique_name());
        space.sql(&format!("CREATE ROLE {account} SUPERUSER LOGIN PASSWORD '{PASSWORD}'"));
        let options =
            json!({"username": account, "max_retries": 2, "is_exactly_once": exactly_once});
        let mut attempt = Attempt::start(&space.table_sink(options), 1).await;
        attempt.send(1, 1).await.unwrap();
        space.sql(&format!(
            "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE usename = '{account}'"
        ));
        assert_eq!(attempt.send(2, 1).await, outcome);
        assert_eq!(space.sql("SELECT count(*) FROM t"), rows);
    }
}

#[tokio::test]
async fn rows_that_wait_are_sent_when_they_are_due() {
    let space = Space::postgres();
    let mut writer = Attempt::start(&space.table_sink(json!({})), 1).await.writer;
    assert_eq!(writer.due(), None);
    writer.write(row(1, 1)).await.unwrap();
    assert_eq!((writer.due().is_some(), &*space.sql("SELECT count(*) FROM t")), (true, "0"));
    writer.tick().await.unwrap();
    assert_eq!((writer.due(), &*space.sql("SELECT count(*) FROM t")), (None, "1"));
}

#[tokio::test]
async fn a_full_batch_does_not_wait_out_the_interval() {
    let options = json!({"batch_size": 2, "batch_interval_ms": 86_400_000});
    let mut writer = Attempt::start(&Space::postgres().table_sink(options), 1).await.writer;
    let in_an_hour = Instant::now() + Duration::from_secs(3600);
    for _write in 0..2 {
        writer.write(row(1, 1)).await.unwrap();
        assert!(writer.due().unwrap() > in_an_hour);
        writer.write(row(2, 1)).await.unwrap();
        assert!(writer.due().unwrap() < in_an_hour);
        writer.tick().await.unwrap();
    }
}

#[tokio::test]
async fn an_exactly_once_writer_never_waits_for_a_lock_without_a_limit() {
    let space = Space::postgres();
    space.sql(
        "CREATE TABLE t (id int PRIMARY KEY, n int, waits text DEFAULT current_setting('lock_timeout'))",
    );
    let mut attempt = Attempt::start(&space.table_sink(json!({"is_exactly_once": true})), 1).await;
    attempt.send(1, 1).await.unwrap();
    attempt.commit("one").await.unwrap();
    assert_eq!(space.sql("SELECT waits FROM t"), "50s");
}

#[tokio::test]
async fn two_exactly_once_writers_of_one_key_are_told_why_they_collide() {
    for (space, hurried) in [
        (Space::postgres(), json!({"options": "-c lock_timeout=2s"})),
        (Space::mysql(), json!({"sessionVariables": "innodb_lock_wait_timeout=2"})),
    ] {
        let options = space.table_sink(json!({"is_exactly_once": true}));
        let mut first = Attempt::start(&options, 1).await;
        first.send(1, 1).await.unwrap();
        first.context.writers = 2;
        first.sink.take_over(&first.context).await.unwrap();
        let other = sink(space.table_sink(json!({"is_exactly_once": true, "properties": hurried})));
        let mut second = other.writer(&WriteContext::new(first.context.clone(), 1)).await.unwrap();
        second.write(row(2, 2)).await.unwrap();
        second.flush().await.unwrap();
        second.write(row(1, 2)).await.unwrap();
        let fault = second.flush().await.unwrap_err();
        assert!(fault.hint.as_ref().unwrap().contains("the same key"), "{fault:?}");
        first.commit("one").await.unwrap();
        assert_eq!(space.sql("SELECT id, n FROM t"), "1\t1");
    }
}

#[tokio::test]
async fn a_column_that_is_dropped_under_a_writer_is_named() {
    for space in Space::all() {
        let mut attempt = Attempt::start(&space.table_sink(json!({})), 1).await;
        space.sql("ALTER TABLE t DROP COLUMN n");
        attempt.writer.write(row(1, 1)).await.unwrap();
        let fault = attempt.writer.flush().await.unwrap_err();
        assert_eq!(fault.code, Code::UnknownColumn, "{fault}");
        assert!(fault.message.contains(".t`") && fault.hint.is_some(), "{fault}");
    }
}

/// Creates the table, and an account with these privileges on it.
fn account_that_may(space: &Space, privileges: &str) -> String {
    let (account, name) = (unique_name(), &space.name);
    space.sql("CREATE TABLE t (id int PRIMARY KEY, n int)");
    space.sql(&if space.is_postgres() {
        format!("CREATE ROLE {account} LOGIN PASSWORD '{PASSWORD}'; GRANT USAGE ON SCHEMA {name} TO {account}")
    } else {
        format!("CREATE USER {account} IDENTIFIED BY '{PASSWORD}'")
    });
    space.sql(&format!("GRANT {privileges} ON t TO {account}"));
    account
}

/// Asserts that inspecting gives one error with each of the texts, and no other.
async fn assert_obstacles(options: Json, table: Arc<Table>, texts: &[&str]) {
    let errors = sink(options).inspect(&SinkContext::new([table], "run")).await.unwrap_err();
    assert_eq!(errors.iter().count(), texts.len(), "{errors:?}");
    for text in texts {
        assert!(errors.iter().any(|error| error.message.contains(text)), "{text}: {errors:?}");
    }
}

#[tokio::test]
async fn a_missing_right_to_update_or_delete_shows_beforehand_if_it_is_needed() {
    let changing =
        Table::new(TablePath::named("t"), table().schema().clone(), Changelog::FULL).unwrap();
    for space in Space::all() {
        let account = account_that_may(&space, "SELECT, INSERT");
        let mut options = space.table_sink(json!({"username": account}));
        assert_obstacles(options.clone(), table(), &["updating"]).await;
        assert_obstacles(options.clone(), Arc::clone(&changing), &["updating", "deleting"]).await;
        options["enable_upsert"] = false.into();
        Attempt::start(&options, 1).await.send(1, 1).await.unwrap();
    }
}

#[tokio::test]
async fn a_table_that_postgres_would_not_truncate_shows_beforehand() {
    let space = Space::postgres();
    let account = account_that_may(&space, "SELECT, INSERT, UPDATE");
    space.sql(
        "CREATE TABLE child (id int REFERENCES t); ALTER TABLE t ADD FOREIGN KEY (n) REFERENCES t",
    );
    let options = space.table_sink(json!({"username": account, "data_save_mode": "DROP_DATA"}));
    assert_obstacles(options, table(), &["may not truncate", "foreign key of `child`"]).await;
}

#[tokio::test]
async fn save_modes_that_cannot_be_fenced_run_and_say_so() {
    for space in Space::all() {
        let empties = if space.is_postgres() { "TRUNCATE" } else { "DROP" };
        let account = account_that_may(&space, &format!("SELECT, INSERT, {empties}"));
        space.sql("INSERT INTO t VALUES (7, 7)");
        let options =
            json!({"username": account, "enable_upsert": false, "data_save_mode": "DROP_DATA"});
        let mut attempt = Attempt::start(&space.table_sink(options), 1).await;
        attempt.send(1, 1).await.unwrap();
        assert!(attempt.unfenced.unwrap().contains("seatunnel_commits"));
        assert_eq!(space.sql("SELECT id FROM t"), "1");
    }
}

#[tokio::test]
async fn an_account_that_may_create_no_table_upserts_unfenced_and_one_that_may_not_insert_is_told()
{
    for space in Space::all() {
        let account = account_that_may(&space, "SELECT");
        let mut options = space.table_sink(json!({"username": account}));
        let context = SinkContext::new([table()], "run");
        let errors = sink(options.clone()).inspect(&context).await.unwrap_err();
        assert!(errors.iter().all(|error| error.code == Code::AccessDenied), "{errors:?}");

        space.sql(&format!("GRANT INSERT, UPDATE, DELETE ON t TO {account}"));
        let mut attempt = Attempt::start(&options, 1).await;
        attempt.send(1, 1).await.unwrap();
        assert!(attempt.unfenced.unwrap().contains("seatunnel_commits"));
        options["is_exactly_once"] = true.into();
        assert_eq!(sink(options).prepare(&context).await.unwrap_err().code, Code::AccessDenied);
    }
}
