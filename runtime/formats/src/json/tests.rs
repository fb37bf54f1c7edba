use proptest::prelude::*;
use seatunnel_api::{Datum, Field, Node};
use seatunnel_fuzz::fuzz;
use serde_json::Value;

use super::*;
use crate::samples::*;
use crate::{BadRecord, Dialect, Encoder, TimeFormats};

fn read(text: &str, columns: &[Field]) -> Result<Table, BadRecord> {
    let all: Vec<usize> = (0..columns.len()).collect();
    let decoder = JsonDecoder::new(Dialect::records("\n"), columns, &all, &TimeFormats::default());
    decode(text.as_bytes(), decoder, columns, ROOMY)
}

fn write(table: &Table, columns: &[Field]) -> String {
    let mut out = Vec::new();
    JsonEncoder::new(columns.to_vec()).encode(&to_rows(columns, table), b"\n", &mut out).unwrap();
    String::from_utf8(out).unwrap()
}

#[test]
fn every_type_survives() {
    let (columns, table) = every_type();
    let written = write(&table, &columns);
    assert!(written.lines().all(|line| serde_json::from_str::<Value>(line).is_ok()));
    assert_eq!(shown(&read(&written, &columns).unwrap()), shown(&table));
}

#[test]
fn values_are_spelled_as_seatunnel_spells_them() {
    let columns =
        fields("a: timestamp, b: decimal(5,2), c: bytes, d: double, e: map<int,time>, f: int");
    let line = r#"{"a":"2024-01-31T09:30:00.25","b":1.50,"c":"AP8=","d":1.0E10,"e":{"1":"09:30:00"},"f":null}"#;
    assert_eq!(write(&read(line, &columns).unwrap(), &columns), line);
}

#[test]
fn keys_may_be_absent_extra_or_in_any_order() {
    let text = "\u{feff}{\"x\": [{}], \"name\": {\"a b\": [1, 2]}, \"id\": \"1\"}\r\n\r\n {}\n[3, \"\\ud83d\\ude00\"]";
    let table = read(text, &fields("id: int, name: string")).unwrap();
    assert_eq!(shown(&table), [r#"1|{"a b":[1,2]}"#, "null|null", "3|😀"]);
}

#[test]
fn a_bad_line_names_its_column_and_value() {
    let columns = fields("id: int, tags: array<{n: int}>");
    for (line, expected) in [
        (r#"{"id": 1.5}"#, "column `id`: `1.5` is not a valid int"),
        (r#"{"tags": [{"n": true}]}"#, "column `tags`: field `n`: `true` is not a valid int"),
        (r#"{"tags": "a"}"#, "column `tags`: `\"a\"` is not a valid array<{n: int}>"),
        (r#"{"id": 1, "id": 2}"#, "the key `id` appears twice"),
        (r#"{"ID": 1}"#, "the column `id` is written as `ID`"),
        (r#"{"id": 1} {"id": 2}"#, "JSON needs the end of the line in place of `{\"id\": 2}`"),
        (r#"[{"id": 1}]"#, "`[{\"id\": 1}]` is a JSON array"),
        ("{", "the line ends where JSON needs a key in double quotes"),
        (&format!("{{\"x\": {}", "[".repeat(100_000)), "the JSON is nested more than 128 deep"),
    ] {
        let bad = read(&format!("{{}}\n{line}\n"), &columns).unwrap_err();
        assert_eq!((bad.offset, bad.fault.message.as_str()), (3, expected));
    }
}

#[test]
fn a_rejected_line_leaves_no_part_of_itself() {
    let columns = fields("id: int, tags: array<{n: int}>");
    let lines =
        "{\"id\":1,\"tags\":[{\"n\":1},{\"n\":\"x\"}]}\n{\"tags\":[{\"n\":2}]}\r\n{\n{\"id\":3}";
    let decoder = JsonDecoder::new(Dialect::records("\n"), &columns, &[0, 1], &Default::default());
    let found = sifted(lines.as_bytes(), decoder.rejecting(true), &columns, ROOMY).unwrap();
    assert!(found[0].ends_with("column `tags`: field `n`: `x` is not a valid int"));
    assert_eq!([&found[1], &found[3]], ["null|[[2]]", "3|null"]);
    assert!(found[2].starts_with("3: {: the line ends"), "{found:?}");
}

/// Lines that mostly share their keys and blanks, with values that are usual, unusual or wrong.
fn alike_lines() -> impl Strategy<Value = Vec<String>> {
    let key = r#" ?"(n|x|s|b|raw|day|list|a_rather_long_name|N|other|\\u006e)" ?: ?"#;
    let value = r#"-?[0-9]{1,9}(\.[0-9]{1,2})?|-?[0-9]|[0-9]{1,2}|null|true|false|"[0-9]{1,2}"|"(AP8=|2024-02-(29|30)|é\\n|)"|\[1\]|[-+.0-9e]{1,4}|truer| 1 |"1|1:"#;
    let values = prop::collection::vec(value, 3);
    let line =
        (prop::bool::weighted(0.9), values, prop::sample::select(vec!["}", "}", "}", " }", ""]));
    let keys = prop::collection::vec(key, 0..4);
    ([keys.clone(), keys], prop::collection::vec(line, 1..24)).prop_map(|(keys, lines)| {
        let line = |(is_usual, values, end): (bool, Vec<String>, &str)| {
            let members = keys[usize::from(is_usual)].iter().zip(values);
            let members: Vec<_> = members.map(|(key, value)| format!("{key}{value}")).collect();
            format!("{{{}{end}", members.join(","))
        };
        lines.into_iter().map(line).collect()
    })
}

proptest! {
    #![proptest_config(seeded(1000))]

    /// A decoder's first line is always the general parser's.
    #[test]
    fn a_line_reads_the_same_after_others_as_alone(lines in alike_lines()) {
        let columns = fields(
            "n: int, x: double, s: string, b: boolean, raw: bytes, day: date, list: array<int>, \
             a_rather_long_name: decimal(9,2)",
        );
        let all: Vec<usize> = (0..columns.len()).collect();
        let sift = |text: &str| {
            let decoder = JsonDecoder::new(Dialect::records("\n"), &columns, &all, &Default::default());
            let found = sifted(text.as_bytes(), decoder.rejecting(true), &columns, ROOMY).unwrap();
            let unnumbered = |row: String| row.split_once(": {").map_or(&*row, |(_, rest)| rest).to_owned();
            found.into_iter().map(unnumbered).collect::<Vec<_>>()
        };
        let alone: Vec<String> = lines.iter().flat_map(|line| sift(line)).collect();
        prop_assert_eq!(sift(&lines.join("\n")), alone);
    }

    #[test]
    fn a_value_is_valid_when_serde_json_says_so(
        value in r#"([\[\]{},: ]|"a":|"\\[n"u]"|"\\u(00e9|d83d)"|-?[12](\.5)?(e1)?|null|tru|"é"){1,6}"#,
    ) {
        let line = format!("{{\"x\": {value}}}");
        let expected = serde_json::from_str::<Value>(&line).is_ok();
        prop_assert_eq!(read(&line, &fields("other: int")).is_ok(), expected);
    }

    #[test]
    fn nested_values_are_read_as_datum_reads_them(
        rows in prop::collection::vec(prop::option::of((any::<Option<i64>>(), "(?s).{0,20}")), 0..4),
    ) {
        let columns = fields("x: array<{n: bigint, s: string}>");
        let json = serde_json::json!(rows);
        let table = vec![vec![Datum::from_node(&Node::from(json.clone()), &columns[0].data_type).unwrap()]];
        prop_assert_eq!(&read(&format!("{{\"x\": {json}}}"), &columns).unwrap(), &table);
        prop_assert_eq!(read(&write(&table, &columns), &columns).unwrap(), table);
    }
}

#[test]
fn fuzz_json_lines() {
    let (columns, table) = every_type();
    let all: Vec<usize> = (0..columns.len()).collect();
    let decoder =
        || JsonDecoder::new(Dialect::records("\n"), &columns, &all, &TimeFormats::default());
    let loose = "\u{feff}{\"x\": [{}], \"c12\": \"\\ud83d\\ude00\", \"c4\": \"1\"}\r\n\r\n {}\n";
    fuzz([write(&table, &columns), loose.to_owned()], |bytes| {
        let _ = sifted(bytes, decoder().rejecting(true), &columns, ROOMY);
        decode(bytes, decoder(), &columns, ROOMY)
    });
}
