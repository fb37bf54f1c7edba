use std::io::Cursor;
use std::sync::Arc;

use proptest::prelude::*;
use seatunnel_api::{Code, Datum, Fault};
use seatunnel_fuzz::{any_of, fuzz};

use super::*;
use crate::samples::*;
use crate::{
    BadRecord, Dialect, Encoder, Limits, RandomAccess, RangeReader, RowReader, count_lines,
};

fn csv() -> Dialect {
    Dialect::records("\n").fields(",").quoted(b'"', None)
}

fn text() -> Dialect {
    Dialect::records("\n").fields("\u{1}")
}

fn options(dialect: Dialect, declared: &str) -> ReadOptions {
    let columns = fields(declared);
    let (read, formats) = ((0..columns.len()).collect(), Default::default());
    ReadOptions { dialect, columns, read, skip_lines: None, header: false, null: None, formats }
}

fn read_within(bytes: &[u8], options: &ReadOptions, limits: Limits) -> Result<Table, BadRecord> {
    let columns: Vec<_> = options.read.iter().map(|at| options.columns[*at].clone()).collect();
    decode(bytes, DelimitedDecoder::new(Arc::new(options.clone())), &columns, limits)
}

fn read(bytes: &str, options: &ReadOptions) -> Vec<String> {
    shown(&read_within(bytes.as_bytes(), options, ROOMY).unwrap())
}

/// The line, the message and the hint.
fn failure(bytes: impl AsRef<[u8]>, options: &ReadOptions) -> String {
    let BadRecord { offset, fault } = read_within(bytes.as_ref(), options, ROOMY).unwrap_err();
    let line = count_lines(&bytes.as_ref()[..offset as usize]).unwrap() + 1;
    format!("{line}: {fault} ({})", fault.hint.as_ref().unwrap())
}

fn write(table: &Table, options: &ReadOptions, mode: QuoteMode) -> Result<String, Fault> {
    let ReadOptions { dialect, columns, formats, .. } = options.clone();
    let (rows, mut out) = (to_rows(&columns, table), Vec::new());
    let separator = dialect.record.clone().unwrap_or(b"\n".to_vec());
    DelimitedEncoder::new(dialect, columns, mode, formats).encode(&rows, &separator, &mut out)?;
    Ok(String::from_utf8(out).unwrap())
}

fn strings(rows: &[&[&str]]) -> Table {
    rows.iter().map(|row| row.iter().map(|&text| Datum::String(text.into())).collect()).collect()
}

#[test]
fn every_type_survives_csv_and_text() {
    let (columns, table) = every_type();
    for dialect in [csv(), text(), Dialect::records("<>").fields("-").quoted(b'"', None)] {
        let all = (0..columns.len()).collect();
        let options =
            ReadOptions { columns: columns.clone(), read: all, ..options(dialect, "x: int") };
        assert_eq!(
            read(&write(&table, &options, QuoteMode::Minimal).unwrap(), &options),
            shown(&table)
        );
    }
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let options = options(csv(), "id: int, name: string");
    for saved in [
        "1,a\n2,",
        "\u{feff}1,a\r\n2,\r\n",
        "1,a\r2,\r",
        "\n \n1,a\n\n\t\r\n2,\n\n",
        "\"1\",\"a\" \n\"2\",\"\"",
        " 1 ,a,\n+2.0,,",
        "1,a,undeclared\n2,,more",
    ] {
        assert_eq!(read(saved, &options), ["1|a", "2|null"], "{saved:?}");
    }
}

#[test]
fn quotes_and_escapes_hold_delimiters() {
    let quoted = "\"a,\"\"b\"\"\r\nc\",5\" nail";
    assert_eq!(read(quoted, &options(csv(), "a: string, b: string")), ["a,\"b\"\r\nc|5\" nail"]);
    let escaping = options(csv().quoted(b'\'', Some(b'\\')), "a: string, b: string");
    assert_eq!(read(r"'it\'s',a\,b\tC:\x", &escaping), ["it's|a,b\tC:\\x"]);
}

#[test]
fn a_header_maps_columns_by_name() {
    let declared = options(csv(), "id: int, name: string, unread: date");
    let options = ReadOptions { header: true, skip_lines: Some(1), read: vec![1, 0], ..declared };
    assert_eq!(read("a \"title\r\nextra, NAME ,id\nx,Ada,1", &options), ["Ada|1"]);
    assert_eq!(
        failure("title\nid,nmae\n", &options),
        "2: the header has no column `name` (did you mean `nmae`?)"
    );
    assert!(failure("title\nid,name,id\n", &options).contains("`id` more than once"));
    assert!(failure("title\nid;name\n", &options).contains("field_delimiter = \";\""));
}

#[test]
fn a_bad_record_names_its_line_column_value_and_fix() {
    let options = options(csv(), "id: int, name: string");
    for (bytes, expected) in [
        (&b"1,\"a\nb\"\r\n2x,c"[..], "3: column `id`: `2x` is not a valid int"),
        (b"1,a\n2147483648,b", "2: column `id`: `2147483648` is not a valid int"),
        (b"1,a\n\\N,b", r#"set `null_format = "\\N"`"#),
        (b"1,a\n2", "2: the record has 1 field, not 2: `2`"),
        (b"1,a\n2,b,c", "2: the record has 3 fields, not 2: `2,b,c`"),
        (b"1,a\n2,\"b\n3,c", "2: the quote that opens `\"b\\n3,c` is never closed"),
        (b"1,\"a\"b\"", "1: text follows the closing quote in `\"a\"b`"),
        (b"1,a\n2,caf\xe9", "2: `2,caf\u{fffd}` is not UTF-8 text (set `encoding`"),
        (b"1\ta\n", "set `field_delimiter = \"\\t\"`"),
        (b"\"1\";\"a\"\n", "set `field_delimiter = \";\"`"),
        (b"ID,Name\n1,a", "1: this line is a header, and would be read as a row (set `csv_use_"),
        (b"number,who\n1,a", "if this line is a header, set `csv_use_header_line = true`"),
    ] {
        let found = failure(bytes, &options);
        assert!(found.contains(expected), "{found}");
    }
}

#[test]
fn a_skipped_header_must_not_contradict_the_schema() {
    let skipping =
        |lines| ReadOptions { skip_lines: Some(lines), ..options(csv(), "a: string, b: string") };
    assert!(failure("b,a\n1,2", &skipping(1)).contains("has `a` as field 2"));
    assert_eq!(read("a,b\n1,2", &skipping(1)), ["1|2"]);
    assert_eq!(read("a,b", &skipping(0)), ["a|b"]);
}

#[test]
fn a_record_without_end_is_refused() {
    let decoder = DelimitedDecoder::new(Arc::new(options(csv(), "a: string")));
    let endless = Box::new(std::io::Read::chain(&b"first\n"[..], std::io::repeat(b',')));
    let limits = Limits { record_bytes: 1000, ..ROOMY };
    let bad = RowReader::open(endless, Box::new(decoder), limits).unwrap().read().unwrap_err();
    assert_eq!((bad.offset, bad.fault.code), (6, Code::LimitExceeded));
}

#[test]
fn strings_are_quoted_as_the_mode_says_and_never_break_a_record() {
    let (csv, text) =
        (options(csv(), "a: string, b: string"), options(text(), "a: string, b: string"));
    let table = strings(&[&["a", ""], &["x,y", "say \"hi\""]]);
    assert_eq!(
        write(&table, &csv, QuoteMode::Minimal).unwrap(),
        "a,\"\"\n\"x,y\",\"say \"\"hi\"\"\""
    );
    assert!(write(&table, &csv, QuoteMode::All).unwrap().starts_with("\"a\","));
    let refused = write(&table, &csv, QuoteMode::None).unwrap_err();
    assert_eq!(refused.message, "column `a`: `x,y` holds a delimiter of the file");
    assert!(write(&strings(&[&["a", "two\nlines"]]), &text, QuoteMode::Minimal).is_err());
}

#[test]
fn a_lone_null_is_still_a_row_of_csv() {
    let options = options(csv(), "a: int");
    let written = write(&vec![vec![Datum::Null]; 2], &options, QuoteMode::Minimal).unwrap();
    assert_eq!(read(&written, &options), ["null", "null"]);
}

fn sift(bytes: &[u8], options: &ReadOptions, limits: Limits) -> Result<Vec<String>, BadRecord> {
    let decoder = DelimitedDecoder::new(Arc::new(options.clone())).rejecting(true);
    sifted(bytes, decoder, &options.columns, limits)
}

#[test]
fn rejects_keep_their_place_and_line_among_the_good_rows() {
    let bytes = b"0\r\n\"a\r\nb\",1\r\nc,x\r\n\"5\" nail\",2\r\nd,3,more\r\n\xe9,4\r\ne,5";
    let expected = [
        "1: 0: the record has 1 field, not 2: `0`",
        "a\r\nb|1",
        "4: c,x: column `id`: `x` is not a valid int",
        "5: \"5\" nail\",2: text follows the closing quote in `\"5\" n`",
        "6: d,3,more: the record has 3 fields, not 2: `d,3,more`",
        "7: \u{fffd},4: `\u{fffd},4` is not UTF-8 text",
        "e|5",
    ];
    assert_eq!(sift(bytes, &options(csv(), "name: string, id: int"), ROOMY).unwrap(), expected);
}

#[test]
fn a_record_whose_end_is_unknown_or_a_wrong_delimiter_is_never_rejected() {
    let options = options(csv(), "id: int, name: string");
    for bytes in ["1,a\n2,\"b\n3,c", "1,a\n2,\"b\n3,\"c\"\n", "1;a\n2;b"] {
        assert!(sift(bytes.as_bytes(), &options, ROOMY).is_err(), "{bytes}");
    }
}

/// Reads the parts between cuts that are about `size` bytes apart, each with a reader of its own.
fn read_in_parts(bytes: &[u8], options: &ReadOptions, size: u64) -> Result<Table, BadRecord> {
    let source: Arc<dyn RandomAccess> = Arc::new(bytes.to_vec());
    let open = || {
        let decoder = Box::new(DelimitedDecoder::new(Arc::new(options.clone())));
        RowReader::open(Box::new(Cursor::new(bytes.to_vec())), decoder, ROOMY)
    };
    let (mut start, mut table) = (Some(open()?.offset()), Vec::new());
    while let Some(from) = start {
        start = options.dialect.cut_after(&source, from, from + size).unwrap();
        let mut reader = open()?;
        reader.jump(Box::new(RangeReader::new(&source, from..start.unwrap_or(u64::MAX))), from);
        table.extend(drain(&mut reader, &options.columns)?);
    }
    Ok(table)
}

fn dialects() -> impl Strategy<Value = Dialect> {
    let long = Dialect::records("||").fields(",,").quoted(b'"', None);
    prop::sample::select(vec![
        csv(),
        csv().quoted(b'"', Some(b'\\')),
        long,
        Dialect::records("\n").fields(","),
    ])
}

/// Mostly valid records of two fields, with line breaks in quotes and stray quotes outside them.
fn records(dialect: &Dialect) -> impl Strategy<Value = String> + use<> {
    let field = match (dialect.quote, dialect.escape) {
        (None, _) => "[a\"]{0,4}",
        (_, None) => "(a[a\"]{0,4})?|\"([a,|\r\n]|\"\"|\n,){0,12}\"",
        _ => "(a([a\"]|\\\\[\n,\\\\]){0,4})?|\"([a,\n]|\"\"|\\\\[\"\n]){0,12}\"",
    };
    let (between, end) =
        if dialect.record.is_some() { (",,", "\\|\\|") } else { (",", "\n|\r\n|\r|\n\n") };
    proptest::string::string_regex(&format!("(({field}){between}({field})({end})){{0,12}}"))
        .unwrap()
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn a_split_read_equals_a_whole_one(
        (dialect, file) in dialects().prop_flat_map(|dialect| (Just(dialect.clone()), records(&dialect))),
        size in 1..40_u64,
    ) {
        let options = ReadOptions { skip_lines: Some(0), ..options(dialect, "x: string, y: string") };
        let whole = read_within(file.as_bytes(), &options, ROOMY).unwrap();
        prop_assert_eq!(read_in_parts(file.as_bytes(), &options, size).unwrap(), whole.clone());
        let tight = Limits { batch_rows: 2, batch_bytes: 1, record_bytes: 64 + size as usize };
        prop_assert_eq!(read_within(file.as_bytes(), &options, tight).unwrap(), whole);
    }

    #[test]
    fn any_bytes_fail_or_read_alike_whole_and_split(dialect in dialects(), file in "([a\"\n\r|\\\\]|\"\n|,){0,60}", size in 1..20_u64) {
        let options = ReadOptions { skip_lines: Some(0), ..options(dialect, "x: string") };
        let whole = read_within(file.as_bytes(), &options, ROOMY).ok();
        prop_assert_eq!(read_in_parts(file.as_bytes(), &options, size).ok(), whole);
    }

    #[test]
    fn any_bytes_are_sifted_alike_in_batches_of_any_size(dialect in dialects(), file in "([a1\"\n\r|,]|1,a\n){0,40}", size in 0..40_usize) {
        let options = ReadOptions { skip_lines: Some(0), ..options(dialect, "x: int, y: string") };
        let tight = Limits { batch_rows: 1 + size % 3, batch_bytes: 1, record_bytes: 170 + size };
        let roomy = sift(file.as_bytes(), &options, ROOMY).ok();
        prop_assert_eq!(sift(file.as_bytes(), &options, tight).ok(), roomy);
    }

    #[test]
    fn any_byte_may_divide_fields_of_any_type(delimiter in "[ -!#-~]") {
        let (columns, table) = every_type();
        let dialect = Dialect::records("\n").fields(&delimiter).quoted(b'"', None);
        let read = (0..columns.len()).collect();
        let options = ReadOptions { columns, read, ..options(dialect, "x: int") };
        let in_commas = ReadOptions { dialect: csv(), ..options.clone() };
        let round_trip = |options: &ReadOptions| {
            shown(&read_within(write(&table, options, QuoteMode::Minimal).unwrap().as_bytes(), options, ROOMY).unwrap())
        };
        prop_assert_eq!(round_trip(&options), round_trip(&in_commas));
    }

    #[test]
    fn any_strings_read_back_or_are_refused(dialect in dialects(), values in prop::collection::vec("[a,|\"\r\n é]{1,5}", 6)) {
        prop_assume!(dialect.escape.is_none());
        let has_quotes = dialect.quote.is_some();
        let options = options(dialect, "x: string, y: string");
        let table: Table = values.chunks(2).map(|row| row.iter().cloned().map(Datum::String).collect()).collect();
        match write(&table, &options, QuoteMode::Minimal) {
            Ok(written) => prop_assert_eq!(read_within(written.as_bytes(), &options, ROOMY).unwrap(), table),
            Err(_) => prop_assert!(!has_quotes),
        }
    }
}

/// Reads in each way that a job may. Only a file without a bad record is accepted.
fn read_every_way(bytes: &[u8], options: &ReadOptions) -> Result<Table, BadRecord> {
    let tight = Limits { batch_rows: 2, batch_bytes: 64, record_bytes: 4096 };
    let _ =
        (sift(bytes, options, tight), read_in_parts(bytes, options, 40 + bytes.len() as u64 / 4));
    read_within(bytes, options, ROOMY)
}

fn withstands_every_type(dialect: Dialect) {
    let (columns, table) = every_type();
    let read = (0..columns.len()).collect();
    let options = ReadOptions { columns, read, ..options(dialect, "x: int") };
    let sample = write(&table, &options, QuoteMode::Minimal).unwrap();
    fuzz([sample], |bytes| read_every_way(bytes, &options));
}

#[test]
fn fuzz_csv() {
    withstands_every_type(csv());
}

#[test]
fn fuzz_text_files() {
    withstands_every_type(text());
}

#[test]
fn fuzz_headers_escapes_and_long_delimiters() {
    let long = Dialect::records("||").fields(",,").quoted(b'"', None);
    let all = [csv().quoted(b'"', Some(b'\\')), long].map(|dialect| ReadOptions {
        header: true,
        null: Some("NULL".to_owned()),
        ..options(dialect, "id: int, name: string")
    });
    let samples = [
        "\u{feff}name,other,id\r\n\"a\\\"\r\nb\",,1\r\nc\\,d,x,NULL\r\n",
        "id,,name||1,,\"a||\"\"b\"||2,,é||",
    ];
    fuzz(samples, |bytes| any_of(all.iter().map(|options| read_every_way(bytes, options))));
}
