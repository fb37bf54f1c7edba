//! What needs no server: events and statements that no server would write.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use seatunnel_fuzz::{any_of, fuzz};
use serde_json::json;

use super::super::effect::{Effect, Scope};
use super::super::facts::{Collation, Context, Facts};
use super::super::{Control, reshape};
use super::*;
use crate::mysql::session::Zone;
use crate::mysql::types::{Mapping, ZeroDates};

fn facts(is_mariadb: bool) -> Facts {
    let collation = |id, name: &str| Collation { id, name: name.into(), is_default: true };
    Facts {
        is_mariadb,
        version: [8, 4, 0],
        folds_names: false,
        packet_bytes: 1 << 20,
        mapping: Mapping { flags_are_booleans: true, zero_dates: ZeroDates::Round },
        zone: Zone::UTC,
        is_in_utc: true,
        explicit_timestamps: true,
        utf8: "utf8mb4".into(),
        widths: [("utf8mb4".into(), 4), ("latin1".into(), 1)].into(),
        collations: vec![collation(8, "latin1_swedish_ci"), collation(46, "utf8mb4_bin")],
    }
}

fn event(variables: &[u8], error: u8, text: &[u8]) -> Vec<u8> {
    let length = u8::try_from(variables.len()).unwrap();
    [&[0; 8][..], &[2, error, 0, length, 0], variables, b"db\0", text].concat()
}

/// What an event means for `db.t` and `db.é`, short of asking the server.
fn outcome(body: &[u8], is_mariadb: bool) -> Option<String> {
    let query = Query::parse(body, 1).ok()?;
    query.control();
    let shape: Shape = serde_json::from_value(json!({
        "columns": [{"name": "a", "declared": "int"}, {"name": "b", "declared": "text COLLATE latin1_swedish_ci"}],
        "key": ["a"],
        "detail": {"collation": "latin1_swedish_ci", "primaryKey": ["a"]},
    }))
    .unwrap();
    let paths = ["t", "é"].map(|table| TablePath {
        database: Some("db".into()),
        schema: None,
        table: table.into(),
    });
    let (facts, tables) = (facts(is_mariadb), paths.each_ref().map(|path| (path, &shape)));
    let context = Context { facts: &facts, query: &query };
    let text = context.rough_text();
    Some(match Scope::new(context, &tables).effect(context.words(&text)) {
        Effect::Known(Meaning::Unapplied { what, .. }) => what,
        Effect::Known(meaning) => format!("{meaning:?}"),
        Effect::Altered(_, clauses) => match reshape::apply(&shape, clauses, context).unwrap() {
            Ok(reshaping) => format!("{} columns", reshaping.shape.columns.len()),
            Err(what) => what,
        },
    })
}

#[test]
fn what_cannot_be_read_stops_the_job_only_if_it_names_a_captured_table() {
    let cases: [(&[u8], u8, &str); 9] = [
        (
            b"MERGE INTO db.t USING 'secret'",
            0,
            "`db.t` is named in a statement that cannot be read",
        ),
        (b"MERGE INTO other.t USING 't'", 0, "Harmless"),
        (b"# Dummy event replacing event type 160", 0, "Harmless"),
        (b"ALTER TABLE t SHUFFLE", 0, "was altered in a way that cannot be read"),
        (b"ALTER TABLE t ADD c hologram", 0, "was altered in a way that cannot be read"),
        (
            b"ALTER TABLE t DROP z",
            0,
            "was altered by a statement that does not fit its known columns, at `z`",
        ),
        (b"ALTER TABLE t DROP b", 9, "`db.t` was altered by a statement that failed midway"),
        (b"TRUNCATE `\xff`", 0, "`db.é` may be named in a statement that cannot be read"),
        (
            b"LOAD DATA INFILE 'f' IGNORE INTO TABLE t",
            0,
            "`db.t` was written by a statement that was logged without its rows",
        ),
    ];
    for (text, error, expected) in cases {
        assert_eq!(outcome(&event(&[], error, text), false).unwrap(), expected);
    }
}

#[test]
fn only_what_steers_a_transaction_is_a_control() {
    let xid = || "X'61',X'',1".to_owned();
    for (text, expected) in [
        ("BEGIN", Some(Control::Begin)),
        ("COMMIT", Some(Control::Commit)),
        ("ROLLBACK", Some(Control::Rollback)),
        ("ROLLBACK TO `s`", Some(Control::RollbackToSavepoint)),
        ("XA COMMIT X'61',X'',1", Some(Control::XaCommit(xid()))),
        ("XA COMMIT X'61',X'',1 ONE PHASE", Some(Control::XaCommit(xid()))),
        ("CREATE TABLE t (a int) START TRANSACTION", None),
        ("", None),
    ] {
        assert_eq!(Query::parse(&event(&[], 0, text.as_bytes()), 0).unwrap().control(), expected);
    }
}

const STARTS: &str = "ALTER TABLE t|ALTER TABLE t ADD c|ALTER TABLE t MODIFY b|DROP|CREATE|RENAME TABLE|UPDATE|WITH|XA|";
const PIECES: &str = "t|a|b|c|é|.|,|(|)|=|;|-|'|\"|`|\\|/*!|/*M!50100|*/|/*|#|0|70|4294967295|1e999|.5|0x|0xFFF|b'1'|\
    x'é'|''|'a,b'|'2024-01-01'|_latin1|ADD|DROP|CHANGE|DEFAULT|NOT NULL|AFTER|FIRST|TO|TABLE|INDEX|ON|SET|PRIMARY KEY|\
    CHARSET|COLLATE|CONVERT TO|CONSTRAINT|binary|utf8|int|char|text|enum|set|bit|decimal|float|time|timestamp|now";

proptest! {
    #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_text_has_a_meaning(
        start in select(STARTS.split('|').collect::<Vec<_>>()),
        pieces in prop::collection::vec(select(PIECES.split('|').collect::<Vec<_>>()), 0..9),
        glue in " ?",
        modes: [u8; 8],
        is_mariadb: bool,
    ) {
        let text = format!("{start} {}", pieces.join(&glue));
        let body = event(&[&[1], &modes[..]].concat(), 0, text.as_bytes());
        prop_assert!(outcome(&body, is_mariadb).is_some());
    }

    #[test]
    fn any_default_of_any_size_of_type_has_a_meaning(
        name in "bit|binary|char|varchar|text|decimal|float|double|int|year|time|datetime|timestamp|date",
        size in r"(\((0|1|7|65|256|4294967295)(,(0|31|255|999))?\))?",
        default in r"-?[0-9]{1,22}(\.[0-9]{0,9})?(e-?[0-9]{1,3})?|0x[0-9F]{1,20}|'[0-9: .é-]{0,20}'|now\([0-9]\)",
    ) {
        let text = format!("ALTER TABLE t ADD c {name}{size} DEFAULT {default}");
        let variables = b"\x05\x03UTC\x0d\xff\xff\xff";
        prop_assert!(outcome(&event(variables, 0, text.as_bytes()), true).is_some());
    }

    #[test]
    fn any_bytes_are_read_or_refused(
        variables in prop::collection::vec(prop_oneof![0..21_u8, 128..132_u8, any::<u8>()], 0..24),
        text: Vec<u8>,
        cut in 0..60_usize,
    ) {
        let body = event(&variables, 0, &text);
        outcome(&body, false);
        let start = &body[..cut.min(body.len())];
        prop_assert!(outcome(start, true).is_none() || cut >= variables.len() + 16);
    }
}

/// A session's switches, modes, character sets, zone, microseconds and touched databases.
const VARIABLES: &[u8] = b"\0\0\0\0\0\x01\0\0\x20\0\0\0\0\0\x06\x03std\x04\x2e\0\x2e\0\x08\0\
    \x05\x06+05:30\x0d\x01\x02\x03\x0c\x01db\0\x10\x01\x12\x2e\0";

#[test]
fn fuzz_statements() {
    let samples = [
        "ALTER TABLE t ADD c decimal(12,3) unsigned NOT NULL DEFAULT -1.5e2 AFTER a, DROP b",
        "ALTER TABLE db.`t` ADD (c enum('a','it''s') DEFAULT 'a', d bit(9) DEFAULT b'101')",
        "ALTER TABLE t ADD c set('a','b') DEFAULT 3, ADD d binary(4) DEFAULT 0x00FF FIRST",
        "ALTER TABLE t ADD c timestamp(4) DEFAULT now(4) ON UPDATE now(4), ADD d year DEFAULT 99",
        "ALTER TABLE t ADD c datetime(3) DEFAULT '2024-02-29 01:02:03.5', ADD d time DEFAULT '1:2'",
        "ALTER TABLE t ADD c double(9,2) DEFAULT 1.255, ADD d char(4) DEFAULT _latin1'é' COMMENT 'x'",
        "ALTER TABLE t CHANGE /*M! IF EXISTS */ b c varchar(70) CHARSET utf8mb4 COLLATE utf8mb4_bin",
        "ALTER TABLE t MODIFY a bigint(9), RENAME COLUMN b TO c, ALTER a SET DEFAULT 7",
        "ALTER TABLE t CONVERT TO CHARACTER SET utf8mb4, ADD INDEX i (b(4)), ALGORITHM = COPY",
        "ALTER TABLE t DROP PRIMARY KEY, ADD CONSTRAINT k PRIMARY KEY (a), ADD c int AS (a + 1)",
        "/*!50100 RENAME TABLE t TO u, other.v TO `é` */ # a comment",
        "CREATE TABLE IF NOT EXISTS u (a int) SELECT a FROM t",
        "DROP TABLE IF EXISTS t, `é` /* generated by server */",
        "TRUNCATE TABLE t",
        "WITH x AS (SELECT 1) UPDATE t JOIN u ON t.a = u.a SET b = 'a\\'b'",
        "XA COMMIT X'61',X'',1 ONE PHASE",
    ];
    fuzz(samples, |text| {
        let body = event(VARIABLES, 0, text);
        any_of([false, true].map(|is_mariadb| outcome(&body, is_mariadb).ok_or("it is malformed")))
    });
}

#[test]
fn fuzz_query_events() {
    let text = b"ALTER TABLE t ADD c timestamp(6) DEFAULT now(6)";
    let of_mariadb = b"\x80\x01\x02\x03\x83\x01\x2d\0\x2e\0\x82\x04\x01\0\0\0\0\0\0\0";
    fuzz([event(VARIABLES, 0, text), event(of_mariadb, 0, text)], |body| {
        any_of([false, true].map(|is_mariadb| outcome(body, is_mariadb).ok_or("it is malformed")))
    });
}
