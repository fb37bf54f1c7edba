//! Reads a cron job and its runs from the API server.

use std::sync::Arc;

use k8s_openapi::api::core::v1::Pod;
use kube::api::ApiResource;
use kube::{Api, Client, ResourceExt};
use seatunnel_crds::{
    CRON_JOB_LABEL, JOB_UID_LABEL, SeaTunnelCronJob, SeaTunnelJob, SeaTunnelState, shortened,
};

use super::run::{self, Job};
use super::validate::{Validation, validate};
use crate::children::CONTAINER;
use crate::controller::{Checks, Error, Pass};
use crate::validate::REGISTRY;

/// A cron job and its runs, as the API server had them.
pub(super) struct Observation {
    pub(super) cron: SeaTunnelCronJob,
    pub(super) validation: Arc<Validation>,
    /// The jobs that it owns, in the order of their scheduled times.
    pub(super) jobs: Vec<Job>,
    /// What is left of the job that holds the cursors, if that has failed.
    pub(super) remains: Option<Remains>,
    /// Why the API server would not create a job just now.
    pub(super) refusal: Option<String>,
}

/// A job fails before its pods have stopped, and each takes a last checkpoint as it does. So only
/// its pods and its states can say that it published nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Remains {
    Nothing,
    Pods,
    Rows,
}

/// `None` if the cron job is gone or going.
pub(super) async fn observe(
    pass: &Pass<'_>,
    checks: &Checks<Validation>,
) -> Result<Option<Observation>, Error> {
    let name = &pass.key.name;
    let stored = pass.object::<SeaTunnelCronJob>().await?;
    let Some(cron) = stored.filter(|cron| cron.metadata.deletion_timestamp.is_none()) else {
        return Ok(None);
    };
    let text = pass.referenced_text(cron.spec.job_template.spec.config_from.as_ref()).await?;
    let outside = Checks::<Validation>::digest(&[text.as_deref()]);
    let check = move |cron: &SeaTunnelCronJob| validate(cron, text.as_deref(), &REGISTRY);
    let (cron, validation) = checks.of(pass, cron, outside, check).await?;

    // Status names a job only once it exists. Read in this order, a job that is not listed was deleted.
    let labelled = format!("{CRON_JOB_LABEL}={}", shortened(name, 63));
    let mut jobs = pass.list::<SeaTunnelJob, _, _>(&labelled, |job: Job| job).await?;
    jobs.retain(|job| {
        job.owner_references().iter().any(|owner| Some(&owner.uid) == cron.metadata.uid.as_ref())
    });
    jobs.sort_by_key(run::scheduled_time);

    let holder = cron.status.as_ref().and_then(|status| status.cursor_holder.as_ref());
    let failed = holder
        .filter(|holder| jobs.iter().any(|job| run::is(job, &holder.job) && run::has_failed(job)));
    let remains = match failed {
        Some(holder) => Some(remains(pass, &holder.job.uid).await?),
        None => None,
    };
    Ok(Some(Observation { cron, validation, jobs, remains, refusal: None }))
}

pub(super) fn jobs(client: &Client, namespace: &str) -> Api<Job> {
    Api::namespaced_with(client.clone(), namespace, &ApiResource::erase::<SeaTunnelJob>(&()))
}

async fn remains(pass: &Pass<'_>, job_uid: &str) -> Result<Remains, Error> {
    let of_job = format!("{JOB_UID_LABEL}={job_uid}");
    let exited = pass.list::<Pod, _, _>(&of_job, |pod: Pod| has_exited(&pod)).await?;
    let published = pass.list::<SeaTunnelState, _, _>(&of_job, has_published).await?;
    Ok(if published.contains(&true) {
        Remains::Rows
    } else if !exited.contains(&false) {
        Remains::Nothing
    } else {
        Remains::Pods
    })
}

fn has_published(state: SeaTunnelState) -> bool {
    state.status.and_then(|record| record.checkpoint).is_some_and(|last| last.published)
}

fn has_exited(pod: &Pod) -> bool {
    let Some(status) = &pod.status else { return false };
    let ours = status.container_statuses.iter().flatten().find(|status| status.name == CONTAINER);
    matches!(status.phase.as_deref(), Some("Succeeded" | "Failed"))
        || ours.and_then(|ours| ours.state.as_ref()?.terminated.as_ref()).is_some()
}
