use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::read::GzEncoder;
use seatunnel_fuzz::fuzz;

use super::edits::{keys, stream};
use super::*;
use crate::PersistedPlan;

const FIRST_FORMAT: &str = include_str!("../../fixtures/plan-1.txt");

fn fixture_job() -> JobBuilder {
    stream()
        .source(source().output("people").option("feeds", json!([{"path": "a"}])))
        .transform(pick().option("columns", json!(["id"])))
        .sink(sink().option("plugin_id", "archive"))
}

fn packed(plain: impl Read) -> String {
    let mut packed = Vec::new();
    GzEncoder::new(plain, Compression::fast()).read_to_end(&mut packed).unwrap();
    STANDARD.encode(packed)
}

#[test]
fn a_plan_of_the_first_format_opens_and_its_job_is_unchanged() {
    let old = PersistedPlan::decode(FIRST_FORMAT).unwrap();
    let same = plan(fixture_job()).unwrap();
    assert_eq!((old.mode(), old.digest()), (JobMode::Streaming, &*same.digest()));
    assert!(same.diff(&old).changes().is_empty());

    let more = plan(fixture_job().sink(sink().option("path", "/more"))).unwrap();
    let diff = more.diff(&old);
    assert_eq!(keys(&more.following(&diff)), ["p1", "p5", "p2", "p7"]);
}

#[test]
fn a_damaged_or_newer_plan_is_lost_state() {
    let sound = json!(PersistedPlan::decode(FIRST_FORMAT).unwrap()).to_string();
    let with = |from, to| packed(sound.replace(from, to).as_bytes());
    let mut flipped = STANDARD.decode(FIRST_FORMAT.trim()).unwrap();
    flipped[60] ^= 1;
    for (stored, cause) in [
        ("{}".to_owned(), "base64"),
        (FIRST_FORMAT[..100].to_owned(), "decompressed"),
        (STANDARD.encode(flipped), "decompressed"),
        (with(r#""formatVersion":1,"mode""#, r#""formatVersion":2,"kind""#), "format 2"),
        (with("STREAMING", "ONCE"), "field"),
        (with(r#""nextKey":7"#, r#""nextKey":5"#), "keys"),
        (with("p2", "p1"), "keys"),
        (with("p2", "../p2"), "keys"),
        (with(r#"["p5"]"#, r#"["p4"]"#), "keys"),
    ] {
        let fault = PersistedPlan::decode(&stored).unwrap_err();
        assert!(fault.code == Code::StateLost && fault.message.contains(cause), "{fault}");
    }
}

#[test]
fn a_plan_is_not_unpacked_past_the_limit() {
    let fault = PersistedPlan::decode_within(FIRST_FORMAT, 100).unwrap_err();
    assert!(fault.code == Code::StateLost && fault.message.contains("larger"), "{fault}");
}

#[test]
fn the_operator_and_a_pod_persist_the_same_plan_with_no_secret() {
    let persisted = |in_pod: bool| {
        let mut root = Node::from(json!({
            "source": [{
                "plugin_name": "Tables",
                "password": "hunter2",
                "topic": "?",
                "feeds": r#"[{"path": "a", "token": "hunter2"}]"#,
            }],
            "sink": [{"plugin_name": "Target", "path": "ftp://ops:hunter2@host"}],
        }));
        root.visit_mut(&mut |node| {
            let shown = "db://<secret db/host>?password=hunter2".to_owned();
            match node.as_text() {
                Some("?") if in_pod => {
                    node.value = Value::String("db://hunter3?password=hunter2".into());
                    node.masked = Some(shown);
                }
                Some("?") => node.value = Value::Deferred(shown),
                _ => {}
            }
        });
        plan(JobBuilder::from_tree(root)).unwrap().persist()
    };
    assert_eq!(persisted(true).encode(), persisted(false).encode());
    let stored = json!(persisted(true)).to_string();
    assert!(stored.contains("<secret db/host>") && !stored.contains("hunter"), "{stored}");
}

#[test]
fn the_rest_of_a_password_with_an_ampersand_is_not_persisted_and_is_no_edit() {
    let job = |schema: &str| {
        let password = "hunter1;hunter2&hunter3&hunter4=b";
        let url = format!("jdbc:x://db?ssl=true&password={password}&currentSchema={schema}");
        plan(stream().source(source()).sink(sink().option("path", json!(url)))).unwrap()
    };
    let stored = json!(job("a").persist()).to_string();
    assert!(stored.contains("?ssl=true&password=******&currentSchema=a"), "{stored}");
    assert!(!stored.contains("hunter"), "{stored}");

    let earlier = stored.replace("******", "******;hunter2&hunter3&hunter4=b");
    let earlier = PersistedPlan::decode(&packed(earlier.as_bytes())).unwrap();
    assert!(job("a").diff(&earlier).changes().is_empty());
    let moved = format!("{:?}", job("b").diff(&earlier).changes());
    assert!(moved.contains("currentSchema=b") && !moved.contains("hunter"), "{moved}");
}

#[test]
fn the_deepest_schema_that_a_job_may_have_is_read_back() {
    let fields = (0..60).fold(json!("int"), |inner, _| json!({"a": inner}));
    let persisted = plan(stream().source(source_of(fields)).sink(sink())).unwrap().persist();
    assert_eq!(PersistedPlan::decode(&persisted.encode()), Ok(persisted));
}

#[test]
fn fuzz_persisted_plans() {
    let current = plan(fixture_job()).unwrap();
    let sample = json!(PersistedPlan::decode(FIRST_FORMAT).unwrap()).to_string();
    fuzz([sample], |plain| PersistedPlan::decode(&packed(plain)).map(|old| current.diff(&old)));
}
