//! Which column of a target stands for which of the source's, where their names cannot tell.
//!
//! After a swap of two names, or while shards differ, they cannot. MySQL does not alter a table
//! within a transaction, so what a statement will bring about is noted before it runs, and counts
//! once the table shows it.

use std::collections::BTreeMap;

use seatunnel_api::{Column, Table};
use serde::{Deserialize, Serialize};

use crate::dialect::{ColumnInfo, TableInfo};

/// The name in a target of each origin that a change has touched.
pub(in crate::sink) type Names = BTreeMap<String, String>;

/// By the path of the target.
pub(in crate::sink) type Notes = BTreeMap<String, Note>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(in crate::sink) struct Note {
    pub(super) names: Names,
    /// None has the columns that the target had when it was noted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) expected: Vec<Outcome>,
    /// Whether several tables were written to it. A check may be given only some of them.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(in crate::sink) shared: bool,
}

/// A target after a statement.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Outcome {
    pub(super) columns: Vec<String>,
    pub(super) names: Names,
}

impl Outcome {
    pub(super) fn shows_in(&self, info: &TableInfo) -> bool {
        self.columns.iter().eq(info.columns.iter().map(ColumnInfo::name))
    }
}

impl Note {
    /// The names that hold for the target as it is.
    pub(in crate::sink) fn names_in(&self, info: &TableInfo) -> Names {
        let outcome = self.expected.iter().find(|outcome| outcome.shows_in(info));
        let mut names = outcome.map_or(&self.names, |outcome| &outcome.names).clone();
        names.retain(|_, name| info.columns.iter().any(|column| column.name() == name));
        names
    }
}

/// The id of a column's origin, unless a transform has given the table another with the same.
pub(in crate::sink) fn identity<'a>(table: &Table, column: &'a Column) -> Option<&'a str> {
    let id = &column.origin.as_ref()?.id;
    let alike = table
        .columns()
        .iter()
        .filter(|other| other.origin.as_ref().is_some_and(|own| own.id == *id));
    (alike.count() == 1).then_some(id)
}

/// Finds columns in one target.
pub(in crate::sink) struct Finder<'a> {
    pub(in crate::sink) info: &'a TableInfo,
    pub(in crate::sink) names: &'a Names,
    /// Whether several tables of the input are written to it.
    pub(in crate::sink) is_shared: bool,
}

impl Finder<'_> {
    pub(super) fn noted(&self, id: Option<&str>) -> Option<usize> {
        self.info.position(self.names.get(id?)?)
    }

    /// The position of the column of this origin, which may go by any of `names`.
    pub(in crate::sink) fn find(&self, id: Option<&str>, names: &[&str]) -> Option<usize> {
        let named: Vec<usize> = names.iter().filter_map(|name| self.info.position(name)).collect();
        // With no shard to lag behind, only an edit of the job gives a column another name.
        let noted =
            self.noted(id).filter(|at| self.is_shared || named.is_empty() || named.contains(at));
        noted.or(named.first().copied())
    }
}

#[cfg(test)]
mod tests {
    use seatunnel_api::Type;

    use super::*;

    #[test]
    fn stored_notes_count_once_the_target_shows_them() {
        let notes: Notes = crate::fixtures::open("notes-1.json");
        assert!(notes["db.t"].shared);
        for (columns, expected) in [(["a", "b"], "a"), (["b", "a"], "b")] {
            let columns = columns.map(|name| ColumnInfo::new(Column::new(name, Type::Int), ()));
            let info = TableInfo { columns: columns.to_vec(), ..TableInfo::default() };
            assert_eq!(notes["db.t"].names_in(&info)["x"], expected);
        }
    }
}
