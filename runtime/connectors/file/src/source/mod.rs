//! The source.

mod archive;
mod discovery;
mod file_reader;
mod file_table;
mod formats;
mod member;
mod oddities;
mod options;
mod part;
mod reader;
mod rejects;
mod selection;
mod stated_columns;
mod watch;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use seatunnel_api::options::Located;
use seatunnel_api::{
    Code, Diagnostic, Diagnostics, Fault, KeptColumns, Location, Place, PluginContext, Position,
    ReadContext, Source, Split, SplitContext, SplitReader, Table, Usage, async_trait,
};
use tokio::runtime::Handle;

use crate::store::{Connection, Entry, at_once};
use file_table::FileTable;
pub(crate) use options::TableOptions;
use part::Part;
use reader::Reader;
use selection::Selection;
pub(crate) use watch::WatchOptions;
use watch::{Watch, Withdrawn};

/// The files of a table are checked until this many errors are found.
const MOST_REPORTED: usize = 20;

/// Where a table's files are, and how they are read.
pub(crate) type Described<'a> = (&'a dyn Connection, &'a TableOptions);

impl FileSource {
    /// The tables that are `listed`, or else the `only` one.
    pub(crate) fn new(
        (shared, only): Described<'_>,
        listed: Option<Located<Vec<(Described<'_>, &Location)>>>,
        watch: &WatchOptions,
        context: &mut PluginContext,
    ) -> Result<Self, Diagnostics> {
        let (mut found, plugin, watch) =
            (Diagnostics::new(), context.location.clone(), Watch::new(watch));
        let described = match listed {
            None => vec![((shared, only), &plugin)],
            Some(list) if list.is_empty() => {
                let empty = list.error(Code::InvalidOption, "`tables_configs` lists no table");
                return Err(empty.hint("add a table, with its `path` and format").into());
            }
            Some(list) => {
                if only.path.is_some()
                    || only.format.is_some()
                    || only.schema.is_some()
                    || only.rejects.are_set()
                {
                    let message = "options beside `tables_configs` have no effect";
                    let beside = Diagnostic::warning(Code::IgnoredOption, &list.location, message);
                    context.warnings.push(beside.hint("move them into each table"));
                }
                list.value
            }
        };
        let (mut tables, mut stores) = (IndexMap::new(), HashMap::new());
        for ((own, options), location) in described {
            // A table that names no server has the one beside the list.
            let connection = if own.identity().is_some() { own } else { shared };
            if own.identity().is_none() && location.path != plugin.path {
                for key in own.details() {
                    let message =
                        format!("`{key}` has no effect, since this table names no server");
                    let dropped = Diagnostic::warning(Code::IgnoredOption, location, message);
                    context
                        .warnings
                        .push(dropped.hint("give the table its own `host` or `bucket` too"));
                }
            }
            let Some(store) = found.take(connection.store(location)) else { continue };
            let store = Arc::clone(stores.entry(connection.identity()).or_insert(store));
            let Some(mut table) = found.take(FileTable::new(options, store, location, context))
            else {
                continue;
            };
            table.has_cursor |= only.cursor;
            table.selection.is_watched = watch.is_some();
            if let Some(earlier) = tables.insert(table.path.to_string(), Arc::new(table)) {
                let message = format!("two tables are named `{}`", earlier.path);
                let twice = Diagnostic::error(Code::DuplicateName, location, message);
                found.push(twice.hint("give each its own name in `schema.table`"));
            }
        }
        let mut rejects = tables.values().filter_map(|table| table.policy.table());
        if let Some(both) = rejects.find(|one| tables.contains_key(&one.path().to_string())) {
            let message = format!("`{}` names both files and their rejects", both.path());
            let twice = context.error(Code::DuplicateName, message);
            found.push(twice.hint("choose another `row_error_handle_way.error_table`"));
        }
        found.or(Self { tables, watch })
    }
}

pub(crate) struct FileSource {
    tables: IndexMap<String, Arc<FileTable>>,
    watch: Option<Watch>,
}

impl FileSource {
    /// The files' tables, followed by those of their rejects.
    fn with_rejects(&self, mut tables: Vec<Arc<Table>>) -> Vec<Arc<Table>> {
        for rejects in self.tables.values().filter_map(|table| table.policy.table()) {
            if !tables.contains(rejects) {
                tables.push(Arc::clone(rejects));
            }
        }
        tables
    }

    fn table_of(&self, split: &Split) -> Result<&Arc<FileTable>, Fault> {
        let name = split.table.as_deref().unwrap_or_default();
        self.tables.get(name).ok_or_else(|| {
            Fault::new(Code::StateLost, format!("the job no longer has the table `{name}`"))
                .hint("run the job again from nothing")
        })
    }
}

/// Takes a step on a table that calls its store.
async fn step<T: Send + 'static>(
    table: &Arc<FileTable>,
    step: impl FnOnce(&FileTable) -> T + Send + 'static,
) -> Result<T, Fault> {
    let own = Arc::clone(table);
    table.selection.store.worker().run(move || step(&own)).await
}

/// The splits of these files, of about `size` bytes each if that is given.
fn splits_of(
    table: &FileTable,
    files: &[Entry],
    size: Option<u64>,
    keys: &[String],
) -> Result<Vec<Split>, Fault> {
    let mut splits = Vec::new();
    // Finding the cuts in CSV without quotes takes a pass over the file.
    let is_large = |file: &Entry| size.is_some_and(|size| size < file.size);
    let threads = Handle::try_current().map_or(1, |runtime| runtime.metrics().num_workers());
    let divided = files.chunks(threads).flat_map(|some| {
        let parts = |file: &Entry| table.parts(file, size);
        let is_slow = some.iter().any(is_large);
        some.iter().zip(if is_slow {
            at_once(some, &parts)
        } else {
            some.iter().map(parts).collect()
        })
    });
    for (file, parts) in divided {
        for (range, size) in parts? {
            let part = Part { file: file.clone(), range, size, keys: keys.to_vec() };
            let split = part.into_split(&table.path)?;
            splits.push(if table.commits_whole() { split.whole() } else { split });
        }
    }
    Ok(splits)
}

/// For each table, the path below its root of the last file that an earlier run read.
fn cursor(context: &SplitContext) -> Result<BTreeMap<String, String>, Fault> {
    context.cursor.as_ref().map_or(Ok(BTreeMap::new()), Position::decode)
}

#[async_trait]
impl Source for FileSource {
    fn tables(&self) -> Option<Vec<Arc<Table>>> {
        let tables = self.tables.values().map(|table| table.planned()?.ok());
        Some(self.with_rejects(tables.collect::<Option<_>>()?))
    }

    fn likely_tables(&self) -> Option<Vec<Arc<Table>>> {
        let tables = self.tables.values().map(|table| table.stated()?.ok());
        Some(self.with_rejects(tables.collect::<Option<_>>()?))
    }

    fn is_bounded(&self) -> bool {
        self.watch.is_none()
    }

    fn listing_interval(&self) -> Option<Duration> {
        self.watch.as_ref().map(|watch| watch.interval)
    }

    fn has_put_off(&self, split: &str) -> bool {
        self.watch.as_ref().is_some_and(|watch| watch.take_withdrawn(split))
    }

    fn may_forget(&self, split: &str) -> bool {
        self.watch.as_ref().is_some_and(|watch| !watch.sees(split))
    }

    async fn discover(&self) -> Result<Vec<Arc<Table>>, Diagnostics> {
        self.rediscover(&KeptColumns::new()).await
    }

    fn keeps_columns(&self) -> bool {
        self.tables.values().any(|table| table.planned().is_none())
    }

    async fn rediscover(&self, kept: &KeptColumns) -> Result<Vec<Arc<Table>>, Diagnostics> {
        let mut tables = Vec::new();
        for (name, table) in &self.tables {
            let kept = kept.get(name).cloned();
            let found = step(table, |table| {
                kept.map_or_else(|| table.discover(), |kept| table.rediscover(&kept))
            });
            tables.push(found.await.map_err(|fault| fault.at(&table.selection.root.location))?);
        }
        Ok(self.with_rejects(Diagnostics::gather(tables)?))
    }

    fn places(&self) -> Vec<Place> {
        let mut places = Vec::new();
        for selection in self.tables.values().map(|table| &table.selection) {
            let files = selection.checked();
            let folders: BTreeSet<&Path> =
                files.iter().flatten().filter_map(|file| Path::new(&file.path).parent()).collect();
            let place = |folder| {
                Place::new(
                    selection.store.place_name(folder),
                    Usage::Reads,
                    &selection.root.location,
                )
            };
            places.extend(folders.into_iter().map(place));
        }
        places
    }

    async fn splits(&self, context: &SplitContext) -> Result<Vec<Split>, Fault> {
        let (mut splits, cursor) = (Vec::new(), cursor(context)?);
        for (name, table) in &self.tables {
            let checked = table.selection.checked().take().filter(|_| !context.is_later);
            // A watched file that is being overwritten is empty for a moment, and must stay known.
            let list =
                if self.watch.is_some() { Selection::list_with_empty } else { Selection::list };
            let mut files =
                step(table, move |table| checked.map_or_else(|| list(&table.selection), Ok))
                    .await??;
            let keys = table.keys(files.iter().filter(|file| file.size > 0).map(|file| &file.path));
            if let Some(last) = cursor.get(name).filter(|_| table.has_cursor) {
                files.retain(|file| table.selection.below_root(file) > last.as_str());
            }
            let total = files.iter().map(|file| file.size).fold(0, u64::saturating_add);
            // A watched file is one split, so that every listing gives it the same id.
            let size =
                table.split_size(total, context.parallelism).filter(|_| self.watch.is_none());
            self.watch.iter().for_each(|watch| watch.keep_ready(table, &mut files));
            splits.extend(step(table, move |table| splits_of(table, &files, size, &keys)).await??);
        }
        Ok(splits)
    }

    fn has_cursor(&self) -> bool {
        self.tables.values().any(|table| table.has_cursor)
    }

    fn next_cursor(
        &self,
        context: &SplitContext,
        splits: &[Split],
    ) -> Result<Option<Position>, Fault> {
        let mut cursor = cursor(context)?;
        for split in splits {
            let table = self.table_of(split)?;
            if table.has_cursor {
                let last = cursor.entry(table.path.to_string()).or_default();
                *last = table
                    .selection
                    .below_root(&Part::of(split, &table.selection.store)?.file)
                    .max(last)
                    .to_owned();
            }
        }
        Ok((!cursor.is_empty()).then(|| Position(serde_json::json!(cursor))))
    }

    async fn open(
        &self,
        split: &Split,
        context: &ReadContext,
    ) -> Result<Box<dyn SplitReader>, Fault> {
        let files = self.table_of(split)?;
        let table = context.tables.iter().find(|table| *table.path() == files.path);
        let table = table.ok_or_else(|| Fault::internal("a table that was not discovered"))?;
        let mut part = Part::of(split, &files.selection.store)?;
        files.selection.checked().take();
        // Some sink may have rows of a file that was begun, so that one must still be as it was.
        let is_begun = context.resume.is_some() || !context.stops.is_empty();
        if let Some(watch) = self.watch.as_ref().filter(|_| !is_begun)
            && !watch.refresh(files, &mut part).await?
        {
            return Ok(Box::new(Withdrawn));
        }
        Ok(Box::new(Reader::open(files, table, part, context).await?))
    }
}
