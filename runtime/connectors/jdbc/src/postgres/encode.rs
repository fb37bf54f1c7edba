//! Single values into their binary form.

use seatunnel_api::arrow::datatypes::i256;
use seatunnel_api::{Fault, capped};

use super::decode::{EPOCH_DAYS, EPOCH_MICROS};
use super::numeric;
use super::types::Kind;
use crate::dialect::Cells;

pub(super) const NULL: [u8; 4] = (-1i32).to_be_bytes();

#[cold]
fn out_of_range(what: &str) -> Fault {
    Fault::bad_data(format!("the value is out of the range of {what}"))
        .hint("correct it in the source, or write it to a wider column")
}

/// A decimal as it is written. A bare `numeric` sheds the zeros that reading one has added.
#[inline]
pub(super) fn shown(kind: &Kind, value: i128, scale: u8) -> (i256, u8) {
    let is_padded = matches!(kind, Kind::Numeric(None)) && scale == 18;
    let (value, scale) = if is_padded { numeric::trimmed(value, scale) } else { (value, scale) };
    (i256::from_i128(value), scale)
}

fn uuid(text: &str) -> Result<[u8; 16], Fault> {
    let bare = text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).unwrap_or(text);
    let mut digits = bare.bytes().filter(|byte| *byte != b'-');
    let parsed = digits.try_fold((0u128, 0usize), |(value, count), digit| {
        Some((value << 4 | u128::from(char::from(digit).to_digit(16)?), count + 1))
    });
    match parsed {
        Some((value, 32)) => Ok(value.to_be_bytes()),
        _ => Err(Fault::bad_data(format!("`{}` is not a UUID", capped(text, 60).escape_debug()))
            .hint("correct it in the source, or write it to a text column")),
    }
}

#[inline]
fn put<const N: usize>(bytes: [u8; N], out: &mut Vec<u8>) {
    out.extend_from_slice(&(N as u32).to_be_bytes());
    out.extend_from_slice(&bytes);
}

/// Puts the length of what `write` adds in front of it.
#[inline]
fn counted(
    out: &mut Vec<u8>,
    write: impl FnOnce(&mut Vec<u8>) -> Result<(), Fault>,
) -> Result<(), Fault> {
    let at = out.len();
    out.extend_from_slice(&NULL);
    write(out)?;
    let length = i32::try_from(out.len() - at - 4).map_err(|_| out_of_range("a field's size"))?;
    out[at..at + 4].copy_from_slice(&length.to_be_bytes());
    Ok(())
}

/// Adds the length and the bytes of a value that is not null, for a kind that
/// [takes it](Kind::takes_binary).
#[inline]
pub(super) fn value(
    kind: &Kind,
    cells: &Cells,
    row: usize,
    out: &mut Vec<u8>,
) -> Result<(), Fault> {
    let mut bytes = |version: &[u8], bytes: &[u8]| {
        counted(out, |out| {
            out.extend_from_slice(version);
            out.extend_from_slice(bytes);
            Ok(())
        })
    };
    let number = |(value, scale), out: &mut Vec<u8>| {
        counted(out, |out| {
            numeric::encode(value, scale, out);
            Ok(())
        })
    };
    match (cells, kind) {
        (Cells::String(all), Kind::Uuid) => put(uuid(all.value(row))?, out),
        (Cells::String(all), Kind::Jsonb) => bytes(&[1], all.value(row).as_bytes())?,
        (Cells::String(all), _) => bytes(&[], all.value(row).as_bytes())?,
        (Cells::Bytes(all), _) => bytes(&[], all.value(row))?,
        (Cells::Null, _) => out.extend_from_slice(&NULL),
        (Cells::Boolean(all), _) => put([all.value(row).into()], out),
        (Cells::TinyInt(all), _) => put(i16::from(all[row]).to_be_bytes(), out),
        (Cells::SmallInt(all), _) => put(all[row].to_be_bytes(), out),
        (Cells::Int(all), _) => put(all[row].to_be_bytes(), out),
        (Cells::BigInt(all), _) => put(all[row].to_be_bytes(), out),
        (Cells::Float(all), _) => put(all[row].to_be_bytes(), out),
        (Cells::Double(all), _) => put(all[row].to_be_bytes(), out),
        (Cells::Decimal128(all, _), Kind::Money(_)) => {
            put(i64::try_from(all[row]).map_err(|_| out_of_range("money"))?.to_be_bytes(), out);
        }
        (Cells::Decimal128(all, scale), _) => number(shown(kind, all[row], *scale), out)?,
        (Cells::Decimal256(all, scale), _) => number((all[row], *scale), out)?,
        (Cells::Date(all), _) => match all[row] {
            infinite @ (i32::MIN | i32::MAX) => put(infinite.to_be_bytes(), out),
            days if days > i32::MIN + EPOCH_DAYS => put((days - EPOCH_DAYS).to_be_bytes(), out),
            _ => return Err(out_of_range("date")),
        },
        (Cells::Time(all), _) => put((all[row] / 1000).to_be_bytes(), out),
        (Cells::Timestamp(all) | Cells::TimestampTz(all), _) => match all[row] {
            infinite @ (i64::MIN | i64::MAX) => put(infinite.to_be_bytes(), out),
            at if at > i64::MIN + EPOCH_MICROS => put((at - EPOCH_MICROS).to_be_bytes(), out),
            _ => return Err(out_of_range("timestamp")),
        },
        (Cells::Array { offsets, items, item_nulls }, Kind::Array(item, id)) => {
            counted(out, |out| {
                let (start, end) = (offsets[row].cast_unsigned(), offsets[row + 1].cast_unsigned());
                // One dimension, no flags, the items' type, their number, the first subscript.
                for field in [1, 0, *id, end - start, 1] {
                    out.extend_from_slice(&field.to_be_bytes());
                }
                for at in start as usize..end as usize {
                    match item_nulls {
                        Some(nulls) if nulls.is_null(at) => out.extend_from_slice(&NULL),
                        _ => value(item, items, at, out)?,
                    }
                }
                Ok(())
            })?;
        }
        (Cells::Array { .. }, _) => return Err(Fault::internal("an array for a plain column")),
    }
    Ok(())
}
