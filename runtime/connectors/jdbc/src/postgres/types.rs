//! The type table: how each type of the server is read, and the form in which it takes values.

use seatunnel_api::{Code, Column, Fault, NativeType, Type};
use serde::{Deserialize, Serialize};

use super::{NAME, quote};
use crate::dialect::{Fit, Limits};

/// What a `numeric` without a precision is read as.
pub(super) const BARE_NUMERIC: Type = Type::Decimal { precision: 38, scale: 18 };

/// The size that type modifiers count in addition to a length.
const HEADER: i32 = 4;

/// The types that differ in how their values travel. A domain is its base type.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Kind {
    Bool,
    Int2,
    Int4,
    Int8,
    Float4,
    Float8,
    /// The precision and the scale, if they are declared.
    Numeric(Option<(i32, i32)>),
    Money(Currency),
    Text,
    /// Sent as plain text, but not ordered as text: `json` and enums.
    Label,
    Jsonb,
    Uuid,
    Bytea,
    Date,
    Time,
    Timestamp,
    TimestampTz,
    /// The items, and the id of their type.
    Array(Box<Kind>, u32),
    /// Any other type. The server prints and parses it.
    Other,
}

/// What the server's `lc_monetary` makes of the integer that a `money` is.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Currency {
    pub(super) scale: u8,
    pub(super) point: char,
}

impl Kind {
    /// The kind of a type of `pg_catalog` that is not an array.
    pub(super) fn built_in(name: &str, modifier: i32, currency: Currency) -> Self {
        match name {
            "bool" => Self::Bool,
            "int2" => Self::Int2,
            "int4" => Self::Int4,
            "int8" => Self::Int8,
            "float4" => Self::Float4,
            "float8" => Self::Float8,
            "numeric" => Self::Numeric((modifier >= HEADER).then(|| {
                // The scale is a signed number of eleven bits.
                let packed = modifier - HEADER;
                (packed >> 16, ((packed & 0x7ff) ^ 0x400) - 0x400)
            })),
            "money" => Self::Money(currency),
            "text" | "varchar" | "bpchar" | "name" => Self::Text,
            "json" => Self::Label,
            "jsonb" => Self::Jsonb,
            "uuid" => Self::Uuid,
            "bytea" => Self::Bytea,
            "date" => Self::Date,
            "time" => Self::Time,
            "timestamp" => Self::Timestamp,
            "timestamptz" => Self::TimestampTz,
            _ => Self::Other,
        }
    }

    /// What its binary form is decoded to, if it is.
    pub(super) fn decoded(&self) -> Option<Type> {
        Some(match self {
            Self::Bool => Type::Boolean,
            Self::Int2 => Type::SmallInt,
            Self::Int4 => Type::Int,
            Self::Int8 => Type::BigInt,
            Self::Float4 => Type::Float,
            Self::Float8 => Type::Double,
            Self::Numeric(None) => BARE_NUMERIC,
            &Self::Numeric(Some((precision, scale))) => {
                let digits = precision.saturating_sub(scale).max(0).saturating_add(scale.max(0));
                Type::decimal(digits.try_into().ok()?, scale.max(0).try_into().ok()?)?
            }
            Self::Money(currency) => Type::decimal(30, currency.scale)?,
            Self::Text | Self::Label | Self::Jsonb | Self::Uuid => Type::String,
            Self::Bytea => Type::Bytes,
            Self::Date => Type::Date,
            Self::Time => Type::Time,
            Self::Timestamp => Type::Timestamp,
            Self::TimestampTz => Type::TimestampTz,
            Self::Array(item, _) if **item == Self::Numeric(None) => return None,
            Self::Array(item, _) => Type::Array(Box::new(item.decoded()?)),
            Self::Other => return None,
        })
    }

    /// Whether values of that type can be sent to it in binary.
    pub(super) fn takes_binary(&self, given: &Type) -> bool {
        match (self, given) {
            (Self::Array(kind, _), Type::Array(item)) => kind.takes_binary(item),
            (Self::Numeric(_), Type::Decimal { .. }) => true,
            _ => self.decoded().as_ref() == Some(given),
        }
    }

    /// The type in which it takes values that come as `incoming`.
    fn taken(&self, incoming: &Type) -> Type {
        match (self, incoming) {
            (Self::Array(kind, _), Type::Array(item)) => Type::Array(Box::new(kind.taken(item))),
            (Self::Array(..), Type::Vector(kind)) => self.taken(&kind.storage()),
            (Self::Numeric(None), Type::Decimal { .. }) => incoming.clone(),
            (Self::Numeric(None), Type::String | Type::Float | Type::Double) => Type::String,
            (Self::Numeric(None), _) => Type::Decimal { precision: 19, scale: 0 },
            (&Self::Numeric(Some((_, scale))), _) => self.decoded().unwrap_or(Type::Decimal {
                precision: Type::MAX_PRECISION,
                scale: scale.clamp(0, 38).try_into().unwrap_or(0),
            }),
            _ => self.decoded().unwrap_or(Type::String),
        }
    }
}

/// The type of a column. The checkpoints of `Postgres-CDC` keep it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PgType {
    pub(super) kind: Kind,
    /// The name in `pg_type` of the type, or of its items.
    pub(super) base: String,
    /// The type as a column declares it. One outside `pg_catalog` has its schema, and quotes.
    pub(super) declared: String,
    pub(super) modifier: i32,
    /// Whether the server casts it to text before it is read.
    pub(super) reads_as_text: bool,
    /// Whether `COPY` refuses its table or would pass the table's rules by.
    #[serde(skip)]
    pub(super) needs_insert: bool,
    /// Whether its text must be that of the log, which a cast need not give.
    #[serde(skip)]
    pub(super) is_captured: bool,
}

/// The text that a type's output function gives. `IS NULL` would hold for a row of nulls too.
pub(super) fn printed(value: &str) -> String {
    format!("CASE num_nulls({value}) WHEN 0 THEN format('%s', {value}) END")
}

impl PgType {
    /// Makes it that of a column which is declared with several dimensions.
    pub(super) fn add_dimensions(&mut self) {
        self.reads_as_text = true;
        self.declared += "[]";
    }

    fn characters(&self) -> Option<u64> {
        let has_length = matches!(&*self.base, "varchar" | "bpchar") && self.modifier >= HEADER;
        has_length.then(|| u64::from((self.modifier - HEADER).unsigned_abs()))
    }

    fn second_digits(&self) -> Option<u32> {
        let has_seconds = matches!(&*self.base, "time" | "timestamp" | "timestamptz");
        has_seconds.then(|| self.modifier.try_into().unwrap_or(6))
    }

    /// A column of this type, as it is read.
    pub(super) fn column(&self, name: &str) -> Column {
        let decoded = self.kind.decoded().filter(|_| !self.reads_as_text);
        let data_type = decoded.unwrap_or(Type::String);
        let mut column = Column::new(name, data_type.clone());
        if !self.reads_as_text && !matches!(self.kind, Kind::Array(..)) {
            column.length = if self.kind == Kind::Uuid { Some(36) } else { self.characters() };
            column.scale = self.second_digits();
        }
        column.native = Some(NativeType { dialect: NAME, name: self.declared.clone(), data_type });
        column
    }

    /// The expression that reads a column, and the kind of what it gives.
    pub(super) fn selected(&self, name: &str) -> (String, Kind) {
        let name = quote(name);
        match (self.reads_as_text, &*self.declared) {
            (false, _) => (name, self.kind.clone()),
            (true, _) if self.is_captured && self.kind != Kind::Bool => {
                (printed(&name), Kind::Text)
            }
            // Its cast would add a mask to a plain address.
            (true, "inet") => (format!("textin(inet_out({name}))"), Kind::Text),
            (true, _) => (format!("{name}::text"), Kind::Text),
        }
    }

    pub(super) fn fit(&self, incoming: &Column) -> Result<Fit, Fault> {
        let is_same = incoming.native_in(NAME) == Some(&self.declared);
        if matches!(self.kind, Kind::Numeric(Some((_, ..0)))) && !is_same {
            let message = format!("{} rounds whole numbers", self.declared);
            return Err(Fault::new(Code::SchemaMismatch, message)
                .hint("give the column a scale of 0 or more"));
        }
        // Text for an array is in this server's syntax, unless another database wrote it as JSON.
        let is_ours = incoming.native.as_ref().is_none_or(|native| native.dialect == NAME);
        let is_literal = is_same || (is_ours && matches!(self.kind, Kind::Array(..)));
        if incoming.data_type == Type::String && is_literal {
            let limits = Limits { no_nul: true, ..Limits::default() };
            let characters = self.characters().filter(|_| self.kind == Kind::Text);
            return Ok(Fit { data_type: Type::String, limits: Limits { characters, ..limits } });
        }
        let limits = Limits {
            characters: self.characters(),
            bytes: (self.base == "name").then_some(63),
            second_digits: self.second_digits(),
            no_nul: true,
            ..Limits::default()
        };
        Ok(Fit { data_type: self.kind.taken(&incoming.data_type), limits })
    }
}

/// The type to create for values that come from elsewhere.
pub(super) fn created(data_type: &Type, length: Option<u64>, digits: Option<u32>) -> String {
    const LONGEST_VARCHAR: u64 = 10_485_760;
    let timed = |name: &str| match digits {
        Some(digits @ 1..=6) => format!("{name}({digits})"),
        _ => name.to_owned(),
    };
    match data_type {
        Type::Boolean => "boolean".into(),
        Type::TinyInt | Type::SmallInt => "smallint".into(),
        Type::Int => "integer".into(),
        Type::BigInt => "bigint".into(),
        Type::Float => "real".into(),
        Type::Double => "double precision".into(),
        Type::Decimal { precision, scale } => format!("numeric({precision},{scale})"),
        Type::String | Type::Null => match length {
            Some(length @ 1..=LONGEST_VARCHAR) => format!("varchar({length})"),
            _ => "text".into(),
        },
        Type::Bytes => "bytea".into(),
        Type::Date => "date".into(),
        Type::Time => timed("time"),
        Type::Timestamp => timed("timestamp"),
        Type::TimestampTz => timed("timestamptz"),
        Type::Vector(kind) => created(&kind.storage(), None, None),
        Type::Array(item) => match **item {
            Type::Array(_) | Type::Map(..) | Type::Row(_) | Type::Vector(_) => "json".into(),
            _ => format!("{}[]", created(item, None, None)),
        },
        // `jsonb` would reorder the keys.
        Type::Map(..) | Type::Row(_) => "json".into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_numeric_of_impossible_digits_is_not_decoded() {
        for digits in [(i32::MAX, -1), (1, i32::MIN), (i32::MIN, i32::MAX)] {
            assert_eq!(Kind::Numeric(Some(digits)).decoded(), None);
        }
    }
}
