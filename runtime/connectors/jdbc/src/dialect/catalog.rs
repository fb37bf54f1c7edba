//! Tables and columns, as a database describes them.

use std::any::Any;
use std::sync::Arc;

use seatunnel_api::{Column, Constraint, ConstraintKind, Fault, PrimaryKey};

/// A column of a table or of a query.
#[derive(Clone, Debug)]
pub struct ColumnInfo {
    /// The column as it is read, with its native type.
    ///
    /// `length` counts the characters of text and the bytes of bytes. `scale` counts the digits of
    /// a second. `default` is set only for a constant.
    pub column: Column,
    /// Why it cannot be read, if so. Its type is then of no account.
    pub unreadable: Option<Fault>,
    /// Whether an insert may leave it out although it allows no null.
    pub has_default: bool,
    /// Whether the server computes it, and takes no value for it.
    pub generated: bool,
    /// Whether an insert may give it a value, and an update may not.
    pub refuses_updates: bool,
    /// Whether it is part of a unique key whose check can be put off until the commit.
    pub in_deferrable_key: bool,
    detail: Arc<dyn Any + Send + Sync>,
}

impl ColumnInfo {
    /// A plain column. `detail` is whatever else its dialect needs to read and write it.
    pub fn new(column: Column, detail: impl Any + Send + Sync) -> Self {
        let detail = Arc::new(detail);
        Self {
            column,
            unreadable: None,
            has_default: false,
            generated: false,
            refuses_updates: false,
            in_deferrable_key: false,
            detail,
        }
    }

    /// The detail that it was made with.
    pub fn detail<T: Any>(&self) -> Result<&T, Fault> {
        self.detail.downcast_ref().ok_or_else(|| Fault::internal("a column of another dialect"))
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.column.name
    }

    /// Its type as the database names it.
    pub fn type_name(&self) -> String {
        let Column { native, data_type, .. } = &self.column;
        native.as_ref().map_or_else(|| data_type.to_string(), |native| native.name.clone())
    }
}

/// A table or a view.
#[derive(Clone, Debug, Default)]
pub struct TableInfo {
    /// Its columns, in order.
    pub columns: Vec<ColumnInfo>,
    /// Its primary key.
    pub primary_key: Option<PrimaryKey>,
    /// Its other indexes, if they are valid, cover all rows and consist of plain columns.
    ///
    /// One is unique only if whole values are what it keeps apart.
    pub constraints: Vec<Constraint>,
    /// Its comment.
    pub comment: Option<String>,
    /// About how many rows it has, if the statistics say.
    pub rows: Option<u64>,
    /// About how many bytes its rows take, if the statistics say.
    pub bytes: Option<u64>,
    /// Whether a rollback leaves what was written to it.
    pub ignores_rollback: bool,
}

impl TableInfo {
    /// The position of the column with this name, or else of the only one in another letter case.
    pub fn position(&self, name: &str) -> Option<usize> {
        position_of(self.columns.iter().map(ColumnInfo::name), name)
    }

    /// The columns of each key that no two rows share, the primary one first.
    pub fn unique_keys(&self) -> impl Iterator<Item = Vec<&str>> {
        let primary = self.primary_key.iter().map(|key| key.columns.iter().map(|c| &**c).collect());
        let others = self.constraints.iter().filter(|key| key.kind == ConstraintKind::Unique);
        primary.chain(others.map(|key| key.columns.iter().map(|(name, _)| &**name).collect()))
    }
}

/// The position of `name`, or else of the only one of `names` that differs in letter case alone.
pub(crate) fn position_of<'a>(
    names: impl Iterator<Item = &'a str> + Clone,
    name: &str,
) -> Option<usize> {
    names.clone().position(|own| own == name).or_else(|| {
        let lower = name.to_lowercase();
        let mut alike = names.enumerate().filter(|(_, own)| own.to_lowercase() == lower);
        alike.next().filter(|_| alike.next().is_none()).map(|(at, _)| at)
    })
}
