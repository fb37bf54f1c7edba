//! The statements that create a table.

use seatunnel_api::{Code, Column, ConstraintKind, Fault, Schema, SortOrder, TablePath, Type};
use serde_json::Value;

use super::{NAME, Postgres, literal, quote, quote_all, types};
use crate::dialect::Dialect;

/// The server cuts a longer name in silence.
const LONGEST_NAME: usize = 63;
/// The server refuses a row whose entry in a B-tree would have more bytes.
const LARGEST_ENTRY: u64 = 2704;

/// A type that the source's database defines, and that the target's may lack.
pub(super) fn custom_type(column: &Column) -> Option<&str> {
    column.native_in(NAME).filter(|name| name.contains("\".\"") && column.sink_type.is_none())
}

/// A `sink_type` is SQL by its nature, but must not reach beyond its column.
pub(super) fn check_sink_type(column: &Column) -> Option<Fault> {
    let chosen = column.sink_type.as_ref()?;
    let end = chosen.chars().try_fold((0_usize, false), |(depth, quoted), c| match c {
        '"' => Some((depth, !quoted)),
        _ if quoted || c.is_alphanumeric() || " _.[]".contains(c) => Some((depth, quoted)),
        '(' => Some((depth + 1, false)),
        ')' => Some((depth.checked_sub(1)?, false)),
        ',' => (depth > 0).then_some((depth, false)),
        _ => None,
    });
    (end != Some((0, false))).then(|| {
        let message = format!("`{chosen}`, the type for `{}`, is malformed", column.name);
        Fault::new(Code::InvalidSchema, message).hint("write a type such as numeric(10,2)")
    })
}

pub(super) fn definition(column: &Column) -> String {
    let native = column.native_in(NAME).filter(|_| custom_type(column).is_none());
    let declared = column.sink_type.as_deref().or(native).map(str::to_owned);
    let is_chosen = column.sink_type.is_some() || custom_type(column).is_some();
    let default = match (column.default.as_ref().filter(|_| !is_chosen), &column.data_type) {
        (Some(Value::Bool(value)), Type::Boolean) => format!(" DEFAULT {value}"),
        (Some(Value::Number(value)), number) if number.is_numeric() => format!(" DEFAULT {value}"),
        (Some(Value::String(text)), data_type)
            if (*data_type == Type::String || native.is_some()) && !text.contains('\0') =>
        {
            format!(" DEFAULT {}", literal(text))
        }
        _ => String::new(),
    };
    format!(
        "{} {}{}{default}",
        quote(&column.name),
        declared.unwrap_or_else(|| types::created(&column.data_type, column.length, column.scale)),
        if column.nullable { "" } else { " NOT NULL" },
    )
}

pub(super) fn check_name(name: &str) -> Option<Fault> {
    (!(1..=LONGEST_NAME).contains(&name.len()) || name.contains('\0')).then(|| {
        let message = format!("PostgreSQL cannot have the name `{}`", name.escape_debug());
        let hint = format!("rename it to between 1 and {LONGEST_NAME} bytes, without U+0000");
        Fault::new(Code::SchemaMismatch, message).hint(hint)
    })
}

/// Another database may index just the start of such a column's values.
fn outgrows_index(column: &Column) -> bool {
    column.native.as_ref().is_some_and(|native| native.dialect != NAME)
        && column.sink_type.is_none()
        && matches!(column.data_type, Type::String | Type::Bytes)
        && column.length.is_none_or(|length| length > LARGEST_ENTRY)
}

pub(super) fn create_table(path: &TablePath, schema: &Schema) -> Result<Vec<String>, Vec<Fault>> {
    let names = path.schema.as_deref().into_iter().chain([&*path.table]).chain(schema.names());
    let faults = names.filter_map(check_name);
    let faults: Vec<Fault> =
        faults.chain(schema.columns.iter().filter_map(check_sink_type)).collect();
    if !faults.is_empty() {
        return Err(faults);
    }

    let table = Postgres.table(path);
    let mut parts: Vec<String> = schema.columns.iter().map(definition).collect();
    if let Some(key) = &schema.primary_key {
        parts.push(format!("PRIMARY KEY ({})", quote_all(key.columns.iter().map(String::as_str))));
    }
    let mut statements = vec![format!("CREATE TABLE {table} ({})", parts.join(", "))];
    for column in &schema.columns {
        let Some(custom) = custom_type(column) else { continue };
        let block = format!(
            "BEGIN IF to_regtype({}) IS NOT NULL THEN \
             ALTER TABLE {table} ALTER {name} TYPE {custom} USING {name}::text::{custom}; END IF; END",
            literal(custom),
            name = quote(&column.name),
        );
        statements.push(format!("DO {}", literal(&block)));
    }
    let is_long =
        |name: &str| schema.index_of(name).is_some_and(|at| outgrows_index(&schema.columns[at]));
    for key in &schema.constraints {
        let unique = match key.kind {
            ConstraintKind::Unique => "UNIQUE ",
            ConstraintKind::Index if !key.columns.iter().any(|(name, _)| is_long(name)) => "",
            _ => continue,
        };
        let columns = key.columns.iter().map(|(name, order)| {
            quote(name) + if *order == SortOrder::Descending { " DESC" } else { "" }
        });
        // The server chooses a name that is free.
        let columns = columns.collect::<Vec<_>>().join(", ");
        statements.push(format!("CREATE {unique}INDEX ON {table} ({columns})"));
    }
    let columns = schema
        .columns
        .iter()
        .map(|column| (format!("COLUMN {table}.{}", quote(&column.name)), &column.comment));
    for (object, comment) in columns.chain([(format!("TABLE {table}"), &schema.comment)]) {
        if let Some(comment) = comment.as_ref().filter(|comment| !comment.is_empty()) {
            statements
                .push(format!("COMMENT ON {object} IS {}", literal(&comment.replace('\0', ""))));
        }
    }
    Ok(statements)
}
