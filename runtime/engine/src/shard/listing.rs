//! Takes splits that appear while a stream runs, such as new files and partitions.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use seatunnel_api::{Diagnostic, Fault, Source, SplitContext};
use seatunnel_plan::VertexId;
use seatunnel_state::SplitState;
use tokio::time::{Instant, timeout};

use super::Shard;
use crate::deal::taker;
use crate::discovery::{blame, flow};
use crate::lane::Note;
use crate::reading::Feed;

pub(super) struct Lister {
    pub(super) vertex: VertexId,
    pub(super) source: Arc<dyn Source>,
    pub(super) feed: Feed,
    pub(super) interval: Duration,
    pub(super) last: Instant,
}

impl Lister {
    pub(super) fn due_in(&self) -> Duration {
        self.interval.saturating_sub(self.last.elapsed())
    }
}

impl Shard {
    /// Lets a later listing offer again the splits that have ended unread.
    pub(super) fn forget_put_off(&mut self, source: &str, note: &Note) {
        let vertices = self.shared.plan.vertices();
        let lister = self.listers.iter().find(|lister| vertices[lister.vertex.0].key == source);
        let Some((lister, state)) = lister.zip(self.ledger.checkpoint.sources.get_mut(source))
        else {
            return;
        };
        for (id, advance) in &note.splits {
            if advance.ended && lister.source.has_put_off(id) {
                state.known.remove(id);
            }
        }
    }

    /// Asks each source whose time has come. Every shard does, and takes the splits that hash to it.
    pub(super) async fn list_splits(&mut self) -> Result<(), Diagnostic> {
        let plan = Arc::clone(&self.shared.plan);
        for place in 0..self.listers.len() {
            let lister = &self.listers[place];
            if !lister.due_in().is_zero() {
                continue;
            }
            let vertex = &plan.vertices()[lister.vertex.0];
            let blamed = |fault| blame(vertex, fault);
            let tables = Arc::clone(&flow(&plan, vertex).map_err(blamed)?.outputs);
            let mut context = SplitContext::new(tables, vertex.parallelism);
            context.is_later = true;
            // No checkpoint is taken meanwhile.
            let listing = timeout(plan.env().checkpoint_timeout, lister.source.splits(&context));
            let listing =
                async { listing.await.map_err(|late| Fault::io("cannot list its splits", late))? };
            let listed = tokio::select! {
                biased;
                () = self.shared.control.stopper.stopped() => return Ok(()),
                listed = self.tasks.alongside(listing) => listed?.map_err(blamed)?,
            };

            let takers = self.ledger.checkpoint.shards.min(vertex.parallelism);
            let state = self.ledger.checkpoint.sources.entry(vertex.key.clone()).or_default();
            let waiting = state.splits.iter().map(|state| &state.split.id);
            let alive: HashSet<_> = listed.iter().map(|split| &split.id).chain(waiting).collect();
            let known = state.known.len();
            state.known.retain(|id| alive.contains(id) || !lister.source.may_forget(id));
            let has_forgotten = state.known.len() < known;
            let new = listed.into_iter().filter(|split| {
                taker(&split.id, takers) == self.index
                    && split.table.as_ref().is_none_or(|table| state.tables.contains_key(table))
                    && state.known.insert(split.id.clone())
            });
            let listed = self.ledger.summary.number.saturating_add(1);
            let new: Vec<_> = new.map(|split| SplitState { listed, ..split.into() }).collect();
            if has_forgotten || !new.is_empty() {
                state.splits.extend(new.iter().cloned());
                if let Some(places) = self.lag.places(&vertex.key) {
                    new.iter().for_each(|state| places.note(state));
                }
                // A receipt counts only for a split that a saved checkpoint has.
                self.save().await?;
            }
            let lister = &mut self.listers[place];
            new.into_iter().for_each(|state| lister.feed.give(state));
            lister.last = Instant::now();
        }
        Ok(())
    }
}
