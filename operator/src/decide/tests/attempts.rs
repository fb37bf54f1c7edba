//! Pods that fail, vanish or never start.

use seatunnel_api::Code;
use seatunnel_crds::Outcome;

use super::model::{ROWS, Stage, World};
use super::*;
use crate::decide::warning;

#[test]
fn a_crash_is_retried_after_the_interval_and_shows_until_a_checkpoint() {
    let mut world = World::new(&batch());
    world.progress().kill(0, "OOMKilled");
    assert_eq!(world.reconcile().summary(), "Pending: Validated Reconciling [OutOfMemory]");
    assert_eq!(world.observe().1.look_again.unwrap().as_secs(), 4);
    assert!(world.wait(2).reconcile().processes.is_empty());
    assert_eq!(world.wait(2).reconcile().processes.len(), 1);
    assert_eq!(
        world.until_stage(Stage::Save).summary(),
        "Running: Validated Reconciling [OutOfMemory]"
    );
    assert_eq!(world.progress().summary(), WORKING);
    assert_eq!((world.settle().rows(), world.status().pipelines[0].restarts), (vec![ROWS], 1));
    assert!(world.reasons().contains(&"OutOfMemory"));
}

#[test]
fn a_stream_outlasts_an_outage_with_longer_pauses_and_shows_its_lag() {
    let mut world = World::new(&streaming(&batch()));
    world.progress();
    for (lag, pause) in (100..).zip([3, 6, 12, 24, 48, 60, 60]) {
        world.find_server_away(0, lag).reconcile();
        assert_eq!(world.summary(), "Pending: Validated Reconciling [Unavailable]");
        assert!(world.wait(pause - 1).reconcile().processes.is_empty());
        assert_eq!(world.wait(2).reconcile().processes.len(), 1);
        world.until_stage(Stage::Read).reconcile();
        assert_eq!(world.status().progress.unwrap().counts.lag_records, Some(lag));
    }
    world.progress().find_server_away(0, 0).reconcile();
    assert_eq!(world.wait(4).reconcile().processes.len(), 1);
}

#[test]
fn an_outage_uses_up_the_retries_of_a_batch_and_of_a_stream_that_sets_them() {
    for job in [batch(), with_env("job.retry.times = 3", &streaming(&batch()))] {
        let mut world = World::new(&job);
        for _ in 0..4 {
            world.until_stage(Stage::Read).find_server_away(0, 0).reconcile().wait(5);
        }
        assert_eq!(world.settle().summary(), "Failed: Validated Stalled Failed [Unavailable]");
    }
}

#[test]
fn retries_run_out_unless_a_checkpoint_comes_between() {
    let job = with_env("job.retry.times = 1", &batch());
    let mut world = World::new(&job);
    for _ in 0..4 {
        world.progress().end(0, Outcome::Crashed);
    }
    // A refused edit must not bring more retries.
    world.edit(config(with_env("job.retry.times = 9", &flows(&["a"], "other"))));
    world.until_stage(Stage::Read).kill(0, "Error");
    assert_eq!(world.settle().summary(), "Failed: Stalled Failed [EditRefused PodFailed]");
    assert_eq!(world.edit(config(job)).edit(more_memory).settle().summary(), SUCCEEDED);
    assert_eq!(world.rows(), [ROWS]);
}

#[test]
fn deleted_and_cut_off_pods_are_replaced_at_once_and_for_free() {
    let mut world = World::new(&with_env("job.retry.times = 0", &batch()));
    for round in 0..24 {
        let old = world
            .until(|world| world.processes.last().is_some_and(|last| last.stage == Stage::Read))
            .processes
            .len()
            - 1;
        let pod = world.processes[old].pod.clone();
        match round % 3 {
            0 => world.delete_pod(&pod),
            1 => drop(world.pods.remove(&pod)),
            _ => drop(world.cut_off(old)),
        }
        assert_eq!(world.reconcile().processes.len(), old + 2);
    }
    assert_eq!((world.settle().summary(), world.rows()), (SUCCEEDED.to_owned(), vec![ROWS]));
    assert_eq!(world.status().pipelines[0].restarts, 24);
}

#[test]
fn a_readiness_gate_is_not_taken_for_a_lost_node() {
    let mut world = World::new(&batch());
    let gated = json!({"spec": {"readinessGates": [{"conditionType": "example.com/routed"}]}});
    world.edit(|spec| spec.pod_template = serde_json::from_value(gated).unwrap());
    assert_eq!(world.progress().cut_off(0).reconcile().processes.len(), 1);
}

#[test]
fn a_pod_that_keeps_being_evicted_with_no_checkpoint_fails_the_run_in_the_end() {
    let mut world = World::new(&batch());
    for _ in 0..11 {
        let pod = world.until_stage(Stage::Read).processes.remove(0).pod;
        world.set_pod_status(
            &pod,
            json!({"phase": "Failed", "reason": "Evicted", "message": "disk full"}),
        );
    }
    assert_eq!(world.settle().summary(), "Failed: Validated Stalled Failed [PodFailed]");
    assert!(world.status().diagnostics[0].message.ends_with("Evicted: disk full"));
}

#[test]
fn a_pod_that_its_node_turns_away_is_replaced_after_the_interval_and_for_free() {
    let mut world = World::new(&with_env("job.retry.times = 0", &batch()));
    for reason in ["OutOfcpu", "NodeShutdown", "Evicted"] {
        let pod = world.wait(4).reconcile().processes.remove(0).pod;
        world.set_pod_status(&pod, json!({"phase": "Failed", "reason": reason}));
        assert_eq!(world.reconcile().summary(), "Pending: Validated Reconciling []");
        assert!(world.processes.is_empty());
    }
    assert_eq!((world.settle().summary(), world.rows()), (SUCCEEDED.to_owned(), vec![ROWS]));
}

#[test]
fn a_final_failure_stops_the_other_pods_and_keeps_its_own() {
    let mut world = World::new(&batch());
    let failed = world.edit(|spec| spec.max_pods = Some(3)).progress().processes[1].pod.clone();
    assert_eq!(
        world.end(1, Outcome::Failed).settle().summary(),
        "Failed: Validated Stalled Failed [PodFailed]"
    );
    assert_eq!(world.pods.keys().collect::<Vec<_>>(), [&failed]);
    assert_eq!(
        world.edit(|spec| spec.run_number = Some(0)).wait(9999).reconcile().processes.len(),
        0
    );
}

#[test]
fn the_warnings_of_pods_show_once() {
    let mut world = World::new(&streaming(&batch()));
    world.edit(|spec| spec.max_pods = Some(2)).settle();
    for record in world.states.values_mut().flat_map(|state| &mut state.status) {
        record.diagnostics.push(warning(Code::Unfenced, "spec", "no table for epochs", "allow it"));
    }
    assert_eq!(world.reconcile().summary(), "Running: Validated Ready [Unfenced]");
}
