//! The built-in sources and sinks in the conformance suite, but those that join in their own folder.
#![cfg(test)]

mod assert;
mod capture;
mod fake;
mod file;
mod file_stores;
mod http;
mod jdbc;
mod kafka;
mod kafka_jobs;

use std::fs;

use seatunnel_api::PluginKind::{self, Sink, Source};
use seatunnel_conformance::{Connector, Violation, check_sink, check_sinks, check_source};

use capture::Captured;
use file::Files;
use file_stores::{S3, Store, check_types};
use jdbc::{Mode, Tables};

fn connector(kind: PluginKind, name: &'static str, options: serde_json::Value) -> Connector {
    Connector { registry: seatunnel_plugins::registry(), kind, name, options }
}

/// Makes a test of each case, and lists the plugins that they are for.
///
/// Cases that need no server run on a paused clock.
macro_rules! cases {
    (
        alone { $($test:ident: $kind:ident $name:literal => $check:expr,)* }
        with_servers { $($live:ident: $($live_kind:ident)&+ $live_name:literal => $live_check:expr,)* }
    ) => {
        const JOINED: &[(PluginKind, &str)] = &[$(($kind, $name),)* $($(($live_kind, $live_name),)+)*];
        $(
            #[tokio::test(start_paused = true)]
            async fn $test() -> Result<(), Violation> {
                $check.await
            }
        )*
        $(
            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            async fn $live() -> Result<(), Violation> {
                $live_check.await
            }
        )*
    };
}

cases! {
    alone {
        assert_conforms: Sink "Assert" => check_sink(&assert::Rules),
        fake_source_conforms: Source "FakeSource" => check_source(&fake::Generated),
        csv_source_conforms: Source "LocalFile" => check_source(&Files::of("csv")),
        text_source_conforms: Source "LocalFile" => check_source(&Files::of("text").gzipped()),
        json_source_conforms: Source "LocalFile" => check_source(&Files::of("json").partitioned()),
        parquet_source_conforms: Source "LocalFile" => check_source(&Files::of("parquet")),
        watched_source_conforms: Source "LocalFile" => check_source(&Files::of("csv").watched()),
        csv_sink_conforms: Sink "LocalFile" => check_sink(&Files::of("csv").partitioned()),
        text_sink_conforms: Sink "LocalFile" => check_sink(&Files::of("text").with_fixed_names()),
        json_sink_conforms: Sink "LocalFile" => check_sink(&Files::of("json")),
        parquet_sink_conforms: Sink "LocalFile" => check_sink(&Files::of("parquet").partitioned()),
    }
    with_servers {
        jdbc_postgres_source_conforms: Source "Jdbc" => check_source(&Tables::postgres(Mode::Plain)),
        jdbc_postgres_exactly_once_conforms: Sink "Jdbc" => check_sink(&Tables::postgres(Mode::ExactlyOnce)),
        jdbc_postgres_upsert_conforms: Sink "Jdbc" => check_sink(&Tables::postgres(Mode::Upsert)),
        jdbc_postgres_plain_conforms: Sink "Jdbc" => check_sink(&Tables::postgres(Mode::Plain)),
        jdbc_postgres_outlasts_a_restart: Sink "Jdbc" => jdbc::check_postgres_restarts(),
        jdbc_mysql_source_conforms: Source "Jdbc" => check_source(&Tables::mysql(Mode::Plain)),
        jdbc_mysql_exactly_once_conforms: Sink "Jdbc" => check_sink(&Tables::mysql(Mode::ExactlyOnce)),
        jdbc_mysql_upsert_conforms: Sink "Jdbc" => check_sink(&Tables::mysql(Mode::Upsert)),
        jdbc_mysql_plain_conforms: Sink "Jdbc" => check_sink(&Tables::mysql(Mode::Plain)),
        jdbc_mysql_outlasts_a_restart: Sink "Jdbc" => jdbc::check_mysql_restarts(),
        jdbc_two_exactly_once_sinks_conform: Sink "Jdbc" =>
            check_sinks(&[&Tables::postgres(Mode::ExactlyOnce), &Tables::mysql(Mode::ExactlyOnce)]),
        postgres_snapshot_conforms: Source "Postgres-CDC" => check_source(&Captured::Postgres),
        mysql_snapshot_conforms: Source "MySQL-CDC" => check_source(&Captured::MySql),
        mysql_log_conforms: Source "MySQL-CDC" => check_source(&Captured::MySqlLog),
        s3_source_conforms: Source "S3File" => check_source(&Files::of("csv").on(S3)),
        s3_sink_conforms: Sink "S3File" => check_sink(&Files::of("csv").on(S3)),
        s3_outlasts_restarts: Sink "S3File" => file_stores::check_s3_restarts(),
        sftp_sink_conforms: Sink "SftpFile" => check_sink(&Files::of("text").with_fixed_names().on(Store::Sftp)),
        ftp_sink_conforms: Sink "FtpFile" => check_sink(&Files::of("csv").on(Store::Ftp)),
        sftp_keeps_every_type: Source & Sink "SftpFile" => check_types(Store::Sftp),
        ftp_keeps_every_type: Source & Sink "FtpFile" => check_types(Store::Ftp),
        oss_keeps_every_type: Source & Sink "OssFile" => check_types(Store::Objects("OssFile", None)),
        cos_keeps_every_type: Source & Sink "CosFile" => check_types(Store::Objects("CosFile", None)),
        obs_keeps_every_type: Source & Sink "ObsFile" => check_types(Store::Objects("ObsFile", None)),
        http_source_conforms: Source "Http" => check_source(&http::Pages),
        http_sink_conforms: Sink "Http" => check_sink(&http::Webhook),
        kafka_batch_source_conforms: Source "Kafka" => check_source(&kafka::Topics::shared()),
        kafka_stream_source_conforms: Source "Kafka" => check_source(&kafka::Topics::shared().streamed()),
        kafka_exactly_once_sink_conforms: Sink "Kafka" => check_sink(&kafka::Topics::shared()),
        kafka_at_least_once_sink_conforms: Sink "Kafka" => check_sink(&kafka::Topics::shared().at_least_once()),
        kafka_outlasts_restarts: Sink "Kafka" => kafka::check_restarts(),
    }
}

#[test]
fn every_source_and_sink_has_joined() {
    let folders = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../connectors")).unwrap();
    let own_cases: Vec<_> = folders
        .filter_map(|one| fs::read_to_string(one.unwrap().path().join("tests/conformance.rs")).ok())
        .collect();
    for plugin in seatunnel_plugins::registry().iter() {
        let (kind, name) = (plugin.kind, plugin.identifier);
        if kind == PluginKind::Transform || JOINED.contains(&(kind, name)) {
            continue;
        }
        let signs = [format!("{name:?}"), format!("check_{kind}(")];
        assert!(
            own_cases.iter().any(|case| signs.iter().all(|sign| case.contains(sign))),
            "no connector's tests/conformance.rs checks the {kind} `{name}`"
        );
    }
}
