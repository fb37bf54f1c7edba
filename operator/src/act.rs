//! Carries out a decision, in an order that is safe to cut off after any write.

use std::fmt::Debug;

use futures::future::try_join_all;
use k8s_openapi::NamespaceResourceScope;
use k8s_openapi::api::core::v1::{ObjectReference, Pod, PodTemplate, PodTemplateSpec};
use k8s_openapi::serde::Serialize;
use k8s_openapi::serde::de::DeserializeOwned;
use kube::api::{DeleteParams, Patch, PatchParams, PostParams, Preconditions};
use kube::core::Status;
use kube::runtime::events::{Event, EventType, Recorder};
use kube::{Api, Client, Resource, ResourceExt};
use seatunnel_api::capped;
use seatunnel_crds::{JobStatus, Run, SeaTunnelJob, SeaTunnelState};

use crate::children::{
    Attempt, CleanUp, DealObjects, NO_TEMPLATE, NewDeal, ORIGIN_ANNOTATION, Place, RuntimeImage,
    shard_name,
};
use crate::decide::{Decision, Notice, Step};
use crate::job_api;
use crate::observe::{Observation, Refusal};

/// The API server refuses an Event whose note is longer than 1 KiB.
const MAX_NOTE_BYTES: usize = 1000;

const CONCURRENT_WRITES: usize = 8;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("an object changed since it was read")]
    Conflict,
    #[error(transparent)]
    Refused(Refusal),
    #[error("a request failed: {0}")]
    Api(kube::Error),
    #[error("a step lacks what it needs: {0}")]
    Incomplete(&'static str),
}

impl From<kube::Error> for Error {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) if status.code == 409 => Self::Conflict,
            other => Self::Api(other),
        }
    }
}

trait Object:
    Resource<DynamicType = (), Scope = NamespaceResourceScope>
    + Clone
    + Debug
    + Serialize
    + DeserializeOwned
{
}
impl<
    K: Resource<DynamicType = (), Scope = NamespaceResourceScope>
        + Clone
        + Debug
        + Serialize
        + DeserializeOwned,
> Object for K
{
}

pub(crate) struct Actor {
    pub(crate) client: Client,
    pub(crate) recorder: Recorder,
    pub(crate) image: RuntimeImage,
}

impl Actor {
    pub(crate) async fn act(&self, seen: &Observation, decision: &Decision) -> Result<(), Error> {
        let (mut notices, mut taken) = (Vec::new(), Ok(()));
        for step in &decision.steps {
            taken = self.take(step, seen, &decision.status, &mut notices).await;
            if taken.is_err() {
                break;
            }
        }
        // Last, so that no pod waits for them.
        for notice in notices {
            announce(&self.recorder, &seen.job.object_ref(&()), notice).await;
        }
        taken
    }

    async fn take<'a>(
        &self,
        step: &'a Step,
        seen: &Observation,
        status: &JobStatus,
        notices: &mut Vec<&'a Notice>,
    ) -> Result<(), Error> {
        let job = &seen.job;
        let states = self.api::<SeaTunnelState>(job);
        match step {
            Step::CreateHead(head) => self.create(&**head).await,
            Step::UpdateHead(head) => {
                let patch = serde_json::json!({"metadata": head.metadata, "spec": head.spec});
                states
                    .patch(&head.name_any(), &PatchParams::default(), &Patch::Merge(patch))
                    .await?;
                Ok(())
            }
            Step::SetFinalizers(all) => {
                Ok(job_api::replace_finalizers(&self.client, job, all).await?)
            }
            Step::Provision(deal) => self.provision(seen, deal).await,
            Step::Fence(state) => self.fence(SeaTunnelState::clone(state)).await,
            Step::WriteStatus => {
                let updated = SeaTunnelJob { status: Some(status.clone()), ..job.clone() };
                Ok(job_api::replace_status(&self.client, &updated).await?)
            }
            Step::Announce(notice) => {
                notices.push(notice);
                Ok(())
            }
            Step::DeletePod(name) => self.delete::<Pod>(job, name, None).await,
            Step::DeleteState(name) => {
                // Under another leader, a shard of this name may have come into use.
                let read = seen.state(name).ok_or(Error::Incomplete("a shard"))?;
                self.delete::<SeaTunnelState>(job, name, read.resource_version()).await
            }
            Step::Launch(attempt) => self.launch(seen, status, *attempt).await,
            Step::CleanUp(work) => {
                let template = match (&work.releases, &seen.validation.template) {
                    (Some(run), _) => self.template(seen, run).await?.1,
                    (None, Some(theirs)) => CleanUp::bare_template(job, &self.image, theirs),
                    (None, None) => return Err(Error::Incomplete("a pod template")),
                };
                self.create(&work.pod(job, template)).await
            }
        }
    }

    /// The record was observed without its checkpoint's data, which the write must not erase.
    async fn fence(&self, mut state: SeaTunnelState) -> Result<(), Error> {
        let (states, name) = (self.api::<SeaTunnelState>(&state), state.name_any());
        if let Some(checkpoint) =
            state.status.as_mut().and_then(|record| record.checkpoint.as_mut())
        {
            // If this reads a later version, the write fails with a conflict.
            let stored = states.get(&name).await?.status;
            checkpoint.data = stored.and_then(|record| record.checkpoint?.data);
        }
        states.replace_status(&name, &PostParams::default(), &state).await?;
        Ok(())
    }

    async fn provision(&self, seen: &Observation, deal: &NewDeal) -> Result<(), Error> {
        let (job, validation) = (&seen.job, &seen.validation);
        let checked = validation.valid.as_ref().zip(validation.template.as_ref());
        let (valid, theirs) = checked.ok_or(Error::Incomplete("a valid job"))?;
        let head = seen.state(&deal.run.state).ok_or(Error::Incomplete("a head"))?;
        let mut shards = deal.shards(job, head);
        shards.retain(|shard| seen.state(&shard.name_any()).is_none());
        for some in shards.chunks(CONCURRENT_WRITES) {
            // One that exists unseen is another leader's, and may be for another spec.
            if try_join_all(some.iter().map(|shard| self.create_new(shard))).await?.contains(&false)
            {
                return Err(Error::Conflict);
            }
        }

        let first =
            self.api::<SeaTunnelState>(job).get(&shard_name(&deal.run, Place::FIRST)).await?;
        if first.annotations().get(ORIGIN_ANNOTATION) != Some(&deal.origin) {
            return Err(Error::Conflict);
        }
        let objects = DealObjects { job, run: &deal.run, first: &first };
        // The template comes last, to say that all is there: a full quota refuses even a repeat.
        if seen.state(&first.name_any()).is_some()
            && self.api::<PodTemplate>(job).get_metadata_opt(&objects.name()).await?.is_some()
        {
            return Ok(());
        }
        let template = objects.template(&self.image, theirs, &valid.input.secret_references());
        self.create(&objects.input(&valid.input)).await?;
        self.create(&objects.account()).await?;
        self.create(&objects.role(deal)).await?;
        self.create(&objects.role_binding(&template)).await?;
        self.create(&template).await
    }

    async fn launch(
        &self,
        seen: &Observation,
        status: &JobStatus,
        attempt: Attempt,
    ) -> Result<(), Error> {
        let run = status.run.as_ref().ok_or(Error::Incomplete("a run"))?;
        let (objects, template) = self.template(seen, run).await?;
        let pod = objects.pod(template, attempt);
        tracing::info!(namespace = pod.namespace(), pod = pod.name_any(), "creating a pod");
        self.create(&pod).await
    }

    /// What the pods of the run's deal are made from.
    async fn template<'a>(
        &self,
        seen: &'a Observation,
        run: &'a Run,
    ) -> Result<(DealObjects<'a>, PodTemplateSpec), Error> {
        let first =
            seen.state(&shard_name(run, Place::FIRST)).ok_or(Error::Incomplete("a shard"))?;
        let objects = DealObjects { job: &seen.job, run, first };
        let stored = self.api::<PodTemplate>(&seen.job).get_opt(&objects.name()).await?;
        let Some(template) = stored.and_then(|stored| stored.template) else {
            let reason = NO_TEMPLATE.to_owned();
            return Err(Error::Refused(Refusal { kind: Pod::kind(&()).into(), reason }));
        };
        Ok((objects, template))
    }

    fn api<K: Object>(&self, beside: &impl Resource) -> Api<K> {
        Api::namespaced(self.client.clone(), beside.meta().namespace.as_deref().unwrap_or_default())
    }

    /// A name follows from the content, so an object that already has it is the one that is wanted.
    async fn create<K: Object>(&self, object: &K) -> Result<(), Error> {
        self.create_new(object).await.map(drop)
    }

    /// Says whether the object is new.
    async fn create_new<K: Object>(&self, object: &K) -> Result<bool, Error> {
        match self.api(object).create(&PostParams::default(), object).await {
            Ok(_) => Ok(true),
            Err(kube::Error::Api(status)) if status.reason == "AlreadyExists" => Ok(false),
            Err(kube::Error::Api(status)) if is_refusal(&status) => {
                // A name changes from attempt to attempt, and status should not.
                let reason = status.message.replace(&format!(" \"{}\"", object.name_any()), "");
                Err(Error::Refused(Refusal { kind: K::kind(&()).into(), reason }))
            }
            Err(error) => Err(error.into()),
        }
    }

    async fn delete<K: Object>(
        &self,
        job: &SeaTunnelJob,
        name: &str,
        resource_version: Option<String>,
    ) -> Result<(), Error> {
        let unchanged = Preconditions { resource_version, uid: None };
        match self
            .api::<K>(job)
            .delete(name, &DeleteParams::background().preconditions(unchanged))
            .await
        {
            Err(kube::Error::Api(status)) if status.code == 404 => Ok(()),
            deleted => deleted.map(drop).map_err(Error::from),
        }
    }
}

/// Whether the answer to a creation belongs in the job's status.
///
/// A webhook that fails or cannot be reached gives a 500.
fn is_refusal(status: &Status) -> bool {
    matches!(status.code, 400 | 403 | 413 | 422) || status.message.contains("webhook \"")
}

/// Status is the record. An Event that cannot be sent is not worth another pass.
pub(crate) async fn announce(recorder: &Recorder, about: &ObjectReference, notice: &Notice) {
    let (namespace, job) = (about.namespace.as_deref(), about.name.as_deref());
    tracing::info!(namespace, job, "{}: {}", notice.reason, notice.message);
    let event = |message: &str| Event {
        type_: if notice.warning { EventType::Warning } else { EventType::Normal },
        reason: notice.reason.clone(),
        note: Some(capped(message, MAX_NOTE_BYTES)),
        // The recorder folds events that agree in all but the note, and keeps the first note.
        action: format!("Reconcile-{}", crate::children::digest(&[message], 8)),
        secondary: None,
    };
    let mut sent = recorder.publish(&event(&notice.message), about).await;
    // A namespace that is going takes no Event. One about the namespace itself is kept in `default`.
    if notice.outlives_job()
        && matches!(&sent, Err(kube::Error::Api(it)) if matches!(it.code, 403 | 404))
    {
        let message = format!("the job `{}`: {}", job.unwrap_or_default(), notice.message);
        let whole = ObjectReference {
            api_version: Some("v1".to_owned()),
            kind: Some("Namespace".to_owned()),
            name: about.namespace.clone(),
            ..ObjectReference::default()
        };
        sent = recorder.publish(&event(&message), &whole).await;
    }
    if let Err(error) = sent {
        tracing::warn!(namespace, job, "cannot send an Event: {error}");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_webhook_that_is_down_is_a_refusal() {
        let failure = |message: &str| Status::failure(message, "InternalError").with_code(500);
        let down =
            failure(r#"Internal error occurred: failed calling webhook "a.b": no endpoints"#);
        assert!(is_refusal(&down));
        assert!(!is_refusal(&failure("etcdserver: request timed out")));
    }
}
