//! FTP: a few connections, each with one command under way.

mod listing;
mod login;
mod replies;

use std::collections::VecDeque;
use std::io::ErrorKind;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use seatunnel_api::{Code, Fault};
use suppaftp::tokio::{AsyncRustlsFtpStream as Stream, AsyncRustlsStream, TransferStream};
use suppaftp::{FtpError, FtpResult};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::progress::Progress;
use super::server::{Child, Server, unreachable};
use super::spool::Parked;
use super::{Entry, Kind, Stat, locked};
pub(crate) use login::FtpOptions;
use login::Login;
use replies::{Flaw, code, said};

/// A download that has paused, with the path and the offset at which it can go on.
struct Paused {
    place: (String, u64),
    data: TransferStream<AsyncRustlsStream>,
}

struct Line {
    ftp: Stream,
    /// Servers differ in how they end a download early, so such a line is only resumed or dropped.
    paused: Option<Paused>,
    _counted: Arc<()>,
}

struct Ftp {
    login: Login,
    /// The one that was used last comes last.
    idle: Mutex<VecDeque<Line>>,
    /// Each line holds a clone.
    lines: Arc<()>,
}

impl Ftp {
    fn new(login: Login) -> Self {
        Self { login, idle: Mutex::default(), lines: Arc::default() }
    }

    /// Ends the download that has paused longest, if there is one.
    fn hang_up(&self) -> bool {
        let mut idle = locked(&self.idle);
        let oldest = idle.iter().position(|line| line.paused.is_some());
        oldest.and_then(|at| idle.remove(at)).is_some()
    }

    /// Servers limit an account's connections, so paused downloads make way.
    async fn connect(&self) -> Result<Line, Fault> {
        const TIME_TO_NOTICE: Duration = Duration::from_millis(100);
        if Arc::strong_count(&self.lines) > Self::WIDTH {
            self.hang_up();
        }
        let counted = Arc::clone(&self.lines);
        loop {
            match self.login.connect().await {
                Err(_) if self.hang_up() => tokio::time::sleep(TIME_TO_NOTICE).await,
                ftp => return Ok(Line { ftp: ftp?, paused: None, _counted: counted }),
            }
        }
    }

    async fn line(&self, place: Option<(&str, u64)>) -> Result<Line, Fault> {
        let paused_at = |line: &Line, place| {
            line.paused.as_ref().map(|one| (&*one.place.0, one.place.1)) == place
        };
        let found = {
            let mut idle = locked(&self.idle);
            let found = [place, None]
                .into_iter()
                .find_map(|place| idle.iter().rposition(|line| paused_at(line, place)));
            found.and_then(|at| idle.remove(at))
        };
        match found {
            Some(line) => Ok(line),
            None => self.connect().await,
        }
    }

    /// Takes a step on a line, which is kept only if the step has gone well or was plainly refused.
    async fn step<T>(
        &self,
        (action, path, offset): (&str, &str, Option<u64>),
        step: impl AsyncFnOnce(&mut Line) -> FtpResult<T>,
    ) -> Result<T, Fault> {
        if path.contains(['\r', '\n']) {
            return Err(
                Fault::bad_data(format!("FTP cannot name {path:?}")).hint("rename the file")
            );
        }
        let mut line = self.line(offset.map(|offset| (path, offset))).await?;
        let failed = |cause: String, hint| {
            Fault::new(Code::Io, format!("cannot {action} {path} on {}: {cause}", self.url()))
                .hint(hint)
        };
        let result = match step(&mut line).await {
            Ok(value) => Ok(value),
            Err(FtpError::UnexpectedResponse(reply)) if code(&reply) >= 450 => Err(failed(
                said(&reply),
                "check the path, the account's rights and that the server has room",
            )),
            Err(error) => {
                return Err(match Flaw::of(&error) {
                    Some(flaw) => failed(flaw.to_string(), flaw.hint),
                    None => unreachable(self.url(), error),
                });
            }
        };
        locked(&self.idle).push_back(line);
        result
    }
}

impl Line {
    /// `None` if the file is not as it was listed. That is checked at a download's start and end.
    async fn read(&mut self, file: &Entry, range: Range<u64>) -> FtpResult<Option<Vec<u8>>> {
        // A server may give a time in its listings, and none for one file.
        let differs = |now: Stat| {
            now.size != file.size || (now.modified != 0 && now.modified != file.modified)
        };
        let is_changed = async |ftp: &mut Stream| {
            Ok::<_, FtpError>(listing::stat(ftp, &file.path).await?.is_some_and(differs))
        };
        let mut data = match self.paused.take() {
            Some(paused) => paused.data,
            None if is_changed(&mut self.ftp).await? => return Ok(None),
            None => {
                if range.start > 0 {
                    self.ftp.resume_transfer(range.start as usize).await?;
                }
                self.ftp.retr_as_stream(&file.path).await?
            }
        };
        let mut bytes = vec![0; (range.end - range.start) as usize];
        for piece in bytes.chunks_mut(32 << 10) {
            data.read_exact(piece).await.map_err(FtpError::ConnectionError)?;
            Progress::current().note();
        }
        if range.end < file.size {
            self.paused = Some(Paused { place: (file.path.clone(), range.end), data });
            return Ok(Some(bytes));
        }
        match data.read(&mut [0]).await {
            Ok(0) => {}
            // Many servers close without TLS's farewell. The reply that follows says that all was sent.
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => {}
            // The file has grown, which the next try finds out.
            other => {
                return Err(FtpError::ConnectionError(
                    other.err().unwrap_or(ErrorKind::InvalidData.into()),
                ));
            }
        }
        data.finish().await?;
        Ok((!is_changed(&mut self.ftp).await?).then_some(bytes))
    }
}

impl Server for Ftp {
    const WIDTH: usize = 4;

    fn url(&self) -> &str {
        &self.login.url
    }

    async fn kind(&self, path: &str) -> Result<Kind, Fault> {
        self.step(("look at", path, None), async |line| {
            listing::kind(&mut line.ftp, self.login.names, path).await
        })
        .await
    }

    async fn is_folder(&self, path: &str) -> Result<bool, Fault> {
        self.step(("look at", path, None), async |line| {
            listing::is_folder(&mut line.ftp, path).await
        })
        .await
    }

    async fn home(&self) -> Result<String, Fault> {
        self.step(("find", "the home folder", None), async |line| line.ftp.pwd().await).await
    }

    async fn links(&self, folder: &str) -> Result<Vec<String>, Fault> {
        self.step(("list", folder, None), async |line| {
            listing::links(&mut line.ftp, self.login.names, folder).await
        })
        .await
    }

    async fn children(
        &self,
        folder: &str,
        _: bool,
        _: &mut Option<String>,
    ) -> Result<Option<Vec<Child>>, Fault> {
        let list = async || {
            self.step(("list", folder, None), async |line| {
                listing::children(&mut line.ftp, self.login.names, folder).await
            })
            .await
        };
        let Some((above, name)) = folder.rsplit_once('/') else { return list().await };
        if let Some(children) = list().await? {
            return Ok(Some(children));
        }
        // A folder that may not be entered gets the same reply as one that is not there.
        let above = if above.is_empty() { "/" } else { above };
        let beside = self.step(("list", above, None), async |line| {
            listing::children(&mut line.ftp, self.login.names, above).await
        });
        if beside.await.ok().flatten().into_iter().flatten().any(|child| child.name == name) {
            return list().await?.map(Some).ok_or_else(|| {
                Fault::new(Code::AccessDenied, format!("cannot enter {folder} on {}", self.url()))
                    .hint("give the account access to the folder")
            });
        }
        Ok(None)
    }

    async fn read(&self, file: &Entry, range: Range<u64>) -> Result<Vec<u8>, Fault> {
        let read = self.step(("read", &file.path, Some(range.start)), async |line| {
            line.read(file, range).await
        });
        read.await?.ok_or_else(|| file.changed())
    }

    async fn write(&self, path: &str, bytes: &Arc<Parked>) -> Result<(), Fault> {
        self.step(("write", path, None), async |line| {
            let mut data = line.ftp.put_with_stream(path).await?;
            for piece in bytes.pieces() {
                let (_, piece) = piece
                    .map_err(|fault| FtpError::ConnectionError(std::io::Error::other(fault)))?;
                data.write_all(&piece).await.map_err(FtpError::ConnectionError)?;
            }
            data.finish().await?;
            // To the server, a connection that breaks is a file that ends.
            match listing::stat(&mut line.ftp, path).await? {
                Some(stored) if stored.size != bytes.len() => {
                    Err(FtpError::ConnectionError(ErrorKind::UnexpectedEof.into()))
                }
                Some(_) => Ok(()),
                None => Flaw::fail(
                    "the server refuses SIZE, so the file cannot be checked",
                    "allow the account to use SIZE, and keep others from taking hidden files",
                ),
            }
        })
        .await
    }

    async fn rename(&self, from: &str, to: &str) -> Result<(), Fault> {
        self.step(("move a file to", to, None), async |line| line.ftp.rename(from, to).await).await
    }

    async fn remove(&self, path: &str) -> Result<(), Fault> {
        self.step(("remove", path, None), async |line| line.ftp.rm(path).await).await
    }

    async fn create_folder(&self, path: &str) -> Result<(), Fault> {
        self.step(("create", path, None), async |line| line.ftp.mkdir(path).await).await
    }

    async fn remove_folder(&self, path: &str) -> Result<(), Fault> {
        self.step(("remove", path, None), async |line| line.ftp.rmdir(path).await).await
    }
}
