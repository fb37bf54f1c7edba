//! Exactly-once: each lane has a transactional id, and keeps its receipt in consumer groups.
//!
//! A *note* is the metadata of a group's offset, which a transaction commits with its messages. That
//! needs no topic of its own, and no other job's open transaction hides it.
//!
//! | Group | Note |
//! |---|---|
//! | `SHARD` | The epoch that holds the shard, and the most lanes that it ever had |
//! | `SHARD-LANE-PART` | The epoch, the receipt's number of parts, and this part of it |
//!
//! The shard's note is written by the first lane's producer, after that has fenced its forerunner
//! and read the note again. Of two attempts that do so at once, only the later one's commit succeeds.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::future::try_join_all;
use seatunnel_api::{Code, Fault, Receipt};

use crate::client::{Observer, Producer};
use crate::properties::Connection;

const READING: &str = "cannot read receipts in Kafka";

/// Brokers take 4096 characters of metadata by default.
const PART_BYTES: usize = 4000;

/// Offsets expire, and the shard's note must outlive those of its lanes.
const REFRESH: Duration = Duration::from_secs(60);

/// How long a failure, or the end of an attempt, waits for a broker.
const BRIEFLY: Duration = Duration::from_secs(5);

/// More than any job has, so a note that says so is damaged.
const MOST_COUNTED: usize = 1 << 16;

#[derive(Debug, PartialEq, Eq)]
struct Note {
    epoch: u64,
    count: usize,
    text: String,
}

impl Note {
    fn parse(metadata: &str) -> Option<Self> {
        let mut words = metadata.splitn(3, ' ');
        let (epoch, count) = (words.next()?.parse().ok()?, words.next()?.parse().ok()?);
        let text = words.next().unwrap_or_default().to_owned();
        (count <= MOST_COUNTED).then_some(Self { epoch, count, text })
    }

    fn of_receipt(epoch: u64, Receipt(text): &Receipt) -> Vec<String> {
        let (mut rest, mut parts) = (text.as_str(), Vec::new());
        while parts.is_empty() || !rest.is_empty() {
            let part;
            (part, rest) = rest.split_at(rest.floor_char_boundary(PART_BYTES));
            parts.push(part);
        }
        parts.iter().map(|part| format!("{epoch} {} {part}", parts.len())).collect()
    }
}

fn damaged(group: &str) -> Fault {
    Fault::new(Code::StateLost, format!("the group `{group}` does not hold what this sink stored"))
        .hint("leave the groups of `transaction_prefix` alone, and raise the run number")
}

/// One attempt at one shard.
pub(super) struct Shard {
    pub(super) connection: Arc<Connection>,
    pub(super) observer: Arc<Observer>,
    /// Unique to the run, the sink and the shard.
    pub(super) name: String,
    pub(super) epoch: u64,
    /// The topic whose offsets carry the notes.
    pub(super) anchor: String,
}

/// A shard that an attempt has taken over.
pub(super) struct Held {
    pub(super) shard: Arc<Shard>,
    pub(super) producers: Vec<Arc<Producer>>,
    /// The most lanes that it ever had.
    lanes: usize,
}

impl Shard {
    /// An edit may have changed the anchor, and left an older note under another topic.
    async fn note(&self, group: String) -> Result<Option<Note>, Fault> {
        let all = self.observer.committed(READING, &group);
        let notes: Option<Vec<_>> =
            all.await?.iter().map(|one| Note::parse(&one.metadata)).collect();
        Ok(notes.ok_or_else(|| damaged(&group))?.into_iter().max_by_key(|note| note.epoch))
    }

    /// A note whose writers have been fenced, once their last commit shows.
    async fn last_note(&self, group: String) -> Result<Option<Note>, Fault> {
        self.observer.await_stable(READING, &group, &self.anchor).await?;
        self.note(group).await
    }

    /// The most lanes that the shard ever had. Fails if a later epoch holds it.
    async fn lanes(&self) -> Result<usize, Fault> {
        self.lanes_of(self.note(self.name.clone()).await?)
    }

    fn lanes_of(&self, note: Option<Note>) -> Result<usize, Fault> {
        match note {
            Some(note) if note.epoch > self.epoch => {
                let message = "a later attempt has taken over this sink's transactions";
                Err(Fault::new(Code::Superseded, message)
                    .hint("that attempt goes on with the work"))
            }
            note => Ok(note.map_or(0, |note| note.count)),
        }
    }

    fn own_note(&self, lanes: usize) -> (String, String) {
        (self.name.clone(), format!("{} {lanes}", self.epoch))
    }

    /// A commit returns before it shows, and until then an older attempt would not know to keep off.
    async fn await_own_note(&self) -> Result<(), Fault> {
        let (began, mut pause) = (Instant::now(), Duration::from_millis(1));
        while began.elapsed() < self.connection.timeouts.request
            && self.note(self.name.clone()).await?.is_none_or(|note| note.epoch < self.epoch)
        {
            tokio::time::sleep(pause).await;
            pause = (pause * 2).min(Duration::from_millis(200));
        }
        Ok(())
    }

    fn part_name(&self, lane: usize, part: usize) -> String {
        format!("{}-{lane}-{part}", self.name)
    }

    async fn receipt(&self, lane: usize) -> Result<Option<Receipt>, Fault> {
        let Some(Note { epoch, count, mut text }) = self.last_note(self.part_name(lane, 0)).await?
        else {
            return Ok(None);
        };
        for group in (1..count).map(|part| self.part_name(lane, part)) {
            let part = self.last_note(group.clone()).await?.filter(|part| part.epoch == epoch);
            text += &part.ok_or_else(|| damaged(&group))?.text;
        }
        Ok(Some(Receipt(text)))
    }

    /// New producers for these lanes. Once they are there, every earlier transaction is settled.
    async fn fence(
        &self,
        lanes: Range<usize>,
        buffer_bytes: usize,
    ) -> Result<Vec<Arc<Producer>>, Fault> {
        try_join_all(lanes.map(async |lane| {
            let id = format!("{}-{lane}", self.name);
            let producer =
                Producer::connect(&self.connection, buffer_bytes, Some(&id), true).await?;
            producer.partitions(&self.anchor).await?;
            producer.fence(&self.name).await.map(|()| Arc::new(producer))
        }))
        .await
    }

    pub(super) async fn take_over(
        self,
        writers: usize,
        buffer_bytes: usize,
    ) -> Result<(Held, Vec<Receipt>), Fault> {
        // An attempt that has long been replaced should not disturb its successor.
        let expected = self.lanes().await?.max(writers).max(1);
        let taken = async {
            let mut producers = self.fence(0..expected, buffer_bytes).await?;
            let lanes = self.lanes_of(self.last_note(self.name.clone()).await?)?.max(expected);
            producers.extend(self.fence(expected..lanes, buffer_bytes).await?);
            let receipts = try_join_all((0..lanes).map(|lane| self.receipt(lane))).await?;
            producers[0].commit(&self.anchor, vec![self.own_note(lanes)]).await?;
            self.await_own_note().await?;
            producers.truncate(writers);
            Ok((producers, lanes, receipts.into_iter().flatten().collect()))
        };
        match taken.await {
            Ok((producers, lanes, receipts)) => {
                Ok((Held { shard: Arc::new(self), producers, lanes }, receipts))
            }
            Err(fault) => Err(self.explain(fault).await),
        }
    }

    /// Aborts what earlier attempts left open, which would hold the topics' readers up.
    pub(super) async fn abandon(self) -> Result<(), Fault> {
        let fenced = async { self.fence(0..self.lanes().await?, 0).await.map(drop) };
        match tokio::time::timeout(BRIEFLY, fenced).await {
            Ok(Err(fault)) if fault.code == Code::Superseded => Ok(()),
            Ok(done) => done,
            Err(late) => Err(Fault::io("cannot abort the transactions of earlier attempts", late)),
        }
    }

    /// A producer cannot tell who fenced it. If an older attempt did, this one is to be retried.
    async fn explain(&self, fault: Fault) -> Fault {
        if fault.code != Code::Unavailable {
            return fault;
        }
        match tokio::time::timeout(BRIEFLY, self.lanes()).await {
            Ok(Err(later)) if later.code == Code::Superseded => later,
            _ => fault,
        }
    }
}

impl Held {
    pub(super) fn lane(&self, number: usize) -> Lane {
        Lane {
            shard: Arc::clone(&self.shard),
            number,
            lanes: self.lanes,
            refreshed: Instant::now(),
        }
    }

    pub(super) async fn abort(self) -> Result<(), Fault> {
        try_join_all(self.producers.iter().map(|producer| producer.abort(BRIEFLY))).await.map(drop)
    }
}

pub(super) struct Lane {
    shard: Arc<Shard>,
    number: usize,
    lanes: usize,
    /// When it last wrote the shard's note.
    refreshed: Instant,
}

impl Lane {
    pub(super) async fn commit(
        &mut self,
        producer: &Producer,
        receipt: &Receipt,
    ) -> Result<(), Fault> {
        let groups = (0..).map(|part| self.shard.part_name(self.number, part));
        let mut notes: Vec<_> = groups.zip(Note::of_receipt(self.shard.epoch, receipt)).collect();
        if self.refreshed.elapsed() >= REFRESH {
            notes.push(self.shard.own_note(self.lanes));
            self.refreshed = Instant::now();
        }
        producer.commit(&self.shard.anchor, notes).await
    }

    pub(super) async fn explain(&self, fault: Fault) -> Fault {
        self.shard.explain(fault).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_receipt_is_cut_between_characters() {
        let text = format!("a{}", "é ".repeat(3000));
        let parts = Note::of_receipt(7, &Receipt(text.clone()));
        assert!(parts.iter().all(|part| part.len() <= 4096 && part.starts_with("7 3 ")));
        assert_eq!(
            parts.iter().map(|part| Note::parse(part).unwrap().text).collect::<String>(),
            text
        );
    }

    #[test]
    fn stored_notes_give_their_epoch_lanes_and_receipt() {
        let shard = Note::parse(include_str!("../../fixtures/note-1-shard.txt").trim_end());
        assert_eq!(shard, Some(Note { epoch: 3, count: 2, text: String::new() }));

        let stored = include_str!("../../fixtures/note-1-receipt.txt").trim_end();
        let Note { epoch, count, text } = Note::parse(stored).unwrap();
        let receipt: serde_json::Value = serde_json::from_str(&text).unwrap();
        assert_eq!((epoch, count, receipt["rows"]["k1"]["events-0"].as_u64()), (3, 1, Some(35)));
        assert_eq!(Note::of_receipt(epoch, &Receipt(text)), [stored]);
    }

    #[test]
    fn what_this_sink_did_not_write_is_no_note() {
        assert_eq!(["", "3", "x 1", "3 99999999"].map(Note::parse), [None, None, None, None]);
    }

    #[test]
    fn fuzz_notes() {
        let samples = ["3 2", include_str!("../../fixtures/note-1-receipt.txt")];
        seatunnel_fuzz::fuzz_text(samples, |metadata| {
            let note = Note::parse(metadata).ok_or("it is no note");
            note.map(|note| Note::of_receipt(note.epoch, &Receipt(note.text)))
        });
    }
}
