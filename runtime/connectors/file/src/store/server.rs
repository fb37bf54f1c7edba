//! What a protocol provides, for [`Remote`](super::remote::Remote) to make a store of.

use std::fmt::Display;
use std::ops::Range;
use std::sync::Arc;

use seatunnel_api::options::{FromNode, Kind as OptionKind};
use seatunnel_api::{Code, Diagnostics, Fault, Node};

use super::spool::Parked;
use super::{Entry, Kind};

/// A name in a folder.
pub(super) struct Child {
    pub(super) name: String,
    /// `None` for a link, or if the listing does not say.
    pub(super) kind: Option<Kind>,
}

/// Each call may be repeated after a fault of the code `Unavailable`, and may be dropped midway.
/// One that may take long notes its [`Progress`](super::progress::Progress).
pub(super) trait Server: Send + Sync + 'static {
    /// How many calls it gets at once.
    const WIDTH: usize;
    /// The most bytes in a file, and in its path.
    const LIMITS: (u64, usize) = (u64::MAX, 4096);
    /// Whether it has keys in place of folders.
    const HOLDS_OBJECTS: bool = false;

    /// Its URL without a path, such as `sftp://host:22`.
    fn url(&self) -> &str;

    /// Whether it is known to be there, though it may have turned every call away.
    fn has_replied(&self) -> bool {
        false
    }

    /// What has this path. A link is followed.
    async fn kind(&self, path: &str) -> Result<Kind, Fault>;

    async fn is_folder(&self, path: &str) -> Result<bool, Fault> {
        Ok(self.kind(path).await? == Kind::Folder)
    }

    /// The folder in which relative paths start.
    async fn home(&self) -> Result<String, Fault> {
        Ok("/".to_owned())
    }

    /// What a folder holds, or `None` if it is missing. With `deep`, a store of objects gives all
    /// the keys below it.
    ///
    /// A server that lists in pages gives the one that `token` names, or else the first, and leaves
    /// the next one's token there.
    async fn children(
        &self,
        folder: &str,
        deep: bool,
        token: &mut Option<String>,
    ) -> Result<Option<Vec<Child>>, Fault>;

    /// The names of the links in a folder, if `children` may take them for folders.
    async fn links(&self, _folder: &str) -> Result<Vec<String>, Fault> {
        Ok(Vec::new())
    }

    /// All the bytes of a range. It fails if the file is not as it was listed.
    async fn read(&self, file: &Entry, range: Range<u64>) -> Result<Vec<u8>, Fault>;

    /// Stores a file, in place of any of that name.
    async fn write(&self, path: &str, bytes: &Arc<Parked>) -> Result<(), Fault>;

    /// It may fail if a file has the new name. A store of objects only copies.
    async fn rename(&self, from: &str, to: &str) -> Result<(), Fault>;

    async fn remove(&self, path: &str) -> Result<(), Fault>;

    async fn create_folder(&self, path: &str) -> Result<(), Fault>;

    async fn remove_folder(&self, path: &str) -> Result<(), Fault>;
}

pub(super) fn unreachable(url: &str, cause: impl Display) -> Fault {
    Fault::new(Code::Unavailable, format!("{url} cannot be reached: {cause}"))
        .hint("check the address, and that the server is up and open to the job's network")
}

pub(super) fn join(folder: &str, name: &str) -> String {
    format!("{}/{name}", folder.trim_end_matches('/'))
}

/// A TCP port.
#[derive(Clone, Copy, Debug)]
pub(super) struct Port(pub(super) u16);

impl FromNode for Port {
    fn kind() -> OptionKind {
        u32::kind()
    }

    fn from_node(node: &Node) -> Result<Self, Diagnostics> {
        let port = u16::try_from(u32::from_node(node)?).ok().filter(|port| *port > 0);
        port.map(Self).ok_or_else(|| node.mismatch("a port, from 1 to 65535").into())
    }
}
