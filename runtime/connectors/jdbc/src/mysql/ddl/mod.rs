//! `CREATE TABLE`, in one text that MySQL and MariaDB both take.

mod alter;
mod column;
mod sizes;
mod widening;

use std::collections::HashSet;

use seatunnel_api::{Code, ConstraintKind, Fault, Schema, SortOrder};

pub(super) use self::alter::alter_table;
use self::column::Definition;
pub(super) use self::widening::{exact_type, keeps_values, wider_type};
use super::catalog::can_be_name;
use super::sql::{escaped, quote};

const BACKSLASHES_ON: &str =
    "SET @seatunnel_mode = @@sql_mode, sql_mode = REPLACE(@@sql_mode, 'NO_BACKSLASH_ESCAPES', '')";
const BACKSLASHES_BACK: &str = "SET sql_mode = @seatunnel_mode";

/// MySQL's limits on the indexes of a table, and on the columns of one.
const MOST_KEYS: usize = 64;
const MOST_PARTS: usize = 16;

struct Key<'a> {
    /// `PRIMARY KEY`, `UNIQUE KEY` or `KEY`.
    words: &'static str,
    name: Option<&'a str>,
    parts: Vec<(usize, SortOrder)>,
}

impl Key<'_> {
    fn is_unique(&self) -> bool {
        self.words != "KEY"
    }

    fn columns(&self) -> Vec<usize> {
        self.parts.iter().map(|(at, _)| *at).collect()
    }

    /// An index that only speeds up searches covers the start of a long value, or is left out.
    fn sql(&self, columns: &[Definition]) -> Option<String> {
        let prefixes = sizes::prefixes(columns, &self.columns())?;
        let parts = self.parts.iter().zip(prefixes).map(|((at, order), prefix)| {
            let prefix = prefix.map(|length| format!("({length})")).unwrap_or_default();
            let order = if *order == SortOrder::Descending { " DESC" } else { "" };
            format!("{}{prefix}{order}", quote(&columns[*at].column.name))
        });
        let name = self.name.map(|name| format!(" {}", quote(name))).unwrap_or_default();
        Some(format!("{}{name} ({})", self.words, parts.collect::<Vec<_>>().join(", ")))
    }
}

fn is_valid_name(name: &str) -> bool {
    (1..=64).contains(&name.chars().count()) && can_be_name(name) && !name.ends_with(' ')
}

fn keys(schema: &Schema) -> Vec<Key<'_>> {
    let primary = schema.primary_key.iter().filter_map(|key| {
        let parts =
            key.columns.iter().map(|name| Some((schema.index_of(name)?, SortOrder::Ascending)));
        Some(Key { words: "PRIMARY KEY", name: None, parts: parts.collect::<Option<_>>()? })
    });
    let mut names = HashSet::from(["primary".to_owned()]);
    let others = schema.constraints.iter().filter_map(|key| {
        let words = match key.kind {
            ConstraintKind::Unique => "UNIQUE KEY",
            ConstraintKind::Index => "KEY",
            ConstraintKind::Foreign | ConstraintKind::VectorIndex => return None,
        };
        let name = Some(&*key.name).filter(|n| is_valid_name(n) && names.insert(n.to_lowercase()));
        // MariaDB takes longer unique keys, so those are left for the server to judge.
        let most = if key.kind == ConstraintKind::Index { MOST_PARTS } else { usize::MAX };
        let parts = key
            .columns
            .iter()
            .take(most)
            .map(|(name, order)| Some((schema.index_of(name)?, *order)));
        Some(Key { words, name, parts: parts.collect::<Option<_>>()? })
    });
    primary.chain(others).filter(|key| !key.parts.is_empty()).collect()
}

fn check_names(table: &str, schema: &Schema) -> Vec<Fault> {
    let invalid = |message| Fault::new(Code::InvalidSchema, message);
    let unfit = std::iter::once(table).chain(schema.names()).filter(|name| !is_valid_name(name));
    let unfit = unfit.map(|name| {
        invalid(format!("`{}` cannot be a name in MySQL", name.escape_debug()))
            .hint("rename it to at most 64 characters, without emoji or a space at the end")
    });
    let mut seen = HashSet::new();
    let twice = schema.names().filter(|name| !seen.insert(name.to_lowercase())).map(|name| {
        invalid(format!("two columns are named `{name}` but for letter case, which MySQL ignores"))
            .hint("rename one of them in a transform")
    });
    unfit.chain(twice).collect()
}

/// A comment as the catalog can keep it.
fn comment(text: &str, most: usize) -> String {
    let kept = text.chars().take(most).map(|c| if c > '\u{FFFF}' { '\u{FFFD}' } else { c });
    format!(" COMMENT {}", escaped(&kept.collect::<String>()))
}

/// `quoted` is how a statement refers to the table that is named `table`.
pub(super) fn create_table(
    quoted: &str,
    table: &str,
    schema: &Schema,
) -> Result<Vec<String>, Vec<Fault>> {
    let mut faults = check_names(table, schema);
    let mut columns: Vec<Definition> = schema.columns.iter().map(Definition::new).collect();
    faults.extend(columns.iter().filter_map(|column| column.check().err()));
    let keys = keys(schema);
    for key in keys.iter().filter(|key| key.is_unique()) {
        for at in key.columns() {
            columns[at].make_key(key.words == "PRIMARY KEY");
        }
        faults.extend(sizes::fit_key(&mut columns, &key.columns()).err());
    }
    if !faults.is_empty() {
        return Err(faults);
    }
    sizes::fit_row(&mut columns);

    let mut lines: Vec<String> = columns.iter().map(Definition::sql).collect();
    let mut spare = MOST_KEYS.saturating_sub(keys.iter().filter(|key| key.is_unique()).count());
    for key in &keys {
        if let Some(line) = key.sql(&columns).filter(|_| key.is_unique() || spare > 0) {
            spare -= usize::from(!key.is_unique());
            lines.push(line);
        }
    }
    // The table's collation is what a text key gets on a server too old for the one that it names.
    let create = format!(
        "CREATE TABLE IF NOT EXISTS {quoted} (\n  {}\n) ENGINE = InnoDB ROW_FORMAT = DYNAMIC \
         DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin{}",
        lines.join(",\n  "),
        schema.comment.as_deref().map(|text| comment(text, 2048)).unwrap_or_default()
    );
    Ok(with_backslashes(create))
}

fn with_backslashes(statement: String) -> Vec<String> {
    if statement.contains('\\') {
        vec![BACKSLASHES_ON.to_owned(), statement, BACKSLASHES_BACK.to_owned()]
    } else {
        vec![statement]
    }
}
