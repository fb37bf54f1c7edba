//! Reads one partition.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use seatunnel_api::{
    Code, Fault, Output, Position, ReadContext, ReadStatus, SplitReader, async_trait,
};

use super::options::ErrorPolicy;
use super::rows::Rows;
use super::start::Span;
use crate::client::{Message, Partition, Subscription};
use crate::lock;

pub(super) struct PartitionReader {
    /// `None` if there was nothing to read.
    pub(super) subscription: Option<Subscription>,
    pub(super) span: Span,
    /// The offset after the last message that was read.
    pub(super) next: i64,
    pub(super) rows: Rows,
    pub(super) policy: ErrorPolicy,
    pub(super) context: ReadContext,
    pub(super) skipped: u64,
    /// The source's partitions whose topics are deleted, and whether this one is among them.
    pub(super) deleted: Arc<Mutex<HashSet<Partition>>>,
    pub(super) is_deleted: bool,
}

impl PartitionReader {
    fn note_deleted(&mut self, is_deleted: bool) {
        if std::mem::replace(&mut self.is_deleted, is_deleted) == is_deleted {
            return;
        }
        let (partition, next) = (&self.span.partition, self.next);
        if is_deleted {
            tracing::warn!("{partition} was deleted; any messages from offset {next} on are lost");
            lock(&self.deleted).insert(partition.clone());
        } else {
            tracing::warn!("{partition} is back; its messages before offset {next} are not read");
            lock(&self.deleted).remove(partition);
        }
    }

    /// The first offset that the next read must not give.
    fn limit(&self) -> i64 {
        let stops = self.context.stops.iter().filter_map(|stop| i64::try_from(*stop).ok());
        stops.filter(|stop| *stop > self.next).chain(self.span.end).min().unwrap_or(i64::MAX)
    }

    /// Says whether the message was skipped.
    fn take(&mut self, message: &Message) -> Result<bool, Fault> {
        let most = self.context.buffer_bytes;
        let place = || format!("{} at offset {}", self.span.partition, message.offset());
        if message.size() > most {
            let message = format!("{}: the message is larger than {most} bytes", place());
            return Err(Fault::new(Code::LimitExceeded, message).hint("give the job more memory"));
        }
        match self.rows.push(message) {
            Ok(()) => Ok(false),
            Err(fault) if self.policy == ErrorPolicy::Skip && fault.code != Code::Internal => {
                self.skipped += 1;
                if self.skipped.is_power_of_two() {
                    tracing::warn!("{}: skipped ({} so far): {fault}", place(), self.skipped);
                }
                Ok(true)
            }
            Err(fault) => {
                let skip = "set `format_error_handle_way = skip` to count such messages and go on";
                let hint =
                    fault.hint.as_ref().map_or(skip.into(), |fix| format!("{fix}, or {skip}"));
                Err(fault.context(place()).hint(hint))
            }
        }
    }

    /// Takes what has arrived, up to a batch.
    fn drain(&mut self, messages: &mut Subscription, output: &mut Output) -> Result<(), Fault> {
        let (limit, mut count, mut bytes) = (self.limit(), 0, 0);
        while self.next < limit
            && count.max(self.rows.len()) < self.context.batch_rows.max(1)
            && bytes <= self.context.batch_bytes
            && let Some(message) = messages.peek()
        {
            let (offset, is_end_of_log) = (message.offset(), message.is_end_of_log());
            if !is_end_of_log && let Some(failure) = message.failure() {
                let Self { span: Span { partition, .. }, next, .. } = self;
                return Err(failure.fault(&format!("cannot read {partition} at offset {next}")));
            }
            if offset < self.next {
                let Self { span: Span { partition, .. }, next, .. } = self;
                let message = format!("{partition} went back from offset {next} to {offset}");
                return Err(Fault::new(Code::StateLost, message)
                    .hint("the topic was truncated or made anew; run the job again from nothing"));
            }
            // Compaction, aborted transactions and their markers leave offsets without a message.
            self.next = offset.min(limit);
            if offset >= limit {
                break;
            }
            if !is_end_of_log {
                output.reject(self.take(message)?.into());
                (self.next, count, bytes) = (offset + 1, count + 1, bytes + message.size());
            }
            messages.advance();
        }
        Ok(())
    }
}

#[async_trait]
impl SplitReader for PartitionReader {
    async fn read(&mut self, output: &mut Output) -> Result<ReadStatus, Fault> {
        if let Some(subscription) = &mut self.subscription {
            let has_message = subscription.ready().await?;
            self.note_deleted(!has_message);
        }
        if self.is_deleted {
            // An endless split stays, or a new topic of its name would be passed over in silence.
            return Ok(if self.span.end.is_some() { ReadStatus::End } else { ReadStatus::More });
        }
        let Some(mut subscription) = self.subscription.take() else { return Ok(ReadStatus::End) };
        let drained = self.drain(&mut subscription, output);
        let has_ended = self.span.end.is_some_and(|end| self.next >= end);
        self.subscription = (!has_ended).then_some(subscription);
        drained?;
        if self.rows.len() > 0 {
            output.push(self.rows.finish()?);
        }
        Ok(if has_ended { ReadStatus::End } else { ReadStatus::More })
    }

    fn position(&self) -> Position {
        Position(self.next.into())
    }

    fn progress(&self) -> u64 {
        self.next.saturating_sub(self.span.start).try_into().unwrap_or(0)
    }

    fn sequence(&self) -> Option<u64> {
        self.next.try_into().ok()
    }
}
