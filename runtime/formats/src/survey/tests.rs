use proptest::prelude::*;
use seatunnel_api::Datum;
use seatunnel_fuzz::fuzz_text;

use super::*;
use crate::delimited::{DelimitedSurveyor, ReadOptions};
use crate::json::JsonSurveyor;
use crate::samples::*;
use crate::{BadRecord, Dialect};

fn csv(text: &str) -> Result<Survey, BadRecord> {
    let dialect = Dialect::records("\n").fields(",").quoted(b'"', None);
    let (columns, read, skip_lines, null, formats) = Default::default();
    let options = ReadOptions { dialect, columns, read, skip_lines, header: true, null, formats };
    let survey = SharedSurvey::default();
    decode(text.as_bytes(), DelimitedSurveyor::new(&options, false, survey.clone()), &[], ROOMY)?;
    Ok(survey.lock().clone())
}

fn json(text: &str, skips: bool) -> Result<Vec<Field>, BadRecord> {
    let (survey, formats) = (SharedSurvey::default(), TimeFormats::default());
    let surveyor = JsonSurveyor::new(Dialect::records("\n"), &formats, skips, survey.clone());
    decode(text.as_bytes(), surveyor, &[], ROOMY)?;
    Ok(survey.lock().columns())
}

fn type_of(values: &str) -> Type {
    csv(&format!("x\n{}", values.replace('|', "\n"))).unwrap().columns().remove(0).data_type
}

#[test]
fn a_type_holds_every_value_as_it_is_written() {
    for (values, expected) in [
        ("1|-20| 3 |0", "bigint"),
        ("1|007", "string"),
        ("1|+4930", "string"),
        ("1|12E3", "string"),
        ("1|9223372036854775808", "decimal(38,0)"),
        (&"9".repeat(39), "string"),
        ("1|2.50|0.125", "decimal(38,3)"),
        ("1.5|1.0E10|NaN", "double"),
        ("1.0E10|9007199254740993", "string"),
        ("1.0E999", "string"),
        ("1.|2", "string"),
        ("true|FALSE", "boolean"),
        ("true|1", "string"),
        ("2024-01-31", "date"),
        ("20240131", "bigint"),
        ("01/02/2024", "string"),
        ("2024-02-30", "string"),
        ("2024-01-31|2024-01-31 09:30:05.25", "timestamp"),
        ("2024-01-31 09:30:05.123456789", "string"),
        ("2024-01-31T09:30:05+08:00", "timestamp_tz"),
        ("09:30:05", "time"),
        ("\"\"", "string"),
    ] {
        assert_eq!(type_of(values), expected.parse().unwrap(), "{values}");
    }
}

#[test]
fn json_has_the_keys_of_every_line_and_keeps_strings() {
    let lines = r#"{"id": 1, "zip": "123", "at": "2024-01-31", "tags": [], "any": 1}
        {"id": 2.5, "tags": [{"a": 1}, {"b": true}], "any": [1], "none": null, "empty": {}}"#;
    let expected = "id: decimal(38,1), zip: string, at: date, tags: array<{a: bigint, b: boolean}>, \
                    any: string, none: string, empty: string";
    assert_eq!(json(lines, false).unwrap(), fields(expected));
}

#[test]
fn a_bad_line_of_json_fails_or_adds_nothing() {
    let lines = "{\"a\": 1}\n{\"a\": \"x\", \"b\": \n";
    assert_eq!(json(lines, false).unwrap_err().offset, 9);
    assert_eq!(json(lines, true).unwrap(), fields("a: bigint"));
}

#[test]
fn files_add_up_by_name_and_a_later_one_must_fit() {
    let mut all = csv("id,,name,\n1,x,a,").unwrap();
    all.add(csv("day,ID\n2024-01-31,1.5").unwrap(), true).unwrap();
    let columns = all.columns();
    assert_eq!(columns, fields("id: decimal(38,1), _column2: string, name: string, day: date"));
    let check = |text| {
        let survey = csv(text).unwrap();
        survey.check_fits(&columns, true).map(|others| others.join(",")).map_err(|f| f.message)
    };
    assert_eq!(check("name,Id\n7,2"), Ok(String::new()));
    assert!(check("id\n01").unwrap_err().starts_with("the column `id` is string, and decimal"));
    assert!(check("id\n1.25").is_err());
    assert_eq!(check("new\n1").unwrap(), "new");
}

#[test]
fn a_header_is_told_from_a_row_only_by_evidence() {
    let verdicts =
        ["id,name\n1,a", "1,a\n2,b", "a,b\nc,d"].map(|text| csv(text).unwrap().has_header());
    assert_eq!(verdicts, [Some(true), Some(false), None]);
    assert!(csv("id;name\n1;a").unwrap_err().fault.hint.unwrap().contains("field_delimiter"));
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn no_digit_is_lost_in_any_order(values in prop::collection::vec(r"-?[019]{1,22}(\.[019]{1,20})?", 1..4)) {
        let data_type = type_of(&values.join("|"));
        let reversed: Vec<_> = values.iter().rev().cloned().collect();
        prop_assert_eq!(&type_of(&reversed.join("|")), &data_type);
        let digits = |text: &str| match text.trim_start_matches('-') {
            text if text.contains('.') => text.trim_end_matches('0').trim_end_matches('.').to_owned(),
            text => text.to_owned(),
        };
        for value in values.iter().filter(|_| data_type != Type::Double) {
            let read = Datum::from_text(value, &data_type).unwrap().to_string();
            prop_assert_eq!(digits(&read), digits(value));
        }
    }
}

#[test]
fn fuzz_inference_from_csv() {
    let sample = "id,price,ratio,ok,day,at,name\n\
        1,2.50,1.0E10,true,2024-01-31,2024-01-31 09:30:05.25,\"a,b\"\n\
        -20,0.125,NaN,FALSE,2024-02-29,2024-01-31T09:30:05+01:00,007\n";
    fuzz_text([sample], |text| csv(text).map(|survey| survey.columns()));
}

#[test]
fn fuzz_inference_from_json() {
    let sample = r#"{"id": 1, "tags": [{"n": 1.5}], "at": "2024-01-31", "more": {"a": null}}
        {"id": 9223372036854775808, "tags": [], "ok": true, "more": {"a": [1e3], "b": "é"}}"#;
    fuzz_text([sample], |text| json(text, true).and(json(text, false)));
}
