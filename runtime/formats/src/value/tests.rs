//! The quick paths are held to `Datum`, which is the definition.

use proptest::prelude::*;
use seatunnel_api::options::FromNode;
use seatunnel_api::{Datum, Field, Node};

use super::*;
use crate::samples::{fields, seeded, to_rows, to_table};

fn read(text: &str, column: &[Field], formats: &TimeFormats) -> Option<Datum> {
    let mut builders = [Builder::new(&column[0].data_type, formats)];
    builders[0].push_text(text.as_bytes()).ok()?;
    Some(to_table(column, &finish_all(&mut builders, 1).unwrap()).remove(0).remove(0))
}

fn print(value: Datum, column: &[Field], formats: &TimeFormats) -> String {
    let (rows, mut out) = (to_rows(column, &vec![vec![value]]), Vec::new());
    View::of_all(&rows.columns, column, formats).unwrap()[0].print(0, b' ', &mut out).unwrap();
    String::from_utf8(out).unwrap()
}

fn assert_reads_as_datum_does(text: &str, types: &[&str]) {
    for name in types {
        let column = fields(&format!("x: {name}"));
        let expected = Datum::from_text(text, &column[0].data_type).ok();
        let found = read(text, &column, &TimeFormats::default());
        assert_eq!(format!("{found:?}"), format!("{expected:?}"), "`{text}` as {name}");

        let mut builders = [Builder::new(&column[0].data_type, &TimeFormats::default())];
        let taken = builders[0].push_run([text.as_bytes(); 2].into_iter());
        for row in to_table(&column, &finish_all(&mut builders, taken).unwrap()) {
            assert_eq!(format!("{:?}", row.first()), format!("{expected:?}"), "a run of `{text}`");
        }
    }
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn numbers_are_read_as_datum_reads_them(text in "[-+ ]?([0-9]{0,4}|[089]{0,21})(\\.([0-9]{0,3}|[059]{0,21}))?([eE]-?[0-9]{0,3})?") {
        let types = ["tinyint", "int", "bigint", "float", "double", "decimal(5,2)", "decimal(38,18)", "decimal(38,38)"];
        assert_reads_as_datum_does(&text, &types);
    }

    #[test]
    fn dates_and_times_are_read_as_datum_reads_them(
        date in "[019][09][0-9]{2}[-/][01][0-3]-[0-3][019]",
        time in "[0-2][034]:[056][09]:[056][09](\\.[0-9]{0,3}0{0,7})?",
    ) {
        for text in [format!("{date} {time}"), format!("{date}T{time}"), date, time] {
            assert_reads_as_datum_does(&text, &["date", "time", "timestamp"]);
        }
    }

    #[test]
    fn numbers_are_printed_as_java_prints_them(any_double: f64, small in -2e7..2e7_f64, exponent in 0..12, digits: i64) {
        let decimal = Datum::from_text(&format!("{digits}e-{}", exponent * 2), &"decimal(38,19)".parse().unwrap());
        let small = small / 10_f64.powi(exponent);
        for (name, value) in [
            ("double", Datum::Double(any_double)),
            ("double", Datum::Double(small)),
            ("decimal(38,19)", decimal.unwrap()),
        ] {
            let column = fields(&format!("x: {name}"));
            prop_assert_eq!(print(value.clone(), &column, &TimeFormats::default()), value.to_string());
        }
        // Two shortest spellings of a float can be equally near, so only its value is compared.
        let text = print(Datum::Float(small as f32), &fields("x: float"), &TimeFormats::default());
        prop_assert_eq!((text.parse(), text.len()), (Ok(small as f32), Datum::Float(small as f32).to_string().len()));
    }
}

#[test]
fn a_pattern_is_followed_and_never_moves_a_day() {
    let written =
        serde_json::json!({"date_format": "dd.MM.yyyy", "datetime_format": "yyyy/MM/dd HH:mm:ss"});
    let formats = TimeFormats::from_node(&Node::from(written)).unwrap();
    let (date, timestamp) = (fields("x: date"), fields("x: timestamp"));
    let day = read("01.02.2024", &date, &formats).unwrap();
    assert_eq!(day.to_string(), "2024-02-01");
    assert_eq!(print(day, &date, &formats), "01.02.2024");
    assert_eq!(read("31.02.2024", &date, &formats), None);
    let moment = read("2024-02-01T09:30:05", &timestamp, &formats).unwrap();
    assert_eq!(print(moment, &timestamp, &formats), "2024/02/01 09:30:05");
}

#[test]
fn every_day_of_every_kind_of_year_is_counted_as_chrono_counts_it() {
    for year in [0, 1900, 1969, 1970, 2000, 2023, 2024, 9999] {
        for (month, day) in (0..14).flat_map(|month| (0..33).map(move |day| (month, day))) {
            let expected = chrono::NaiveDate::from_ymd_opt(year, month, day);
            let text = format!("{year:04}-{month:02}-{day:02}");
            assert_eq!(parse::date(text.as_bytes()), expected.map(|d| d.to_epoch_days().into()));
        }
    }
}
