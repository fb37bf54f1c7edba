//! A file that was listed.

use std::sync::{Arc, Mutex};

use seatunnel_api::Fault;
use seatunnel_formats::RandomAccess;

use super::{Kind, Store, locked};

/// How many files on a server are looked at together.
const SURVEYED_AT_ONCE: usize = 8;

/// What tells one content of a file from another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Stat {
    pub(crate) size: u64,
    /// Microseconds since 1970.
    pub(crate) modified: i64,
    /// A hash of an object's ETag, or 0.
    pub(crate) tag: u32,
}

/// A file as it was when it was looked at.
#[derive(Clone)]
pub(crate) struct Entry {
    store: Arc<dyn Store>,
    pub(crate) path: String,
    pub(crate) size: u64,
    /// Microseconds since 1970.
    pub(crate) modified: i64,
    pub(crate) tag: u32,
    /// Why a read from a server failed.
    trouble: Arc<Mutex<Option<Fault>>>,
}

impl Entry {
    pub(crate) fn new(store: &Arc<dyn Store>, path: String, stat: Stat) -> Self {
        let Stat { size, modified, tag } = stat;
        Self { store: Arc::clone(store), path, size, modified, tag, trouble: Arc::default() }
    }

    pub(crate) fn stat(&self) -> Stat {
        Stat { size: self.size, modified: self.modified, tag: self.tag }
    }

    /// What has its path now.
    pub(crate) fn now(&self) -> Result<Kind, Fault> {
        self.store.kind(self.path.as_ref())
    }

    pub(super) fn note_trouble(&self, fault: &Fault) {
        *locked(&self.trouble) = Some(fault.clone());
    }

    /// The result of a codec's work on the file, unless a read failed meanwhile. A codec may take
    /// such a failure for damage, which no retry would cure, or for a bad record to skip.
    pub(crate) fn unless_troubled<T>(&self, result: Result<T, Fault>) -> Result<T, Fault> {
        locked(&self.trouble).take().map_or(result, Err)
    }

    /// Its bytes, which a `RangeReader` makes a stream. A read fails if the file has changed.
    ///
    /// An `io::Error` of a read holds a [`Fault`], whose code says whether another try may help.
    pub(crate) fn open(&self) -> Result<Arc<dyn RandomAccess>, Fault> {
        self.store.open(self)
    }

    /// Whether nobody has removed it, as one may once a run has read it.
    pub(crate) fn is_there(&self) -> bool {
        self.now() != Ok(Kind::Missing)
    }

    pub(crate) fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    /// Offsets into a file mean nothing once it has changed.
    pub(super) fn changed(&self) -> Fault {
        Fault::bad_data(format!("{} changed after it was listed", self.path)).hint(
            "run the job again from nothing; write files under a name that starts with a dot, \
             and rename them when they are whole",
        )
    }
}

/// What `look` finds in each file, in order. Files on a server are looked at several at a time.
pub(crate) fn survey<'a, T: Send + 'a>(
    files: &'a [Entry],
    look: impl Fn(&Entry) -> T + Sync + 'a,
) -> impl Iterator<Item = (&'a Entry, T)> + 'a {
    let is_remote = files.first().is_some_and(|file| file.store.worker().is_remote());
    let width = if is_remote { SURVEYED_AT_ONCE } else { 1 };
    files.chunks(width).flat_map(move |some| some.iter().zip(at_once(some, &look)))
}

/// Gives each item a thread of its own.
pub(crate) fn at_once<I: Sync, T: Send>(items: &[I], step: &(impl Fn(&I) -> T + Sync)) -> Vec<T> {
    if let [only] = items {
        return vec![step(only)];
    }
    std::thread::scope(|threads| {
        let started: Vec<_> = items.iter().map(|item| threads.spawn(move || step(item))).collect();
        let ended = started.into_iter().map(std::thread::ScopedJoinHandle::join);
        ended.map(|end| end.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
    })
}
