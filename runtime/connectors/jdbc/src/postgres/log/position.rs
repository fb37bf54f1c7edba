//! Places in the write-ahead log, and which transactions a snapshot holds.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use seatunnel_api::{Code, Fault};
use serde::{Deserialize, Serialize};

use super::facts::one;
use crate::dialect::Connection;

/// As a point, it lies after the transactions whose commit record starts before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub(crate) struct Lsn(pub(super) u64);

impl fmt::Display for Lsn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:X}/{:X}", self.0 >> 32, self.0 & 0xffff_ffff)
    }
}

impl FromStr for Lsn {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let half = |half| u32::from_str_radix(half, 16).ok().map(u64::from);
        let whole =
            text.split_once('/').and_then(|(high, low)| Some(half(high)? << 32 | half(low)?));
        whole.map(Self).ok_or("not a place in the write-ahead log")
    }
}

impl From<Lsn> for String {
    fn from(lsn: Lsn) -> Self {
        lsn.to_string()
    }
}

impl TryFrom<String> for Lsn {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

/// A committed transaction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Stamp {
    pub(super) xid: u32,
    /// Where its commit record starts.
    pub(super) commit: Lsn,
}

/// Whether one transaction got its id before another. Ids wrap around.
pub(super) fn precedes(one: u32, other: u32) -> bool {
    one.wrapping_sub(other).cast_signed() < 0
}

/// A snapshot. The order of commits in the log is not the order in which they become visible.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Boundary {
    /// It holds no transaction with this id or a later one.
    xmax: u32,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    running: Vec<u32>,
    /// All that it holds committed before this.
    pub(super) lsn: Lsn,
}

impl Boundary {
    /// That of the session's transaction, or else of this moment.
    pub(super) async fn of(session: &mut dyn Connection) -> Result<Self, Fault> {
        let sql = "SELECT txid_snapshot_xmax(s) % 4294967296 AS xmax, \
                   ARRAY(SELECT txid_snapshot_xip(s) % 4294967296) AS running, \
                   pg_current_wal_insert_lsn() AS lsn FROM txid_current_snapshot() s";
        one(session, sql).await
    }

    #[inline]
    pub(super) fn holds(&self, stamp: &Stamp) -> bool {
        stamp.commit < self.lsn
            && precedes(stamp.xid, self.xmax)
            && !self.running.contains(&stamp.xid)
    }
}

/// Fails if a table that the transaction has read was rewritten after its snapshot was taken.
///
/// Such a table looks empty, and a read that waits for the rewrite's lock always comes to that.
pub(in crate::postgres) async fn confirm_snapshot(
    session: &mut dyn Connection,
) -> Result<(), Fault> {
    let sql = "SELECT 1 FROM pg_locks JOIN pg_class c ON c.oid = relation \
               WHERE pid = pg_backend_pid() AND relkind = 'r' \
               AND relfilenode NOT IN (0, pg_relation_filenode(c.oid))";
    if session.query(sql).await?.is_empty() {
        return Ok(());
    }
    Err(Fault::new(Code::Unavailable, "it was rewritten or truncated just as a chunk was read")
        .hint("the next attempt reads the chunk again"))
}

/// The present, as a transaction of its own marks it.
#[derive(Deserialize)]
pub(super) struct Mark {
    /// Above the ids of all running transactions, which a snapshot's `xmax` need not be.
    xid: u64,
    /// A reader gets here even on an idle server, since the mark's own commit follows.
    pub(super) lsn: Lsn,
}

impl Mark {
    pub(super) async fn set(session: &mut dyn Connection) -> Result<Self, Fault> {
        one(session, "SELECT txid_current() AS xid, pg_current_wal_insert_lsn() AS lsn").await
    }

    /// Waits until the transactions that were writing at the mark have ended.
    pub(super) async fn outwait(&self, session: &mut dyn Connection) -> Result<(), Fault> {
        #[derive(Deserialize)]
        struct Oldest {
            xid: u64,
        }
        let mut pause = Duration::from_millis(2);
        for round in 1u64.. {
            let sql = "SELECT txid_snapshot_xmin(txid_current_snapshot()) AS xid";
            let Oldest { xid } = one(session, sql).await?;
            if xid > self.xid {
                break;
            } else if round % 60 == 15 {
                let xid = xid & 0xffff_ffff;
                tracing::warn!(
                    "waiting for transaction {xid} to end: see `backend_xid` in pg_stat_activity"
                );
            }
            tokio::time::sleep(pause).await;
            pause = (pause * 2).min(Duration::from_millis(500));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_boundary_keeps_its_form_and_holds_across_the_wrap_of_ids() {
        let boundary: Boundary = crate::fixtures::open("boundary-postgres-1.json");
        let holds =
            |xid, commit: &str| boundary.holds(&Stamp { xid, commit: commit.parse().unwrap() });
        assert!(holds(4_294_967_294, "0/FF") && holds(4, "1/9F"));
        assert!(!holds(u32::MAX, "0/FF") && !holds(3, "0/FF") && !holds(5, "0/FF"));
        assert!(!holds(4, "1/A0"), "the same id, once they have wrapped again");
        assert!(
            ["", "1", "1/", "1/100000000", "g/0"].iter().all(|bad| bad.parse::<Lsn>().is_err())
        );
    }

    #[test]
    fn fuzz_places_in_the_log() {
        seatunnel_fuzz::fuzz_text(["0/FF", "FFFFFFFF/16b374d8"], |text| {
            text.parse::<Lsn>().map(|lsn| assert_eq!(lsn.to_string().parse::<Lsn>(), Ok(lsn)))
        });
    }
}
