//! What a [`Shape`] keeps for this log, and the first shape of a table.

use std::collections::BTreeMap;

use seatunnel_api::{Fault, Position, TablePath};
use serde::{Deserialize, Serialize};

use super::facts::{self, Attribute, Facts};
use crate::cdc::{Shape, ShapeColumn};
use crate::dialect::{ColumnInfo, Connection, TableInfo};
use crate::postgres::catalog;
use crate::postgres::types::PgType;

/// Of a column.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Declared {
    /// Its `attnum`, which outlasts a renaming.
    pub(super) number: i16,
    /// The id of its type and the modifier, as the log gives them.
    pub(super) typed: (u32, i32),
    #[serde(flatten)]
    pub(super) pg: PgType,
}

/// Of a table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Detail {
    pub(super) oid: u32,
    /// A column with a higher number has been added since.
    pub(super) last: i16,
    /// The numbers of the columns of its primary key, ascending.
    pub(super) primary: Vec<i16>,
    pub(super) is_partitioned: bool,
    /// The [file](facts::Member::file) of the table, or of each partition.
    pub(super) files: BTreeMap<u32, u32>,
}

impl Detail {
    pub(super) fn of(shape: &Shape) -> Result<Self, Fault> {
        Position(shape.detail.clone()).decode()
    }

    pub(super) fn store(&self, shape: &mut Shape) -> Result<(), Fault> {
        shape.detail = serde_json::to_value(self).map_err(Fault::internal)?;
        Ok(())
    }
}

pub(super) fn declared(shape: &Shape) -> Result<Vec<Declared>, Fault> {
    shape.columns.iter().map(ShapeColumn::declared).collect()
}

pub(super) fn sorted(mut numbers: Vec<i16>) -> Vec<i16> {
    numbers.sort_unstable();
    numbers
}

pub(super) fn column(column: &ShapeColumn, read_as_text: &[String]) -> Result<ColumnInfo, Fault> {
    let pg = PgType { is_captured: true, ..column.declared::<Declared>()?.pg };
    let mut info = catalog::column_info(&column.name, pg, read_as_text);
    (info.column.nullable, info.column.default) = (column.nullable, column.default.clone());
    Ok(info)
}

pub(super) async fn describe(
    session: &mut dyn Connection,
    paths: &[TablePath],
) -> Result<Vec<Option<(Shape, TableInfo)>>, Fault> {
    session.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY").await?;
    let infos = session.describe_tables(paths).await?;
    let oids = facts::oids(session, paths.iter()).await?;
    let facts = facts::facts(session, oids.iter().flatten().copied(), "").await?;
    let attributes = facts::attributes(session, facts.keys().copied(), []).await?;
    session.execute("COMMIT").await?;
    let attributes: BTreeMap<_, _> = attributes
        .chunk_by(|a, b| a.table == b.table)
        .filter_map(|own| Some((own.first()?.table, own)))
        .collect();
    let described = infos.into_iter().zip(oids).map(|(info, oid)| {
        let (info, facts) = (info?, facts.get(&oid?)?);
        Some(first_shape(info, facts, attributes.get(&oid?).copied().unwrap_or_default()))
    });
    described.map(Option::transpose).collect()
}

fn first_shape(
    mut info: TableInfo,
    facts: &Facts,
    attributes: &[Attribute],
) -> Result<(Shape, TableInfo), Fault> {
    info.columns.retain(|column| !column.generated);
    let logged = attributes.iter().filter(|one| !one.is_dropped && !one.is_generated);
    let columns =
        info.columns.iter().zip(logged).map(|(column, Attribute { number, typed, .. })| {
            let pg = column.detail::<PgType>()?.clone();
            ShapeColumn::new(column, &Declared { number: *number, typed: *typed, pg })
        });
    let mut shape = Shape::new(columns.collect::<Result<_, _>>()?, &info);
    shape.lacks_old_rows = !facts
        .members()
        .all(|member| member.is_full || (member.kind == 'p' && member.oid != facts.table.oid));
    let detail = Detail {
        oid: facts.table.oid,
        last: attributes.last().map_or(0, |last| last.number),
        primary: sorted(facts.table.primary.clone()),
        is_partitioned: facts.table.kind == 'p',
        files: facts.files(),
    };
    detail.store(&mut shape)?;
    Ok((shape, info))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::open;
    use crate::postgres::types::Kind;

    #[test]
    fn what_checkpoints_keep_has_a_fixed_form() {
        let table: Detail = open("table-postgres-1.json");
        assert_eq!((table.oid, table.last, table.files[&16403]), (16400, 3, 16410));
        let columns: Vec<Declared> = open("columns-postgres-1.json");
        assert_eq!((columns.len(), columns[0].number, columns[0].typed), (19, 2, (23, -1)));
        let numbers = Kind::Array(Box::new(Kind::Numeric(Some((5, 2)))), 1700);
        assert_eq!((&columns[0].pg.kind, &columns[17].pg.kind), (&Kind::Bool, &numbers));
    }
}
