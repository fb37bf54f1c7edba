//! Tests that upgrade the operator's release, and so run alone.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::harness::chart::FOLDER;
use crate::harness::operator::{self, RELEASE, Release, Replica};
use crate::harness::{
    Call, Namespace, PATIENCE, SlowCopy, eventually, example_job, helm, items, kubectl, repository,
    schedule, text, tool, yaml, yaml_file,
};

const NEW_FIELD: &str = "addedLater";

/// The chart's next version, in which each CRD has one more field.
fn next_chart() -> TempDir {
    let chart = TempDir::new().unwrap();
    tool("cp").line("-R").args([&repository(FOLDER).join("."), chart.path()]).output();
    let edit = |file: PathBuf, change: &dyn Fn(&mut Value)| {
        let mut content = yaml_file(&file);
        change(&mut content);
        fs::write(file, content.to_string()).unwrap();
    };
    edit(chart.path().join("Chart.yaml"), &|chart| chart["version"] = json!("99.0.0"));
    for file in chart.path().join("definitions").read_dir().unwrap() {
        edit(file.unwrap().path(), &|crd| {
            let schema = &mut crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
            schema["properties"]["spec"]["properties"][NEW_FIELD] = json!({"type": "string"});
        });
    }
    chart
}

fn of_operator(command: &str) -> Call {
    kubectl().args(["--namespace", RELEASE]).line(command)
}

/// Waits until the operator runs in two pods, none of them among `old`, and one holds the lease.
fn new_operators(old: &[String]) -> Vec<String> {
    let mut pods = Vec::new();
    eventually("a new operator leads, and the old ones are gone", || {
        pods = Replica::all().into_iter().map(|replica| replica.name).collect();
        let lease = operator::lease();
        let leads = |pod: &String| lease["holderIdentity"] == *pod;
        pods.len() == 2 && pods.iter().all(|pod| !old.contains(pod)) && pods.iter().any(leads)
    });
    pods
}

#[track_caller]
fn assert_is_json(log: &str) {
    assert!(!log.is_empty());
    for line in log.lines() {
        let entry: Value =
            serde_json::from_str(line).unwrap_or_else(|_| panic!("not JSON: {line}"));
        assert!(
            ["timestamp", "level", "message"].iter().all(|key| entry[key].is_string()),
            "{line}"
        );
    }
}

#[test]
fn an_upgrade_brings_new_crds_and_defaults_and_leaves_a_streaming_pod_untouched() {
    let namespace = Namespace::alone();
    let _release = Release::borrow();
    let copy = SlowCopy::start(&namespace, &SlowCopy::stream());
    let (pods, operators) = (copy.job.pod_uids(), new_operators(&[]));

    let values = yaml(
        "
        logFormat: json
        runtime:
          resources: {limits: {cpu: 1.5, memory: 300Mi}, requests: {cpu: 10m}}
          podTemplate: {metadata: {labels: {team: platform, tier: batch}}}",
    );
    let chart = next_chart();
    let flags =
        format!("--reset-then-reuse-values --values - --wait --timeout {}s", PATIENCE.as_secs());
    let upgrade = helm().args(["upgrade", "-n", RELEASE, RELEASE]).args([chart.path()]);
    upgrade.line(&flags).stdin(&values).output();
    new_operators(&operators);

    let crds = kubectl().line("get crds -l helm.sh/chart=seatunnel-operator-99.0.0").json();
    let upgraded =
        items(&crds["items"]).iter().filter(|crd| crd["spec"].to_string().contains(NEW_FIELD));
    assert_eq!(upgraded.count(), 3);

    let mut later = example_job("chain.yaml");
    later["spec"]["podTemplate"] = json!({"metadata": {"labels": {"team": "shop"}}});
    later["spec"]["sink"] = json!([{"plugin_name": "Console", "log.print.data": false}]);
    let later = namespace.submit(&later);
    later.reaches("Succeeded");
    let pod = later.pods().remove(0).object;
    let labels = &pod["metadata"]["labels"];
    assert_eq!([text(&labels["team"]), text(&labels["tier"])], ["shop", "batch"]);
    assert_eq!(
        pod["spec"]["containers"][0]["resources"]["limits"],
        json!({"cpu": "1500m", "memory": "300Mi"})
    );
    let logs = later.logs();
    assert_is_json(&logs);
    assert!(logs.contains(r#""threads":1,"memory_mib":300"#), "{logs}");
    assert_is_json(
        &of_operator("logs --tail=-1 -l app.kubernetes.io/name=seatunnel-operator").output(),
    );

    let (read, _) = copy.job.now().rows();
    assert_eq!(copy.job.until("further on", |job| job.rows().0 > read).restarts(), 0);
    assert_eq!(copy.job.pod_uids(), pods);
    assert!(copy.job.pods()[0].is_running());
}

#[test]
fn a_release_for_some_namespaces_works_there_with_roles_alone_and_ignores_the_rest() {
    let first = Namespace::alone();
    let (second, other) = (first.beside(), first.beside());
    let operators = new_operators(&[]);
    let release = Release::borrow();
    release.set(&format!("watchNamespaces={{{},{}}}", first.name, second.name));
    new_operators(&operators);

    let of_release = format!("-l app.kubernetes.io/instance={RELEASE}");
    let cluster_wide =
        kubectl().line("get clusterroles,clusterrolebindings -o name").line(&of_release);
    assert_eq!(cluster_wide.output(), "");

    let ignored = other.submit_example("config-map.yaml");
    other.apply(&schedule("rare"));
    let watched =
        [first.submit_example("config-map.yaml"), second.submit_example("two-pipelines.yaml")];
    second.apply(&schedule("rare"));
    for job in watched {
        job.reaches("Succeeded");
    }
    second
        .kubectl(&format!("wait stcj/rare --for condition=Ready --timeout {}s", PATIENCE.as_secs()))
        .output();

    for object in other.list("stj,stcj") {
        assert_eq!(object["status"], json!({"observedGeneration": -1}));
    }
    let log = of_operator("logs --tail=-1").line(&of_release).output();
    assert!(!log.to_lowercase().contains("forbidden"), "the operator lacks a right:\n{log}");

    drop(release);
    ignored.reaches("Succeeded");
}
