//! SFTP: one SSH session, with many requests under way.

mod login;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use russh::client::Handle;
use russh_sftp::client::RawSftpSession;
use russh_sftp::client::error::Error;
use russh_sftp::protocol::{FileAttributes, OpenFlags, Packet, StatusCode};
use seatunnel_api::{Code, Fault};
use tokio::sync::Mutex;

use super::progress::Progress;
use super::server::{Child, Server, unreachable};
use super::spool::Parked;
use super::{Entry, Kind, Stat};
pub(crate) use login::SftpOptions;
use login::{Doorman, Login};

/// Every server takes pieces of this size.
const PIECE: u64 = 32 << 10;
const PIECES_AT_ONCE: usize = 32;
/// Less than a call may be silent, so that a session that has stalled is ended.
const SECONDS_FOR_REQUEST: u64 = 55;

/// OpenSSH's rename, which replaces a file in one step, and its fsync.
const REPLACE: &str = "posix-rename@openssh.com";
const SYNC: &str = "fsync@openssh.com";

struct Session {
    raw: RawSftpSession,
    extensions: HashMap<String, String>,
    _ssh: Handle<Doorman>,
}

struct Sftp {
    login: Login,
    session: Mutex<Option<Arc<Session>>>,
}

fn has_status(error: &Error, code: StatusCode) -> bool {
    matches!(error, Error::Status(status) if status.status_code == code)
}

fn kind_of(attributes: &FileAttributes) -> Option<Kind> {
    let modified = i64::from(attributes.mtime.unwrap_or(0)) * 1_000_000;
    match attributes.file_type() {
        kind if kind.is_symlink() => None,
        kind if kind.is_dir() => Some(Kind::Folder),
        _ => Some(Kind::File(Stat { size: attributes.len(), modified, tag: 0 })),
    }
}

impl Session {
    /// Does a step on an open file or folder, and closes it.
    async fn closing<T>(
        &self,
        handle: &str,
        step: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        let done = step.await;
        let closed = self.raw.close(handle).await;
        done.and_then(|value| closed.map(|_| value))
    }

    /// A server may give fewer bytes than it is asked for. At the file's end this does too.
    async fn piece(&self, handle: &str, range: Range<u64>) -> Result<Vec<u8>, Error> {
        let mut piece = Vec::new();
        while let Some(left @ 1..) = (range.end - range.start).checked_sub(piece.len() as u64) {
            match self.raw.read(handle, range.start + piece.len() as u64, left as u32).await {
                Ok(more) if !more.data.is_empty() => piece.extend(more.data),
                Err(error) if !has_status(&error, StatusCode::Eof) => return Err(error),
                _ => break,
            }
        }
        Progress::current().note();
        Ok(piece)
    }
}

impl Sftp {
    fn new(login: Login) -> Self {
        Self { login, session: Mutex::default() }
    }

    async fn session(&self) -> Result<Arc<Session>, Fault> {
        let mut held = self.session.lock().await;
        if let Some(session) = &*held {
            return Ok(Arc::clone(session));
        }
        let (ssh, url) = (self.login.connect().await?, self.url());
        let channel = ssh.channel_open_session().await.map_err(|error| unreachable(url, error))?;
        channel.request_subsystem(true, "sftp").await.map_err(|error| unreachable(url, error))?;
        let raw = RawSftpSession::new(channel.into_stream());
        raw.set_timeout(SECONDS_FOR_REQUEST);
        let extensions = raw.init().await.map_err(|error| unreachable(url, error))?.extensions;
        Ok(Arc::clone(held.insert(Arc::new(Session { raw, extensions, _ssh: ssh }))))
    }

    /// Takes a step. Any failure but the server's own answer ends the session.
    async fn step<T>(
        &self,
        (action, path): (&str, &str),
        step: impl AsyncFnOnce(&Session) -> Result<T, Error>,
    ) -> Result<T, Fault> {
        let session = self.session().await?;
        let status = match step(&session).await {
            Ok(value) => return Ok(value),
            Err(Error::Status(status)) => status,
            Err(error) => {
                self.session.lock().await.take_if(|held| Arc::ptr_eq(held, &session));
                return Err(unreachable(self.url(), error));
            }
        };
        let message = format!(
            "cannot {action} {path} on {}: {}",
            self.url(),
            status.error_message.escape_debug()
        );
        Err(match status.status_code {
            StatusCode::PermissionDenied => Fault::new(Code::AccessDenied, message)
                .hint("give the account access to the folder"),
            _ => Fault::new(Code::Io, message).hint("check the path, and that the server has room"),
        })
    }
}

impl Server for Sftp {
    const WIDTH: usize = 8;

    fn url(&self) -> &str {
        &self.login.url
    }

    async fn kind(&self, path: &str) -> Result<Kind, Fault> {
        self.step(("look at", path), async |session| match session.raw.stat(path).await {
            Err(error) if has_status(&error, StatusCode::NoSuchFile) => Ok(Kind::Missing),
            found => Ok(kind_of(&found?.attrs).unwrap_or(Kind::Missing)),
        })
        .await
    }

    async fn home(&self) -> Result<String, Fault> {
        self.step(("find", "the home folder"), async |session| {
            let home = session.raw.realpath(".").await?.files.into_iter().next();
            home.map(|home| home.filename).ok_or(Error::UnexpectedPacket)
        })
        .await
    }

    async fn children(
        &self,
        folder: &str,
        _: bool,
        _: &mut Option<String>,
    ) -> Result<Option<Vec<Child>>, Fault> {
        self.step(("list", folder), async |session| {
            let handle = match session.raw.opendir(folder).await {
                Err(error) if has_status(&error, StatusCode::NoSuchFile) => return Ok(None),
                opened => opened?.handle,
            };
            let list = async {
                let mut children = Vec::new();
                loop {
                    let files = match session.raw.readdir(&*handle).await {
                        Err(error) if has_status(&error, StatusCode::Eof) => {
                            return Ok(Some(children));
                        }
                        more => more?.files,
                    };
                    Progress::current().note();
                    children.extend(
                        files
                            .into_iter()
                            .map(|file| Child { kind: kind_of(&file.attrs), name: file.filename }),
                    );
                }
            };
            session.closing(&handle, list).await
        })
        .await
    }

    async fn read(&self, file: &Entry, range: Range<u64>) -> Result<Vec<u8>, Fault> {
        let read = self.step(("read", &file.path), async |session| {
            let handle = session
                .raw
                .open(&*file.path, OpenFlags::READ, FileAttributes::empty())
                .await?
                .handle;
            let starts = range.clone().step_by(PIECE as usize);
            let pieces = stream::iter(starts)
                .map(|start| session.piece(&handle, start..range.end.min(start + PIECE)));
            let read = async {
                let bytes: Vec<u8> = pieces.buffered(PIECES_AT_ONCE).try_concat().await?;
                Ok((bytes, kind_of(&session.raw.stat(&*file.path).await?.attrs)))
            };
            session.closing(&handle, read).await
        });
        let (bytes, now) = read.await?;
        let is_same =
            now == Some(Kind::File(file.stat())) && bytes.len() as u64 == range.end - range.start;
        if is_same { Ok(bytes) } else { Err(file.changed()) }
    }

    async fn write(&self, path: &str, bytes: &Arc<Parked>) -> Result<(), Fault> {
        self.step(("write", path), async |session| {
            let flags = OpenFlags::WRITE | OpenFlags::CREATE | OpenFlags::TRUNCATE;
            let handle = session.raw.open(path, flags, FileAttributes::empty()).await?.handle;
            let send = async |piece: Result<(u64, Vec<u8>), Fault>| {
                let (offset, bytes) = piece.map_err(|fault| Error::IO(fault.message))?;
                session.raw.write(&*handle, offset, bytes).await.map(drop)
            };
            let write = async {
                stream::iter(bytes.pieces())
                    .map(send)
                    .buffered(PIECES_AT_ONCE)
                    .try_collect::<()>()
                    .await?;
                if session.extensions.contains_key(SYNC) {
                    session.raw.fsync(&*handle).await?;
                }
                Ok(())
            };
            session.closing(&handle, write).await
        })
        .await
    }

    async fn rename(&self, from: &str, to: &str) -> Result<(), Fault> {
        self.step(("move a file to", to), async |session| {
            if !session.extensions.contains_key(REPLACE) {
                return session.raw.rename(from, to).await.map(drop);
            }
            let string =
                |text: &str| [&(text.len() as u32).to_be_bytes(), text.as_bytes()].concat();
            match session.raw.extended(REPLACE, [string(from), string(to)].concat()).await? {
                Packet::Status(status) if status.status_code == StatusCode::Ok => Ok(()),
                Packet::Status(status) => Err(Error::Status(status)),
                _ => Err(Error::UnexpectedPacket),
            }
        })
        .await
    }

    async fn remove(&self, path: &str) -> Result<(), Fault> {
        self.step(("remove", path), async |session| session.raw.remove(path).await.map(drop)).await
    }

    async fn create_folder(&self, path: &str) -> Result<(), Fault> {
        self.step(("create", path), async |session| {
            session.raw.mkdir(path, FileAttributes::empty()).await.map(drop)
        })
        .await
    }

    async fn remove_folder(&self, path: &str) -> Result<(), Fault> {
        self.step(("remove", path), async |session| session.raw.rmdir(path).await.map(drop)).await
    }
}
