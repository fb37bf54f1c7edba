use std::sync::Arc;

use proptest::prelude::*;
use seatunnel_api::{
    Batch, Changelog, Code, Column, Datum, Fault, Field, Schema, Table, TablePath,
};
use seatunnel_fuzz::fuzz;

use super::{Debezium, Decoded, Format, MessageDecoder, MessageEncoder};
use crate::samples::{every_type, fields, seeded};

pub(crate) fn table_of(fields: &[Field]) -> Arc<Table> {
    let columns = fields.iter().map(|field| Column::new(&field.name, field.data_type.clone()));
    let path = TablePath::parse("shop.items", false);
    Table::new(path, Schema::new(columns.collect()), Changelog::FULL).unwrap()
}

pub(crate) fn decoder(format: &Format, columns: &str) -> MessageDecoder {
    MessageDecoder::new(format, &table_of(&fields(columns))).unwrap()
}

/// Each row as its kind and its values.
pub(crate) fn changes(batch: &Batch) -> Vec<String> {
    let change = |row| {
        let values: Vec<String> = batch.row(row).unwrap().iter().map(Datum::to_string).collect();
        format!("{} {}", batch.kind(row).symbol(), values.join("|"))
    };
    (0..batch.len()).map(change).collect()
}

/// The changes in one message, or what is wrong with it.
pub(crate) fn read(format: &Format, columns: &str, message: impl AsRef<[u8]>) -> String {
    let mut decoder = decoder(format, columns);
    match decoder.push(Some(message.as_ref())) {
        Ok(Decoded::Rows(_)) => changes(&decoder.finish().unwrap()).join(", "),
        Ok(other) => format!("{other:?}"),
        Err(fault) => {
            assert!(fault.hint.is_some() && decoder.finish().unwrap().is_empty(), "{fault}");
            fault.message
        }
    }
}

pub(crate) fn written(encoder: &MessageEncoder, batch: &Batch) -> Vec<Vec<u8>> {
    let messages = encoder.messages(batch).unwrap();
    let message = |row| {
        let mut out = Vec::new();
        messages.write(row, &mut out).unwrap().then_some(out)
    };
    (0..batch.len()).filter_map(message).collect()
}

pub(crate) fn round_trip(format: &Format, batch: &Batch, merges: bool) -> Vec<String> {
    let encoder = MessageEncoder::new(format, batch.table()).unwrap().merging_updates(merges);
    let mut decoder = MessageDecoder::new(format, batch.table()).unwrap();
    for message in written(&encoder, batch) {
        decoder.push(Some(&message)).unwrap();
    }
    changes(&decoder.finish().unwrap())
}

/// Decodes one message, and looks at each value that it gave.
pub(crate) fn decoded(
    format: &Format,
    table: &Arc<Table>,
    message: &[u8],
) -> Result<Decoded, Fault> {
    let mut decoder = MessageDecoder::new(format, table).unwrap();
    let outcome = decoder.push(Some(message));
    let rows = changes(&decoder.finish().unwrap());
    assert!(outcome.is_ok() || rows.is_empty(), "a bad message left {rows:?}");
    outcome
}

/// Fuzzes a format with the messages that it writes for these rows.
pub(crate) fn assert_withstands(format: &Format, rows: &Batch) {
    let samples = written(&MessageEncoder::new(format, rows.table()).unwrap(), rows);
    fuzz(samples, |message| decoded(format, rows.table(), message));
}

/// A batch from a JSON message.
pub(crate) fn batch(columns: &str, json: &str) -> Batch {
    let mut decoder = decoder(&Format::Json, columns);
    decoder.push(Some(json.as_bytes())).unwrap();
    decoder.finish().unwrap()
}

fn text(delimiter: &str) -> Format {
    Format::Text { delimiter: delimiter.to_owned() }
}

fn textual() -> [Format; 6] {
    let debezium = Format::Debezium(Debezium::default());
    [Format::Json, text("|"), debezium, Format::Canal, Format::Maxwell, Format::Ogg]
}

#[test]
fn every_type_comes_back_as_it_was_written() {
    let (fields, rows) = every_type();
    let batch = Batch::from_rows(&table_of(&fields), &rows).unwrap();
    for format in textual() {
        assert_eq!(round_trip(&format, &batch, false), changes(&batch), "{format:?}");
    }
}

#[test]
fn avro_is_one_datum_and_a_bad_one_leaves_the_others() {
    let rows = batch("id: int, name: string", r#"[{"id": 1, "name": "é"}, {"id": -2}]"#);
    let messages = written(
        &MessageEncoder::new(&Format::Avro { nullable: true }, rows.table()).unwrap(),
        &rows,
    );
    assert_eq!(messages, [&b"\x02\x02\x02\x04\xc3\xa9"[..], b"\x02\x03\x00"]);
    let mut decoder = MessageDecoder::new(&Format::Avro { nullable: true }, rows.table()).unwrap();
    decoder.push(Some(&messages[0])).unwrap();
    decoder.push(Some(&messages[0][..4])).unwrap_err();
    decoder.push(Some(&messages[1])).unwrap();
    assert_eq!((decoder.rows(), changes(&decoder.finish().unwrap())), (2, changes(&rows)));
}

#[test]
fn a_json_message_is_a_row_or_an_array_of_rows() {
    for (message, expected) in [
        ("\u{feff}{\n\"name\": \"a\", \"x\": 1}\n", "+I null|a"),
        (r#"[{"id": 1}, {"id": 2}]"#, "+I 1|null, +I 2|null"),
        (r#"[1, "a"]"#, "+I 1|a"),
        ("[]", ""),
        (" null ", "Tombstone"),
        ("", "Tombstone"),
        (r#"[{"id": 1}, {"id": "x"}]"#, "column `id`: `x` is not a valid int"),
        ("{} {}", "JSON needs the end of the message in place of `{}`"),
        ("7", "JSON needs an object in place of `7`"),
    ] {
        assert_eq!(read(&Format::Json, "id: int, name: string", message), expected);
    }
    assert!(read(&Format::Json, "name: string", b"{\"name\": \"\xff\"}").contains("not UTF-8"));
}

#[test]
fn text_has_one_value_for_each_column() {
    let columns = "id: int, name: string";
    assert_eq!(read(&text("::"), columns, "1::a\nb::"), "+I 1|a\nb");
    assert_eq!(read(&text(","), columns, ","), "+I null|null");
    assert_eq!(read(&text(","), columns, "1"), "`1` has fewer values than the 2 columns");
    assert_eq!(read(&text(","), columns, "1,a,b"), "`1,a,b` has more values than the 2 columns");
    assert_eq!(read(&text(","), "all: string", "1,a"), "+I 1,a");
    assert_eq!(read(&Format::Content, "content: string", ""), "+I ");
}

#[test]
fn a_value_that_would_be_read_as_two_is_not_written() {
    let rows = batch("a: string, b: string", r#"[{"a": "x::y"}, {"a": "x:"}, {"b": ":y"}]"#);
    let encoder = MessageEncoder::new(&text("::"), rows.table()).unwrap();
    let (messages, mut out) = (encoder.messages(&rows).unwrap(), b"kept".to_vec());
    for row in 0..2 {
        assert!(messages.write(row, &mut out).unwrap_err().message.contains("holds the delimiter"));
    }
    assert_eq!((messages.write(2, &mut out), &out[..]), (Ok(true), &b"kept:::y"[..]));
}

#[test]
fn keys_are_plain_and_ready_made_messages_pass_as_they_are() {
    let rows = batch("key: string, value: string", r#"[{"key": "k", "value": "v"}, {"key": "l"}]"#);
    let keys =
        |format| written(&MessageEncoder::of_key(format, rows.table(), &[1, 0]).unwrap(), &rows);
    assert_eq!(keys(&Format::Canal)[0], br#"{"value":"v","key":"k"}"#);
    assert_eq!(keys(&Format::CompatibleDebezium), [b"k", b"l"]);
    let values = MessageEncoder::new(&Format::CompatibleDebezium, rows.table()).unwrap();
    assert_eq!(written(&values, &rows), [b"v"]);
    let refused = MessageEncoder::new(&Format::CompatibleDebezium, &table_of(&fields("id: int")));
    assert_eq!(refused.err().map(|fault| fault.code), Some(Code::SchemaMismatch));
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_damaged_message_leaves_the_rows_around_it_whole(
        format in 0..6_usize, at: prop::sample::Index, byte: u8, cut: bool,
    ) {
        let columns = "id: int, tags: array<{at: date}>, price: decimal(5,2), more: map<string,int>";
        let row = r#"{"id": 1, "tags": [{"at": "2024-01-31"}], "price": 1.5, "more": {"a": 1}}"#;
        let (format, rows) = (&textual()[format], batch(columns, row));
        let good = written(&MessageEncoder::new(format, rows.table()).unwrap(), &rows).remove(0);
        let (mut damaged, at) = (good.clone(), at.index(good.len()));
        if cut { damaged.truncate(at) } else { damaged[at] = byte }

        let mut decoder = decoder(format, columns);
        decoder.push(Some(&good)).unwrap();
        let between = if let Ok(Decoded::Rows(rows)) = decoder.push(Some(&damaged)) { rows } else { 0 };
        decoder.push(Some(&good)).unwrap();
        let (found, expected) = (changes(&decoder.finish().unwrap()), changes(&rows).remove(0));
        prop_assert_eq!(found.len(), 2 + between);
        prop_assert_eq!([&found[0], &found[1 + between]], [&expected; 2]);
    }
}

fn rows_of_every_type() -> Batch {
    let (fields, rows) = every_type();
    Batch::from_rows(&table_of(&fields), &rows).unwrap()
}

#[test]
fn fuzz_json_messages() {
    assert_withstands(&Format::Json, &rows_of_every_type());
}

#[test]
fn fuzz_text_messages() {
    assert_withstands(&text("|"), &rows_of_every_type());
}

#[test]
fn fuzz_avro_messages() {
    let rows = batch(
        "a: int, b: string, c: timestamp, d: {e: decimal(5,2)}, f: map<string,int>, g: array<date>",
        r#"{"a": -1, "b": "é", "c": "2024-01-31 09:30:05.25", "d": {"e": 1.28}, "f": {"k": 1},
            "g": ["2024-02-29"]}"#,
    );
    assert_withstands(&Format::Avro { nullable: true }, &rows);
}
