//! A growing Arrow array of any type, fed with text.

mod runs;
mod typed;

use std::ops::RangeInclusive;
use std::sync::Arc;

use arrow::array::{
    ArrayRef, AsArray, BinaryArray, BooleanArray, BooleanBufferBuilder, ListArray, MapArray,
    NullArray, NullBufferBuilder, PrimitiveArray, StringArray, StructArray,
};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::datatypes::{
    ArrowPrimitiveType, Date32Type, Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type,
    Int32Type, Int64Type, Time64NanosecondType, TimestampMicrosecondType,
};
use arrow::temporal_conversions::time_to_time64ns;
use seatunnel_api::java::TimePattern;
use seatunnel_api::{Datum, Fault, Field, Type, VectorKind};

use super::{TimeFormats, parse, time_formats};
use crate::Rows;
use crate::codec::not_utf8;

pub(crate) struct Builder {
    /// The declared type, or a vector's storage.
    data_type: Type,
    vector: Option<VectorKind>,
    pattern: Option<TimePattern>,
    nulls: NullBufferBuilder,
    values: Values,
}

enum Values {
    Null,
    Boolean(BooleanBufferBuilder),
    Whole(Whole, Vec<i64>),
    Float(Vec<f32>),
    Double(Vec<f64>),
    Decimal {
        precision: u8,
        scale: u8,
        values: Vec<i128>,
    },
    Bytes {
        offsets: Vec<i32>,
        data: Vec<u8>,
    },
    /// The types that are too rare to have a quick path.
    Rare(Vec<Datum>),
    List {
        offsets: Vec<i32>,
        items: Box<Builder>,
    },
    Map {
        offsets: Vec<i32>,
        keys: Box<Builder>,
        values: Box<Builder>,
    },
    Row(Vec<Builder>),
}

/// What a 64-bit value stands for.
enum Whole {
    Integer(RangeInclusive<i64>),
    Date,
    Time,
    Timestamp,
}

/// How to feed a builder. After the parts of a nested value, call [`Builder::close`].
pub(crate) enum Shape<'a> {
    Scalar,
    List(&'a mut Builder),
    Map(&'a mut Builder, &'a mut Builder),
    Row(&'a [Field], &'a mut [Builder]),
}

/// Takes the values, and leaves room for as many again and a few more.
fn take<T>(values: &mut Vec<T>) -> Vec<T> {
    const MOST_KEPT: usize = 1 << 20;
    let room = (values.len() + values.len() / 16).min(MOST_KEPT);
    std::mem::replace(values, Vec::with_capacity(room))
}

fn take_offsets(offsets: &mut Vec<i32>) -> OffsetBuffer<i32> {
    let taken = take(offsets);
    offsets.push(0);
    OffsetBuffer::new(taken.into())
}

fn primitive<T: ArrowPrimitiveType>(values: Vec<T::Native>, nulls: Option<NullBuffer>) -> ArrayRef {
    Arc::new(PrimitiveArray::<T>::new(values.into(), nulls))
}

/// The arrays of a batch's builders.
pub(crate) fn finish_all(builders: &mut [Builder], count: usize) -> Result<Rows, Fault> {
    Ok(Rows { columns: builders.iter_mut().map(Builder::finish).collect::<Result<_, _>>()?, count })
}

impl Builder {
    pub(crate) fn new(declared: &Type, formats: &TimeFormats) -> Self {
        let (data_type, vector) = match declared {
            Type::Vector(kind) => (kind.storage(), Some(*kind)),
            other => (other.clone(), None),
        };
        let part = |data_type: &Type| Box::new(Self::new(data_type, formats));
        let integer = |bits: u32| {
            let range = i64::MIN >> (64 - bits)..=i64::MAX >> (64 - bits);
            Values::Whole(Whole::Integer(range), Vec::new())
        };
        let values = match &data_type {
            Type::Null => Values::Null,
            Type::Boolean => Values::Boolean(BooleanBufferBuilder::new(0)),
            Type::TinyInt => integer(8),
            Type::SmallInt => integer(16),
            Type::Int => integer(32),
            Type::BigInt => integer(64),
            Type::Float => Values::Float(Vec::new()),
            Type::Double => Values::Double(Vec::new()),
            &Type::Decimal { precision, scale } if precision <= Type::MAX_PRECISION_128 => {
                Values::Decimal { precision, scale, values: Vec::new() }
            }
            Type::String | Type::Bytes => Values::Bytes { offsets: vec![0], data: Vec::new() },
            Type::Date => Values::Whole(Whole::Date, Vec::new()),
            Type::Time => Values::Whole(Whole::Time, Vec::new()),
            Type::Timestamp => Values::Whole(Whole::Timestamp, Vec::new()),
            Type::Decimal { .. } | Type::TimestampTz | Type::Vector(_) => Values::Rare(Vec::new()),
            Type::Array(item) => Values::List { offsets: vec![0], items: part(item) },
            Type::Map(key, value) => {
                Values::Map { offsets: vec![0], keys: part(key), values: part(value) }
            }
            Type::Row(fields) => {
                Values::Row(fields.iter().map(|field| *part(&field.data_type)).collect())
            }
        };
        let pattern = formats.for_reading(&data_type).cloned();
        Self { data_type, vector, pattern, nulls: NullBufferBuilder::new(0), values }
    }

    pub(crate) fn data_type(&self) -> &Type {
        &self.data_type
    }

    pub(crate) fn is_vector(&self) -> bool {
        self.vector.is_some()
    }

    pub(crate) fn len(&self) -> usize {
        self.nulls.len()
    }

    #[inline]
    pub(crate) fn shape(&mut self) -> Shape<'_> {
        match (&mut self.values, &self.data_type) {
            (Values::List { items, .. }, _) => Shape::List(items),
            (Values::Map { keys, values, .. }, _) => Shape::Map(keys, values),
            (Values::Row(parts), Type::Row(fields)) => Shape::Row(fields, parts),
            _ => Shape::Scalar,
        }
    }

    /// Ends a nested value.
    pub(crate) fn close(&mut self) {
        self.end_parts();
        self.nulls.append_non_null();
    }

    fn end_parts(&mut self) {
        if let Values::List { offsets, items } | Values::Map { offsets, keys: items, .. } =
            &mut self.values
        {
            offsets.push(items.len() as i32);
        }
    }

    pub(crate) fn push_null(&mut self) {
        match &mut self.values {
            Values::Null => {}
            Values::Boolean(values) => values.append(false),
            Values::Whole(_, values) => values.push(0),
            Values::Float(values) => values.push(0.0),
            Values::Double(values) => values.push(0.0),
            Values::Decimal { values, .. } => values.push(0),
            Values::Bytes { offsets, data } => offsets.push(data.len() as i32),
            Values::Rare(values) => values.push(Datum::Null),
            Values::List { .. } | Values::Map { .. } => self.end_parts(),
            Values::Row(parts) => parts.iter_mut().for_each(Self::push_null),
        }
        self.nulls.append_null();
    }

    /// Drops the values past `length`, and the parts of one that was never closed.
    pub(crate) fn truncate(&mut self, length: usize) {
        let end_of = |offsets: &mut Vec<i32>| {
            offsets.truncate(length + 1);
            offsets.last().map_or(0, |end| *end as usize)
        };
        match &mut self.values {
            Values::Null => {}
            Values::Boolean(values) => values.truncate(length),
            Values::Whole(_, values) => values.truncate(length),
            Values::Float(values) => values.truncate(length),
            Values::Double(values) => values.truncate(length),
            Values::Decimal { values, .. } => values.truncate(length),
            Values::Bytes { offsets, data } => data.truncate(end_of(offsets)),
            Values::Rare(values) => values.truncate(length),
            Values::List { offsets, items } => items.truncate(end_of(offsets)),
            Values::Map { offsets, keys, values } => {
                let end = end_of(offsets);
                keys.truncate(end);
                values.truncate(end);
            }
            Values::Row(parts) => parts.iter_mut().for_each(|part| part.truncate(length)),
        }
        self.nulls.truncate(length);
    }

    /// Appends a value in its usual spelling, or returns false. Strings and bytes are copied.
    #[inline(always)]
    pub(crate) fn push_usual(&mut self, text: &[u8]) -> bool {
        let pushed = match &mut self.values {
            Values::Bytes { offsets, data } => {
                data.extend_from_slice(text);
                offsets.push(data.len() as i32);
                Some(())
            }
            Values::Whole(whole, values) => match whole {
                Whole::Integer(range) => parse::integer(text).filter(|n| range.contains(n)),
                _ if self.pattern.is_some() => None,
                Whole::Date => parse::date(text),
                Whole::Time => parse::time(text),
                Whole::Timestamp => parse::timestamp(text),
            }
            .map(|value| values.push(value)),
            Values::Double(values) => parse::double(text).map(|value| values.push(value)),
            Values::Float(values) => parse::float(text).map(|value| values.push(value)),
            Values::Decimal { precision, scale, values } => {
                parse::decimal(text, *precision, *scale).map(|value| values.push(value))
            }
            Values::Boolean(values) => parse::boolean(text).map(|value| values.append(value)),
            _ => None,
        };
        if pushed.is_some() {
            self.nulls.append_non_null();
        }
        pushed.is_some()
    }

    /// Appends a scalar in any spelling.
    #[inline]
    pub(crate) fn push_text(&mut self, text: &[u8]) -> Result<(), Fault> {
        if self.push_usual(text) { Ok(()) } else { self.push_unusual(text) }
    }

    pub(crate) fn push_base64(&mut self, text: &[u8]) -> Result<(), Fault> {
        self.push_unusual(text)
    }

    #[inline(never)]
    fn push_unusual(&mut self, text: &[u8]) -> Result<(), Fault> {
        let text = std::str::from_utf8(text).map_err(|_| not_utf8(text))?;
        let value = match &self.pattern {
            Some(pattern) => time_formats::parse(pattern, text, &self.data_type)?,
            None => Datum::from_text(text, &self.data_type).map_err(|fault| self.advise(fault))?,
        };
        match (&mut self.values, value) {
            (_, Datum::Null) => {
                self.push_null();
                return Ok(());
            }
            (Values::Boolean(values), Datum::Boolean(value)) => values.append(value),
            (Values::Whole(_, values), Datum::Int(value)) => values.push(value),
            (Values::Whole(_, values), Datum::Date(date)) => {
                values.push(date.to_epoch_days().into());
            }
            (Values::Whole(_, values), Datum::Time(time)) => values.push(time_to_time64ns(time)),
            (Values::Whole(_, values), Datum::Timestamp(timestamp)) => {
                values.push(timestamp.and_utc().timestamp_micros());
            }
            (Values::Float(values), Datum::Float(value)) => values.push(value),
            (Values::Double(values), Datum::Double(value)) => values.push(value),
            (Values::Decimal { values, .. }, Datum::Decimal(value)) => {
                values.push(value.unscaled.as_i128());
            }
            (Values::Bytes { offsets, data }, Datum::Bytes(bytes)) => {
                data.extend(bytes);
                offsets.push(data.len() as i32);
            }
            (Values::Rare(values), value) => values.push(value),
            _ => return Err(Fault::internal(format!("text as a {}", self.data_type))),
        }
        self.nulls.append_non_null();
        Ok(())
    }

    fn advise(&self, fault: Fault) -> Fault {
        let option = match self.data_type {
            Type::Date => "date_format",
            Type::Time => "time_format",
            Type::Timestamp => "datetime_format",
            _ => return fault,
        };
        let hint = format!("{}, or set `{option}`", fault.hint.as_deref().unwrap_or_default());
        fault.hint(hint)
    }

    fn finish(&mut self) -> Result<ArrayRef, Fault> {
        let length = self.len();
        let nulls = self.nulls.finish();
        macro_rules! narrowed {
            ($values:ident, $arrow:ty) => {
                primitive::<$arrow>($values.drain(..).map(|value| value as _).collect(), nulls)
            };
        }
        Ok(match (&mut self.values, &self.data_type) {
            (Values::Null, _) => Arc::new(NullArray::new(length)),
            (Values::Boolean(values), _) => Arc::new(BooleanArray::new(values.finish(), nulls)),
            (Values::Whole(_, values), data_type) => match data_type {
                Type::TinyInt => narrowed!(values, Int8Type),
                Type::SmallInt => narrowed!(values, Int16Type),
                Type::Int => narrowed!(values, Int32Type),
                Type::Date => narrowed!(values, Date32Type),
                Type::Time => primitive::<Time64NanosecondType>(take(values), nulls),
                Type::Timestamp => primitive::<TimestampMicrosecondType>(take(values), nulls),
                _ => primitive::<Int64Type>(take(values), nulls),
            },
            (Values::Float(values), _) => primitive::<Float32Type>(take(values), nulls),
            (Values::Double(values), _) => primitive::<Float64Type>(take(values), nulls),
            (Values::Decimal { values, .. }, data_type) => {
                let array = PrimitiveArray::<Decimal128Type>::new(take(values).into(), nulls);
                Arc::new(array.with_data_type(data_type.to_arrow()))
            }
            (Values::Bytes { offsets, data }, Type::String) => {
                Arc::new(StringArray::try_new(take_offsets(offsets), take(data).into(), nulls)?)
            }
            (Values::Bytes { offsets, data }, _) => {
                Arc::new(BinaryArray::try_new(take_offsets(offsets), take(data).into(), nulls)?)
            }
            (Values::Rare(values), data_type) => {
                Datum::to_array(data_type, &take(values).iter().collect::<Vec<_>>())?
            }
            (Values::List { offsets, items }, _) => {
                let (field, items) = (items.data_type.arrow_field("item"), items.finish()?);
                let items = match self.vector {
                    Some(VectorKind::Float16) => rounded(&items, |x| half::f16::from_f32(x).into()),
                    Some(VectorKind::BFloat16) => {
                        rounded(&items, |x| half::bf16::from_f32(x).into())
                    }
                    _ => items,
                };
                Arc::new(ListArray::try_new(field, take_offsets(offsets), items, nulls)?)
            }
            (Values::Map { offsets, keys, values }, _) => {
                let fields = Type::map_fields(&keys.data_type, &values.data_type);
                let field = Type::map_entries(&keys.data_type, &values.data_type);
                let entries =
                    StructArray::try_new(fields, vec![keys.finish()?, values.finish()?], None)?;
                Arc::new(MapArray::try_new(field, take_offsets(offsets), entries, nulls, false)?)
            }
            (Values::Row(parts), data_type) => {
                let fields = if let Type::Row(fields) = data_type { &fields[..] } else { &[] };
                let (fields, parts) = (Type::row_fields(fields), finish_all(parts, length)?);
                Arc::new(StructArray::try_new_with_length(fields, parts.columns, nulls, length)?)
            }
        })
    }
}

fn rounded(floats: &ArrayRef, round: impl Fn(f32) -> f32) -> ArrayRef {
    Arc::new(floats.as_primitive::<Float32Type>().unary::<_, Float32Type>(round))
}
