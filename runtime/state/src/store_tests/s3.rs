//! What can go wrong between a store and S3.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use object_store::ObjectStoreExt;
use object_store::aws::AmazonS3ConfigKey as Key;
use seatunnel_api::{Code, Fault};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpSocket};

use super::minio::{Minio, settings};
use super::relay::Mishap;
use super::{checkpoint, fails, head, owner, shard};
use crate::files::FileStore;
use crate::folder::{self, Folder, S3Settings, Swap, Version};
use crate::names::Name;
use crate::{MemoryStore, Offloaded, Slot, StateStore};

const URL: &str = "s3://state/job";

async fn claimed(server: &Minio) -> impl StateStore + use<> {
    let store = server.store(URL);
    store.claim(&Slot::Head, &owner(1)).await.unwrap();
    store.claim(&shard(1, 0), &owner(1)).await.unwrap();
    store
}

async fn claim_at(url: &str, settings: &S3Settings) -> Result<(), Fault> {
    FileStore::new(folder::open(url, settings)?).claim(&Slot::Head, &owner(1)).await.map(drop)
}

#[tokio::test]
async fn a_save_waits_for_a_server_that_restarts() {
    let server = Minio::start().await;
    let store = claimed(&server).await;
    let (slot, record) = (shard(1, 0), checkpoint(1, "during"));
    store.save(&Slot::Head, &head(1, 1)).await.unwrap();
    server.kill();
    tokio::join!(store.save(&slot, &record), server.resume()).0.unwrap();
    assert_eq!(store.load(&slot).await, Ok(Some(record)));
    assert_eq!(store.load(&Slot::Head).await, Ok(Some(head(1, 1))));
}

#[tokio::test]
async fn a_save_whose_reply_is_lost_is_never_called_superseded() {
    let server = Minio::start().await;
    let (store, slot) = (claimed(&server).await, shard(1, 0));
    let first = checkpoint(1, "first");
    server.relay.with(Mishap::LostReply, store.save(&slot, &first), async {}).await.unwrap();
    assert_eq!(store.load(&slot).await, Ok(Some(first)));

    let second = checkpoint(1, "second");
    let take_over = async {
        let seen = server.store(URL).claim(&slot, &owner(2)).await.unwrap();
        assert_eq!(seen.checkpoint, second.checkpoint);
    };
    let saved = server.relay.with(Mishap::LostReply, store.save(&slot, &second), take_over).await;
    fails(Code::Io, saved);
}

#[tokio::test]
async fn a_delayed_save_does_not_succeed_after_a_claim_or_a_sweep() {
    let server = Minio::start().await;
    let (store, next, slot) = (claimed(&server).await, server.store(URL), shard(1, 0));
    let take_over = async { drop(next.claim(&slot, &owner(2)).await.unwrap()) };
    let stale = checkpoint(1, "stale");
    let save = store.save(&slot, &stale);
    fails(Code::Superseded, server.relay.with(Mishap::DelayedRequest, save, take_over).await);
    assert_eq!(next.load(&slot).await.unwrap().unwrap().checkpoint, None);

    let deal_again = async {
        next.claim(&Slot::Head, &owner(3)).await.unwrap();
        next.claim(&slot, &owner(3)).await.unwrap();
        next.save(&Slot::Head, &head(3, 3)).await.unwrap();
        next.sweep(3).await.unwrap();
    };
    let stale = checkpoint(2, "stale");
    let save = store.save(&slot, &stale);
    let fault = server.relay.with(Mishap::DelayedRequest, save, deal_again).await.unwrap_err();
    assert_eq!(fault.code == Code::Superseded, next.load(&slot).await.unwrap().is_none());
}

#[tokio::test]
async fn a_missing_bucket_and_wrong_keys_are_told_apart_and_show_no_key() {
    let server = Minio::start().await;
    let missing = FileStore::new(server.folder("s3://missing/job"));
    let fault = fails(Code::Io, missing.load(&shard(1, 0)).await);
    assert!(fault.hint.unwrap().starts_with("create the bucket"));

    for (key, answer) in [
        (Key::AccessKeyId, "403 InvalidAccessKeyId"),
        (Key::SecretAccessKey, "403 SignatureDoesNotMatch"),
    ] {
        let mut settings = server.settings();
        settings.builder = settings.builder.with_config(key, "hush-hush");
        let fault = fails(Code::Io, claim_at(URL, &settings).await);
        let expected = format!("cannot read {URL}/seatunnel-head.state: the server answered");
        assert_eq!(fault.message, format!("{expected} {answer}"));
        assert!(!fault.transient);
    }
}

#[tokio::test]
async fn a_server_that_is_down_is_given_up_on() {
    let closed = TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let endpoint = format!("http://{}", closed.local_addr().unwrap());
    let settings = settings(&endpoint, "hush", Duration::from_millis(100));
    let fault = fails(Code::Io, claim_at(URL, &settings).await);
    assert!(fault.transient && fault.message.contains("Connection refused"), "{fault}");
    assert!(!fault.message.contains(seatunnel_test_servers::USER));
}

/// A folder on a server that answers with this error, and then with a success.
async fn failing_once(status: u16, code: &str) -> Arc<dyn Folder> {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let endpoint = format!("http://{}", listener.local_addr().unwrap());
    let answers = [
        (status, format!("<Error><Code>{code}</Code></Error>")),
        (200, "<DeleteResult><Deleted><Key>k</Key></Deleted></DeleteResult>".to_owned()),
    ];
    tokio::spawn(async move {
        for (status, body) in answers {
            let (mut client, _) = listener.accept().await.unwrap();
            client.read_u8().await.unwrap();
            let start = format!("HTTP/1.1 {status} -\r\nconnection: close\r\netag: \"1\"");
            let reply = format!("{start}\r\ncontent-length: {}\r\n\r\n{body}", body.len());
            client.write_all(reply.as_bytes()).await.unwrap();
            let _ = client.read_to_end(&mut Vec::new()).await;
        }
    });
    folder::open(URL, &settings(&endpoint, "secret", Duration::from_secs(30))).unwrap()
}

#[tokio::test]
async fn a_passing_error_is_known_by_its_code_whatever_the_status() {
    let names = [Name::Record(Slot::Head)];
    failing_once(400, "RequestTimeout").await.add(&names[0], b"bytes").await.unwrap();
    for code in ["SlowDown", "InternalError"] {
        failing_once(200, code).await.remove(&names).await.unwrap();
    }
}

#[test]
fn a_bad_setting_is_named_and_not_repeated() {
    for (key, value, named) in [
        (Key::AccessKeyId, "hush\n", "AWS_ACCESS_KEY_ID"),
        (Key::SecretAccessKey, "hush\n", "AWS_SECRET_ACCESS_KEY"),
        (Key::Token, "hush\r", "AWS_SESSION_TOKEN"),
        (Key::Region, "hush 1", "AWS_REGION"),
        (Key::Endpoint, "hush:9000", "AWS_ENDPOINT_URL"),
        (Key::Endpoint, "http://a:hush@127.0.0.1", "AWS_ENDPOINT_URL"),
        (Key::S3Endpoint, "http://127.0.0.1:hush", "AWS_ENDPOINT_URL"),
        ("aws_allow_http".parse().unwrap(), "false", "AWS_ALLOW_HTTP"),
    ] {
        let mut settings = settings("http://127.0.0.1", "secret", Duration::ZERO);
        settings.builder = settings.builder.with_config(key, value);
        let fault = fails(Code::InvalidOption, folder::open(URL, &settings).map(drop));
        let shown = format!("{fault:?}");
        assert!(shown.contains(named) && !shown.contains("hush"), "{shown}");
    }
}

#[tokio::test]
async fn emptying_a_prefix_leaves_all_that_is_not_its_state() {
    let server = Minio::start().await;
    claimed(&server).await;
    let inner = Arc::new(MemoryStore::default());
    let offloaded = Offloaded::with_settings(inner, Some(URL), server.settings()).unwrap();
    offloaded.claim(&shard(1, 0), &owner(1)).await.unwrap();
    offloaded.save(&shard(1, 0), &checkpoint(1, "bulk")).await.unwrap();
    let client = server.settings().builder.with_bucket_name("state").build().unwrap();
    let foreign = ["job/notes", "job/inner/seatunnel-head.state", "job2/seatunnel-head.state"];
    for key in foreign {
        client.put(&key.into(), "mine".into()).await.unwrap();
    }

    let folder = server.folder(URL);
    assert_eq!(folder.list().await.unwrap().len(), 3);
    for _ in 0..2 {
        crate::object::empty(&*folder).await.unwrap();
        assert_eq!(folder.list().await, Ok(Vec::new()));
    }
    for key in foreign {
        client.head(&key.into()).await.unwrap();
    }
}

/// A server that takes every write, whatever its condition.
struct Careless;

#[async_trait]
impl Folder for Careless {
    fn place(&self, name: &Name) -> String {
        name.to_string()
    }

    async fn list(&self) -> Result<Vec<Name>, Fault> {
        Ok(Vec::new())
    }

    async fn read(&self, _: &Name) -> Result<Option<(Vec<u8>, Version)>, Fault> {
        Ok(None)
    }

    async fn swap(&self, _: &Name, _: Option<&Version>, _: &[u8]) -> Result<Swap, Fault> {
        Ok(Swap::Done)
    }

    async fn add(&self, _: &Name, _: &[u8]) -> Result<(), Fault> {
        Ok(())
    }

    async fn remove(&self, _: &[Name]) -> Result<(), Fault> {
        Ok(())
    }
}

#[tokio::test]
async fn a_server_that_ignores_conditions_is_refused() {
    let claim = FileStore::new(Arc::new(Careless)).claim(&Slot::Head, &owner(1)).await;
    assert!(fails(Code::Io, claim).message.contains("ignores the conditions"));
}
