//! Reads the log, less what the snapshot holds.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use seatunnel_api::{
    Alteration, Fault, Interruption, Output, Position, ReadContext, ReadStatus, RunContext, Split,
    SplitReader, async_trait,
};
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::captured::Captured;
use super::changes::Taken;
use super::chunk::Chunk;
use super::seam::Seam;
use super::source::Origin;
use super::{Changes, Event, Follow, Followed, Log, Place, Tail};

/// How long changes wait for more, so that a trickle still makes batches.
const LINGER: Duration = Duration::from_millis(40);
/// The most messages in one read, which may all be of other tables.
const MOST_MESSAGES: usize = 100_000;
/// A server that had nothing to send this recently says so again before long.
const QUIET_FOR: Duration = Duration::from_secs(3);

/// What the log's split stores.
#[derive(Serialize, Deserialize)]
pub(super) struct Start<P> {
    pub(super) point: P,
    /// When it was listed, in seconds since 1970.
    pub(super) time: u64,
}

/// The position of the log's split.
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub(super) struct Progress<L: Log> {
    pub(super) place: Place<L::Point>,
    /// What is added to a record's number, so that no sink takes it for one of another server.
    #[serde(default)]
    shift: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    end: Option<L::Point>,
    /// By table.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    seams: BTreeMap<String, Seam<L::Boundary>>,
}

impl<L: Log> Progress<L> {
    /// Where the split stands, with the seams of the chunks that have ended since.
    fn new(split: &Split, context: &ReadContext) -> Result<Self, Fault> {
        let mut progress = match &context.resume {
            Some(position) => position.decode()?,
            None => {
                let place = Place::at(split.detail::<Start<L::Point>>()?.point);
                Self { place, shift: 0, end: None, seams: BTreeMap::new() }
            }
        };
        let mut new: BTreeMap<String, Seam<_>> = BTreeMap::new();
        for (split, end) in &context.preceding {
            let Chunk { range, since, described, .. } = split.detail()?;
            let seam = new.entry(split.table.clone().unwrap_or_default()).or_default();
            (seam.since, seam.described) =
                (seam.since.take().or(since), seam.described.take().or(described));
            seam.chunks.push((range, end.decode()?));
        }
        progress.seams.append(&mut new);
        Ok(progress)
    }

    fn sequence(&self) -> u64 {
        self.place.next.saturating_add(self.shift)
    }
}

/// The time up to which the log has been read, and when the server last had no more.
#[derive(Default)]
pub(super) struct Headway(Mutex<Option<(SystemTime, Option<Instant>)>>);

impl Headway {
    fn note(&self, time: SystemTime, is_quiet: bool) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) =
            Some((time, is_quiet.then(Instant::now)));
    }

    pub(super) fn lag(&self) -> Option<Duration> {
        let (time, quiet) = (*self.0.lock().unwrap_or_else(PoisonError::into_inner))?;
        let is_quiet = quiet.is_some_and(|since| since.elapsed() < QUIET_FOR);
        Some(time.elapsed().ok().filter(|_| !is_quiet).unwrap_or_default())
    }
}

/// Chunks select columns by name, so one whose name has passed to another was read wrongly.
async fn check_names<L: Log>(
    origin: &Origin<L>,
    tables: &[Arc<Captured>],
    context: &ReadContext,
) -> Result<(), Fault> {
    let read: BTreeSet<_> =
        context.preceding.iter().filter_map(|(split, _)| split.table.as_ref()).collect();
    let tables: Vec<_> =
        tables.iter().filter(|one| read.contains(&one.path().to_string())).collect();
    if tables.is_empty() {
        return Ok(());
    }
    let paths: Vec<_> = tables.iter().map(|one| one.path().clone()).collect();
    for (one, live) in tables.into_iter().zip(origin.log.describe(&paths).await?) {
        if let Some(name) = live.and_then(|(live, _)| one.shape.name_passed_on(&live)) {
            let what = format!(
                "the name `{name}` may have passed to another column, whose values the snapshot would then have"
            );
            origin.skips.admit(&format!("the snapshot of {}", one.path()), what)?;
        }
    }
    Ok(())
}

pub(super) struct LogReader<L: Log> {
    origin: Arc<Origin<L>>,
    tables: Vec<Arc<Captured>>,
    tail: L::Tail,
    changes: Changes<L::Stamp>,
    progress: Progress<L>,
    stops: Vec<u64>,
    batch_rows: usize,
    batch_bytes: usize,
    has_halted: bool,
}

impl<L: Log> LogReader<L> {
    pub(super) async fn open(
        origin: Arc<Origin<L>>,
        run: &RunContext,
        tables: Vec<Arc<Captured>>,
        split: &Split,
        context: &ReadContext,
    ) -> Result<Self, Fault> {
        check_names(&origin, &tables, context).await?;
        let mut progress = Progress::<L>::new(split, context)?;
        progress.seams.retain(|_, seam| seam.reach::<L>(&progress.place.point));
        progress.end = match progress.end {
            None if origin.is_bounded => Some(origin.log.end().await?),
            end => end.filter(|_| origin.is_bounded),
        };
        let followed = tables.iter().map(|one| {
            let seam = progress.seams.get(&one.path().to_string());
            let since = seam.and_then(|seam| seam.since.clone());
            let described = seam.and_then(|seam| seam.described.clone());
            Followed { path: one.path().clone(), shape: one.shape.clone(), since, described }
        });
        let follow = Follow {
            place: progress.place.clone(),
            tables: followed.collect(),
            skips: origin.skips.clone(),
            is_aside: false,
            // It is the source's only reader by now.
            buffer_bytes: context.source_bytes,
        };
        let tail = origin.log.follow(run, follow).await?;
        if !tail.keeps_numbers() {
            let furthest = context.stops.iter().copied().filter(|stop| *stop < u64::MAX).max();
            progress.shift += furthest.unwrap_or(0).saturating_sub(progress.sequence());
        }
        Ok(Self {
            changes: Changes::new(tables.iter().map(|one| Arc::clone(&one.table))),
            origin,
            tables,
            tail,
            progress,
            stops: context.stops.clone(),
            batch_rows: context.batch_rows,
            batch_bytes: context.batch_bytes,
            has_halted: false,
        })
    }

    fn is_at_end(&self) -> bool {
        self.progress.end.as_ref().is_some_and(|end| L::reaches(&self.tail.place().point, end))
    }

    /// Takes in messages for about one batch, and gives the last that ended a transaction or more.
    ///
    /// A failure comes with the number of the record that it leaves unread.
    async fn gather(&mut self) -> Result<Event, (Fault, u64)> {
        let (first, shift) = (self.progress.sequence(), self.progress.shift);
        let stop = self.stops.iter().filter(|stop| **stop > first).min().map(|stop| stop - shift);
        self.tail.ready().await;
        let (deadline, mut last) = (Instant::now() + LINGER, Event::Other);
        for _ in 0..MOST_MESSAGES {
            let record = self.tail.place().next;
            let event = self.tail.next(&mut self.changes).await;
            self.changes.end_record(event.is_err());
            match event.map_err(|fault| (fault, record))? {
                event @ (Event::Emptied(..) | Event::Reshaped(..)) => return Ok(event),
                Event::Other if self.tail.place().next == record => {}
                event => last = event,
            }
            if self.changes.rows >= self.batch_rows
                || self.changes.bytes >= self.batch_bytes
                || stop.is_some_and(|stop| self.tail.place().next >= stop)
                || self.is_at_end()
                || !self.tail.is_ready() && !self.lingers(deadline).await
            {
                break;
            }
        }
        Ok(last)
    }

    /// Whether another message comes in time.
    async fn lingers(&mut self, deadline: Instant) -> bool {
        Instant::now() < deadline
            && tokio::time::timeout_at(deadline, self.tail.ready()).await.is_ok()
    }

    /// From here on, each of the table's changes is handed on, whatever its snapshot held.
    fn distrust_snapshot(&mut self, table: usize) -> Result<Arc<Captured>, Fault> {
        let captured = self.tables.get(table).ok_or_else(|| Fault::internal("an unknown table"))?;
        if let Some(seam) = self.progress.seams.get_mut(&captured.path().to_string()) {
            seam.chunks.clear();
        }
        Ok(Arc::clone(captured))
    }

    fn hand_on(&mut self, output: &mut Output) -> Result<(), Fault> {
        for table in std::mem::take(&mut self.changes.doubted) {
            self.distrust_snapshot(table)?;
        }
        for Taken { table, batch, stamps } in self.changes.take()? {
            let captured = &self.tables[table];
            output.push(match self.progress.seams.get(&captured.path().to_string()) {
                Some(seam) => seam.unseen(batch, &captured.columns, &stamps, L::holds)?,
                None => batch,
            });
        }
        output.reject(std::mem::take(&mut self.changes.rejected));
        Ok(())
    }

    /// Targets are emptied, or given a column, after the snapshot's rows have reached them.
    fn alterations(&mut self, event: Event) -> Result<Vec<Alteration>, Fault> {
        let mut all = Vec::new();
        match event {
            Event::Emptied(event, tables) => {
                for table in tables {
                    let captured = self.distrust_snapshot(table)?;
                    all.push(Alteration::emptying(&event, Arc::clone(&captured.table)));
                }
            }
            Event::Reshaped(event, shapes) => {
                for (table, mut shape) in shapes {
                    shape.was_altered = true;
                    let path = self.distrust_snapshot(table)?.path().clone();
                    let captured = Captured::of_shape(&self.origin.log, path, shape)?;
                    self.changes.reshape(table, Arc::clone(&captured.table));
                    all.push(Alteration::of_columns(
                        &event,
                        Arc::clone(&captured.table),
                        captured.memo()?,
                    ));
                    self.tables[table] = Arc::new(captured);
                }
            }
            Event::Quiet(time) => self.origin.headway.note(time, true),
            Event::Other | Event::Commit if self.changes.time > 0 => {
                let since = Duration::from_millis(self.changes.time.unsigned_abs());
                self.origin.headway.note(SystemTime::UNIX_EPOCH + since, false);
            }
            Event::Other | Event::Commit => {}
        }
        Ok(all)
    }
}

#[async_trait]
impl<L: Log> SplitReader for LogReader<L> {
    async fn read(&mut self, output: &mut Output) -> Result<ReadStatus, Fault> {
        if self.has_halted {
            return std::future::pending().await;
        }
        if self.is_at_end() {
            return Ok(ReadStatus::End);
        }
        let gathered = match self.gather().await {
            Err((fault, _)) if fault.code.may_pass() => return Err(fault),
            gathered => gathered,
        };
        self.hand_on(output)?;
        self.progress.place.clone_from(self.tail.place());
        match gathered {
            Ok(event) => {
                let alterations = self.alterations(event)?;
                if !alterations.is_empty() {
                    output.interrupt(Interruption::Alter(alterations));
                }
            }
            Err((fault, record)) => {
                (self.progress.place.next, self.has_halted) = (record, true);
                output.interrupt(Interruption::Halt(fault));
            }
        }
        self.progress.seams.retain(|_, seam| seam.reach::<L>(&self.progress.place.point));
        Ok(ReadStatus::More)
    }

    fn position(&self) -> Position {
        Position(serde_json::json!(self.progress))
    }

    fn sequence(&self) -> Option<u64> {
        Some(self.progress.sequence())
    }
}

#[cfg(test)]
mod tests {
    use seatunnel_api::Factory;

    use super::*;
    use crate::cdc::Capture;
    use crate::fixtures::open;

    /// The factory says which log it is.
    fn check_fixtures<L: Log, F: Factory<Plugin = Capture<L>>>(_: F, database: &str) {
        let start: Start<L::Point> = open(&format!("split-log-{database}-1.json"));
        let chunk: Chunk<L::Boundary> = open(&format!("split-chunk-{database}-1.json"));
        let progress: Progress<L> = open(&format!("position-log-{database}-1.json"));
        assert_eq!((start.time, progress.place.first, progress.sequence()), (1_700_000_000, 4, 16));
        assert!(progress.place.point == start.point && progress.end.is_some());
        assert!(chunk.is_unread && chunk.range.is_some() && chunk.since.is_some());
        let seam = &progress.seams["shop.t"];
        assert!(seam.since == chunk.since && seam.described.is_none());
        assert!(seam.chunks == [(chunk.range, chunk.described), (None, None)]);
    }

    #[test]
    fn stored_splits_and_positions_keep_their_form() {
        check_fixtures(crate::mysql::BinlogFactory, "mysql");
        check_fixtures(crate::postgres::WalFactory, "postgres");
    }
}
