//! The objects that a job consists of. Their names follow from their content, so making one twice is harmless.
//!
//! The job owns its pods, and its head if the state is to go with it and no clean-up needs it. The head owns the shards. A
//! deal's first shard owns all else that the deal's pods need. So a retained job's pods can save a
//! last checkpoint after the job is deleted, and the operator needs no right to a Secret, a Role or
//! an account but to create it.

mod access;
mod pod;
mod state;
mod template;

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::api::ObjectMeta;
use kube::{Resource, ResourceExt};
use seatunnel_crds::{
    JOB_LABEL, JOB_UID_LABEL, RUN_LABEL, Run, STATE_LABEL, SeaTunnelJob, SeaTunnelState, shortened,
};
use seatunnel_manifest::JobInput;
use sha2::{Digest, Sha256};

pub(crate) use pod::{
    Attempt, CLEAN_UP_SECONDS, CONTAINER, CleanUp, JOB_VOLUME, NO_TEMPLATE, RuntimeImage,
    clean_up_name,
};
pub(crate) use state::{NewDeal, ORIGIN_ANNOTATION, Place, head, shard_name};
pub(crate) use template::read_template;

/// Keeps a deleted job until its state outside the cluster has been removed.
pub(crate) const FINALIZER: &str = "seatunnel.dev/clean-up";

/// The most characters in a host name or a label.
const SHORT: usize = 63;

pub(crate) fn has_finalizer(job: &SeaTunnelJob) -> bool {
    job.finalizers().iter().any(|name| name == FINALIZER)
}

/// The first `length` hexadecimal digits of a hash of `parts`.
pub(crate) fn digest(parts: &[&str], length: usize) -> String {
    let hash = Sha256::digest(parts.join("\n"));
    hex::encode(&hash[..hash.len().min(length / 2)])
}

/// The value of [`STATE_LABEL`], which no two states share.
pub(crate) fn state_label(name: &str) -> String {
    if name.len() <= SHORT {
        return name.to_owned();
    }
    // No name has an underscore.
    format!("{}_{}", shortened(name, SHORT - 17), digest(&[name], 16))
}

/// As much of the job's name as a host name can hold before `suffix`.
fn named_after(job: &SeaTunnelJob, suffix: &str) -> String {
    let name = job.name_any();
    let start = shortened(&name, SHORT.saturating_sub(suffix.len() + 1));
    format!("{}-{suffix}", start.replace('.', "-"))
}

/// The metadata of a child, but for its owner.
struct Metadata(ObjectMeta);

/// The job's own labels are not copied: GitOps tools would take the children for theirs.
fn metadata(job: &SeaTunnelJob, name: String) -> Metadata {
    let labels = BTreeMap::from([
        ("app.kubernetes.io/managed-by".to_owned(), "seatunnel-operator".to_owned()),
        (JOB_LABEL.to_owned(), shortened(&job.name_any(), SHORT).to_owned()),
        (JOB_UID_LABEL.to_owned(), job.uid().unwrap_or_default()),
    ]);
    Metadata(ObjectMeta {
        name: Some(name),
        namespace: job.namespace(),
        labels: Some(labels),
        // Leads a watch to the job, which may not be an owner and whose name may not fit a label.
        annotations: Some([(JOB_LABEL.to_owned(), job.name_any())].into()),
        ..ObjectMeta::default()
    })
}

impl Metadata {
    fn labelled(mut self, label: &str, value: String) -> Self {
        self.0.labels.get_or_insert_default().insert(label.to_owned(), value);
        self
    }

    fn of_state(self, name: &str) -> Self {
        self.labelled(STATE_LABEL, state_label(name))
    }

    fn owned_by(self, owner: &impl Resource<DynamicType = ()>) -> ObjectMeta {
        let controller =
            owner.owner_ref(&()).map(|owner| OwnerReference { controller: Some(true), ..owner });
        ObjectMeta { owner_references: Some(controller.into_iter().collect()), ..self.0 }
    }

    fn unowned(self) -> ObjectMeta {
        ObjectMeta { owner_references: Some(Vec::new()), ..self.0 }
    }
}

/// Makes the objects of the deal `run.deal`.
pub(crate) struct DealObjects<'a> {
    pub(crate) job: &'a SeaTunnelJob,
    pub(crate) run: &'a Run,
    /// The deal's first shard.
    pub(crate) first: &'a SeaTunnelState,
}

impl DealObjects<'_> {
    /// It follows from the owner's UID, so no object that awaits the garbage collector has it.
    pub(crate) fn name(&self) -> String {
        let owner = digest(&[&self.first.uid().unwrap_or_default()], 8);
        named_after(self.job, &format!("{}-d{}-{owner}", self.run.id, self.run.deal))
    }

    fn metadata(&self) -> ObjectMeta {
        metadata(self.job, self.name())
            .labelled(RUN_LABEL, self.run.id.clone())
            .owned_by(self.first)
    }

    /// The accepted job, which may hold literal passwords.
    pub(crate) fn input(&self, input: &JobInput) -> Secret {
        Secret {
            metadata: self.metadata(),
            immutable: Some(true),
            string_data: Some(
                [(seatunnel_manifest::pod::INPUT_FILE.to_owned(), input.encode())].into(),
            ),
            ..Secret::default()
        }
    }
}

#[cfg(test)]
mod tests;
