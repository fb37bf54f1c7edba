//! The `env` section: options of the whole job.

use std::num::{NonZeroU64, NonZeroUsize};
use std::time::Duration;

use seatunnel_api::options::{FromNode, Kind, OptionSet, audit, mask_secrets, option};
use seatunnel_api::{Code, Diagnostic, Diagnostics, JobMode, Node, Redactor, Value, options};

use crate::instance::refuse_deferred;

/// The most readers that one source may have.
pub const MAX_PARALLELISM: usize = 1024;

/// The least time that a checkpoint gets in a batch that asks for none.
const UNASKED_CHECKPOINT_TIMEOUT: Duration = Duration::from_secs(600);

/// A number of readers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Parallelism(pub(crate) usize);

impl FromNode for Parallelism {
    fn kind() -> Kind {
        Kind::Integer
    }

    fn from_node(node: &Node) -> Result<Self, Diagnostics> {
        match NonZeroUsize::from_node(node)?.get() {
            readers @ ..=MAX_PARALLELISM => Ok(Self(readers)),
            readers => {
                let message =
                    format!("the parallelism is {readers}, and the limit is {MAX_PARALLELISM}");
                let error = Diagnostic::error(Code::LimitExceeded, &node.location, message);
                Err(error.hint("a value near the number of CPUs is fastest").into())
            }
        }
    }
}

options! {
    pub(crate) struct EnvOptions {
        /// BATCH ends when the sources do. STREAMING runs until it is stopped.
        mode: JobMode = option("job.mode").default("BATCH");
        /// The job's name in logs.
        name: Option<String> = option("job.name").forward();
        /// The number of readers of each source that does not set its own.
        parallelism: Parallelism = option("parallelism").default("1").forward();
        /// Milliseconds between checkpoints, each of which shows the rows before it. The default is 10000.
        /// A batch that keeps no state commits once, at its end.
        checkpoint_interval: Option<NonZeroU64> = option("checkpoint.interval").forward();
        /// Milliseconds that a checkpoint may take. A longer one fails the attempt.
        checkpoint_timeout: NonZeroU64 = option("checkpoint.timeout").default("600000").forward();
        /// The fewest milliseconds from the end of a checkpoint to the start of the next.
        min_pause: i64 = option("min-pause").default("-1").forward();
        /// How often a failed attempt is followed by another. A saved checkpoint resets the count.
        /// Unless it is set, a stream waits for a server that is away however long that takes.
        retry_times: u32 = option("job.retry.times").default("3").forward();
        /// Seconds from a failed attempt to the next.
        retry_interval: u32 = option("job.retry.interval.seconds").default("3").forward();
        /// The most rows that each reader reads in a second.
        rows_per_second: Option<NonZeroU64> = option("read_limit.rows_per_second").forward();
        /// The most bytes, as held in memory, that each reader reads in a second.
        bytes_per_second: Option<NonZeroU64> = option("read_limit.bytes_per_second").forward();
        /// The codec that passwords in the job are written in. Only `base64` changes them.
        _shade: Option<String> = option("shade.identifier").forward();
        /// More options whose values the codec decodes.
        _shade_options: Option<Vec<String>> = option("shade.options").forward();
    }
    ignored {
        "execution.parallelism" => "it is for Flink; the option here is `parallelism`",
        "savemode.execute.location" => "save modes are applied where the job runs",
        "shade.properties" => "the base64 codec has no settings",
        "jars" => "no JVM runs",
        "custom_parameters" => "no plugin reads them",
        "tag_filter" => "pods are placed by `spec.podTemplate`",
    }
}

/// The options of a whole job.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Env {
    /// Whether the job ends by itself.
    pub mode: JobMode,
    /// The job's name, if it has one.
    pub name: Option<String>,
    /// The number of readers of each source that does not set its own.
    pub parallelism: usize,
    /// The time between checkpoints, if the job sets it.
    pub checkpoint_interval: Option<Duration>,
    /// The time that a checkpoint may take.
    pub checkpoint_timeout: Duration,
    /// The least time from the end of a checkpoint to the start of the next.
    pub min_pause: Duration,
    /// How often a failed attempt is followed by another, with no checkpoint saved between.
    pub retry_times: u32,
    /// The time from a failed attempt to the next.
    pub retry_interval: Duration,
    /// Whether the job itself sets a number of retries above 0.
    pub asks_for_retries: bool,
    /// Whether a server that is away uses up no retries. So it is in a stream that sets no number of them.
    pub outlasts_outages: bool,
    /// The most rows that each reader reads in a second.
    pub rows_per_second: Option<NonZeroU64>,
    /// The most bytes that each reader reads in a second.
    pub bytes_per_second: Option<NonZeroU64>,
}

impl Env {
    /// Reads the section. If it is wrong, the rest of the job is checked with what can be read.
    pub(crate) fn read(node: &mut Node, redactor: &mut Redactor, found: &mut Diagnostics) -> Self {
        mask_secrets(node, EnvOptions::specs(), redactor);
        found.extend(remove_other_engines(node));
        found.extend(audit(node, EnvOptions::specs()));
        let Some(options) = found.take(EnvOptions::from_node(node).map_err(refuse_deferred)) else {
            let mode = node.get("job.mode").and_then(|mode| JobMode::from_node(mode).ok());
            return Self {
                mode: mode.unwrap_or(JobMode::Batch),
                name: None,
                parallelism: 1,
                checkpoint_interval: None,
                checkpoint_timeout: Duration::MAX,
                min_pause: Duration::ZERO,
                retry_times: 0,
                retry_interval: Duration::ZERO,
                asks_for_retries: false,
                outlasts_outages: false,
                rows_per_second: None,
                bytes_per_second: None,
            };
        };
        // SeaTunnel ignores the timeout of such a batch, so its job file may hold any.
        let is_unasked = options.mode == JobMode::Batch && options.checkpoint_interval.is_none();
        let least_timeout = if is_unasked { UNASKED_CHECKPOINT_TIMEOUT } else { Duration::ZERO };
        Self {
            mode: options.mode,
            name: options.name,
            parallelism: options.parallelism.0,
            checkpoint_interval: options
                .checkpoint_interval
                .map(|ms| Duration::from_millis(ms.get())),
            checkpoint_timeout: Duration::from_millis(options.checkpoint_timeout.get())
                .max(least_timeout),
            min_pause: Duration::from_millis(options.min_pause.try_into().unwrap_or(0)),
            retry_times: options.retry_times,
            outlasts_outages: options.mode == JobMode::Streaming
                && node.get("job.retry.times").is_none(),
            asks_for_retries: options.retry_times > 0 && node.get("job.retry.times").is_some(),
            retry_interval: Duration::from_secs(options.retry_interval.into()),
            rows_per_second: options.rows_per_second,
            bytes_per_second: options.bytes_per_second,
        }
    }
}

/// Takes out the settings for the other engines that SeaTunnel runs on, with one warning for all.
fn remove_other_engines(env: &mut Node) -> Option<Diagnostic> {
    let Value::Object(entries) = &mut env.value else { return None };
    let is_theirs = |key: &str| matches!(key.split('.').next(), Some("spark" | "flink"));
    let first = entries.iter().find(|(key, _)| is_theirs(key))?.1.key_location();
    entries.retain(|key, _| !is_theirs(key));
    Some(
        Diagnostic::warning(
            Code::IgnoredOption,
            &first,
            "settings for Spark and Flink have no effect",
        )
        .hint("remove them"),
    )
}

/// The time to wait after so many attempts in a row have found a server away. It doubles from the
/// job's own `interval` up to a minute.
pub fn outage_pause(interval: Duration, outages: u32) -> Duration {
    let doubled =
        Duration::from_secs(1).max(interval).saturating_mul(1 << outages.saturating_sub(1).min(6));
    doubled.min(Duration::from_secs(60)).max(interval)
}
