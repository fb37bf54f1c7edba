//! Statements that do other things than change columns.

use super::super::{Control, adopt};
use super::*;

/// `t` and `p` are captured, and so is `n`, whose key is a unique index.
const TABLES: [(&str, &str); 4] = [
    (
        "t",
        "(id int PRIMARY KEY, a int, b varchar(9), d decimal(5,2), w datetime(3), s set('a','b'))",
    ),
    (
        "p",
        "(id int PRIMARY KEY) PARTITION BY LIST (id) (PARTITION x VALUES IN (1), PARTITION y VALUES IN (2))",
    ),
    ("n", "(a int NOT NULL, b int, UNIQUE KEY u (a), KEY k (b))"),
    ("o", "(id int PRIMARY KEY)"),
];

/// Each line has a statement and the start of its meaning. These leave the tables as they were.
const GENTLE: &str = "
CREATE INDEX i ON t (a); DROP INDEX i ON t => harmless
OPTIMIZE TABLE t; ANALYZE TABLE t, p; FLUSH TABLES t; REPAIR TABLE t => harmless
CREATE OR REPLACE VIEW v AS SELECT * FROM t; ALTER VIEW v AS SELECT id FROM t; DROP VIEW v => harmless
CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW SET NEW.a = 1; DROP TRIGGER g => harmless
CREATE PROCEDURE t() TRUNCATE TABLE t; DROP PROCEDURE t => harmless
CREATE EVENT e ON SCHEDULE EVERY 1 DAY DISABLE DO DELETE FROM t; DROP EVENT e => harmless
CREATE USER $ IDENTIFIED BY 't'; GRANT SELECT ON t TO $; REVOKE SELECT ON t FROM $; DROP USER $ => harmless
ALTER DATABASE $ CHARACTER SET utf8mb4 => harmless
CREATE TABLE IF NOT EXISTS t (id int) => harmless
ALTER TABLE o ADD t int; ALTER TABLE o DROP t; TRUNCATE o => harmless
ALTER TABLE p ADD PARTITION (PARTITION z VALUES IN (3)); ALTER TABLE p REBUILD PARTITION x, y => harmless
CREATE TABLE copy LIKE t; DROP TABLE copy => created $.copy
CREATE TABLE T (id int); DROP TABLE T => created $.T
TRUNCATE t => emptied [0]
/* c */ truncate table `$` . `p` => emptied [1]
~ CREATE TEMPORARY TABLE tmp SELECT * FROM t; DROP TEMPORARY TABLE IF EXISTS tmp, t => harmless
~ REPLACE INTO o SELECT count(*) FROM t; UPDATE o SET id = (SELECT 5 FROM t LIMIT 1) WHERE id < 0 => harmless
~ DELETE FROM o WHERE id NOT IN (SELECT id FROM t) => harmless
~ INSERT LOW_PRIORITY IGNORE t (id, b) VALUES (7, 'secret') => [0] `$.t` was written by a statement
~ UPDATE $.t SET b = 'secret' => [0] `$.t` was written by a statement
~ UPDATE o RIGHT JOIN (t AS x) ON x.id = o.id SET x.a = 3 => [0] `$.t` may have been written
MySQL: ~ WITH c AS (SELECT 1) UPDATE t SET a = 4 => [0] `$.t` was written by a statement
MariaDB: ~ ANALYZE FORMAT=JSON UPDATE t SET a = 4 => [0] `$.t` was written by a statement
~ DELETE x FROM t x LEFT JOIN o USING (id) => [0] `$.t` may have been written
CREATE FUNCTION f() RETURNS int DETERMINISTIC BEGIN INSERT INTO t (id) VALUES (9); RETURN 1; END => harmless
~ SELECT f() => [0, 1, 2] `$.t` (and 2 more) may have been written
ALTER TABLE p TRUNCATE PARTITION x => [1] `$.p` had a partition truncated
ALTER TABLE p DROP PARTITION z => [1] `$.p` had a partition dropped
ALTER TABLE p EXCHANGE PARTITION x WITH TABLE o => [1] `$.p` had rows moved
ALTER TABLE p REORGANIZE PARTITION y INTO (PARTITION y VALUES IN (4)) => [1] `$.p` had list partitions
ALTER TABLE n RENAME KEY u TO v, DROP KEY k => reshaped
DROP INDEX v ON n => [2] `$.n` had its key changed
";

/// After each of these, `t` is made anew.
const HARSH: &str = "
DROP TABLE IF EXISTS missing, t => [0] `$.t` was dropped
RENAME TABLE t TO old, o TO t, old TO o => [0] `$.t` was replaced by `$.o`
ALTER TABLE t ADD x int, RENAME AS gone => [0] `$.t` was renamed to `$.gone`
MariaDB: CREATE OR REPLACE TABLE t (id int) => [0] `$.t` was created anew
MariaDB: ALTER IGNORE TABLE t ADD UNIQUE (a) => [0] `$.t` was altered with IGNORE
MariaDB: ALTER TABLE t ADD SYSTEM VERSIONING => [0] `$.t` was given system versioning
MariaDB: SET sql_mode = ORACLE; ALTER TABLE t ADD x date => [0] `$.t` was altered in a way that cannot be read
MySQL: ALTER TABLE t ENGINE = BLACKHOLE => [0] `$.t` lost its rows
ALTER TABLE t DISCARD TABLESPACE => [0] `$.t` had its tablespace discarded
ALTER TABLE t DROP PRIMARY KEY, ADD PRIMARY KEY (id, a) => [0] `$.t` had its key changed
ALTER TABLE t DROP id => [0] `$.t` had its key changed
DROP INDEX `PRIMARY` ON t => [0] `$.t` had its key changed
ALTER TABLE t ADD x serial => [0] `$.t` was given the column `x`, whose values
ALTER TABLE t ADD x int AS (a + 1) => [0] `$.t` was given the column `x`, whose values
ALTER TABLE t ADD x int DEFAULT (a + 1) => [0] `$.t` was given the column `x`, whose values
ALTER TABLE t ADD x date NOT NULL => [0] `$.t` was given the column `x`, whose values
SET sql_mode = TRADITIONAL; ALTER TABLE t ADD x date NOT NULL => reshaped
ALTER TABLE t MODIFY d decimal(5,1) => [0] `$.t` had its column `d` redefined
ALTER TABLE t MODIFY s set('b','a') => [0] `$.t` had its column `s` redefined
ALTER TABLE t MODIFY s set('A','b') => [0] `$.t` had its column `s` redefined
ALTER TABLE t MODIFY s set('a','c','b') => reshaped
ALTER TABLE t MODIFY w datetime => [0] `$.t` had its column `w` redefined
ALTER TABLE t MODIFY id int AUTO_INCREMENT => [0] `$.t` had its column `id` redefined
ALTER TABLE t MODIFY b varchar(3) NOT NULL => reshaped
SET sql_mode = ''; ALTER TABLE t MODIFY b varchar(3) => [0] `$.t` had its column `b` redefined
SET sql_mode = ''; ALTER TABLE t MODIFY a int NOT NULL => [0] `$.t` had its column `a` made NOT NULL
DROP DATABASE $ => [0, 1, 2] `$.t` (and 2 more) was dropped with its database
";

async fn check(bench: &mut Bench, case: &str, shapes: &mut [Shape]) -> Option<String> {
    let case = bench.own(case)?.replace('$', &bench.database);
    let (sql, expected) = case.split_once(" => ").unwrap();
    bench.reset_session().await;
    let as_statements = "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ; \
        SET binlog_format = 'STATEMENT';";
    let paths = ["t", "p", "n"].map(|table| bench.path(table));
    let tables: Vec<_> = paths.iter().zip(&*shapes).collect();
    let meaning = match bench.meaning(sql.replace('~', as_statements).as_bytes(), &tables).await {
        Ok(Meaning::Harmless) => "harmless".to_owned(),
        Ok(Meaning::Created(path)) => format!("created {path}"),
        Ok(Meaning::Emptied(tables)) => format!("emptied {tables:?}"),
        Ok(Meaning::Reshaped(mut reshaped)) => {
            let (at, shape) = reshaped.remove(0);
            shapes[at] = shape;
            "reshaped".to_owned()
        }
        Ok(Meaning::Unapplied { tables, what }) => format!("{tables:?} {what}"),
        Err(error) => error.to_string(),
    };
    let is_right = meaning.starts_with(expected) && !meaning.contains("secret");
    (!is_right).then(|| format!("{case}\n  MariaDB={}: {meaning}", bench.is_mariadb()))
}

#[tokio::test]
async fn each_statement_is_applied_or_harmless_or_stops_the_job() {
    let mut faults = Vec::new();
    for family in both() {
        let bench = &mut Bench::new(family, "").await;
        let mut shapes = Vec::new();
        for (name, columns) in TABLES {
            bench.sql(&format!("CREATE TABLE {name} {columns}")).await;
            shapes.push(bench.shape(name).await);
        }
        let first = shapes.clone();
        for case in GENTLE.trim().lines() {
            faults.extend(check(bench, case, &mut shapes).await);
        }
        for case in HARSH.trim().lines() {
            bench.reset_session().await;
            bench.sql(&format!("DROP TABLE IF EXISTS t; CREATE TABLE t {}", TABLES[0].1)).await;
            faults.extend(check(bench, case, &mut first.clone()).await);
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[tokio::test]
async fn the_steering_of_transactions_is_told_apart() {
    for family in both() {
        let bench = &mut Bench::new(family, "").await;
        bench.sql("CREATE TABLE t (id int)").await;
        let xid = format!("'{}'", bench.database);
        let sql = format!(
            "XA START {xid}; INSERT INTO t VALUES (1); SAVEPOINT s; INSERT INTO t VALUES (2); \
             XA END {xid}; XA PREPARE {xid}; XA ROLLBACK {xid}"
        );
        let events = bench.logged(sql.as_bytes()).await.unwrap();
        let control =
            |(seconds, body): &(u32, Vec<u8>)| Query::parse(body, *seconds).unwrap().control();
        let controls: Vec<_> = events.iter().map(|event| control(event).unwrap()).collect();
        let hex: String = bench.database.bytes().map(|byte| format!("{byte:02x}")).collect();
        let xid = format!("X'{hex}',X'',1");
        let all = [
            Control::XaStart(xid.clone()),
            Control::Savepoint,
            Control::XaEnd,
            Control::XaRollback(xid),
        ];
        // MariaDB has the start in its GTID event.
        assert_eq!(controls, all[usize::from(bench.is_mariadb())..]);
    }
}

#[tokio::test]
async fn a_shape_is_stored_in_one_form_and_adopted_by_name() {
    let bench = &mut Bench::new(MariaDb::shared(), "").await;
    let table = "CREATE TABLE t (id int AUTO_INCREMENT PRIMARY KEY, a char(2) DEFAULT 'x', b bool DEFAULT 1) \
        CHARSET latin1; CREATE VIEW v AS SELECT 1; CREATE TABLE n (a int NOT NULL, UNIQUE u (a)) CHARSET ascii";
    bench.sql(table).await;
    let old = bench.shape("t").await;
    assert_eq!(old, crate::fixtures::open::<Shape>("shape-mysql-1.json"));
    let detail: serde_json::Value = crate::fixtures::open("table-mysql-1.json");
    assert_eq!(bench.shape("n").await.detail, detail);
    let others = describe(&bench.server, &[bench.path("v"), bench.path("missing")]).await.unwrap();
    assert!(matches!(others[..], [None, None]));
    let numbers =
        crate::mysql::types::Mapping { flags_are_booleans: false, ..bench.reader.mapping };
    assert_eq!(column(&old.columns[2], numbers).unwrap().column.default, Some(1.into()));

    let origins = |shape: &Shape| shape.columns.iter().map(origin).collect::<Vec<_>>();
    bench.sql("ALTER TABLE t DROP a, MODIFY B int FIRST, ADD c int").await;
    let mut chosen = old.clone();
    chosen.key = vec!["b".to_owned()];
    let adopted = adopt(&chosen, bench.shape("t").await);
    assert_eq!(origins(&adopted), ["b", "id", "c"]);
    assert_eq!(
        (&adopted.columns[0].declared, &adopted.key),
        (&"int(11)".into(), &vec!["B".to_owned()])
    );
    bench.sql("ALTER TABLE t DROP b, ADD a int").await;
    let adopted = adopt(&adopted, bench.shape("t").await);
    assert_eq!(origins(&adopted), ["id", "c", "a\u{0}1"]);
    assert_eq!(adopted.key, ["id"]);
}
