//! The names of the files that stores write. A file with any other name is not theirs.

use std::fmt;

use seatunnel_api::Fault;
use sha2::{Digest, Sha256};

use crate::{ShardId, Slot};

const HEAD: &str = "seatunnel-head.state";

/// A file of a store.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Name {
    Record(Slot),
    Bulk(BulkName),
}

/// Names the bulk of one checkpoint.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct BulkName {
    pub(crate) shard: ShardId,
    /// The attempt that wrote it.
    pub(crate) epoch: u64,
    /// Keeps a name from being used twice, so that a removal which arrives late does no harm.
    pub(crate) nonce: u64,
    /// The [`checksum`] of its content.
    pub(crate) checksum: String,
}

impl Name {
    /// Reads a name, if it is exactly one that a store would write.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        if text == HEAD {
            return Some(Self::Record(Slot::Head));
        }
        let (stem, _) = text.strip_prefix("seatunnel-shard-")?.rsplit_once('.')?;
        let mut parts = stem.split('-');
        let shard = ShardId {
            run: parts.next().filter(|run| is_plain(run))?.to_owned(),
            deal: parts.next()?.parse().ok()?,
            pipeline: parts.next()?.parse().ok()?,
            index: parts.next()?.parse().ok()?,
        };
        let name = match parts.next() {
            None => Self::Record(Slot::Shard(shard)),
            Some(epoch) => Self::Bulk(BulkName {
                shard,
                epoch: epoch.parse().ok()?,
                nonce: u64::from_str_radix(parts.next()?, 16).ok()?,
                checksum: parts.next().filter(|sum| sum.len() == 64 && is_plain(sum))?.to_owned(),
            }),
        };
        (name.to_string() == text).then_some(name)
    }

    /// The name as a file has it. A run id that could lead out of the folder is refused.
    pub(crate) fn file(&self) -> Result<String, Fault> {
        match self {
            Self::Record(Slot::Shard(shard)) | Self::Bulk(BulkName { shard, .. })
                if !is_plain(&shard.run) =>
            {
                Err(Fault::internal("a run's id is not in lower-case letters and digits"))
            }
            _ => Ok(self.to_string()),
        }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stem = |ShardId { run, deal, pipeline, index }: &ShardId| {
            format!("seatunnel-shard-{run}-{deal}-{pipeline}-{index}")
        };
        match self {
            Self::Record(Slot::Head) => f.write_str(HEAD),
            Self::Record(Slot::Shard(shard)) => write!(f, "{}.state", stem(shard)),
            Self::Bulk(BulkName { shard, epoch, nonce, checksum }) => {
                write!(f, "{}-{epoch}-{nonce:016x}-{checksum}.bulk", stem(shard))
            }
        }
    }
}

fn is_plain(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit())
}

/// SHA-256, in hexadecimal.
pub(crate) fn checksum(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

#[cfg(test)]
mod tests {
    use seatunnel_fuzz::fuzz_text;

    use super::*;

    #[test]
    fn only_a_name_that_a_store_would_write_is_read() {
        let bulk = format!("seatunnel-shard-r1-7-2-0-9-00000000000000ff-{}.bulk", checksum(b""));
        for ours in [HEAD, "seatunnel-shard-r1-7-2-0.state", &bulk] {
            assert_eq!(Name::parse(ours).unwrap().to_string(), ours);
        }
        for foreign in [
            "seatunnel-head.state.bak",
            "seatunnel-shard-r1-07-2-0.state",
            "seatunnel-shard-r1-7-2-0.bulk",
            "seatunnel-shard-r1-7-2-0-copy.state",
            "seatunnel-shard-../r-7-2-0.state",
            &bulk.replace(".bulk", "-1.bulk"),
        ] {
            assert_eq!(Name::parse(foreign), None, "{foreign}");
        }
    }

    #[test]
    fn a_run_id_cannot_lead_out_of_the_folder() {
        let shard = ShardId { run: "/../x".into(), deal: 1, pipeline: 1, index: 0 };
        assert!(Name::Record(Slot::Shard(shard)).file().is_err());
    }

    #[test]
    fn fuzz_names() {
        let bulk = format!("seatunnel-shard-r1-7-2-0-9-00000000000000ff-{}.bulk", checksum(b""));
        fuzz_text([HEAD, "seatunnel-shard-r1-7-2-0.state", bulk.as_str()], |text| {
            Name::parse(text).ok_or("no store would write it")
        });
    }
}
