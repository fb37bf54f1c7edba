//! The program against a scripted API server, for what a real one does not do on demand.
#![cfg(test)]

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::{Arc, Mutex};

use seatunnel_crds::Run;
use serde_json::{Value, json};

enum Reply {
    Whole(u16, String),
    /// This much of a longer body, and then the connection is dropped.
    Cut(String),
    /// The connection stays open, and nothing is said.
    Silence,
}

fn ok(body: &Value) -> Reply {
    Reply::Whole(200, format!("{body}\n"))
}

fn list(items: &[Value]) -> Reply {
    ok(&json!({"metadata": {"resourceVersion": "1"}, "items": items}))
}

fn refusal(code: u16, message: &str) -> Reply {
    Reply::Whole(code, json!({"status": "Failure", "code": code, "message": message}).to_string())
}

/// A job whose status is of its latest spec, with one condition that holds.
fn job(phase: &str, condition: &str) -> Value {
    let since = "2026-01-31T00:00:00Z";
    json!({
        "apiVersion": "seatunnel.dev/v1alpha1",
        "kind": "SeaTunnelJob",
        "metadata": {"name": "orders", "uid": "u1", "generation": 1, "resourceVersion": "1"},
        "spec": {},
        "status": {
            "observedGeneration": 1,
            "phase": phase,
            "run": Run::default(),
            "conditions": [{"type": condition, "status": "True", "reason": "", "message": "", "lastTransitionTime": since}],
        },
    })
}

/// Replies to a request line, such as `GET /path?query`, and its body.
type Script = dyn FnMut(&str, &str) -> Reply + Send;

fn serve(mut stream: TcpStream, script: &Mutex<Box<Script>>) -> Option<()> {
    let mut reader = BufReader::new(stream.try_clone().ok()?);
    let lines = reader.by_ref().lines().map_while(Result::ok);
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = String::new();
    reader.by_ref().take(length.unwrap_or(0)).read_to_string(&mut body).ok()?;
    let reply = script.lock().unwrap()(head.first()?.trim_end_matches(" HTTP/1.1"), &body);
    let (code, length, body) = match reply {
        Reply::Whole(code, body) => (code, body.len(), body),
        Reply::Cut(body) => (200, body.len() + 1000, body),
        Reply::Silence => return reader.read_to_end(&mut Vec::new()).ok().map(drop),
    };
    let head =
        format!("HTTP/1.1 {code} X\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n");
    stream.write_all((head + &body).as_bytes()).ok()
}

#[derive(Debug)]
struct Ended {
    code: i32,
    stdout: String,
    stderr: String,
}

impl Ended {
    #[track_caller]
    fn assert_fails(&self, code: i32, wanted: &str) {
        assert!(self.code == code && self.stderr.contains(wanted), "{self:?}");
    }
}

fn plugin(arguments: &str, script: impl FnMut(&str, &str) -> Reply + Send + 'static) -> Ended {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let server = format!("http://{}", listener.local_addr().unwrap());
    let script: Arc<Mutex<Box<Script>>> = Arc::new(Mutex::new(Box::new(script)));
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let script = script.clone();
            std::thread::spawn(move || serve(stream, &script));
        }
    });
    let context = |name| json!({"name": name, "context": {"cluster": "c", "namespace": name}});
    let config = json!({
        "clusters": [{"name": "c", "cluster": {"server": server}}],
        "contexts": [context("shop"), context("staging")],
        "current-context": "shop",
    });
    with_kubeconfig(arguments, &config.to_string())
}

fn with_kubeconfig(arguments: &str, text: &str) -> Ended {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_kubectl-seatunnel"));
    command.env_clear().args(arguments.split(' ')).arg("--kubeconfig").arg(file.path());
    let output = command.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|s| String::from_utf8(s).unwrap());
    Ended { code: output.status.code().unwrap(), stdout, stderr }
}

#[test]
fn a_missing_job_is_told_from_a_missing_crd() {
    let only_orders = |request: &str, _: &str| match request.ends_with("/ordres") {
        true => refusal(404, "not found"),
        false => list(&[job("Running", "Ready")]),
    };
    plugin("status ordres", only_orders).assert_fails(2, "did you mean `orders`?");
    plugin("status orders", |_, _| Reply::Whole(404, "404 page not found".to_owned()))
        .assert_fails(1, "does not know the kind SeaTunnelJob");
}

#[test]
fn the_namespace_is_the_flags_or_else_the_contexts() {
    for (flags, namespace) in [("", "shop"), (" --context staging", "staging"), (" -n web", "web")]
    {
        plugin(&format!("status stj/orders{flags}"), |request, _| refusal(403, request))
            .assert_fails(1, &format!("/namespaces/{namespace}/seatunneljobs/orders"));
    }
    plugin("status orders --context stagign", |_, _| Reply::Silence)
        .assert_fails(2, "did you mean `staging`?");
}

#[test]
fn a_malformed_kubeconfig_is_not_quoted() {
    let ended = with_kubeconfig("status orders", "users: [{token: hunter2");
    ended.assert_fails(2, "the kubeconfig is malformed");
    assert!(!ended.stderr.contains("hunter2"));
}

#[test]
fn a_cluster_that_does_not_serve_the_call_fails_it() {
    plugin("suspend orders", |_, _| Reply::Cut("{".to_owned())).assert_fails(1, "cannot reach");
    plugin("rerun orders", |_, _| refusal(401, "")).assert_fails(1, "log in");
    plugin("wait orders --timeout 1s", |_, _| Reply::Silence).assert_fails(1, "timed out");
    plugin("wait orders", |request, _| match request.contains("watch=true") {
        true => refusal(403, "cannot watch"),
        false if request.ends_with("/orders") => ok(&job("Running", "Reconciling")),
        false => list(&[job("Running", "Reconciling")]),
    })
    .assert_fails(1, "cannot watch\nhint: ask for a Role");
}

#[test]
fn a_wait_outlasts_dropped_and_expired_watches() {
    let expired = json!({"type": "ERROR", "object": {"status": "Failure", "code": 410}});
    let running = job("Running", "Reconciling");
    let mut replies = [
        ok(&running),
        list(std::slice::from_ref(&running)),
        Reply::Cut(r#"{"type": "MODI"#.to_owned()),
        refusal(500, "etcd has no leader"),
        list(&[running]),
        ok(&expired),
    ]
    .into_iter();
    let ended = plugin("wait orders", move |request, _| match replies.next() {
        Some(reply) => reply,
        None if request.contains("watch=true") => Reply::Silence,
        None => list(&[job("Succeeded", "Complete")]),
    });
    assert_eq!((ended.code, &*ended.stdout), (0, "orders is Succeeded: 0 rows read, 0 written\n"));
}

#[test]
fn a_wait_outlasts_the_denials_of_a_server_that_has_just_started() {
    let mut replies =
        [ok(&job("Running", "Reconciling")), refusal(403, "not yet"), refusal(403, "not yet")]
            .into_iter();
    let ended = plugin("wait orders", move |request, _| match replies.next() {
        Some(reply) => reply,
        None if request.contains("watch=true") => Reply::Silence,
        None => list(&[job("Succeeded", "Complete")]),
    });
    assert_eq!((ended.code, &*ended.stdout), (0, "orders is Succeeded: 0 rows read, 0 written\n"));
}

#[test]
fn another_job_of_the_same_name_does_not_satisfy_a_wait() {
    let mut successor = job("Succeeded", "Complete");
    successor["metadata"]["uid"] = json!("u2");
    plugin("wait orders", move |request, _| match request.ends_with("/orders") {
        true => ok(&job("Running", "Reconciling")),
        false => list(std::slice::from_ref(&successor)),
    })
    .assert_fails(1, "was deleted");
}

#[test]
fn a_rerun_that_loses_a_race_rises_above_the_winner() {
    let mut stored = job("Succeeded", "Complete");
    let ended = plugin("rerun orders", move |request, body| {
        let read = ok(&stored);
        if request.starts_with("GET") {
            stored["metadata"]["resourceVersion"] = json!("2");
            stored["spec"]["runNumber"] = json!(5);
            return read;
        }
        let patch: Value = serde_json::from_str(body).unwrap();
        let version = &patch["metadata"]["resourceVersion"];
        if version.is_null() || version == "2" { read } else { refusal(409, "modified") }
    });
    assert_eq!(ended.stdout, "orders runs again from nothing, with runNumber 6\n", "{ended:?}");
}

#[test]
fn a_dropped_log_goes_on_where_it_was_and_steers_no_terminal() {
    let state = json!({"terminated": {"exitCode": 0}});
    let pod = json!({
        "metadata": {"name": "orders-p1"},
        "status": {"containerStatuses": [{"name": "runtime", "state": state}]},
    });
    let first = "2026-01-31T00:00:07.1Z one\ttab\n";
    let ended = plugin("logs orders -f", move |request, _| match request {
        _ if request.contains("sinceTime=2026-01-31T00%3A00%3A07Z") => {
            Reply::Whole(200, format!("{first}2026-01-31T00:00:07.2Z two\x1b[2J\n"))
        }
        _ if request.contains("/log?") => Reply::Cut(format!("{first}2026-01-31T00:00:07.2Z tw")),
        _ if request.contains("/pods?") => list(std::slice::from_ref(&pod)),
        _ => ok(&job("Succeeded", "Complete")),
    });
    assert_eq!((ended.code, &*ended.stdout), (0, "one\ttab\ntwo\\u{1b}[2J\n"), "{ended:?}");
}
