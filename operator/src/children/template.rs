//! The user's part of a pod.

use k8s_openapi::api::core::v1::PodTemplateSpec;
use seatunnel_api::{Code, Diagnostic, Diagnostics, Location};
use seatunnel_crds::SeaTunnelJobSpec;

use super::CONTAINER;

/// Reads `spec.podTemplate`, which the API server does not check. `None` if it is wrong.
pub(crate) fn read_template(
    spec: &SeaTunnelJobSpec,
    found: &mut Diagnostics,
) -> Option<PodTemplateSpec> {
    let written = serde_json::Value::Object(spec.pod_template.clone().unwrap_or_default().0);
    let wrong = |path: &str, message: &str, hint: &str| {
        Diagnostic::error(
            Code::InvalidManifest,
            &Location::at_path(format!("spec.podTemplate.{path}")),
            message,
        )
        .hint(hint)
    };
    let reference = "`kubectl explain podtemplate.template` describes the fields";
    let mut errors = Diagnostics::new();
    let mut unknown = |path: serde_ignored::Path<'_>| {
        errors.push(wrong(
            &path.to_string().replace("?.", ""),
            "a pod template has no such field",
            "check its spelling and its place; a field that is newer than Kubernetes 1.33 cannot be used",
        ));
    };
    let read =
        serde_path_to_error::deserialize(serde_ignored::Deserializer::new(written, &mut unknown));
    // The cause is left out, since it quotes the value.
    let mut template: Option<PodTemplateSpec> = errors.take(read.map_err(|error| {
        wrong(&error.path().to_string(), "this value has the wrong type", reference)
    }));

    if let Some(pod) = template.as_mut().and_then(|template| template.spec.as_mut()) {
        // Kubernetes reads the deprecated field only if the other is empty, and our pod fills that.
        let names = [pod.service_account_name.take(), pod.service_account.take()];
        pod.service_account_name = names.into_iter().flatten().find(|name| !name.is_empty());
    }

    let pod = template.as_ref().and_then(|template| template.spec.as_ref());
    if pod.and_then(|pod| pod.restart_policy.as_deref()).is_some_and(|policy| policy != "Never") {
        errors.push(wrong(
            "spec.restartPolicy",
            "each attempt must have a pod of its own",
            "remove `restartPolicy`",
        ));
    }
    if pod.and_then(|pod| pod.automount_service_account_token) == Some(false) {
        let message = "the pod needs its token to report progress; its account may do nothing else";
        errors.push(wrong(
            "spec.automountServiceAccountToken",
            message,
            "remove `automountServiceAccountToken`",
        ));
    }
    for (index, container) in pod.iter().flat_map(|pod| pod.containers.iter().enumerate()) {
        if container.name != CONTAINER && container.image.is_none() {
            let hint = format!("name it `{CONTAINER}` to change the job's own container");
            errors.push(wrong(
                &format!("spec.containers[{index}].name"),
                "this adds a container that has no image",
                &hint,
            ));
        }
    }
    found.take(errors.or(template)).flatten()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn spec(template: serde_json::Value) -> SeaTunnelJobSpec {
        serde_json::from_value(json!({"podTemplate": template})).unwrap()
    }

    #[test]
    fn a_field_of_a_newer_kubernetes_is_refused_as_such() {
        let mut found = Diagnostics::new();
        let newer = spec(json!({"spec": {"hostnameOverride": "a"}}));
        assert!(read_template(&newer, &mut found).is_none());
        let error = found.iter().next().unwrap();
        assert_eq!(error.location.path.to_string(), "spec.podTemplate.spec.hostnameOverride");
        assert!(error.hint.as_deref().unwrap().contains("Kubernetes 1.33"));
    }

    #[test]
    fn mistakes_in_a_template_are_named_by_path() {
        let paths = |template| {
            let mut found = Diagnostics::new();
            assert!(read_template(&spec(template), &mut found).is_none());
            found.iter().map(|finding| finding.location.path.to_string()).collect::<Vec<_>>()
        };
        assert_eq!(
            paths(
                json!({"spec": {"volums": [], "restartPolicy": "Always", "containers": [{"name": "main"}]}})
            ),
            [
                "spec.podTemplate.spec.volums",
                "spec.podTemplate.spec.restartPolicy",
                "spec.podTemplate.spec.containers[0].name"
            ],
        );
        assert_eq!(paths(json!({"spec": {"volumes": "data"}})), ["spec.podTemplate.spec.volumes"]);
    }
}
