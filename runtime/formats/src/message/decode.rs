//! Messages into batches.

use std::sync::Arc;

use arrow::array::Int64Builder;
use seatunnel_api::{Batch, Code, Fault, Field, RowKind, Table, Type};

use super::text::Text;
use super::{Columns, Format};
use crate::TimeFormats;
use crate::avro::{AvroDecoder, AvroSchema};
use crate::changes::ChangeReader;
use crate::codec::{excerpt, invalid_utf8_at};
use crate::json::cursor::Cursor;
use crate::json::decode::Parser;
use crate::json::layout::Layout;
use crate::protobuf::Mapping;

/// The most bytes in a message, so that a batch's offsets cannot overflow.
const MAX_MESSAGE_BYTES: usize = 1 << 29;

/// What a message held.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decoded {
    /// So many rows. An update is two.
    Rows(usize),
    /// Nothing, in a format that has no way to say what that deletes.
    Tombstone,
    /// Nothing that changes a row of the table: a heartbeat, another table's change, or the
    /// tombstone that follows a delete.
    Ignored,
}

enum Reader {
    Content,
    Json(Layout),
    Text(Box<Text>),
    /// It holds its rows itself.
    Avro(Box<AvroDecoder>),
    Protobuf(Mapping),
    Changes(ChangeReader),
}

/// Gathers the rows of messages into batches of one table.
pub struct MessageDecoder {
    table: Arc<Table>,
    reader: Reader,
    columns: Columns,
    /// One for each row, if the format has them.
    event_times: Option<Int64Builder>,
}

pub(super) fn fields_of(table: &Table) -> Vec<Field> {
    let columns = table.columns().iter();
    columns.map(|one| Field { name: one.name.clone(), data_type: one.data_type.clone() }).collect()
}

pub(super) fn check_content(fields: &[Field]) -> Result<(), Fault> {
    if matches!(fields, [Field { data_type: Type::String, .. }]) {
        return Ok(());
    }
    Err(Fault::new(Code::SchemaMismatch, "a whole message needs a table of one string column")
        .hint("choose a `format`"))
}

impl MessageDecoder {
    /// Fails if the format cannot give the table's columns.
    pub fn new(format: &Format, table: &Arc<Table>) -> Result<Self, Fault> {
        Self::with_times(format, table, &TimeFormats::default())
    }

    /// The same, with patterns for the dates and times in text.
    pub fn with_times(
        format: &Format,
        table: &Arc<Table>,
        times: &TimeFormats,
    ) -> Result<Self, Fault> {
        let fields = fields_of(table);
        let reader = match format {
            Format::Content => check_content(&fields).map(|()| Reader::Content)?,
            Format::Json => Reader::Json(Layout::default()),
            Format::Text { delimiter } => Reader::Text(Text::new(delimiter, &fields)?.into()),
            Format::Avro { nullable } => {
                let schema = AvroSchema::of_messages(&fields, *nullable)?;
                Reader::Avro(AvroDecoder::new(&schema, &fields)?.into())
            }
            Format::Protobuf(message) => Reader::Protobuf(Mapping::for_reading(message, &fields)?),
            Format::Debezium(options) => {
                options.check(table)?;
                Reader::Changes(ChangeReader::debezium(options, &fields))
            }
            Format::Canal => Reader::Changes(ChangeReader::canal(&fields)),
            Format::Maxwell => Reader::Changes(ChangeReader::maxwell(&fields)),
            Format::Ogg => Reader::Changes(ChangeReader::ogg(&fields)),
            Format::ConnectJson => Reader::Changes(ChangeReader::connect(&fields)),
            Format::CompatibleDebezium => {
                let message = "the format `compatible_debezium_json` is only written";
                return Err(Fault::new(Code::InvalidOption, message)
                    .hint("read such messages as `debezium_json`"));
            }
        };
        let event_times = format.carries_kinds().then(Int64Builder::new);
        Ok(Self {
            table: Arc::clone(table),
            reader,
            columns: Columns::new(fields, times),
            event_times,
        })
    }

    /// Takes the rows of a message. After an error it holds what it held before.
    pub fn push(&mut self, message: Option<&[u8]>) -> Result<Decoded, Fault> {
        let before = self.columns.rows();
        let decoded = self.read(message);
        match (&decoded, &mut self.event_times) {
            (Err(_), _) => self.columns.truncate(before),
            (Ok(Decoded::Rows(rows)), Some(times)) => {
                times.extend(std::iter::repeat_n(self.columns.event_time, *rows));
            }
            _ => {}
        }
        decoded
    }

    fn read(&mut self, message: Option<&[u8]>) -> Result<Decoded, Fault> {
        let Some(message) = message else { return Ok(self.tombstone()) };
        if message.len() > MAX_MESSAGE_BYTES {
            let large = format!("the message is larger than {} MiB", MAX_MESSAGE_BYTES >> 20);
            return Err(Fault::new(Code::LimitExceeded, large).hint("send smaller messages"));
        }
        let columns = &mut self.columns;
        match &mut self.reader {
            Reader::Avro(decoder) => decoder.push(message)?,
            Reader::Protobuf(mapping) => mapping.read(message, columns)?,
            _ if invalid_utf8_at(message).is_some() => {
                return Err(Fault::bad_data(format!("`{}` is not UTF-8 text", excerpt(message)))
                    .hint("check `format`: the message may be Avro, Protobuf or compressed"));
            }
            Reader::Content => {
                columns.builders.iter_mut().try_for_each(|builder| builder.push_text(message))?;
                columns.kinds.push(RowKind::Insert);
            }
            Reader::Text(text) => text.read(message, columns)?,
            _ if matches!(message.trim_ascii(), b"" | b"null") => return Ok(self.tombstone()),
            Reader::Json(layout) => return read_json(without_mark(message), layout, columns),
            Reader::Changes(reader) => return reader.read(without_mark(message), columns),
        }
        Ok(Decoded::Rows(1))
    }

    fn tombstone(&self) -> Decoded {
        match &self.reader {
            Reader::Changes(reader) => reader.tombstone(),
            _ => Decoded::Tombstone,
        }
    }

    /// The number of rows that it holds.
    pub fn rows(&self) -> usize {
        if let Reader::Avro(decoder) = &self.reader { decoder.rows() } else { self.columns.rows() }
    }

    /// Hands over the rows that it holds. Changes come with the times that their events state.
    pub fn finish(&mut self) -> Result<Batch, Fault> {
        if let Reader::Avro(decoder) = &mut self.reader {
            return Batch::new(&self.table, decoder.finish()?.columns);
        }
        let (rows, kinds) = self.columns.finish()?;
        let batch = Batch::new(&self.table, rows.columns)?.with_kinds(kinds)?;
        match &mut self.event_times {
            Some(times) => batch.with_event_times(Arc::new(times.finish())),
            None => Ok(batch),
        }
    }
}

fn without_mark(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}

fn read_json(message: &[u8], layout: &mut Layout, columns: &mut Columns) -> Result<Decoded, Fault> {
    let (mut cursor, before) = (Cursor::new(message), columns.rows());
    let is_list = cursor.peek() == Some(b'[') && {
        // Unless the first column is an object itself, an array of objects is no row by position.
        let first = columns.fields.first().map(|field| &field.data_type);
        match Cursor::new(&cursor.rest()[1..]).peek() {
            Some(b'{') => !matches!(first, Some(Type::Row(_) | Type::Map(..))),
            next => next == Some(b']'),
        }
    };
    let mut row = |cursor: &mut Cursor<'_>| {
        if !matches!(cursor.peek(), Some(b'{' | b'[')) {
            return Err(cursor.expected("an object").hint("check `format`, and what sends this"));
        }
        let Columns { fields, builders, kinds, scratch, .. } = &mut *columns;
        layout.row(&mut Parser { scratch }, cursor, (fields, builders), kinds.len())?;
        kinds.push(RowKind::Insert);
        Ok(())
    };
    if is_list { cursor.each(b']', row) } else { row(&mut cursor) }?;
    if cursor.peek().is_some() {
        return Err(cursor.expected("the end of the message"));
    }
    Ok(Decoded::Rows(columns.rows() - before))
}
