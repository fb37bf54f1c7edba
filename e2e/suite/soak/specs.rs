//! The jobs. Every sink here promises each row once, or the same effect.

use seatunnel_test_servers::{Listener, USER};
use serde_json::{Value, json};

use super::servers::Servers;
use crate::harness::{SlowCopy, Volume, node};

pub(super) const BATCH_PODS: usize = 2;
/// For each of its pods.
pub(super) const BATCH_ROWS_PER_SECOND: u64 = 20;

/// A batch does not wait for a server that is away, and no job waits for room on a disk.
const RETRIES: u64 = 100;

fn env(mode: &str) -> Value {
    json!({"job.mode": mode, "checkpoint.interval": 2000, "job.retry.interval.seconds": 1})
}

/// A stream with the default number of retries, which prefers the node that gets lost.
fn stream(source: Value, sink: Value) -> Value {
    let second =
        json!({"key": "kubernetes.io/hostname", "operator": "In", "values": [node::SECOND]});
    let preferred = json!([{"weight": 100, "preference": {"matchExpressions": [second]}}]);
    let affinity = json!({"preferredDuringSchedulingIgnoredDuringExecution": preferred});
    json!({
        "env": env("STREAMING"), "source": [source], "sink": [sink],
        "podTemplate": {"spec": {"affinity": {"nodeAffinity": affinity}}},
    })
}

fn events(servers: &Servers, group: &str) -> Value {
    json!({
        "plugin_name": "Kafka", "bootstrap.servers": servers.kafka.servers(Listener::Plain),
        "topic": "events", "consumer.group": group, "start_mode": "earliest",
        "schema": {"fields": [{"id": "bigint"}, {"note": "string"}]},
    })
}

fn to_postgres(servers: &Servers, password: &Value, database: &str) -> Value {
    json!({
        "plugin_name": "Jdbc", "driver": "org.postgresql.Driver",
        "url": servers.postgres.url(database), "username": USER, "password": password,
        "generate_sink_sql": true, "database": database, "table": "public.${table_name}",
    })
}

pub(super) fn batch() -> Value {
    let mut spec = SlowCopy::batch();
    spec["maxPods"] = json!(BATCH_PODS);
    spec["env"] = env("BATCH");
    spec["env"]["parallelism"] = json!(BATCH_PODS);
    spec["env"]["read_limit.rows_per_second"] = json!(BATCH_ROWS_PER_SECOND);
    spec["env"]["job.retry.times"] = json!(RETRIES);
    spec
}

pub(super) fn cron(servers: &Servers, password: &Value) -> Value {
    let source = json!({
        "plugin_name": "Jdbc", "plugin_output": "orders", "driver": "com.mysql.cj.jdbc.Driver",
        "url": servers.mysql.url("shop"), "username": USER, "password": password,
        "table_path": "shop.orders", "cursor_column": "id",
    });
    let mut sink = to_postgres(servers, password, "archive");
    sink["is_exactly_once"] = json!(true);
    let mut spec = json!({"env": env("BATCH"), "source": [source], "sink": [sink]});
    // So that a run lasts long enough to meet faults.
    spec["env"]["read_limit.rows_per_second"] = json!(100);
    spec["env"]["job.retry.times"] = json!(RETRIES);
    json!({"schedule": "* * * * *", "jobTemplate": {"spec": spec}})
}

pub(super) fn relay(servers: &Servers) -> Value {
    let sink = json!({
        "plugin_name": "Kafka", "bootstrap.servers": servers.kafka.servers(Listener::Plain),
        "topic": "relayed", "semantics": "EXACTLY_ONCE",
    });
    stream(events(servers, "relay"), sink)
}

pub(super) fn lake(servers: &Servers) -> Value {
    let mut spec = stream(events(servers, "lake"), SlowCopy::sink("out"));
    spec["env"]["job.retry.times"] = json!(RETRIES);
    spec["podTemplate"] = Volume::pod_template();
    spec
}

pub(super) fn mysql_cdc(servers: &Servers, password: &Value) -> Value {
    let source = json!({
        "plugin_name": "MySQL-CDC", "url": servers.mysql.url("shop"),
        "username": USER, "password": password, "table-names": ["shop.items"],
    });
    stream(source, to_postgres(servers, password, "mirror"))
}

pub(super) fn postgres_cdc(servers: &Servers, password: &Value) -> Value {
    let source = json!({
        "plugin_name": "Postgres-CDC", "url": servers.postgres.url("postgres"),
        "username": USER, "password": password, "table-names": ["postgres.public.items"],
    });
    let sink = json!({
        "plugin_name": "Jdbc", "driver": "com.mysql.cj.jdbc.Driver",
        "url": servers.mysql.url("mirror"), "username": USER, "password": password,
        "generate_sink_sql": true, "database": "mirror", "table": "items",
    });
    stream(source, sink)
}
