//! Where messages go, and what they hold.

use std::time::Duration;

use rdkafka::message::{Headers, Message};
use rdkafka::mocking::MockCluster;
use rdkafka::types::{RDKafkaApiKey, RDKafkaRespErr};
use seatunnel_api::{Batch, Changelog, Code, Datum, PrimaryKey, RowKind, SinkContext, Table};
use seatunnel_test_servers::{Isolation, Kafka, Server, unique_name};
use serde_json::json;

use crate::harness::*;

#[tokio::test]
async fn a_key_picks_the_partition_that_javas_producer_picks() {
    let (ours, javas) = (topic(&[&[][..]; 5]), topic(&[&[][..]; 5]));
    let rows: Vec<_> = (0..40).map(|id| (id * 977, "x")).collect();
    write(&*sink(&ours, json!({"partition_key_fields": ["id"]})), batch(&rows)).await.unwrap();
    let line = |(id, _): &(i64, &str)| format!("{{\"id\":{id}}}\t{{\"id\":{id},\"name\":\"x\"}}\n");
    let lines: String = rows.iter().map(line).collect();
    Kafka::shared().produce(&javas, &lines, &["--reader-property", "parse.key=true"]);
    for partition in 0..5 {
        let [ours, javas] = [&ours, &javas].map(|topic| {
            let messages = CLIENT.read(topic, partition, 0, Isolation::Committed);
            messages.iter().map(|one| (text(one.key()), text(one.payload()))).collect::<Vec<_>>()
        });
        assert!(!ours.is_empty());
        assert_eq!(ours, javas);
    }
}

#[tokio::test]
async fn the_changes_to_a_row_stay_in_one_partition_even_without_old_rows() {
    let (mut schema, mut changelog) = (people().schema().clone(), Changelog::FULL);
    schema.primary_key = Some(PrimaryKey { name: "pk".into(), columns: vec!["id".into()] });
    changelog.lacks_old_rows = true;
    let table = Table::new(people().path().clone(), schema, changelog).unwrap();
    let life =
        [(RowKind::Insert, Some("a")), (RowKind::UpdateAfter, Some("b")), (RowKind::Delete, None)];
    let (mut rows, mut kinds) = (Vec::new(), Vec::new());
    for (kind, name) in life {
        let name = name.map_or(Datum::Null, |name| Datum::String(name.into()));
        rows.extend((0..9).map(|id| vec![Datum::Int(id), name.clone()]));
        kinds.extend([kind; 9]);
    }
    let batch = Batch::from_rows(&table, &rows).unwrap().with_kinds(kinds).unwrap();
    let (name, formats) =
        (topic(&[&[][..]; 3]), ["debezium_json", "canal_json", "maxwell_json", "ogg_json"]);
    for format in formats {
        write(&*sink(&name, json!({"format": format})), batch.clone()).await.unwrap();
    }
    let partitions = [0, 1, 2].map(|partition| values(&name, partition));
    // A later version must pick the same ones.
    for (id, partition) in [0, 2, 2, 1, 0, 1, 1, 0, 0].into_iter().enumerate() {
        let own =
            partitions[partition].iter().filter(|text| text.contains(&format!(r#"{{"id":{id},"#)));
        let own: Vec<_> = own.map(|text| text.to_lowercase()).collect();
        assert_eq!(own.len(), life.len() * formats.len());
        for (text, name) in own.iter().zip([r#""a"}"#, r#""b"}"#, "null}"].iter().cycle()) {
            let deletes = text.contains(r#""d""#) || text.contains(r#""delete""#);
            assert!(text.contains(name) && deletes == (*name == "null}"), "{text}");
        }
    }
    assert_eq!(CLIENT.read(&name, 0, 0, Isolation::Committed)[0].key(), None);
}

#[tokio::test]
async fn a_partition_is_fixed_or_follows_from_the_text() {
    let name = topic(&[&[][..]; 3]);
    let text = |more| sink(&name, merged(json!({"format": "text", "field_delimiter": "|"}), more));
    write(&*text(json!({"partition": 1})), batch(&[(1, "fixed")])).await.unwrap();
    let assigned = text(json!({"assign_partitions": ["shoe", "hat"]}));
    write(&*assigned, batch(&[(2, "hats"), (3, "coat"), (4, "shoes")])).await.unwrap();
    let held = [0, 1, 2].map(|partition| values(&name, partition).join(" "));
    assert_eq!(held, ["4|shoes", "1|fixed 2|hats", "3|coat"]);

    for wrong in [json!({"partition": 3}), json!({"assign_partitions": ["a", "b", "c"]})] {
        let found = text(wrong).inspect(&SinkContext::new([people()], "run")).await.unwrap_err();
        assert_eq!(found[0].code, Code::InvalidOption);
    }
}

#[tokio::test]
async fn a_column_or_the_table_names_the_topic_which_the_broker_creates() {
    let (one, two) = (unique_name(), unique_name());
    let by_column = sink("dropped-${name}", json!({"kafka_message_value_fields": ["id"]}));
    write(&*by_column, batch(&[(1, &one), (2, &two), (3, &one)])).await.unwrap();
    assert_eq!(
        (values(&one, 0).concat(), values(&two, 0).concat()),
        (r#"{"id":1}{"id":3}"#.into(), r#"{"id":2}"#.into())
    );
    assert_eq!(
        write(&*by_column, batch(&[(4, "no topic")])).await.unwrap_err().code,
        Code::BadData
    );

    let by_table = sink(&format!("{one}-${{table_name}}"), json!({"format": "text"}));
    by_table.inspect(&SinkContext::new([people()], "run")).await.unwrap();
    assert!(source(&format!("{one}-people"), json!({})).discover().await.is_err());
    write(&*by_table, batch(&[(5, "e")])).await.unwrap();
    assert_eq!(values(&format!("{one}-people"), 0), ["5,e"]);
}

#[tokio::test]
async fn header_columns_leave_the_value() {
    let name = topic(&[&[]]);
    write(&*sink(&name, json!({"kafka_headers_fields": ["id"]})), batch(&[(7, "a")]))
        .await
        .unwrap();
    let message = CLIENT.read(&name, 0, 0, Isolation::Committed).remove(0);
    let header = message.headers().unwrap().get(0);
    assert_eq!((header.key, text(header.value)), ("id", "7".into()));
    assert_eq!((message.key(), text(message.payload())), (None, r#"{"name":"a"}"#.into()));
}

#[tokio::test]
async fn each_format_and_compression_is_read_back() {
    let proto = "syntax = \"proto3\"; message Person { int32 id = 1; string name = 2; }";
    let formats = [
        "json",
        "text",
        "avro",
        "protobuf",
        "debezium_json",
        "canal_json",
        "maxwell_json",
        "ogg_json",
    ];
    for (format, codec) in formats.into_iter().zip(["gzip", "snappy", "lz4", "zstd"].repeat(2)) {
        let name = topic(&[&[]]);
        let both =
            json!({"format": format, "protobuf_schema": proto, "protobuf_message_name": "Person"});
        let compressing =
            merged(both.clone(), json!({"kafka.config": {"compression.type": codec}}));
        let long = "é".repeat(200);
        write(&*sink(&name, compressing), batch(&[(1, &long), (2, "b")])).await.unwrap();
        let typed = merged(both, json!({"schema": {"fields": {"id": "int", "name": "string"}}}));
        assert_eq!(rows(&name, typed).await, format!("1,{long} 2,b"), "{format}");
    }
}

#[tokio::test]
async fn a_writer_waits_for_room_and_keeps_the_order() {
    let name = topic(&[&[]]);
    let tight = json!({"format": "text", "kafka.config": {"queue.buffering.max.messages": 150}});
    let rows: Vec<_> = (0..1500).map(|id| (id, "x")).collect();
    write(&*sink(&name, tight), batch(&rows)).await.unwrap();
    assert!(values(&name, 0).into_iter().eq((0..1500).map(|id| format!("{id},x"))));
}

#[tokio::test]
async fn keyed_messages_keep_their_order_when_a_broker_turns_a_request_away() {
    let cluster = MockCluster::new(1).unwrap();
    cluster.create_topic("events", 1, 1).unwrap();
    // The second request is ready by the time that the first is refused.
    cluster.broker_round_trip_time(1, Duration::from_millis(50)).unwrap();
    let refusal = RDKafkaRespErr::RD_KAFKA_RESP_ERR_NOT_ENOUGH_REPLICAS;
    cluster.request_errors(RDKafkaApiKey::Produce, &[refusal]);
    let servers = cluster.bootstrap_servers();
    let keyed = json!({
        "bootstrap.servers": servers, "format": "text", "partition_key_fields": ["name"],
        "kafka.config": {"batch.num.messages": 10, "linger.ms": 1000},
    });
    let written: Vec<_> = (0..30).map(|id| (id, "x")).collect();
    write(&*sink("events", keyed), batch(&written)).await.unwrap();

    let reading = json!({"bootstrap.servers": servers, "commit_on_checkpoint": false});
    let expected: Vec<_> = (0..30).map(|id| format!("{id},x")).collect();
    assert_eq!(rows("events", reading).await, expected.join(" "));
}

#[tokio::test]
async fn a_message_that_is_not_delivered_fails_the_job_under_any_semantics() {
    let name = unique_name();
    CLIENT.create(&name, 1, &[("max.message.bytes", "200")]);
    for (size, more) in
        [(1000, json!({})), (5000, json!({"kafka.config": {"max.request.size": 2000}}))]
    {
        let large = "x".repeat(size);
        let fault = write(&*sink(&name, more), batch(&[(1, &large)])).await.unwrap_err();
        assert!(fault.code == Code::LimitExceeded && fault.message.contains(&name), "{fault}");
    }
}

#[tokio::test]
async fn small_messages_in_too_large_a_batch_are_told_the_cure() {
    let name = unique_name();
    CLIENT.create(&name, 1, &[("max.message.bytes", "2000")]);
    let rows: Vec<_> = (0..500).map(|id| (id, "x")).collect();
    let lingering = json!({"kafka.config": {"linger.ms": 1000}});
    let fault = write(&*sink(&name, lingering), batch(&rows)).await.unwrap_err();
    assert!(fault.hint.unwrap().contains("`batch.size`"));
    let cured = json!({"kafka.config": {"batch.size": 1500}});
    write(&*sink(&name, cured), batch(&rows)).await.unwrap();
}
