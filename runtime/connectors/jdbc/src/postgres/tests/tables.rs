use seatunnel_api::{Code, Column, Schema, SortOrder, TablePath, Type};
use seatunnel_test_servers::unique_name;

use super::{Scratch, fitted};
use crate::dialect::Operation::{Delete, Insert, Upsert};
use crate::dialect::{Dialect, TargetColumn};
use crate::postgres::Postgres;

#[tokio::test]
async fn keys_indexes_defaults_and_comments_are_described_and_created() {
    let db = Scratch::new(
        r#"CREATE TABLE "A ""t" (
             id int GENERATED ALWAYS AS IDENTITY, gone int, "it's" varchar(9) NOT NULL DEFAULT 'o''k',
             n int DEFAULT 7, at date DEFAULT now(), twice int GENERATED ALWAYS AS (n * 2) STORED,
             PRIMARY KEY (id, n));
           ALTER TABLE "A ""t" DROP gone;
           CREATE UNIQUE INDEX ON "A ""t" ("it's" DESC, n) INCLUDE (at);
           CREATE UNIQUE INDEX ON "A ""t" (n) WHERE n > 0; CREATE INDEX ON "A ""t" (n, (n + 1));
           COMMENT ON TABLE "A ""t" IS 'a\''b'; COMMENT ON COLUMN "A ""t".n IS '数'"#,
    );
    db.copy("A \"t", "b", Insert).await.unwrap();
    let mut link = db.link("").await;
    let (a, b) = (link.describe("A \"t").await.unwrap(), link.describe("b").await.unwrap());
    assert!(a.columns[0].has_default && a.columns[4].generated && !a.columns[2].generated);
    for table in [a, b] {
        assert_eq!(table.unique_keys().collect::<Vec<_>>(), [["id", "n"], ["it's", "n"]]);
        assert_eq!(table.constraints.len(), 1);
        assert_eq!(table.constraints[0].columns[0].1, SortOrder::Descending);
        assert_eq!(table.comment.as_deref(), Some("a\\'b"));
        let column = |at: usize| &table.columns[at].column;
        let defaults: Vec<_> = (0..5).map(|at| column(at).default.clone()).collect();
        assert_eq!(defaults, [None, Some("o'k".into()), Some(7.into()), None, None]);
        assert_eq!((column(1).length, column(1).nullable), (Some(9), false));
        assert_eq!(column(2).comment.as_deref(), Some("数"));
    }
}

#[tokio::test]
async fn a_partitioned_table_is_listed_once_and_is_as_large_as_its_parts() {
    let db = Scratch::new(
        "CREATE TABLE p (id int PRIMARY KEY) PARTITION BY RANGE (id);
         CREATE TABLE low PARTITION OF p FOR VALUES FROM (0) TO (10);
         CREATE TABLE high PARTITION OF p DEFAULT; CREATE VIEW v AS SELECT * FROM p;
         INSERT INTO p SELECT generate_series(1, 30); ANALYZE p",
    );
    let mut link = db.link("").await;
    let mut listed = link.session.tables("postgres").await.unwrap();
    listed.retain(|path| path.schema.as_ref() == Some(&db.0));
    assert_eq!(listed, [link.path("p").await]);
    assert_eq!(link.describe("p").await.unwrap().rows, Some(30));
    assert!(link.describe("v").await.is_some() && link.describe("P").await.is_none());
}

#[tokio::test]
async fn a_type_that_the_target_lacks_is_created_as_text() {
    let db = Scratch::new("CREATE TYPE mood AS ENUM ('sad'); CREATE TABLE a (m mood, ms mood[])");
    let mut link = db.link("").await;
    let columns = link.describe("a").await.unwrap().columns.into_iter().map(|info| info.column);
    db.sql("DROP TYPE mood CASCADE");
    let statements = Postgres.create_table(&link.path("b").await, &Schema::new(columns.collect()));
    link.session.execute(&statements.unwrap().join(";")).await.unwrap();
    let created = link.describe("b").await.unwrap().columns;
    assert_eq!([created[0].type_name(), created[1].type_name()], ["text", "text[]"]);
}

#[test]
fn a_chosen_type_cannot_reach_beyond_its_column() {
    for (chosen, is_type) in [
        ("numeric(10, 2)[]", true),
        ("app.\"Mood\"", true),
        ("int, b int", false),
        ("int) --", false),
        ("\"int", false),
    ] {
        let mut column = Column::new("a", Type::Int);
        column.sink_type = Some(chosen.into());
        let created = Postgres.create_table(&TablePath::named("t"), &Schema::new(vec![column]));
        assert_eq!(created.is_ok(), is_type, "{chosen}");
    }
}

#[test]
fn names_that_the_server_would_cut_are_refused_together() {
    let schema = Schema::new(vec![Column::new("数".repeat(22), Type::Int)]);
    let faults = Postgres.create_table(&TablePath::named("t".repeat(64)), &schema).unwrap_err();
    assert_eq!(faults.len(), 2);
}

#[tokio::test]
async fn the_last_row_of_a_key_wins_and_deletes_go_by_key() {
    let db = Scratch::new(
        "CREATE TABLE changes (id int, v text); CREATE TABLE gone AS SELECT 2 AS id;
         INSERT INTO changes VALUES (1, 'a'), (2, 'b'), (NULL, 'x'), (1, 'c'), (NULL, 'y');
         CREATE TABLE t (id int UNIQUE, v text, kept text); INSERT INTO t VALUES (1, 'old', 'k')",
    );
    db.copy("changes", "t", Upsert).await.unwrap();
    db.copy("gone", "t", Delete).await.unwrap();
    assert_eq!(db.sql("SELECT string_agg(t::text, '' ORDER BY v) FROM t"), "(1,c,k)(,x,)(,y,)");
    let fault = db.copy("changes", "t", Insert).await.unwrap_err();
    assert!(fault.code == Code::BadData && fault.message.contains("(id)=(1)"), "{fault}");
}

#[tokio::test]
async fn views_and_identity_columns_take_rows() {
    let db = Scratch::new(
        "CREATE TABLE a AS SELECT 7 AS id; CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY UNIQUE);
         CREATE VIEW v AS SELECT * FROM t",
    );
    db.copy("a", "v", Insert).await.unwrap();
    db.copy("a", "t", Upsert).await.unwrap();
    assert_eq!(db.sql("TABLE t"), "7");
}

#[tokio::test]
async fn an_upsert_takes_a_deferrable_key_and_leaves_an_identity_as_it_is() {
    for key in ["", "DEFERRABLE", "DEFERRABLE INITIALLY DEFERRED"] {
        let db = Scratch::new(&format!(
            "CREATE TABLE a (k int, id int, v text);
             INSERT INTO a VALUES (1, 10, 'b'), (2, 20, 'c'), (2, 20, 'd');
             CREATE TABLE t (k int PRIMARY KEY {key}, id int GENERATED ALWAYS AS IDENTITY, v text);
             INSERT INTO t (k, v) VALUES (1, 'a')"
        ));
        db.copy("a", "t", Upsert).await.unwrap();
        let rows = db.sql("SELECT string_agg(t::text, ' ' ORDER BY k) FROM t");
        assert_eq!(rows, "(1,1,b) (2,20,d)", "{key}");
    }
}

#[tokio::test]
async fn a_statement_runs_for_each_row_in_order() {
    let db = Scratch::new(
        "CREATE TABLE a AS SELECT n, n || '''' AS t FROM generate_series(1, 600) n;
         CREATE TABLE b (at serial, n bigint, t text)",
    );
    let mut link = db.link("").await;
    let from = link.describe("a").await.unwrap().columns;
    let read = link.read("a", &from).await.unwrap();
    let sql = "INSERT INTO b (n, t) VALUES ($1, upper($2))";
    let columns: Vec<_> = from.iter().map(|info| info.column.clone()).collect();
    let fits = link.session.prepare(sql, &columns).await.unwrap().into_iter().zip(from.clone());
    let to: Vec<_> = fits.map(|(fit, info)| TargetColumn { info, fit }).collect();
    link.session.execute_each(sql, &fitted(&read, &from, &to).unwrap()).await.unwrap();
    assert_eq!(db.sql("SELECT count(*) FROM b WHERE at = n AND t = n || ''''"), "600");

    let fault = link.session.prepare("SELECT nope FROM b", &[]).await.unwrap_err();
    assert_eq!(fault.code, Code::UnknownColumn);
}

#[tokio::test]
async fn a_labelled_session_is_ended_with_its_transaction() {
    let (db, label) = (Scratch::new("CREATE TABLE t (id int PRIMARY KEY)"), unique_name());
    let (mut frozen, mut next) = (db.link("").await, db.link("").await);
    frozen.session.label(&label).await.unwrap();
    frozen.session.execute("BEGIN; INSERT INTO t VALUES (1)").await.unwrap();
    next.session.end_sessions(&[label]).await.unwrap();
    next.session.execute("INSERT INTO t VALUES (1)").await.unwrap();
    assert_eq!(frozen.session.execute("COMMIT").await.unwrap_err().code, Code::Unavailable);
}
