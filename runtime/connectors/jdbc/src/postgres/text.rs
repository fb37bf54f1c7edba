//! Single values into the text that the server parses.

use std::io::Write;

use chrono::{Datelike, NaiveDate};
use seatunnel_api::Fault;
use seatunnel_api::arrow::datatypes::i256;

use super::types::Kind;
use super::{encode, numeric};
use crate::dialect::Cells;

const MICROS_PER_DAY: i64 = 86_400_000_000;

pub(super) fn hex(byte: u8) -> [u8; 2] {
    [byte >> 4, byte & 15].map(|digit| b"0123456789abcdef"[usize::from(digit)])
}

fn integer(value: impl itoa::Integer, out: &mut Vec<u8>) {
    out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
}

/// `NaN`, `inf` and `-inf` are the server's spellings too.
fn float(value: impl ryu::Float, out: &mut Vec<u8>) {
    out.extend_from_slice(ryu::Buffer::new().format(value).as_bytes());
}

fn decimal((value, scale): (i256, u8), point: char, out: &mut Vec<u8>) {
    if value.is_negative() {
        out.push(b'-');
    }
    numeric::with_digits(value, |digits| {
        let (whole, fraction) = digits.split_at(digits.len().saturating_sub(scale.into()));
        out.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
        if scale > 0 {
            out.extend_from_slice(point.encode_utf8(&mut [0; 4]).as_bytes());
            out.resize(out.len() + usize::from(scale) - fraction.len(), b'0');
            out.extend_from_slice(fraction);
        }
    });
}

fn clock(micros: i64, out: &mut Vec<u8>) -> std::io::Result<()> {
    let (seconds, fraction) = (micros / 1_000_000, micros % 1_000_000);
    write!(out, "{:02}:{:02}:{:02}.{fraction:06}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}

/// A date, what `rest` adds, and the era.
fn dated(
    days: i64,
    out: &mut Vec<u8>,
    rest: impl FnOnce(&mut Vec<u8>) -> std::io::Result<()>,
) -> std::io::Result<()> {
    // The calendar repeats every 400 years, and the server's reaches further than chrono's.
    const CYCLE_DAYS: i64 = 146_097;
    let date = NaiveDate::from_epoch_days(days.rem_euclid(CYCLE_DAYS) as i32).unwrap_or_default();
    let year = i64::from(date.year()) + days.div_euclid(CYCLE_DAYS) * 400;
    let (year, era) = if year > 0 { (year, "") } else { (1 - year, " BC") };
    write!(out, "{year:04}-{:02}-{:02}", date.month(), date.day())?;
    rest(out)?;
    out.write_all(era.as_bytes())
}

fn timestamp(micros: i64, zone: &[u8], out: &mut Vec<u8>) -> std::io::Result<()> {
    match micros {
        i64::MAX => out.write_all(b"infinity"),
        i64::MIN => out.write_all(b"-infinity"),
        _ => dated(micros.div_euclid(MICROS_PER_DAY), out, |out| {
            out.push(b' ');
            clock(micros.rem_euclid(MICROS_PER_DAY), out)?;
            out.write_all(zone)
        }),
    }
}

/// Adds a value that is not null.
pub(super) fn value(
    kind: &Kind,
    cells: &Cells,
    row: usize,
    out: &mut Vec<u8>,
) -> Result<(), Fault> {
    let point = if let Kind::Money(currency) = kind { currency.point } else { '.' };
    match cells {
        Cells::Null => {}
        Cells::Boolean(all) => out.push(if all.value(row) { b't' } else { b'f' }),
        Cells::TinyInt(all) => integer(all[row], out),
        Cells::SmallInt(all) => integer(all[row], out),
        Cells::Int(all) => integer(all[row], out),
        Cells::BigInt(all) => integer(all[row], out),
        Cells::Float(all) => float(all[row], out),
        Cells::Double(all) => float(all[row], out),
        Cells::Decimal128(all, scale) => decimal(encode::shown(kind, all[row], *scale), point, out),
        Cells::Decimal256(all, scale) => decimal((all[row], *scale), point, out),
        Cells::String(all) => out.extend_from_slice(all.value(row).as_bytes()),
        Cells::Bytes(all) => {
            out.extend_from_slice(b"\\x");
            out.extend(all.value(row).iter().copied().flat_map(hex));
        }
        Cells::Date(all) => match all[row] {
            i32::MAX => out.extend_from_slice(b"infinity"),
            i32::MIN => out.extend_from_slice(b"-infinity"),
            days => dated(days.into(), out, |_| Ok(())).map_err(Fault::internal)?,
        },
        Cells::Time(all) => clock(all[row] / 1000, out).map_err(Fault::internal)?,
        Cells::Timestamp(all) => timestamp(all[row], b"", out).map_err(Fault::internal)?,
        Cells::TimestampTz(all) => timestamp(all[row], b"+00", out).map_err(Fault::internal)?,
        Cells::Array { offsets, items, item_nulls } => {
            let kind = if let Kind::Array(item, _) = kind { item } else { kind };
            let start = offsets[row] as usize;
            out.push(b'{');
            for at in start..offsets[row + 1] as usize {
                if at > start {
                    out.push(b',');
                }
                if item_nulls.as_ref().is_some_and(|nulls| nulls.is_null(at)) {
                    out.extend_from_slice(b"NULL");
                    continue;
                }
                out.push(b'"');
                let from = out.len();
                value(kind, items, at, out)?;
                escape(out, from, |byte| matches!(byte, b'"' | b'\\').then_some(byte));
                out.push(b'"');
            }
            out.push(b'}');
        }
    }
    Ok(())
}

/// From `from` on, puts a backslash and the byte that `escaped` gives in place of each that has one.
#[inline]
pub(super) fn escape(out: &mut Vec<u8>, from: usize, escaped: impl Fn(u8) -> Option<u8>) {
    let Some(first) = out[from..].iter().position(|byte| escaped(*byte).is_some()) else { return };
    for byte in out.split_off(from + first) {
        match escaped(byte) {
            Some(letter) => out.extend_from_slice(&[b'\\', letter]),
            None => out.push(byte),
        }
    }
}
