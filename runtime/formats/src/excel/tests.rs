use std::io::{Cursor, Write};
use std::sync::Arc;

use calamine::{Data, Reader};
use proptest::prelude::*;
use seatunnel_api::{Code, Datum, Fault, Field};
use seatunnel_fuzz::{any_of, fuzz};
use zip::write::SimpleFileOptions;

use super::serial::Meaning;
use super::*;
use crate::record_samples::*;
use crate::samples::*;
use crate::{Limits, RecordReader};

const XLS: &[u8] = include_bytes!("../../tests/fixtures/xlwt.xls");

fn by_header() -> ReadOptions {
    ReadOptions { header: true, delimiter: ";".to_owned(), ..ReadOptions::default() }
}

fn write(columns: &[Field], table: &Table, options: WriteOptions) -> Result<Vec<u8>, Fault> {
    let (options, mut bytes) = (WriteOptions { delimiter: ";".to_owned(), ..options }, Vec::new());
    write_all(ExcelWriter::new(&mut bytes, columns, &options)?, columns, &[table]).map(|()| bytes)
}

fn read(bytes: Vec<u8>, options: &ReadOptions, columns: &[Field]) -> Result<Vec<String>, Fault> {
    let (all, limits): (Vec<_>, _) =
        ((0..columns.len()).collect(), Limits { record_bytes: 100_000, ..ROOMY });
    read_all(ExcelReader::open(Arc::new(bytes), options, columns, &all, 0, limits)?, columns)
}

/// A file within a workbook: its name and its content.
type Part = (&'static str, Vec<u8>);

/// A workbook of one sheet, whose styles 1 to 3 are a date, a time and a duration.
fn workbook(properties: &str, strings: &str, rows: &[u8]) -> Vec<u8> {
    zipped(parts(properties, strings, rows))
}

fn parts(properties: &str, strings: &str, rows: &[u8]) -> [Part; 6] {
    let link =
        |kind, target| format!("<Relationship Id='{kind}' Type='x/{kind}' Target='{target}'/>");
    let links =
        [link("worksheet", "/s.xml"), link("sharedStrings", "../t.xml"), link("styles", "y.xml")];
    let book = format!(
        "<workbook><workbookPr {properties}/><sheet name='S' r:id='worksheet'/></workbook>"
    );
    let styles = "<s><numFmt numFmtId='164' formatCode='h:mm'/><cellStyleXfs><xf/></cellStyleXfs><cellXfs>\
        <xf/><xf numFmtId='14'/><xf numFmtId='164'/><xf numFmtId='46'/></cellXfs></s>";
    [
        ("_rels/.rels", link("officeDocument", "xl/b.xml").into()),
        ("xl/_rels/b.xml.rels", format!("<r>{}</r>", links.concat()).into()),
        ("xl/b.xml", book.into()),
        ("xl/y.xml", styles.into()),
        ("t.xml", format!("<sst>{strings}</sst>").into()),
        ("s.xml", [b"<worksheet><sheetData>", rows, b"</sheetData></worksheet>"].concat()),
    ]
}

fn zipped(parts: impl IntoIterator<Item = Part>) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in parts {
        archive.start_file(name, SimpleFileOptions::default()).unwrap();
        archive.write_all(&bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn read_cell(properties: &str, cell: &str, declared: &str) -> String {
    let strings =
        "<si><r><t>a</t></r><r><t> b_x000D__x005F_x0041_</t></r><rPh><t>no</t></rPh></si>";
    let bytes = workbook(properties, strings, format!("<row>{cell}</row>").as_bytes());
    let found = read(bytes, &ReadOptions::default(), &fields(&format!("x: {declared}"))).unwrap();
    found[0].replace("row 1 of the sheet `S`: column `x` (cell A1): ", "! ")
}

#[test]
fn every_type_survives() {
    let (columns, mut table) = every_type();
    // A row of nothing but nulls is a blank one.
    table[1][4] = Datum::Int(0);
    let bytes = write(&columns, &table, WriteOptions::default()).unwrap();
    assert_eq!(read(bytes, &by_header(), &columns).unwrap(), shown(&table));
}

#[test]
fn text_stays_text_and_so_does_what_a_number_would_alter() {
    let text = |text: &str| Data::String(text.to_owned());
    for (declared, value, expected) in [
        ("string", "=1+1", text("=1+1")),
        ("string", "007", text("007")),
        ("bigint", "999999999999999", Data::Float(999_999_999_999_999.0)),
        ("bigint", "9007199254740993", text("9007199254740993")),
        ("\"decimal(38,18)\"", "12.5", Data::Float(12.5)),
        ("\"decimal(38,18)\"", "1.000000000000000001", text("1.000000000000000001")),
        ("float", "0.1", Data::Float(0.1)),
        ("double", "NaN", text("NaN")),
        ("date", "1899-12-31", text("1899-12-31")),
        ("timestamp", "2024-01-31 09:30:05.000001", text("2024-01-31 09:30:05.000001")),
    ] {
        let columns = fields(&format!("x: {declared}"));
        let bytes = write(&columns, &table(&columns, &[value]), WriteOptions::default()).unwrap();
        let mut theirs = calamine::Xlsx::new(Cursor::new(bytes)).unwrap();
        assert_eq!(theirs.worksheet_range("Sheet1").unwrap()[(1, 0)], expected);
        assert!(theirs.worksheet_formula("Sheet1").unwrap().is_empty());
    }
}

#[test]
fn cells_are_read_as_they_are_meant() {
    for (cell, declared, expected) in [
        ("<c t='s'><v>0</v></c>", "string", "a b\r_x0041_"),
        ("<c t='inlineStr'><is><t> 7 </t></is></c>", "int", "7"),
        ("<c><v>1.2345678901E10</v></c>", "string", "12345678901"),
        ("<c><v>9007199254740993</v></c>", "bigint", "9007199254740993"),
        ("<c><v>0.10000000000000001</v></c>", "\"decimal(20,18)\"", "0.100000000000000000"),
        ("<c><v>1.5</v></c>", "int", "! `1.5` is not a valid int"),
        ("<c><v>1E19</v></c>", "bigint", "! `10000000000000000000` is not a valid bigint"),
        ("<c t='b'><v>1</v></c>", "string", "true"),
        ("<c><f>1+1</f><v>2</v></c>", "int", "2"),
        ("<c t='str'><f>A2</f><v>x</v></c>", "string", "x"),
        ("<c><f>1+1</f><v/></c>", "int", "! it holds a formula whose result was not saved"),
        ("<c t='e'><f>1/0</f><v>#DIV/0!</v></c>", "string", "! it holds the error `#DIV/0!`"),
        ("<c s='1'><v>45322</v></c>", "date", "2024-01-31"),
        ("<c s='1'><v>45322</v></c>", "string", "2024-01-31"),
        ("<c s='1'><v>45322.395891203705</v></c>", "timestamp", "2024-01-31T09:30:05"),
        ("<c s='1'><v>45322.5</v></c>", "date", "! `2024-01-31T12:00` is not a valid date"),
        ("<c s='1'><v>59</v></c>", "date", "1900-02-28"),
        ("<c s='1'><v>60</v></c>", "date", "! `60` is not a valid date"),
        ("<c s='1'><v>61</v></c>", "date", "1900-03-01"),
        ("<c s='2'><v>0.75</v></c>", "time", "18:00"),
        ("<c s='3'><v>1.5</v></c>", "double", "1.5"),
        ("<c><v>45322</v></c>", "date", "! `45322` is not a valid date"),
        ("<c t='d'><v>2024-01-31T00:00:00Z</v></c>", "date", "2024-01-31"),
        ("<c r='B1'><v>1</v></c>", "int", "null"),
    ] {
        assert_eq!(read_cell("", cell, declared), expected, "{cell}");
    }
    assert_eq!(read_cell("date1904='1'", "<c s='1'><v>43860</v></c>", "date"), "2024-01-31");
}

#[test]
fn a_number_format_tells_a_date_from_a_number() {
    for code in ["General", "0.00E+00", "#,##0 \"days\"", "[Red]0\\h", "_-* #,##0 [$kr.-406]", "@"]
    {
        assert_eq!(Meaning::of_format(code), Meaning::Number, "{code}");
    }
    for code in ["DD.MM.YYYY", "[$-409]h:mm AM/PM;@", "\"on\" yyyy"] {
        assert_eq!(Meaning::of_format(code), Meaning::Moment, "{code}");
    }
    assert_eq!(Meaning::of_format("[hh]:mm"), Meaning::Duration);
}

const TABLE: &[u8] = b"<row r='1'><c t='str'><v>Title</v></c></row>\
    <row r='3'><c t='str'><v>ID</v></c><c t='str'><v>day</v></c><c t='str'><v>code</v></c></row>\
    <row><c><v>1</v></c><c s='1'><v>45322</v></c><c t='str'><v>12</v></c></row>\
    <row r='6'><c s='1'/><c t='str'><f>Z1</f><v/></c></row>\
    <row r='9'><c><v>2</v></c></row><row><c><v>3</v></c></row>";

#[test]
fn columns_are_found_by_the_header_and_blank_rows_are_left_out() {
    let (bytes, options) = (workbook("", "", TABLE), ReadOptions { skip_rows: 2, ..by_header() });
    let found = survey(Arc::new(bytes.clone()), &options, ROOMY).unwrap().columns();
    assert_eq!(found, fields("ID: bigint, day: date, code: string"));
    let columns = fields("day: date, id: int");
    assert_eq!(
        read(bytes.clone(), &options, &columns).unwrap(),
        ["2024-01-31|1", "null|2", "null|3"]
    );
    assert_eq!(
        read(bytes.clone(), &options, &fields("no: int")).unwrap_err().code,
        Code::UnknownColumn
    );
    let merging = ReadOptions { may_lack: true, ..options.clone() };
    assert_eq!(read(bytes.clone(), &merging, &fields("no: int, id: int")).unwrap()[0], "null|1");
    let below_a_title = survey(Arc::new(bytes.clone()), &by_header(), ROOMY).unwrap_err();
    assert!(below_a_title.message.ends_with("the cell B3 lies beyond the header"));

    let limits = Limits { batch_rows: 1, ..ROOMY };
    let mut reader =
        ExcelReader::open(Arc::new(bytes), &options, &columns, &[1], 1, limits).unwrap();
    let rows = reader.read().unwrap().unwrap().rows;
    assert_eq!(
        (shown(&to_table(&columns[1..], &rows)), reader.position()),
        (vec!["2".to_owned()], 2)
    );
}

#[test]
fn further_rows_go_to_further_sheets_which_are_chosen_by_name() {
    let columns = fields("id: int");
    let options = WriteOptions {
        sheet: Some("Ids".to_owned()),
        sheet_rows: Some(2),
        ..WriteOptions::default()
    };
    let bytes = write(&columns, &table(&columns, &["1", "2", "3"]), options).unwrap();
    let sheet = |name: Option<&str>| {
        read(
            bytes.clone(),
            &ReadOptions { sheet: name.map(str::to_owned), ..by_header() },
            &columns,
        )
    };
    assert_eq!(sheet(None).unwrap(), ["1", "2"]);
    assert_eq!(sheet(Some("ids (2)")).unwrap(), ["3"]);
    assert_eq!(sheet(Some("Other")).unwrap_err().message, "it has no sheet `Other`");
}

#[test]
fn what_a_sheet_cannot_hold_is_refused() {
    let columns = fields("a: string");
    let long = write(&columns, &table(&columns, &[&"😀".repeat(16_384)]), WriteOptions::default());
    assert!(long.unwrap_err().message.ends_with("is longer than the 32767 characters of a cell"));
    let many = write(&[], &vec![Vec::new(); MOST_ROWS as usize + 1], WriteOptions::default());
    assert_eq!(many.unwrap_err().message, "a sheet holds 1048575 rows");
    assert!(check_sheet_name("a/b").is_err() && check_sheet_name(&"a".repeat(32)).is_err());
}

#[test]
fn what_inflates_beyond_the_limit_is_refused() {
    let (long, longer) = ("x".repeat(60_000), "x".repeat(300_000));
    for (strings, rows) in [
        ("<si/>".repeat(30_000), String::new()),
        (String::new(), format!("<row><c t='str'><v>{longer}</v></c></row>")),
        (
            format!("<si><t>{long}</t></si>"),
            format!("<row>{}</row>", "<c t='s'><v>0</v></c>".repeat(2)),
        ),
    ] {
        let bytes = workbook("", &strings, rows.as_bytes());
        assert!(bytes.len() < 5000);
        assert_eq!(
            read(bytes, &ReadOptions::default(), &[]).unwrap_err().code,
            Code::LimitExceeded
        );
    }
    let small = Limits { record_bytes: 1000, ..ROOMY };
    assert_eq!(
        survey(Arc::new(XLS.to_vec()), &by_header(), small).unwrap_err().code,
        Code::LimitExceeded
    );
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn any_text_is_read_as_it_was_written(text in "([ \t\r\n<&\u{1}\u{ffff}é😀=]|_x0041_|_x|0041_){1,8}") {
        let (columns, table) = (fields("a: string"), vec![vec![Datum::String(text.clone())]]);
        let bytes = write(&columns, &table, WriteOptions::default()).unwrap();
        prop_assert_eq!(read(bytes, &by_header(), &columns).unwrap(), [text]);
    }

    #[test]
    fn a_damaged_workbook_is_a_clean_error(damage in damage()) {
        let (columns, options) = (fields("a: string, b: date"), ReadOptions::default());
        let whole = workbook("", "", TABLE);
        if let Ok(found) = read(damage.done_to(&whole), &options, &columns) {
            prop_assert_eq!(found, read(whole.clone(), &options, &columns).unwrap());
        }
        for bytes in [damage.done_to(&whole), workbook("", "", &damage.done_to(TABLE)), damage.done_to(XLS)] {
            assert_clean(read(bytes, &options, &columns));
        }
    }
}

/// Reads a workbook with declared columns, and surveys it.
fn read_and_survey(bytes: &[u8]) -> Result<(), Vec<Fault>> {
    let columns = fields("a: \"decimal(9,2)\", b: timestamp, c: string");
    let surveyed = survey(Arc::new(bytes.to_vec()), &by_header(), ROOMY);
    let found = read(bytes.to_vec(), &ReadOptions::default(), &columns);
    any_of([surveyed.map(|survey| survey.columns().len()), found.map(|rows| rows.len())])
}

#[test]
fn fuzz_xlsx_archives() {
    fuzz([workbook("", "", TABLE)], read_and_survey);
}

#[test]
fn fuzz_xlsx_parts() {
    let strings = "<si><r><t>a</t></r><r><t> b_x000D_</t></r><rPh><t>no</t></rPh></si>";
    let cells = b"<row r='2'><c r='A2'><f>1+1</f><v>1.25E3</v></c><c s='2'><v>43860.75</v></c>\
        <c t='s'><v>0</v></c></row><row><c t='b'><v>1</v></c><c t='d'><v>2024-01-31T00:00:00Z</v></c>\
        <c t='inlineStr'><is><t>7</t></is></c></row><row><c s='3'><v>1.5</v></c><c t='e'><v>#N/A</v></c></row>";
    let names = parts("", "", b"").map(|(name, _)| name);
    // The parts are mutated as one text, and get their checksums afterwards.
    let samples = [parts("date1904='1'", strings, cells), parts("", "", TABLE)]
        .map(|sample| sample.map(|(_, content)| content).join(&b'\x1e'));
    fuzz(samples, |bytes| {
        let contents = bytes.split(|byte| *byte == b'\x1e').map(<[u8]>::to_vec);
        read_and_survey(&zipped(names.into_iter().zip(contents)))
    });
}

#[test]
fn fuzz_xls() {
    fuzz([XLS], read_and_survey);
}
