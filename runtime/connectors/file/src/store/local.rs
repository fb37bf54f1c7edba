//! The local file system. Nothing else in the connector touches it.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use seatunnel_api::{Code, Diagnostics, Fault, Location, options};
use seatunnel_formats::RandomAccess;

use super::{
    Connection, Entry, Keep, Kind, LOST_AND_FOUND, NewFile, Outlet, Stat, Store, Worker, is_visible,
};

options! {
    /// The local file system needs no options.
    pub(crate) struct LocalOptions {}
}

impl Connection for LocalOptions {
    fn identity(&self) -> Option<String> {
        None
    }

    fn details(&self) -> Vec<&'static str> {
        Vec::new()
    }

    fn store(&self, _: &Location) -> Result<Arc<dyn Store>, Diagnostics> {
        Ok(Arc::new(Local(Worker::new(false))))
    }
}

struct Local(Worker);

impl Store for Local {
    fn worker(&self) -> &Worker {
        &self.0
    }

    fn path_of(&self, written: &str) -> Result<String, Fault> {
        path_of(written).map(str::to_owned)
    }

    /// Absolute, and through no link as far as it exists.
    fn place_name(&self, path: &Path) -> String {
        let absolute =
            std::path::absolute(Path::new(".").join(path)).unwrap_or_else(|_| path.to_owned());
        let real = absolute.ancestors().find_map(|existing| {
            Some(existing.canonicalize().ok()?.join(absolute.strip_prefix(existing).ok()?))
        });
        format!("file:{}", real.unwrap_or(absolute).display())
    }

    fn check_name(&self, path: &Path) -> Result<(), Fault> {
        const LONGEST_NAME: usize = 255;
        if path.iter().all(|name| name.len() <= LONGEST_NAME) {
            return Ok(());
        }
        Err(failed("create", path, ErrorKind::InvalidFilename.into()))
    }

    fn kind(&self, path: &Path) -> Result<Kind, Fault> {
        match fs::metadata(path) {
            Ok(found) => Ok(if found.is_dir() { Kind::Folder } else { Kind::File(stat(&found)) }),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Kind::Missing),
            Err(error) => Err(failed("look at", path, error)),
        }
    }

    fn list(&self, root: &Path, recursive: bool) -> Result<Vec<(String, Stat)>, Fault> {
        list(root, recursive)
    }

    fn leaves(&self, folder: &Path) -> Result<Vec<(PathBuf, Stat)>, Fault> {
        let (mut found, mut waiting) = (Vec::new(), vec![folder.to_owned()]);
        while let Some(folder) = waiting.pop() {
            for (name, path, is_folder) in children_if_any(&folder)? {
                match is_folder {
                    _ if name == LOST_AND_FOUND => {}
                    true => waiting.push(path),
                    false => found.extend(own_stat(&path).map(|stat| (path, stat))),
                }
            }
        }
        Ok(found)
    }

    fn open(&self, listed: &Entry) -> Result<Arc<dyn RandomAccess>, Fault> {
        let path = Path::new(&listed.path);
        let file = File::open(path).map_err(|error| failed("open", path, error))?;
        check_is(listed, &file)?;
        Ok(Arc::new(OpenFile(file, listed.clone())))
    }

    fn create_folder(&self, path: &Path) -> Result<(), Fault> {
        fs::create_dir_all(path).map_err(|error| failed("create", path, error))
    }

    fn create(&self, path: &Path) -> Result<NewFile, Fault> {
        in_its_folder(path, || File::create(path)).map_err(|e| failed("create", path, e))?;
        Ok(NewFile::new(Appended { path: path.to_owned(), open: None, waiting: 0 }))
    }

    fn touch(&self, path: &Path) -> Result<(), Fault> {
        unless_gone(File::create(path).map(drop)).map_err(|error| failed("create", path, error))
    }

    /// Whoever takes the folder's files may have removed it.
    fn sync(&self, folder: &Path) -> Result<(), Fault> {
        sync(folder)
            .or_else(|fault| if self.kind(folder)? == Kind::Missing { Ok(()) } else { Err(fault) })
    }

    fn publish(&self, moves: &[(PathBuf, PathBuf)]) -> Result<(), Fault> {
        moves.iter().try_for_each(|(from, to)| publish(from, to))
    }

    fn empty(&self, folder: &Path, keep: Keep) -> Result<bool, Fault> {
        let mut is_empty = true;
        for (name, path, is_folder) in children_if_any(folder)? {
            let stat = if is_folder { None } else { own_stat(&path) };
            if keep(&name, &path, stat)
                || name == LOST_AND_FOUND
                || (is_folder && !self.empty(&path, keep)?)
            {
                is_empty = false;
            } else if is_folder {
                self.remove_empty_folder(&path)?;
            } else {
                unless_gone(fs::remove_file(&path))
                    .map_err(|error| failed("remove", &path, error))?;
            }
        }
        Ok(is_empty)
    }

    fn remove_empty_folder(&self, path: &Path) -> Result<(), Fault> {
        match unless_gone(fs::remove_dir(path)) {
            Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => Ok(()),
            result => result.map_err(|error| failed("remove", path, error)),
        }
    }
}

fn stat(metadata: &fs::Metadata) -> Stat {
    let modified =
        metadata.mtime().saturating_mul(1_000_000).saturating_add(metadata.mtime_nsec() / 1000);
    Stat { size: metadata.len(), modified, tag: 0 }
}

/// That of a file or of a link itself, if it is there.
fn own_stat(path: &Path) -> Option<Stat> {
    fs::symlink_metadata(path).ok().map(|metadata| stat(&metadata))
}

fn entry(path: &Path, metadata: &fs::Metadata) -> Result<(String, Stat), Fault> {
    let path = path.to_str().ok_or_else(|| {
        Fault::new(Code::Io, format!("the name {} is not UTF-8", path.display()))
            .hint("rename the file")
    })?;
    Ok((path.to_owned(), stat(metadata)))
}

fn check_is(listed: &Entry, file: &File) -> Result<(), Fault> {
    let now = file.metadata().map_err(|error| failed("read", listed.path.as_ref(), error))?;
    if stat(&now) == listed.stat() { Ok(()) } else { Err(listed.changed()) }
}

fn failed(action: &str, path: &Path, error: io::Error) -> Fault {
    let hint = match error.kind() {
        ErrorKind::NotFound => "check the path; in a pod, mount its volume with `podTemplate`",
        ErrorKind::PermissionDenied => "give the job's user access; in a pod, set `fsGroup`",
        ErrorKind::ReadOnlyFilesystem => "write to a volume that is mounted for writing",
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => "make room, or use a larger volume",
        ErrorKind::InvalidFilename => "use a shorter name or partition value",
        _ => "check the path and the volume that it is on",
    };
    Fault::io(format!("cannot {action} {}", path.display()), error).hint(hint)
}

/// The path that a job means, which it may write as a `file:` URL.
fn path_of(written: &str) -> Result<&str, Fault> {
    let path = written.strip_prefix("file://").or(written.strip_prefix("file:")).unwrap_or(written);
    match path.split_once("://") {
        _ if path.trim().is_empty() => Err(Fault::new(Code::InvalidOption, "the path is empty")
            .hint("write the path of a file or a folder")),
        Some((scheme, _)) if !scheme.contains('/') => {
            Err(Fault::new(Code::InvalidOption, format!("LocalFile cannot reach `{scheme}://`"))
                .hint("write a local path, such as that of a mounted volume"))
        }
        _ => Ok(path),
    }
}

/// The names in a folder, with whether each is a folder itself rather than a file or a link.
fn children(folder: &Path) -> io::Result<Vec<(String, PathBuf, bool)>> {
    let child = |entry: io::Result<fs::DirEntry>| {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        Ok((name, entry.path(), entry.file_type()?.is_dir()))
    };
    fs::read_dir(folder)?.map(child).collect()
}

fn list(root: &Path, recursive: bool) -> Result<Vec<(String, Stat)>, Fault> {
    let mut found = Vec::new();
    // Each path comes with the folders above it, to tell a link that leads back up.
    let mut waiting = vec![(root.to_owned(), Vec::new())];
    while let Some((path, mut above)) = waiting.pop() {
        // What is removed meanwhile is passed over, unlike a missing root or a broken link.
        let is_root = above.is_empty();
        let was_removed = |error: &io::Error| {
            error.kind() == ErrorKind::NotFound && !is_root && !path.is_symlink()
        };
        let metadata = match fs::metadata(&path) {
            Err(error) if was_removed(&error) => continue,
            found => found.map_err(|error| failed("read", &path, error))?,
        };
        let identity = (metadata.dev(), metadata.ino());
        if metadata.is_file() {
            found.push(entry(&path, &metadata)?);
        } else if metadata.is_dir() && (recursive || above.is_empty()) {
            if above.contains(&identity) {
                let message = format!("the link {} leads to a folder above it", path.display());
                return Err(Fault::new(Code::Io, message).hint("remove the link"));
            }
            above.push(identity);
            let listed = match children(&path) {
                Err(error) if was_removed(&error) => continue,
                listed => listed.map_err(|error| failed("list", &path, error))?,
            };
            for (name, child, _) in listed {
                if is_visible(&name) {
                    waiting.push((child, above.clone()));
                }
            }
        } else if above.is_empty() && !metadata.is_file() {
            let message = format!("{} is neither a file nor a folder", path.display());
            return Err(Fault::new(Code::Io, message).hint("save the data to a file first"));
        }
    }
    Ok(found)
}

struct OpenFile(File, Entry);

impl RandomAccess for OpenFile {
    fn size(&self) -> u64 {
        self.1.size
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read_at(buffer, offset)?;
        check_is(&self.1, &self.0).map(|()| count).map_err(io::Error::other)
    }
}

/// Does a step that needs the folder of `path`, which another process may remove while it is empty.
fn in_its_folder<T>(path: &Path, step: impl Fn() -> io::Result<T>) -> io::Result<T> {
    const TRIES: usize = 4;
    let mut result = step();
    for _ in 0..TRIES {
        if result.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound) {
            result = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| step());
        }
    }
    result
}

/// A new file. It holds a descriptor only until the next flush, so thousands can be under way.
struct Appended {
    path: PathBuf,
    open: Option<File>,
    /// The bytes since the kernel was last asked to write it out.
    waiting: usize,
}

const WRITE_OUT_BYTES: usize = 4 << 20;

/// Has the kernel start on a file's dirty pages, so that little is left to wait for when it is
/// synced. It also drops the written ones, which would count towards a pod's memory.
#[cfg(target_os = "linux")]
fn start_writing_out(file: &File) {
    // It is only advice, and the sync reports any failure to write.
    let _ = rustix::fs::fadvise(file, 0, None, rustix::fs::Advice::DontNeed);
}

#[cfg(not(target_os = "linux"))]
fn start_writing_out(_: &File) {}

impl Outlet for Appended {
    fn append(&mut self, bytes: &[u8]) -> Result<(), Fault> {
        let reopen = || OpenOptions::new().append(true).open(&self.path);
        let written = self.open.take().map_or_else(reopen, Ok).and_then(|mut file| {
            file.write_all(bytes)?;
            self.waiting += bytes.len();
            if self.waiting >= WRITE_OUT_BYTES {
                self.waiting = 0;
                start_writing_out(&file);
            }
            Ok(file)
        });
        self.open = Some(written.map_err(|error| failed("write", &self.path, error))?);
        Ok(())
    }

    fn release(&mut self) {
        self.open = None;
    }

    fn finish(&mut self, at: &Path) -> Result<(), Fault> {
        self.release();
        if self.path != at {
            relocate(&self.path, at)?;
        }
        sync(at)
    }
}

/// Makes a file's bytes, or a folder's names, survive a crash.
fn sync(path: &Path) -> Result<(), Fault> {
    match File::open(path).and_then(|file| file.sync_all()) {
        // Some network file systems have no way to sync a folder.
        Err(error) if error.kind() == ErrorKind::InvalidInput && path.is_dir() => Ok(()),
        result => result.map_err(|error| failed("sync", path, error)),
    }
}

/// Moves a file, also to another file system. A part of it may show at `to` meanwhile.
fn relocate(from: &Path, to: &Path) -> Result<(), Fault> {
    let moved = match in_its_folder(to, || fs::rename(from, to)) {
        Err(error) if error.kind() == ErrorKind::CrossesDevices => File::open(from)
            .and_then(|mut file| io::copy(&mut file, &mut File::create(to)?))
            .and_then(|_| fs::remove_file(from)),
        other => other,
    };
    moved.map_err(|error| failed("move a file to", to, error))
}

/// Shows a file under its final name in one step. If it has left `from`, nothing changes.
fn publish(from: &Path, to: &Path) -> Result<(), Fault> {
    let rename = || match fs::rename(from, to) {
        Err(error) if error.kind() == ErrorKind::NotFound && !from.try_exists()? => Ok(()),
        other => other,
    };
    in_its_folder(to, rename).map_err(|error| failed("publish", to, error))
}

fn children_if_any(folder: &Path) -> Result<Vec<(String, PathBuf, bool)>, Fault> {
    match children(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        listed => listed.map_err(|error| failed("list", folder, error)),
    }
}

fn unless_gone(result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
