//! What a pod's status says of our container. A sidecar may keep the pod's own phase from changing.

use k8s_openapi::api::core::v1::{
    ContainerState, ContainerStateTerminated, ContainerStatus, Pod, PodCondition,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::ResourceExt;
use seatunnel_api::Code;
use seatunnel_crds::{Finding, SeaTunnelJob};

use super::causes::resources_path;
use super::error;
use crate::children::CONTAINER;

pub(super) enum PodView {
    Starting,
    Running,
    /// Deleted, or on a node that is cut off, through no fault of the job.
    Lost,
    /// Stopped or turned away by its node, with why.
    Evicted(String),
    Exited,
}

/// Its init containers, then the others.
pub(super) fn containers(pod: &Pod) -> impl DoubleEndedIterator<Item = &ContainerStatus> {
    let lists =
        pod.status.iter().flat_map(|it| [&it.init_container_statuses, &it.container_statuses]);
    lists.flatten().flatten()
}

fn container_state(pod: &Pod) -> Option<&ContainerState> {
    let statuses = pod.status.as_ref()?.container_statuses.as_ref()?;
    statuses.iter().find(|status| status.name == CONTAINER)?.state.as_ref()
}

pub(super) fn condition<'a>(pod: &'a Pod, name: &str, value: &str) -> Option<&'a PodCondition> {
    let conditions = pod.status.as_ref()?.conditions.as_ref()?;
    conditions.iter().find(|condition| condition.type_ == name && condition.status == value)
}

fn has_ended(pod: &Pod) -> bool {
    let phase = pod.status.as_ref().and_then(|status| status.phase.as_deref());
    matches!(phase, Some("Succeeded" | "Failed"))
}

pub(super) fn has_exited(pod: &Pod) -> bool {
    has_ended(pod) || container_state(pod).is_some_and(|state| state.terminated.is_some())
}

/// When our container ended, if another keeps the pod going. The kubelet stops a native sidecar.
pub(super) fn outlived_since(pod: &Pod) -> Option<&Time> {
    let exit = container_state(pod)?.terminated.as_ref().filter(|_| !has_ended(pod))?;
    let mut plain = pod.status.as_ref()?.container_statuses.iter().flatten();
    let goes_on = plain.any(|it| it.state.as_ref().is_none_or(|state| state.terminated.is_none()));
    exit.finished_at.as_ref().or(pod.metadata.creation_timestamp.as_ref()).filter(|_| goes_on)
}

fn explained(reason: Option<&String>, message: Option<&String>) -> String {
    let parts: Vec<&str> = [reason, message]
        .into_iter()
        .flatten()
        .map(|part| part.trim())
        .filter(|part| !part.is_empty())
        .collect();
    parts.join(": ")
}

/// The node lifecycle controller marks the pods of a silent node by clearing `Ready` alone. A kubelet
/// clears it with `ContainersReady`, or for a readiness gate.
fn is_cut_off(pod: &Pod) -> bool {
    let mut gates = pod.spec.iter().flat_map(|spec| spec.readiness_gates.iter().flatten());
    condition(pod, "Ready", "False").is_some()
        && condition(pod, "ContainersReady", "True").is_some()
        && gates.next().is_none()
}

pub(super) fn exited_well(pod: &Pod) -> bool {
    let exit = container_state(pod).and_then(|state| state.terminated.as_ref());
    exit.is_some_and(|exit| exit.exit_code == 0)
}

/// Past its grace period, or on a lost node, a pod counts as gone. Its state fences it if it is not.
pub(super) fn may_be_running(pod: &Pod, now: &Time) -> bool {
    !has_exited(pod)
        && !is_cut_off(pod)
        && pod.metadata.deletion_timestamp.as_ref().is_none_or(|deadline| deadline >= now)
}

impl PodView {
    pub(super) fn of(pod: &Pod) -> Self {
        let exited = has_exited(pod);
        if pod.metadata.deletion_timestamp.is_some() || (!exited && is_cut_off(pod)) {
            return Self::Lost;
        }
        let reason = pod.status.as_ref().and_then(|status| status.reason.as_deref());
        let disrupted = condition(pod, "DisruptionTarget", "True").is_some();
        // The kubelet gives the pod itself a reason only if it ends or rejects it, such as
        // `Evicted`, `OutOfcpu` or `NodeShutdown`. A deadline is the template's own doing.
        if exited && (disrupted || reason.is_some_and(|reason| reason != "DeadlineExceeded")) {
            return Self::Evicted(exit_cause(pod));
        }
        match container_state(pod) {
            _ if exited => Self::Exited,
            Some(state) if state.running.is_some() => Self::Running,
            _ => Self::Starting,
        }
    }
}

/// The container whose end was the pod's: ours, or else an init container that failed.
fn culprit(pod: &Pod) -> Option<(&str, &ContainerStateTerminated)> {
    let ours = container_state(pod).and_then(|state| state.terminated.as_ref());
    let mut exits = containers(pod)
        .filter_map(|it| Some((it.name.as_str(), it.state.as_ref()?.terminated.as_ref()?)));
    ours.map(|exit| (CONTAINER, exit)).or_else(|| exits.rfind(|(_, exit)| exit.exit_code != 0))
}

/// What to report of a pod that has exited and recorded no outcome.
pub(super) fn exit_finding(job: &SeaTunnelJob, pod: &Pod) -> Finding {
    let name = pod.name_any();
    let killed = culprit(pod).filter(|(_, exit)| exit.reason.as_deref() == Some("OOMKilled"));
    if let Some((container, _)) = killed {
        let message = format!("the container `{container}` ran out of memory, and was killed");
        let path = format!("{}.limits.memory", resources_path(job, container));
        let hint = format!("raise `{path}`, or lower `parallelism`");
        return error(Code::OutOfMemory, &path, message, &hint);
    }
    let message = format!("the pod `{name}` ended without a result: {}", exit_cause(pod));
    let hint = format!("see `kubectl describe pod {name}` and its logs");
    error(Code::PodFailed, "spec", message, &hint)
}

pub(super) fn exit_cause(pod: &Pod) -> String {
    let of_pod = pod
        .status
        .as_ref()
        .map(|status| explained(status.reason.as_ref(), status.message.as_ref()));
    let of_container = culprit(pod).map(|(name, exit)| {
        let whose = if name == CONTAINER { String::new() } else { format!(" of `{name}`") };
        let cause = explained(exit.reason.as_ref(), exit.message.as_ref());
        format!("exit code {}{whose}, {cause}", exit.exit_code)
    });
    let cause = of_pod.filter(|cause| !cause.is_empty()).or(of_container);
    cause.unwrap_or_else(|| "it never started".to_owned())
}
