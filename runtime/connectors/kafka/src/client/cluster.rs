//! What a cluster holds: topics, partitions, and the offsets at their ends.

use std::collections::HashMap;
use std::fmt;
use std::time::Duration;

use rdkafka::bindings as sys;
use rdkafka::error::RDKafkaErrorCode as ErrorCode;
use rdkafka::metadata::MetadataTopic;
use rdkafka::{Offset, TopicPartitionList};
use serde::{Deserialize, Serialize};

use super::{Failure, Native, millis};

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Partition {
    pub(crate) topic: String,
    #[serde(rename = "partition")]
    pub(crate) number: i32,
}

impl fmt::Display for Partition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.topic, self.number)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct TopicInfo {
    pub(crate) name: String,
    /// Each partition's number, and whether it has a leader.
    pub(crate) partitions: Vec<(i32, bool)>,
}

impl From<&MetadataTopic> for TopicInfo {
    fn from(topic: &MetadataTopic) -> Self {
        let mut partitions: Vec<_> =
            topic.partitions().iter().map(|one| (one.id(), one.leader() >= 0)).collect();
        partitions.sort_unstable();
        Self { name: topic.name().to_owned(), partitions }
    }
}

/// A place in a partition's log.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Mark {
    Earliest,
    /// The end, which for a reader of committed messages lies before any open transaction.
    Latest,
    /// The first message of this time or a later one.
    Time(i64),
}

impl Native {
    pub(crate) fn topics(&self) -> Result<Vec<TopicInfo>, Failure> {
        let all = self
            .patiently(self.timeouts.lookup, |left| Ok(self.raw.fetch_metadata(None, left)?))?;
        let mut topics: Vec<TopicInfo> = all.topics().iter().map(Into::into).collect();
        topics.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(topics)
    }

    /// `None` if there is no such topic. To a broker, a producer's question is a wish to create it.
    pub(crate) fn topic(&self, name: &str) -> Result<Option<TopicInfo>, Failure> {
        self.patiently(self.timeouts.lookup, |left| {
            let found = self.raw.fetch_metadata(Some(name), left)?;
            let Some(topic) = found.topics().first() else { return Ok(None) };
            match topic.error().map(ErrorCode::from) {
                None => Ok(Some(topic.into())),
                Some(ErrorCode::UnknownTopicOrPartition) => Ok(None),
                Some(code) => Err(Failure::from(code).of(format!("topic `{name}`"))),
            }
        })
    }

    /// Waits for a topic that the broker may be creating.
    pub(crate) fn await_topic(&self, name: &str) -> Result<TopicInfo, Failure> {
        let mut is_missing = false;
        let found = self.patiently(self.timeouts.lookup, |_| {
            is_missing = false;
            let topic = self.topic(name)?.filter(|topic| !topic.partitions.is_empty());
            is_missing = topic.is_none();
            topic.ok_or_else(|| ErrorCode::LeaderNotAvailable.into())
        });
        let text = format!("there is no topic `{name}`, and the brokers do not create it");
        if is_missing { Err(Failure { code: ErrorCode::UnknownTopic, text }) } else { found }
    }

    /// `None` if the brokers have none.
    pub(crate) fn cluster_id(&self) -> Result<Option<String>, Failure> {
        match self.raw.fetch_cluster_id(self.timeouts.lookup) {
            // librdkafka says the same when no broker answers.
            None => self.topics().map(|_| self.raw.fetch_cluster_id(Duration::ZERO)),
            id => Ok(id),
        }
    }

    /// The offset of the mark in each partition that has such a place.
    pub(crate) fn offsets(
        &self,
        partitions: &[Partition],
        mark: Mark,
    ) -> Result<HashMap<Partition, i64>, Failure> {
        if partitions.is_empty() {
            return Ok(HashMap::new());
        }
        let leaderless = |failure: Failure| match failure.code {
            // That is what librdkafka calls a partition whose leader it has no connection to.
            ErrorCode::UnknownPartition => ErrorCode::LeaderNotAvailable.into(),
            // A leader may hear of its partition later than the broker that named it did.
            ErrorCode::UnknownTopicOrPartition => {
                Failure { code: ErrorCode::LeaderNotAvailable, ..failure }
            }
            _ => failure,
        };
        self.patiently(self.timeouts.lookup, |left| {
            self.list_offsets(partitions, mark, left).map_err(leaderless)
        })
    }

    fn list_offsets(
        &self,
        partitions: &[Partition],
        mark: Mark,
        limit: Duration,
    ) -> Result<HashMap<Partition, i64>, Failure> {
        let asked = match mark {
            Mark::Earliest => Offset::Beginning,
            Mark::Latest => Offset::End,
            Mark::Time(time) => Offset::Offset(time),
        };
        let mut list = TopicPartitionList::with_capacity(partitions.len());
        for partition in partitions {
            list.add_partition(&partition.topic, partition.number).set_offset(asked)?;
        }
        // SAFETY: the client and the list are alive.
        Failure::check(unsafe {
            sys::rd_kafka_offsets_for_times(self.ptr(), list.ptr(), millis(limit))
        })?;
        let mut offsets = HashMap::new();
        for found in list.elements() {
            let partition =
                Partition { topic: found.topic().to_owned(), number: found.partition() };
            found.error().map_err(|error| Failure::from(error).of(&partition))?;
            match (found.offset(), mark) {
                (Offset::Offset(offset), _) => drop(offsets.insert(partition, offset)),
                (_, Mark::Time(_)) => {}
                _ => return Err(Failure::from(ErrorCode::OffsetNotAvailable).of(&partition)),
            }
        }
        Ok(offsets)
    }
}
