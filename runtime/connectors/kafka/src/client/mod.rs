//! librdkafka, for callers on an async runtime.
//!
//! A call that blocks runs on a thread of its own, and so does a client's destruction. The
//! runtime's blocking pool would not do, as a process that stops waits for it.
#![allow(
    unsafe_code,
    reason = "rdkafka's safe types allocate for each message, block when they are dropped, and \
              reach a group's offsets only through a consumer of that group"
)]

mod cluster;
mod errors;
mod fetcher;
mod groups;
mod handles;
mod message;
mod observer;
mod producer;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rdkafka::bindings as sys;
use rdkafka::client::DefaultClientContext;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::RDKafkaErrorCode as ErrorCode;
use rdkafka::types::RDKafkaType;
use seatunnel_api::{Code, Fault};
use tokio::sync::{Notify, oneshot};

use crate::lock;
use crate::properties::{Connection, Role, Settings, Timeouts};
pub(crate) use cluster::{Mark, Partition, TopicInfo};
pub(crate) use errors::Failure;
pub(crate) use fetcher::{Fetcher, Prefetch, Subscription};
use handles::{Event, Queue};
pub(crate) use message::Message;
pub(crate) use observer::Observer;
pub(crate) use producer::{Outbox, Producer, Record};

/// How often a closed client looks whether its last call has returned.
const LINGER: Duration = Duration::from_millis(20);

/// How much longer than its own time-out librdkafka may take to report one.
const GRACE: Duration = Duration::from_secs(5);

/// A client's blocking side. Whatever must not outlive the client holds one of these.
pub(crate) struct Native {
    raw: rdkafka::client::Client,
    timeouts: Timeouts,
    closed: AtomicBool,
    /// Why a connection last failed, which says more than the time-out that follows.
    trouble: Mutex<Option<Failure>>,
    /// Rings when that is a refusal, which no wait cures.
    refused: Notify,
    /// The first message that was not delivered.
    undelivered: Mutex<Option<Failure>>,
}

/// A connection to a cluster. Dropping it discards what it has not sent, and never blocks.
struct Client {
    native: Arc<Native>,
    events: Arc<Queue>,
    servers: String,
}

fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Result<(), Fault> {
    let thread = std::thread::Builder::new().name(name.to_owned()).spawn(work);
    thread.map(drop).map_err(|error| Fault::io("cannot start a thread", error))
}

async fn off_runtime<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Fault> {
    let (done, result) = oneshot::channel();
    spawn("kafka-call", move || drop(done.send(work())))?;
    result.await.map_err(|_| Fault::internal("a call to Kafka ended without a result"))
}

fn millis(time: Duration) -> i32 {
    time.as_millis().try_into().unwrap_or(i32::MAX)
}

impl Client {
    /// `defaults` give way to the job's properties, and those to `fixed`.
    async fn connect(
        connection: &Arc<Connection>,
        role: Role,
        defaults: Settings,
        fixed: Settings,
    ) -> Result<Self, Fault> {
        let connection = Arc::clone(connection);
        off_runtime(move || Self::create(&connection, role, defaults, fixed)).await?
    }

    fn create(
        connection: &Connection,
        role: Role,
        defaults: Settings,
        fixed: Settings,
    ) -> Result<Self, Fault> {
        // Left to librdkafka, OpenSSL would free its state at exit, under threads that still use it.
        openssl::init();
        let mut config = connection.config(role, defaults, fixed)?;
        let events = sys::RD_KAFKA_EVENT_DR | sys::RD_KAFKA_EVENT_ERROR;
        config.set("enabled_events", events.to_string()).set_log_level(RDKafkaLogLevel::Warning);
        let kind = match role {
            Role::Consumer => RDKafkaType::RD_KAFKA_CONSUMER,
            Role::Producer => RDKafkaType::RD_KAFKA_PRODUCER,
        };
        let raw = config.create_native_config().and_then(|native| {
            rdkafka::client::Client::new(&config, native, kind, DefaultClientContext)
        });
        let raw = raw.map_err(|error| {
            let message = format!("cannot make a Kafka client: {}", Failure::from(error).text);
            Fault::new(Code::InvalidOption, message).hint("correct `kafka.config`")
        })?;
        let native = Arc::new(Native {
            raw,
            timeouts: connection.timeouts,
            closed: AtomicBool::new(false),
            trouble: Mutex::default(),
            refused: Notify::new(),
            undelivered: Mutex::default(),
        });
        let events = Arc::new(Queue::main(&native));
        let served = Arc::clone(&events);
        spawn("kafka-events", move || serve(&served))?;
        Ok(Self { native, events, servers: connection.servers.clone() })
    }

    async fn attempt<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Arc<Native>) -> Result<T, Failure> + Send + 'static,
    ) -> Result<Result<T, Failure>, Fault> {
        let native = Arc::clone(&self.native);
        let result = tokio::select! {
            biased;
            result = off_runtime(move || work(&native)) => result?,
            refusal = self.native.refusal() => Err(refusal),
        };
        if result.is_ok() {
            *lock(&self.native.trouble) = None;
        }
        Ok(result)
    }

    /// Does blocking work. `action` reads like "cannot list the topics".
    async fn call<T: Send + 'static>(
        &self,
        action: &str,
        work: impl FnOnce(&Arc<Native>) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Fault> {
        self.attempt(work).await?.map_err(|failure| self.fault(action, failure))
    }

    /// As [`call`](Self::call), for work that librdkafka should end within `limit` and may not.
    async fn call_within(
        &self,
        limit: Duration,
        action: &str,
        work: impl FnOnce(&Arc<Native>) -> Result<(), Failure> + Send + 'static,
    ) -> Result<(), Fault> {
        let done = tokio::time::timeout(limit + GRACE, self.call(action, work)).await;
        done.map_err(|_| self.fault(action, ErrorCode::OperationTimedOut.into()))?
    }

    fn fault(&self, action: &str, failure: Failure) -> Fault {
        self.native.root_cause(failure).fault(&format!("{action} at {}", self.servers))
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.native.closed.store(true, Ordering::Release);
        self.events.wake();
    }
}

/// Takes a client's events for as long as anything uses it, and is then the one to destroy it.
fn serve(events: &Arc<Queue>) {
    let native = events.native();
    while !native.is_closed() {
        events.poll(Duration::MAX).inspect(|event| native.note(event));
    }
    while Arc::strong_count(events) > 1 || Arc::strong_count(native) > 1 {
        // SAFETY: the client is alive. A consumer has nothing to purge, and says so.
        unsafe {
            let everything = sys::RD_KAFKA_PURGE_F_QUEUE | sys::RD_KAFKA_PURGE_F_INFLIGHT;
            sys::rd_kafka_purge(native.ptr(), everything);
        }
        events.poll(LINGER).inspect(|event| native.note(event));
    }
}

impl Native {
    fn ptr(&self) -> *mut sys::rd_kafka_t {
        self.raw.native_ptr()
    }

    fn is_closed(&self) -> bool {
        self.closed.load(Ordering::Acquire)
    }

    /// Waits for a refusal that no call has succeeded after.
    async fn refusal(&self) -> Failure {
        loop {
            self.refused.notified().await;
            if let Some(refusal) = lock(&self.trouble).clone().filter(Failure::is_refusal) {
                return refusal;
            }
        }
    }

    fn note(&self, event: &Event<'_>) {
        if let Some(failure) = event.undelivered() {
            let mut first = lock(&self.undelivered);
            if first.as_ref().is_none_or(Failure::is_consequence) {
                *first = Some(failure);
            }
        } else if let Some((facility, line)) = event.log() {
            // This is how librdkafka tells that it has skipped lost messages.
            if facility == "OFFSET" {
                tracing::warn!("Kafka: {line}");
            } else {
                tracing::debug!("Kafka: {line}");
            }
        } else if let Some(failure) =
            event.failure().filter(|f| f.code != ErrorCode::AllBrokersDown)
        {
            tracing::info!("Kafka: {}", failure.text);
            let (mut trouble, is_refusal) = (lock(&self.trouble), failure.is_refusal());
            if is_refusal || !trouble.as_ref().is_some_and(Failure::is_refusal) {
                *trouble = Some(failure);
            }
            if is_refusal {
                self.refused.notify_one();
            }
        }
    }

    /// What lies behind a time-out, or behind a producer's refusal to go on.
    fn root_cause(&self, mut failure: Failure) -> Failure {
        if failure.is_consequence() {
            let fatal = self.raw.fatal_error().map(|(code, text)| Failure { code, text });
            failure = fatal.or_else(|| lock(&self.undelivered).clone()).unwrap_or(failure);
        }
        match lock(&self.trouble).clone() {
            Some(trouble) if failure.is_silence() && trouble.is_refusal() => trouble,
            Some(trouble) if failure.is_silence() => {
                Failure { text: format!("{}; {}", failure.text, trouble.text), ..failure }
            }
            _ => failure,
        }
    }

    /// Repeats an attempt, which is told the time left, while its failure is one that passes.
    fn patiently<T>(
        &self,
        limit: Duration,
        mut attempt: impl FnMut(Duration) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let (began, mut pause) = (Instant::now(), Duration::from_millis(5));
        loop {
            match attempt(limit.saturating_sub(began.elapsed()).max(LINGER)) {
                Err(failure)
                    if failure.may_pass()
                        && began.elapsed() + pause < limit
                        && !self.is_closed() =>
                {
                    std::thread::sleep(pause);
                    pause = (pause * 2).min(Duration::from_millis(500));
                }
                result => return result,
            }
        }
    }
}
