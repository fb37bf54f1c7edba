//! The server's values as Arrow's, exactly or not at all.

use std::sync::atomic::{AtomicU64, Ordering};

use chrono::{Datelike, NaiveDate};
use mysql_async::Value;
use seatunnel_api::arrow::datatypes::i256;
use seatunnel_api::{Code, Decimal, Fault, Type};

use super::types::ZeroDates;
use crate::dialect::ColumnBuilder;

/// The days from the year 1 to 1970, as chrono counts them.
pub(super) const EPOCH_DAYS: i32 = 719_163;
pub(super) const DAY_MICROS: i64 = 86_400_000_000;

/// Appends the values of one column.
#[derive(Debug)]
pub(super) struct Decoder {
    data_type: Type,
    /// The least unscaled value that a narrow decimal cannot have.
    limit: u128,
    scale: u8,
    zero_dates: ZeroDates,
    replaced: AtomicU64,
}

fn integer<T: TryFrom<i64> + TryFrom<u64>>(value: &Value) -> Option<T> {
    match *value {
        Value::Int(number) => T::try_from(number).ok(),
        Value::UInt(number) => T::try_from(number).ok(),
        _ => None,
    }
}

fn micros(hours: u8, minutes: u8, seconds: u8, micros: u32) -> i64 {
    ((i64::from(hours) * 60 + i64::from(minutes)) * 60 + i64::from(seconds)) * 1_000_000
        + i64::from(micros)
}

/// The unscaled value of a decimal of up to 18 digits that is printed with just `scale` places.
fn short_decimal(text: &[u8], scale: u8) -> Option<i64> {
    let digits = text.strip_prefix(b"-").unwrap_or(text);
    let (whole, fraction) = digits.split_at(digits.len().checked_sub(scale.into())?);
    let whole = if scale == 0 { whole } else { whole.strip_suffix(b".")? };
    if whole.len() + fraction.len() > 18 {
        return None;
    }
    let push =
        |sum: i64, byte: &u8| byte.is_ascii_digit().then(|| sum * 10 + i64::from(byte - b'0'));
    let unscaled = fraction.iter().try_fold(whole.iter().try_fold(0, push)?, push)?;
    Some(if digits.len() < text.len() { -unscaled } else { unscaled })
}

impl Decoder {
    pub(super) fn new(data_type: &Type, zero_dates: ZeroDates) -> Self {
        let (whole, scale) = data_type.exact_digits().unwrap_or_default();
        let limit = 10_u128.saturating_pow(u32::from(whole) + u32::from(scale));
        Self { data_type: data_type.clone(), limit, scale, zero_dates, replaced: 0.into() }
    }

    /// How many dates have been replaced under the policy for zero dates.
    pub(super) fn replaced(&self) -> u64 {
        self.replaced.load(Ordering::Relaxed)
    }

    /// Appends `value`, or nothing if it fails. Text must be in UTF-8.
    #[inline]
    pub(super) fn append(&self, to: &mut ColumnBuilder, value: &Value) -> Result<(), Fault> {
        match self.try_append(to, value) {
            Some(()) => Ok(()),
            None => Err(self.refusal(value)),
        }
    }

    #[inline]
    fn try_append(&self, to: &mut ColumnBuilder, value: &Value) -> Option<()> {
        use ColumnBuilder as To;
        match (to, value) {
            (to, Value::NULL) => to.append_null(),
            (To::Boolean(to), Value::Bytes(bits)) => match bits[..] {
                [bit @ (0 | 1)] => to.append_value(bit == 1),
                _ => return None,
            },
            (To::Boolean(to), _) => to.append_value(integer::<u8>(value).filter(|n| *n < 2)? == 1),
            (To::TinyInt(to), _) => to.append_value(integer(value)?),
            (To::SmallInt(to), _) => to.append_value(integer(value)?),
            (To::Int(to), _) => to.append_value(integer(value)?),
            (To::BigInt(to), _) => to.append_value(integer(value)?),
            (To::Float(to), Value::Float(number)) => to.append_value(*number),
            (To::Double(to), Value::Double(number)) => to.append_value(*number),
            (To::Decimal128(to), _) => to.append_value(self.narrow_decimal(value)?),
            (To::Decimal256(to), Value::Bytes(text)) => to.append_value(self.decimal(text)?),
            (To::String(to), Value::Bytes(text)) => {
                to.append_value(simdutf8::basic::from_utf8(text).ok()?);
            }
            (To::Bytes(to), Value::Bytes(bytes)) => to.append_value(bytes),
            (To::Date(to), &Value::Date(year, month, day, 0, 0, 0, 0)) => {
                to.append_option(self.days(year, month, day)?);
            }
            (To::Timestamp(to), &Value::Date(year, month, day, h, m, s, fraction)) => {
                let days = self.days(year, month, day)?.map(i64::from);
                to.append_option(days.map(|days| days * DAY_MICROS + micros(h, m, s, fraction)));
            }
            (To::Time(to), &Value::Time(false, 0, h @ ..24, m, s, fraction)) => {
                to.append_value(micros(h, m, s, fraction) * 1000);
            }
            _ => return None,
        }
        Some(())
    }

    fn narrow_decimal(&self, value: &Value) -> Option<i128> {
        let unscaled = match value {
            Value::Bytes(text) => match short_decimal(text, self.scale) {
                Some(unscaled) => unscaled.into(),
                None => self.decimal(text)?.to_i128()?,
            },
            _ => integer::<i128>(value).filter(|_| self.scale == 0)?,
        };
        (unscaled.unsigned_abs() < self.limit).then_some(unscaled)
    }

    fn decimal(&self, text: &[u8]) -> Option<i256> {
        let Type::Decimal { precision, scale } = self.data_type else { return None };
        let decimal: Decimal = str::from_utf8(text).ok()?.parse().ok()?;
        Some(decimal.fit(precision, scale).ok().filter(|_| decimal.scale <= scale)?.unscaled)
    }

    /// The days since 1970, or the null that takes their place.
    #[inline]
    fn days(&self, year: u16, month: u8, day: u8) -> Option<Option<i32>> {
        let days = |year: u16, month: u8, day: u8| {
            let date = NaiveDate::from_ymd_opt(year.into(), month.into(), day.into())?;
            Some(date.num_days_from_ce() - EPOCH_DAYS)
        };
        if let Some(days) = days(year, month, day) {
            return Some(Some(days));
        }
        self.replaced.fetch_add(1, Ordering::Relaxed);
        match self.zero_dates {
            ZeroDates::Fail => None,
            ZeroDates::Null => Some(None),
            ZeroDates::Round => days(year.max(1), month.max(1), day.max(1)).map(Some),
        }
    }

    #[cold]
    pub(super) fn refusal(&self, value: &Value) -> Fault {
        match (&self.data_type, value) {
            (Type::Boolean, Value::Int(number)) => {
                Fault::bad_data(format!("{number} in a tinyint(1) is neither true nor false")).hint(
                    "set `int_type_narrowing = false`, or add tinyInt1isBit=false to the URL, \
                     to read such columns as numbers",
                )
            }
            (Type::Date, Value::Date(year, month, day, 0, 0, 0, 0))
            | (Type::Timestamp, Value::Date(year, month, day, ..)) => Fault::bad_data(format!(
                "{year:04}-{month:02}-{day:02} is not a date"
            ))
            .hint("add zeroDateTimeBehavior=convertToNull to the URL to read such dates as null"),
            (Type::Time, &Value::Time(negative, days, hours, minutes, seconds, _)) => {
                let sign = if negative { "-" } else { "" };
                let hours = u64::from(days) * 24 + u64::from(hours);
                let time = format!("{sign}{hours:02}:{minutes:02}:{seconds:02}");
                Fault::bad_data(format!("{time} is not a time of day")).hint(
                    "use a `query` that casts the column to char; a time column takes that text back",
                )
            }
            (Type::String, Value::Bytes(_)) => Fault::bad_data("the text is not valid UTF-8")
                .hint("repair the value, or use a `query` that casts the column to binary"),
            (data_type, _) => Fault::new(
                Code::SchemaMismatch,
                format!("the value is not of the type {data_type}"),
            )
            .hint("if the column was altered while the job ran, run the job again"),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use seatunnel_api::Datum;
    use seatunnel_fuzz::{any_of, fuzz};

    use super::*;

    fn decode(data_type: &str, zero_dates: ZeroDates, value: &Value) -> Result<Datum, Fault> {
        let data_type: Type = data_type.parse().unwrap();
        let mut column = ColumnBuilder::new(&data_type, 1)?;
        Decoder::new(&data_type, zero_dates).append(&mut column, value)?;
        Datum::from_array(&column.finish()?, &data_type, 0)
    }

    #[test]
    fn rounding_raises_only_the_parts_that_are_zero() {
        let round = |y, m, d| decode("date", ZeroDates::Round, &Value::Date(y, m, d, 0, 0, 0, 0));
        assert_eq!(round(0, 0, 0).unwrap().to_string(), "0001-01-01");
        assert_eq!(round(2024, 5, 0).unwrap().to_string(), "2024-05-01");
        assert_eq!(round(2024, 2, 31).unwrap_err().message, "2024-02-31 is not a date");
    }

    #[test]
    fn a_value_from_a_column_that_has_grown_is_refused() {
        let text = |text: &str| Value::Bytes(text.into());
        let cases = [
            ("decimal(4,2)", text("100.00")),
            ("decimal(4,2)", text("1.005")),
            ("smallint", Value::Int(40_000)),
            ("float", Value::Double(0.1)),
            ("date", Value::Date(2024, 1, 31, 9, 0, 0, 0)),
        ];
        for (data_type, value) in cases {
            let fault = decode(data_type, ZeroDates::Null, &value).unwrap_err();
            assert_eq!(fault.code, Code::SchemaMismatch, "{value:?}");
        }
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

        #[test]
        fn decimals_keep_every_digit(text in "-?[0-9]{1,30}\\.[0-9]{4}") {
            for data_type in ["decimal(38,4)", "decimal(65,4)"] {
                let value = Value::Bytes(text.clone().into());
                let decoded = decode(data_type, ZeroDates::Fail, &value).unwrap();
                prop_assert_eq!(decoded, Datum::Decimal(text.parse().unwrap()));
            }
        }
    }

    #[test]
    fn fuzz_values_sent_as_bytes() {
        let types = ["decimal(4,2)", "decimal(18,0)", "decimal(38,4)", "decimal(65,4)", "boolean"];
        let samples = ["-12.50", "999999999999999999", "123456789012345678901234.5678", "\u{1}"];
        fuzz(samples, |bytes| {
            let value = Value::Bytes(bytes.to_vec());
            any_of(types.map(|data_type| decode(data_type, ZeroDates::Fail, &value)))
        });
    }
}
