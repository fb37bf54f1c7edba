//! Whole jobs on the values that only PostgreSQL has.

use serde_json::json;

use crate::harness::{Space, failure, run};

#[tokio::test]
async fn odd_values_pass_through_a_job_that_splits_by_uuid_and_runs_twice() {
    let (from, to) = (Space::postgres(), Space::postgres());
    from.sql(
        "CREATE TYPE mood AS ENUM ('sad');
         CREATE TABLE t AS SELECT md5(n::text)::uuid AS id, n / 4.0::float8 AS x, 'sad'::mood AS m,
             'infinity'::timestamptz(3) AS until, '24:00'::time AS at, '0044-03-15 BC'::date AS day,
             ARRAY[n, NULL] AS list, n * interval '1 day' AS span, 1.5 AS bare
         FROM generate_series(1, 100) n;
         ALTER TABLE t ADD PRIMARY KEY (id)",
    );
    for _ in 0..2 {
        let source = json!({"table_path": format!("postgres.{}.t", from.name), "split.size": 30});
        let sink = json!({"database": "postgres", "table": format!("{}.t", to.name)});
        run(from.options(source), to.table_sink(sink)).await.unwrap();
    }
    let rows = "SELECT t::text FROM t ORDER BY id";
    assert_eq!(to.sql(rows), from.sql(rows));
}

#[tokio::test]
async fn what_mysql_cannot_hold_fails_by_column_and_row() {
    for value in
        ["'infinity'::date", "'-infinity'::timestamptz", "'0044-03-15 BC'::date", "'NaN'::real"]
    {
        let (from, to) = (Space::postgres(), Space::mysql());
        from.sql(&format!(
            "CREATE TABLE t AS SELECT 7 AS id, {value} AS odd; ALTER TABLE t ADD PRIMARY KEY (id)"
        ));
        let source = from.options(json!({"table_path": format!("postgres.{}.t", from.name)}));
        let error =
            failure(source, to.table_sink(json!({"database": to.name, "table": "t"}))).await;
        assert!(["BadData", "`odd`", "id = 7"].iter().all(|part| error.contains(part)), "{error}");
    }
}

#[tokio::test]
async fn an_index_on_the_start_of_long_text_keeps_no_row_out() {
    let (from, to) = (Space::mysql(), Space::postgres());
    let noise = ["HEX(RANDOM_BYTES(1024))"; 3].join(", ");
    from.sql(&format!(
        "CREATE TABLE t (id int PRIMARY KEY, body text, tag varchar(9), KEY (body(20)), KEY (tag));
         INSERT INTO t VALUES (1, CONCAT({noise}), 'a')"
    ));
    let source = json!({"table_path": format!("{}.t", from.name)});
    let sink = json!({"database": "postgres", "table": format!("{}.t", to.name)});
    run(from.options(source), to.table_sink(sink)).await.unwrap();
    assert_eq!(to.sql("SELECT body FROM t"), from.sql("SELECT body FROM t"));
    assert_eq!(to.sql("SELECT count(*) FROM pg_index WHERE indrelid = 't'::regclass"), "2");
}
