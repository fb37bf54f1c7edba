use std::sync::{Arc, LazyLock};

use arrow::array::{Int64Array, RecordBatch};
use proptest::prelude::*;
use seatunnel_api::{Code, Datum, Fault, Field};
use seatunnel_fuzz::{any_of, fuzz};

use super::clock::{Calendar, Clock};
use super::input::Chunks;
use super::runs::{Form, RunReader, RunWriter};
use super::*;
use crate::record_samples::*;
use crate::records::unless_it_panics;
use crate::samples::*;
use crate::value::Scalar;
use crate::{Limits, RecordReader, Rows};

/// Every type, without the one fraction of a second that ORC cannot hold.
fn sample() -> (Vec<Field>, Table) {
    let (columns, mut table) = every_type();
    table[0][16] = Datum::from_text("1969-12-31 23:59:58.25", &columns[16].data_type).unwrap();
    (columns, table)
}

fn write(columns: &[Field], stripes: &[&Table], codec: Codec) -> Result<Vec<u8>, Fault> {
    let mut bytes = Vec::new();
    write_all(OrcWriter::new(&mut bytes, columns, codec)?, columns, stripes).map(|()| bytes)
}

fn file_of(declared: &str, lines: &[&str]) -> Vec<u8> {
    let columns = fields(declared);
    write(&columns, &[&table(&columns, lines)], Codec::Zlib).unwrap()
}

fn read(bytes: Vec<u8>, columns: &[Field]) -> Result<Vec<String>, Fault> {
    read_all(
        OrcFile::open(Arc::new(bytes))?.read(columns.to_vec(), 0..u64::MAX, 0, ROOMY)?,
        columns,
    )
}

#[test]
fn every_type_survives_every_codec() {
    let (columns, table) = sample();
    for codec in Codec::ALL {
        assert_eq!(
            read(write(&columns, &[&table], codec).unwrap(), &columns).unwrap(),
            shown(&table)
        );
    }
    let file = OrcFile::open(Arc::new(write(&columns, &[], Codec::None).unwrap())).unwrap();
    for Field { name, data_type } in columns {
        assert_eq!(file.schema().column_type(&name).unwrap().to_arrow(), data_type.to_arrow());
    }
}

#[test]
fn another_library_reads_values_that_span_chunks_in_every_codec() {
    let columns = fields("id: bigint, text: string, price: \"decimal(9,2)\", day: date");
    let lines =
        (0..300).map(|id| format!("{}|{}|{id}.25|null", id * id, format!("é{id}").repeat(200)));
    let lines: Vec<String> = lines.collect();
    let table = table(&columns, &lines.iter().map(String::as_str).collect::<Vec<_>>());
    for codec in Codec::ALL {
        let bytes = write(&columns, &[&table], codec).unwrap();
        assert_eq!(read(bytes.clone(), &columns).unwrap(), lines);
        let theirs = orc_rust::ArrowReaderBuilder::try_new(bytes::Bytes::from(bytes)).unwrap();
        let batch = theirs.build().next().unwrap().unwrap();
        let rows = Rows { count: batch.num_rows(), columns: batch.columns().to_vec() };
        assert_eq!(to_table(&columns, &rows), table, "{codec:?}");
    }
}

#[test]
fn the_chunks_of_all_columns_share_the_limit() {
    let columns = fields(&Vec::from_iter((0..20).map(|at| format!("c{at}: string"))).join(", "));
    let rows = vec![vec![Datum::String("x".repeat(30_000)); 20]; 9];
    let bytes = write(&columns, &[&rows], Codec::Zstd).unwrap();
    assert_eq!(read(bytes.clone(), &columns[..4]).unwrap().len(), 9);
    let fault = read(bytes, &columns).unwrap_err();
    assert!(fault.message.contains("the columns of a stripe take more than"), "{fault}");
}

#[test]
fn a_column_is_converted_only_without_loss() {
    for (stored, value, declared, expected) in [
        ("smallint", "5", "bigint", Ok("5")),
        ("int", "5", "double", Ok("5.0")),
        ("int", "5", "\"decimal(12,2)\"", Ok("5.00")),
        ("int", "300", "tinyint", Ok("row 1: column `x`: `300` is not a valid tinyint")),
        ("bigint", "5", "int", Err(Code::SchemaMismatch)),
        ("string", "5", "int", Err(Code::SchemaMismatch)),
        ("double", "1e10", "string", Ok("1.0E10")),
        ("bytes", "/w==", "string", Ok("row 1: column `x`: `\u{fffd}` is not UTF-8 text")),
        ("date", "2024-01-31", "timestamp", Ok("2024-01-31T00:00")),
        ("timestamp", "2024-01-31 09:30:05", "time", Ok("09:30:05")),
        ("timestamp", "2024-01-31 09:30:05", "timestamp_tz", Err(Code::SchemaMismatch)),
        ("{a: int, b: int}", "[1, 2]", "{B: string}", Ok("[2]")),
        ("{a: int}", "[1]", "{b: int}", Err(Code::SchemaMismatch)),
    ] {
        let found =
            read(file_of(&format!("X: {stored}"), &[value]), &fields(&format!("x: {declared}")));
        let expected = expected.map(|value| vec![value.to_owned()]);
        assert_eq!(found.map_err(|fault| fault.code), expected, "{stored} as {declared}");
    }
}

#[test]
fn a_bad_value_costs_only_its_row() {
    let file =
        file_of("a: {b: \"array<int>\"}, c: int", &["[[1]]|1", "[[2, 300, 4]]|2", "[[5]]|3"]);
    let found = read(file, &fields("a: {b: \"array<tinyint>\"}, c: int")).unwrap();
    let bad = "row 2: column `a`: field `b`: `300` is not a valid tinyint";
    assert_eq!(found, ["[[1]]|1", bad, "[[5]]|3"]);
}

#[test]
fn chosen_columns_and_stripes_are_read_from_any_row_on() {
    let (columns, table) = sample();
    let bytes = write(&columns, &[&table, &table, &table], Codec::None).unwrap();
    let (file, chosen) = (OrcFile::open(Arc::new(bytes)).unwrap(), fields("c4: int, c1: boolean"));
    assert_eq!((file.stripe_sizes().count(), file.count_rows(1..9)), (3, 6));
    let all = ["7|true", "null|null", "-2147483648|false"].repeat(2);
    for skipped in 0..=6 {
        let reader = file.read(chosen.clone(), 1..3, skipped as u64, ROOMY).unwrap();
        assert_eq!(read_all(reader, &chosen).unwrap(), all[skipped..]);
    }
    let mut none = file.read(Vec::new(), 0..2, 1, Limits { batch_rows: 4, ..ROOMY }).unwrap();
    assert_eq!((none.read().unwrap().unwrap().rows.count, none.position()), (4, 5));
}

#[test]
fn a_batch_and_a_row_keep_to_their_limits() {
    let long = "x".repeat(5000);
    let file = OrcFile::open(Arc::new(file_of("a: string", &[&long, &long, &long]))).unwrap();
    let first = |limits| file.read(fields("a: string"), 0..1, 0, limits).unwrap().read();
    assert_eq!(first(Limits { batch_bytes: 6000, ..ROOMY }).unwrap().unwrap().rows.count, 2);
    let fault = first(Limits { record_bytes: 4000, ..ROOMY }).unwrap_err();
    assert_eq!(fault.message, "row 1: a record takes more than 4000 bytes");
}

#[test]
fn a_chunk_cannot_grow_beyond_its_stated_size() {
    for codec in &Codec::ALL[1..] {
        let stored = codec.compress(vec![0; 5000]).unwrap();
        assert_eq!(codec.decompress(&stored[3..], 5000), Some(vec![0; 5000]));
        assert_eq!(codec.decompress(&stored[3..], 4999), None, "{codec:?}");
    }
}

#[test]
fn lzo_has_only_literals_and_long_copies() {
    assert_eq!(lzo::compress(b"abcdabcdabab"), b"\x15abcd\x24\x0e\x00ab\x11\0\0");
}

#[test]
fn a_fraction_that_readers_would_misplace_is_refused() {
    let columns = fields("at: timestamp");
    let fault = write(&columns, &[&table(&columns, &["1969-12-31 23:59:59.25"])], Codec::None);
    assert!(fault.unwrap_err().message.contains("`1969-12-31T23:59:59.250`"));
}

#[test]
fn a_timestamp_is_what_the_clock_of_its_writer_showed() {
    let java = Calendar { is_java: true, starts_julian: false };
    let julian = Calendar { starts_julian: true, ..java };
    let days = |count: i64| count * 86_400;
    for (calendar, zone, seconds, nanos, expected) in [
        (java, "", 0, 5 << 3 | 7, "2015-01-01T00:00:00.500"),
        (java, "GMT+08:00", 0, 0, "2015-01-01T00:00"),
        (java, "Europe/Berlin", 0, 0, "2015-01-01T00:00"),
        (java, "Europe/Berlin", days(181), 0, "2015-07-01T01:00"),
        (java, "Asia/Shanghai", days(-16_436 - 62_091), 0, "1800-01-01T00:00"),
        (java, "UTC", days(-16_436), -25 << 3 | 6, "1969-12-31T23:59:59.750"),
        (julian, "UTC", days(-16_436 - 141_428), 0, "1582-10-04T00:00"),
        (julian, "UTC", days(-16_436 - 719_164), 0, "0001-01-01T00:00"),
    ] {
        let (seconds, nanos) = Clock::new(calendar, zone).unwrap().read(seconds, nanos).unwrap();
        assert_eq!(Scalar::Timestamp(seconds, nanos).to_text().unwrap(), expected, "{zone}");
    }
    assert_eq!(Clock::new(java, "Nowhere/Else").err().unwrap().code, Code::Unsupported);
}

/// Stretches of equal steps, and of small numbers among which a few may be large.
fn integers() -> impl Strategy<Value = Vec<i64>> {
    let steps = (any::<i64>(), -200..200i64, 1..200i64)
        .prop_map(|(first, step, count)| (0..count).map(|at| first / 4 + step * at).collect());
    let mixed = prop_oneof![30 => -50..200i64, 1 => 0..1i64 << 40];
    let rising = prop::collection::vec(0..1i64 << 30, 1..50).prop_map(|mut all| {
        all.sort_unstable();
        all
    });
    let stretch = prop_oneof![steps, prop::collection::vec(mixed, 1..600), rising];
    prop::collection::vec(stretch, 1..3).prop_map(|all: Vec<Vec<i64>>| all.concat())
}

static WHOLE: LazyLock<[Vec<u8>; 2]> = LazyLock::new(|| {
    let (columns, table) = sample();
    [Codec::None, Codec::Snappy].map(|codec| write(&columns, &[&table], codec).unwrap())
});

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn runs_are_read_as_they_were_written(mut numbers in integers(), extremes: [i64; 3]) {
        numbers.extend(extremes.into_iter().chain([i64::MIN, i64::MAX, i64::MIN]));
        let mut writer = RunWriter::new(Form::Signed);
        numbers.iter().for_each(|number| writer.push(*number));
        let chunks = Chunks { source: Arc::new(writer.take()), codec: Codec::None, chunk_bytes: 0 };
        let mut reader = RunReader::new(chunks.input(0..u64::MAX, 7), Form::Signed, false);
        prop_assert_eq!(std::iter::from_fn(|| reader.next().ok()).collect::<Vec<_>>(), numbers);
    }

    #[test]
    fn the_runs_of_another_library_are_read(numbers in integers()) {
        let array = Arc::new(Int64Array::from(numbers.clone()));
        let (batch, mut bytes) = (RecordBatch::try_from_iter([("x", array as _)]).unwrap(), Vec::new());
        let mut writer = orc_rust::ArrowWriterBuilder::new(&mut bytes, batch.schema()).try_build().unwrap();
        // Its writer overflows on a few such runs.
        let written = unless_it_panics(|| writer.write(&batch).and_then(|()| writer.close()).unwrap());
        prop_assume!(written.is_some());
        let expected: Vec<String> = numbers.iter().map(i64::to_string).collect();
        prop_assert_eq!(read(bytes, &fields("x: bigint")).unwrap(), expected);
    }

    #[test]
    fn lzo_is_read_back(stretches in prop::collection::vec((any::<Vec<u8>>(), 1..9usize), 1..12)) {
        let plain: Vec<u8> = stretches.iter().flat_map(|(bytes, times)| bytes.repeat(*times)).collect();
        prop_assert_eq!(Codec::Lzo.decompress(&lzo::compress(&plain), plain.len()), Some(plain));
    }

    #[test]
    fn any_bytes_are_runs_or_an_error(bytes: Vec<u8>, is_second_version: bool) {
        let chunks = Chunks { source: Arc::new(bytes), codec: Codec::None, chunk_bytes: 0 };
        let mut reader = RunReader::new(chunks.input(0..u64::MAX, 7), Form::Signed, is_second_version);
        let fault = std::iter::repeat_with(|| reader.next()).find_map(Result::err).unwrap();
        prop_assert_eq!(fault.code, Code::BadData);
    }

    #[test]
    fn a_damaged_file_is_a_clean_error(damage in damage()) {
        for whole in &*WHOLE {
            assert_clean(read(damage.done_to(whole), &sample().0));
        }
    }
}

#[test]
fn fuzz_orc_of_declared_columns() {
    let (columns, table) = sample();
    fuzz([write(&columns, &[&table, &table], Codec::None).unwrap()], |bytes| {
        read(bytes.to_vec(), &columns)
    });
}

#[test]
fn fuzz_orc_of_its_own_columns() {
    let samples: [&[u8]; 5] = [
        &WHOLE[0],
        include_bytes!("../../tests/fixtures/pyarrow.orc"),
        include_bytes!("../../tests/fixtures/pyarrow-0.11.orc"),
        include_bytes!("../../tests/fixtures/seatunnel.lz4.orc"),
        include_bytes!("../../tests/fixtures/seatunnel.lzo.orc"),
    ];
    fuzz(samples, |bytes| {
        let file = OrcFile::open(Arc::new(bytes.to_vec()))?;
        read_start(file.read(own_columns(file.schema()), 0..u64::MAX, 0, ROOMY)?)
    });
}

#[test]
fn fuzz_orc_runs() {
    // A run of each of the second version's four kinds, and both of the first's.
    let samples: [&[u8]; 5] = [
        b"\x0a\x27\x10",
        b"\x5e\x03\x5c\xa1\xab\x1e\xde\xad\xbe\xef",
        b"\x8e\x09\x2b\x21\x07\xd0\x1e\x00\x14\x70\x28\x32\x3c\x46\x50\x5a\xfc\xe8",
        b"\xc6\x09\x02\x02\x22\x42\x42\x46",
        b"\x61\xff\x64\xfb\x02\x03\x04\x07\x0b",
    ];
    fuzz(samples, |bytes| {
        any_of([false, true].map(|is_second_version| {
            let source = Arc::new(bytes.to_vec());
            let chunks = Chunks { source, codec: Codec::None, chunk_bytes: 0 };
            let mut reader =
                RunReader::new(chunks.input(0..u64::MAX, 7), Form::Signed, is_second_version);
            let count = std::iter::from_fn(|| reader.next().ok()).count();
            if count > 0 { Ok(count) } else { Err("it has no run") }
        }))
    });
}
