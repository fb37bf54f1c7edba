//! A file, or a range of one, as a split.
//!
//! Checkpoints keep every split that is not yet read, so nothing is said twice: the id has the
//! file's path, and the split's size is the file's unless the file is divided.

use std::num::NonZeroU32;
use std::ops::Range;
use std::sync::Arc;

use seatunnel_api::{Code, Fault, Split, TablePath};
use serde::{Deserialize, Serialize};

use crate::store::{Entry, Stat, Store};

/// The range of a file that is not divided.
pub(super) const WHOLE: Range<u64> = 0..u64::MAX;

pub(super) struct Part {
    pub(super) file: Entry,
    /// Bytes, or for Parquet row groups. It may reach past the end.
    pub(super) range: Range<u64>,
    /// The bytes in the range.
    pub(super) size: u64,
    /// The partition keys among all the table's files.
    pub(super) keys: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Detail {
    modified: i64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    tag: Option<NonZeroU32>,
    /// The range, and the size of the whole file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    divided: Option<(Range<u64>, u64)>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    keys: Vec<String>,
}

/// The id of the split that starts at this place of a file.
pub(super) fn id(table: &TablePath, start: u64, path: &str) -> String {
    format!("{table}:{start}:{path}")
}

impl Part {
    pub(super) fn into_split(self, table: &TablePath) -> Result<Split, Fault> {
        let Self { file, range, size, keys } = self;
        let id = id(table, range.start, &file.path);
        let divided = (range != WHOLE).then_some((range, file.size));
        let detail =
            Detail { modified: file.modified, tag: NonZeroU32::new(file.tag), divided, keys };
        Ok(Split::new(id, Some(size), &detail)?.of_table(table))
    }

    pub(super) fn of(split: &Split, store: &Arc<dyn Store>) -> Result<Self, Fault> {
        let Detail { modified, tag, divided, keys } = split.detail()?;
        let path = split.table.as_ref().and_then(|table| split.id.strip_prefix(table));
        let (Some(path), Some(size)) = (path.and_then(|id| id.splitn(3, ':').nth(2)), split.size)
        else {
            let message = format!("the stored split `{}` names no file", split.id);
            return Err(Fault::new(Code::StateLost, message).hint("run the job again from nothing"));
        };
        let (range, file_size) = divided.unwrap_or((WHOLE, size));
        let file = Entry::new(
            store,
            path.to_owned(),
            Stat { size: file_size, modified, tag: tag.map_or(0, NonZeroU32::get) },
        );
        Ok(Self { file, range, size, keys })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_part_of_an_object_has_its_range_tag_and_keys() {
        let stored = include_str!("../../fixtures/split-1-divided.json");
        let split: Split = serde_json::from_str(stored).unwrap();
        let Detail { modified, tag, divided, keys } = split.detail().unwrap();
        assert_eq!(
            (modified, tag, divided),
            (9_000_000, NonZeroU32::new(77), Some((100..250, 400)))
        );
        assert_eq!(keys, ["day"]);
    }
}
