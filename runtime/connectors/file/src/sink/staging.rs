//! Files that are written and not yet shown.
//!
//! Each shard of a sink has a hidden folder within its target, so that a commit is a rename. A file
//! that was written under `tmp_path` moves there when it is whole.
//!
//! A commit that is repeated finds its staged files gone, and perhaps the shown ones too, since
//! anyone may take those. To tell that from a loss, a commit that has found all its files leaves a
//! *mark* beside them before it renames the first.

use std::collections::{BTreeMap, BTreeSet, HashSet, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use seatunnel_api::{Code, Fault, SinkContext, Staged, WriteContext};
use serde::{Deserialize, Serialize};
use tokio::task::JoinHandle;

use crate::store::{Kind, NewFile, Store};

/// Files are synced, or sent, in the background while the next ones are written, this many at a time.
const SYNCS_AT_ONCE: usize = 8;
const MARK: &str = ".shown";

/// What the names of a run's staging folders start with.
pub(super) fn run_prefix(context: &SinkContext) -> String {
    format!(".seatunnel-{}-", context.run_id)
}

fn folder(within: &Path, context: &SinkContext) -> PathBuf {
    within.join(format!("{}{}-{}", run_prefix(context), context.sink_id, context.shard))
}

/// Names a staged file: the epoch, the writer, and the file's number among that writer's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Serial(u64, usize, u64);

impl Serial {
    fn name(self) -> String {
        format!("{}-{}-{}", self.0, self.1, self.2)
    }

    /// That of a staged file or of a mark.
    fn of(name: &str) -> Option<Self> {
        let mut parts = name.trim_end_matches(MARK).split('-');
        let (epoch, writer, file) = (parts.next()?, parts.next()?, parts.next()?);
        Some(Self(epoch.parse().ok()?, writer.parse().ok()?, file.parse().ok()?))
    }

    /// Whether it is of an earlier checkpoint than the bundle that starts with `first`.
    fn precedes(self, first: Self) -> bool {
        self.0 < first.0 || (self.0 == first.0 && self.1 == first.1 && self.2 < first.2)
    }
}

/// A rename that shows a file.
#[derive(Serialize, Deserialize)]
struct Move {
    from: Serial,
    /// Below the target folder.
    to: PathBuf,
    /// When it was written, if a file of another run may have its name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    modified: Option<i64>,
    /// With that time, the size of an object.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    size: Option<u64>,
}

impl Move {
    /// Whether this is the file as it is shown. An object is shown as a copy, which may be younger.
    fn has_shown(&self, found: Kind) -> bool {
        let Kind::File(stat) = found else { return false };
        self.modified.is_none_or(|written| match self.size {
            Some(size) => stat.size == size && stat.modified >= written,
            None => stat.modified == written,
        })
    }
}

/// The files that one writer has staged in one folder for one checkpoint.
#[derive(Serialize, Deserialize)]
struct Bundle {
    folder: PathBuf,
    files: Vec<Move>,
}

/// A file on its way.
pub(super) struct Route {
    pub(super) file: NewFile,
    staging: PathBuf,
    shown: Move,
}

/// The staged files of one writer.
pub(super) struct Staging {
    store: Arc<dyn Store>,
    context: WriteContext,
    has_unique_names: bool,
    files: u64,
    syncing: VecDeque<JoinHandle<Result<(), Fault>>>,
    whole: BTreeMap<PathBuf, Vec<Move>>,
}

impl Staging {
    pub(super) fn new(
        store: &Arc<dyn Store>,
        context: WriteContext,
        has_unique_names: bool,
    ) -> Self {
        let (syncing, whole) = Default::default();
        Self { store: Arc::clone(store), context, has_unique_names, files: 0, syncing, whole }
    }

    /// Starts a file that is written in `tmp`, and shown at `to` within `target`.
    pub(super) fn route(&mut self, tmp: &Path, target: &Path, to: &Path) -> Result<Route, Fault> {
        self.store.check_name(to)?;
        let WriteContext { sink, subtask, .. } = &self.context;
        let from = Serial(sink.epoch, *subtask, self.files);
        self.files += 1;
        let to = to.strip_prefix(target).unwrap_or(to).to_owned();
        let (written, staging) = (folder(tmp, sink).join(from.name()), folder(target, sink));
        Ok(Route {
            file: self.store.create(&written)?,
            staging,
            shown: Move { from, to, modified: None, size: None },
        })
    }

    /// Takes a file that is whole.
    pub(super) async fn add(&mut self, route: Route) -> Result<(), Fault> {
        self.wait_until(SYNCS_AT_ONCE - 1).await?;
        let staged = route.staging.join(route.shown.from.name());
        self.syncing.push_back(self.store.worker().start(move || route.file.finish(&staged)));
        self.whole.entry(route.staging).or_default().push(route.shown);
        Ok(())
    }

    async fn wait_until(&mut self, left: usize) -> Result<(), Fault> {
        while self.syncing.len() > left
            && let Some(sync) = self.syncing.pop_front()
        {
            sync.await.map_err(Fault::internal)??;
        }
        Ok(())
    }

    /// Makes the files durable, and hands them over.
    pub(super) async fn take(&mut self) -> Result<Vec<Staged>, Fault> {
        self.wait_until(0).await?;
        let (store, whole) = (Arc::clone(&self.store), std::mem::take(&mut self.whole));
        let needs_times = !self.has_unique_names;
        let bundle = move |(folder, mut files): (PathBuf, Vec<Move>)| {
            folder.ancestors().take(2).try_for_each(|folder| store.sync(folder))?;
            for file in files.iter_mut().filter(|_| needs_times) {
                if let Kind::File(stat) = store.kind(&folder.join(file.from.name()))? {
                    file.modified = Some(stat.modified);
                    file.size = store.holds_objects().then_some(stat.size);
                }
            }
            Staged::new(&Bundle { folder, files })
        };
        self.store.worker().run(|| whole.into_iter().map(bundle).collect()).await?
    }
}

impl Bundle {
    fn target(&self) -> &Path {
        self.folder.parent().unwrap_or(&self.folder)
    }

    fn paths(&self, file: &Move) -> (PathBuf, PathBuf) {
        (self.folder.join(file.from.name()), self.target().join(&file.to))
    }

    /// Fails if a file is neither staged nor shown, and no commit has been here. Else leaves a mark.
    fn mark(&self, store: &dyn Store) -> Result<(), Fault> {
        let Some(first) = self.files.first().map(|file| file.from) else { return Ok(()) };
        let mark = self.folder.join(first.name() + MARK);
        let staged: HashSet<_> =
            store.leaves(&self.folder)?.into_iter().map(|(path, _)| path).collect();
        for file in &self.files {
            let (from, to) = self.paths(file);
            // In the order in which another commit changes them, so that none is missed.
            if !staged.contains(&from)
                && !staged.contains(&mark)
                && store.kind(&mark)? == Kind::Missing
                && !file.has_shown(store.kind(&to)?)
            {
                let message = format!("the staged file {} is gone", from.display());
                return Err(Fault::new(Code::StateLost, message).hint(
                    "keep other jobs from emptying the folder, and run this one again from nothing",
                ));
            }
        }
        store.touch(&mark)?;
        // A commit follows its checkpoint's save, so no earlier one will be repeated.
        let is_spent = |name: &str| {
            name.ends_with(MARK) && Serial::of(name).is_some_and(|mark| mark.precedes(first))
        };
        if staged.iter().filter_map(|path| path.file_name()?.to_str()).any(is_spent) {
            store.empty(&self.folder, &|name, _, _| !is_spent(name))?;
        }
        Ok(())
    }
}

pub(super) fn commit(store: &dyn Store, staged: &[Staged]) -> Result<(), Fault> {
    let bundles: Vec<Bundle> = staged.iter().map(Staged::detail).collect::<Result<_, _>>()?;
    bundles.iter().try_for_each(|bundle| bundle.mark(store))?;
    let mut folders = BTreeSet::new();
    for bundle in &bundles {
        let moves: Vec<_> = bundle.files.iter().map(|file| bundle.paths(file)).collect();
        store.publish(&moves)?;
        for (_, to) in &moves {
            let above = to.ancestors().skip(1).take_while(|up| up.starts_with(bundle.target()));
            folders.extend(above.map(Path::to_owned));
        }
    }
    folders.iter().try_for_each(|folder| store.sync(folder))
}

/// Removes what this attempt and earlier ones staged within a folder. A later one's files stay.
pub(super) fn discard(
    store: &dyn Store,
    within: &Path,
    context: &SinkContext,
) -> Result<(), Fault> {
    let is_later = |name: &str| Serial::of(name).is_some_and(|Serial(at, ..)| at > context.epoch);
    let folder = folder(within, context);
    // Marks go first: one that outlived a staged file would vouch for it.
    store.empty(&folder, &|name, _, _| is_later(name) || !name.ends_with(MARK))?;
    let is_empty = store.empty(&folder, &|name, _, _| is_later(name))?;
    if is_empty { store.remove_empty_folder(&folder) } else { Ok(()) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Stat;

    #[test]
    fn stored_moves_tell_their_file_from_an_earlier_one() {
        let found = [(4, 8), (4, 9), (4, 10), (5, 10)]
            .map(|(size, modified)| Kind::File(Stat { size, modified, tag: 0 }));
        let stored: Staged =
            serde_json::from_str(include_str!("../../fixtures/staged-1.json")).unwrap();
        let bundle: Bundle = stored.detail().unwrap();
        let shown: Vec<_> =
            bundle.files.iter().map(|file| found.map(|one| file.has_shown(one))).collect();
        assert_eq!(shown, [[true; 4], [false, true, false, false], [false, true, true, false]]);
        let (from, to) = bundle.paths(&bundle.files[0]);
        assert_eq!(from, Path::new("/out/.seatunnel-run1-0-0/1-0-2"));
        assert_eq!(to, Path::new("/out/day=1/a"));
        assert_eq!(Staged::new(&bundle).unwrap(), stored);
    }
}
