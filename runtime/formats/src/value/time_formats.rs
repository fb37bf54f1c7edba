//! The layouts of dates and times that a job asks for.

use chrono::{Datelike, NaiveDate, NaiveDateTime, Timelike};
use seatunnel_api::java::TimePattern;
use seatunnel_api::options::{Located, option};
use seatunnel_api::{Datum, Diagnostics, Fault, Type, options};

options! {
    /// Java patterns for dates and times. Without one, ISO 8601 is used and no digit is dropped.
    #[derive(Default)]
    pub struct TimeFormats {
        /// The Java pattern of dates, such as `dd.MM.yyyy`. By default `yyyy-MM-dd`; other
        /// layouts that start with the year are read too.
        pub date: Option<Located<TimePattern>> = option("date_format");
        /// The Java pattern of times. By default `HH:mm:ss`, and any fraction of a second.
        pub time: Option<Located<TimePattern>> = option("time_format");
        /// The Java pattern of timestamps. By default `yyyy-MM-dd HH:mm:ss`, and any fraction of
        /// a second; other layouts that start with the year are read too.
        pub timestamp: Option<Located<TimePattern>> = option("datetime_format");
    }
}

/// A value of a temporal type whose fields all differ.
fn sample(data_type: &Type) -> Datum {
    let day = NaiveDate::from_ymd_opt(2001, 2, 3).unwrap_or_default();
    let moment: NaiveDateTime = day.and_hms_opt(16, 5, 6).unwrap_or_default();
    match data_type {
        Type::Date => Datum::Date(day),
        Type::Time => Datum::Time(moment.time()),
        _ => Datum::Timestamp(moment),
    }
}

pub(super) fn format(pattern: &TimePattern, value: &Datum) -> Result<String, Fault> {
    let mut text = String::new();
    match *value {
        Datum::Date(date) => pattern.format_date(date, &mut text)?,
        Datum::Time(time) => pattern.format_time(time, &mut text)?,
        Datum::Timestamp(timestamp) => pattern.format_timestamp(timestamp, &mut text)?,
        _ => return Err(Fault::internal("a time pattern on another type")),
    }
    Ok(text)
}

pub(crate) fn parse(pattern: &TimePattern, text: &str, data_type: &Type) -> Result<Datum, Fault> {
    let text = text.trim();
    let (value, day) = match data_type {
        Type::Time => return pattern.parse_time(text).map(Datum::Time),
        Type::Date => pattern.parse_date(text).map(|date| (Datum::Date(date), date.day()))?,
        _ => pattern.parse_timestamp(text).map(|at| (Datum::Timestamp(at), at.day()))?,
    };
    // Java's rules turn 31 February into the month's last day, which the text does not hold.
    let moved = (28..31).contains(&day)
        && pattern.as_str().contains('d')
        && !text.contains(&day.to_string());
    let too_fine = matches!(value, Datum::Timestamp(at) if at.nanosecond() % 1000 != 0);
    if moved || too_fine {
        return Err(Fault::bad_data(format!("`{text}` is not a valid {data_type}"))
            .hint("give a day that exists, and at most six digits of a second"));
    }
    Ok(value)
}

impl TimeFormats {
    fn written(&self, data_type: &Type) -> Option<&Located<TimePattern>> {
        match data_type {
            Type::Date => self.date.as_ref(),
            Type::Time => self.time.as_ref(),
            Type::Timestamp => self.timestamp.as_ref(),
            _ => None,
        }
    }

    /// Reports each pattern that needs more than its type has, such as the hour of a date.
    pub fn check_for_writing(&self) -> Result<(), Diagnostics> {
        let checks = [Type::Date, Type::Time, Type::Timestamp].map(|data_type| {
            let Some(pattern) = self.written(&data_type) else { return Ok(()) };
            let text = format(pattern, &sample(&data_type));
            text.map(drop).map_err(|fault| fault.at(&pattern.location))
        });
        Diagnostics::gather(checks).map(drop)
    }

    pub(super) fn for_writing(&self, data_type: &Type) -> Option<&TimePattern> {
        self.written(data_type).map(|pattern| &pattern.value)
    }

    /// The pattern, unless the built-in layouts cover it: they are faster, and SeaTunnel too
    /// reads any of them whichever one the job names.
    pub(crate) fn for_reading(&self, data_type: &Type) -> Option<&TimePattern> {
        self.for_writing(data_type).filter(|pattern| {
            let value = sample(data_type);
            format(pattern, &value).and_then(|text| Datum::from_text(&text, data_type)) != Ok(value)
        })
    }
}

#[cfg(test)]
mod tests {
    use seatunnel_fuzz::{any_of, fuzz_text};

    use super::*;

    #[test]
    fn fuzz_values_in_time_formats() {
        let samples = [
            "dd.MM.yyyy\t 29.02.2024 ",
            "HH-mm-ss\t16-05-06",
            "dd/MM/yyyy HH:mm:ss.SSSSSS\t30/04/2024 23:59:59.000001",
        ];
        fuzz_text(samples, |input| {
            let (written, text) = input.split_once('\t').unwrap_or((input, ""));
            let pattern = TimePattern::new(written).map_err(|fault| vec![fault])?;
            any_of([Type::Date, Type::Time, Type::Timestamp].map(|data_type| {
                parse(&pattern, text, &data_type).map(|value| format(&pattern, &value))
            }))
        });
    }
}
