//! What the operator's flags add to the pods of all jobs.
//!
//! None of it is in a job's digests, so a change restarts no pod. It shows in a job's next deal.

use std::path::Path;

use k8s_openapi::DeepMerge;
use k8s_openapi::api::core::v1::{
    Container, ContainerPort, EnvVar, PodSpec, PodTemplateSpec, ResourceRequirements,
};
use seatunnel_api::Diagnostics;
use seatunnel_crds::SeaTunnelJobSpec;
use seatunnel_manifest::pod::{LOG_FORMAT_VARIABLE, METRICS_PORT};
use serde_json::{Map, Value};

use crate::arguments::LogFormat;
use crate::children::{CONTAINER, read_template};

const PORT_NAME: &str = "metrics";

#[derive(Clone, Debug, Default)]
pub(crate) struct PodDefaults {
    /// Without the resources of our container, which are not merged as the rest is.
    template: PodTemplateSpec,
    resources: ResourceRequirements,
    log_format: LogFormat,
    /// Whether the cluster gives each pod its user and groups, as OpenShift does.
    pub(crate) assigned_ids: bool,
}

fn runtime(spec: &mut PodSpec) -> Option<&mut Container> {
    spec.containers.iter_mut().find(|container| container.name == CONTAINER)
}

/// Whether there is a request or a limit of this name.
pub(crate) fn has_resource(resources: &ResourceRequirements, name: &str) -> bool {
    resources.requests.iter().chain(&resources.limits).any(|all| all.contains_key(name))
}

impl PodDefaults {
    pub(crate) fn load(file: Option<&Path>, log_format: LogFormat) -> Result<Self, String> {
        let Some(file) = file else { return Ok(Self { log_format, ..Self::default() }) };
        let read = std::fs::read_to_string(file).map_err(|error| error.to_string());
        let defaults = read.and_then(|text| Self::parse(&text));
        let defaults =
            defaults.map_err(|cause| format!("--runtime-defaults {}: {cause}", file.display()))?;
        Ok(Self { log_format, ..defaults })
    }

    fn parse(yaml: &str) -> Result<Self, String> {
        let written: Option<Map<String, Value>> =
            serde_yaml::from_str(yaml).map_err(|error| error.to_string())?;
        let mut written = written.unwrap_or_default();
        let mut errors = Vec::new();
        let assigned_ids = written.remove("assignedIds").unwrap_or(Value::Bool(false)).as_bool();
        errors.extend(
            assigned_ids.is_none().then(|| "assignedIds: write `true` or `false`".to_owned()),
        );
        written.retain(|key, _| {
            let is_known = ["resources", "podTemplate"].contains(&key.as_str());
            errors.extend(
                (!is_known)
                    .then(|| format!("{key}: write `resources`, `podTemplate` or `assignedIds`")),
            );
            is_known
        });
        let mut unknown = |path: serde_ignored::Path<'_>| {
            errors.push(format!("{}: there is no such field", path.to_string().replace("?.", "")));
        };
        let written = serde_ignored::Deserializer::new(Value::Object(written), &mut unknown);
        let spec: SeaTunnelJobSpec =
            serde_path_to_error::deserialize(written).map_err(|error| error.to_string())?;

        let mut found = Diagnostics::new();
        let mut template = read_template(&spec, &mut found).unwrap_or_default();
        errors.extend(found.iter().map(|error| {
            let path = error.location.path.to_string().replacen("spec.", "", 1);
            format!("{path}: {}; {}", error.message, error.hint.as_deref().unwrap_or_default())
        }));
        let mut resources = spec.resources.unwrap_or_default();
        let in_template =
            template.spec.as_mut().and_then(runtime).and_then(|ours| ours.resources.take());
        resources.merge_from(in_template.unwrap_or_default());
        errors.extend(flaws(&resources));
        if errors.is_empty() {
            let assigned_ids = assigned_ids == Some(true);
            Ok(Self { template, resources, log_format: LogFormat::default(), assigned_ids })
        } else {
            Err(errors.join(". "))
        }
    }

    /// A job's own template, over the default one.
    pub(crate) fn under(&self, theirs: &PodTemplateSpec) -> PodTemplateSpec {
        let mut template = self.template.clone();
        let selector = template.spec.as_mut().and_then(|spec| spec.node_selector.take());
        template.merge_from(theirs.clone());
        // `merge_from` would replace this one map whole.
        if let Some((spec, mut selector)) = template.spec.as_mut().zip(selector) {
            selector.extend(spec.node_selector.take().unwrap_or_default());
            spec.node_selector = Some(selector);
        }
        template
    }

    /// Adds to our container what the job has left open.
    pub(crate) fn complete(&self, container: &mut Container) {
        let own = container.resources.clone().unwrap_or_default();
        // A default limit could be below the job's own request, so a resource comes whole or not at all.
        let mut resources = self.resources.clone();
        for amounts in resources.requests.iter_mut().chain(&mut resources.limits) {
            amounts.retain(|name, _| !has_resource(&own, name));
        }
        if resources != ResourceRequirements::default() {
            resources.merge_from(own);
            container.resources = Some(resources);
        }

        let is_set =
            container.env.iter().flatten().any(|variable| variable.name == LOG_FORMAT_VARIABLE);
        if self.log_format == LogFormat::Json && !is_set {
            let (name, value) = (LOG_FORMAT_VARIABLE.to_owned(), Some("json".to_owned()));
            container.env.get_or_insert_default().push(EnvVar { name, value, value_from: None });
        }
    }
}

/// Names the port that monitors scrape, unless the name or the number is taken.
///
/// On the node's network a named port is reserved, which would allow one job to a node.
pub(crate) fn name_metrics_port(spec: &mut PodSpec) {
    let number = i32::from(METRICS_PORT);
    let mut ports = spec.containers.iter().flat_map(|container| container.ports.iter().flatten());
    let is_taken =
        ports.any(|port| port.container_port == number || port.name.as_deref() == Some(PORT_NAME));
    let is_free = !is_taken && spec.host_network != Some(true);
    if let Some(ours) = runtime(spec).filter(|_| is_free) {
        let name = Some(PORT_NAME.to_owned());
        ours.ports.get_or_insert_default().push(ContainerPort {
            name,
            container_port: number,
            ..ContainerPort::default()
        });
    }
}

/// What would make the API server refuse every pod.
fn flaws(resources: &ResourceRequirements) -> Vec<String> {
    let mut flaws = Vec::new();
    for (list, amounts) in [("requests", &resources.requests), ("limits", &resources.limits)] {
        for (name, written) in amounts.iter().flatten() {
            let limit = resources.limits.as_ref().and_then(|limits| amount(&limits.get(name)?.0));
            let flaw = match amount(&written.0) {
                None => "write a quantity such as `500m` or `512Mi`",
                Some(amount) if limit.is_some_and(|limit| amount > limit) => {
                    "this is above its limit"
                }
                Some(_) => continue,
            };
            flaws.push(format!("resources.{list}.{name}: {flaw}"));
        }
    }
    flaws
}

fn amount(quantity: &str) -> Option<f64> {
    let binary = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"].into_iter().zip(1..);
    let binary = binary.filter_map(|(unit, power)| {
        Some(quantity.strip_suffix(unit)?.parse::<f64>().ok()? * 1024f64.powi(power))
    });
    let decimal = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"].into_iter().zip(-3..);
    let decimal = decimal.filter_map(|(unit, power)| match quantity.strip_suffix(unit)? {
        number if power == 0 => number.parse().ok(),
        // Parsed whole, so that `100m` is exactly `0.1`.
        number => format!("{number}e{}", 3 * power).parse().ok(),
    });
    binary.chain(decimal).find(|amount| amount.is_finite() && *amount >= 0.0)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_mistake_in_the_file_is_named() {
        let errors = PodDefaults::parse(
            "
            resorces: {}
            resources: {limit: {}, requests: {cpu: 2, memory: 1GB}, limits: {cpu: 1500m}}
            podTemplate: {spec: {restartPolicy: Always}}",
        );
        let errors = errors.unwrap_err();
        let paths = errors.split(". ").map(|error| error.split(':').next().unwrap());
        assert_eq!(
            paths.collect::<Vec<_>>(),
            [
                "resorces",
                "resources.limit",
                "podTemplate.spec.restartPolicy",
                "resources.requests.cpu",
                "resources.requests.memory"
            ]
        );
        assert!(PodDefaults::parse("- a").is_err() && PodDefaults::parse("resources: 1").is_err());
        PodDefaults::parse("").unwrap();
        PodDefaults::parse("resources: {requests: {cpu: 700m}, limits: {cpu: 0.7}}").unwrap();
    }

    #[test]
    fn a_resource_that_the_job_names_takes_nothing_from_the_defaults() {
        let defaults = PodDefaults::parse(
            "
            resources: {requests: {cpu: 10m, memory: 64Mi}}
            podTemplate: {spec: {containers: [{name: runtime, resources: {limits: {memory: 300Mi}}}]}}",
        );
        let completed = |resources: Value| {
            let mut container =
                serde_json::from_value(json!({"name": "a", "resources": resources})).unwrap();
            defaults.as_ref().unwrap().complete(&mut container);
            json!(container.resources)
        };
        assert_eq!(
            completed(Value::Null),
            json!({"requests": {"cpu": "10m", "memory": "64Mi"}, "limits": {"memory": "300Mi"}})
        );
        assert_eq!(
            completed(json!({"requests": {"memory": "1Gi"}})),
            json!({"requests": {"cpu": "10m", "memory": "1Gi"}, "limits": {}})
        );
    }

    #[test]
    fn ids_are_left_to_the_cluster_only_on_request() {
        assert!(PodDefaults::parse("assignedIds: true").unwrap().assigned_ids);
        assert!(!PodDefaults::parse("").unwrap().assigned_ids);
        assert!(PodDefaults::parse("assignedIds: 1").unwrap_err().starts_with("assignedIds: "));
    }

    #[test]
    fn a_jobs_template_wins_over_the_default_one() {
        let defaults =
            PodDefaults::parse("podTemplate: {metadata: {labels: {a: x, b: x}}}").unwrap();
        let theirs = serde_json::from_value(json!({"metadata": {"labels": {"b": "y"}}})).unwrap();
        assert_eq!(
            json!(defaults.under(&theirs)),
            json!({"metadata": {"labels": {"a": "x", "b": "y"}}})
        );
    }

    #[test]
    fn a_jobs_node_selector_is_joined_with_the_default_one() {
        let defaults =
            PodDefaults::parse("podTemplate: {spec: {nodeSelector: {pool: data, disk: hdd}}}");
        let selector = |theirs: Value| {
            let theirs = serde_json::from_value(theirs).unwrap();
            json!(defaults.as_ref().unwrap().under(&theirs).spec.unwrap().node_selector)
        };
        assert_eq!(selector(json!({})), json!({"pool": "data", "disk": "hdd"}));
        assert_eq!(
            selector(json!({"spec": {"nodeSelector": {"disk": "ssd"}}})),
            json!({"pool": "data", "disk": "ssd"})
        );
    }

    #[test]
    fn the_metrics_port_is_named_unless_that_would_clash() {
        let is_named = |spec: Value| {
            let mut spec: PodSpec = serde_json::from_value(spec).unwrap();
            name_metrics_port(&mut spec);
            spec.containers[0].ports.is_some()
        };
        let (ours, sidecar) =
            (json!({"name": CONTAINER}), json!({"name": "b", "ports": [{"containerPort": 9090}]}));
        assert!(is_named(json!({"containers": [ours]})));
        assert!(!is_named(json!({"containers": [ours, sidecar]})));
        assert!(!is_named(json!({"containers": [ours], "hostNetwork": true})));
    }

    #[test]
    fn fuzz_quantities() {
        seatunnel_fuzz::fuzz_text(["500m", "1.5Gi", "2", "12e6", "1E"], |quantity| {
            amount(quantity).ok_or("it is no quantity")
        });
    }
}
