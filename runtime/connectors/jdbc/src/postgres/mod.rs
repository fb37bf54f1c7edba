//! PostgreSQL, from version 12.

mod alter;
mod catalog;
mod connection;
mod copy;
mod ddl;
mod decode;
mod encode;
mod errors;
mod inline;
mod log;
mod numeric;
mod statement;
#[cfg(test)]
mod tests;
mod text;
mod types;
mod url;
mod write;

use seatunnel_api::{Column, Diagnostics, Fault, Schema, TablePath, Type};

use crate::dialect::{
    ColumnInfo, Comparison, Connector, Dialect, Edit, Fit, Settings, TargetColumn,
};
pub(crate) use log::WalFactory;
use types::{Kind, PgType};

const NAME: &str = "PostgreSQL";

pub(crate) struct Postgres;

fn quote(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

fn quote_all<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    names.into_iter().map(quote).collect::<Vec<_>>().join(", ")
}

/// The escape syntax means the same under either `standard_conforming_strings`.
fn literal(text: &str) -> String {
    format!("E'{}'", text.replace('\\', "\\\\").replace('\'', "''"))
}

impl Dialect for Postgres {
    fn name(&self) -> &'static str {
        NAME
    }

    fn schemes(&self) -> &'static [&'static str] {
        &["postgresql"]
    }

    fn has_schemas(&self) -> bool {
        true
    }

    fn has_backslash_escapes(&self) -> bool {
        false
    }

    fn connector(
        &self,
        settings: &mut Settings,
        warnings: &mut Diagnostics,
    ) -> Result<Box<dyn Connector>, Diagnostics> {
        Ok(Box::new(url::Server::new(settings, warnings)?))
    }

    fn quote(&self, name: &str) -> String {
        quote(name)
    }

    fn literal(&self, text: &str) -> String {
        literal(text)
    }

    fn placeholder(&self, number: usize) -> String {
        format!("${number}")
    }

    fn key_text(&self, value: &str, column: &ColumnInfo) -> Option<String> {
        let pg = column.detail::<PgType>().ok().filter(|pg| !pg.reads_as_text)?;
        match pg.kind {
            Kind::TimestampTz => Some(format!("(({value}) AT TIME ZONE 'UTC')::text")),
            Kind::Bytea => Some(format!("encode({value}, 'hex')")),
            Kind::Int2 | Kind::Int4 | Kind::Int8 | Kind::Numeric(_) | Kind::Text | Kind::Uuid => {
                Some(format!("({value})::text"))
            }
            Kind::Date | Kind::Timestamp => Some(format!("({value})::text")),
            _ => None,
        }
    }

    fn key_literal(&self, text: &str, column: &ColumnInfo) -> Result<String, Fault> {
        if text.contains('\0') {
            return Err(Fault::bad_data("a bound holds the character U+0000").hint("remove it"));
        }
        let quoted = literal(text);
        Ok(match column.detail::<PgType>()?.kind {
            // An index on integers serves a comparison with any integer, but not with a numeric.
            Kind::Int2 | Kind::Int4 | Kind::Int8 if text.parse::<i64>().is_ok() => {
                format!("{quoted}::int8")
            }
            Kind::Int2 | Kind::Int4 | Kind::Int8 | Kind::Numeric(_) => format!("{quoted}::numeric"),
            Kind::TimestampTz => format!("({quoted}::timestamp AT TIME ZONE 'UTC')"),
            Kind::Bytea => format!("decode({quoted}, 'hex')"),
            _ => quoted,
        })
    }

    fn create_table(&self, path: &TablePath, schema: &Schema) -> Result<Vec<String>, Vec<Fault>> {
        ddl::create_table(path, schema)
    }

    fn fit(&self, incoming: &Column, target: &ColumnInfo) -> Result<Fit, Fault> {
        target.detail::<PgType>()?.fit(incoming)
    }

    fn comparison(&self, column: &TargetColumn) -> Comparison {
        let Ok(pg) = column.info.detail::<PgType>() else { return Comparison::Unknown };
        match (&pg.kind, &column.fit.data_type) {
            (Kind::Text, _) => Comparison::Padded,
            (Kind::Uuid, _) => Comparison::Caseless,
            (Kind::Other, _) if pg.base == "citext" => Comparison::Caseless,
            (Kind::Label, _) => Comparison::Exact,
            (_, Type::String | Type::Float | Type::Double | Type::Array(_)) => Comparison::Unknown,
            _ => Comparison::Exact,
        }
    }

    /// An index may have another collation than its column.
    fn loose_collations(&self, path: &TablePath) -> Option<String> {
        Some(format!(
            "SELECT attname FROM pg_attribute, pg_collation c WHERE attrelid = {}::regclass \
             AND NOT collisdeterministic AND (c.oid = attcollation OR EXISTS (\
             SELECT FROM pg_index WHERE indrelid = attrelid AND indisunique \
             AND attnum = ANY (indkey) AND c.oid = ANY (indcollation)))",
            literal(&self.table(path))
        ))
    }

    fn keeps_values(&self, former: &str, now: &str) -> bool {
        alter::keeps_values(former, now)
    }

    fn exact_type(&self, column: &Column, target: &ColumnInfo) -> Result<Option<String>, Fault> {
        Ok(alter::exact_type(column, target.detail()?))
    }

    fn wider_type(
        &self,
        column: &Column,
        former: Option<&str>,
        target: &ColumnInfo,
        _: bool,
    ) -> Result<Option<String>, Fault> {
        alter::wider_type(column, former, target)
    }

    fn alter_table(&self, path: &TablePath, edits: &[Edit], _: &str) -> Result<Vec<String>, Fault> {
        alter::alter_table(path, edits)
    }

    /// The limit is MySQL's default.
    fn limit_lock_waits(&self) -> Option<&'static str> {
        Some(
            "SELECT set_config('lock_timeout', '50s', false) \
             WHERE current_setting('lock_timeout') = '0'",
        )
    }

    fn truncate_obstacles(&self, path: &TablePath) -> Option<String> {
        let table = format!("{}::regclass", literal(&self.table(path)));
        Some(format!(
            "SELECT 'the account may not truncate it', 'grant the account `TRUNCATE`' \
             WHERE NOT has_table_privilege({table}, 'TRUNCATE') \
             UNION SELECT format('a foreign key of `%s` refers to it', conrelid::regclass), \
             'empty the tables together with `CUSTOM_PROCESSING` and `custom_sql`' \
             FROM pg_constraint WHERE contype = 'f' AND conparentid = 0 \
             AND confrelid = {table} AND conrelid <> confrelid"
        ))
    }
}
