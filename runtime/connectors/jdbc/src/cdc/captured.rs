//! A table that is captured: from the database's catalog when it is new, and else from the state.

use std::sync::Arc;

use seatunnel_api::{
    Changelog, Code, Diagnostic, Diagnostics, Fault, Location, Memo, Origin, PrimaryKey, Schema,
    Table, TablePath, suggest,
};
use serde::{Deserialize, Serialize};

use super::options::TableOptions;
use super::{Log, Shape};
use crate::dialect::{ColumnInfo, TableInfo, position_of};

pub(super) struct Captured {
    pub(super) table: Arc<Table>,
    pub(super) shape: Shape,
    pub(super) columns: Vec<ColumnInfo>,
    /// If the run does not have it yet.
    pub(super) new: Option<Newcomer>,
}

pub(super) struct Newcomer {
    pub(super) info: TableInfo,
    /// Its shape, before the job chose a key.
    pub(super) described: Shape,
    /// The position of the column by which its snapshot is divided.
    pub(super) split_column: Option<usize>,
}

#[derive(Serialize, Deserialize)]
struct Kept {
    path: (Option<String>, Option<String>, String),
    shape: Shape,
}

/// What a memo says.
pub(super) fn recall(memo: &Memo) -> Result<(TablePath, Shape), Fault> {
    let Kept { path: (database, schema, table), shape } = memo.detail()?;
    Ok((TablePath { database, schema, table }, shape))
}

impl Captured {
    pub(super) fn of_shape(log: &impl Log, path: TablePath, shape: Shape) -> Result<Self, Fault> {
        let columns: Vec<_> =
            shape.columns.iter().map(|one| log.column(one)).collect::<Result<_, _>>()?;
        if let Some((info, why)) =
            columns.iter().find_map(|one| Some((one, one.unreadable.clone()?)))
        {
            return Err(why.context(format!("the column `{}` of `{path}`", info.name())));
        }
        let own = columns.iter().zip(&shape.columns).map(|(info, stored)| {
            let (mut column, mut origin) = (info.column.clone(), Origin::new(stored.origin()));
            origin.filler.clone_from(&stored.filler);
            column.origin = Some(origin);
            column.default.clone_from(&stored.default);
            column
        });
        let mut schema = Schema::new(own.collect());
        schema.primary_key = (!shape.key.is_empty())
            .then(|| PrimaryKey { name: "primary".to_owned(), columns: shape.key.clone() });
        (schema.has_event_times, schema.was_altered) = (true, shape.was_altered);
        let mut changelog = Changelog::FULL;
        (changelog.lacks_old_rows, changelog.may_be_emptied) = (shape.lacks_old_rows, true);
        Ok(Self { table: Table::new(path, schema, changelog)?, shape, columns, new: None })
    }

    /// One that joins the run. Its table has the comments and indexes with which to create a target.
    pub(super) fn newcomer(
        log: &impl Log,
        (path, location): (TablePath, &Location),
        (described, info): (Shape, TableInfo),
        options: Option<&TableOptions>,
    ) -> Result<Self, Diagnostics> {
        let (mut shape, mut found) = (described.clone(), Diagnostics::new());
        for column in &info.columns {
            let place = format!("the column `{}` of `{path}`", column.name());
            found.extend(column.unreadable.clone().map(|fault| fault.context(place).at(location)));
        }
        let names = || described.columns.iter().map(|column| column.name.as_str());
        let position = |name: &str, location: &Location| {
            position_of(names(), name).ok_or_else(|| {
                let message = format!("`{path}` has no column `{name}`");
                let error = Diagnostic::error(Code::UnknownColumn, location, message);
                error.hint(suggest(name, "columns", names()))
            })
        };
        if let Some(key) = options.map(|one| &one.primary_keys).filter(|key| !key.is_empty()) {
            let key = key.iter().filter_map(|name| found.take(position(name, &key.location)));
            shape.key = key.map(|at| described.columns[at].name.clone()).collect();
        }
        let key = shape.key_positions();
        let chosen = options.and_then(|one| one.split_column.as_ref());
        let chosen = chosen.and_then(|name| found.take(position(name, &name.location)));
        found.or(())?;
        // A row whose split column changed could be in two chunks, under one key.
        if chosen.is_some_and(|at| !key.contains(&at)) {
            tracing::warn!(
                "`snapshotSplitColumn` is not part of the key of `{path}`, and is not used"
            );
        }
        let split_column = chosen.filter(|at| key.contains(at)).or(key.first().copied());

        let mut captured = Self::of_shape(log, path, shape).map_err(|fault| fault.at(location))?;
        let mut schema = captured.table.schema().clone();
        for column in &mut schema.columns {
            let live = info.columns.iter().find(|live| live.name() == column.name);
            column.comment = live.and_then(|live| live.column.comment.clone());
        }
        let constraints = info
            .constraints
            .iter()
            .filter(|key| key.columns.iter().all(|(name, _)| schema.index_of(name).is_some()));
        (schema.constraints, schema.comment) =
            (constraints.cloned().collect(), info.comment.clone());
        captured.table = captured.table.with_schema(schema).map_err(|fault| fault.at(location))?;
        captured.new = Some(Newcomer { info, described, split_column });
        Ok(captured)
    }

    pub(super) fn path(&self) -> &TablePath {
        self.table.path()
    }

    pub(super) fn memo(&self) -> Result<Memo, Fault> {
        let TablePath { database, schema, table } = self.path().clone();
        Memo::new(&Kept { path: (database, schema, table), shape: self.shape.clone() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_table_keeps_its_form() {
        let kept: Kept = crate::fixtures::open("memo-1.json");
        let (path, shape) = recall(&Memo::new(&kept).unwrap()).unwrap();
        assert_eq!((path.table.as_str(), shape.columns[1].filler.as_deref()), ("a.b", Some("7")));
        assert!(shape.key == ["id"] && shape.lacks_old_rows && shape.was_altered);
    }
}
