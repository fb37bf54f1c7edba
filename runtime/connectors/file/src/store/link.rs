//! Calls to a server: their repeats, and the steps that are made of several.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use seatunnel_api::{Code, Fault};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::Semaphore;

use super::progress::Progress;
use super::server::{Child, Server, join, unreachable};
use super::spool::{Parked, Spool};
use super::{Kind, Stat, is_visible};

/// How long a server that has never answered may be away, and one that has. The first is short, as
/// the address may be wrong.
const PATIENCE: [Duration; 2] = [Duration::from_secs(5), Duration::from_secs(20)];
/// A call may make no progress for this long, and a second more for each `SLOWEST_DISK` bytes that
/// the server stores before it answers.
const SILENCE: Duration = Duration::from_secs(60);
const SLOWEST_DISK: u64 = 16 << 20;
/// Only a link that leads back up makes folders as deep as this.
const DEEPEST: usize = 64;

/// Connections live here, so that they depend on no thread of the caller's.
static NETWORK: LazyLock<std::io::Result<Runtime>> =
    LazyLock::new(|| Builder::new_multi_thread().worker_threads(2).enable_all().build());

pub(super) fn wait<T>(work: impl Future<Output = Result<T, Fault>>) -> Result<T, Fault> {
    NETWORK.as_ref().map_err(Fault::internal)?.block_on(work)
}

pub(super) struct Link<S> {
    pub(super) server: S,
    pub(super) spool: Arc<Spool>,
    /// Where relative paths start, once one has been looked at.
    pub(super) home: OnceLock<String>,
    turns: Semaphore,
    has_answered: AtomicBool,
}

pub(super) fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

impl<S: Server> Link<S> {
    pub(super) fn new(server: S) -> Self {
        let (spool, home, has_answered) = Default::default();
        Self { server, spool, home, turns: Semaphore::new(S::WIDTH), has_answered }
    }

    /// Makes a call that stores so many bytes, and repeats it while the server is away.
    pub(super) async fn call<T>(
        &self,
        bytes: u64,
        call: impl AsyncFn(&S) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let _turn = self.turns.acquire().await.map_err(Fault::internal)?;
        let silence = SILENCE + Duration::from_secs(bytes / SLOWEST_DISK);
        let stalled = || unreachable(self.server.url(), format!("it is silent for {silence:?}"));
        let (mut away_since, mut pause) = (None, Duration::from_millis(50));
        loop {
            let progress = Progress::new();
            let answer = progress.unless_stalled(silence, call(&self.server)).await;
            match answer.unwrap_or_else(|| Err(stalled())) {
                Err(fault) if fault.code == Code::Unavailable => {
                    let is_there = self.has_answered.load(Relaxed) || self.server.has_replied();
                    let patience = PATIENCE[usize::from(is_there)];
                    if away_since.get_or_insert(progress.last()).elapsed() + pause > patience {
                        return Err(fault);
                    }
                    tokio::time::sleep(pause).await;
                    pause = (pause * 2).min(Duration::from_secs(2));
                }
                answer => {
                    self.has_answered.store(true, Relaxed);
                    return answer;
                }
            }
        }
    }

    pub(super) async fn kind(&self, path: &str) -> Result<Kind, Fault> {
        self.call(0, async |server| server.kind(path).await).await
    }

    async fn is_folder(&self, path: &str) -> Result<bool, Fault> {
        self.call(0, async |server| server.is_folder(path).await).await
    }

    pub(super) async fn find_home(&self) -> Result<(), Fault> {
        if self.home.get().is_none() {
            let home = self.call(0, async |server| server.home().await).await?;
            self.home.get_or_init(|| home);
        }
        Ok(())
    }

    /// Fails for a name that was decoded with a loss, since no call can reach its file.
    async fn check_spelling(&self, path: &str) -> Result<(), Fault> {
        match self.kind(path).await {
            Ok(Kind::File(_) | Kind::Folder) => Ok(()),
            Err(fault) if fault.code == Code::Unavailable => Err(fault),
            _ => {
                let message = format!("cannot decode the name {path:?} on {}", self.server.url());
                Err(Fault::new(Code::Io, message)
                    .hint("rename it in UTF-8, or for FTP set `control_encoding`"))
            }
        }
    }

    async fn children(&self, folder: &str, deep: bool) -> Result<Vec<Child>, Fault> {
        let (mut children, mut token) = (Vec::<Child>::new(), None::<String>);
        loop {
            let page = async |server: &S| {
                let mut next = token.clone();
                let found = server.children(folder, deep, &mut next).await?;
                Ok::<_, Fault>((found.unwrap_or_default(), next))
            };
            let (found, next) = self.call(0, page).await?;
            children.extend(found);
            token = next;
            if token.is_none() {
                break;
            }
        }
        let is_name = |name: &str| !matches!(name, "" | "." | "..") && !name.contains('/');
        children.retain(|child| S::HOLDS_OBJECTS || is_name(&child.name));
        Ok(children)
    }

    /// All below a folder, each folder before what it holds. `as_data` follows links, and leaves
    /// out what is hidden.
    pub(super) async fn walk(
        &self,
        root: &str,
        deep: bool,
        as_data: bool,
    ) -> Result<Vec<(String, Kind)>, Fault> {
        let (mut found, mut folders) = (Vec::new(), vec![root.to_owned()]);
        for _ in 0..DEEPEST {
            let list = async |folder: String| {
                let mut children = self.children(&folder, deep).await?;
                if !as_data && children.iter().any(|child| child.kind == Some(Kind::Folder)) {
                    let links = self.call(0, async |server| server.links(&folder).await).await?;
                    for child in children.iter_mut().filter(|child| links.contains(&child.name)) {
                        child.kind = None;
                    }
                }
                Ok::<_, Fault>((children, folder))
            };
            let mut listings =
                stream::iter(std::mem::take(&mut folders)).map(list).buffered(S::WIDTH);
            let mut level = Vec::new();
            while let Some((children, folder)) = listings.try_next().await? {
                let shown = |child: &Child| !as_data || child.name.split('/').all(is_visible);
                level.extend(
                    children
                        .into_iter()
                        .filter(shown)
                        .map(|one| (join(&folder, &one.name), one.kind)),
                );
            }
            for (path, kind) in level {
                let name = path.rsplit('/').next().unwrap_or_default();
                if !S::HOLDS_OBJECTS
                    && is_visible(name)
                    && name.contains(char::REPLACEMENT_CHARACTER)
                {
                    self.check_spelling(&path).await?;
                }
                let kind = match kind {
                    Some(kind) => kind,
                    None if as_data => self.kind(&path).await?,
                    None => Kind::File(Stat::default()),
                };
                if kind == Kind::Folder && deep && !S::HOLDS_OBJECTS {
                    folders.push(path.clone());
                }
                found.push((path, kind));
            }
            if folders.is_empty() {
                return Ok(found);
            }
        }
        let message = format!("{}{root} is more than {DEEPEST} folders deep", self.server.url());
        Err(Fault::new(Code::LimitExceeded, message)
            .hint("remove the link that leads to a folder above it"))
    }

    pub(super) async fn create_folder(&self, path: &Path) -> Result<(), Fault> {
        let mut missing = Vec::new();
        for folder in path.ancestors().filter(|up| up.file_name().is_some() && !S::HOLDS_OBJECTS) {
            if self.is_folder(&text(folder)).await? {
                break;
            }
            missing.push(text(folder));
        }
        for folder in missing.iter().rev() {
            if let Err(fault) =
                self.call(0, async |server| server.create_folder(folder).await).await
                && !self.is_folder(folder).await?
            {
                return Err(fault);
            }
        }
        Ok(())
    }

    /// Does a step that needs the folder of `path`, which may not be there yet, or no longer.
    async fn in_its_folder(
        &self,
        path: &Path,
        step: impl AsyncFn() -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let mut result = step().await;
        for _ in 0..2 {
            if !S::HOLDS_OBJECTS
                && result.as_ref().is_err_and(|fault| fault.code != Code::Unavailable)
            {
                self.create_folder(path.parent().unwrap_or(path)).await?;
                result = step().await;
            }
        }
        result
    }

    pub(super) async fn write(&self, path: &Path, bytes: Parked) -> Result<(), Fault> {
        let (name, bytes) = (text(path), Arc::new(bytes));
        let write =
            async || self.call(bytes.len(), async |server| server.write(&name, &bytes).await).await;
        self.in_its_folder(path, write).await
    }

    /// A step on `path` that is done once nothing has that path. An account that is denied the
    /// step may not see the path either.
    pub(super) async fn until_gone(
        &self,
        path: &str,
        step: impl AsyncFn(&S) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        match self.call(0, step).await {
            Err(fault)
                if matches!(fault.code, Code::Unavailable | Code::AccessDenied)
                    || self.kind(path).await? != Kind::Missing =>
            {
                Err(fault)
            }
            _ => Ok(()),
        }
    }

    /// Two calls, so that a repeat of the second does not show the object again.
    async fn move_object(&self, old: &str, new: &str) -> Result<(), Fault> {
        match self.call(S::LIMITS.0, async |server| server.rename(old, new).await).await {
            Ok(()) => self.until_gone(old, async |server| server.remove(old).await).await,
            Err(fault)
                if fault.code == Code::Unavailable || self.kind(old).await? != Kind::Missing =>
            {
                Err(fault)
            }
            Err(_) => Ok(()),
        }
    }

    pub(super) async fn publish(&self, from: &Path, to: &Path) -> Result<(), Fault> {
        let (old, new) = (text(from), text(to));
        if S::HOLDS_OBJECTS {
            return self.move_object(&old, &new).await;
        }
        let rename =
            async || self.until_gone(&old, async |server| server.rename(&old, &new).await).await;
        let Err(fault) = self.in_its_folder(to, rename).await else { return Ok(()) };
        // Looked at in this order, a file at `to` is an older one, which this server will not replace.
        let is_blocked = matches!(self.kind(&new).await?, Kind::File(_));
        if self.kind(&old).await? == Kind::Missing {
            return Ok(());
        } else if !is_blocked {
            return Err(fault);
        }
        // It is moved aside and not removed: a process that is late with this step would remove the
        // new file, but cannot move it onto the old one.
        let aside = format!("{old}.old");
        let moved = self.call(0, async |server| server.rename(&new, &aside).await).await;
        rename().await.or_else(|fault| moved.and(Err(fault)))
    }

    pub(super) async fn each<T>(
        &self,
        items: &[T],
        step: impl AsyncFn(&T) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        stream::iter(items).map(|item| step(item)).buffer_unordered(S::WIDTH).try_collect().await
    }

    pub(super) async fn remove_empty_folder(&self, path: &str) -> Result<(), Fault> {
        match self.until_gone(path, async |server| server.remove_folder(path).await).await {
            Err(fault) if self.children(path, false).await?.is_empty() => Err(fault),
            _ => Ok(()),
        }
    }
}
