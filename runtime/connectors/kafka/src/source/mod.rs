//! The `Kafka` source. A split is a partition, and a position the next offset in it.

mod options;
mod reader;
mod rows;
mod start;
mod topic_table;

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use indexmap::IndexMap;
use seatunnel_api::{
    Code, Diagnostic, Diagnostics, Factory, Fault, JobMode, Lag, PluginContext, Position,
    ReadContext, Source, Split, SplitContext, SplitReader, Table, async_trait, nearest,
};
use tokio::sync::OnceCell;

use crate::client::{Fetcher, Mark, Observer, Partition, Prefetch, Subscription, TopicInfo};
use crate::lock;
use crate::properties::{Connection, Role};
use options::SourceOptions;
use reader::PartitionReader;
use rows::Rows;
use start::{Listing, Span};
use topic_table::TopicTable;

/// How long a stream's checkpoint waits for the group's coordinator. It grows with
/// `default.api.timeout.ms`, of whose default it is a twelfth.
const COMMIT_PATIENCE: Duration = Duration::from_secs(5);

/// The engine notes which splits it has only for a source that lists again, and an edit may ask for that.
const NEVER: Duration = Duration::from_secs(u32::MAX as u64);

pub(crate) struct KafkaSourceFactory;

impl Factory for KafkaSourceFactory {
    const IDENTIFIER: &'static str = "Kafka";
    const SUMMARY: &'static str = "Reads topics of Apache Kafka, as a stream or up to their ends.";
    type Options = SourceOptions;
    type Plugin = KafkaSource;

    fn create(
        &self,
        options: SourceOptions,
        context: &mut PluginContext,
    ) -> Result<KafkaSource, Diagnostics> {
        let mut found = Diagnostics::new();
        let connection =
            Connection::new(&options.connection, Role::Consumer, &mut context.warnings);
        let connection = found.take(connection);
        if options.group.trim().is_empty() {
            let empty = options.group.error(Code::InvalidOption, "the group has no name");
            found.push(empty.hint("name a group, or remove `consumer.group`"));
        }
        let tables = found.take(tables(&options, context));
        let (Some(connection), Some(tables)) = (connection, tables) else { return Err(found) };
        found.or(KafkaSource {
            client: Observer::new(&connection),
            connection,
            tables,
            options,
            is_batch: context.mode == JobMode::Batch,
            cluster: OnceCell::new(),
            fetchers: tokio::sync::Mutex::default(),
            uncommitted: Mutex::default(),
            deleted: Arc::default(),
        })
    }
}

fn tables(
    SourceOptions { tables, only, .. }: &SourceOptions,
    context: &mut PluginContext,
) -> Result<IndexMap<String, TopicTable>, Diagnostics> {
    let mut found = Diagnostics::new();
    let described = match (tables, &only.topic) {
        (None, _) => vec![(only, &context.location)],
        (Some(list), None) if !list.is_empty() => {
            let is_written = *only.start != options::StartMode::GroupOffsets
                || *only.format.name != crate::format::FormatName::Json
                || only.schema.is_some()
                || only.pattern;
            if is_written {
                let message = "a table's options have no effect beside the list of tables";
                let beside = Diagnostic::warning(Code::IgnoredOption, &list.location, message);
                context.warnings.push(beside.hint("move them into each table"));
            }
            list.iter().map(|table| (&table.value, &table.location)).collect()
        }
        (Some(list), _) => {
            let message = "the source needs either `topic` or a list with at least one table";
            let wrong = list.error(Code::InvalidOption, message);
            return Err(wrong.hint("give each topic an entry in the list").into());
        }
    };
    let mut tables = IndexMap::new();
    for (options, location) in described {
        let table = found.take(TopicTable::new(options, location, &mut context.warnings));
        if let Some(earlier) =
            table.and_then(|one| tables.insert(one.table.path().to_string(), one))
        {
            let message = format!("two tables are named `{}`", earlier.table.path());
            let twice = Diagnostic::error(Code::DuplicateName, location, message);
            found.push(twice.hint("name one of them in `schema.table`"));
        }
    }
    found.or(tables)
}

pub(crate) struct KafkaSource {
    connection: Arc<Connection>,
    tables: IndexMap<String, TopicTable>,
    options: SourceOptions,
    is_batch: bool,
    /// For all but fetching, which would hold other requests up.
    client: Observer,
    cluster: OnceCell<Option<String>>,
    /// One, unless two tables share a partition or a partition is opened again.
    fetchers: tokio::sync::Mutex<Vec<Arc<Fetcher>>>,
    /// Acknowledged offsets that the group does not have yet.
    uncommitted: Mutex<BTreeMap<Partition, i64>>,
    /// The partitions whose readers have found their topics deleted.
    deleted: Arc<Mutex<HashSet<Partition>>>,
}

impl KafkaSource {
    async fn cluster(&self) -> Result<&Option<String>, Fault> {
        let ask = || self.client.call("cannot reach Kafka", |n| n.cluster_id());
        self.cluster.get_or_try_init(ask).await
    }

    fn partitions(&self, topics: Vec<TopicInfo>) -> Vec<Partition> {
        let mut partitions = Vec::new();
        for TopicInfo { name, partitions: numbers } in topics {
            for (number, has_leader) in numbers {
                let partition = Partition { topic: name.clone(), number };
                if has_leader || !self.options.skips_leaderless {
                    partitions.push(partition);
                } else {
                    tracing::warn!("{partition} has no leader, and is left out");
                }
            }
        }
        partitions
    }

    async fn check(&self, table: &TopicTable) -> Result<Diagnostics, Fault> {
        let client = &self.client;
        let (topics, missing) = table.look_up(client).await?;
        if missing.is_empty() {
            if topics.is_empty() {
                tracing::warn!("no topic matches the pattern of `{}`", table.table.path());
            }
            let all = topics.iter().flat_map(|topic| {
                let numbers = topic.partitions.iter().map(|(number, _)| *number);
                numbers.map(|number| Partition { topic: topic.name.clone(), number })
            });
            return Ok(table.start.check(&all.collect::<Vec<_>>()));
        }
        let others =
            client.call("cannot list the topics of Kafka", |native| native.topics()).await?;
        let absent = |name: &String| {
            let hint = nearest(name, others.iter().map(|topic| topic.name.as_str()))
                .map_or("create it, or correct `topic`".into(), |n| format!("did you mean `{n}`?"));
            Fault::new(Code::Io, format!("there is no topic `{name}`"))
                .hint(hint)
                .at(&table.location)
        };
        Ok(missing.iter().map(absent).collect())
    }

    async fn list(&self, is_later: bool) -> Result<Vec<Split>, Fault> {
        let client = &self.client;
        let listing = Listing {
            client,
            group: &self.options.group,
            reset: self.connection.reset,
            skips_lost: self.options.skips_lost,
            is_batch: self.is_batch,
            is_later,
        };
        let mut splits = Vec::new();
        for (name, table) in &self.tables {
            let (topics, missing) = table.look_up(client).await?;
            if let Some(topic) = missing.first().filter(|_| !is_later) {
                let gone = Fault::new(Code::Io, format!("there is no topic `{topic}`"));
                return Err(gone.hint("create it, or correct `topic`"));
            }
            for mut span in table.start.spans(&self.partitions(topics), &listing).await? {
                span.cluster.clone_from(self.cluster().await?);
                let Span { partition, start, end, .. } = &span;
                let id = if *name == partition.topic {
                    partition.to_string()
                } else {
                    format!("{name}/{partition}")
                };
                let size = end.map(|end| (end - start).try_into().unwrap_or(0));
                splits.push(Split::new(id, size, &span)?.of_table(table.table.path()));
            }
        }
        Ok(splits)
    }

    async fn subscribe(
        &self,
        partition: &Partition,
        offset: i64,
        may_vanish: bool,
        context: &ReadContext,
    ) -> Result<Subscription, Fault> {
        let mut fetchers = self.fetchers.lock().await;
        for fetcher in fetchers.iter() {
            if let Some(subscription) = fetcher.subscribe(partition, offset, may_vanish)? {
                return Ok(subscription);
            }
        }
        fetchers.retain(|fetcher| Arc::strong_count(fetcher) > 1);
        let prefetch = Prefetch {
            // Each further one gets half as much, so that all together stay near the budget.
            bytes: context.source_bytes >> fetchers.len().min(16),
            is_stream: !self.is_batch,
            skips_lost: self.options.skips_lost,
        };
        let fetcher = Fetcher::connect(&self.connection, prefetch).await?;
        fetchers.push(Arc::clone(&fetcher));
        fetcher
            .subscribe(partition, offset, may_vanish)?
            .ok_or_else(|| Fault::internal("a new consumer is in use"))
    }
}

#[async_trait]
impl Source for KafkaSource {
    fn tables(&self) -> Option<Vec<Arc<Table>>> {
        Some(self.tables.values().map(|one| Arc::clone(&one.table)).collect())
    }

    fn is_bounded(&self) -> bool {
        self.is_batch
    }

    fn listing_interval(&self) -> Option<Duration> {
        let interval = u64::try_from(self.options.discovery_interval).ok().filter(|time| *time > 0);
        (!self.is_batch).then(|| interval.map_or(NEVER, Duration::from_millis).min(NEVER))
    }

    async fn discover(&self) -> Result<Vec<Arc<Table>>, Diagnostics> {
        let mut found = Diagnostics::new();
        for table in self.tables.values() {
            found.extend(self.check(table).await.map_err(|f| f.at(&self.connection.location))?);
        }
        found.or(self.tables().unwrap_or_default())
    }

    async fn splits(&self, context: &SplitContext) -> Result<Vec<Split>, Fault> {
        match self.list(context.is_later).await {
            // The readers tell whether an outage lasts.
            Err(fault) if context.is_later && fault.code == Code::Unavailable => {
                tracing::warn!("cannot look for new partitions: {fault}");
                Ok(Vec::new())
            }
            listed => listed,
        }
    }

    async fn open(
        &self,
        split: &Split,
        context: &ReadContext,
    ) -> Result<Box<dyn SplitReader>, Fault> {
        let lost = |message| {
            Fault::new(Code::StateLost, message)
                .hint("undo the edit, or run the job again from nothing")
        };
        let (name, span) = (split.table.as_deref().unwrap_or_default(), split.detail::<Span>()?);
        let table = self.tables.get(name);
        let table =
            table.ok_or_else(|| lost(format!("the job no longer has the table `{name}`")))?;
        if let (Some(then), Some(now)) = (&span.cluster, self.cluster().await?)
            && then != now
        {
            return Err(lost(format!(
                "the run has offsets of the cluster `{then}`, not of `{now}`"
            )));
        }
        let next = context.resume.as_ref().map_or(Ok(span.start), Position::decode)?;
        let mut subscription = None;
        if span.end.is_none_or(|end| next < end) {
            subscription =
                Some(self.subscribe(&span.partition, next, table.has_pattern(), context).await?);
        }
        Ok(Box::new(PartitionReader {
            subscription,
            span,
            next,
            rows: Rows::new(table)?,
            policy: self.options.policy,
            context: context.clone(),
            skipped: 0,
            deleted: Arc::clone(&self.deleted),
            is_deleted: false,
        }))
    }

    async fn acknowledge(&self, reached: &[(Split, Position)]) -> Result<(), Fault> {
        if !self.options.commits {
            return Ok(());
        }
        for (split, position) in reached {
            lock(&self.uncommitted).insert(split.detail::<Span>()?.partition, position.decode()?);
        }
        lock(&self.uncommitted).retain(|partition, _| !lock(&self.deleted).contains(partition));
        let offsets: Vec<_> = lock(&self.uncommitted).clone().into_iter().collect();
        if offsets.is_empty() {
            return Ok(());
        }
        let (group, mut limit) =
            (self.options.group.value.clone(), self.connection.timeouts.request);
        if !self.is_batch {
            limit = limit.min(COMMIT_PATIENCE.max(limit / 12));
        }
        let client = &self.client;
        let commit = client.call("cannot commit offsets to Kafka", move |native| {
            native.commit(&group, &offsets, limit)
        });
        match commit.await {
            Ok(()) => lock(&self.uncommitted).clear(),
            // A stream goes by its checkpoints. A batch's next run may go by the group.
            Err(fault) if !self.is_batch => tracing::warn!("{fault}"),
            Err(fault) => return Err(fault),
        }
        Ok(())
    }

    async fn lag(&self, reached: &[(Split, Option<Position>)]) -> Result<Option<Lag>, Fault> {
        let mut places = Vec::new();
        for (split, position) in reached {
            let span: Span = split.detail()?;
            places.push((position.as_ref().map_or(Ok(span.start), Position::decode)?, span));
        }
        let endless = places.iter().filter(|(_, span)| span.end.is_none());
        let mut endless: Vec<_> = endless.map(|(_, span)| span.partition.clone()).collect();
        endless.retain(|partition| !lock(&self.deleted).contains(partition));
        endless.sort();
        endless.dedup();
        let latest = start::offsets(&self.client, &endless, Mark::Latest).await?;
        let waiting = places.iter().filter_map(|(next, span)| {
            let end = span.end.or_else(|| latest.get(&span.partition).copied())?;
            u64::try_from(end.saturating_sub(*next)).ok()
        });
        Ok(Some(Lag::records(waiting.fold(0, u64::saturating_add))))
    }
}
