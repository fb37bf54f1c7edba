//! Topics that come and go, on librdkafka's mock cluster.

use rdkafka::mocking::MockCluster;
use rdkafka::types::{RDKafkaApiKey, RDKafkaRespErr};
use seatunnel_api::JobMode;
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
