//! The notations that jobs are written in, against mutated text.

use chrono::{DateTime, FixedOffset};
use seatunnel_fuzz::{any_of, fuzz_text};

use crate::java::{Pattern, TimePattern};
use crate::{Changelog, Column, Datum, Fault, Redactor, Schema, Table, TablePath, TableText, Type};

/// Types, each with a value.
const VALUES: [(&str, &str); 18] = [
    ("boolean", "TRUE"),
    ("tinyint", "-128"),
    ("LONG", "12.0e3"),
    ("float", "3.4e38"),
    ("double", "-Infinity"),
    (" Decimal( 10 , 2 )", "-12.505"),
    ("decimal(76,38)", "1.5e-30"),
    ("bytes", "AP8="),
    ("date", "2024/2/29"),
    ("time", "09:30:00.000000001"),
    ("timestamp", "20240131093005"),
    ("timestamp_tz", "2024-01-31T09:30:05.25-03:30"),
    ("array<int>", "[1, null]"),
    ("map<int,array<string>>", r#"{"2": ["数"], "1": []}"#),
    (r#"{a = int, "b c": "decimal(3,1)" r {x = date}}"#, r#"{"a": 1, "r": ["2024-01-31"]}"#),
    ("binary_vector", "AQ=="),
    ("float16_vector", "[0.1, 65504]"),
    ("sparse_float_vector", r#"{"7": 0.5}"#),
];

/// The parts of a sample, which tabs divide.
fn parts<const N: usize>(sample: &str) -> [&str; N] {
    let mut parts = sample.splitn(N, '\t');
    std::array::from_fn(|_| parts.next().unwrap_or_default())
}

#[test]
fn fuzz_type_names() {
    fuzz_text(VALUES.map(|(name, _)| name), |text| {
        text.parse::<Type>().map(|parsed| (parsed.to_string(), parsed.to_arrow()))
    });
}

#[test]
fn fuzz_values_as_text() {
    let types = VALUES.map(|(name, _)| name.parse::<Type>().unwrap());
    fuzz_text(VALUES.map(|(_, text)| text), |text| {
        any_of(types.iter().map(|data_type| {
            let value = Datum::from_text(text, data_type)?;
            let _ = (value.to_string(), value.json(data_type).to_string());
            Datum::to_array(data_type, &[&value])
        }))
    });
}

#[test]
fn fuzz_java_regexes() {
    let samples = [
        [r"(?<x>a)\k<x>(b)?\21", r"${x}$2\$", "aabb1"],
        [r"[^\W\d]+?\s\h\R", "-", "1ab \u{a0}\r\n"],
        [r"\p{Alpha}+\p{Punct}\p{IsHan}", "$0", "ab$数"],
        [r"\Qa.[b\E{1,2}\0101\x42\x{43}\cA", "", "a.[bABC\u{1}"],
        [r"\uD83D\uDE00[\u4e00-\u4e0f]?", "é", "😀"],
        [r"[a-z&&[^b]]*+|[]a~&-]", "#", "bacb]"],
        [r"(?im)^(a(?-i)b)(?:c|d)$", "$1", "x\rAbC\n"],
        ["(?x) (?<=a) b (?!c) # note\n \\z", "y", "abcab"],
        [r"[,;]+", "|", "a,;b,"],
    ];
    fuzz_text(samples.map(|sample| sample.join("\t")), |sample| {
        let [written, replacement, text] = parts(sample);
        let pattern = Pattern::new(written)?;
        let _ = (pattern.captures(text), pattern.split(text, -1), pattern.matches(text));
        pattern.replace(text, replacement, true).map(drop)
    });
}

#[test]
fn fuzz_java_time_patterns() {
    let moment: DateTime<FixedOffset> = "2024-12-29T15:04:05.012345+05:30".parse().unwrap();
    let samples = [
        "yyyyMMddHHmmssSSS\t20240102030405678",
        "d MMM yy h:mm a\t2 Jan 99 12:30 AM",
        "yyyy-MM-dd['T'HH:mm]\t2023-02-28T03:04",
        "yyyy-DDD HH:mm\t2023-365 24:00",
        "YYYY-ww-e\t2025-01-1",
        "uuuu-MM-dd HHXXX\t2024-01-02 03+05:30",
        "yyyy-MM-dd HH z\t2024-01-02 03 GMT+08:00",
        "yyyy-MM-dd HH VV\t2024-01-02 03 America/New_York",
        "EEEE MMMM d y G QQQ W\tSunday December 29 2024 AD Q4 5",
        "yyyy-MM-dd ppH n O\t2024-12-29  3 12345000 GMT+5:30",
        "A\t54245012",
    ];
    fuzz_text(samples, |sample| {
        let [written, text] = parts(sample);
        let pattern = TimePattern::new(written).map_err(|fault| vec![fault])?;
        let _ = pattern.format_timestamp_tz(moment, &mut String::new());
        let mut out = String::new();
        any_of([
            pattern.parse_date(text).map(|read| pattern.format_date(read, &mut out)),
            pattern.parse_time(text).map(|read| pattern.format_time(read, &mut out)),
            pattern.parse_timestamp(text).map(|read| pattern.format_timestamp(read, &mut out)),
            pattern
                .parse_timestamp_tz(text)
                .map(|read| pattern.format_timestamp_tz(read, &mut out)),
        ])
    });
}

#[test]
fn fuzz_table_names_and_placeholders() {
    let samples = ["shop.public.items\t${database_name}_${table_name: t}/${primary_key}${other}"];
    fuzz_text(samples, |sample| {
        let [name, text] = parts(sample);
        let schema = Schema::new(vec![Column::new("id", Type::Int)]);
        let table = Table::new(TablePath::parse(name, true), schema, Changelog::INSERTS);
        table.map(|table| TableText::from(text).expand(&table))
    });
}

#[test]
fn fuzz_secrets_within_text() {
    let samples = [
        "jdbc:mysql://ops:p%40ss@db:3306/shop?user=a&password=hunter2;token=é",
        r#"a.PlainLoginModule required username="ops" password="hunter2";"#,
    ];
    fuzz_text(samples, |text| {
        let mut redactor = Redactor::default();
        redactor.add_inline(text);
        Ok::<_, Fault>((redactor.redact(text), redactor.overwrite(text)))
    });
}
