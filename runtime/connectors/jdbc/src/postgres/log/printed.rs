//! Single values from the text that the server prints, under the settings that each session pins.
//!
//! Values and refusals are those of [`decode`](crate::postgres::decode).

use std::borrow::Cow;
use std::str::FromStr;

use seatunnel_api::Fault;
use seatunnel_api::arrow::datatypes::{ArrowNativeTypeOp, Decimal128Type, Decimal256Type};

use crate::dialect::ColumnBuilder;
use crate::postgres::decode::{self, decimal, malformed, text};
use crate::postgres::numeric::Misfit;
use crate::postgres::types::Kind;

const MICROS_PER_DAY: i128 = 86_400_000_000;

/// Adds a value to a column of the type that it is read as, or else adds nothing to it.
#[inline]
pub(super) fn value(kind: &Kind, bytes: &[u8], column: &mut ColumnBuilder) -> Result<(), Fault> {
    use ColumnBuilder as To;
    match (column, kind) {
        (To::Boolean(to), _) => to.append_value(boolean(bytes)?),
        (To::SmallInt(to), _) => to.append_value(integer(bytes)?),
        (To::Int(to), _) => to.append_value(integer(bytes)?),
        (To::BigInt(to), _) => to.append_value(integer(bytes)?),
        (To::Float(to), _) => to.append_value(float(bytes)?),
        (To::Double(to), _) => to.append_value(float(bytes)?),
        (To::Decimal128(to), Kind::Money(_)) => {
            to.append_value(money(bytes).ok_or_else(malformed)?)
        }
        (To::Decimal128(to), _) => {
            to.append_value(decimal::<Decimal128Type>(kind, |scale| number(bytes, scale))?);
        }
        (To::Decimal256(to), _) => {
            to.append_value(decimal::<Decimal256Type>(kind, |scale| number(bytes, scale))?);
        }
        (To::String(to), Kind::Bool) => {
            to.append_value(if boolean(bytes)? { "true" } else { "false" })
        }
        (To::String(to), _) => to.append_value(text(bytes)?),
        (To::Bytes(to), _) => to.append_value(unhex(bytes).ok_or_else(malformed)?),
        (To::Date(to), _) => to.append_value(match bytes {
            b"infinity" => i32::MAX,
            b"-infinity" => i32::MIN,
            _ => whole(bytes, |rest| date(rest)?.try_into().ok())?,
        }),
        (To::Time(to), _) => to.append_value(whole(bytes, clock)? * 1000),
        (To::Timestamp(to) | To::TimestampTz(to), _) => to.append_value(match bytes {
            b"infinity" => i64::MAX,
            b"-infinity" => i64::MIN,
            _ => {
                let micros = i64::try_from(whole(bytes, timestamp)?).ok();
                micros.filter(|micros| *micros < i64::MAX).ok_or_else(decode::too_late)?
            }
        }),
        (To::Array(to), Kind::Array(kind, _)) => {
            items(bytes, |item| {
                match item {
                    Some(item) => value(kind, item, &mut to.items)?,
                    None => to.items.append_null(),
                }
                Ok(())
            })?;
            to.end_array();
        }
        _ => return Err(malformed()),
    }
    Ok(())
}

/// The long spellings are those of a column's default.
fn boolean(bytes: &[u8]) -> Result<bool, Fault> {
    match bytes {
        b"t" | b"true" => Ok(true),
        b"f" | b"false" => Ok(false),
        _ => Err(malformed()),
    }
}

#[inline]
fn whole<T>(mut bytes: &[u8], read: impl FnOnce(&mut &[u8]) -> Option<T>) -> Result<T, Fault> {
    read(&mut bytes).filter(|_| bytes.is_empty()).ok_or_else(malformed)
}

#[inline]
fn skip(bytes: &mut &[u8], expected: u8) -> Option<()> {
    *bytes = bytes.strip_prefix(&[expected])?;
    Some(())
}

/// Takes from one to `most` digits, of which 19 fit.
#[inline]
fn digits(bytes: &mut &[u8], most: usize) -> Option<u64> {
    let (mut value, mut count) = (0, 0);
    for digit in bytes.iter().take(most).take_while(|byte| byte.is_ascii_digit()) {
        (value, count) = (value * 10 + u64::from(digit - b'0'), count + 1);
    }
    bytes.split_off(..count).filter(|_| count > 0).map(|_| value)
}

#[inline]
fn small(bytes: &mut &[u8], most: usize) -> Option<i64> {
    digits(bytes, most).map(u64::cast_signed)
}

#[inline]
fn integer<T: TryFrom<i128>>(bytes: &[u8]) -> Result<T, Fault> {
    whole(bytes, |rest| {
        let is_negative = skip(rest, b'-').is_some();
        let size = i128::from(digits(rest, 19)?);
        T::try_from(if is_negative { -size } else { size }).ok()
    })
}

fn float<T: FromStr>(bytes: &[u8]) -> Result<T, Fault> {
    text(bytes)?.parse().map_err(|_| malformed())
}

/// In any locale, the digits are those of the stored integer.
fn money(bytes: &[u8]) -> Option<i128> {
    let mut digits = bytes.iter().filter(|byte| byte.is_ascii_digit()).peekable();
    digits.peek()?;
    let size =
        digits.try_fold(0u64, |sum, digit| sum.checked_mul(10)?.checked_add((digit - b'0').into()));
    let sign = if bytes.contains(&b'-') || bytes.contains(&b'(') { -1 } else { 1 };
    Some(sign * i128::from(size?))
}

/// The value times ten to the power of `scale`.
fn number<T: ArrowNativeTypeOp>(mut bytes: &[u8], scale: u8) -> Result<T, Misfit> {
    // So many digits fit any `usize`.
    const STEP: usize = 9;
    let is_negative = skip(&mut bytes, b'-').is_some();
    if matches!(bytes, b"NaN" | b"Infinity") {
        return Err(Misfit::NotFinite);
    }
    let mut parts = bytes.splitn(2, |byte| *byte == b'.');
    let (integral, fraction) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    if integral.is_empty() || !integral.iter().chain(fraction).all(u8::is_ascii_digit) {
        return Err(Misfit::Malformed);
    }
    let (fraction, excess) = fraction.split_at(fraction.len().min(scale.into()));
    if excess.iter().any(|digit| *digit != b'0') {
        return Err(Misfit::TooManyDigits);
    }
    let zeros = [b'0'; 256].split_at(usize::from(scale) - fraction.len()).0;
    let mut value = T::ZERO;
    for group in [integral, fraction, zeros].into_iter().flat_map(|part| part.chunks(STEP)) {
        let part = group.iter().fold(0, |sum, digit| sum * 10 + usize::from(digit - b'0'));
        let shifted = value.mul_checked(T::usize_as(10usize.pow(group.len() as u32)));
        let sum = shifted.and_then(|shifted| shifted.add_checked(T::usize_as(part)));
        value = sum.map_err(|_| Misfit::TooManyDigits)?;
    }
    Ok(if is_negative { value.neg_wrapping() } else { value })
}

fn unhex(bytes: &[u8]) -> Option<Vec<u8>> {
    let (pairs, []) = bytes.strip_prefix(b"\\x")?.as_chunks::<2>() else { return None };
    let half = |digit: u8| char::from(digit).to_digit(16);
    let mut all = Vec::with_capacity(pairs.len());
    for [high, low] in pairs {
        all.push((half(*high)? << 4 | half(*low)?) as u8);
    }
    Some(all)
}

/// Takes a date from the front and its era from the end, and gives the days since 1970.
fn date(bytes: &mut &[u8]) -> Option<i64> {
    let before_christ = bytes.strip_suffix(b" BC");
    *bytes = before_christ.unwrap_or(bytes);
    let year = small(bytes, 7)?;
    let month = skip(bytes, b'-').and_then(|()| small(bytes, 2))?;
    let day = skip(bytes, b'-').and_then(|()| small(bytes, 2))?;
    // Years that start in March end with their leap day. Those of chrono do not reach as far.
    let year = if before_christ.is_some() { 1 - year } else { year } - i64::from(month <= 2);
    let leap_days = year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400);
    Some(year * 365 + leap_days + (153 * ((month + 9) % 12) + 2) / 5 + day - 719_469)
}

/// `HH[:MM[:SS[.ffffff]]]`, in microseconds.
fn clock(bytes: &mut &[u8]) -> Option<i64> {
    let mut seconds = small(bytes, 2)? * 3600;
    for unit in [60, 1] {
        if skip(bytes, b':').is_some() {
            seconds += small(bytes, 2)? * unit;
        }
    }
    if skip(bytes, b'.').is_none() {
        return Some(seconds * 1_000_000);
    }
    let before = bytes.len();
    let fraction = small(bytes, 6)?;
    Some(seconds * 1_000_000 + fraction * 10i64.pow(6 - (before - bytes.len()) as u32))
}

fn timestamp(bytes: &mut &[u8]) -> Option<i128> {
    let days = date(bytes)?;
    let time = if skip(bytes, b' ').is_some() { clock(bytes)? } else { 0 };
    let offset = match bytes.split_off_first() {
        None => 0,
        Some(b'+') => clock(bytes)?,
        Some(b'-') => -clock(bytes)?,
        Some(_) => return None,
    };
    Some(i128::from(days) * MICROS_PER_DAY + i128::from(time - offset))
}

/// Gives `each` the text of each item of an array.
pub(super) fn items(
    bytes: &[u8],
    mut each: impl FnMut(Option<&[u8]>) -> Result<(), Fault>,
) -> Result<(), Fault> {
    let start = bytes.iter().position(|byte| *byte == b'{').ok_or_else(malformed)?;
    let (bounds, braced) = bytes.split_at(start);
    let dimensions = braced.iter().take_while(|byte| **byte == b'{').count();
    if dimensions > 1 {
        return Err(decode::nested(dimensions));
    } else if let Some(bounds) = bounds.strip_prefix(b"[") {
        let first = bounds.split(|byte| *byte == b':').next().unwrap_or_default();
        return Err(decode::shifted(integer(first)?));
    }
    let inner = bytes.strip_prefix(b"{").and_then(|rest| rest.strip_suffix(b"}"));
    let mut rest = inner.ok_or_else(malformed)?;
    while !rest.is_empty() {
        if skip(&mut rest, b'"').is_some() {
            each(Some(&quoted(&mut rest).ok_or_else(malformed)?))?;
        } else {
            let length = memchr::memchr(b',', rest).unwrap_or(rest.len());
            each(rest.split_off(..length).filter(|item| *item != b"NULL"))?;
        }
        if !rest.is_empty() {
            skip(&mut rest, b',').ok_or_else(malformed)?;
        }
    }
    Ok(())
}

/// Takes an item up to its closing quote.
fn quoted<'a>(bytes: &mut &'a [u8]) -> Option<Cow<'a, [u8]>> {
    let mut item = Vec::new();
    loop {
        let plain = bytes.split_off(..memchr::memchr2(b'"', b'\\', bytes)?)?;
        let is_end = *bytes.split_off_first()? == b'"';
        if is_end && item.is_empty() {
            return Some(plain.into());
        }
        item.extend_from_slice(plain);
        if is_end {
            return Some(item.into());
        }
        item.push(*bytes.split_off_first()?);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use seatunnel_api::arrow::array::ArrayRef;
    use seatunnel_fuzz::{any_of, fuzz};

    use super::*;
    use crate::dialect::Cells;
    use crate::postgres::types::Currency;

    fn read(kind: &Kind, bytes: &[u8]) -> Result<ArrayRef, Fault> {
        let mut column = ColumnBuilder::new(&kind.decoded().unwrap(), 0)?;
        let outcome = value(kind, bytes, &mut column);
        let array = column.finish()?;
        assert_eq!(array.len(), usize::from(outcome.is_ok()));
        outcome.map(|()| array)
    }

    /// What the binary form gives must come back from the text that a sink would write for it.
    fn agrees(kind: &Kind, binary: &[u8]) {
        let mut column = ColumnBuilder::new(&kind.decoded().unwrap(), 0).unwrap();
        decode::value(kind, binary, &mut column).unwrap();
        let (array, mut text) = (column.finish().unwrap(), Vec::new());
        let batch = seatunnel_api::arrow::array::RecordBatch::try_from_iter([("a", array.clone())])
            .unwrap();
        crate::postgres::text::value(kind, &Cells::of_batch(&batch).unwrap()[0].0, 0, &mut text)
            .unwrap();
        assert_eq!(&read(kind, &text).unwrap(), &array, "{}", String::from_utf8_lossy(&text));
    }

    #[test]
    fn money_is_read_in_any_locale() {
        let read = ["-$1,234.50", "(1.234,50 €)", "1\u{202f}234,50 kr-", "¥123450", "$"]
            .map(|text| money(text.as_bytes()));
        assert_eq!(read, [Some(-123_450), Some(-123_450), Some(-123_450), Some(123_450), None]);
    }

    proptest! {
        #![proptest_config(super::super::seeded())]

        #[test]
        fn text_gives_what_the_binary_form_gives(
            days in -2_451_545..2_145_031_948i32,
            micros in -211_813_488_000_000_000..9_000_000_000_000_000_000i64,
            wide: i64,
            scale in 0..19u8,
            bytes: Vec<u8>,
        ) {
            agrees(&Kind::Date, &days.to_be_bytes());
            agrees(&Kind::Timestamp, &micros.to_be_bytes());
            agrees(&Kind::TimestampTz, &(micros / 50).to_be_bytes());
            agrees(&Kind::Time, &micros.rem_euclid(86_400_000_000).to_be_bytes());
            agrees(&Kind::Int8, &wide.to_be_bytes());
            agrees(&Kind::Bytea, &bytes);
            let mut binary = Vec::new();
            crate::postgres::numeric::encode(wide.into(), scale, &mut binary);
            for declared in [None, Some((19, scale.into())), Some((70, 40))] {
                agrees(&Kind::Numeric(declared), &binary);
            }
        }

        #[test]
        fn any_text_adds_one_value_or_none(text in r#"[-+0-9:. BC{}\[\]=,"\\xN]{0,24}|\{[0-9,"\\]{0,9}\}|[0-9]{1,90}"#) {
            let array = |kind| Kind::Array(Box::new(kind), 0);
            let money = Kind::Money(Currency { scale: 2, point: '.' });
            for kind in [
                Kind::Int2, Kind::Float4, Kind::Numeric(None), Kind::Numeric(Some((76, 2))), money, Kind::Bytea,
                Kind::Date, Kind::Time, Kind::TimestampTz, array(Kind::Text), array(Kind::Int4),
            ] {
                prop_assert!(read(&kind, text.as_bytes()).err().is_none_or(|fault| fault.hint.is_some()));
            }
        }
    }

    #[test]
    fn fuzz_printed_values() {
        let array = |kind| Kind::Array(Box::new(kind), 0);
        let kinds = [
            Kind::Int2,
            Kind::Int8,
            Kind::Float4,
            Kind::Numeric(None),
            Kind::Numeric(Some((76, 2))),
            Kind::Money(Currency { scale: 2, point: '.' }),
            Kind::Bytea,
            Kind::Date,
            Kind::Time,
            Kind::Timestamp,
            Kind::TimestampTz,
            array(Kind::Text),
            array(Kind::Int4),
        ];
        let samples = [
            "-32768",
            "12.50",
            "1.5e+10",
            "-$1,234.50",
            r"\x00ff",
            "0044-03-15 BC",
            "23:59:59.999999",
            "2024-01-31 09:30:05.25",
            "2024-01-31 09:30:05+05:45:10",
            "-infinity",
            r#"{a,NULL,"b\"\\ c"}"#,
            "[1:2]={1,2}",
        ];
        fuzz(samples, |text| any_of(kinds.iter().map(|kind| read(kind, text))));
    }
}
