use std::sync::{Arc, LazyLock};

use proptest::prelude::*;
use seatunnel_api::{Code, Datum, Fault, Field};
use seatunnel_fuzz::{fuzz, fuzz_text};

use super::*;
use crate::record_samples::*;
use crate::samples::*;
use crate::{Limits, RecordReader, Rows};

/// Every type, with a time of microseconds.
fn sample() -> (Vec<Field>, Table) {
    let (columns, mut table) = every_type();
    table[2][15] = Datum::from_text("23:59:59.999999", &columns[15].data_type).unwrap();
    (columns, table)
}

fn write(columns: &[Field], blocks: &[&Table], codec: Codec) -> Result<Vec<u8>, Fault> {
    let mut bytes = Vec::new();
    write_all(AvroWriter::new(&mut bytes, columns, codec)?, columns, blocks).map(|()| bytes)
}

fn read(bytes: Vec<u8>, columns: &[Field], limits: Limits) -> Result<Vec<String>, Fault> {
    read_all(
        AvroFile::open(Arc::new(bytes))?.read(columns.to_vec(), 0..u64::MAX, 0, limits)?,
        columns,
    )
}

fn message(encoder: &AvroEncoder, columns: &[Field], line: &str) -> Result<Vec<u8>, Fault> {
    let (rows, mut bytes) = (to_rows(columns, &table(columns, &[line])), Vec::new());
    encoder.rows_of(&rows.columns)?.write(0, &mut bytes).map(|()| bytes)
}

fn record_of(field_type: &str) -> Result<AvroSchema, Fault> {
    let fields = format!(r#"[{{"name": "x", "type": {field_type}}}]"#);
    AvroSchema::parse(&format!(r#"{{"type": "record", "name": "a.R", "fields": {fields}}}"#))
}

/// The type and the value of a message whose only field has this type.
fn decode_one(field_type: &str, bytes: &[u8]) -> Result<String, Fault> {
    let schema = record_of(field_type)?;
    let columns = [Field { name: "x".to_owned(), data_type: schema.columns().column_type("x")? }];
    let mut decoder = AvroDecoder::new(&schema, &columns)?;
    decoder.push(bytes)?;
    Ok(format!("{} {}", columns[0].data_type, shown(&to_table(&columns, &decoder.finish()?))[0]))
}

#[test]
fn every_type_survives_every_codec() {
    let (columns, table) = sample();
    for codec in Codec::ALL {
        let bytes = write(&columns, &[&table], codec).unwrap();
        assert_eq!(read(bytes, &columns, ROOMY).unwrap(), shown(&table));
    }
    let file = AvroFile::open(Arc::new(write(&columns, &[], Codec::None).unwrap())).unwrap();
    for Field { name, data_type } in &columns[..19] {
        assert_eq!(file.schema().column_type(name).unwrap(), *data_type);
    }
}

#[test]
fn another_library_reads_every_codec() {
    let columns = fields("a: bigint, b: string, c: \"decimal(30,2)\", d: timestamp, e: {f: date}");
    let table = table(
        &columns,
        &["-1|é|-1.28|1969-12-31 23:59:59.25|[\"2024-02-29\"]", "null|null|1.28|null|null"],
    );
    for codec in Codec::ALL {
        let bytes = write(&columns, &[&table], codec).unwrap();
        let mut theirs = arrow_avro::reader::ReaderBuilder::new().build(&bytes[..]).unwrap();
        let batch = theirs.next().unwrap().unwrap();
        let cast = |(array, column): (&_, &Field)| {
            arrow::compute::cast(array, &column.data_type.to_arrow()).unwrap()
        };
        let arrays = batch.columns().iter().map(AsRef::as_ref).zip(&columns).map(cast).collect();
        assert_eq!(to_table(&columns, &Rows { columns: arrays, count: batch.num_rows() }), table);
    }
}

#[test]
fn each_block_is_read_once_wherever_the_file_is_cut() {
    let (columns, lines) = (fields("id: int, text: string"), ["1|a", "2|b", "3|c", "4|d", "5|e"]);
    let blocks: Vec<Table> = lines.chunks(2).map(|lines| table(&columns, lines)).collect();
    let bytes = write(&columns, &blocks.iter().collect::<Vec<_>>(), Codec::None).unwrap();
    let (size, file) = (bytes.len() as u64, AvroFile::open(Arc::new(bytes)).unwrap());
    let part = |range, skipped| {
        read_all(file.read(columns.clone(), range, skipped, ROOMY).unwrap(), &columns).unwrap()
    };
    for cut in 0..=size {
        assert_eq!([part(0..cut, 0), part(cut..size, 0)].concat(), lines, "{cut}");
    }
    for skipped in 0..=5 {
        assert_eq!(part(0..size, skipped as u64), lines[skipped..]);
    }
    let mut none = file.read(Vec::new(), 0..size, 2, Limits { batch_rows: 1, ..ROOMY }).unwrap();
    assert_eq!((none.read().unwrap().unwrap().rows.count, none.position()), (1, 3));
}

#[test]
fn a_bad_value_costs_only_its_record() {
    let columns = fields("a: \"array<int>\", b: string");
    let bytes =
        write(&columns, &[&table(&columns, &["[1]|x", "[2, 300]|y", "[3]|z"])], Codec::None);
    let found = read(bytes.unwrap(), &fields("a: \"array<tinyint>\", b: string"), ROOMY).unwrap();
    assert_eq!([&found[0], &found[2]], ["[1]|x", "[3]|z"]);
    assert!(found[1].starts_with("record 2 of the block at byte "), "{found:?}");
    assert!(found[1].ends_with("column `a`: `300` is not a valid tinyint"), "{found:?}");
}

#[test]
fn a_block_that_inflates_beyond_the_limit_is_refused() {
    let columns = fields("a: string");
    for codec in Codec::ALL {
        let bytes = write(&columns, &[&table(&columns, &[&"x".repeat(9000)])], codec).unwrap();
        let fault = read(bytes, &columns, Limits { record_bytes: 2000, ..ROOMY }).unwrap_err();
        assert!(fault.message.ends_with("a block takes more than 2000 bytes"), "{fault}");
    }
}

#[test]
fn a_message_is_laid_out_as_seatunnel_lays_it_out() {
    let columns =
        fields("a: int, b: string, c: timestamp, d: {e: \"decimal(5,2)\"}, f: \"map<string,int>\"");
    let encoder = AvroEncoder::of_messages(columns.clone(), true).unwrap();
    let line = r#"-1|null|1970-01-01 00:00:00.001|[1.28]|{"k": 1}"#;
    let expected = b"\x02\x01\x00\x02\x02\x02\x04\x00\x80\x02\x02\x02k\x02\x02\x00";
    assert_eq!(message(&encoder, &columns, line).unwrap(), expected);
    for (line, cause) in [
        (
            "1|a|2024-01-31 09:30:05.0001|[1]|{}",
            "column `c`: `2024-01-31T09:30:05.000100` is finer",
        ),
        ("1|a|null|null|{}", "column `d`: SeaTunnel's Avro messages have no null for a row"),
    ] {
        let fault = message(&encoder, &columns, line).unwrap_err();
        assert!(fault.message.starts_with(cause), "{fault}");
    }
}

#[test]
fn a_message_of_an_earlier_release_has_no_unions_and_no_null() {
    let columns = fields("a: int, b: \"array<string>\", c: timestamp");
    let encoder = AvroEncoder::of_messages(columns.clone(), false).unwrap();
    let written = message(&encoder, &columns, r#"-1|["x"]|1970-01-01 00:00:00.001"#).unwrap();
    assert_eq!(written, b"\x01\x02\x02x\x00\x02");
    let fault = message(&encoder, &columns, "1|[null]|1970-01-01 00:00:00").unwrap_err();
    assert_eq!(fault.message, "column `b`: it is null, and `avro_nullable` is false");

    let decoder = |nullable| {
        AvroDecoder::new(&AvroSchema::of_messages(&columns, nullable).unwrap(), &columns).unwrap()
    };
    assert!(decoder(true).push(&written).unwrap_err().hint.unwrap().contains("avro_nullable"));
    let mut early = decoder(false);
    early.push(&written).unwrap();
    let rows = to_table(&columns, &early.finish().unwrap());
    assert_eq!(shown(&rows), ["-1|[x]|1970-01-01T00:00:00.001"]);
}

#[test]
fn a_bad_message_leaves_the_decoder_as_it_was() {
    let columns = fields("a: \"array<string>\", b: tinyint");
    let encoder = AvroEncoder::of_messages(columns.clone(), true).unwrap();
    let good = message(&encoder, &columns, r#"["x", "y"]|-3"#).unwrap();
    let schema = AvroSchema::of_messages(&columns, true).unwrap();
    let mut decoder = AvroDecoder::new(&schema, &columns).unwrap();
    let longer = [&good[..], &[0]].concat();
    for bad in (0..good.len()).map(|length| &good[..length]).chain([&longer[..]]) {
        assert_eq!(decoder.push(bad).unwrap_err().code, Code::BadData);
    }
    decoder.push(&good).unwrap();
    decoder.push(b"\x00\x02\xfa\x03").unwrap();
    assert_eq!(shown(&to_table(&columns, &decoder.finish().unwrap())), ["[x, y]|-3", "null|-3"]);
}

#[test]
fn the_types_of_other_writers_are_read() {
    let cases: [(&str, &[u8], &str); 9] = [
        (r#"{"type": "enum", "name": "E", "symbols": ["A", "B"]}"#, b"\x02", "string B"),
        (r#"["int", "null", "long"]"#, b"\x04\x05", "bigint -3"),
        (r#"["int", "string"]"#, b"\x00\x0e", "string 7"),
        (r#"{"type": "int", "logicalType": "time-millis"}"#, b"\xd0\x0f", "time 00:00:01"),
        (r#"{"type": "int", "logicalType": "other"}"#, b"\x02", "int 1"),
        (r#"{"type": "array", "items": "int"}"#, b"\x01\x02\x02\x02\x04\x00", "array<int> [1, 2]"),
        (
            r#"{"type": "long", "logicalType": "timestamp-millis"}"#,
            b"\x01",
            "timestamp 1969-12-31T23:59:59.999",
        ),
        (
            r#"{"type": "fixed", "name": "F", "size": 2, "logicalType": "decimal", "precision": 4}"#,
            b"\xff\xfe",
            "decimal(4,0) -2",
        ),
        (
            r#"{"type": "record", "name": "S", "fields": [
                {"name": "a", "type": {"type": "enum", "name": "E", "symbols": ["A", "B"]}},
                {"name": "b", "type": "a.E"}]}"#,
            b"\x00\x02",
            "{a: string, b: string} [A, B]",
        ),
    ];
    for (field_type, bytes, expected) in cases {
        assert_eq!(decode_one(field_type, bytes).unwrap(), expected);
    }
}

#[test]
fn what_would_not_end_is_refused() {
    let endless =
        decode_one(r#"{"type": "array", "items": "null"}"#, b"\xfe\xff\xff\xff\xff\xff\x7f");
    assert_eq!(endless.unwrap_err().code, Code::LimitExceeded);
    assert!(record_of(r#"["null", "R"]"#).unwrap_err().message.contains("contains itself"));
    let doubled =
        (1..25).fold(r#"{"type": "fixed", "name": "T0", "size": 0}"#.to_owned(), |inner, level| {
            let fields = format!(
                r#"[{{"name": "a", "type": {inner}}}, {{"name": "b", "type": "T{}"}}]"#,
                level - 1
            );
            format!(r#"{{"type": "record", "name": "T{level}", "fields": {fields}}}"#)
        });
    assert!(record_of(&doubled).unwrap_err().message.contains("more than 100000 types"));
}

#[test]
fn what_a_file_cannot_hold_is_refused() {
    for declared in ["\"a b\": int", "a: {\"1st\": int}", "a: \"map<array<int>,int>\""] {
        assert_eq!(check_column(&fields(declared)[0]).unwrap_err().code, Code::SchemaMismatch);
    }
    let (columns, table) = every_type();
    let fault = write(&columns, &[&table], Codec::None).unwrap_err();
    assert!(fault.message.contains("`23:59:59.999999999` is finer than the microseconds"));
}

/// A file of every type with a fixed marker, and where its blocks start.
static WHOLE: LazyLock<(Vec<u8>, usize)> = LazyLock::new(|| {
    let (columns, table) = sample();
    let mut bytes = write(&columns, &[&table], Codec::None).unwrap();
    let last = bytes.len() - 16;
    let first = memchr::memmem::find(&bytes, &bytes[last..]).unwrap();
    [first, last].into_iter().for_each(|at| bytes[at..at + 16].fill(7));
    (bytes, first + 16)
});

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn a_damaged_file_is_a_clean_error(damage in damage()) {
        let ((whole, start), columns) = (&*WHOLE, sample().0);
        assert_clean(read(damage.done_to(whole), &columns, ROOMY));
        assert_clean(read([&whole[..*start], &damage.done_to(&whole[*start..])].concat(), &columns, ROOMY));
    }
}

#[test]
fn fuzz_avro_files() {
    let samples: [&[u8]; 2] = [&WHOLE.0, include_bytes!("../../tests/fixtures/fastavro.avro")];
    fuzz(samples, |bytes| {
        let file = AvroFile::open(Arc::new(bytes.to_vec()))?;
        read_start(file.read(own_columns(file.schema()), 0..u64::MAX, 0, ROOMY)?)
    });
}

#[test]
fn fuzz_avro_blocks() {
    let ((whole, start), columns) = (&*WHOLE, sample().0);
    let (header, blocks) = whole.split_at(*start);
    fuzz([blocks], |bytes| read([header, bytes].concat(), &columns, ROOMY));
}

#[test]
fn fuzz_avro_schemas() {
    let samples = [
        r#"["int", "null", "long"]"#,
        r#"{"type": "map", "values": {"type": "array", "items": "string"}}"#,
        r#"{"type": "long", "logicalType": "timestamp-millis"}"#,
        r#"{"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}"#,
        r#"{"type": "fixed", "name": "F", "size": 2, "logicalType": "decimal", "precision": 4}"#,
        r#"{"type": "record", "name": "S", "namespace": "b", "fields": [
            {"name": "a", "type": {"type": "enum", "name": "E", "symbols": ["A", "B"]}},
            {"name": "b", "type": "b.E"}]}"#,
    ];
    fuzz_text(samples, |field_type| decode_one(field_type, b"\x02\x02"));
}
