//! Servers that refuse, mislead or lack a command, and paths that lead elsewhere.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use seatunnel_api::*;
use seatunnel_test_servers::{Ftp, Server, Sftp};
use serde_json::{Value as Json, json};

use crate::harness::*;
use crate::mocks::{Bucket, Rules, ftp_relay};
use crate::stores::{Site, on_disk};

/// A site whose folder, which is given too, holds one file.
fn filled(site: Site, above: PathBuf) -> (Site, PathBuf) {
    let folder = above.join("out");
    fs::create_dir(&folder).unwrap();
    fs::write(folder.join("a.csv"), "1,a\n").unwrap();
    (site, folder)
}

fn ftp(rules: Rules) -> (Site, PathBuf) {
    let (server, (path, folder)) = (Ftp::shared(), Ftp::shared().new_folder());
    let mut site = on_disk("FtpFile", server, &path, folder.clone());
    site.options["port"] = ftp_relay(server.address(), rules).into();
    filled(site, folder)
}

fn sftp() -> (Site, PathBuf) {
    let folder = Sftp::shared().new_folder();
    filled(on_disk("SftpFile", Sftp::shared(), folder.to_str().unwrap(), folder.clone()), folder)
}

async fn write_one(options: Json) -> Result<(), Fault> {
    write_within(options, &[people(json!([[2, "b"]]))], 1 << 20).await
}

#[tokio::test]
async fn a_copy_that_s3_refuses_fails_the_commit() {
    let (_, options) = Bucket { is_write_only: true, ..Bucket::default() }.serve();
    assert_eq!(write_one(options).await.unwrap_err().code, Code::AccessDenied);
}

#[tokio::test]
async fn a_delete_that_fails_does_not_repeat_the_copy() {
    let (bucket, options) = Bucket { failing_deletes: 2, ..Bucket::default() }.serve();
    write_one(options).await.unwrap();
    let bucket = bucket.lock().unwrap();
    assert_eq!((bucket.copies, bucket.sizes.len()), (1, 1));
}

#[tokio::test]
async fn an_empty_object_does_not_hide_the_folder_of_its_name() {
    let sizes = [("out".into(), 0), ("out/a.csv".into(), 4)].into();
    let (_, options) = Bucket { sizes, ..Bucket::default() }.serve();
    let source = source(with(options, json!({"file_format_type": "csv", "schema": schema()})));
    let context = SplitContext::new([people(json!([])).table().clone()], 1);
    assert_eq!(source.splits(&context).await.unwrap().len(), 1);
}

#[tokio::test]
async fn a_listing_goes_on_at_the_page_that_failed() {
    let sizes = (0..5).map(|number| (format!("out/{number}.csv"), 4)).collect();
    let (_, options) = Bucket { sizes, lists_fitfully: true, ..Bucket::default() }.serve();
    let source = source(with(options, json!({"file_format_type": "csv", "schema": schema()})));
    let context = SplitContext::new([people(json!([])).table().clone()], 1);
    assert_eq!(source.splits(&context).await.unwrap().len(), 5);
}

#[tokio::test]
async fn a_bucket_that_is_busy_at_the_first_call_is_waited_for() {
    // The pauses after these add up to more than a server that never answered is given.
    let (bucket, options) = Bucket { failing_requests: 7, ..Bucket::default() }.serve();
    write_one(options).await.unwrap();
    assert_eq!(bucket.lock().unwrap().sizes.len(), 1);
}

#[tokio::test]
async fn a_refusal_of_size_is_not_taken_for_a_missing_file() {
    let (site, _) = ftp(&[("SIZE", "SIZE /none"), ("MLSD", "NONE")]);
    let fault = write_one(site.options.clone()).await.unwrap_err();
    assert!(fault.message.contains("refuses SIZE"), "{fault}");
    let refusal = site.refusal(json!({})).await;
    assert!(refusal.message.contains("a.csv") && refusal.message.contains("SIZE"), "{refusal}");
}

#[tokio::test]
async fn ftp_does_without_mlsd_or_mdtm() {
    for rules in [&[("MLSD", "NONE")], &[("MDTM", "NONE")]] {
        let (site, folder) = ftp(rules);
        fs::remove_file(folder.join("a.csv")).unwrap();
        site.round_trip().await;
    }
}

#[tokio::test]
async fn a_listing_that_is_cut_short_or_refused_is_a_lasting_error() {
    for rules in [
        &[("226", "226-Options: -a\r\n226 Output truncated to 10000 matches")],
        &[("226", "226 Transfer done (but failed to open directory).")],
        &[("227", "522 Data connections must be encrypted.")],
    ] {
        let refusal = ftp(rules).0.refusal(json!({})).await;
        let words = rules[0].1.rsplit('\n').next().unwrap();
        assert!(refusal.code == Code::Io && refusal.message.contains(words), "{refusal}");
    }
}

#[tokio::test]
async fn a_name_that_cannot_be_decoded_is_an_error() {
    let (site, folder) = sftp();
    fs::create_dir(folder.join(OsStr::from_bytes(b"caf\xe9"))).unwrap();
    let refusal = site.refusal(json!({})).await;
    assert!(refusal.message.contains("cannot decode the name"), "{refusal}");
}

#[tokio::test]
async fn emptying_removes_a_link_and_not_what_it_leads_to() {
    for (site, folder) in [ftp(&[]), sftp()] {
        let other = folder.with_file_name("other");
        fs::create_dir(&other).unwrap();
        fs::write(other.join("kept.csv"), "3,c\n").unwrap();
        for name in ["link", "a -> b"] {
            std::os::unix::fs::symlink("../other", folder.join(name)).unwrap();
        }
        write_one(with(site.replacing(), json!({"data_save_mode": "DROP_DATA"}))).await.unwrap();
        assert_eq!([tree(&other), (site.files)()], [["kept.csv"], ["rows_0.csv"]]);
    }
}

#[tokio::test]
async fn a_relative_path_does_not_get_past_the_guards_of_a_save_mode() {
    let context = context(&[people(json!([]))]);
    for (site, folder) in [ftp(&[]), sftp()] {
        let dropping =
            |path: &str| sink(site.with(json!({"path": path, "data_save_mode": "DROP_DATA"})));
        let relative = format!("{}/out", folder.parent().unwrap().file_name().unwrap().display());
        for path in [".", &format!("{relative}/.."), &format!("{relative}/../out")] {
            let found = dropping(path).inspect(&context).await.unwrap_err();
            assert_eq!(findings(&found), [(Code::SaveMode, "file.path")]);
        }
        let (source, sink) = (source(site.reading()), dropping(&relative));
        source.discover().await.unwrap();
        sink.inspect(&context).await.unwrap();
        assert_eq!(sink.places(&context)[0].name, source.places()[0].name);
    }
}

#[tokio::test]
async fn a_table_keeps_its_own_connection_options_or_is_told() {
    let (site, _) = sftp();
    let table = |name: &str, more| {
        with(with(site.reading(), json!({"schema": with(schema(), json!({"table": name}))})), more)
    };
    let stranger = json!({"host_key": "SHA256:other"});
    let tables = [table("a", json!({})), table("b", stranger)];
    let source = source(json!({"plugin_name": "SftpFile", "tables_configs": tables}));
    let found = source.discover().await.unwrap_err();
    assert!(found.to_string().contains("is not in `host_key`"), "{found}");

    let own =
        json!({"path": "/in", "file_format_type": "csv", "schema": schema(), "user": "other"});
    let mut node = Node::from(site.with(json!({"tables_configs": [own]})));
    node.locate("file".into());
    let (mut registry, mut context) =
        (Registry::new(), PluginContext::new(node.location.clone(), JobMode::Batch));
    seatunnel_connector_file::register(&mut registry);
    registry.find(PluginKind::Source, "SftpFile").unwrap().create(&node, &mut context).unwrap();
    assert!(context.warnings.iter().any(|one| one.message.starts_with("`user` has no effect")));
}
