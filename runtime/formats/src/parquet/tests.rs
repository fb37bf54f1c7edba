use std::sync::Arc;

use arrow::array::*;
use parquet::arrow::ArrowWriter;
use parquet::data_type::{Int32Type, Int96, Int96Type};
use parquet::file::writer::SerializedFileWriter;
use proptest::prelude::*;
use seatunnel_api::{Code, Fault, Field};
use seatunnel_fuzz::fuzz;

use super::*;
use crate::record_samples::read_start;
use crate::samples::*;

fn write(columns: &[Field], row_groups: &[&Table], codec: Codec) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut writer = ParquetWriter::new(&mut bytes, columns, codec).unwrap();
    for table in row_groups {
        writer.write(&to_rows(columns, table)).unwrap();
        writer.end_row_group().unwrap();
    }
    writer.finish().unwrap();
    bytes
}

fn read(bytes: Vec<u8>, columns: &[Field]) -> Result<Vec<String>, Fault> {
    let file = ParquetFile::open(Arc::new(bytes))?;
    let mut reader = file.read(columns.to_vec(), 0..u64::MAX, 0, ROOMY)?;
    let mut lines = Vec::new();
    while let Some(rows) = reader.read()? {
        lines.extend(shown(&to_table(columns, &rows)));
    }
    Ok(lines)
}

/// A file of one column, `X`, as another program would write it.
fn foreign(array: impl Array + 'static) -> Vec<u8> {
    let batch = RecordBatch::try_from_iter([("X", Arc::new(array) as ArrayRef)]).unwrap();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

#[test]
fn every_type_survives_every_codec() {
    let (columns, table) = every_type();
    for codec in [Codec::None, Codec::Snappy, Codec::Gzip, Codec::Lz4, Codec::Brotli, Codec::Zstd] {
        assert_eq!(read(write(&columns, &[&table], codec), &columns).unwrap(), shown(&table));
    }
    let file = ParquetFile::open(Arc::new(write(&columns, &[], Codec::None))).unwrap();
    for Field { name, data_type } in columns {
        assert_eq!(file.column_type(&name).unwrap().to_arrow(), data_type.to_arrow());
    }
}

#[test]
fn a_column_is_converted_only_without_loss() {
    let instant = || TimestampMillisecondArray::from(vec![1500]).with_timezone_utc();
    for (file, declared, expected) in [
        (foreign(UInt64Array::from(vec![u64::MAX])), "decimal(22,1)", Ok("18446744073709551615.0")),
        (foreign(Int32Array::from(vec![5])), "tinyint", Ok("5")),
        (foreign(Int32Array::from(vec![300])), "tinyint", Err(Code::BadData)),
        (foreign(Int64Array::from(vec![5])), "int", Err(Code::SchemaMismatch)),
        (foreign(Int64Array::from(vec![5])), "double", Err(Code::SchemaMismatch)),
        (foreign(Float64Array::from(vec![1e10])), "string", Ok("1.0E10")),
        (foreign(BinaryArray::from_vec(vec![b"\xff"])), "string", Err(Code::BadData)),
        (foreign(LargeStringArray::from(vec!["1"])), "int", Err(Code::SchemaMismatch)),
        (foreign(instant()), "timestamp", Ok("1970-01-01T00:00:01.500")),
        (foreign(instant()), "timestamp_tz", Ok("1970-01-01T00:00:01.500Z")),
        (foreign(TimestampNanosecondArray::from(vec![1])), "timestamp", Err(Code::BadData)),
        (foreign(Time32MillisecondArray::from(vec![60_000])), "time", Ok("00:01")),
    ] {
        let found = read(file, &fields(&format!("x: {declared}"))).map_err(|fault| fault.code);
        assert_eq!(found, expected.map(|value| vec![value.to_owned()]), "{declared}");
    }
}

#[test]
fn an_int96_beyond_the_range_of_nanoseconds_keeps_its_date() {
    let schema = parquet::schema::parser::parse_message_type("message m { required int96 x; }");
    let writer = SerializedFileWriter::new(Vec::new(), Arc::new(schema.unwrap()), Arc::default());
    let mut writer = writer.unwrap();
    let mut group = writer.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    let julian_day = 5_373_484;
    let values = [Int96::from(vec![0, 0, julian_day])];
    column.typed::<Int96Type>().write_batch(&values, None, None).unwrap();
    column.close().unwrap();
    group.close().unwrap();
    let lines = read(writer.into_inner().unwrap(), &fields("x: timestamp")).unwrap();
    assert_eq!(lines, ["9999-12-31T00:00"]);
}

#[test]
fn chosen_columns_and_row_groups_are_read_from_any_row_on() {
    let (columns, table) = every_type();
    let bytes = write(&columns, &[&table, &table, &table], Codec::None);
    let (file, chosen) =
        (ParquetFile::open(Arc::new(bytes)).unwrap(), fields("c4: int, c1: boolean"));
    assert_eq!((file.row_group_sizes().count(), file.count_rows(1..3)), (3, 6));
    let rows = file.read(chosen.clone(), 1..2, 2, ROOMY).unwrap().read().unwrap().unwrap();
    assert_eq!(shown(&to_table(&chosen, &rows)), ["-2147483648|false"]);
    let none = file.read(Vec::new(), 0..2, 0, ROOMY).unwrap().read().unwrap().unwrap();
    assert_eq!(none.count, 6);
}

#[test]
fn a_group_without_fields_does_not_shift_the_columns_after_it() {
    let schema = "message m { optional group empty { } required int32 a; required int32 b; }";
    let schema = parquet::schema::parser::parse_message_type(schema).unwrap();
    let writer = SerializedFileWriter::new(Vec::new(), Arc::new(schema), Arc::default());
    let mut writer = writer.unwrap();
    let mut group = writer.next_row_group().unwrap();
    for value in [1, 2] {
        let mut column = group.next_column().unwrap().unwrap();
        column.typed::<Int32Type>().write_batch(&[value], None, None).unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    let bytes = writer.into_inner().unwrap();
    assert_eq!(read(bytes.clone(), &fields("a: int")).unwrap(), ["1"]);
    assert_eq!(read(bytes, &fields("b: int")).unwrap(), ["2"]);
}

#[test]
fn a_bad_row_is_numbered_whatever_the_footer_counts_before_it() {
    let file = ParquetFile::open(Arc::new(foreign(Int32Array::from(vec![5, 300])))).unwrap();
    let mut reader = file.read(fields("x: tinyint"), 0..1, 0, ROOMY).unwrap();
    reader.rows_before = u64::MAX;
    let records = crate::RecordReader::read(&mut reader).unwrap().unwrap();
    assert_eq!(records.rejected[0].number, u64::MAX);
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_damaged_file_is_never_an_internal_error(at: prop::sample::Index, byte: u8) {
        let mut bytes = foreign(StringArray::from(vec![Some("one"), None, Some("three")]));
        let at = at.index(bytes.len());
        bytes[at] = byte;
        let code = read(bytes, &fields("x: string")).err().map(|fault| fault.code);
        prop_assert_ne!(code, Some(Code::Internal));
    }
}

#[test]
fn fuzz_parquet_of_declared_columns() {
    let (columns, table) = every_type();
    fuzz([write(&columns, &[&table, &table], Codec::None)], |bytes| {
        let file = ParquetFile::open(Arc::new(bytes.to_vec()))?;
        read_start(file.read(columns.clone(), 0..u64::MAX, 1, ROOMY)?)
    });
}

#[test]
fn fuzz_parquet_of_its_own_columns() {
    let plain = foreign(StringArray::from(vec![Some("one"), None, Some("three")]));
    let samples: [&[u8]; 3] = [
        &plain,
        include_bytes!("../../tests/fixtures/pyarrow.parquet"),
        include_bytes!("../../tests/fixtures/seatunnel.parquet"),
    ];
    fuzz(samples, |bytes| {
        let file = ParquetFile::open(Arc::new(bytes.to_vec()))?;
        let column = |name: &str| {
            Some(Field { name: name.to_owned(), data_type: file.column_type(name).ok()? })
        };
        let columns = file.names().filter_map(column).collect();
        read_start(file.read(columns, 0..u64::MAX, 0, ROOMY)?)
    });
}
