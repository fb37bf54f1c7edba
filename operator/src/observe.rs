//! Reads all that a decision about one job rests on.

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::core::v1::{ConfigMap, Event, Pod};
use k8s_openapi::jiff::Timestamp;
use kube::api::{ApiResource, DynamicObject, ListParams};
use kube::{Api, Client, ResourceExt};
use seatunnel_crds::{
    CURSORS_ANNOTATION, JOB_UID_LABEL, STATE_LABEL, SeaTunnelJob, SeaTunnelState,
    SeaTunnelStateSpec, StateRecord,
};

use crate::children::{has_finalizer, state_label};
use crate::controller::{Checks, Error, Key, Pass};
use crate::decide::{awaits_volumes, blame_key};
use crate::job_api;
use crate::validate::{REGISTRY, Validation, validate, wanted_state};

/// Long enough for the pod of an admission webhook to be replaced.
const BRIEF_OUTAGE: Duration = Duration::from_secs(20);

/// A job and its children, as the API server had them.
pub(crate) struct Observation {
    pub(crate) job: SeaTunnelJob,
    pub(crate) validation: Arc<Validation>,
    pub(crate) pods: Vec<Pod>,
    /// Those of the pod that has waited longest for its volumes, if one is stuck.
    pub(crate) events: Vec<Event>,
    /// The head and the shards of [`used_state`], without their checkpoints' data.
    pub(crate) states: Vec<SeaTunnelState>,
    /// The job that the head is labelled with, if that is another and exists.
    pub(crate) holder: Option<SeaTunnelJob>,
    /// Why the API server would not create a child in the last pass.
    pub(crate) refusal: Option<Refusal>,
}

impl Observation {
    pub(crate) fn state(&self, name: &str) -> Option<&SeaTunnelState> {
        self.states.iter().find(|state| state.metadata.name.as_deref() == Some(name))
    }
}

/// The name of the state that a job's run is in, or that its next will be in.
pub(crate) fn used_state(job: &SeaTunnelJob) -> String {
    let run = job.status.as_ref().and_then(|status| status.run.as_ref());
    run.map_or_else(|| wanted_state(job), |run| run.state.clone())
}

/// The API server would not create one of a job's children.
#[derive(Clone, Debug, thiserror::Error)]
#[error("cannot create a {kind}: {reason}")]
pub(crate) struct Refusal {
    pub(crate) kind: String,
    pub(crate) reason: String,
}

impl Refusal {
    /// Whether status should tell of it, once creations have been refused for this long.
    ///
    /// The refusal of anything but a pod stalls the job, which a brief outage of a webhook should not.
    pub(crate) fn counts_after(&self, lasted: Duration) -> bool {
        self.kind == "Pod"
            || !self.reason.contains("failed calling webhook")
            || lasted >= BRIEF_OUTAGE
    }
}

pub(crate) struct Observer {
    client: Client,
    checks: Checks<Validation>,
}

impl Observer {
    pub(crate) fn new(client: Client) -> Self {
        Self { client, checks: Checks::default() }
    }

    pub(crate) fn forget(&self, key: &Key) {
        self.checks.forget(key);
    }

    /// `None` if the job is gone, or is going and leaves all to the garbage collector.
    pub(crate) async fn observe(
        &self,
        pass: &Pass<'_>,
        refusal: Option<Refusal>,
    ) -> Result<Option<Observation>, Error> {
        let Key { namespace, name } = pass.key;
        let jobs = Api::<SeaTunnelJob>::namespaced(self.client.clone(), namespace);
        let Some(job) = pass
            .object::<SeaTunnelJob>()
            .await?
            .filter(|job| job.metadata.deletion_timestamp.is_none() || has_finalizer(job))
        else {
            return Ok(None);
        };
        let text = pass.referenced_text(job.spec.config_from.as_ref()).await?;
        let cursors = job.annotations().get(CURSORS_ANNOTATION).map(String::as_str);
        let keyless = match job.spec.config_from.as_ref().filter(|_| text.is_none()) {
            Some(source) => {
                let maps = Api::<ConfigMap>::namespaced(self.client.clone(), namespace);
                let reference = &source.config_map_key_ref;
                maps.get_metadata_opt(&reference.name).await?.map(|_| reference.clone())
            }
            None => None,
        };
        let lacked = keyless.as_ref().map(|reference| reference.key.as_str());
        let outside = Checks::<Validation>::digest(&[text.as_deref(), cursors, lacked]);
        let check = move |job: &SeaTunnelJob| {
            let mut validation = validate(job, text.as_deref(), &REGISTRY);
            if let Some(reference) = &keyless {
                validation.findings.iter_mut().for_each(|finding| blame_key(reference, finding));
            }
            validation
        };
        let (job, validation) = self.checks.of(pass, job, outside, check).await?;

        // A pod records its outcome before it ends. Reading pods first thus never shows one that
        // has ended beside a state that does not yet say how.
        let state = used_state(&job);
        let of_state = format!("{STATE_LABEL}={}", state_label(&state));
        let pods = Self::pods(pass, &job, &of_state).await?;
        let states = self.states(pass, &state, &of_state).await?;
        let head = states.iter().find(|head| head.name_any() == state);
        let holder = match head {
            Some(head) if head.labels().get(JOB_UID_LABEL) != job.metadata.uid.as_ref() => {
                self.holder(namespace, head).await?
            }
            _ => None,
        };

        // Shards of a deal that this copy of the job does not know would look like leftovers.
        let deal = job.status.as_ref().and_then(|status| Some(status.run.as_ref()?.deal));
        if states.iter().flat_map(|state| &state.spec.shard).any(|shard| Some(shard.deal) > deal)
            && jobs.get_metadata(name).await?.resource_version() != job.resource_version()
        {
            return Err(Error::Conflict);
        }
        let events = self.events(namespace, &pods).await;
        Ok(Some(Observation { job, validation, pods, events, states, holder, refusal }))
    }

    /// A deal's pods have the same volumes, so the Events of one are enough. No pass fails for them.
    async fn events(&self, namespace: &str, pods: &[Pod]) -> Vec<Event> {
        let made = |pod: &Pod| pod.creation_timestamp().map_or(0, |time| time.0.as_second());
        let oldest = pods.iter().filter(|pod| awaits_volumes(pod)).min_by_key(|pod| made(pod));
        let Some(stuck) = oldest.filter(|pod| Timestamp::now().as_second() - made(pod) > 1) else {
            return Vec::new();
        };
        let about = format!("involvedObject.uid={}", stuck.uid().unwrap_or_default());
        let events = Api::<Event>::namespaced(self.client.clone(), namespace);
        let listed = events.list(&ListParams::default().fields(&about)).await;
        let listed = listed.inspect_err(|error| tracing::warn!("cannot list Events: {error}"));
        listed.map(|list| list.items).unwrap_or_default()
    }

    /// The job's pods and, until its deal is made, those of the state's earlier owners.
    async fn pods(pass: &Pass<'_>, job: &SeaTunnelJob, of_state: &str) -> Result<Vec<Pod>, Error> {
        let list = async |labels: Option<String>| {
            let Some(labels) = labels else { return Ok(Vec::new()) };
            let slim = |mut pod: Pod| {
                pod.metadata.managed_fields = None;
                pod
            };
            pass.list::<Pod, _, _>(&labels, slim).await
        };
        let uid = job.uid().unwrap_or_default();
        let run = job.status.as_ref().and_then(|status| status.run.as_ref());
        let is_dealt = run.is_some_and(|run| run.dealt == run.deal);
        let (mut pods, theirs) = futures::try_join!(
            list(Some(format!("{JOB_UID_LABEL}={uid}"))),
            list((!is_dealt).then(|| format!("{of_state},{JOB_UID_LABEL}!={uid}"))),
        )?;
        pods.extend(theirs);
        Ok(pods)
    }

    /// One list shows the head and its shards at one moment. Only a head without our label is not in it.
    async fn states(
        &self,
        pass: &Pass<'_>,
        name: &str,
        of_state: &str,
    ) -> Result<Vec<SeaTunnelState>, Error> {
        let mut states = pass.list::<SeaTunnelState, _, _>(of_state, decode_state).await?;
        if states.iter().all(|state| state.name_any() != name) {
            let (kind, namespace) =
                (ApiResource::erase::<SeaTunnelState>(&()), &pass.key.namespace);
            let api = Api::<DynamicObject>::namespaced_with(self.client.clone(), namespace, &kind);
            states.extend(api.get_opt(name).await?.map(decode_state));
        }
        Ok(states)
    }

    async fn holder(
        &self,
        namespace: &str,
        head: &SeaTunnelState,
    ) -> Result<Option<SeaTunnelJob>, Error> {
        let Some(uid) = head.labels().get(JOB_UID_LABEL) else { return Ok(None) };
        let json =
            job_api::get_json::<SeaTunnelJob>(&self.client, namespace, &head.spec.job).await?;
        let job = json.as_deref().map(job_api::decode::<SeaTunnelJob>).transpose()?;
        Ok(job.filter(|job| job.metadata.uid.as_ref() == Some(uid)))
    }
}

/// A record that cannot be decoded counts as of a newer format, so that the job can say so.
fn decode_state(mut stored: DynamicObject) -> SeaTunnelState {
    stored.metadata.managed_fields = None;
    // No decision reads it, and hundreds of shards' would not fit in memory.
    if let Some(data) = stored.data.pointer_mut("/status/checkpoint/data") {
        data.take();
    }
    let mut field = |name: &str| stored.data.get_mut(name).map(serde_json::Value::take);
    let spec = field("spec").and_then(|spec| serde_json::from_value(spec).ok());
    let status = field("status").map(|record| {
        let epoch = record["epoch"].as_i64().unwrap_or_default();
        let unknown = StateRecord { format_version: i32::MAX, epoch, ..StateRecord::default() };
        serde_json::from_value(record).unwrap_or(unknown)
    });
    let spec = spec.unwrap_or(SeaTunnelStateSpec { job: String::new(), shard: None });
    SeaTunnelState { metadata: stored.metadata, spec, status }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_webhook_that_is_down_stalls_a_job_only_if_that_lasts() {
        let refusal =
            |kind: &str, reason: &str| Refusal { kind: kind.to_owned(), reason: reason.to_owned() };
        let down = r#"Internal error occurred: failed calling webhook "a.b": no endpoints"#;
        assert!(!refusal("Secret", down).counts_after(Duration::ZERO));
        assert!(refusal("Secret", down).counts_after(BRIEF_OUTAGE));
        assert!(refusal("Secret", "exceeded quota").counts_after(Duration::ZERO));
        assert!(refusal("Pod", down).counts_after(Duration::ZERO));
    }

    #[test]
    fn a_record_that_cannot_be_decoded_is_of_a_newer_format_and_keeps_its_epoch() {
        let status = json!({"formatVersion": 1, "epoch": 7, "holder": "", "outcome": "Paused"});
        let stored = json!({"metadata": {"name": "a"}, "spec": {"job": "a"}, "status": status});
        let record = decode_state(serde_json::from_value(stored).unwrap()).status.unwrap();
        assert_eq!((record.format_version, record.epoch), (i32::MAX, 7));
    }
}
