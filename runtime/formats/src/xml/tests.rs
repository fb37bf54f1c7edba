use std::io::{self, Cursor, Read};

use proptest::prelude::*;
use seatunnel_api::{Code, Datum, Fault, Field};
use seatunnel_fuzz::{any_of, fuzz};

use super::*;
use crate::record_samples::*;
use crate::samples::*;
use crate::{Charset, Encoder, Limits, RecordReader, TimeFormats};

fn options(attributes: bool) -> ReadOptions {
    let (row_tag, delimiter) = ("row".to_owned(), ";".to_owned());
    ReadOptions { row_tag, attributes, delimiter, ..ReadOptions::default() }
}

fn stream(bytes: impl AsRef<[u8]>) -> Box<dyn Read + Send> {
    Box::new(Cursor::new(bytes.as_ref().to_vec()))
}

fn read(
    bytes: impl AsRef<[u8]>,
    options: &ReadOptions,
    columns: &[Field],
) -> Result<Vec<String>, Fault> {
    let all: Vec<usize> = (0..columns.len()).collect();
    read_all(XmlReader::open(stream(bytes), options, columns, &all, 0, ROOMY)?, columns)
}

fn write(
    columns: &[Field],
    table: &Table,
    attributes: bool,
    charset: &str,
) -> Result<Vec<u8>, Fault> {
    let (charset, formats) = (Charset::named(charset).unwrap(), TimeFormats::default());
    let ReadOptions { row_tag, delimiter, .. } = options(attributes);
    let options = WriteOptions {
        root_tag: "all".to_owned(),
        row_tag,
        attributes,
        delimiter,
        charset,
        formats,
    };
    let encoder = XmlEncoder::new(columns.to_vec(), options)?;
    let mut text = encoder.head();
    encoder.encode(&to_rows(columns, table), b"", &mut text)?;
    text.extend(encoder.tail());
    Ok([charset.mark(), &charset.encode(&text)?].concat())
}

#[test]
fn every_type_survives_both_forms_in_any_encoding() {
    let (columns, table) = every_type();
    for charset in ["UTF-8", "UTF-16", "UTF-16LE", "GBK", "ISO-8859-1"] {
        for attributes in [false, true] {
            let bytes = write(&columns, &table, attributes, charset).unwrap();
            assert_eq!(
                read(bytes, &options(attributes), &columns).unwrap(),
                shown(&table),
                "{charset}"
            );
        }
    }
}

#[test]
fn a_row_is_divided_by_the_delimiter_unless_that_would_be_unclear() {
    let columns = fields("r: {a: int, b: string}");
    let table = table(&columns, &[r#"[1, "x"]"#, r#"[2, "y;z"]"#, "[3, null]"]);
    let text = String::from_utf8(write(&columns, &table, false, "UTF-8").unwrap()).unwrap();
    let values: Vec<&str> = text.lines().filter_map(|line| line.strip_prefix("\t\t")).collect();
    assert_eq!(values, ["<r>1;x</r>", r#"<r>{"a":2,"b":"y;z"}</r>"#, r#"<r>{"a":3,"b":null}</r>"#]);
    assert_eq!(read(text, &options(false), &columns).unwrap(), shown(&table));
}

#[test]
fn documents_are_read_as_people_write_them() {
    let columns = fields("id: int, name: string");
    for (document, expected) in [
        ("<a><b><row><name>x</name><other/><id> 1 </id></row></b></a>", "1|x"),
        ("<row xmlns='u'><id/><name/></row>", "null|"),
        ("<p:a xmlns:p='u'><p:row><p:id>1</p:id><name xsi:nil='true'/></p:row></p:a>", "1|null"),
        (
            "<row><name>a<![CDATA[<&>]]><!-- c -->&amp;&#233;&#x41;\r\n</name></row>",
            "null|a<&>&éA\n",
        ),
        ("\u{feff}<?xml version='1.0' encoding='latin1'?><row><name>é</name></row>", "null|é"),
        ("<?xml version='1.0' encoding='utf-16'?><row><name>é</name></row>", "null|é"),
        ("<!DOCTYPE row SYSTEM 'rows.dtd'><row><id>1</id></row>", "1|null"),
        ("<a><row/></a>", "null|null"),
    ] {
        assert_eq!(read(document, &options(false), &columns).unwrap(), [expected], "{document}");
    }
    let nested = "<row id='1'><row id='2' name='&lt;'/></row>";
    assert_eq!(read(nested, &options(true), &columns).unwrap(), ["1|null", "2|<"]);
    let by_path = ReadOptions { row_tag: "b/row".to_owned(), ..options(true) };
    assert_eq!(
        read("<a><row id='1'/><b><row id='2'/></b></a>", &by_path, &columns).unwrap(),
        ["2|null"]
    );
    assert!(read("<a><head><id>1</id></head></a>", &options(false), &columns).unwrap().is_empty());
}

#[test]
fn elements_within_a_field_are_its_parts() {
    let columns = fields("tags: \"array<int>\", home: {city: string}, more: \"map<string,int>\"");
    let document = "<row><tags> <t>1</t> <t>2</t> </tags><home><city>x</city></home><more><k>3</k></more></row>";
    assert_eq!(read(document, &options(false), &columns).unwrap(), ["[1, 2]|[x]|{k=3}"]);
}

#[test]
fn a_bad_row_is_told_by_its_line_and_costs_no_other() {
    let columns = fields("name: string, id: int");
    for (row, cause) in [
        ("<row><name>n</name><id>x</id></row>", "column `id`: `x` is not a valid int"),
        ("<row><id>1</id><id>2</id></row>", "the column `id` appears twice"),
        ("<row><name/><ID>1</ID></row>", "the column `id` is written as `ID`"),
        ("<row><name><b>x</b></name></row>", "column `name`: it holds elements, not text"),
        ("<row><name><b/>x</name></row>", "column `name`: it holds both text and elements"),
        ("<row id='1'/>", "the row has none of the columns among its child elements"),
        ("<row><id>1</id><row><id>2</id></row></row>", "the row holds another row"),
    ] {
        let document = format!("<a>\n<row><id>1</id></row>\n{row}\n<row><id>3</id></row></a>");
        let found = read(document, &options(false), &columns).unwrap();
        assert_eq!(found, ["null|1", &format!("line 3: {cause}"), "null|3"]);
    }
}

#[test]
fn a_document_that_cannot_be_read_as_it_is_meant_is_refused() {
    let cases: [(&[u8], &str); 9] = [
        (b"<a><row><id>1</id></row>", "it ends before its root element does"),
        (b"<a>\n<row><id>1</row></a>", "line 2: it cannot be read as XML"),
        (b"id,name\n1,x", "is outside every element"),
        (b"<row><id>&nbsp;</id></row>", "`&nbsp;` is unknown"),
        (b"<!DOCTYPE a [<!ENTITY b 'c'>]><row><id>&b;</id></row>", "defines entities"),
        (
            b"<!DOCTYPE a [<!ENTITY b SYSTEM 'other.txt'>]><row><id>&b;</id></row>",
            "defines entities",
        ),
        (b"<row><id>\xe9</id></row>", "it is not UTF-8 text"),
        (b"<?xml version='1.0' encoding='x'?><row/>", "its encoding `x` is unknown"),
        (b"<a><item><id>1</id></item></a>", "there is no element `row`"),
    ];
    for (document, cause) in cases {
        let fault = read(document, &options(false), &fields("id: string")).unwrap_err();
        assert!(fault.message.contains(cause) && fault.hint.is_some(), "{fault}");
    }
}

struct Endless(&'static [u8], usize);

impl Read for Endless {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        for byte in &mut *buffer {
            (*byte, self.1) = (self.0[self.1], (self.1 + 1) % self.0.len());
        }
        Ok(buffer.len())
    }
}

#[test]
fn what_has_no_end_is_refused_within_the_limit() {
    for (start, repeated) in [
        ("<a>", "x"),
        ("<a b='", "x"),
        ("<a><!--", "x"),
        ("", "<a>"),
        ("<row>", "<b/>"),
        ("<row><b>", "&lt;"),
    ] {
        let input = Box::new(stream(start).chain(Endless(repeated.as_bytes(), 0)));
        let limits = Limits { record_bytes: 5000, ..ROOMY };
        let mut reader = XmlReader::open(input, &options(false), &[], &[], 0, limits).unwrap();
        assert_eq!(reader.read().unwrap_err().code, Code::LimitExceeded, "{start}{repeated}");
    }
}

#[test]
fn chosen_columns_are_read_from_any_row_on() {
    let (document, declared) =
        ("<a><row a='x'/><row a='y' b='2'/><row c='' b='3'/></a>", fields("a: int, b: int"));
    let limits = Limits { batch_rows: 1, ..ROOMY };
    let mut reader =
        XmlReader::open(stream(document), &options(true), &declared, &[1], 1, limits).unwrap();
    let rows = reader.read().unwrap().unwrap().rows;
    assert_eq!(
        (shown(&to_table(&declared[1..], &rows)), reader.position()),
        (vec!["2".to_owned()], 2)
    );
    let found = columns(stream(document), &options(true), ROOMY).unwrap();
    assert_eq!(found, fields("a: string, b: string, c: string"));
}

#[test]
fn what_xml_cannot_hold_is_refused() {
    for name in ["", "a b", "1st", "a:b", "a><b", "xmlns"] {
        assert!(check_name(name).is_err(), "{name}");
    }
    assert_eq!((check_name("数量-2.a"), check_row_tag("p:a/b")), (Ok(()), Ok(())));
    assert!(check_row_tag("a[@b='c']").is_err());
    let columns = fields("a: string");
    let fault = write(&columns, &table(&columns, &["x\u{1}"]), false, "UTF-8").unwrap_err();
    assert_eq!(fault.message, "column `a`: `x\\u{1}` holds U+0001, which XML cannot hold");
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn any_text_is_read_as_it_was_written(text in "[ \t\r\n<>&\"'\\];é😀a\u{85}\u{2028}]{0,12}", attributes: bool) {
        let (columns, table) = (fields("a: string"), vec![vec![Datum::String(text.clone())]]);
        let bytes = write(&columns, &table, attributes, "UTF-8").unwrap();
        prop_assert_eq!(read(bytes, &options(attributes), &columns).unwrap(), [text]);
    }

    #[test]
    fn a_damaged_document_is_a_clean_error(damage in damage(), attributes: bool) {
        let (columns, table) = every_type();
        let bytes = damage.done_to(&write(&columns, &table, attributes, "UTF-8").unwrap());
        assert_clean(read(bytes, &options(attributes), &columns));
    }
}

#[test]
fn fuzz_xml() {
    let (declared, table) = every_type();
    let forms = [(false, "UTF-8"), (true, "UTF-8"), (true, "UTF-16")];
    let written =
        forms.map(|(attributes, charset)| write(&declared, &table, attributes, charset).unwrap());
    let by_hand = "<?xml version='1.0' encoding='latin1'?><!DOCTYPE a SYSTEM 'rows.dtd'>\
        <p:a xmlns:p='u'><p:row><c4 xsi:nil='true'/><c18> <t>1</t> <t>2</t> </c18>\
        <c12>a<![CDATA[<&>]]><!-- c -->&amp;&#233;&#x41;</c12>\
        <c20><a>2024-01-31</a><b><k>3</k></b></c20></p:row></p:a>";
    fuzz(written.into_iter().chain([by_hand.as_bytes().to_vec()]), |bytes| {
        let _ = columns(stream(bytes), &options(false), ROOMY);
        any_of([false, true].map(|attributes| read(bytes, &options(attributes), &declared)))
    });
}
