//! Lists the splits of each table, and says which rows each holds.

use seatunnel_api::{Code, Fault, Split, SplitContext};
use serde::{Deserialize, Serialize};

use super::JdbcSource;
use super::cursor::{Cursor, Window};
use super::relation::{Division, Relation};
use crate::dialect::Dialect;
use crate::ranges::{Allowance, Grain, Key, KeyRange};

/// What a split stores. With neither part it is the whole table.
#[derive(Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Part {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    range: Option<KeyRange>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) window: Option<Window>,
}

impl Relation {
    fn key<'a>(&'a self, name: &str, dialect: &'a dyn Dialect) -> Result<Key<'a>, Fault> {
        let column = self.info.columns.iter().find(|column| column.name() == name);
        column.map(|column| Key { dialect, column }).ok_or_else(|| {
            let message = format!("the column `{name}`, by which it is being read, has gone");
            Fault::new(Code::SchemaMismatch, message).hint("run the job again from the start")
        })
    }

    /// What follows `FROM` in the query for a part.
    pub(super) fn rows_of(&self, part: &Part, dialect: &dyn Dialect) -> Result<String, Fault> {
        let mut conditions = Vec::new();
        if let Some(range) = &part.range {
            conditions = self.key(&range.column, dialect)?.conditions(range)?;
        }
        if let Some(window) = &part.window {
            conditions.push(window.condition(&self.key(&window.column, dialect)?)?);
        }
        let clause = if conditions.is_empty() { "" } else { " WHERE " };
        Ok(format!("{}{clause}{}", self.from, conditions.join(" AND ")))
    }
}

impl JdbcSource {
    pub(super) async fn list(&self, context: &SplitContext) -> Result<Vec<Split>, Fault> {
        let cursor: Cursor = context.cursor.as_ref().map_or(Ok(Cursor::new()), |at| at.decode())?;
        let mut relations = Vec::new();
        for table in context.tables.iter() {
            relations.push(self.relation_of(&table.path().to_string()).await?);
        }
        // The largest come first, so that none is left for one reader at the end.
        relations.sort_by_key(|relation| std::cmp::Reverse(relation.info.bytes));
        let (mut splits, mut allowance) = (Vec::new(), Allowance::new(context.parallelism));
        for relation in relations {
            let path = relation.table.path();
            let parts = self.parts(relation, &cursor, &allowance).await;
            let parts = parts.map_err(|fault| fault.context(format!("table `{path}`")))?;
            let count = parts.len() as u64;
            allowance.spend(parts.len());
            for (number, part) in parts.iter().enumerate() {
                let is_small = part.range.as_ref().is_some_and(|range| range.nulls);
                let size = if is_small { 0 } else { relation.info.rows.unwrap_or(0) / count };
                let split = Split::new(format!("{path}#{number}"), Some(size.max(1)), part)?;
                splits.push(split.of_table(path).whole());
            }
        }
        Ok(splits)
    }

    /// At least one part.
    async fn parts(
        &self,
        relation: &Relation,
        cursor: &Cursor,
        allowance: &Allowance,
    ) -> Result<Vec<Part>, Fault> {
        let dialect = self.database.dialect;
        let key = |at: usize| Key { dialect, column: &relation.info.columns[at] };
        let mut session = self.database.lease(relation.database.as_deref()).await?;
        let mut window = None;
        if let Some(at) = relation.cursor {
            let last = cursor.get(&relation.table.path().to_string());
            let (key, overlap) = (key(at), self.cursor_overlap);
            window = Some(Window::next(&key, &mut *session, &relation.from, last, overlap).await?);
        }
        let ranges = match relation.division {
            Division::Ranges(at, count) => {
                key(at)
                    .divide(
                        &mut *session,
                        &relation.from,
                        Grain::Count(count.min(allowance.most())),
                    )
                    .await?
            }
            // What a later run of a schedule reads is little, and is found by the cursor's index.
            Division::Indexed(at) if window.as_ref().is_none_or(Window::is_first) => {
                let grain = allowance.grain(&relation.info, self.split_size);
                key(at).divide(&mut *session, &relation.unfiltered, grain).await?
            }
            Division::Indexed(_) | Division::None => Vec::new(),
        };
        session.release();
        if ranges.is_empty() {
            return Ok(vec![Part { range: None, window }]);
        }
        Ok(ranges
            .into_iter()
            .map(|range| Part { range: Some(range), window: window.clone() })
            .collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::open;

    #[test]
    fn stored_splits_keep_their_form() {
        assert_eq!(open::<Part>("split-whole-1.json"), Part::default());
        let range = open::<Part>("split-range-1.json").range.unwrap();
        assert_eq!((range.from.as_deref(), range.below.as_deref()), (Some("1"), Some("9")));
        let Part { range, window } = open("split-nulls-1.json");
        assert!(range.unwrap().nulls && window.is_some());
        let Part { range, window } = open("split-window-1.json");
        assert!(range.is_none() && window.unwrap().column == "at");
    }
}
