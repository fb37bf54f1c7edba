//! State that outlives its job, changes hands, is lost, or is cleaned up.

use kube::ResourceExt;
use seatunnel_crds::SeaTunnelState;

use super::model::{ROWS, World};
use super::*;

const LOST: &str = "Failed: Validated Stalled Failed [StateLost]";

fn retained(job: &str) -> World {
    let mut world = World::new(job);
    world.edit(state(json!({"name": "kept", "deletionPolicy": "Retain"})));
    world
}

/// A deleted batch with state in a bucket, whose pods have stopped.
fn deleted_with_url() -> World {
    let mut world = World::new(&batch());
    world.edit(state(json!({"url": "s3://bucket/all/"}))).progress().delete().reconcile();
    assert_eq!(world.pods.len(), 1);
    world
}

fn clean_up_pod(world: &mut World) -> String {
    let is_clean_up = |name: &&String| name.contains("clean-up");
    let world = world.until(|world| world.pods.keys().any(|name| is_clean_up(&name)));
    assert!(world.processes.is_empty());
    world.pods.keys().find(is_clean_up).unwrap().clone()
}

#[test]
fn the_policy_decides_whether_state_outlives_its_job() {
    for (job, policy, left) in [
        (batch(), None, 0),
        (batch(), Some("Retain"), 2),
        (streaming(&batch()), None, 2),
        (streaming(&batch()), Some("Delete"), 0),
    ] {
        let mut world = World::new(&job);
        world.progress().edit(state(json!({"deletionPolicy": policy}))).reconcile();
        assert!(!world.delete().exists);
        assert_eq!(world.tick().tick().tick().states.len(), left);
    }
}

#[test]
fn a_new_job_takes_up_a_retained_run_once_the_old_pods_have_stopped() {
    let mut world = retained(&batch());
    let run = world.progress().run().id;
    assert_eq!(world.delete().create("successor").reconcile().processes.len(), 1);
    assert_eq!((world.run().id, world.written()), (run, 1));
    assert_eq!((world.settle().summary(), world.rows()), (SUCCEEDED.to_owned(), vec![ROWS]));
    assert_eq!(world.states["kept"].spec.job, "successor");
}

#[test]
fn a_new_job_finds_a_retained_batch_finished_and_moves_nothing() {
    let mut world = retained(&batch());
    assert_eq!(world.settle().delete().tick().create("orders").reconcile().summary(), SUCCEEDED);
    assert_eq!((world.written(), world.settle().pods.len()), (6, 0));
    assert_eq!(world.edit(|spec| spec.run_number = Some(1)).settle().rows(), [ROWS, ROWS]);
}

#[test]
fn a_new_job_that_does_not_fit_a_retained_run_leaves_it_alone() {
    let mut world = retained(&streaming(&batch()));
    let states = world.settle().delete().tick().settle().states.clone();
    world.create("orders").edit(config(streaming(&flows(&["a"], "other"))));
    assert_eq!(world.settle().summary(), "Invalid: Stalled [EditRefused]");
    assert_eq!(world.states, states);
    assert_eq!(world.edit(|spec| spec.run_number = Some(1)).settle().rows(), [ROWS, ROWS]);
}

#[test]
fn a_state_in_use_is_an_error_that_clears_when_its_job_is_gone() {
    let mut world = retained(&streaming(&batch()));
    let (states, pods) = (world.settle().states.clone(), world.pods.clone());
    assert_eq!(world.create("rival").reconcile().summary(), "Invalid: Stalled [StateInUse]");
    assert!(world.states == states && world.pods == pods && world.observe().1.look_again.is_some());
    world.others.clear();
    assert_eq!((world.settle().summary(), world.rows()), (STREAMING.to_owned(), vec![ROWS]));
}

#[test]
fn a_state_that_is_going_with_its_job_is_waited_out() {
    let mut world = World::new(&batch());
    world.settle().delete().create("orders");
    assert_eq!(world.reconcile().summary(), "Pending: Validated Reconciling [StateInUse]");
    assert_eq!(world.settle().rows(), [ROWS, ROWS]);
}

#[test]
fn another_state_name_takes_a_higher_run_number_and_frees_the_old() {
    let mut world = retained(&streaming(&batch()));
    world.settle().edit(state(json!({"name": "fresh"}))).edit(|spec| spec.run_number = Some(1));
    assert_eq!((world.settle().run().state, world.rows()), ("fresh".to_owned(), vec![ROWS, ROWS]));
    world.create("heir").edit(state(json!({"name": "kept"}))).edit(|spec| spec.run_number = None);
    assert_eq!((world.settle().summary(), world.rows()), (STREAMING.to_owned(), vec![ROWS, ROWS]));
}

#[test]
fn damaged_state_is_never_a_fresh_start_until_the_run_number_rises() {
    fn shard(world: &mut World) -> &mut SeaTunnelState {
        world.states.values_mut().last().unwrap()
    }
    let damages: [fn(&mut World); 6] = [
        |world| drop(world.states.remove("kept")),
        |world| drop(world.states.pop_last()),
        |world| shard(world).status = None,
        |world| shard(world).status.as_mut().unwrap().format_version = 2,
        |world| world.states.get_mut("kept").unwrap().status.as_mut().unwrap().format_version = 2,
        |world| {
            let head = world.states.get_mut("kept").unwrap().status.as_mut().unwrap();
            head.deal.as_mut().unwrap().plan.truncate(20);
        },
    ];
    for (damage, recreated) in
        damages.into_iter().flat_map(|damage| [(damage, false), (damage, true)])
    {
        let mut world = retained(&batch());
        damage(world.progress().kill(0, "Error"));
        assert_eq!(world.settle().summary(), LOST);
        assert_eq!(
            world.edit(more_memory).settle().summary(),
            "Failed: Stalled Failed [EditRefused StateLost]"
        );
        if recreated && world.states.contains_key("kept") {
            assert_eq!(
                world.delete().create("orders").settle().summary(),
                "Failed: Stalled Failed [StateLost]"
            );
        }
        assert_eq!(world.edit(|spec| spec.run_number = Some(1)).settle().summary(), SUCCEEDED);
        assert_eq!((world.rows(), world.states.len()), (vec![1, ROWS], 2));
    }
}

#[test]
fn an_edit_resumes_a_run_whose_state_can_be_read_again() {
    fn set_format(world: &mut World, version: i32) {
        world.states.get_mut("kept").unwrap().status.as_mut().unwrap().format_version = version;
    }
    let mut world = retained(&batch());
    set_format(world.progress().kill(0, "Error"), 2);
    assert_eq!(world.settle().summary(), LOST);
    set_format(&mut world, 1);
    assert_eq!(world.settle().summary(), LOST);
    assert_eq!(world.edit(more_memory).settle().summary(), SUCCEEDED);
    assert_eq!(world.rows(), vec![ROWS]);
}

#[test]
fn only_state_to_delete_outside_the_cluster_brings_a_finalizer() {
    let mut world = World::new(&streaming(&batch()));
    for (url, policy, finalizers) in
        [("s3://a", "Retain", 0), ("s3://a", "Delete", 1), ("", "Delete", 0)]
    {
        world.edit(state(json!({"url": url, "deletionPolicy": policy}))).settle();
        assert_eq!(world.job.finalizers().len(), finalizers);
    }
}

#[test]
fn a_deleted_job_stops_its_pods_cleans_up_and_leaves_nothing() {
    let mut world = deleted_with_url();
    let name = clean_up_pod(&mut world);
    let pod = &world.pods[&name];
    let arguments = pod.spec.as_ref().unwrap().containers[0].args.clone().unwrap();
    assert_eq!(arguments, ["clean-up", "--url", "s3://bucket/all/shop/orders"]);
    assert!(pod.owner_references().is_empty() && world.exists);
    world.set_container(&name, json!({"terminated": {"exitCode": 0}}));
    world.reconcile().tick().tick();
    assert!(!world.exists && world.pods.is_empty() && world.states.is_empty());
    assert!(!world.reasons().contains(&"StateRemains"));
}

#[test]
fn a_clean_up_that_cannot_finish_names_what_remains_and_lets_go() {
    type Ending = fn(&mut World);
    let endings: [(Ending, &str); 4] = [
        (
            |world| {
                let pod = clean_up_pod(world);
                world.set_container(
                    &pod,
                    json!({"terminated": {"exitCode": 1, "message": "access denied"}}),
                );
            },
            "access denied",
        ),
        (
            |world| {
                clean_up_pod(world);
                assert!(world.wait(120).reconcile().exists);
                world.wait(1);
            },
            "120 seconds",
        ),
        (
            |world| world.forbidden = Some(("Pod", "the namespace is being terminated")),
            "terminated",
        ),
        (|world| world.wait(121).forbidden = Some(("Pod", "exceeded quota")), "quota"),
    ];
    for (ending, cause) in endings {
        let mut world = deleted_with_url();
        ending(&mut world);
        world.tick().reconcile().tick();
        let notice = world.notices.last().unwrap();
        assert!(!world.exists && world.pods.is_empty(), "{cause}");
        assert!(
            notice.message.contains("s3://bucket/all/shop/orders")
                && notice.message.contains(cause)
        );
    }
}
