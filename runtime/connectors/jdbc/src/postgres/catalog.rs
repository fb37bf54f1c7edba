//! Tables, columns and types from the system catalogs, in a few queries for any number of them.

use std::collections::HashMap;

use seatunnel_api::{Constraint, ConstraintKind, Fault, PrimaryKey, SortOrder, TablePath};
use tokio_postgres::types::{self as driver, FromSql};
use tokio_postgres::{Client, Row};

use super::errors::fault;
use super::quote;
use super::types::{Currency, Kind, PgType};
use crate::dialect::{ColumnInfo, TableInfo};

const TABLES: &str = r"
    SELECT nspname, relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'p') AND NOT relispartition
      AND nspname NOT LIKE 'pg\_%' AND nspname <> 'information_schema'
    ORDER BY 1, 2";

/// A partitioned table is as large as its partitions.
const RELATIONS: &str = "
    SELECT asked.at, c.oid, obj_description(c.oid, 'pg_class'), size.tuples, size.bytes,
           c.relkind = 'v' OR c.relhasrules OR row_security_active(c.oid)
    FROM unnest($1::text[], $2::text[]) WITH ORDINALITY AS asked (nsp, rel, at)
    JOIN pg_namespace n ON n.nspname = asked.nsp::name
    JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = asked.rel::name
    CROSS JOIN LATERAL (
        SELECT sum(reltuples::int8) FILTER (WHERE reltuples > 0)::int8 AS tuples,
               sum(pg_table_size(oid))::int8 AS bytes
        FROM pg_class
        WHERE relkind IN ('r', 'm')
          AND oid = ANY (c.oid || ARRAY(SELECT relid::oid FROM pg_partition_tree(c.oid)))
    ) size
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f')";

const COLUMNS: &str = "
    SELECT attrelid, attname, atttypid, atttypmod, attnotnull, attndims > 1, attgenerated <> '',
           atthasdef OR attidentity <> '', pg_get_expr(adbin, adrelid),
           col_description(attrelid, attnum), attidentity = 'a',
           EXISTS (SELECT FROM pg_index WHERE indrelid = attrelid AND indisunique
                   AND NOT indimmediate AND attnum = ANY (indkey))
    FROM pg_attribute LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
    WHERE attrelid = ANY ($1) AND attnum > 0 AND NOT attisdropped
    ORDER BY attrelid, attnum";

const INDEXES: &str = "
    SELECT indrelid, relname, indisprimary, indisunique,
           array_agg(attname::text ORDER BY at), array_agg(indoption[at] & 1 = 1 ORDER BY at)
    FROM pg_index JOIN pg_class c ON c.oid = indexrelid JOIN pg_am am ON am.oid = relam
    CROSS JOIN generate_series(0, indnkeyatts - 1) AS at
    JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[at]
    WHERE indrelid = ANY ($1) AND indisvalid AND indpred IS NULL AND indexprs IS NULL
      AND amname = 'btree'
    GROUP BY 1, 2, 3, 4 ORDER BY 1, 2";

/// Goes down from each type through domains and one array, and gives the type at the bottom.
const TYPES: &str = r"
    WITH RECURSIVE down (at, id, modifier, item) AS (
        SELECT at, id, modifier, 0::oid
        FROM unnest($1::oid[], $2::int4[]) WITH ORDINALITY AS asked (id, modifier, at)
      UNION ALL
        SELECT at, CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END,
               greatest(modifier, typtypmod), CASE typtype WHEN 'd' THEN item ELSE typelem END
        FROM down JOIN pg_type t ON t.oid = id
        WHERE typtype = 'd' OR (item = 0 AND typinput = 'array_in'::regproc)
    )
    SELECT typname, nspname, typtype = 'e', modifier, item, format_type(id, modifier),
           scale(0::money::numeric), substring(1.5::money::text FROM '1(\D)5')
    FROM down JOIN pg_type t ON t.oid = id JOIN pg_namespace n ON n.oid = typnamespace
    WHERE typtype <> 'd' AND (item <> 0 OR typinput <> 'array_in'::regproc)
    ORDER BY at";

fn get<'a, T: FromSql<'a>>(row: &'a Row, at: usize) -> Result<T, Fault> {
    row.try_get(at).map_err(Fault::internal)
}

pub(super) async fn tables(client: &Client, database: &str) -> Result<Vec<TablePath>, Fault> {
    let rows = client.query(TABLES, &[]).await.map_err(fault)?;
    let path = |row| {
        Ok(TablePath { database: Some(database.into()), schema: get(row, 0)?, table: get(row, 1)? })
    };
    rows.iter().map(path).collect()
}

/// The type for each pair of an id and a modifier.
pub(super) async fn types(client: &Client, asked: &[(u32, i32)]) -> Result<Vec<PgType>, Fault> {
    find_types(client, asked).await?.ok_or_else(|| {
        Fault::new(seatunnel_api::Code::Unavailable, "a type was dropped meanwhile")
            .hint("run the job again")
    })
}

/// The same, or `None` if one of them has been dropped.
pub(super) async fn find_types(
    client: &Client,
    asked: &[(u32, i32)],
) -> Result<Option<Vec<PgType>>, Fault> {
    let mut distinct = asked.to_vec();
    distinct.sort_unstable();
    distinct.dedup();
    let (ids, modifiers): (Vec<u32>, Vec<i32>) = distinct.iter().copied().unzip();
    let rows = client.query(TYPES, &[&ids, &modifiers]).await.map_err(fault)?;
    if rows.len() != distinct.len() {
        return Ok(None);
    }
    let found: HashMap<_, _> = distinct.into_iter().zip(&rows).collect();
    asked.iter().filter_map(|pair| found.get(pair)).map(|row| pg_type(row).map(Some)).collect()
}

fn pg_type(row: &Row) -> Result<PgType, Fault> {
    let (base, schema, formatted): (String, &str, &str) =
        (get(row, 0)?, get(row, 1)?, get(row, 5)?);
    let (modifier, item): (i32, u32) = (get(row, 3)?, get(row, 4)?);
    let (mut kind, mut declared) = if schema == "pg_catalog" {
        let scale = get::<i32>(row, 6)?.try_into().unwrap_or(2);
        let point = get::<Option<&str>>(row, 7)?.and_then(|point| point.chars().next());
        let currency = Currency { scale, point: point.unwrap_or('.') };
        (Kind::built_in(&base, modifier, currency), formatted.to_owned())
    } else {
        let arguments =
            formatted.rfind('(').filter(|_| modifier >= 0).map_or("", |at| &formatted[at..]);
        let kind = if get(row, 2)? { Kind::Label } else { Kind::Other };
        (kind, format!("{}.{}{arguments}", quote(schema), quote(&base)))
    };
    if item != 0 {
        kind = Kind::Array(Box::new(kind), item);
        declared += "[]";
    }
    let reads_as_text = kind.decoded().is_none();
    Ok(PgType {
        kind,
        base,
        declared,
        modifier,
        reads_as_text,
        needs_insert: false,
        is_captured: false,
    })
}

/// Whether the values of a result's column have the binary form of `kind`.
pub(super) fn is_of_kind(pg: &driver::Type, kind: &Kind) -> bool {
    match (pg.kind(), kind) {
        (driver::Kind::Domain(base), _) => is_of_kind(base, kind),
        (driver::Kind::Array(item), Kind::Array(kind, _)) => is_of_kind(item, kind),
        (driver::Kind::Enum(_), _) => *kind == Kind::Label,
        // Decoding checks each number against the scale.
        (_, Kind::Numeric(_)) => pg.name() == "numeric",
        (_, Kind::Money(_)) => pg.name() == "money",
        _ => Kind::built_in(pg.name(), -1, Currency { scale: 0, point: '.' }) == *kind,
    }
}

pub(super) fn column_info(name: &str, mut pg: PgType, read_as_text: &[String]) -> ColumnInfo {
    let type_name = if matches!(pg.kind, Kind::Array(..)) { "array" } else { &pg.base };
    let is_asked = read_as_text.iter().any(|asked| asked == name || asked == type_name);
    // Text is text already, and that of `money` depends on the locale.
    pg.reads_as_text |= is_asked && !matches!(pg.kind, Kind::Text | Kind::Money(_));
    ColumnInfo::new(pg.column(name), pg)
}

/// The value of a default such as `7`, `true` or `'new'::text`.
pub(super) fn constant(expression: &str) -> Option<serde_json::Value> {
    let Some(quoted) = expression.strip_prefix('\'') else {
        let value: serde_json::Value = expression.parse().ok()?;
        // A long fraction would have been rounded.
        let printed = value.to_string();
        return (printed == expression).then_some(value);
    };
    let (text, cast) = quoted.rsplit_once("'::")?;
    let is_plain = !text.replace("''", "").contains('\'') && !cast.contains(':');
    is_plain.then(|| text.replace("''", "'").into())
}

pub(super) async fn describe_tables(
    client: &Client,
    paths: &[TablePath],
    read_as_text: &[String],
) -> Result<Vec<Option<TableInfo>>, Fault> {
    let (schemas, names): (Vec<_>, Vec<_>) =
        paths.iter().map(|path| (&path.schema, &path.table)).unzip();
    let relations = client.query(RELATIONS, &[&schemas, &names]).await.map_err(fault)?;
    let mut tables: HashMap<u32, (TableInfo, bool)> = HashMap::new();
    for row in &relations {
        let count = |at| Ok::<_, Fault>(get::<Option<i64>>(row, at)?.map(i64::unsigned_abs));
        let (comment, rows, bytes) = (get(row, 2)?, count(3)?, count(4)?);
        let table = TableInfo { comment, rows, bytes, ..TableInfo::default() };
        tables.insert(get(row, 1)?, (table, get(row, 5)?));
    }
    let ids: Vec<u32> = tables.keys().copied().collect();

    let columns = client.query(COLUMNS, &[&ids]).await.map_err(fault)?;
    let asked = columns.iter().map(|row| Ok((get(row, 2)?, get(row, 3)?)));
    let types = types(client, &asked.collect::<Result<Vec<_>, Fault>>()?).await?;
    for (row, mut pg) in columns.iter().zip(types) {
        let Some((table, needs_insert)) = tables.get_mut(&get(row, 0)?) else { continue };
        pg.needs_insert = *needs_insert;
        if get(row, 5)? {
            pg.add_dimensions();
        }
        let mut info = column_info(get(row, 1)?, pg, read_as_text);
        (info.generated, info.has_default) = (get(row, 6)?, get(row, 7)?);
        info.column.nullable = !get::<bool>(row, 4)?;
        info.column.default =
            get::<Option<&str>>(row, 8)?.filter(|_| !info.generated).and_then(constant);
        info.column.comment = get(row, 9)?;
        (info.refuses_updates, info.in_deferrable_key) = (get(row, 10)?, get(row, 11)?);
        table.columns.push(info);
    }

    for row in &client.query(INDEXES, &[&ids]).await.map_err(fault)? {
        let Some((table, _)) = tables.get_mut(&get(row, 0)?) else { continue };
        let (name, columns): (String, Vec<String>) = (get(row, 1)?, get(row, 4)?);
        if get(row, 2)? {
            table.primary_key = Some(PrimaryKey { name, columns });
            continue;
        }
        let order = |descends| if descends { SortOrder::Descending } else { SortOrder::Ascending };
        let columns = columns.into_iter().zip(get::<Vec<bool>>(row, 5)?.into_iter().map(order));
        let kind = if get(row, 3)? { ConstraintKind::Unique } else { ConstraintKind::Index };
        table.constraints.push(Constraint { name, kind, columns: columns.collect() });
    }

    let mut described = vec![None; paths.len()];
    for row in &relations {
        let at = usize::try_from(get::<i64>(row, 0)? - 1).map_err(Fault::internal)?;
        if let Some(slot) = described.get_mut(at) {
            *slot = tables.get(&get(row, 1)?).map(|(table, _)| table.clone());
        }
    }
    Ok(described)
}

pub(super) async fn describe_query(
    client: &Client,
    sql: &str,
    read_as_text: &[String],
) -> Result<Vec<ColumnInfo>, Fault> {
    let statement = client.prepare(sql).await.map_err(fault)?;
    let columns = statement.columns();
    let asked: Vec<_> = columns.iter().map(|c| (c.type_().oid(), c.type_modifier())).collect();
    let typed = columns.iter().zip(types(client, &asked).await?);
    Ok(typed.map(|(column, pg)| column_info(column.name(), pg, read_as_text)).collect())
}
