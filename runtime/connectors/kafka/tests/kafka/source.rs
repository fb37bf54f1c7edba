//! Batches: what is read, from where, and up to where.

use std::time::{Duration, Instant};

use rdkafka::message::{Header, OwnedHeaders};
use rdkafka::producer::{FutureRecord, Producer};
use seatunnel_api::{Code, Datum, JobMode, Output, ReadStatus, Split, Type};
use seatunnel_test_servers::{Isolation, unique_name};
use serde_json::json;

use crate::harness::*;

#[tokio::test]
async fn lists_patterns_and_tables_pick_their_topics() {
    let (one, two) = (topic(&[&["a", "b"], &["c"]]), topic(&[&[r#"{"id": 1}"#]]));
    let both = if one < two { r#"a b c {"id": 1}"# } else { r#"{"id": 1} a b c"# };
    assert_eq!(rows(&format!("{one}, {two}"), json!({})).await, both);
    assert_eq!(rows(&format!("{}.", &one[..12]), json!({"pattern": true})).await, "a b c");
    assert_eq!(rows(&one[..12], json!({"pattern": true})).await, "");

    let typed = json!({"table": "shop.typed", "fields": {"id": "int"}});
    let tables = json!({"topic": null, "start_mode": null, "tables_configs": [
        {"topic": two, "start_mode": "earliest"},
        {"topic": two, "start_mode": "earliest", "schema": typed},
    ]});
    let output = read_all(&*source("", tables)).await.unwrap();
    let paths: Vec<_> = output.batches().map(|batch| batch.table().path().to_string()).collect();
    assert_eq!((shown(&output), paths), (r#"{"id": 1} 1"#.into(), vec![two, "shop.typed".into()]));
}

#[tokio::test]
async fn a_missing_topic_or_partition_shows_before_reading() {
    let name = topic(&[&[]]);
    let found = source(&format!("{name}x"), json!({})).discover().await.unwrap_err();
    assert_eq!(found[0].hint, Some(format!("did you mean `{name}`?")));
    let offsets =
        json!({"start_mode": "specific_offsets", "start_mode.offsets": {format!("{name}-1"): 0}});
    let found = source(&name, offsets).discover().await.unwrap_err();
    assert!(found[0].message.contains("has no partition"), "{found}");
}

#[tokio::test]
async fn each_start_mode_starts_where_it_says() {
    let name = unique_name();
    CLIENT.create(&name, 2, &[("retention.ms", "-1")]);
    let timed = [(0, "a", 1000), (0, "b", 2000), (0, "c", 3000), (1, "x", 1000)];
    CLIENT.send_records(timed.map(|(partition, value, time)| {
        FutureRecord::to(&name).partition(partition).payload(value.as_bytes()).timestamp(time)
    }));
    let read =
        async |more| rows(&name, merged(json!({"consumer.group": unique_name()}), more)).await;
    assert_eq!(read(json!({"start_mode": "latest"})).await, "");
    assert_eq!(read(json!({"start_mode": "group_offsets"})).await, "");
    let times = json!({"start_mode": "timestamp", "start_mode.timestamp": 1500});
    assert_eq!(read(times.clone()).await, "b c");
    assert_eq!(read(merged(times, json!({"start_mode.end_timestamp": 3000}))).await, "b");
    let at = |offset: i64| {
        json!({
            "start_mode": "specific_offsets", "start_mode.offsets": {format!("{name}-0"): offset},
            "consumer.group": unique_name(), "kafka.config": {"auto.offset.reset": "earliest"},
        })
    };
    assert_eq!(read(at(2)).await, "c x");
    let beyond = read_all(&*source(&name, at(4))).await.unwrap_err();
    assert!(beyond.message.ends_with("its log runs from 0 to 3"), "{beyond}");
}

#[tokio::test]
async fn a_run_goes_on_from_what_the_last_one_committed() {
    let (name, group) = (topic(&[&["a", "b"]]), unique_name());
    let options = json!({
        "start_mode": "group_offsets", "consumer.group": group,
        "kafka.config": {"auto.offset.reset": "earliest"},
    });
    let silent = merged(options.clone(), json!({"commit_on_checkpoint": false}));
    assert_eq!(rows(&name, silent).await, "a b");
    assert_eq!(rows(&name, options.clone()).await, "a b");
    assert_eq!(CLIENT.committed(&group, &name, 1), [Some((2, String::new()))]);
    CLIENT.send(&name, 0, &["c"]);
    assert_eq!(rows(&name, options).await, "c");

    CLIENT.send(&name, 0, &["d", "e"]);
    CLIENT.expire(&name, 0, 4);
    let strict = source(&name, json!({"start_mode": "group_offsets", "consumer.group": group}));
    assert_eq!(read_all(&*strict).await.unwrap_err().code, Code::StateLost);
}

#[tokio::test]
async fn a_batch_ends_after_markers_and_aborted_messages_and_before_an_open_transaction() {
    let name = topic(&[&[]]);
    CLIENT.begin(&name, &["a", "b"]).commit_transaction(PATIENCE).unwrap();
    CLIENT.begin(&name, &["aborted"]).abort_transaction(PATIENCE).unwrap();
    assert!(CLIENT.settle(&name, 0));
    assert_eq!(rows(&name, json!({})).await, "a b");
    let _open = CLIENT.begin(&name, &["open"]);
    CLIENT.send(&name, 0, &["behind"]);
    assert_eq!(rows(&name, json!({})).await, "a b");
    let dirty = json!({"kafka.config": {"isolation.level": "read_uncommitted"}});
    assert_eq!(rows(&name, dirty).await, "a b aborted open behind");
}

#[tokio::test]
async fn a_batch_ends_when_compaction_has_removed_its_last_messages() {
    let name = unique_name();
    let compacted =
        [("cleanup.policy", "compact"), ("min.cleanable.dirty.ratio", "0"), ("segment.ms", "1")];
    CLIENT.create(&name, 1, &compacted);
    let send = |key: &str, value: &str| {
        CLIENT
            .send_records([FutureRecord::to(&name).key(key.as_bytes()).payload(value.as_bytes())]);
    };
    for (key, value) in [("j", "a"), ("k", "b"), ("l", "c"), ("k", "d")] {
        send(key, value);
    }
    let source = source(&name, json!({}));
    let splits = source.splits(&split_context(&*source)).await.unwrap();
    let deadline = Instant::now() + PATIENCE;
    while values(&name, 0).contains(&"d".to_owned()) {
        assert!(Instant::now() < deadline, "the broker does not compact");
        send("k", "later");
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
    let mut reader = source.open(&splits[0], &read_context(&*source)).await.unwrap();
    let mut output = Output::new();
    while read(&mut *reader, &mut output).await.unwrap() == ReadStatus::More {}
    assert_eq!((shown(&output), reader.sequence()), ("a c".into(), Some(4)));
}

#[tokio::test]
async fn messages_lost_to_retention_fail_the_job_unless_it_skips_them() {
    let name = topic(&[&["a", "b", "c"]]);
    let strict = source(&name, json!({}));
    let split = strict.splits(&split_context(&*strict)).await.unwrap().remove(0);
    CLIENT.expire(&name, 0, 2);
    let mut output = Output::new();
    let mut reader = strict.open(&split, &read_context(&*strict)).await.unwrap();
    let lost = read(&mut *reader, &mut output).await.unwrap_err();
    assert!(lost.code == Code::StateLost && lost.message.contains("-0 at offset 0"), "{lost}");

    let lenient = source(&name, json!({"skip_lost_messages": true}));
    let mut reader = lenient.open(&split, &read_context(&*lenient)).await.unwrap();
    while read(&mut *reader, &mut output).await.unwrap() == ReadStatus::More {}
    assert_eq!(shown(&output), "c");
}

#[tokio::test]
async fn bad_messages_and_tombstones_follow_the_policy() {
    let name = topic(&[&[r#"{"id": 1}"#]]);
    CLIENT.send_records([FutureRecord::to(&name).key(&b"gone"[..])]);
    CLIENT.send(&name, 0, &["{", r#"{"id": "x"}"#, r#"{"id": 2}"#]);
    let typed = json!({"schema": {"fields": {"id": "int"}}});
    let bad = read_all(&*source(&name, typed.clone())).await.unwrap_err();
    assert!(bad.message.starts_with(&format!("{name}-0 at offset 1: ")), "{bad}");
    assert!(bad.code == Code::BadData && bad.message.contains("tombstone"), "{bad}");
    assert!(bad.hint.unwrap().starts_with("set `format_error_handle_way = skip`"));
    let skipping = source(&name, merged(typed, json!({"format_error_handle_way": "skip"})));
    let output = read_all(&*skipping).await.unwrap();
    assert_eq!((shown(&output), output.rejected()), ("1 2".into(), 3));
}

#[tokio::test]
async fn native_rows_hold_whole_messages_and_write_them_back() {
    let (from, to) = (topic(&[&[], &[]]), topic(&[&[], &[]]));
    let header = |key, value| Header::<&str> { key, value };
    let headers =
        OwnedHeaders::new().insert(header("trace", Some("t1"))).insert(header("none", None));
    let time = std::time::UNIX_EPOCH.elapsed().unwrap().as_millis() as i64 - 60_000;
    let record = || FutureRecord::to(&from).partition(1).timestamp(time);
    CLIENT.send_records([
        record().key(&b""[..]).payload(&b"v"[..]).headers(headers),
        record().key(&b"k"[..]),
    ]);

    let output = read_all(&*source(&from, json!({"format": "NATIVE"}))).await.unwrap();
    let first = output.batches().next().unwrap();
    let string = |text: &str| Datum::String(text.to_owned());
    assert_eq!(
        first.row(0).unwrap(),
        [
            Datum::Map(vec![(string("trace"), string("t1")), (string("none"), Datum::Null)]),
            Datum::Bytes(Vec::new()),
            Datum::Int(0),
            Datum::Int(1),
            Datum::Int(time),
            string("CreateTime"),
            Datum::Bytes(b"v".into()),
        ]
    );
    let times = first.event_times().unwrap();
    assert_eq!(Datum::from_array(times, &Type::BigInt, 0).unwrap(), Datum::Int(time));
    let with_header =
        json!({"kafka_headers_fields": ["trace", "other"], "format_error_handle_way": "skip"});
    assert_eq!(rows(&from, with_header).await, "v,t1,null");

    for batch in output.batches() {
        write(&*sink(&to, json!({"format": "NATIVE"})), batch.clone()).await.unwrap();
    }
    let held = |topic: &str| {
        format!(
            "{:?}",
            CLIENT.read(topic, 1, 0, Isolation::Committed).iter().map(whole).collect::<Vec<_>>()
        )
    };
    assert_eq!(held(&to), held(&from));
}

fn whole(message: &rdkafka::message::OwnedMessage) -> String {
    use rdkafka::message::{Headers, Message};
    let headers: Vec<_> = message.headers().into_iter().flat_map(Headers::iter).collect();
    format!("{:?}", (message.key(), message.payload(), message.timestamp(), headers))
}

#[tokio::test]
async fn a_stored_split_opens_in_its_own_cluster_only() {
    let name = topic(&[&["a", "b", "c"]]);
    let stored =
        |text: &str| serde_json::from_str::<Split>(&text.replace("events", &name)).unwrap();
    let bounded = include_str!("../../fixtures/split-1.json");
    let (own, other) = (stored(bounded), stored(&bounded.replace("test", "other")));
    let endless = stored(include_str!("../../fixtures/split-1-stream.json"));
    let stream = source_in(JobMode::Streaming, json!({"topic": name, "start_mode": "earliest"}));
    assert_eq!(stream.splits(&split_context(&*stream)).await.unwrap(), [endless]);

    let source = source(&name, json!({}));
    let listed = source.splits(&split_context(&*source)).await.unwrap();
    assert_eq!(listed, std::slice::from_ref(&own));
    let mut context = read_context(&*source);
    let position = include_str!("../../fixtures/position-1.json");
    context.resume = Some(serde_json::from_str(position).unwrap());
    let (mut reader, mut output) = (source.open(&own, &context).await.unwrap(), Output::new());
    while read(&mut *reader, &mut output).await.unwrap() == ReadStatus::More {}
    assert_eq!((shown(&output), json!(reader.position())), ("b c".into(), json!(3)));
    assert_eq!(source.open(&other, &context).await.err().unwrap().code, Code::StateLost);
}
