//! One consumer for many partitions, each with a reader of its own.
//!
//! librdkafka bounds each queue alone, so all partitions share one, and memory does not grow with
//! their number. A thread sorts what arrives into inboxes, a thousand messages at a time.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Instant;

use rdkafka::bindings as sys;
use seatunnel_api::Fault;
use tokio::sync::Notify;

use super::handles::{Queue, Topic};
use super::{Client, Failure, Mark, Message, Partition, spawn};
use crate::lock;
use crate::properties::{Connection, Role, Settings};

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;
const SORTED_AT_ONCE: usize = 1024;

/// How a fetcher reads ahead.
#[derive(Clone, Copy)]
pub(crate) struct Prefetch {
    /// The memory for all its partitions.
    pub(crate) bytes: usize,
    pub(crate) is_stream: bool,
    /// Whether to go on at the earliest message when the next one is gone.
    pub(crate) skips_lost: bool,
}

impl Prefetch {
    /// What the inboxes may hold, and librdkafka's queue again. The rest is for fetches under way,
    /// which grow several times over once they are unpacked.
    fn held_bytes(self) -> usize {
        (self.bytes / 8).clamp(256 * KIB, 4 * MIB)
    }

    fn settings(self) -> (Settings, Settings) {
        let fetch_bytes = (self.bytes / 32).clamp(64 * KIB, MIB);
        let defaults = vec![
            ("queued.max.messages.kbytes", (self.held_bytes() / 2 / KIB).to_string()),
            ("queued.min.messages", (self.held_bytes() / 512).to_string()),
            ("fetch.max.bytes", fetch_bytes.to_string()),
            // A broker answers as soon as it has a message. This only bounds how long a partition
            // waits to join a fetch of others that have none.
            ("fetch.wait.max.ms", if self.is_stream { "50" } else { "10" }.to_owned()),
            ("fetch.queue.backoff.ms", "5".to_owned()),
            ("fetch.error.backoff.ms", "100".to_owned()),
            ("check.crcs", "true".to_owned()),
        ];
        let fixed = vec![
            ("enable.partition.eof", "true".to_owned()),
            ("enable.auto.offset.store", "false".to_owned()),
            ("auto.offset.reset", if self.skips_lost { "earliest" } else { "error" }.to_owned()),
        ];
        (defaults, fixed)
    }
}

/// As [`Message::origin`].
type Origin = (usize, i32);

struct Inbox {
    messages: VecDeque<Message>,
    /// The memory of `messages`.
    bytes: usize,
    arrived: Arc<Notify>,
    failure: Option<Failure>,
    is_open: bool,
    /// Whether the deletion of its topic is news for the reader, and not a failure.
    may_vanish: bool,
    /// That news, until the reader takes it.
    has_vanished: bool,
    partition: Partition,
    topic: Arc<Topic>,
}

#[derive(Default)]
struct State {
    /// A closed inbox stays, as messages may still arrive for it.
    inboxes: HashMap<Origin, Inbox>,
    /// The memory of the messages in inboxes and with readers.
    bytes: usize,
    /// Partitions whose readers have gone, and which are still being fetched.
    stopping: Vec<(Arc<Topic>, i32)>,
    is_closed: bool,
}

struct Shared {
    /// Before `queue`, so that messages are dropped while their client lives.
    state: Mutex<State>,
    changed: Condvar,
    queue: Queue,
    most_bytes: usize,
}

pub(crate) struct Fetcher {
    shared: Arc<Shared>,
    client: Client,
}

impl Fetcher {
    pub(crate) async fn connect(
        connection: &Arc<Connection>,
        prefetch: Prefetch,
    ) -> Result<Arc<Self>, Fault> {
        let (defaults, fixed) = prefetch.settings();
        let client = Client::connect(connection, Role::Consumer, defaults, fixed).await?;
        let shared = Arc::new(Shared {
            state: Mutex::default(),
            changed: Condvar::new(),
            queue: Queue::new(&client.native),
            most_bytes: prefetch.held_bytes(),
        });
        let sorter = Arc::clone(&shared);
        spawn("kafka-fetch", move || sorter.run())?;
        Ok(Arc::new(Self { shared, client }))
    }

    /// Starts to fetch a partition. `None` if this fetcher has done so before.
    pub(crate) fn subscribe(
        self: &Arc<Self>,
        partition: &Partition,
        offset: i64,
        may_vanish: bool,
    ) -> Result<Option<Subscription>, Fault> {
        let failed = |failure| self.client.fault(&format!("cannot read {partition}"), failure);
        let topic = Arc::new(Topic::new(&self.client.native, &partition.topic).map_err(failed)?);
        let origin = (topic.raw.addr(), partition.number);
        let mut state = lock(&self.shared.state);
        if state.inboxes.contains_key(&origin) {
            return Ok(None);
        }
        // SAFETY: the topic and the queue are alive, and the partition is stopped before they go.
        unsafe {
            let queue = self.shared.queue.raw;
            if sys::rd_kafka_consume_start_queue(topic.raw, partition.number, offset, queue) != 0 {
                Failure::check(sys::rd_kafka_last_error()).map_err(failed)?;
            }
        }
        let arrived = Arc::new(Notify::new());
        let inbox = Inbox {
            messages: VecDeque::new(),
            bytes: 0,
            arrived: Arc::clone(&arrived),
            failure: None,
            is_open: true,
            may_vanish,
            has_vanished: false,
            partition: partition.clone(),
            topic,
        };
        state.inboxes.insert(origin, inbox);
        let fetcher = Arc::clone(self);
        Ok(Some(Subscription { taken: VecDeque::new(), bytes: 0, origin, arrived, fetcher }))
    }
}

impl Drop for Fetcher {
    fn drop(&mut self) {
        lock(&self.shared.state).is_closed = true;
        self.shared.wake();
    }
}

impl Shared {
    fn wake(&self) {
        self.changed.notify_one();
        self.queue.wake();
    }

    fn run(&self) {
        let patience = self.queue.native().timeouts.request / 2;
        let mut messages = Vec::with_capacity(SORTED_AT_ONCE);
        let (mut quiet_since, mut was_unreachable) = (Instant::now(), false);
        let (mut looked, mut missing) = (Instant::now(), HashSet::new());
        loop {
            let is_stuck = |state: &mut State| {
                state.bytes >= self.most_bytes && state.stopping.is_empty() && !state.is_closed
            };
            let state = self.changed.wait_while(lock(&self.state), is_stuck);
            let mut state = state.unwrap_or_else(PoisonError::into_inner);
            let (stopping, is_closed) = (std::mem::take(&mut state.stopping), state.is_closed);
            drop(state);
            for (topic, partition) in &stopping {
                // SAFETY: the topic is alive, and the partition was started once.
                unsafe { sys::rd_kafka_consume_stop(topic.raw, *partition) };
            }
            if is_closed {
                return;
            }
            // SAFETY: messages go to inboxes and subscriptions, which both keep the client alive.
            unsafe { Message::receive(&self.queue, patience, &mut messages) };
            if looked.elapsed() >= patience {
                missing = self.missing_topics(&missing).unwrap_or_default();
                looked = Instant::now();
            }
            if !messages.is_empty() {
                self.sort(&mut messages);
                (quiet_since, was_unreachable) = (Instant::now(), false);
            } else if quiet_since.elapsed() >= patience {
                // librdkafka retries for ever, which would make an outage look like a quiet topic.
                let failure = self.probe(&missing).err();
                if let Some(failure) = failure.as_ref().filter(|_| was_unreachable) {
                    lock(&self.state).fail(failure);
                }
                (quiet_since, was_unreachable) = (Instant::now(), failure.is_some());
            }
        }
    }

    /// The topics that may vanish and that the brokers lack. A broker may be behind, so readers
    /// are told only of those that were missing `before` too.
    fn missing_topics(&self, before: &HashSet<String>) -> Result<HashSet<String>, Failure> {
        let mut unseen: HashSet<String> = (lock(&self.state).inboxes.values())
            .filter(|inbox| inbox.is_open && inbox.may_vanish)
            .map(|inbox| inbox.partition.topic.clone())
            .collect();
        if unseen.is_empty() {
            return Ok(unseen);
        }
        let (native, mut missing) = (self.queue.native(), HashSet::new());
        for topic in native.topics()?.iter().filter(|topic| !topic.partitions.is_empty()) {
            unseen.remove(&topic.name);
        }
        // The list also lacks a topic that the account may no longer see.
        for name in unseen {
            if native.topic(&name)?.is_none() {
                missing.insert(name);
            }
        }
        for inbox in lock(&self.state).inboxes.values_mut().filter(|inbox| inbox.may_vanish) {
            let topic = &inbox.partition.topic;
            inbox.has_vanished = missing.contains(topic) && before.contains(topic);
            inbox.arrived.notify_one();
        }
        Ok(missing)
    }

    fn probe(&self, missing: &HashSet<String>) -> Result<(), Failure> {
        let open: Vec<Partition> = (lock(&self.state).inboxes.values())
            .filter(|inbox| inbox.is_open)
            .filter(|inbox| !inbox.may_vanish || !missing.contains(&inbox.partition.topic))
            .map(|inbox| inbox.partition.clone())
            .collect();
        self.queue.native().offsets(&open, Mark::Latest).map(drop)
    }

    fn sort(&self, messages: &mut Vec<Message>) {
        let state = &mut *lock(&self.state);
        let mut messages = messages.drain(..).peekable();
        while let Some(origin) = messages.peek().map(Message::origin) {
            let run = std::iter::from_fn(|| messages.next_if(|next| next.origin() == origin));
            match state.inboxes.get_mut(&origin) {
                Some(inbox) if inbox.is_open => {
                    for message in run {
                        inbox.bytes += message.memory();
                        state.bytes += message.memory();
                        inbox.messages.push_back(message);
                    }
                    inbox.arrived.notify_one();
                }
                Some(_) => run.for_each(drop),
                None => run.filter_map(|news| news.failure()).for_each(|news| state.fail(&news)),
            }
        }
    }
}

impl State {
    fn fail(&mut self, failure: &Failure) {
        for inbox in self.inboxes.values_mut() {
            inbox.failure = Some(failure.clone());
            inbox.arrived.notify_one();
        }
    }
}

/// One partition's messages, in order.
pub(crate) struct Subscription {
    /// Before `fetcher`, so that messages are dropped while their client lives.
    taken: VecDeque<Message>,
    /// The memory of `taken` when it was filled.
    bytes: usize,
    origin: Origin,
    arrived: Arc<Notify>,
    fetcher: Arc<Fetcher>,
}

impl Subscription {
    /// Waits until there is a message. Now and then it says no instead, while the topic is deleted.
    pub(crate) async fn ready(&mut self) -> Result<bool, Fault> {
        while self.peek().is_none() {
            let failure = (lock(&self.fetcher.shared.state).inboxes.get(&self.origin))
                .and_then(|inbox| Some((inbox.failure.clone()?, inbox.partition.clone())));
            if let Some((failure, partition)) = failure {
                return Err(self
                    .fetcher
                    .client
                    .fault(&format!("cannot read {partition}"), failure));
            }
            let has_vanished = (lock(&self.fetcher.shared.state).inboxes.get_mut(&self.origin))
                .is_some_and(|inbox| std::mem::take(&mut inbox.has_vanished));
            if has_vanished {
                return Ok(false);
            }
            self.arrived.notified().await;
        }
        Ok(true)
    }

    /// The next message, if it has arrived.
    pub(crate) fn peek(&mut self) -> Option<&Message> {
        if self.taken.is_empty() {
            let shared = &self.fetcher.shared;
            let state = &mut *lock(&shared.state);
            if state.bytes >= shared.most_bytes {
                shared.changed.notify_one();
            }
            state.bytes -= std::mem::take(&mut self.bytes);
            let inbox = state.inboxes.get_mut(&self.origin)?;
            self.taken = std::mem::take(&mut inbox.messages);
            self.bytes = std::mem::take(&mut inbox.bytes);
        }
        self.taken.front()
    }

    pub(crate) fn advance(&mut self) {
        self.taken.pop_front();
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let state = &mut *lock(&self.fetcher.shared.state);
        if let Some(inbox) = state.inboxes.get_mut(&self.origin) {
            (inbox.is_open, inbox.messages) = (false, VecDeque::new());
            state.bytes -= self.bytes + inbox.bytes;
            state.stopping.push((Arc::clone(&inbox.topic), inbox.partition.number));
        }
        self.fetcher.shared.wake();
    }
}
