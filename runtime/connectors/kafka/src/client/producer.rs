//! Sends messages, in transactions or not.

use std::collections::HashMap;
use std::ffi::{CString, c_void};
use std::ops::Range;
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rdkafka::bindings as sys;
use rdkafka::error::RDKafkaErrorCode as ErrorCode;
use rdkafka::{Offset, TopicPartitionList};
use seatunnel_api::Fault;

use super::handles::Topic;
use super::{Client, Failure, Native, millis};
use crate::lock;
use crate::properties::{Connection, Role};

const MIB: usize = 1 << 20;
const ANY_PARTITION: i32 = -1;
const COMMITTING: &str = "cannot commit a transaction in Kafka";
const SENDING: &str = "cannot deliver messages to Kafka";

/// A message, as ranges of an [`Outbox`].
#[derive(Default)]
pub(crate) struct Record {
    pub(crate) key: Option<Range<usize>>,
    pub(crate) value: Option<Range<usize>>,
    pub(crate) headers: Range<usize>,
    pub(crate) partition: Option<i32>,
    pub(crate) timestamp: Option<i64>,
}

/// Messages for one topic.
#[derive(Default)]
pub(crate) struct Outbox {
    pub(crate) bytes: Vec<u8>,
    pub(crate) headers: Vec<(Range<usize>, Option<Range<usize>>)>,
    pub(crate) records: Vec<Record>,
}

impl Outbox {
    pub(crate) fn put(&mut self, bytes: &[u8]) -> Range<usize> {
        self.bytes.extend_from_slice(bytes);
        self.bytes.len() - bytes.len()..self.bytes.len()
    }

    fn raw(&self, range: Option<&Range<usize>>) -> (*mut c_void, usize) {
        let bytes = range.map(|range| &self.bytes[range.clone()]);
        bytes.map_or((ptr::null_mut(), 0), |bytes| (bytes.as_ptr().cast_mut().cast(), bytes.len()))
    }

    /// Queues records from the `first` on. Says how many it did, and what kept it from the next.
    fn queue(&self, first: usize, topic: &Topic, native: &Native) -> (usize, Result<(), Failure>) {
        let records = &self.records[first..];
        let partition = records.first().and_then(|record| record.partition);
        let is_plain = |record: &&Record| {
            record.partition == partition && record.headers.is_empty() && record.timestamp.is_none()
        };
        if let plain @ 1.. = records.iter().take_while(is_plain).count() {
            return self.queue_at_once(
                &records[..plain],
                topic,
                partition.unwrap_or(ANY_PARTITION),
            );
        }
        let mut results = records.iter().map(|one| self.queue_one(one, topic, native)).enumerate();
        results.find(|(_, result)| result.is_err()).unwrap_or((records.len(), Ok(())))
    }

    fn queue_at_once(
        &self,
        records: &[Record],
        topic: &Topic,
        partition: i32,
    ) -> (usize, Result<(), Failure>) {
        let message = |record: &Record| {
            let (payload, len) = self.raw(record.value.as_ref());
            let (key, key_len) = self.raw(record.key.as_ref());
            sys::rd_kafka_message_t {
                err: sys::rd_kafka_resp_err_t::RD_KAFKA_RESP_ERR_NO_ERROR,
                rkt: ptr::null_mut(),
                partition,
                payload,
                len,
                key,
                key_len,
                offset: 0,
                _private: ptr::null_mut(),
            }
        };
        let mut messages: Vec<_> = records.iter().take(i32::MAX as usize).map(message).collect();
        let (start, count) = (messages.as_mut_ptr(), messages.len() as i32);
        // SAFETY: the topic and the bytes are alive, and the bytes are copied.
        let queued = unsafe {
            sys::rd_kafka_produce_batch(
                topic.raw,
                partition,
                sys::RD_KAFKA_MSG_F_COPY,
                start,
                count,
            )
        };
        if queued == count {
            return (messages.len(), Ok(()));
        }
        // A full queue fails every later message too, so their order holds.
        let mut results = messages.iter().map(|message| Failure::check(message.err)).enumerate();
        results.find(|(_, result)| result.is_err()).unwrap_or((0, Err(ErrorCode::Fail.into())))
    }

    fn queue_one(&self, record: &Record, topic: &Topic, native: &Native) -> Result<(), Failure> {
        use sys::rd_kafka_vtype_t as Tag;
        let (value, value_size) = self.raw(record.value.as_ref());
        let (key, key_size) = self.raw(record.key.as_ref());
        // SAFETY: all bytes are alive and are copied. Each tag is followed by the types that it
        // demands, and the headers pass to the message only if that is queued.
        unsafe {
            let headers = sys::rd_kafka_headers_new(record.headers.len());
            for (name, value) in &self.headers[record.headers.clone()] {
                let ((name, length), (value, size)) =
                    (self.raw(Some(name)), self.raw(value.as_ref()));
                sys::rd_kafka_header_add(
                    headers,
                    name.cast(),
                    length as isize,
                    value,
                    size as isize,
                );
            }
            let queued = sys::rd_kafka_producev(
                native.ptr(),
                Tag::RD_KAFKA_VTYPE_RKT,
                topic.raw,
                Tag::RD_KAFKA_VTYPE_PARTITION,
                record.partition.unwrap_or(ANY_PARTITION),
                Tag::RD_KAFKA_VTYPE_MSGFLAGS,
                sys::RD_KAFKA_MSG_F_COPY,
                Tag::RD_KAFKA_VTYPE_VALUE,
                value,
                value_size,
                Tag::RD_KAFKA_VTYPE_KEY,
                key,
                key_size,
                Tag::RD_KAFKA_VTYPE_TIMESTAMP,
                record.timestamp.unwrap_or(0),
                Tag::RD_KAFKA_VTYPE_HEADERS,
                headers,
                Tag::RD_KAFKA_VTYPE_END,
            );
            Failure::check(queued).inspect_err(|_| sys::rd_kafka_headers_destroy(headers))
        }
    }
}

pub(crate) struct Producer {
    /// Each topic that it has written to, with its number of partitions.
    topics: Mutex<HashMap<String, (Arc<Topic>, usize)>>,
    is_transactional: bool,
    /// By then every message has been delivered or has failed, unless librdkafka is stuck.
    flush_limit: Duration,
    in_transaction: AtomicBool,
    client: Client,
}

/// # Safety
/// `error` is null, or is the caller's to destroy.
unsafe fn outcome(error: *mut sys::rd_kafka_error_t) -> Result<(), Failure> {
    // SAFETY: the caller's promise.
    unsafe { Failure::check_error(error).inspect_err(|_| sys::rd_kafka_error_destroy(error)) }
}

impl Producer {
    /// With an id it is transactional, and must [`fence`](Self::fence) before it sends.
    ///
    /// With `keeps_order` it is idempotent, unless the job's properties bar that.
    pub(crate) async fn connect(
        connection: &Arc<Connection>,
        buffer_bytes: usize,
        transactional_id: Option<&str>,
        keeps_order: bool,
    ) -> Result<Self, Fault> {
        // Half is for the messages' bytes, and half for what librdkafka keeps beside each.
        let bytes = (buffer_bytes / 2).clamp(MIB, 16 * MIB);
        let mut defaults = vec![
            ("queue.buffering.max.kbytes", (bytes >> 10).to_string()),
            ("queue.buffering.max.messages", (bytes / 256).to_string()),
        ];
        if keeps_order {
            defaults.push(("enable.idempotence", "true".to_owned()));
        }
        let mut fixed = vec![
            ("partitioner", "murmur2_random".to_owned()),
            ("delivery.report.only.error", "true".to_owned()),
        ];
        fixed.extend(transactional_id.map(|id| ("transactional.id", id.to_owned())));
        let client = Client::connect(connection, Role::Producer, defaults, fixed).await?;
        let is_transactional = transactional_id.is_some();
        Ok(Self {
            topics: Mutex::default(),
            is_transactional,
            flush_limit: connection.delivery_timeout().saturating_add(connection.timeouts.request),
            in_transaction: false.into(),
            client,
        })
    }

    /// Ends the open transaction of the last producer with this one's id, and shuts that one out.
    ///
    /// `group` is one that the account may ask about.
    pub(crate) async fn fence(&self, group: &str) -> Result<(), Fault> {
        let (group, limit) = (group.to_owned(), self.client.native.timeouts.request);
        let init = move |native: &Arc<Native>| {
            // Without a connection, librdkafka waits half a second before it tries, and it drops
            // the one to the bootstrap server at its first answer.
            native.reach_coordinator(&group)?;
            // SAFETY: the client is alive.
            unsafe { outcome(sys::rd_kafka_init_transactions(native.ptr(), millis(limit))) }
        };
        self.client.call_within(limit, "cannot start transactions in Kafka", init).await
    }

    async fn topic(&self, name: &str) -> Result<(Arc<Topic>, usize), Fault> {
        if let Some(known) = lock(&self.topics).get(name) {
            return Ok(known.clone());
        }
        let wanted = name.to_owned();
        let find = move |native: &Arc<Native>| {
            let topic = Topic::new(native, &wanted)?;
            Ok((Arc::new(topic), native.await_topic(&wanted)?.partitions.len()))
        };
        let found = self.client.call("cannot write to Kafka", find).await?;
        lock(&self.topics).insert(name.to_owned(), found.clone());
        Ok(found)
    }

    /// The partitions that a topic had when it was first asked for, which may have created it.
    pub(crate) async fn partitions(&self, topic: &str) -> Result<usize, Fault> {
        Ok(self.topic(topic).await?.1)
    }

    fn check_deliveries(&self) -> Result<(), Fault> {
        let failure = lock(&self.client.native.undelivered).clone();
        failure.map_or(Ok(()), |failure| Err(self.client.fault(SENDING, failure)))
    }

    fn begin(&self) -> Result<(), Fault> {
        if !self.is_transactional || self.in_transaction.swap(true, Relaxed) {
            return Ok(());
        }
        // SAFETY: the client is alive. The call asks no broker.
        let begun = unsafe { outcome(sys::rd_kafka_begin_transaction(self.client.native.ptr())) };
        begun.map_err(|failure| self.client.fault(SENDING, failure))
    }

    pub(crate) fn is_in_transaction(&self) -> bool {
        self.in_transaction.load(Relaxed)
    }

    /// Queues the messages, waiting for room, and empties the outbox.
    pub(crate) async fn send(&self, name: &str, outbox: &mut Outbox) -> Result<(), Fault> {
        let (topic, _) = self.topic(name).await?;
        let (mut sent, mut pause) = (0, Duration::ZERO);
        while sent < outbox.records.len() {
            self.check_deliveries()?;
            self.begin()?;
            let (count, result) = outbox.queue(sent, &topic, &self.client.native);
            sent += count;
            match result {
                Ok(()) => {}
                // Only failures are reported, so nothing tells when there is room again.
                Err(failure) if failure.code == ErrorCode::QueueFull => {
                    pause = if count > 0 { Duration::ZERO } else { pause * 2 };
                    pause = pause.clamp(Duration::from_millis(5), Duration::from_millis(100));
                    tokio::time::sleep(pause).await;
                }
                Err(failure) => {
                    return Err(self.client.fault(SENDING, failure.of(format!("topic `{name}`"))));
                }
            }
        }
        outbox.bytes.clear();
        outbox.headers.clear();
        outbox.records.clear();
        Ok(())
    }

    /// Waits until the brokers have every message. `delivery.timeout.ms` bounds that.
    pub(crate) async fn flush(&self) -> Result<(), Fault> {
        // SAFETY: the client is alive. A failed message counts until its report has been noted.
        if unsafe { sys::rd_kafka_outq_len(self.client.native.ptr()) } > 0 {
            let limit = millis(self.flush_limit);
            // SAFETY: the client is alive.
            let flush = move |native: &Arc<Native>| unsafe {
                Failure::check(sys::rd_kafka_flush(native.ptr(), limit))
            };
            self.client.call(SENDING, flush).await?;
        }
        self.check_deliveries()
    }

    /// Commits the transaction, and with it a note for each of some groups: the metadata of its
    /// offset in the first partition of `topic`.
    pub(crate) async fn commit(
        &self,
        topic: &str,
        notes: Vec<(String, String)>,
    ) -> Result<(), Fault> {
        self.begin()?;
        let (topic, patience) = (topic.to_owned(), self.client.native.timeouts.request);
        let commit = move |native: &Arc<Native>| {
            let limit = millis(patience);
            for (group, note) in notes {
                // A transaction waits for good if it cannot find the group's coordinator at once,
                // as after a broker's restart.
                native.reach_coordinator(&group)?;
                let (name, mut offsets) = (CString::new(group)?, TopicPartitionList::new());
                let mut offset = offsets.add_partition(&topic, 0);
                offset.set_offset(Offset::Offset(0))?;
                offset.set_metadata(note);
                // SAFETY: the client, the list and the group are alive during the call.
                unsafe {
                    let (client, list) = (native.ptr(), offsets.ptr());
                    let group = sys::rd_kafka_consumer_group_metadata_new(name.as_ptr());
                    let error =
                        sys::rd_kafka_send_offsets_to_transaction(client, list, group, limit);
                    sys::rd_kafka_consumer_group_metadata_destroy(group);
                    outcome(error)?;
                }
            }
            // SAFETY: the client is alive.
            unsafe { outcome(sys::rd_kafka_commit_transaction(native.ptr(), limit)) }
        };
        self.client.call_within(patience, COMMITTING, commit).await?;
        self.in_transaction.store(false, Relaxed);
        Ok(())
    }

    /// Aborts the open transaction, if there is one.
    pub(crate) async fn abort(&self, limit: Duration) -> Result<(), Fault> {
        if !self.in_transaction.swap(false, Relaxed) {
            return Ok(());
        }
        let abort = move |native: &Arc<Native>| {
            // A producer that is shut out has had its transaction aborted.
            if native.raw.fatal_error().is_some() {
                return Ok(());
            }
            // SAFETY: the client is alive.
            unsafe { outcome(sys::rd_kafka_abort_transaction(native.ptr(), millis(limit))) }
        };
        self.client.call_within(limit, "cannot abort a transaction in Kafka", abort).await
    }
}
