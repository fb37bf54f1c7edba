use k8s_openapi::api::core::v1::Pod;
use seatunnel_api::Diagnostics;
use serde_json::{Value, json};

use super::*;

fn pod(name: &str, template: Value) -> Pod {
    let job =
        SeaTunnelJob::new(name, serde_json::from_value(json!({"podTemplate": template})).unwrap());
    let theirs = read_template(&job.spec, &mut Diagnostics::new()).unwrap();
    let (id, image, state) = ("0123456789".to_owned(), "ours".to_owned(), name.to_owned());
    let run = Run { id, image, state, deal: 7, ..Run::default() };
    let image = RuntimeImage {
        name: "newer".to_owned(),
        pull_policy: "Never".to_owned(),
        ..RuntimeImage::default()
    };
    let objects = DealObjects { job: &job, run: &run, first: &head(&job, name, false) };
    let attempt =
        Attempt { place: Place { pipeline: 500, index: 2 }, epoch: 123_456_789_012, spread: true };
    objects.pod(objects.template(&image, &theirs, &[]).template.unwrap(), attempt)
}

#[test]
fn a_template_adds_to_our_pod_and_cannot_take_its_labels() {
    let pod = pod(
        "orders",
        json!({
            "metadata": {"labels": {"team": "data", "seatunnel.dev/run": "theirs"}},
            "spec": {
                "serviceAccountName": "loader",
                "volumes": [{"name": "data", "emptyDir": {}}],
                "containers": [{"name": "runtime", "volumeMounts": [{"name": "data", "mountPath": "/data"}]}],
            },
        }),
    );
    assert_eq!((&*pod.labels()["team"], &*pod.labels()[RUN_LABEL]), ("data", "0123456789"));
    let spec = pod.spec.unwrap();
    assert_eq!(
        (spec.service_account_name.as_deref(), spec.volumes.unwrap().len()),
        (Some("loader"), 3)
    );
    let [container] = &spec.containers[..] else { panic!("{:?}", spec.containers) };
    assert_eq!(
        (container.image.as_deref(), container.volume_mounts.as_ref().unwrap().len()),
        (Some("ours"), 3)
    );
    assert_eq!(
        container.args.as_ref().unwrap().join(" "),
        "pod --state orders-0123456789-d7-p500-2 --attempt 123456789012"
    );
}

#[test]
fn long_names_fit_a_host_name_and_labels_and_stay_apart() {
    let name = format!("{}.{}", "a".repeat(33), "b".repeat(200));
    let pod = pod(&name, json!({}));
    assert_eq!(pod.name_any(), format!("{}-0123456789-p500-123456789012", "a".repeat(33)));
    assert!(pod.labels().values().all(|value| value.len() <= 63));
    assert_eq!(pod.annotations()[JOB_LABEL], name);
    assert_ne!(state_label(&name), state_label(&format!("{name}c")));
}

#[test]
fn pods_spread_and_leave_a_lost_node_unless_the_template_says_otherwise() {
    let placement = |template| {
        let spec = pod("orders", template).spec.unwrap();
        let spread = spec.topology_spread_constraints.unwrap().into_iter();
        let seconds = spec.tolerations.unwrap().into_iter().map(|one| one.toleration_seconds);
        (spread.map(|one| one.when_unsatisfiable).collect::<String>(), seconds.collect::<Vec<_>>())
    };
    assert_eq!(placement(json!({})), ("ScheduleAnyway".to_owned(), vec![Some(30), Some(30)]));
    let theirs = json!({"spec": {
        "tolerations": [{"key": "node.kubernetes.io/unreachable", "operator": "Exists"}],
        "topologySpreadConstraints": [{"maxSkew": 1, "topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "DoNotSchedule"}],
    }});
    assert_eq!(placement(theirs), ("DoNotSchedule".to_owned(), vec![None, Some(30)]));
}

#[test]
fn a_resource_of_the_whole_pod_takes_no_default() {
    let resources = |containers: Value| {
        let spec = json!({"resources": {"limits": {"memory": "4Gi"}}, "containers": containers});
        let spec = pod("orders", json!({"spec": spec})).spec.unwrap();
        json!(spec.containers[0].resources)
    };
    assert_eq!(resources(json!([])), json!({"requests": {"cpu": "100m"}, "limits": {}}));
    let own = json!({"limits": {"memory": "1Gi"}});
    assert_eq!(resources(json!([{"name": "runtime", "resources": own}])), own);
}

#[test]
fn a_pod_names_no_user_or_group_where_the_cluster_assigns_them() {
    let job = SeaTunnelJob::new("orders", serde_json::from_value(json!({})).unwrap());
    let mut image = RuntimeImage::default();
    for (assigned, id) in [(false, Some(65532)), (true, None)] {
        image.defaults.assigned_ids = assigned;
        let template = CleanUp::bare_template(&job, &image, &Default::default());
        let context = template.spec.unwrap().security_context.unwrap();
        assert_eq!([context.run_as_user, context.run_as_group, context.fs_group], [id; 3]);
        assert_eq!(context.run_as_non_root, Some(true));
    }
}

#[test]
fn the_deprecated_field_names_the_account_unless_the_other_does() {
    let account = |spec: Value| {
        pod("orders", json!({"spec": spec})).spec.unwrap().service_account_name.unwrap()
    };
    assert_eq!(account(json!({"serviceAccount": "old"})), "old");
    assert_eq!(account(json!({"serviceAccount": "old", "serviceAccountName": "new"})), "new");
    assert_eq!(account(json!({"serviceAccountName": ""})), account(json!({})));
}
