//! The pods of attempts, and the pod that cleans up after a job. All pass Pod Security `restricted`.

use std::collections::BTreeMap;

use k8s_openapi::DeepMerge;
use k8s_openapi::api::core::v1::{
    Capabilities, Container, KeyToPath, LocalObjectReference, Pod, PodSecurityContext, PodSpec,
    PodTemplate, PodTemplateSpec, ProjectedVolumeSource, ResourceRequirements, SeccompProfile,
    SecretProjection, SecurityContext, Toleration, TopologySpreadConstraint, Volume, VolumeMount,
    VolumeProjection,
};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::ResourceExt;
use kube::api::ObjectMeta;
use seatunnel_crds::{
    ATTEMPT_LABEL, DEAL_LABEL, KeyRef, PIPELINE_LABEL, RUN_LABEL, Run, SHARD_LABEL, SeaTunnelJob,
};
use seatunnel_manifest::pod::{INPUT_FILE, MOUNT_PATH, secret_file};

use super::{DealObjects, Place, digest, metadata, named_after, shard_name};
use crate::pod_defaults::{PodDefaults, has_resource, name_metrics_port};

pub(crate) const CONTAINER: &str = "runtime";

/// Holds the accepted job, and each Secret key that it names.
pub(crate) const JOB_VOLUME: &str = "seatunnel-job";

/// How long a clean-up may take.
pub(crate) const CLEAN_UP_SECONDS: i64 = 120;

/// Why a deal can have no more pods.
pub(crate) const NO_TEMPLATE: &str =
    "its PodTemplate was deleted; an edit of the job makes another";

/// The user of the runtime image.
const USER: i64 = 65532;

/// Kubernetes would leave a pod on a lost node for five minutes.
const LOST_NODE_SECONDS: i64 = 30;

const NODE: &str = "kubernetes.io/hostname";

/// The image that new deals use, and what else the flags say of their pods.
#[derive(clap::Args, Clone, Debug, Default)]
pub(crate) struct RuntimeImage {
    /// The image of the jobs' pods. A job keeps the one that it has until it is edited
    #[arg(long = "runtime-image", value_name = "IMAGE")]
    pub(crate) name: String,
    /// When nodes pull that image
    #[arg(long = "runtime-image-pull-policy", default_value = "IfNotPresent", value_parser = ["Always", "IfNotPresent", "Never"])]
    pub(crate) pull_policy: String,
    /// A Secret, in each job's namespace, to pull it with; may be repeated
    #[arg(long = "runtime-image-pull-secret", value_name = "NAME")]
    pub(crate) pull_secrets: Vec<String>,
    #[arg(skip)]
    pub(crate) defaults: PodDefaults,
}

/// One try at a shard.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Attempt {
    pub(crate) place: Place,
    pub(crate) epoch: i64,
    /// Whether its pipeline has other shards, which it should not share a node with.
    pub(crate) spread: bool,
}

impl DealObjects<'_> {
    /// What the deal's pods have in common. It is stored, so that a refused edit cannot reach them.
    pub(crate) fn template(
        &self,
        image: &RuntimeImage,
        theirs: &PodTemplateSpec,
        secret_keys: &[KeyRef],
    ) -> PodTemplate {
        let mut ours = bare_spec(self.job, &self.run.image, image);
        ours.service_account_name = Some(self.name());
        ours.automount_service_account_token = Some(true);
        ours.volumes.get_or_insert_default().push(Volume {
            name: JOB_VOLUME.to_owned(),
            projected: Some(self.job_files(secret_keys)),
            ..Volume::default()
        });
        for container in runtime(&mut ours) {
            container.volume_mounts.get_or_insert_default().push(mount(JOB_VOLUME, MOUNT_PATH));
        }
        let mut template = merged(ours, theirs, &image.defaults);
        template.spec.iter_mut().for_each(name_metrics_port);
        PodTemplate { metadata: self.metadata(), template: Some(template) }
    }

    pub(crate) fn pod(&self, template: PodTemplateSpec, attempt: Attempt) -> Pod {
        let (run, Attempt { place, epoch, spread }) = (self.run, attempt);
        let siblings = BTreeMap::from([
            (RUN_LABEL.to_owned(), run.id.clone()),
            (DEAL_LABEL.to_owned(), run.deal.to_string()),
            (PIPELINE_LABEL.to_owned(), place.pipeline.to_string()),
        ]);
        let name = named_after(self.job, &format!("{}-p{}-{epoch}", run.id, place.pipeline));
        let mut metadata = metadata(self.job, name).of_state(&run.state).owned_by(self.job);
        let labels = metadata.labels.get_or_insert_default();
        labels.extend(siblings.clone());
        labels.insert(SHARD_LABEL.to_owned(), place.index.to_string());
        labels.insert(ATTEMPT_LABEL.to_owned(), epoch.to_string());
        if run.streaming {
            // Argo CD otherwise shows a pod that never restarts as Progressing for as long as it runs.
            let ignore = "argocd.argoproj.io/ignore-restart-policy";
            metadata
                .annotations
                .get_or_insert_default()
                .insert(ignore.to_owned(), "true".to_owned());
        }

        let arguments =
            ["pod", "--state", &shard_name(run, place), "--attempt", &epoch.to_string()];
        let mut pod = from_template(template, metadata, &arguments);
        if let Some(spec) = pod.spec.as_mut().filter(|_| spread) {
            let constraints = spec.topology_spread_constraints.get_or_insert_default();
            if constraints.iter().all(|constraint| constraint.topology_key != NODE) {
                constraints.push(TopologySpreadConstraint {
                    max_skew: 1,
                    topology_key: NODE.to_owned(),
                    when_unsatisfiable: "ScheduleAnyway".to_owned(),
                    label_selector: Some(LabelSelector {
                        match_labels: Some(siblings),
                        match_expressions: None,
                    }),
                    ..TopologySpreadConstraint::default()
                });
            }
        }
        pod
    }

    /// The accepted job, and each Secret key that it names.
    fn job_files(&self, secret_keys: &[KeyRef]) -> ProjectedVolumeSource {
        let file = |secret: String, key: &str, path: String| VolumeProjection {
            secret: Some(SecretProjection {
                name: secret,
                items: Some(vec![KeyToPath { key: key.to_owned(), path, mode: None }]),
                optional: None,
            }),
            ..VolumeProjection::default()
        };
        let mut sources = vec![file(self.name(), INPUT_FILE, INPUT_FILE.to_owned())];
        sources.extend(
            secret_keys.iter().map(|key| file(key.name.clone(), &key.key, secret_file(key))),
        );
        ProjectedVolumeSource { sources: Some(sources), default_mode: Some(0o440) }
    }
}

pub(crate) fn clean_up_name(job: &SeaTunnelJob) -> String {
    named_after(job, &format!("clean-up-{}", digest(&[&job.uid().unwrap_or_default()], 8)))
}

/// What is to be done for a deleted job.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct CleanUp {
    /// The folder to remove.
    pub(crate) url: Option<String>,
    /// The run whose holdings to release, at the deal whose pods' template and rights that takes.
    pub(crate) releases: Option<Run>,
}

impl CleanUp {
    /// The template of a pod that releases nothing, and so needs neither the job nor its state.
    pub(crate) fn bare_template(
        job: &SeaTunnelJob,
        image: &RuntimeImage,
        theirs: &PodTemplateSpec,
    ) -> PodTemplateSpec {
        let mut ours = bare_spec(job, &image.name, image);
        ours.automount_service_account_token = Some(false);
        merged(ours, theirs, &image.defaults)
    }

    /// It has no owner, since the garbage collector may be at the job already.
    pub(crate) fn pod(&self, job: &SeaTunnelJob, mut template: PodTemplateSpec) -> Pod {
        let spec = template.spec.get_or_insert_default();
        spec.active_deadline_seconds = Some(CLEAN_UP_SECONDS);
        // Secrets are often deleted with their job. The pod says at once if it needed one of them.
        let ours = spec.volumes.iter_mut().flatten().filter(|volume| volume.name == JOB_VOLUME);
        let files = ours.filter_map(|volume| volume.projected.as_mut()?.sources.as_mut()).flatten();
        files.flat_map(|file| &mut file.secret).for_each(|secret| secret.optional = Some(true));

        let shard = self.releases.as_ref().map(|run| shard_name(run, Place::FIRST));
        let flags = [("--url", &self.url), ("--state", &shard)];
        let flags = flags.into_iter().filter_map(|(flag, value)| Some([flag, value.as_deref()?]));
        let arguments: Vec<&str> = ["clean-up"].into_iter().chain(flags.flatten()).collect();
        from_template(template, metadata(job, clean_up_name(job)).unowned(), &arguments)
    }
}

fn runtime(spec: &mut PodSpec) -> impl Iterator<Item = &mut Container> {
    spec.containers.iter_mut().filter(|container| container.name == CONTAINER)
}

fn mount(name: &str, path: &str) -> VolumeMount {
    VolumeMount { name: name.to_owned(), mount_path: path.to_owned(), ..VolumeMount::default() }
}

fn default_resources() -> ResourceRequirements {
    let quantity = |(name, amount): (&str, &str)| (name.to_owned(), Quantity(amount.to_owned()));
    ResourceRequirements {
        requests: Some([("cpu", "100m"), ("memory", "128Mi")].map(quantity).into()),
        limits: Some([("memory", "512Mi")].map(quantity).into()),
        claims: None,
    }
}

fn bare_spec(job: &SeaTunnelJob, image: &str, pulling: &RuntimeImage) -> PodSpec {
    let container = Container {
        name: CONTAINER.to_owned(),
        image: Some(image.to_owned()),
        image_pull_policy: Some(pulling.pull_policy.clone()),
        command: Some(vec!["/usr/local/bin/seatunnel".to_owned()]),
        resources: job.spec.resources.clone(),
        security_context: Some(SecurityContext {
            allow_privilege_escalation: Some(false),
            read_only_root_filesystem: Some(true),
            capabilities: Some(Capabilities { drop: Some(vec!["ALL".to_owned()]), add: None }),
            ..SecurityContext::default()
        }),
        volume_mounts: Some(vec![mount("seatunnel-tmp", "/tmp")]),
        ..Container::default()
    };
    let pull_secrets =
        pulling.pull_secrets.iter().map(|name| LocalObjectReference { name: name.clone() });
    let id = (!pulling.defaults.assigned_ids).then_some(USER);
    PodSpec {
        containers: vec![container],
        restart_policy: Some("Never".to_owned()),
        enable_service_links: Some(false),
        image_pull_secrets: Some(pull_secrets.collect()),
        security_context: Some(PodSecurityContext {
            run_as_non_root: Some(true),
            run_as_user: id,
            run_as_group: id,
            fs_group: id,
            fs_group_change_policy: Some("OnRootMismatch".to_owned()),
            seccomp_profile: Some(SeccompProfile {
                type_: "RuntimeDefault".to_owned(),
                localhost_profile: None,
            }),
            ..PodSecurityContext::default()
        }),
        volumes: Some(vec![Volume {
            name: "seatunnel-tmp".to_owned(),
            empty_dir: Some(Default::default()),
            ..Volume::default()
        }]),
        ..PodSpec::default()
    }
}

/// Our pod with the user's template over it, and defaults for what neither says.
fn merged(mut spec: PodSpec, theirs: &PodTemplateSpec, defaults: &PodDefaults) -> PodTemplateSpec {
    let theirs = &defaults.under(theirs);
    spec.merge_from(theirs.spec.clone().unwrap_or_default());
    let of_pod = spec.resources.clone().unwrap_or_default();
    for container in runtime(&mut spec) {
        let own = container.resources.clone().unwrap_or_default();
        defaults.complete(container);
        let resources = container.resources.get_or_insert_with(default_resources);
        // A default would keep the container below the whole pod's amount, or be refused as above it.
        for amounts in resources.requests.iter_mut().chain(&mut resources.limits) {
            amounts.retain(|name, _| has_resource(&own, name) || !has_resource(&of_pod, name));
        }
    }
    let tolerations = spec.tolerations.get_or_insert_default();
    for taint in ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"] {
        let covers = |toleration: &Toleration| {
            ["", taint].contains(&toleration.key.as_deref().unwrap_or_default())
                && matches!(toleration.effect.as_deref(), None | Some("" | "NoExecute"))
        };
        if !tolerations.iter().any(covers) {
            tolerations.push(Toleration {
                key: Some(taint.to_owned()),
                operator: Some("Exists".to_owned()),
                effect: Some("NoExecute".to_owned()),
                toleration_seconds: Some(LOST_NODE_SECONDS),
                value: None,
            });
        }
    }
    let ObjectMeta { labels, annotations, .. } = theirs.metadata.clone().unwrap_or_default();
    let metadata = ObjectMeta { labels, annotations, ..ObjectMeta::default() };
    PodTemplateSpec { metadata: Some(metadata), spec: Some(spec) }
}

/// The template's labels and annotations give way to those in `ours`.
fn from_template(template: PodTemplateSpec, ours: ObjectMeta, arguments: &[&str]) -> Pod {
    let theirs = template.metadata.unwrap_or_default();
    let mut labels = theirs.labels.unwrap_or_default();
    labels.extend(ours.labels.clone().unwrap_or_default());
    let logged = "kubectl.kubernetes.io/default-container";
    let mut annotations = BTreeMap::from([(logged.to_owned(), CONTAINER.to_owned())]);
    annotations
        .extend([theirs.annotations, ours.annotations.clone()].into_iter().flatten().flatten());
    let mut spec = template.spec.unwrap_or_default();
    for container in runtime(&mut spec) {
        container
            .args
            .get_or_insert_with(|| arguments.iter().map(|&word| word.to_owned()).collect());
    }
    let metadata = ObjectMeta { labels: Some(labels), annotations: Some(annotations), ..ours };
    Pod { metadata, spec: Some(spec), status: None }
}
