//! Topics that come and go, on librdkafka's mock cluster.

use rdkafka::ClientConfig;
use rdkafka::mocking::MockCluster;
use rdkafka::producer::{FutureProducer, FutureRecord};
use rdkafka::types::{RDKafkaApiKey, RDKafkaRespErr};
use seatunnel_api::{JobMode, Lag, Output, Position, ReadStatus};
use serde_json::json;

use crate::harness::*;

const UNKNOWN: RDKafkaRespErr = RDKafkaRespErr::RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;

#[tokio::test]
async fn offsets_are_asked_for_again_until_the_leader_knows_its_partition() {
    let cluster = MockCluster::new(1).unwrap();
    cluster.create_topic("events", 1, 1).unwrap();
    cluster.request_errors(RDKafkaApiKey::ListOffsets, &[UNKNOWN; 3]);
    let options = json!({
        "bootstrap.servers": cluster.bootstrap_servers(),
        "topic": "events",
        "start_mode": "earliest",
    });
    let source = source_in(JobMode::Streaming, options);

    let splits = source.splits(&split_context(&*source)).await.unwrap();

    assert_eq!(splits.len(), 1);
}

#[tokio::test]
async fn a_job_goes_on_without_a_matched_topic_that_was_deleted() {
    for (mode, expected) in
        [(JobMode::Streaming, ReadStatus::More), (JobMode::Batch, ReadStatus::End)]
    {
        let cluster = MockCluster::new(1).unwrap();
        let servers = cluster.bootstrap_servers();
        let producer: FutureProducer =
            ClientConfig::new().set("bootstrap.servers", &servers).create().unwrap();
        for name in ["gone", "kept"] {
            cluster.create_topic(name, 1, 1).unwrap();
            let record = FutureRecord::<str, str>::to(name).payload(name);
            producer.send_result(record).unwrap().await.unwrap().unwrap();
        }
        let options = json!({
            "bootstrap.servers": servers,
            "topic": "gone|kept",
            "pattern": true,
            "start_mode": "earliest",
            "kafka.config": {"default.api.timeout.ms": 4000},
        });
        let source = source_in(mode, options);
        let splits = source.splits(&split_context(&*source)).await.unwrap();
        cluster.topic_error("gone", UNKNOWN).unwrap();

        let (context, mut output) = (read_context(&*source), Output::new());
        let mut gone = source.open(&splits[0], &context).await.unwrap();
        assert_eq!(read(&mut *gone, &mut output).await.unwrap(), expected);
        let mut kept = source.open(&splits[1], &context).await.unwrap();
        read(&mut *kept, &mut output).await.unwrap();
        assert_eq!(shown(&output), "kept");
        source.acknowledge(&[(splits[0].clone(), gone.position())]).await.unwrap();
        let places = [(splits[0].clone(), Some(Position(1.into()))), (splits[1].clone(), None)];
        assert_eq!(source.lag(&places).await.unwrap(), Some(Lag::records(1)));
    }
}
