//! The steps that the tests of ORC, Avro, Excel and XML share.

use proptest::prelude::*;
use seatunnel_api::{Datum, Fault, Field};

use crate::samples::{Table, shown, to_rows, to_table};
use crate::{FileSchema, RecordReader, RecordWriter};

/// Rows from their values as text, divided by `|`.
pub(crate) fn table(columns: &[Field], lines: &[&str]) -> Table {
    let value = |(text, column): (&str, &Field)| match text {
        "null" => Datum::Null,
        _ => Datum::from_text(text, &column.data_type).unwrap(),
    };
    lines.iter().map(|line| line.split('|').zip(columns).map(value).collect()).collect()
}

/// Writes a whole file, with a flush after each table.
pub(crate) fn write_all(
    mut writer: impl RecordWriter,
    columns: &[Field],
    tables: &[&Table],
) -> Result<(), Fault> {
    for table in tables {
        writer.write(&to_rows(columns, table))?;
        writer.flush()?;
    }
    Box::new(writer).finish()
}

/// The good rows, and `place: message` for each bad record, in the order of the file.
pub(crate) fn read_all(
    mut reader: impl RecordReader,
    columns: &[Field],
) -> Result<Vec<String>, Fault> {
    let mut all = Vec::new();
    while let Some(records) = reader.read()? {
        let mut batch = shown(&to_table(columns, &records.rows));
        for bad in records.rejected.iter().rev() {
            assert!(bad.fault.hint.is_some(), "{bad:?}");
            batch.insert(bad.row, format!("{}: {}", bad.place, bad.fault));
        }
        all.extend(batch);
    }
    Ok(all)
}

/// Reads a few batches, since a small file may rightly hold any number of rows.
pub(crate) fn read_start(mut reader: impl RecordReader) -> Result<(), Fault> {
    for _ in 0..4 {
        if reader.read()?.is_none() {
            break;
        }
    }
    Ok(())
}

/// Those of a file's own columns that a type holds.
pub(crate) fn own_columns(schema: &FileSchema) -> Vec<Field> {
    let column = |name: &str| {
        Some(Field { name: name.to_owned(), data_type: schema.column_type(name).ok()? })
    };
    schema.names().filter_map(column).collect()
}

/// Some bytes to replace, and whether to cut the rest off after the last.
#[derive(Clone, Debug)]
pub(crate) struct Damage(Vec<(prop::sample::Index, u8)>, bool);

pub(crate) fn damage() -> impl Strategy<Value = Damage> {
    let changes = prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..4);
    (changes, prop::bool::weighted(0.05)).prop_map(|(changes, cut)| Damage(changes, cut))
}

impl Damage {
    pub(crate) fn done_to(&self, bytes: &[u8]) -> Vec<u8> {
        let (mut bytes, mut at) = (bytes.to_vec(), 0);
        for (index, byte) in &self.0 {
            at = index.index(bytes.len());
            bytes[at] = *byte;
        }
        bytes.truncate(if self.1 { at } else { bytes.len() });
        bytes
    }
}

/// Asserts that what went wrong, if anything, is told as the file's fault and with a hint.
#[track_caller]
pub(crate) fn assert_clean<T>(result: Result<T, Fault>) {
    if let Err(fault) = result {
        assert!(fault.code != seatunnel_api::Code::Internal && fault.hint.is_some(), "{fault:?}");
    }
}
