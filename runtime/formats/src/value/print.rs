//! The values of an Arrow array as text.

mod typed;

use std::io::Write;
use std::ops::Range;

use arrow::array::{Array, AsArray, BinaryArray, BooleanArray, StringArray};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{
    Date32Type, Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type,
    Int64Type, Time64NanosecondType, TimestampMicrosecondType,
};
use base64::Engine;
use chrono::{Datelike, NaiveDate};
use seatunnel_api::java::TimePattern;
use seatunnel_api::{Datum, Fault, Field, Type, VectorKind};

use super::{TimeFormats, time_formats};

const MICROS_PER_DAY: i64 = 86_400_000_000;

/// An array, cast down once so that each of its values is quick to print.
pub(crate) struct View<'a> {
    array: &'a dyn Array,
    data_type: &'a Type,
    nulls: Option<NullBuffer>,
    values: Values<'a>,
}

enum Values<'a> {
    Boolean(&'a BooleanArray),
    TinyInt(&'a [i8]),
    SmallInt(&'a [i16]),
    Int(&'a [i32]),
    BigInt(&'a [i64]),
    Float(&'a [f32]),
    Double(&'a [f64]),
    Decimal(&'a [i128], u8),
    String(&'a StringArray),
    Bytes(&'a BinaryArray),
    Date(&'a [i32]),
    Time(&'a [i64]),
    Timestamp(&'a [i64]),
    Patterned(&'a TimePattern),
    Rare,
    List(&'a [i32], Box<View<'a>>),
    Map(&'a [i32], Box<View<'a>>, Box<View<'a>>),
    Row(&'a [Field], Vec<View<'a>>),
}

/// What a value that is not null consists of.
pub(crate) enum Parts<'a> {
    String(&'a str),
    Bytes(&'a [u8]),
    /// A finite number or a boolean: JSON writes it without quotes.
    Literal,
    /// Any other scalar.
    Word,
    List(&'a View<'a>, Range<usize>),
    Map(&'a View<'a>, &'a View<'a>, Range<usize>),
    Row(&'a [Field], &'a [View<'a>]),
}

impl<'a> View<'a> {
    /// Views of columns that have the layouts of their fields' types.
    pub(crate) fn of_all(
        columns: &'a [arrow::array::ArrayRef],
        fields: &'a [Field],
        formats: &'a TimeFormats,
    ) -> Result<Vec<Self>, Fault> {
        let fits = |(column, field): (&arrow::array::ArrayRef, &Field)| {
            *column.data_type() == field.data_type.to_arrow()
        };
        if columns.len() != fields.len() || !columns.iter().zip(fields).all(fits) {
            return Err(Fault::internal("columns of other types than the encoder's"));
        }
        let views = columns.iter().zip(fields);
        Ok(views.map(|(column, field)| Self::new(column, &field.data_type, formats)).collect())
    }

    fn new(array: &'a dyn Array, data_type: &'a Type, formats: &'a TimeFormats) -> Self {
        let list = |item: &'a Type| {
            let list = array.as_list::<i32>();
            Values::List(list.value_offsets(), Box::new(Self::new(list.values(), item, formats)))
        };
        let map = |key: &'a Type, value: &'a Type| {
            let map = array.as_map();
            let keys = Box::new(Self::new(map.keys(), key, formats));
            Values::Map(
                map.value_offsets(),
                keys,
                Box::new(Self::new(map.values(), value, formats)),
            )
        };
        macro_rules! values {
            ($arrow:ty) => {
                array.as_primitive::<$arrow>().values()
            };
        }
        let values = match (formats.for_writing(data_type), data_type) {
            (Some(pattern), _) => Values::Patterned(pattern),
            (_, Type::Boolean) => Values::Boolean(array.as_boolean()),
            (_, Type::TinyInt) => Values::TinyInt(values!(Int8Type)),
            (_, Type::SmallInt) => Values::SmallInt(values!(Int16Type)),
            (_, Type::Int) => Values::Int(values!(Int32Type)),
            (_, Type::BigInt) => Values::BigInt(values!(Int64Type)),
            (_, Type::Float) => Values::Float(values!(Float32Type)),
            (_, Type::Double) => Values::Double(values!(Float64Type)),
            (_, &Type::Decimal { precision, scale }) if precision <= Type::MAX_PRECISION_128 => {
                Values::Decimal(values!(Decimal128Type), scale)
            }
            (_, Type::String) => Values::String(array.as_string()),
            (_, Type::Bytes) => Values::Bytes(array.as_binary()),
            (_, Type::Date) => Values::Date(values!(Date32Type)),
            (_, Type::Time) => Values::Time(values!(Time64NanosecondType)),
            (_, Type::Timestamp) => Values::Timestamp(values!(TimestampMicrosecondType)),
            (_, Type::Array(item)) => list(item),
            (_, Type::Map(key, value)) => map(key, value),
            (_, Type::Row(fields)) => {
                let parts = array.as_struct().columns().iter().zip(fields);
                let parts = parts.map(|(part, field)| Self::new(part, &field.data_type, formats));
                Values::Row(fields, parts.collect())
            }
            (_, Type::Null | Type::Decimal { .. } | Type::TimestampTz) => Values::Rare,
            (_, Type::Vector(VectorKind::Binary)) => Values::Rare,
            (_, Type::Vector(VectorKind::SparseFloat)) => map(&Type::Int, &Type::Float),
            (_, Type::Vector(_)) => list(&Type::Float),
        };
        Self { array, data_type, nulls: array.logical_nulls(), values }
    }

    #[inline]
    pub(crate) fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }

    /// All the bytes that printing its values can give, if they are scalars and that is known.
    pub(crate) fn alphabet(&self) -> Option<&'a [u8]> {
        Some(match self.values {
            Values::String(array) => {
                let (first, last) =
                    (*array.value_offsets().first()?, *array.value_offsets().last()?);
                array.value_data().get(first as usize..last as usize)?
            }
            Values::Boolean(_) => b"truefalse",
            Values::TinyInt(_) | Values::SmallInt(_) | Values::Int(_) | Values::BigInt(_) => {
                b"-0123456789"
            }
            Values::Float(_) | Values::Double(_) | Values::Decimal(..) => {
                b"-0123456789.ENaNInfinity"
            }
            Values::Date(_) | Values::Time(_) | Values::Timestamp(_) => b"+-0123456789.: T",
            _ => return None,
        })
    }

    #[inline]
    pub(crate) fn parts(&self, row: usize) -> Parts<'_> {
        let range = |offsets: &[i32]| offsets[row] as usize..offsets[row + 1] as usize;
        match &self.values {
            Values::String(array) => Parts::String(array.value(row)),
            Values::Bytes(array) => Parts::Bytes(array.value(row)),
            Values::List(offsets, items) => Parts::List(items, range(offsets)),
            Values::Map(offsets, keys, values) => Parts::Map(keys, values, range(offsets)),
            Values::Row(fields, parts) => Parts::Row(fields, parts),
            Values::Float(values) if !values[row].is_finite() => Parts::Word,
            Values::Double(values) if !values[row].is_finite() => Parts::Word,
            Values::Boolean(_) => Parts::Literal,
            _ if self.data_type.is_numeric() => Parts::Literal,
            _ => Parts::Word,
        }
    }

    /// Appends a value that is not null: bytes in Base64, a timestamp with `between` before its
    /// time, and a nested value as Java prints it.
    pub(crate) fn print(&self, row: usize, between: u8, out: &mut Vec<u8>) -> Result<(), Fault> {
        // Java and Ryū spell a number alike in this range.
        let is_plain = |number: f64| number == 0.0 || (1e-3..1e7).contains(&number.abs());
        match self.values {
            Values::Boolean(array) => {
                out.extend_from_slice(if array.value(row) { b"true" } else { b"false" });
            }
            Values::TinyInt(values) => integer(values[row], out),
            Values::SmallInt(values) => integer(values[row], out),
            Values::Int(values) => integer(values[row], out),
            Values::BigInt(values) => integer(values[row], out),
            Values::Float(values) if is_plain(values[row].into()) => float(values[row], out),
            Values::Double(values) if is_plain(values[row]) => float(values[row], out),
            Values::Decimal(values, scale) => decimal(values[row], scale.into(), out),
            Values::String(array) => out.extend_from_slice(array.value(row).as_bytes()),
            Values::Date(values) => date(values[row].into(), out)?,
            Values::Time(values) => time(values[row], out),
            Values::Timestamp(values) => timestamp(values[row], between, out)?,
            _ => self.print_slowly(row, between, out)?,
        }
        Ok(())
    }

    #[inline(never)]
    fn print_slowly(&self, row: usize, between: u8, out: &mut Vec<u8>) -> Result<(), Fault> {
        let text = match (&self.values, Datum::from_array(self.array, self.data_type, row)?) {
            (Values::Patterned(pattern), value) => time_formats::format(pattern, &value)?,
            (_, Datum::Bytes(bytes)) => base64::engine::general_purpose::STANDARD.encode(bytes),
            (_, Datum::TimestampTz(value)) => {
                let offset = i64::from(value.offset().local_minus_utc());
                timestamp(value.timestamp_micros() + offset * 1_000_000, between, out)?;
                if offset == 0 { "Z".to_owned() } else { value.offset().to_string() }
            }
            (_, value) => value.to_string(),
        };
        out.extend_from_slice(text.as_bytes());
        Ok(())
    }
}

fn integer(number: impl itoa::Integer, out: &mut Vec<u8>) {
    out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
}

fn float(number: impl ryu::Float, out: &mut Vec<u8>) {
    out.extend_from_slice(ryu::Buffer::new().format_finite(number).as_bytes());
}

fn decimal(unscaled: i128, scale: usize, out: &mut Vec<u8>) {
    let mut buffer = itoa::Buffer::new();
    let digits = match u64::try_from(unscaled.unsigned_abs()) {
        Ok(small) => buffer.format(small),
        Err(_) => buffer.format(unscaled.unsigned_abs()),
    };
    let (whole, fraction) = digits.as_bytes().split_at(digits.len().saturating_sub(scale));
    out.extend((unscaled < 0).then_some(b'-'));
    out.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
    if scale > 0 {
        out.push(b'.');
        out.resize(out.len() + scale - fraction.len(), b'0');
        out.extend_from_slice(fraction);
    }
}

fn pair(number: u32) -> [u8; 2] {
    [b'0' + (number / 10 % 10) as u8, b'0' + (number % 10) as u8]
}

fn date(days: i64, out: &mut Vec<u8>) -> Result<(), Fault> {
    let date = i32::try_from(days).ok().and_then(NaiveDate::from_epoch_days).ok_or_else(|| {
        Fault::bad_data(format!("the day {days} after 1970-01-01 is outside the calendar"))
            .hint("filter such rows out, or write Parquet")
    })?;
    let Ok(year @ 0..=9999) = u32::try_from(date.year()) else {
        return write!(out, "{date}").map_err(Fault::internal);
    };
    let ([c1, c2], [y1, y2]) = (pair(year / 100), pair(year));
    let ([m1, m2], [d1, d2]) = (pair(date.month()), pair(date.day()));
    out.extend_from_slice(&[c1, c2, y1, y2, b'-', m1, m2, b'-', d1, d2]);
    Ok(())
}

/// `09:30:05`, and as many digits of the second as it has.
fn time(nanos: i64, out: &mut Vec<u8>) {
    let (seconds, mut fraction) = ((nanos / 1_000_000_000) as u32, (nanos % 1_000_000_000) as u32);
    let ([h1, h2], [m1, m2]) = (pair(seconds / 3600), pair(seconds / 60 % 60));
    let [s1, s2] = pair(seconds % 60);
    out.extend_from_slice(&[h1, h2, b':', m1, m2, b':', s1, s2]);
    out.extend((fraction > 0).then_some(b'.'));
    while fraction > 0 {
        out.push(b'0' + (fraction / 100_000_000 % 10) as u8);
        fraction = fraction % 100_000_000 * 10;
    }
}

fn timestamp(micros: i64, between: u8, out: &mut Vec<u8>) -> Result<(), Fault> {
    date(micros.div_euclid(MICROS_PER_DAY), out)?;
    out.push(between);
    time(micros.rem_euclid(MICROS_PER_DAY) * 1000, out);
    Ok(())
}
