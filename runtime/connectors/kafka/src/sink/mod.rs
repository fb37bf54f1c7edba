//! The `Kafka` sink.

mod options;
mod records;
mod route;
mod transactions;
mod writer;

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};

use seatunnel_api::{
    Code, Diagnostic, Diagnostics, Factory, Fault, Location, PluginContext, Protocol, Sink,
    SinkContext, Table, Takeover, WriteContext, Writer, async_trait,
};
use seatunnel_formats::message::{Debezium, Format};
use tokio::sync::OnceCell;

use crate::client::{Observer, Producer};
use crate::format::FormatName;
use crate::properties::{Connection, Role};
use crate::{TOPIC_NAMES, check_topic_name, lock};
use options::{Semantics, SinkOptions};
use route::{Destination, Route};
use transactions::{Held, Shard};
use writer::KafkaWriter;

pub(crate) struct KafkaSinkFactory;

impl Factory for KafkaSinkFactory {
    const IDENTIFIER: &'static str = "Kafka";
    const SUMMARY: &'static str =
        "Writes to topics of Apache Kafka, at least once or exactly once.";
    type Options = SinkOptions;
    type Plugin = KafkaSink;

    fn create(
        &self,
        options: SinkOptions,
        context: &mut PluginContext,
    ) -> Result<KafkaSink, Diagnostics> {
        let mut found = check_options(&options, context);
        let connection =
            Connection::new(&options.connection, Role::Producer, &mut context.warnings);
        let connection = found.take(connection);
        found.extend(connection.as_ref().and_then(|one| check_acks(one, options.semantics)));
        let format = found.take(options.format.format(Debezium::default()));
        let (Some(connection), Some(format)) = (connection, format) else { return Err(found) };
        let plan = Plan {
            partition: options
                .partition
                .as_ref()
                .map(|one| one.value.try_into().unwrap_or(i32::MAX)),
            assigned: options.assigned.as_ref().map(|all| all.value.clone()).unwrap_or_default(),
            format,
            options,
        };
        let (plan, observer) = (Arc::new(plan), Arc::new(Observer::new(&connection)));
        found.or(KafkaSink { connection, plan, observer, shards: Mutex::default() })
    }
}

fn check_options(options: &SinkOptions, context: &mut PluginContext) -> Diagnostics {
    let (mut found, format) = (Diagnostics::new(), *options.format.name);
    if options.topic.is_none() && format != FormatName::CompatibleDebezium {
        let (place, message) =
            (context.location.missing("topic"), "the required option `topic` is missing");
        found.push(Diagnostic::error(Code::MissingOption, &place, message).hint("add `topic`"));
    }
    if let (Some(partition), Some(_)) = (&options.partition, &options.key_fields) {
        let message = "`partition` and `partition_key_fields` exclude each other";
        found.push(partition.error(Code::InvalidOption, message).hint("keep one of them"));
    }
    let prefix = &options.transaction_prefix;
    if options.semantics == Semantics::ExactlyOnce && prefix.contains(char::is_control) {
        let wrong = prefix.error(Code::InvalidOption, "the prefix holds a control character");
        found.push(wrong.hint("use letters, digits and dashes"));
    }
    let mut ignore = |location: &Location, reason: &str| {
        let ignored = Diagnostic::warning(
            Code::IgnoredOption,
            location,
            format!("it has no effect {reason}"),
        );
        context.warnings.push(ignored.hint("remove it"));
    };
    if let (Some(assigned), Some(_)) = (&options.assigned, &options.partition) {
        ignore(&assigned.location, "beside `partition`");
    }
    if [FormatName::Native, FormatName::CompatibleDebezium].contains(&format) {
        let reason = format!("with the format {format}, whose rows are whole messages");
        options.key_fields.iter().for_each(|list| ignore(&list.location, &reason));
        if let Some(partition) = options.partition.as_ref().filter(|_| format == FormatName::Native)
        {
            ignore(&partition.location, "on rows that have a `partition` of their own");
        }
        let headers = options.header_fields.iter().filter(|_| format == FormatName::Native);
        for list in headers.chain(&options.value_fields) {
            found.push(
                list.error(Code::InvalidOption, format!("it cannot be used {reason}"))
                    .hint("remove it"),
            );
        }
    }
    found
}

fn check_acks(connection: &Connection, semantics: Semantics) -> Option<Diagnostic> {
    let location = match semantics {
        Semantics::Non => None,
        Semantics::AtLeastOnce => connection.find("acks", |acks| acks == "0"),
        Semantics::ExactlyOnce => connection.bars_idempotence(),
    };
    let message = format!("with this value, messages cannot be written {semantics}");
    Some(Diagnostic::error(Code::InvalidOption, location?, message).hint("remove the property"))
}

/// What the sink's writers share.
struct Plan {
    options: SinkOptions,
    /// `None` for the native format.
    format: Option<Format>,
    partition: Option<i32>,
    assigned: Vec<String>,
}

impl Plan {
    fn route(&self, table: &Arc<Table>) -> Result<Route, Diagnostics> {
        Route::new(&self.options, self.format.as_ref(), table)
    }

    fn route_at_run_time(&self, table: &Arc<Table>) -> Result<Route, Fault> {
        self.route(table).map_err(|found| {
            let causes: Vec<&str> = found.iter().map(|one| one.message.as_str()).collect();
            Fault::new(Code::SchemaMismatch, causes.join("; "))
                .hint("edit the sink to fit the schema")
        })
    }

    /// The topics that do not depend on a row.
    fn topics(&self, tables: &[Arc<Table>]) -> Result<BTreeSet<String>, Fault> {
        let mut topics = BTreeSet::new();
        for table in tables {
            if let Destination::Topic(topic) = self.route_at_run_time(table)?.destination {
                topics.insert(topic);
            }
        }
        Ok(topics)
    }

    /// Whether any message's partition is chosen for it. The others are scattered at random.
    fn needs_order(&self, tables: &[Arc<Table>]) -> bool {
        let format = *self.options.format.name;
        [FormatName::Native, FormatName::CompatibleDebezium].contains(&format)
            || self.options.key_fields.is_some()
            || self.partition.is_some()
            || !self.assigned.is_empty()
            || tables.iter().any(|table| table.changelog().has_changes)
    }

    /// The topic whose offsets carry receipts, where every topic comes from a column.
    fn spare_anchor(&self) -> String {
        format!("{}-receipts", *self.options.transaction_prefix)
    }

    fn check_partitions(&self, topic: &str, partitions: usize) -> Result<(), Diagnostic> {
        match (&self.options.partition, &self.options.assigned) {
            (Some(one), _) if one.value as usize >= partitions => {
                let message = format!("the topic `{topic}` has no partition {}", one.value);
                let hint = format!("it has {partitions}, and they count from 0");
                Err(one.error(Code::InvalidOption, message).hint(hint))
            }
            (None, Some(texts)) => {
                records::check_assigned(texts, topic, partitions).map_err(|f| f.at(&texts.location))
            }
            _ => Ok(()),
        }
    }
}

pub(crate) struct KafkaSink {
    connection: Arc<Connection>,
    plan: Arc<Plan>,
    observer: Arc<Observer>,
    /// The shards that this process has tried to take over, by name.
    shards: Mutex<HashMap<String, Option<Held>>>,
}

impl KafkaSink {
    fn is_transactional(&self) -> bool {
        self.plan.options.semantics == Semantics::ExactlyOnce
    }

    fn shard_name(&self, SinkContext { run_id, sink_id, shard, .. }: &SinkContext) -> String {
        format!("{}-{run_id}-{sink_id}-{shard}", *self.plan.options.transaction_prefix)
    }

    fn shard(&self, context: &SinkContext) -> Result<Shard, Fault> {
        let anchor = self.plan.topics(&context.tables)?.pop_first();
        Ok(Shard {
            connection: Arc::clone(&self.connection),
            observer: Arc::clone(&self.observer),
            name: self.shard_name(context),
            epoch: context.epoch,
            anchor: anchor.unwrap_or_else(|| self.plan.spare_anchor()),
        })
    }

    /// A topic's number of partitions, if it exists.
    async fn partitions(&self, topic: &str) -> Result<Option<usize>, Fault> {
        let topic = topic.to_owned();
        let found = self.observer.call("cannot reach Kafka", move |n| n.topic(&topic));
        Ok(found.await?.map(|topic| topic.partitions.len()))
    }
}

#[async_trait]
impl Sink for KafkaSink {
    fn protocol(&self) -> Protocol {
        if self.is_transactional() { Protocol::Transactional } else { Protocol::AtLeastOnce }
    }

    fn bind(&self, tables: &[Arc<Table>]) -> Result<(), Diagnostics> {
        let routes = Diagnostics::gather(tables.iter().map(|table| self.plan.route(table)))?;
        let is_fixed = |route: &Route| matches!(route.destination, Destination::Topic(_));
        if self.is_transactional() && !routes.iter().any(is_fixed) {
            check_topic_name(&self.plan.spare_anchor()).map_err(|message| {
                self.plan
                    .options
                    .transaction_prefix
                    .error(Code::InvalidOption, message)
                    .hint(TOPIC_NAMES)
            })?;
        }
        Ok(())
    }

    async fn inspect(&self, context: &SinkContext) -> Result<(), Diagnostics> {
        let failed = |fault: Fault| fault.at(&self.connection.location);
        let (topics, mut found) =
            (self.plan.topics(&context.tables).map_err(failed)?, Diagnostics::new());
        if topics.is_empty() {
            self.observer
                .call("cannot reach Kafka", |native| native.topics())
                .await
                .map_err(failed)?;
        }
        for topic in &topics {
            if let Some(partitions) = self.partitions(topic).await.map_err(failed)? {
                found.take(self.plan.check_partitions(topic, partitions));
            }
        }
        found.or(())
    }

    /// Has the brokers create what is missing, so that a refusal shows before any row moves.
    async fn prepare(&self, context: &SinkContext) -> Result<(), Fault> {
        let producer = OnceCell::new();
        for topic in self.plan.topics(&context.tables)? {
            if self.partitions(&topic).await?.is_none() {
                let connect = || Producer::connect(&self.connection, 0, None, false);
                producer.get_or_try_init(connect).await?.partitions(&topic).await?;
            }
        }
        Ok(())
    }

    async fn take_over(&self, context: &SinkContext) -> Result<Takeover, Fault> {
        let mut found = Takeover::default();
        if self.is_transactional() {
            let name = self.shard_name(context);
            lock(&self.shards).insert(name.clone(), None);
            // Producers are made now, before their writers are told their share of the memory.
            let buffer_bytes = (16 << 20) / context.writers.max(1);
            let held;
            (held, found.receipts) =
                self.shard(context)?.take_over(context.writers, buffer_bytes).await?;
            lock(&self.shards).insert(name, Some(held));
        }
        Ok(found)
    }

    fn follows_schemas(&self) -> bool {
        true
    }

    async fn writer(&self, context: &WriteContext) -> Result<Box<dyn Writer>, Fault> {
        let plan = Arc::clone(&self.plan);
        if !self.is_transactional() {
            let (bytes, keeps_order) =
                (context.buffer_bytes, plan.needs_order(&context.sink.tables));
            let producer = Producer::connect(&self.connection, bytes, None, keeps_order).await?;
            return Ok(Box::new(KafkaWriter::new(plan, Arc::new(producer), None)));
        }
        let shards = lock(&self.shards);
        let held = shards.get(&self.shard_name(&context.sink)).and_then(Option::as_ref);
        let own = held
            .and_then(|held| Some((held.producers.get(context.lane)?, held.lane(context.lane))));
        let (producer, lane) =
            own.ok_or_else(|| Fault::internal("a writer's lane was not taken over"))?;
        Ok(Box::new(KafkaWriter::new(plan, Arc::clone(producer), Some(lane))))
    }

    async fn close(&self, context: &SinkContext) -> Result<(), Fault> {
        let tried = lock(&self.shards).remove(&self.shard_name(context));
        match tried {
            Some(Some(held)) => held.abort().await,
            None if self.is_transactional() => self.shard(context)?.abandon().await,
            _ => Ok(()),
        }
    }
}
