//! Why the API server refuses to create one of a job's objects.

use seatunnel_api::Code;
use seatunnel_crds::{Finding, SeaTunnelJob};

use super::{TEMPLATE, container_path, resources_path, written};
use crate::children::CONTAINER;
use crate::decide::warning;
use crate::observe::Refusal;

pub(in crate::decide) fn refused(job: &SeaTunnelJob, refusal: &Refusal) -> Finding {
    let Refusal { kind, reason } = refusal;
    let says = |words: &[&str]| words.iter().any(|word| reason.contains(word));
    let sized = || {
        let is_about_size = says(&["cpu", "memory", "ephemeral-storage"]);
        if is_about_size { resources_path(job, CONTAINER) } else { "spec".to_owned() }
    };
    let (code, path, hint) = if says(&["exceeded quota", "failed quota", "unknown for quota"]) {
        let hint = "raise that ResourceQuota, free some of it, or make `spec.resources` fit it";
        (Code::QuotaExceeded, sized(), hint)
    } else if says(&[" usage per ", "limit to request ratio per "]) {
        (Code::QuotaExceeded, sized(), "make `spec.resources` fit the LimitRange, or widen that")
    } else if says(&["violates PodSecurity"]) {
        let hint = "change what it names in `spec.podTemplate`, or lower the namespace's label \
                    `pod-security.kubernetes.io/enforce`";
        (Code::PodSecurity, insecure_field(job, reason), hint)
    } else if says(&["error looking up service account"]) {
        let field = written(job, "serviceAccountName").or_else(|| written(job, "serviceAccount"));
        let path = field.map_or(TEMPLATE.to_owned(), |(path, _)| path);
        (Code::PodNotStarted, path, "create that account in the job's namespace")
    } else {
        let path = if kind.starts_with("Pod") { TEMPLATE } else { "spec" };
        let hint = "the operator keeps trying; check `spec.podTemplate` and the admission rules";
        (Code::PodNotStarted, path.to_owned(), hint)
    };
    warning(code, &path, format!("cannot create a {kind}: {}", without_usage(reason)), hint)
}

/// How much of a quota is used changes with the namespace's other pods.
fn without_usage(reason: &str) -> String {
    let parts = reason.split_once(", used: ").and_then(|(start, rest)| {
        Some(format!("{start}, limited: {}", rest.split_once(", limited: ")?.1))
    });
    parts.unwrap_or_else(|| reason.to_owned())
}

/// The field of the template that a Pod Security refusal is about.
fn insecure_field(job: &SeaTunnelJob, reason: &str) -> String {
    let container = ["container \"", "containers \""]
        .into_iter()
        .find_map(|before| reason.split_once(before)?.1.split_once('"'))
        .map(|(name, _)| container_path(job, name, Some("securityContext")))
        .filter(|path| path != TEMPLATE && !reason.contains("pod must"));
    let fields = [
        ("volume", "volumes"),
        ("hostNetwork", "hostNetwork"),
        ("hostPID", "hostPID"),
        ("hostIPC", "hostIPC"),
        ("securityContext", "securityContext"),
        ("runAsUser", "securityContext"),
    ];
    let mut mentioned = fields.into_iter().filter(|(word, _)| reason.contains(word));
    let of_pod = mentioned.find_map(|(_, field)| written(job, field)).map(|(path, _)| path);
    container.or(of_pod).unwrap_or_else(|| TEMPLATE.to_owned())
}
