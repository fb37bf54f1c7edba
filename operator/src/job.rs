//! The controller of `SeaTunnelJob`s.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use k8s_openapi::api::core::v1::{ObjectReference, Pod};
use k8s_openapi::jiff::Timestamp;
use kube::api::ObjectMeta;
use kube::runtime::events::Recorder;
use kube::{Client, Resource};
use seatunnel_crds::{JOB_LABEL, JOB_UID_LABEL, PIPELINE_LABEL, SeaTunnelJob, SeaTunnelState};
use tokio::task::JoinSet;

use crate::act::{self, Actor};
use crate::children::RuntimeImage;
use crate::controller::{Controller, Error, Key, Pass, Reconciler, Scope};
use crate::decide::{Notice, decide};
use crate::locked;
use crate::metrics::Board;
use crate::observe::{Observer, Refusal};

pub(crate) struct Jobs {
    observer: Observer,
    actor: Actor,
    /// Why the API server would not create a job's child, and since when, until a pass over that job succeeds.
    refusals: Mutex<HashMap<Key, (Refusal, Instant)>>,
    /// What to say of a job once it is gone.
    partings: Mutex<HashMap<Key, (ObjectReference, Notice)>>,
}

pub(crate) fn watch(jobs: &Arc<Controller<Jobs>>, scope: &Scope, watches: &mut JoinSet<()>) {
    fn job(child: &ObjectMeta) -> Option<&String> {
        child.annotations.as_ref()?.get(JOB_LABEL)
    }
    fn is_shard(state: &ObjectMeta) -> bool {
        state.labels.as_ref().is_some_and(|labels| labels.contains_key(PIPELINE_LABEL))
    }
    watches.spawn(jobs.watch(scope));
    watches.spawn(jobs.watch_children::<Pod>(scope, JOB_UID_LABEL, job, |_| false));
    watches.spawn(jobs.watch_children::<SeaTunnelState>(scope, JOB_UID_LABEL, job, is_shard));
}

impl Jobs {
    pub(crate) fn new(client: &Client, image: RuntimeImage) -> Self {
        let recorder = Recorder::new(client.clone(), "seatunnel-operator".into());
        Self {
            observer: Observer::new(client.clone()),
            actor: Actor { client: client.clone(), recorder, image },
            refusals: Mutex::default(),
            partings: Mutex::default(),
        }
    }
}

impl Reconciler for Jobs {
    type Object = SeaTunnelJob;
    const KIND: &'static str = "SeaTunnelJob";
    const FOLLOWS_STATUS: bool = false;

    async fn reconcile(&self, pass: &Pass<'_>) -> Result<Option<Duration>, Error> {
        let refused = locked(&self.refusals).get(pass.key).cloned();
        let refused_since = refused.as_ref().map_or_else(Instant::now, |(_, since)| *since);
        let refusal = refused
            .map(|(refusal, _)| refusal)
            .filter(|refusal| refusal.counts_after(refused_since.elapsed()));
        let Some(seen) = self.observer.observe(pass, refusal).await? else {
            self.forget(pass.key, pass.board);
            return Ok(None);
        };
        let image = self.actor.image.name.clone();
        let (decision, seen) =
            pass.compute(move || (decide(&seen, &image, Timestamp::now()), seen)).await?;
        pass.board.show_job(pass.key, &decision.status);
        match decision.parting.clone().map(|notice| (seen.job.object_ref(&()), notice)) {
            Some(parting) => locked(&self.partings).insert(pass.key.clone(), parting),
            None => locked(&self.partings).remove(pass.key),
        };
        match self.actor.act(&seen, &decision).await {
            Ok(()) => {
                locked(&self.refusals).remove(pass.key);
                Ok(decision.look_again)
            }
            Err(act::Error::Conflict) => Err(Error::Conflict),
            Err(act::Error::Refused(refusal)) => {
                let error = Error::Failed(refusal.to_string());
                locked(&self.refusals).insert(pass.key.clone(), (refusal, refused_since));
                Err(error)
            }
            Err(error) => Err(Error::Failed(error.to_string())),
        }
    }

    fn forget(&self, key: &Key, board: &Board) {
        locked(&self.refusals).remove(key);
        if let Some((job, notice)) = locked(&self.partings).remove(key) {
            let recorder = self.actor.recorder.clone();
            tokio::spawn(async move { act::announce(&recorder, &job, &notice).await });
        }
        self.observer.forget(key);
        board.remove_job(key);
    }
}
