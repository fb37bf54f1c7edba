//! A lane is reader `i` of every source and writer `i` of every sink. No row leaves its lane, so
//! each is cut for a checkpoint alone, at any moment when none of its readers is handing rows on.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use futures::FutureExt;
use futures::future::{BoxFuture, join_all};
use seatunnel_api::{Interruption, Position, Split};
use tokio::sync::{Notify, oneshot, watch};

use crate::progress::locked;
use crate::queue::{Flushed, Queue};
use crate::receipt;

/// What a lane's readers have handed on since its last cut, by the source's key.
pub(crate) type Notes = BTreeMap<Arc<str>, Note>;

#[derive(Default)]
pub(crate) struct Note {
    pub(crate) rows_read: u64,
    pub(crate) rows_rejected: u64,
    pub(crate) splits: BTreeMap<String, Advance>,
    pub(crate) interruptions: Vec<Interruption>,
}

/// Where a split now stands.
#[derive(Clone)]
pub(crate) struct Advance {
    pub(crate) split: Arc<Split>,
    /// As in the split's state.
    pub(crate) listed: u64,
    pub(crate) position: Position,
    pub(crate) rows: u64,
    pub(crate) done: u64,
    pub(crate) ended: bool,
    /// Whether a last split follows it.
    pub(crate) leads: bool,
}

/// One of a lane's writers.
pub(crate) struct Outlet {
    /// The sink's place among the shard's.
    pub(crate) target: usize,
    pub(crate) transactional: bool,
    pub(crate) queue: Queue,
}

/// A lane's notes, once its writers have made exactly those rows durable.
pub(crate) struct Cut {
    pub(crate) notes: Notes,
    /// By the sink's place among the shard's.
    pub(crate) flushed: Vec<(usize, Flushed)>,
}

#[derive(Default)]
struct State {
    notes: Notes,
    /// Readers that are handing rows on. One that fails or is dropped stays counted, so that rows
    /// which reached only some sinks are never part of a cut.
    busy: usize,
    /// Whether readers are kept out.
    is_held: bool,
    /// A cut that waits for them.
    wanted: Option<oneshot::Sender<BoxFuture<'static, Cut>>>,
}

pub(crate) struct Lane {
    deal: u64,
    pub(crate) outlets: Vec<Outlet>,
    state: Mutex<State>,
    was_cut: Notify,
    /// Readers that are inside a split which commits whole. Checkpoints do not wait for those.
    pinned: watch::Sender<usize>,
}

impl Lane {
    pub(crate) fn new(deal: u64, outlets: Vec<Outlet>) -> Self {
        let pinned = watch::Sender::new(0);
        Self { deal, outlets, state: Mutex::default(), was_cut: Notify::new(), pinned }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        locked(&self.state)
    }

    /// Keeps the lane from being cut until [`leave`](Self::leave). A cut that is wanted goes first.
    pub(crate) async fn enter(&self) {
        loop {
            let was_cut = self.was_cut.notified();
            {
                let mut state = self.state();
                if state.wanted.is_none() && !state.is_held {
                    state.busy += 1;
                    return;
                }
            }
            was_cut.await;
        }
    }

    /// Notes rows that have been handed on, between `enter` and `leave`.
    pub(crate) fn note(&self, source: &Arc<str>, advance: Advance, read: u64, rejected: u64) {
        let mut state = self.state();
        let note = state.notes.entry(Arc::clone(source)).or_default();
        note.rows_read += read;
        note.rows_rejected += rejected;
        note.splits.insert(advance.split.id.clone(), advance);
    }

    /// Notes what a reader has met after its rows, and holds the lane for it.
    pub(crate) fn interrupt(&self, source: &Arc<str>, interruption: Interruption) {
        let mut state = self.state();
        state.notes.entry(Arc::clone(source)).or_default().interruptions.push(interruption);
        state.is_held = true;
    }

    /// Lets no reader enter until [`release`](Self::release).
    pub(crate) fn hold(&self) {
        self.state().is_held = true;
    }

    pub(crate) fn release(&self) {
        self.state().is_held = false;
        self.was_cut.notify_waiters();
    }

    /// Whether no reader is handing rows on.
    pub(crate) fn is_still(&self) -> bool {
        self.state().busy == 0
    }

    pub(crate) fn leave(&self) {
        let mut state = self.state();
        state.busy -= 1;
        self.cut_if_free(&mut state);
    }

    /// Says that a reader has gone into a split that commits whole, or has come out of it.
    pub(crate) fn pin(&self, inside: bool) {
        self.pinned.send_modify(|readers| if inside { *readers += 1 } else { *readers -= 1 });
    }

    /// Waits until a reader is inside a split that commits whole.
    pub(crate) async fn pinned(&self) {
        // This holds a sender, so the channel cannot close.
        let _ = self.pinned.subscribe().wait_for(|readers| *readers > 0).await;
    }

    /// Cuts the lane as soon as it is free, whether or not the result is awaited.
    ///
    /// The cut before must be in a saved checkpoint, since this one's receipt replaces its own.
    pub(crate) fn cut(&self) -> BoxFuture<'static, Cut> {
        self.want_cut(&mut self.state())
    }

    /// Cuts the lane at once, unless the cut might hold rows.
    pub(crate) fn cut_if_rowless(&self) -> Option<BoxFuture<'static, Cut>> {
        let mut state = self.state();
        let is_rowless = state.busy == 0 && state.notes.values().all(|note| note.rows_read == 0);
        is_rowless.then(|| self.want_cut(&mut state))
    }

    fn want_cut(&self, state: &mut State) -> BoxFuture<'static, Cut> {
        let (wanted, made) = oneshot::channel();
        state.wanted = Some(wanted);
        self.cut_if_free(state);
        Box::pin(async move {
            match made.await {
                Ok(flushing) => flushing.await,
                Err(_) => std::future::pending().await,
            }
        })
    }

    fn cut_if_free(&self, state: &mut State) {
        let free = state.busy == 0;
        let Some(wanted) = state.wanted.take_if(|_| free) else { return };
        let notes = std::mem::take(&mut state.notes);
        let flush = |outlet: &Outlet| {
            let receipt = outlet.transactional.then(|| receipt::issue(self.deal, &notes));
            let target = outlet.target;
            outlet.queue.flush(receipt.flatten()).map(move |flushed| (target, flushed))
        };
        let flushes = join_all(self.outlets.iter().map(flush));
        // Nobody waits for the cut only if the shard is already ending.
        drop(wanted.send(flushes.map(|flushed| Cut { notes, flushed }).boxed()));
        self.was_cut.notify_waiters();
    }
}
