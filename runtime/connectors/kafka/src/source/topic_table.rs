//! One table of the source: which topics it has, and how their messages become rows.

use std::sync::Arc;

use seatunnel_api::java::Pattern;
use seatunnel_api::options::Located;
use seatunnel_api::{
    Changelog, Code, Column, Diagnostic, Diagnostics, Fault, Location, Schema, Table, TablePath,
    Type, suggest,
};
use seatunnel_formats::message::{Debezium, Format, MessageDecoder};

use super::options::TableOptions;
use super::start::Start;
use crate::client::{Observer, TopicInfo};
use crate::format::{FormatName, NativeField};
use crate::{TOPIC_NAMES, check_topic_name};

const INTERNAL_TOPICS: [&str; 3] =
    ["__consumer_offsets", "__transaction_state", "__share_group_state"];

#[derive(Clone)]
enum Topics {
    Named(Vec<String>),
    Matching(Pattern),
}

/// What a message's row is made of, before any headers.
pub(super) enum Body {
    Value { format: Format, table: Arc<Table>, has_registry_header: bool },
    Native(Vec<NativeField>),
}

pub(super) struct TopicTable {
    pub(super) table: Arc<Table>,
    pub(super) body: Body,
    pub(super) headers: Vec<String>,
    pub(super) start: Start,
    /// The place of `topic`.
    pub(super) location: Location,
    topics: Topics,
}

impl Topics {
    fn new(topic: &Located<String>, is_pattern: bool) -> Result<Self, Diagnostic> {
        if is_pattern {
            return Pattern::new(topic).map(Self::Matching).map_err(|f| f.at(&topic.location));
        }
        let mut names: Vec<String> = topic.split(',').map(|name| name.trim().to_owned()).collect();
        names.iter().try_for_each(|name| check_topic_name(name)).map_err(|message| {
            let hint = format!("{TOPIC_NAMES}; for a regular expression, add `pattern = true`");
            topic.error(Code::InvalidOption, message).hint(hint)
        })?;
        names.sort();
        names.dedup();
        Ok(Self::Named(names))
    }
}

fn native_fields(table: &Table, location: &Location) -> Result<Vec<NativeField>, Diagnostics> {
    Diagnostics::gather(table.columns().iter().map(|column| {
        let name = &column.name;
        let (message, hint) = match NativeField::ALL.into_iter().find(|one| one.name() == name) {
            Some(field) if field.data_type() == column.data_type => return Ok(field),
            Some(field) => (
                format!("the native format's `{name}` is not of the type {}", column.data_type),
                format!("declare it as {}", field.data_type()),
            ),
            None => (
                format!("the native format has no column `{name}`"),
                suggest(name, "columns", NativeField::ALL.map(NativeField::name)),
            ),
        };
        Err(Diagnostic::error(Code::InvalidSchema, location, message).hint(hint))
    }))
}

fn body(
    options: &TableOptions,
    path: TablePath,
    location: &Location,
    warnings: &mut Diagnostics,
) -> Result<(Body, Arc<Table>), Diagnostics> {
    let name = &options.format.name;
    let declared = options.schema.as_ref().filter(|schema| schema.has_columns());
    let location = declared.map_or(location, |schema| &schema.location);
    let of_columns = |columns| {
        Table::new(path.clone(), Schema::new(columns), Changelog::INSERTS)
            .map_err(|f| f.at(location))
    };
    if *options.strips_header && **name != FormatName::Protobuf {
        let message = format!("a registry's header cannot be dropped from the format {}", **name);
        let refused = options.strips_header.error(Code::Unsupported, message);
        return Err(refused.hint("remove it, or use the protobuf format").into());
    }
    let debezium =
        Debezium { lacks_old_rows: !options.has_old_rows, filter: options.table_filter.clone() };
    let (format, table) = match (options.format.format(debezium)?, declared) {
        (Some(format), Some(schema)) => {
            let table = schema.table(&path, format.changelog())?;
            (format, table)
        }
        (Some(_), None) => {
            if ![FormatName::Json, FormatName::Text].contains(name) {
                let message =
                    "without a `schema`, the format has no effect: a message is one string";
                let plain = Diagnostic::warning(Code::IgnoredOption, &name.location, message);
                warnings.push(plain.hint("add `schema`, or remove `format`"));
            }
            (Format::Content, of_columns(vec![Column::new("content", Type::String)])?)
        }
        (None, schema) => {
            let all = NativeField::ALL.map(|field| Column::new(field.name(), field.data_type()));
            let table = match schema {
                Some(schema) => schema.table(&path, Changelog::INSERTS)?,
                None => of_columns(all.into())?,
            };
            return Ok((Body::Native(native_fields(&table, location)?), table));
        }
    };
    MessageDecoder::new(&format, &table).map_err(|fault| fault.at(location))?;
    let has_registry_header = *options.strips_header && declared.is_some();
    Ok((Body::Value { format, table: Arc::clone(&table), has_registry_header }, table))
}

impl TopicTable {
    pub(super) fn new(
        options: &TableOptions,
        location: &Location,
        warnings: &mut Diagnostics,
    ) -> Result<Self, Diagnostics> {
        let topic = options.topic.as_ref().ok_or_else(|| {
            let message = "the required option `topic` is missing";
            Diagnostic::error(Code::MissingOption, &location.missing("topic"), message)
                .hint("add `topic`, or list tables in `tables_configs`")
        })?;
        let path = options.schema.as_ref().and_then(|schema| schema.path());
        let path = path.unwrap_or_else(|| TablePath::named(topic.as_str()));
        let mut found = Diagnostics::new();
        let topics = found.take(Topics::new(topic, options.pattern));
        let start = found.take(Start::new(options, warnings));
        let body = found.take(body(options, path, location, warnings));
        let (Some(topics), Some(start), Some((body, table))) = (topics, start, body) else {
            return Err(found);
        };

        let headers: Vec<String> = options.header_fields.iter().map(|n| n.value.clone()).collect();
        let mut schema = table.schema().clone();
        schema.has_event_times = true;
        schema.columns.extend(headers.iter().map(|name| Column::new(name, Type::String)));
        let place = options.header_fields.first().map_or(location, |name| &name.location);
        let table = table.with_schema(schema).map_err(|fault| fault.at(place))?;
        Ok(Self { table, body, headers, start, location: topic.location.clone(), topics })
    }

    pub(super) fn has_pattern(&self) -> bool {
        matches!(self.topics, Topics::Matching(_))
    }

    /// Its topics that exist, and the names of those that do not.
    pub(super) async fn look_up(
        &self,
        client: &Observer,
    ) -> Result<(Vec<TopicInfo>, Vec<String>), Fault> {
        const LISTING: &str = "cannot list the topics of Kafka";
        let (mut present, mut missing) = (Vec::new(), Vec::new());
        match &self.topics {
            Topics::Matching(pattern) => {
                for topic in client.call(LISTING, |native| native.topics()).await? {
                    if !INTERNAL_TOPICS.contains(&&*topic.name) && pattern.matches(&topic.name)? {
                        present.push(topic);
                    }
                }
            }
            Topics::Named(names) => {
                for name in names {
                    let wanted = name.clone();
                    match client.call(LISTING, move |native| native.topic(&wanted)).await? {
                        Some(topic) => present.push(topic),
                        None => missing.push(name.clone()),
                    }
                }
            }
        }
        Ok((present, missing))
    }
}
