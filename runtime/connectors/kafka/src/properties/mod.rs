//! The Java client's properties in `kafka.config`, translated for librdkafka.

mod jaas;
mod jks;
mod rules;
mod stores;
#[cfg(test)]
mod tests;
mod translation;

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use indexmap::IndexMap;
use rdkafka::ClientConfig;
use seatunnel_api::options::{FromNode, Kind, Located, option};
use seatunnel_api::{Code, Diagnostic, Diagnostics, Fault, Location, Node, Value, options};

use stores::Stores;

/// The most that brokers allow by default. A sink cannot know how far apart checkpoints are.
const TRANSACTION_TIMEOUT_MS: u64 = 900_000;
const DELIVERY_TIMEOUT_MS: u64 = 120_000;

options! {
    /// How to reach a cluster.
    pub(crate) struct ConnectionOptions {
        /// Some of the cluster's brokers, as `host:port` with commas between.
        servers: Located<String> = option("bootstrap.servers").forward();
        /// Properties of Kafka's Java client, such as those for SASL and TLS.
        properties: Properties = option("kafka.config").default("{}").forward();
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Consumer,
    Producer,
}

/// Properties under librdkafka's names.
pub(crate) type Settings = Vec<(&'static str, String)>;

#[derive(Clone)]
struct Property {
    name: String,
    /// `None` while it is in a Secret.
    value: Option<String>,
    location: Location,
}

impl Property {
    fn error(&self, code: Code, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(code, &self.location, message)
    }
}

impl fmt::Debug for Property {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

/// Unlike a plain map, it can be read while a password in it is in a Secret.
#[derive(Clone, Debug, Default)]
struct Properties(Vec<Property>);

impl Properties {
    fn add(&mut self, name: &str, node: &Node) -> Result<(), Diagnostics> {
        let value = match &node.value {
            Value::Null => return Ok(()),
            Value::Object(entries) => {
                let parts =
                    entries.iter().map(|(key, node)| self.add(&format!("{name}.{key}"), node));
                return Diagnostics::gather(parts).map(drop);
            }
            Value::Deferred(_) => None,
            Value::List(_) => Some(Vec::<String>::from_node(node)?.join(",")),
            _ => Some(String::from_node(node)?),
        };
        self.0.push(Property { name: name.to_owned(), value, location: node.key_location() });
        Ok(())
    }
}

impl FromNode for Properties {
    fn kind() -> Kind {
        Kind::Map(Box::new(Kind::String))
    }

    fn from_node(node: &Node) -> Result<Self, Diagnostics> {
        let entries = match node.as_object() {
            Some(entries) => entries.clone(),
            None => IndexMap::<String, Node>::from_node(node)?,
        };
        let mut all = Self::default();
        Diagnostics::gather(entries.iter().map(|(name, node)| all.add(name, node)))?;
        Ok(all)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Timeouts {
    /// For a question that any broker which is up answers at once.
    pub(crate) lookup: Duration,
    /// For a request that may have to wait for a coordinator.
    pub(crate) request: Duration,
}

/// Where to start in a partition for which the group has no usable offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reset {
    Earliest,
    Latest,
    Fail,
}

/// A cluster, and how the job's clients speak to it.
pub(crate) struct Connection {
    pub(crate) servers: String,
    /// The place of `bootstrap.servers`.
    pub(crate) location: Location,
    pub(crate) timeouts: Timeouts,
    pub(crate) reset: Option<Reset>,
    /// The job's properties under librdkafka's names, each with the one role that it is for, if so.
    settings: BTreeMap<String, (Option<Role>, Property)>,
    stores: Stores,
    /// A property whose value is in a Secret.
    unresolved: Option<String>,
}

fn number(config: &ClientConfig, name: &str) -> Option<u64> {
    config.get(name)?.parse().ok()
}

impl Connection {
    fn value(&self, name: &str) -> Option<&str> {
        self.settings.get(name)?.1.value.as_deref()
    }

    /// The place of a property, if its value is one that `is_meant`.
    pub(crate) fn find(&self, name: &str, is_meant: impl Fn(&str) -> bool) -> Option<&Location> {
        let (_, property) = self.settings.get(name)?;
        is_meant(property.value.as_deref()?).then_some(&property.location)
    }

    /// The property that keeps a producer from being idempotent, if any does.
    pub(crate) fn bars_idempotence(&self) -> Option<&Location> {
        let is_over_five = |value: &str| value.parse::<u32>().is_ok_and(|count| count > 5);
        (self.find("enable.idempotence", |value| value.eq_ignore_ascii_case("false")))
            .or_else(|| self.find("acks", |value| !["all", "-1"].contains(&value)))
            .or_else(|| self.find("retries", |value| value == "0"))
            .or_else(|| self.find("max.in.flight.requests.per.connection", is_over_five))
    }

    /// How long a message may take to be delivered. To librdkafka, 0 is for ever.
    pub(crate) fn delivery_timeout(&self) -> Duration {
        match self.value("delivery.timeout.ms").and_then(|time| time.parse().ok()) {
            Some(0) => Duration::MAX,
            time => Duration::from_millis(time.unwrap_or(DELIVERY_TIMEOUT_MS)),
        }
    }

    /// It reads the trust store and the key store.
    pub(crate) fn config(
        &self,
        role: Role,
        defaults: Settings,
        fixed: Settings,
    ) -> Result<ClientConfig, Fault> {
        if let Some(name) = &self.unresolved {
            let message = format!("the value of `{name}` is in a Kubernetes Secret");
            return Err(Fault::new(Code::MissingReference, message)
                .hint("run the job in a cluster, or give the value as a variable"));
        }
        let mut config = ClientConfig::new();
        (config.set("bootstrap.servers", &self.servers).set("client.id", "seatunnel"))
            .set("socket.keepalive.enable", "true")
            .set("reconnect.backoff.ms", "20")
            .set("reconnect.backoff.max.ms", "1000")
            .set("retry.backoff.ms", "20")
            .set("enable.metrics.push", "false");
        // Starting over from the bootstrap servers leaves librdkafka with coordinators that are
        // never up again. If every broker moves, the attempt fails and the next finds them.
        config.set("metadata.recovery.strategy", "none");
        let own = |(name, value): (&str, String)| (name.to_owned(), value);
        config.extend(defaults.into_iter().map(own));
        for (name, (only, property)) in &self.settings {
            if let Some(value) = property.value.as_ref().filter(|_| only.is_none_or(|r| r == role))
            {
                config.set(name, value);
            }
        }
        config.extend(fixed.into_iter().map(own));
        // librdkafka makes no client whose first pause is longer than its longest. Java does.
        let pauses = ["reconnect.backoff.ms", "reconnect.backoff.max.ms"];
        if let Some(longest) = pauses.iter().filter_map(|name| number(&config, name)).max() {
            config.set("reconnect.backoff.max.ms", longest.to_string());
        }
        if self.uses_tls() {
            self.stores.apply(&mut config)?;
        }
        match role {
            Role::Producer => self.complete_producer(&mut config),
            // It bounds no request of a consumer's, but `fetch.max.bytes` may not be below it.
            Role::Consumer => drop(config.set("message.max.bytes", "1000")),
        }
        Ok(config)
    }

    fn uses_tls(&self) -> bool {
        self.value("security.protocol").is_some_and(|protocol| protocol.ends_with("ssl"))
    }

    /// Sets what follows from other properties, as the Java client does.
    fn complete_producer(&self, config: &mut ClientConfig) {
        // librdkafka's idempotent producer spins while it awaits an acknowledgement, which under a
        // backlog is a quarter of a job's CPU time. So it is for those who need it, or ask.
        let is_wanted =
            config.get("transactional.id").is_some() || config.get("enable.idempotence").is_some();
        let is_idempotent = is_wanted && self.bars_idempotence().is_none();
        config.set("enable.idempotence", is_idempotent.to_string());
        if !is_idempotent && config.get("max.in.flight.requests.per.connection").is_none() {
            // This keeps the order when a connection breaks. A request that a broker turns away is
            // still overtaken by the next, which librdkafka has already made.
            config.set("max.in.flight.requests.per.connection", "1");
        }
        let mut delivery = number(config, "delivery.timeout.ms").unwrap_or(DELIVERY_TIMEOUT_MS);
        if config.get("transactional.id").is_some() {
            let limit = number(config, "transaction.timeout.ms").unwrap_or(TRANSACTION_TIMEOUT_MS);
            config.set("transaction.timeout.ms", limit.to_string());
            let socket = number(config, "socket.timeout.ms").unwrap_or(60_000);
            config.set("socket.timeout.ms", socket.min(limit.saturating_sub(100)).to_string());
            delivery = delivery.min(limit);
        }
        config.set("delivery.timeout.ms", delivery.to_string());
        // A message that is larger than the queue would wait for room for ever.
        let largest = number(config, "message.max.bytes").unwrap_or(1 << 20);
        let queue = number(config, "queue.buffering.max.kbytes").unwrap_or(0);
        config.set("message.max.bytes", largest.to_string());
        config.set("queue.buffering.max.kbytes", queue.max(largest.div_ceil(1024)).to_string());
    }
}
