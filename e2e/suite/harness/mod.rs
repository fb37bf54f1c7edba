//! What the tests share: programs to run, namespaces, jobs, pods, nodes, volumes and the operator's release.

pub(crate) mod api_server;
pub(crate) mod argocd;
pub(crate) mod chart;
pub(crate) mod cron_job;
mod job;

mod namespace;
pub(crate) mod node;
pub(crate) mod operator;
mod plugin;
mod pod;
mod programs;
mod servers;
mod slow_copy;
mod volume;
mod watch;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub(crate) use job::{Job, Snapshot, manifest};

pub(crate) use namespace::Namespace;
pub(crate) use plugin::Plugin;
pub(crate) use pod::{Kill, Pod};
pub(crate) use programs::{Call, cluster_setting, duckdb, helm, kubectl, seatunnel, tool};
use serde::Deserialize;
use serde_json::{Value, json};
pub(crate) use servers::{password_in, s3_environment, serve, serve_with, story_rows};
pub(crate) use slow_copy::{SlowCopy, ids};
pub(crate) use volume::Volume;
pub(crate) use watch::Watch;

/// The bound on every wait. A passing test comes nowhere near it, even on a busy machine.
pub(crate) const PATIENCE: Duration = Duration::from_secs(180);

/// A path in the repository.
pub(crate) fn repository(path: &str) -> PathBuf {
    // Checkouts share a target folder, so this test may have been compiled in another.
    let package = std::env::var("CARGO_MANIFEST_DIR");
    Path::new(package.as_deref().unwrap_or(env!("CARGO_MANIFEST_DIR"))).join("..").join(path)
}

pub(crate) fn yaml(text: &str) -> Value {
    serde_yaml::from_str(text).unwrap_or_else(|error| panic!("{error} in:\n{text}"))
}

pub(crate) fn yaml_file(path: impl AsRef<Path>) -> Value {
    yaml(&std::fs::read_to_string(path).unwrap())
}

/// The objects in a stream of YAML documents.
pub(crate) fn documents(text: &str) -> Vec<Value> {
    let all = serde_yaml::Deserializer::from_str(text).map(|one| Value::deserialize(one).unwrap());
    all.filter(|object| !object.is_null()).collect()
}

/// A valid `SeaTunnelCronJob` that is due only on a leap day.
pub(crate) fn schedule(name: &str) -> Value {
    let template = json!({"spec": example_job("chain.yaml")["spec"]});
    let mut schedule = manifest(name, &json!({"schedule": "0 0 29 2 *", "jobTemplate": template}));
    schedule["kind"] = json!("SeaTunnelCronJob");
    schedule
}

/// The `SeaTunnelJob` in a file of `examples/`.
pub(crate) fn example_job(file: &str) -> Value {
    let text = std::fs::read_to_string(repository("examples").join(file)).unwrap();
    documents(&text)
        .into_iter()
        .find(|object| object["kind"] == "SeaTunnelJob")
        .unwrap_or_else(|| panic!("{file} holds no job"))
}

/// The items of a JSON array. Kubernetes leaves an empty one out.
pub(crate) fn items(array: &Value) -> &[Value] {
    array.as_array().map_or(&[], Vec::as_slice)
}

#[track_caller]
pub(crate) fn text(string: &Value) -> &str {
    string.as_str().unwrap_or_else(|| panic!("expected a string, found {string}"))
}

#[track_caller]
pub(crate) fn assert_mentions(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "expected {wanted:?} in:\n{text}");
}

/// Prints what a test measured, even if it passes: `println!` would be captured.
pub(crate) fn show(figures: &str) {
    let _ = writeln!(std::io::stderr(), "{figures}");
}

/// Polls until `check` holds. For a job's status, [`Job::until`] is cheaper and misses nothing.
#[track_caller]
pub(crate) fn eventually(what: &str, mut check: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !check() {
        assert!(Instant::now() < deadline, "timed out waiting until {what}");
        std::thread::sleep(Duration::from_secs(1));
    }
}
