//! The table in which each writer keeps its epoch, and the receipt of its last commit.
//!
//! A writer locks its row at the start of each transaction, provided that the row still has its
//! epoch. A successor ends the sessions of earlier epochs and raises the epoch in their rows, so
//! that whatever they committed shows in the receipts, and they commit no more.

use std::sync::Arc;
use std::time::Duration;

use seatunnel_api::{
    Code, Column, Fault, PrimaryKey, Receipt, Schema, SinkContext, TablePath, Type,
};
use sha2::{Digest, Sha256};

use super::save_modes;
use crate::database::Database;
use crate::dialect::Connection;

/// The default name of the table.
pub(crate) const COMMIT_TABLE: &str = "seatunnel_commits";

/// How long an earlier writer may hold its row before its session is ended again.
const PATIENCE: Duration = Duration::from_secs(5);
const MOST_ROUNDS: usize = 16;
/// How long a run is remembered to have applied its save modes.
const GUARD_DAYS: chrono::Days = chrono::Days::new(30);

/// The shard whose one row has the notes on altered targets as its receipt.
const NOTES_SHARD: i32 = -2;

/// The rows of one shard.
pub(super) struct Commits {
    database: Arc<Database>,
    path: TablePath,
    table: String,
    /// The values of `run_id`, `sink_id` and `shard`.
    identity: [String; 3],
    epoch: u64,
}

struct Lane {
    number: usize,
    epoch: u64,
    receipt: Option<String>,
}

fn schema() -> Schema {
    let column = |name, data_type, length| {
        let mut column = Column::new(name, data_type);
        (column.nullable, column.length) = (name == "receipt", length);
        column
    };
    let mut schema = Schema::new(vec![
        column("run_id", Type::String, Some(128)),
        column("sink_id", Type::String, Some(128)),
        column("shard", Type::Int, None),
        column("lane", Type::Int, None),
        column("epoch", Type::BigInt, None),
        column("receipt", Type::String, None),
    ]);
    let columns = schema.names().take(4).map(str::to_owned).collect();
    schema.primary_key = Some(PrimaryKey { name: "primary".to_owned(), columns });
    schema
}

fn superseded() -> Fault {
    Fault::new(Code::Superseded, "a later attempt has taken over the writing")
        .hint("nothing needs doing: that attempt goes on")
}

impl Commits {
    pub(super) fn new(database: &Arc<Database>, path: TablePath, context: &SinkContext) -> Self {
        let dialect = database.dialect;
        let [run, sink] = [&context.run_id, &context.sink_id].map(|id| dialect.literal(id));
        let (table, identity) = (dialect.table(&path), [run, sink, context.shard.to_string()]);
        Self { database: Arc::clone(database), path, table, identity, epoch: context.epoch }
    }

    fn within(&self) -> Option<&str> {
        self.path.database.as_deref()
    }

    fn of_shard(&self) -> String {
        let [run, sink, shard] = &self.identity;
        format!("run_id = {run} AND sink_id = {sink} AND shard = {shard}")
    }

    fn of_lane(&self, lane: usize) -> String {
        format!("{} AND lane = {lane} AND epoch = {}", self.of_shard(), self.epoch)
    }

    /// What a writer's session is found by.
    fn label_in(&self, epoch: u64, lane: usize) -> String {
        let digest = Sha256::digest(format!("{} {}", self.path, self.identity.join(" ")));
        let shard = hex::encode(&digest[..8]);
        format!("seatunnel-{shard}-{epoch}-{lane}")
    }

    pub(super) fn label(&self, lane: usize) -> String {
        self.label_in(self.epoch, lane)
    }

    fn blame(&self, fault: Fault) -> Fault {
        match fault.code {
            Code::Superseded | Code::Unavailable => fault,
            Code::AccessDenied => fault
                .context(format!("the table of commits `{}`", self.path))
                .hint("let the account create and write it, or name another in `commit_table`"),
            _ => fault.context(format!("the table of commits `{}`", self.path)),
        }
    }

    /// Creates the table if it is missing, and shows that the account may use it.
    pub(super) async fn ensure(&self) -> Result<(), Fault> {
        let ensured = async {
            if self
                .database
                .describe(std::slice::from_ref(&self.path))
                .await?
                .pop()
                .flatten()
                .is_none()
            {
                save_modes::create(&self.database, &self.path, &schema()).await?;
            }
            let sql =
                format!("UPDATE {} SET receipt = receipt WHERE epoch = 0 AND 1 = 0", self.table);
            self.database.execute(self.within(), &sql).await
        };
        ensured.await.map_err(|fault| self.blame(fault))
    }

    async fn lanes(&self) -> Result<Vec<Lane>, Fault> {
        let sql =
            format!("SELECT lane, epoch, receipt FROM {} WHERE {}", self.table, self.of_shard());
        let lanes = self.database.query(self.within(), &sql).await?.into_iter().map(|row| {
            let [Some(lane), Some(epoch), receipt] = &row[..] else { return None };
            Some(Lane {
                number: lane.parse().ok()?,
                epoch: epoch.parse().ok()?,
                receipt: receipt.clone(),
            })
        });
        lanes.collect::<Option<_>>().ok_or_else(|| {
            Fault::new(Code::StateLost, "a row is unreadable")
                .hint("run the job again from the start")
        })
    }

    /// Shuts earlier epochs out, makes a row for each writer, and gives the receipts.
    pub(super) async fn take_over(&self, writers: usize) -> Result<Vec<Receipt>, Fault> {
        self.ensure().await?;
        let mut failure = None;
        for _ in 0..MOST_ROUNDS {
            let lanes = self.lanes().await.map_err(|fault| self.blame(fault))?;
            if lanes.iter().any(|lane| lane.epoch > self.epoch) {
                return Err(superseded());
            }
            let earlier = lanes.iter().filter(|lane| lane.epoch < self.epoch);
            let labels: Vec<_> =
                earlier.map(|lane| self.label_in(lane.epoch, lane.number)).collect();
            let missing =
                (0..writers).filter(|number| lanes.iter().all(|lane| lane.number != *number));
            let missing: Vec<_> = missing.collect();
            if labels.is_empty() && missing.is_empty() {
                return Ok(lanes
                    .into_iter()
                    .filter_map(|lane| lane.receipt)
                    .map(Receipt)
                    .collect());
            }
            match tokio::time::timeout(PATIENCE, self.claim(&labels, &missing)).await {
                // Another attempt has added the same rows, or holds them.
                Ok(Err(fault)) if fault.code == Code::BadData || fault.transient => {
                    failure = Some(fault)
                }
                Ok(claimed) => claimed.map_err(|fault| self.blame(fault))?,
                Err(_) => {}
            }
        }
        Err(failure.map_or_else(
            || {
                Fault::new(
                    Code::Unavailable,
                    format!("another session holds rows of `{}`", self.path),
                )
                .hint("end that session; those of another account cannot be ended from here")
            },
            |fault| self.blame(fault),
        ))
    }

    /// Each statement commits alone, so an attempt that freezes here holds no lock.
    async fn claim(&self, earlier: &[String], missing: &[usize]) -> Result<(), Fault> {
        let (table, epoch) = (&self.table, self.epoch);
        let mut session = self.database.lease(self.within()).await?;
        if !earlier.is_empty() {
            session.end_sessions(earlier).await?;
            let rows = self.of_shard();
            let sql =
                format!("UPDATE {table} SET epoch = {epoch} WHERE {rows} AND epoch < {epoch}");
            session.execute(&sql).await?;
        }
        if !missing.is_empty() {
            let identity = self.identity.join(", ");
            let rows: Vec<_> =
                missing.iter().map(|lane| format!("({identity}, {lane}, {epoch})")).collect();
            let columns = "run_id, sink_id, shard, lane, epoch";
            session
                .execute(&format!("INSERT INTO {table} ({columns}) VALUES {}", rows.join(", ")))
                .await?;
        }
        session.release();
        Ok(())
    }

    /// A session for save modes that destroy rows, which the run's next dealer ends.
    ///
    /// A dealer that thaws must not empty what its successor wrote, even once that has finished.
    /// So the epoch is kept in a row of shard -1, which outlasts the run, with its day as a receipt.
    pub(super) async fn guard(mut self) -> Result<Box<dyn Connection>, Fault> {
        self.identity[2] = "-1".to_owned();
        self.ensure().await?;
        let (table, rows, epoch) = (&self.table, self.of_shard(), self.epoch);
        let today = chrono::Utc::now().date_naive();
        let mut session = self.database.connect(self.within()).await?;
        session.end_sessions(&[self.label(0)]).await?;
        session.label(&self.label(0)).await?;
        for _ in 0..MOST_ROUNDS {
            let sql = match self.lanes().await?.first().map(|lane| lane.epoch) {
                Some(last) if last > epoch => return Err(superseded()),
                Some(last) if last == epoch => {
                    // Old rows do no harm if the account may not delete them.
                    let _ = self.forget_guards(today - GUARD_DAYS).await;
                    return Ok(session);
                }
                Some(last) => {
                    session.end_sessions(&[self.label_in(last, 0)]).await?;
                    format!(
                        "UPDATE {table} SET epoch = {epoch}, receipt = '{today}' WHERE {rows} AND epoch = {last}"
                    )
                }
                None => format!(
                    "INSERT INTO {table} (run_id, sink_id, shard, lane, epoch, receipt) \
                     VALUES ({}, 0, {epoch}, '{today}')",
                    self.identity.join(", ")
                ),
            };
            match self.database.execute(self.within(), &sql).await {
                Err(fault) if fault.code != Code::BadData && !fault.transient => {
                    return Err(self.blame(fault));
                }
                // Another dealer may have come first, which the next round shows.
                _ => {}
            }
        }
        Err(Fault::new(Code::Unavailable, format!("a row of `{}` keeps changing", self.path))
            .hint("check that no other job has this job's state"))
    }

    /// Each goes by its key, since a scan in MySQL would wait for the rows that other jobs hold.
    async fn forget_guards(&self, before: chrono::NaiveDate) -> Result<(), Fault> {
        let (table, dialect) = (&self.table, self.database.dialect);
        let expired = format!("shard = -1 AND lane = 0 AND receipt < '{before}'");
        let sql = format!("SELECT run_id, sink_id FROM {table} WHERE {expired} LIMIT 100");
        for row in self.database.query(self.within(), &sql).await? {
            let [Some(run), Some(sink)] = &row[..] else { continue };
            let [run, sink] = [run, sink].map(|id| dialect.literal(id));
            let sql = format!(
                "DELETE FROM {table} WHERE run_id = {run} AND sink_id = {sink} AND {expired}"
            );
            self.database.execute(self.within(), &sql).await?;
        }
        Ok(())
    }

    /// Fails if a later epoch has taken the shard over.
    pub(super) async fn check_epoch(&self) -> Result<(), Fault> {
        let lanes = self.lanes().await.map_err(|fault| self.blame(fault))?;
        if lanes.iter().any(|lane| lane.epoch > self.epoch) { Err(superseded()) } else { Ok(()) }
    }

    fn of_notes(&self) -> String {
        let [run, sink, _] = &self.identity;
        format!("run_id = {run} AND sink_id = {sink} AND shard = {NOTES_SHARD} AND lane = 0")
    }

    /// What was last [stored](Self::store_notes) in this run.
    pub(super) async fn notes(&self) -> Result<Option<String>, Fault> {
        if self.database.describe(std::slice::from_ref(&self.path)).await?.pop().flatten().is_none()
        {
            return Ok(None);
        }
        let sql = format!("SELECT receipt FROM {} WHERE {}", self.table, self.of_notes());
        let rows =
            self.database.query(self.within(), &sql).await.map_err(|fault| self.blame(fault))?;
        Ok(rows.into_iter().flatten().flatten().next())
    }

    /// `session` is that of the [guard](Self::guard).
    pub(super) async fn store_notes(
        &self,
        session: &mut dyn Connection,
        notes: &str,
    ) -> Result<(), Fault> {
        let (table, row, epoch, [run, sink, _]) =
            (&self.table, self.of_notes(), self.epoch, &self.identity);
        let notes = self.database.dialect.literal(notes);
        let stored = async {
            let sql = if session
                .query(&format!("SELECT lane FROM {table} WHERE {row}"))
                .await?
                .is_empty()
            {
                format!(
                    "INSERT INTO {table} (run_id, sink_id, shard, lane, epoch, receipt) \
                     VALUES ({run}, {sink}, {NOTES_SHARD}, 0, {epoch}, {notes})"
                )
            } else {
                format!("UPDATE {table} SET epoch = {epoch}, receipt = {notes} WHERE {row}")
            };
            session.execute(&sql).await
        };
        stored.await.map_err(|fault| self.blame(fault))
    }

    /// Locks the writer's row for its transaction, unless it has been superseded.
    pub(super) async fn hold(
        &self,
        session: &mut dyn Connection,
        lane: usize,
    ) -> Result<(), Fault> {
        let sql =
            format!("SELECT lane FROM {} WHERE {} FOR UPDATE", self.table, self.of_lane(lane));
        let rows = session.query(&sql).await.map_err(|fault| self.blame(fault))?;
        if rows.is_empty() { Err(superseded()) } else { Ok(()) }
    }

    /// Stores a receipt in the row that the session holds.
    pub(super) async fn store(
        &self,
        session: &mut dyn Connection,
        lane: usize,
        receipt: &Receipt,
    ) -> Result<(), Fault> {
        let receipt = self.database.dialect.literal(&receipt.0);
        let sql =
            format!("UPDATE {} SET receipt = {receipt} WHERE {}", self.table, self.of_lane(lane));
        session.execute(&sql).await.map_err(|fault| self.blame(fault))
    }

    /// The true cause of a lost connection, if a successor ended it.
    pub(super) async fn explain(&self, fault: Fault) -> Fault {
        if fault.code != Code::Unavailable {
            return fault;
        }
        match tokio::time::timeout(PATIENCE, self.lanes()).await {
            Ok(Ok(lanes)) if lanes.iter().all(|lane| lane.epoch != self.epoch) => superseded(),
            _ => fault,
        }
    }

    pub(super) async fn retire(&self) -> Result<(), Fault> {
        let (table, rows, epoch) = (&self.table, self.of_shard(), self.epoch);
        let mut sql = format!("DELETE FROM {table} WHERE {rows} AND epoch <= {epoch}");
        if self.check_epoch().await.is_ok() {
            sql += &format!("; DELETE FROM {table} WHERE {}", self.of_notes());
        }
        self.database.execute(self.within(), &sql).await.map_err(|fault| self.blame(fault))
    }
}
