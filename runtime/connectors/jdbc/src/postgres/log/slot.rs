//! The replication slot, which keeps the log from the run's place on.

use std::time::Duration;

use seatunnel_api::{Code, Fault, RunContext};
use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::facts;
use super::position::Lsn;
use crate::dialect::Connection;
use crate::postgres::{literal, text};

const PAUSE: Duration = Duration::from_millis(25);

/// How many pauses a session of this source gets to end, and one of anyone else to let go.
const OWN_PAUSES: u32 = 1200;
const FOREIGN_PAUSES: u32 = 40;

pub(super) fn state_lost(what: impl Into<String>) -> Fault {
    Fault::new(Code::StateLost, what).hint(
        "changes may be missing, so raise the run number to start from a new snapshot; a slot must \
         not be dropped or shared, and `max_slot_wal_keep_size` must cover the job's longest stop",
    )
}

/// Who a source is to the server, in one attempt of a run.
pub(super) struct Identity {
    /// The name of its slot and of its publication, unless the job gives others.
    pub(super) name: String,
    /// How the `application_name` of its sessions starts in every attempt.
    pub(super) prefix: String,
    epoch: u64,
}

impl Identity {
    pub(super) fn of(run: &RunContext) -> Self {
        let hash = Sha256::digest(format!("{}/{}", run.run_id, run.source_id));
        let hash: String =
            hash.iter().take(8).flat_map(|byte| text::hex(*byte)).map(char::from).collect();
        let legible = run.run_id.chars().filter(|c| c.is_ascii_lowercase() || c.is_ascii_digit());
        let name = format!("seatunnel_{}_{hash}", legible.take(24).collect::<String>());
        Self { name, prefix: format!("seatunnel-cdc-{hash}-"), epoch: run.epoch }
    }

    pub(super) fn label(&self) -> String {
        format!("{}{}", self.prefix, self.epoch)
    }

    /// The attempt of this source that holds the slot.
    pub(super) fn epoch_of(&self, slot: &Slot) -> Option<u64> {
        slot.holder.as_ref()?.strip_prefix(&self.prefix)?.parse().ok()
    }
}

/// A row of `pg_replication_slots`. Older servers lack some of its columns.
#[derive(Deserialize)]
pub(super) struct Slot {
    slot_name: String,
    plugin: Option<String>,
    is_here: Option<bool>,
    pub(super) active_pid: Option<i32>,
    holder: Option<String>,
    pub(super) confirmed_flush_lsn: Option<Lsn>,
    wal_status: Option<String>,
    invalidation_reason: Option<String>,
}

impl Slot {
    pub(super) async fn find(
        session: &mut dyn Connection,
        name: &str,
    ) -> Result<Option<Self>, Fault> {
        let sql = format!(
            "SELECT s.*, database = current_database() AS is_here, application_name AS holder
             FROM pg_replication_slots s LEFT JOIN pg_stat_activity ON pid = active_pid
             WHERE slot_name = {}",
            literal(name)
        );
        Ok(facts::all(session, &sql).await?.pop())
    }

    /// Ends an earlier session of this source that holds the slot, and gives it once it is free.
    pub(super) async fn take(
        session: &mut dyn Connection,
        name: &str,
        own: &Identity,
    ) -> Result<Option<Self>, Fault> {
        let mut pauses = 0;
        loop {
            let Some(slot) = Self::find(session, name).await? else { return Ok(None) };
            let Some(pid) = slot.active_pid else { return Ok(Some(slot)) };
            match own.epoch_of(&slot) {
                Some(epoch) if epoch > own.epoch => return Err(superseded(name)),
                Some(_) if pauses < OWN_PAUSES => slot.end_holder(session).await?,
                Some(_) => {
                    let message = format!(
                        "process {pid} of an earlier attempt still holds the replication slot `{name}`"
                    );
                    return Err(Fault::new(Code::Unavailable, message)
                        .hint("it has been told to end; wait for that"));
                }
                None if pauses < FOREIGN_PAUSES => {}
                None => {
                    let holder = slot.holder.unwrap_or_default();
                    let message = format!(
                        "the replication slot `{name}` is in use by process {pid} (`{holder}`)"
                    );
                    return Err(Fault::new(Code::StateInUse, message)
                        .hint("give each job a `slot.name` of its own, or leave the option out"));
                }
            }
            pauses += 1;
            tokio::time::sleep(PAUSE).await;
        }
    }

    /// Gives the server a moment to notice that a stream has been closed.
    pub(super) async fn await_free(session: &mut dyn Connection, name: &str) -> Result<(), Fault> {
        for _ in 0..FOREIGN_PAUSES {
            if Self::find(session, name).await?.is_none_or(|slot| slot.active_pid.is_none()) {
                break;
            }
            tokio::time::sleep(PAUSE).await;
        }
        Ok(())
    }

    async fn end_holder(&self, session: &mut dyn Connection) -> Result<(), Fault> {
        let Some(pid) = self.active_pid else { return Ok(()) };
        let name = literal(&self.slot_name);
        let sql = format!(
            "SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots WHERE slot_name = {name} AND active_pid = {pid}"
        );
        session.execute(&sql).await
    }

    /// Fails unless the slot can send all from `point` on, or from wherever it is.
    pub(super) fn serves(&self, point: Option<Lsn>) -> Result<(), Fault> {
        let name = &self.slot_name;
        if self.plugin.as_deref() != Some("pgoutput") || self.is_here != Some(true) {
            let message =
                format!("the replication slot `{name}` is not for `pgoutput` in this database");
            return Err(Fault::new(Code::InvalidOption, message)
                .hint("choose another `slot.name`, or leave the option out"));
        }
        let lost = self.wal_status.as_deref().filter(|status| *status == "lost");
        if let Some(why) = self.invalidation_reason.as_deref().or(lost) {
            return Err(state_lost(format!(
                "the server has invalidated the replication slot `{name}` ({why})"
            )));
        }
        match self.confirmed_flush_lsn.zip(point) {
            Some((confirmed, point)) if confirmed > point => Err(state_lost(format!(
                "the replication slot `{name}` is at {confirmed}, past the job's place, {point}"
            ))),
            _ => Ok(()),
        }
    }
}

fn superseded(name: &str) -> Fault {
    let message = format!("a later attempt of this run holds the replication slot `{name}`");
    Fault::new(Code::Superseded, message).hint("that attempt goes on with the job")
}

pub(super) fn gone(name: &str) -> Fault {
    state_lost(format!("the replication slot `{name}` has gone"))
}

/// It waits for the transactions that are running.
pub(super) async fn create(
    session: &mut dyn Connection,
    name: &str,
    is_temporary: bool,
) -> Result<(), Fault> {
    tracing::info!("creating the replication slot `{name}`, which waits for running transactions");
    let sql = format!(
        "SELECT pg_create_logical_replication_slot({}, 'pgoutput', {is_temporary})",
        literal(name)
    );
    session
        .execute(&sql)
        .await
        .map_err(|fault| fault.context(format!("cannot create the replication slot `{name}`")))
}

/// Moves a slot that no other session holds.
pub(super) async fn advance(
    session: &mut dyn Connection,
    name: &str,
    point: Lsn,
) -> Result<(), Fault> {
    let sql = format!(
        "SELECT pg_replication_slot_advance(slot_name, '{point}') FROM pg_replication_slots
         WHERE slot_name = {} AND confirmed_flush_lsn < '{point}'
           AND coalesce(active_pid = pg_backend_pid(), true)",
        literal(name)
    );
    session.execute(&sql).await
}

/// Drops a slot, and ends its holder. Unless it `is_private`, one that another job holds is left.
pub(super) async fn remove(
    session: &mut dyn Connection,
    name: &str,
    own: &Identity,
    is_private: bool,
) -> Result<(), Fault> {
    let mut pauses = 0;
    while let Some(slot) = Slot::find(session, name).await? {
        let is_foreign =
            slot.is_here != Some(true) || (slot.holder.is_some() && own.epoch_of(&slot).is_none());
        if is_foreign && !is_private {
            tracing::warn!(
                "the replication slot `{name}` serves something else, and is not dropped"
            );
            break;
        } else if own.epoch_of(&slot).is_some_and(|epoch| epoch > own.epoch) {
            return Err(superseded(name));
        }
        slot.end_holder(session).await?;
        match session.execute(&format!("SELECT pg_drop_replication_slot({})", literal(name))).await
        {
            Ok(()) => break,
            Err(fault) if pauses == OWN_PAUSES || fault.code == Code::AccessDenied => {
                return Err(fault);
            }
            Err(_) => tokio::time::sleep(PAUSE).await,
        }
        pauses += 1;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_keep_their_form_and_fit_the_servers_limit() {
        let mut run = RunContext::default();
        (run.run_id, run.source_id, run.epoch) = ("r7".into(), "s1".into(), 3);
        let own = Identity::of(&run);
        assert_eq!(own.label(), "seatunnel-cdc-8e6dcb1ca53afbc7-3");
        (run.run_id, run.epoch) = ("r".repeat(200), u64::MAX);
        let own = Identity::of(&run);
        assert!(own.label().len() <= 63 && own.name.len() + "_copy".len() <= 63);
    }
}
