//! The write-ahead log as a [`Log`], through a replication slot and `pgoutput`.

mod anchor;
mod checks;
mod factory;
mod facts;
mod lineage;
mod login;
mod message;
mod position;
mod printed;
mod publication;
mod pump;
mod reshape;
mod side;
mod slot;
mod stored;
mod table;
mod tail;
mod watch;
mod wire;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use seatunnel_api::{Code, Fault, RunContext, TablePath, async_trait};
use tokio::sync::{Mutex, oneshot};

use super::connection::Session;
use super::url::Server;
use super::{literal, quote};
use crate::cdc::{Beginning, Follow, Log, Shape, ShapeColumn, Snapshot};
use crate::dialect::{ColumnInfo, Connection, Connector, Host, TableInfo};
use anchor::Anchor;
use factory::Startup;
pub(crate) use factory::WalFactory;
pub(super) use position::confirm_snapshot;
use position::{Boundary, Lsn, Mark, Stamp};
use pump::{Confirmer, Feed};
use side::Side;
use slot::{Identity, Slot};
use table::Tracked;
use tail::WalTail;
use watch::Watch;
use wire::Wire;

/// How long a checkpoint waits to move the slot.
const LONGEST_ADVANCE: Duration = Duration::from_secs(10);

pub(crate) struct Wal {
    server: Arc<Server>,
    /// The names that the job gives. A publication that it names is not its own.
    slot: Option<String>,
    publication: Option<String>,
    startup: Startup,
    requires_full_identity: bool,
    /// Whether a new run has set out to use a slot that the job names, and has not made it.
    is_borrowing: AtomicBool,
    /// That of the last tail. It is locked while the slot is being taken or advanced.
    confirmer: Mutex<Option<Confirmer>>,
}

impl Wal {
    fn slot<'a>(&'a self, own: &'a Identity) -> &'a str {
        self.slot.as_deref().unwrap_or(&own.name)
    }

    fn publication<'a>(&'a self, own: &'a Identity) -> &'a str {
        self.publication.as_deref().unwrap_or(&own.name)
    }

    /// A session that a later attempt knows for one of this source, and that may be idle for long.
    async fn session(&self, own: &Identity) -> Result<(Session, &Host), Fault> {
        let (mut session, host) = self.server.session(None).await?;
        session.label(&own.label()).await?;
        // Compiling a query of the catalogs takes far longer than running it.
        let sql = "SELECT set_config(name, '0', false) FROM pg_settings WHERE name IN ('idle_session_timeout', 'jit')";
        session.execute(sql).await?;
        Ok((session, host))
    }

    /// Finds or makes the slot of a new run, and gives the place from which it can send.
    async fn open_slot(&self, session: &mut Session, run: &RunContext) -> Result<Lsn, Fault> {
        let own = Identity::of(run);
        let name = self.slot(&own);
        Anchor::remove(&own);
        let found = Slot::take(session, name, &own).await?;
        self.is_borrowing.fetch_and(found.is_some(), Ordering::Relaxed);
        match found {
            // Changes from before the publication cannot be decoded, so they must precede the point.
            Some(_) => Mark::set(session).await?.outwait(session).await?,
            None if run.is_durable => slot::create(session, name, false).await?,
            None => Anchor::create(self.session(&own).await?.0, name, &own).await?,
        }
        let slot = Slot::find(session, name).await?.ok_or_else(|| slot::gone(name))?;
        slot.serves(None)?;
        slot.confirmed_flush_lsn.ok_or_else(|| slot::gone(name))
    }

    async fn confirm(&self, run: &RunContext, point: Lsn) -> Result<(), Fault> {
        let (own, confirmer) = (Identity::of(run), self.confirmer.lock().await);
        let (sent, is_sent) = oneshot::channel();
        let is_confirmed = match &*confirmer {
            Some(confirmer) => confirmer.send((point, sent)).await.is_ok() && is_sent.await.is_ok(),
            None => false,
        };
        if let Some(anchor) = Anchor::find(&own) {
            anchor.advance(point);
        } else if !is_confirmed {
            let (mut session, _) = self.session(&own).await?;
            Slot::await_free(&mut session, self.slot(&own)).await?;
            slot::advance(&mut session, self.slot(&own), point).await?;
        }
        Ok(())
    }

    /// A stream from the point on.
    async fn stream(
        &self,
        session: &mut Session,
        host: &Host,
        own: &Identity,
        point: Lsn,
    ) -> Result<Wire, Fault> {
        let name = self.slot(own);
        let copy = Anchor::find(own).map(|_| format!("{}_copy", own.name));
        let read = copy.as_deref().unwrap_or(name);
        Slot::take(session, read, own).await?;
        Slot::find(session, name).await?.ok_or_else(|| slot::gone(name))?.serves(Some(point))?;
        if Boundary::of(session).await?.lsn < point {
            return Err(slot::state_lost(format!(
                "the server's log ends before the job's place, {point}"
            )));
        }
        let database = session.defaults().await?.0.unwrap_or_default();
        let mut wire = Wire::open(&self.server, host, &database, &own.label()).await?;
        if copy.is_some() {
            let (from, to) = (literal(name), literal(read));
            wire.execute(&format!("SELECT pg_copy_logical_replication_slot({from}, {to}, true)"))
                .await?;
        }
        // The commands of replication have no escapes but a doubled quote.
        let (slot, publication) = (quote(read), quote(self.publication(own)).replace('\'', "''"));
        let options = format!("proto_version '1', publication_names '{publication}'");
        wire.stream(&format!("START_REPLICATION SLOT {slot} LOGICAL {point} ({options})")).await?;
        // If the slot had moved meanwhile, the server would start later without a word.
        Slot::find(session, read).await?.ok_or_else(|| slot::gone(name))?.serves(Some(point))?;
        Ok(wire)
    }
}

#[async_trait]
impl Log for Wal {
    type Point = Lsn;
    type Boundary = Boundary;
    type Stamp = Stamp;
    type Tail = WalTail;

    fn holds(boundary: &Boundary, stamp: &Stamp) -> bool {
        boundary.holds(stamp)
    }

    fn is_passed(boundary: &Boundary, point: &Lsn) -> bool {
        boundary.lsn <= *point
    }

    async fn describe(
        &self,
        paths: &[TablePath],
    ) -> Result<Vec<Option<(Shape, TableInfo)>>, Fault> {
        let (mut session, _) = self.server.session(None).await?;
        session.execute("SET jit = off").await?;
        stored::describe(&mut session, paths).await
    }

    fn column(&self, column: &ShapeColumn) -> Result<ColumnInfo, Fault> {
        stored::column(column, &self.server.read_as_text)
    }

    async fn check(&self, run: &RunContext, tables: &[(TablePath, Shape)]) -> Vec<Fault> {
        let found = async {
            let (mut session, _) = self.session(&Identity::of(run)).await?;
            checks::check(self, &mut session, run, tables).await
        };
        found.await.unwrap_or_else(|fault| vec![fault])
    }

    async fn begin(
        &self,
        run: &RunContext,
        tables: &[TablePath],
    ) -> Result<Beginning<Self>, Fault> {
        self.is_borrowing.store(self.slot.is_some(), Ordering::Relaxed);
        let own = Identity::of(run);
        let (mut session, _) = self.session(&own).await?;
        if self.publication.is_none() {
            let oids: Option<Vec<_>> =
                facts::oids(&mut session, tables.iter()).await?.into_iter().collect();
            let dropped = || {
                Fault::new(Code::Unavailable, "a table was dropped meanwhile")
                    .hint("run the job again")
            };
            publication::extend(&mut session, &own.name, &oids.ok_or_else(dropped)?).await?;
        }
        if run.memos.is_none() {
            let point = self.open_slot(&mut session, run).await?;
            if self.startup == Startup::Earliest {
                return Ok(Beginning {
                    point,
                    since: None,
                    described: Some(Boundary::of(&mut session).await?),
                });
            }
        }
        // What running transactions did so far is not published, or commits before the point.
        let mark = Mark::set(&mut session).await?;
        mark.outwait(&mut session).await?;
        Ok(Beginning {
            point: mark.lsn,
            since: Some(Boundary::of(&mut session).await?),
            described: None,
        })
    }

    async fn snapshot(&self, session: &mut dyn Connection) -> Result<Snapshot<Self>, Fault> {
        session.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY").await?;
        Ok(Snapshot { boundary: Boundary::of(session).await?, doubt: None })
    }

    async fn follow(&self, run: &RunContext, follow: Follow<Self>) -> Result<WalTail, Fault> {
        let own = Identity::of(run);
        let Follow { place, tables, skips, buffer_bytes, .. } = follow;
        let tables = tables.into_iter().map(Tracked::new).collect::<Result<Vec<_>, _>>()?;
        let (mut session, host) = self.session(&own).await?;
        let mut last = self.confirmer.lock().await;
        let wire = self.stream(&mut session, host, &own, place.point).await?;
        // Arrow's offsets have 32 bits.
        let largest = buffer_bytes.min(1 << 30);
        let (feed, confirmer) = Feed::start(wire, largest);
        *last = Some(confirmer);
        drop(last);
        if self.publication.is_none() {
            let oids: Vec<_> = tables.iter().map(|table| table.detail.oid).collect();
            publication::retain(&mut session, &own.name, &oids).await?;
        }
        let side = Side::new(session, self.server.read_as_text.clone());
        let watch = Watch::new(self.publication(&own).to_owned());
        Ok(WalTail::new(feed, side, watch, place, tables, skips, largest))
    }

    async fn end(&self) -> Result<Lsn, Fault> {
        Ok(Mark::set(&mut self.server.session(None).await?.0).await?.lsn)
    }

    fn reaches(point: &Lsn, end: &Lsn) -> bool {
        point >= end
    }

    async fn acknowledge(&self, run: &RunContext, point: &Lsn) -> Result<(), Fault> {
        // If this fails, the server only keeps its log a little longer.
        if let Ok(Err(fault)) =
            tokio::time::timeout(LONGEST_ADVANCE, self.confirm(run, *point)).await
        {
            tracing::debug!("the replication slot stays where it is: {fault}");
        }
        Ok(())
    }

    fn holdings(&self, run: &RunContext) -> Vec<String> {
        let (own, address) = (Identity::of(run), self.server.address());
        let slot = format!("the replication slot `{}` on {address}", self.slot(&own));
        let publication = format!("the publication `{}` on {address}", own.name);
        [slot].into_iter().chain(self.publication.is_none().then_some(publication)).collect()
    }

    async fn release(&self, run: &RunContext) -> Result<(), Fault> {
        let own = Identity::of(run);
        let named = self.holdings(run);
        let is_held = |at: usize| {
            run.holdings
                .as_ref()
                .is_none_or(|all| named.get(at).is_some_and(|one| all.contains(one)))
        };
        if !is_held(0) && !is_held(1) {
            return Ok(());
        }
        let is_wanted = run.is_replaced && self.slot.is_some() && self.startup == Startup::Earliest;
        let was_anchored = Anchor::remove(&own);
        let (mut session, _) = self.session(&own).await?;
        if was_anchored {
            slot::remove(&mut session, &format!("{}_copy", own.name), &own, true).await?;
        }
        // A slot that was there before is the run's own only once lasting state refers to it.
        let is_borrowed = run.memos.is_none() && self.is_borrowing.load(Ordering::Relaxed);
        if was_anchored || (run.is_durable && is_held(0) && !is_borrowed && !is_wanted) {
            slot::remove(&mut session, self.slot(&own), &own, self.slot.is_none()).await?;
        }
        if self.publication.is_none() {
            session.execute(&format!("DROP PUBLICATION IF EXISTS {}", quote(&own.name))).await?;
        }
        Ok(())
    }
}

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}

#[cfg(test)]
mod tests {
    use seatunnel_api::{Diagnostics, Location};

    use super::*;
    use crate::dialect::Settings;

    /// A run releases only the holdings whose words are those that its state has.
    #[test]
    fn stored_holdings_keep_their_words() {
        let mut settings =
            Settings::parse("jdbc:postgresql://db/shop", &Location::at_path("url")).unwrap();
        let wal = Wal {
            server: Arc::new(Server::new(&mut settings, &mut Diagnostics::new()).unwrap()),
            slot: None,
            publication: None,
            startup: Startup::Initial,
            requires_full_identity: false,
            is_borrowing: false.into(),
            confirmer: Mutex::default(),
        };
        let mut run = RunContext::default();
        (run.run_id, run.source_id) = ("r7".into(), "s1".into());
        let stored: Vec<String> = crate::fixtures::open("holdings-postgres-1.json");
        assert_eq!(wal.holdings(&run), stored);
    }
}
