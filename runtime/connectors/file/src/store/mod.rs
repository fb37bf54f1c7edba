//! Where files live. A format sees only an [`Entry`] to read and a [`NewFile`] to write.
//!
//! Every call blocks, as the codecs do. A store's [`Worker`] keeps that off the engine's threads.

mod entry;
pub(crate) mod ftp;
mod link;
pub(crate) mod local;
mod new_file;
mod progress;
mod read_ahead;
mod remote;
pub(crate) mod s3;
mod server;
pub(crate) mod sftp;
mod spool;
mod worker;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use seatunnel_api::{Code, Diagnostic, Diagnostics, Fault, Location, Secret};
use seatunnel_formats::RandomAccess;

pub(crate) use entry::{Entry, Stat, at_once, survey};
pub(crate) use new_file::{NewFile, Outlet};
pub(crate) use worker::Worker;

/// The root of a volume has this folder, which only its owner may enter.
const LOST_AND_FOUND: &str = "lost+found";

/// Whether a file or a folder of this name may hold data.
fn is_visible(name: &str) -> bool {
    !name.starts_with('.') && name != "_SUCCESS" && name != LOST_AND_FOUND
}

/// No holder of the connector's locks leaves its value half changed.
pub(crate) fn locked<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Missing,
    File(Stat),
    Folder,
}

/// Says from its name and path whether something is spared. A folder has no [`Stat`].
pub(crate) type Keep<'a> = &'a dyn Fn(&str, &Path, Option<Stat>) -> bool;

/// A file system, a bucket or a server. Making one does no I/O.
///
/// Another process may do the same work at the same time, so what is already gone is no error.
pub(crate) trait Store: Send + Sync + 'static {
    fn worker(&self) -> &Worker;

    /// Whether it has keys in place of folders. An object shows only when it is whole.
    fn holds_objects(&self) -> bool {
        false
    }

    /// The path that a job means, which it may write as a URL. It does no I/O.
    fn path_of(&self, written: &str) -> Result<String, Fault>;

    /// The name of a path as a place. It asks no server, so call [`kind`](Self::kind) first.
    fn place_name(&self, path: &Path) -> String;

    /// Fails if a file could not get this name. Found at the commit, that would leave half of it done.
    fn check_name(&self, path: &Path) -> Result<(), Fault>;

    /// What has this path. A link is followed.
    fn kind(&self, path: &Path) -> Result<Kind, Fault>;

    /// The file at `root`, or those below it that are not hidden, in any order. Links are followed.
    fn list(&self, root: &Path, recursive: bool) -> Result<Vec<(String, Stat)>, Fault>;

    /// All below `folder` but folders, however empty or hidden. No link is followed.
    fn leaves(&self, folder: &Path) -> Result<Vec<(PathBuf, Stat)>, Fault>;

    /// Opens a file that was listed. This, or a read, fails if it has changed since.
    fn open(&self, listed: &Entry) -> Result<Arc<dyn RandomAccess>, Fault>;

    /// Makes a folder and those above it.
    fn create_folder(&self, path: &Path) -> Result<(), Fault>;

    /// Starts a file. It asks no server: until the file is whole, its bytes wait on the local disk.
    fn create(&self, path: &Path) -> Result<NewFile, Fault>;

    /// Makes an empty file. It need not if the folder is gone.
    fn touch(&self, path: &Path) -> Result<(), Fault>;

    /// Makes a folder's names survive a crash.
    fn sync(&self, _folder: &Path) -> Result<(), Fault> {
        Ok(())
    }

    /// Shows each first file whole under the second name. For one that is gone, nothing changes.
    fn publish(&self, moves: &[(PathBuf, PathBuf)]) -> Result<(), Fault>;

    /// Removes all below `folder` but what `keep` names, and returns whether it is empty now.
    ///
    /// A link is removed, never followed.
    fn empty(&self, folder: &Path, keep: Keep) -> Result<bool, Fault>;

    /// Removes a folder, unless someone has just put something in it.
    fn remove_empty_folder(&self, path: &Path) -> Result<(), Fault>;
}

/// The options that say where a plugin's files are.
///
/// Each table of a source may have its own, so none of them is declared as required.
pub(crate) trait Connection {
    /// Tells one server and account from another, if the options name a server. It is never shown.
    fn identity(&self) -> Option<String>;

    /// The keys that are set although only a named server would use them.
    fn details(&self) -> Vec<&'static str>;

    fn store(&self, location: &Location) -> Result<Arc<dyn Store>, Diagnostics>;
}

/// The keys that are marked as set.
fn keys_set<const N: usize>(keys: [(&'static str, bool); N]) -> Vec<&'static str> {
    keys.into_iter().filter_map(|(key, is_set)| is_set.then_some(key)).collect()
}

/// A secret as a part of a [`Connection::identity`].
fn exposed(secret: &Option<Secret>) -> Option<&str> {
    secret.as_ref()?.expose().ok()
}

/// The value of an option that the plugin at `location` must have.
pub(crate) fn required<'a, T>(
    value: &'a Option<T>,
    (key, hint): (&str, &str),
    location: &Location,
) -> Result<&'a T, Diagnostic> {
    value.as_ref().ok_or_else(|| missing(key, hint, location))
}

pub(crate) fn missing(key: &str, hint: &str, location: &Location) -> Diagnostic {
    let message = format!("the required option `{key}` is missing");
    Diagnostic::error(Code::MissingOption, &location.missing(key), message).hint(hint)
}
