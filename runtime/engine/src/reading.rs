//! A reader's task: takes splits, reads them, and hands their changes to its router.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use futures::channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use seatunnel_api::{Diagnostic, Fault, Output, ReadContext, ReadStatus, Source, SplitReader};
use seatunnel_plan::Vertex;
use seatunnel_state::SplitState;
use tokio::sync::{Mutex, Notify};

use crate::Control;
use crate::discovery::blame;
use crate::lane::{Advance, Lane};
use crate::progress::SourceProgress;
use crate::routing::Router;
use crate::shard::Places;
use crate::throttle::Throttle;

/// What one call of a split's reader gave.
pub(crate) struct Step {
    output: Output,
    rows: u64,
    /// `None` if the split stands where it stood.
    advance: Option<Advance>,
    ahead: Arc<BTreeMap<String, u64>>,
}

pub(crate) type Steps = BoxStream<'static, Result<Step, Fault>>;

/// What the readers of one source share.
pub(crate) struct Reading {
    pub(crate) source: Arc<dyn Source>,
    pub(crate) context: ReadContext,
    pub(crate) progress: Arc<SourceProgress>,
    /// The number of the shard's splits that are being opened.
    pub(crate) opening: Arc<AtomicUsize>,
    /// Where to note the splits' positions, if the source's lag is watched.
    pub(crate) places: Option<Arc<Places>>,
    /// If the source has a last split, the number of others that are yet to be read to their end.
    pub(crate) unread: Option<Arc<AtomicUsize>>,
}

/// Hands splits to a source's readers, which end once it is dropped and their splits have.
///
/// Splits that end are read one after another by whichever reader is free. The others are dealt in
/// turn, and each reader follows all of its own at once.
pub(crate) struct Feed {
    bounded: bool,
    ending: UnboundedSender<SplitState>,
    endless: Vec<UnboundedSender<SplitState>>,
    turn: usize,
}

impl Feed {
    pub(crate) fn give(&mut self, state: SplitState) {
        let mut queue = &self.ending;
        if is_endless(self.bounded, &state) {
            queue = self.endless.get(self.turn).unwrap_or(queue);
            self.turn = (self.turn + 1) % self.endless.len().max(1);
        }
        // The readers are gone only if the shard is ending, and its checkpoint has the split.
        let _ = queue.unbounded_send(state);
    }
}

pub(crate) fn is_endless(bounded: bool, state: &SplitState) -> bool {
    !bounded && state.split.size.is_none()
}

/// A split that is being read.
struct OpenSplit {
    reader: Box<dyn SplitReader>,
    state: SplitState,
    ahead: Arc<BTreeMap<String, u64>>,
}

impl Reading {
    /// The steps of each of so many readers. Reader `i` starts with split `i`.
    pub(crate) fn start(self, splits: &[SplitState], readers: usize) -> (Feed, Vec<Steps>) {
        let bounded = self.source.is_bounded();
        let (ending, spare) = unbounded();
        let (endless, followed): (_, Vec<_>) = (0..readers).map(|_| unbounded()).unzip();
        let mut feed = Feed { bounded, ending, endless, turn: 0 };
        let mut firsts = Vec::new();
        for state in splits.iter().cloned() {
            if firsts.len() < readers && !is_endless(bounded, &state) {
                firsts.push(state);
            } else {
                feed.give(state);
            }
        }

        let (shared, spare) = (Arc::new(self), Arc::new(Mutex::new(spare)));
        let mut firsts = firsts.into_iter();
        let steps = |followed: UnboundedReceiver<SplitState>| {
            let spare = stream::unfold(Arc::clone(&spare), |spare| async move {
                let next = spare.lock().await.next().await;
                Some((next?, spare))
            });
            let shared = Arc::clone(&shared);
            let open = move |state| Arc::clone(&shared).steps(state);
            let in_turn = stream::iter(firsts.next()).chain(spare).flat_map(open.clone());
            stream::select(in_turn, followed.flat_map_unordered(None, open)).boxed()
        };
        (feed, followed.into_iter().map(steps).collect())
    }

    fn steps(self: Arc<Self>, mut state: SplitState) -> Steps {
        let opened = async move {
            tracing::debug!(split = state.split.id, "reading");
            let mut context = self.context.clone();
            context.resume.clone_from(&state.position);
            context.stops = state.ahead.values().copied().collect();
            context.preceding = std::mem::take(&mut state.preceding);
            self.opening.fetch_add(1, Relaxed);
            let reader = self.source.open(&state.split, &context).await?;
            self.opening.fetch_sub(1, Relaxed);
            let open = OpenSplit { reader, ahead: std::mem::take(&mut state.ahead).into(), state };
            Ok::<_, Fault>(stream::try_unfold(Some(open), move |open| Arc::clone(&self).read(open)))
        };
        stream::once(opened).try_flatten().boxed()
    }

    async fn read(
        self: Arc<Self>,
        open: Option<OpenSplit>,
    ) -> Result<Option<(Step, Option<OpenSplit>)>, Fault> {
        let Some(mut open) = open else { return Ok(None) };
        let mut output = Output::new();
        // A numbered read lies wholly before or wholly after each sink's last record.
        let ahead = open.reader.sequence().map_or_else(
            || Arc::clone(&open.ahead),
            |first| {
                let served = open.ahead.iter().filter(|(_, reach)| **reach > first);
                Arc::new(served.map(|(sink, _)| (sink.clone(), u64::MAX)).collect())
            },
        );
        let ended = open.reader.read(&mut output).await? == ReadStatus::End;
        let (state, mut position) = (&mut open.state, open.reader.position());
        let unread = self.unread.as_ref().filter(|_| !state.split.last);
        if let Some(unread) = unread.filter(|_| ended) {
            unread.fetch_sub(1, Relaxed);
            position = state.committed_end.take().unwrap_or(position);
        }
        let size = state.split.size.unwrap_or(0);
        let done = if ended { size } else { open.reader.progress().min(size) }.max(state.done);
        self.progress.done.fetch_add(done - state.done, Relaxed);

        let rows: u64 = output.batches().map(|batch| batch.len() as u64).sum();
        let moved = ended
            || rows > 0
            || output.rejected() > 0
            || state.position.as_ref() != Some(&position);
        state.rows = open.reader.sequence().unwrap_or(state.rows.saturating_add(rows));
        state.done = done;
        let advance = moved.then(|| {
            state.position = Some(position.clone());
            Advance {
                split: Arc::clone(&state.split),
                listed: state.listed,
                position,
                rows: state.rows,
                done,
                ended,
                leads: unread.is_some(),
            }
        });
        match &self.places {
            Some(places) if ended => places.end(&state.split),
            Some(places) if moved => places.note(state),
            _ => {}
        }
        let step = Step { output, rows, advance, ahead };
        Ok(Some((step, (!ended).then_some(open))))
    }
}

/// Runs one reader until its splits end or the run is asked to stop. Says whether they ended.
pub(crate) async fn read(
    vertex: &Vertex,
    mut steps: Steps,
    (lane, interrupted): (&Lane, &Notify),
    mut router: Router,
    mut throttle: Throttle,
    control: &Control,
) -> Result<bool, Diagnostic> {
    let key: Arc<str> = vertex.key.as_str().into();
    let mut stopped = std::pin::pin!(control.stopper.stopped());
    let mut wait_until = None;
    // The reader stays in its lane for as long as it is inside a split that commits whole.
    let mut inside = HashSet::new();
    loop {
        let next = async {
            match wait_until {
                Some(instant) => tokio::time::sleep_until(instant).await,
                // Reading a file never waits, and writers and timers must get their turn.
                None => tokio::task::yield_now().await,
            }
            let step = steps.try_next().await?;
            if step.is_some() && inside.is_empty() {
                lane.enter().await;
            }
            Ok::<_, Fault>(step)
        };
        let step = tokio::select! {
            biased;
            () = &mut stopped => return Ok(false),
            step = next => step.map_err(|fault| blame(vertex, fault))?,
        };
        let Some(Step { mut output, rows, advance, ahead }) = step else { return Ok(true) };
        let interruption = output.take_interruption();
        control.progress.read.fetch_add(rows, Relaxed);
        wait_until = throttle.charge(&output);
        let first_row = advance.as_ref().map_or(0, |advance| advance.rows.saturating_sub(rows));
        let rejected = router.deliver(vertex.id, output, first_row, &ahead).await?;
        control.progress.rejected.fetch_add(rejected, Relaxed);

        if let Some(advance) = advance {
            let Advance { split, ended, .. } = &advance;
            let changed = match (split.whole, ended) {
                (false, _) => false,
                (true, false) => inside.insert(split.id.clone()),
                (true, true) => inside.remove(&split.id),
            };
            if changed {
                lane.pin(!ended);
            }
            lane.note(&key, advance, rows, rejected);
        }
        if let Some(interruption) = interruption {
            lane.interrupt(&key, interruption);
            interrupted.notify_one();
        }
        if inside.is_empty() {
            lane.leave();
        }
    }
}
