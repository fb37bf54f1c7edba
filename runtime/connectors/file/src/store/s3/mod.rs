//! S3, and the stores that speak its protocol.
//!
//! `object_store` finds the credentials and signs. The requests are made here, since that crate
//! uploads from memory only, and cannot name folder markers or keys with odd characters.

mod client;
mod clouds;
mod options;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use chrono::DateTime;
use percent_encoding::percent_decode_str;
use reqwest::Method;
use reqwest::header::{CONTENT_LENGTH, ETAG, HeaderMap, LAST_MODIFIED};
use seatunnel_api::{Code, Fault};
use serde::Deserialize;

use super::server::{Child, Server};
use super::spool::Parked;
use super::{Entry, Kind, Stat};
use client::{Bucket, Request, encoded};
pub(crate) use clouds::{CosOptions, OssOptions};
pub(crate) use options::S3Options;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Page {
    #[serde(default)]
    contents: Vec<Object>,
    is_truncated: bool,
    next_continuation_token: Option<String>,
    encoding_type: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Object {
    key: String,
    size: u64,
    last_modified: String,
    #[serde(default)]
    e_tag: String,
}

/// Replies give the time in whole seconds, and listings more finely.
fn stat(size: u64, seconds: Option<i64>, tag: &str) -> Stat {
    let tag = crc32fast::hash(tag.trim_matches('"').to_ascii_lowercase().as_bytes());
    Stat { size, modified: seconds.unwrap_or(0).saturating_mul(1_000_000), tag }
}

fn stat_of(headers: &HeaderMap) -> Stat {
    let text = |name| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let modified = DateTime::parse_from_rfc2822(text(LAST_MODIFIED)).ok();
    let size = text(CONTENT_LENGTH).parse().unwrap_or(0);
    stat(size, modified.map(|at| at.timestamp()), text(ETAG))
}

fn key(path: &str) -> &str {
    path.strip_prefix('/').unwrap_or(path)
}

fn prefix(folder: &str) -> String {
    if key(folder).is_empty() {
        String::new()
    } else {
        format!("{}/", key(folder).trim_end_matches('/'))
    }
}

impl Bucket {
    async fn page(&self, prefix: &str, more: &[(&'static str, &str)]) -> Result<Page, Fault> {
        let query =
            [&[("list-type", "2"), ("encoding-type", "url"), ("prefix", prefix)], more].concat();
        let request = Request { query: &query, ..Request::new("list", Method::GET, prefix) };
        let reply = self.text(self.send(&request).await?.ok()?).await?;
        let mut page: Page = quick_xml::de::from_str(&reply).map_err(|_| {
            Fault::new(
                Code::InvalidOption,
                format!("the server of {} does not list as S3 does", self.url),
            )
            .hint("check the endpoint: it must be the S3 API, without the bucket's name")
        })?;
        for object in
            page.contents.iter_mut().filter(|_| page.encoding_type.as_deref() == Some("url"))
        {
            object.key =
                percent_decode_str(&object.key.replace('+', " ")).decode_utf8_lossy().into_owned();
        }
        Ok(page)
    }
}

impl Server for Bucket {
    const WIDTH: usize = 32;
    /// What one request can put or copy.
    const LIMITS: (u64, usize) = (5 << 30, 1024);
    const HOLDS_OBJECTS: bool = true;

    fn url(&self) -> &str {
        &self.url
    }

    fn has_replied(&self) -> bool {
        self.has_replied.load(Relaxed)
    }

    async fn kind(&self, path: &str) -> Result<Kind, Fault> {
        let mut object = Ok(Kind::Missing);
        if !key(path).is_empty() {
            let answer = self.send(&Request::new("look at", Method::HEAD, key(path))).await?;
            if answer.status != 404 {
                object = answer.ok().map(|reply| Kind::File(stat_of(reply.headers())));
            }
        }
        // Some tools mark a folder with an empty object of its name. And a refusal of HEAD gives no
        // reason, while that of a listing does.
        match &object {
            Ok(Kind::File(stat)) if stat.size > 0 => return object,
            Err(fault) if fault.code == Code::Unavailable => return object,
            _ => {}
        }
        let page = self.page(&prefix(path), &[("max-keys", "1")]).await?;
        if key(path).is_empty() || page.is_truncated || !page.contents.is_empty() {
            return Ok(Kind::Folder);
        }
        let Err(refusal) = object else { return object };
        // An account that is confined to `out/*` is refused `out` itself, whether or not it exists.
        match self.page(key(path), &[("max-keys", "1")]).await {
            Ok(page) if page.contents.iter().any(|one| one.key == key(path)) => Err(refusal),
            Err(fault) if fault.code != Code::AccessDenied => Err(fault),
            _ => Ok(Kind::Missing),
        }
    }

    async fn children(
        &self,
        folder: &str,
        deep: bool,
        token: &mut Option<String>,
    ) -> Result<Option<Vec<Child>>, Fault> {
        let (prefix, mut children, asked) = (prefix(folder), Vec::new(), token.take());
        let more = [
            (!deep).then_some(("delimiter", "/")),
            asked.as_deref().map(|asked| ("continuation-token", asked)),
        ];
        let page = self.page(&prefix, &more.into_iter().flatten().collect::<Vec<_>>()).await?;
        for Object { key, size, last_modified, e_tag } in page.contents {
            let Some(name) = key.strip_prefix(&prefix).filter(|name| !name.is_empty()) else {
                continue;
            };
            let seconds =
                DateTime::parse_from_rfc3339(&last_modified).ok().map(|at| at.timestamp());
            // Hadoop and the consoles mark a folder with an object whose key ends in a slash.
            children.push(match name.strip_suffix('/') {
                Some(name) => Child { name: name.to_owned(), kind: Some(Kind::Folder) },
                None => Child {
                    name: name.to_owned(),
                    kind: Some(Kind::File(stat(size, seconds, &e_tag))),
                },
            });
        }
        match page.next_continuation_token.filter(|next| Some(next) != asked.as_ref()) {
            _ if !page.is_truncated => {}
            Some(next) => *token = Some(next),
            None => {
                return Err(Fault::io(
                    format!("cannot list {}/{prefix}", self.url),
                    "the server gives only a part",
                )
                .hint("use a server that has ListObjectsV2"));
            }
        }
        Ok(Some(children))
    }

    async fn read(&self, file: &Entry, range: Range<u64>) -> Result<Vec<u8>, Fault> {
        let wanted = format!("bytes={}-{}", range.start, range.end - 1);
        let request = Request {
            headers: vec![("range", wanted)],
            ..Request::new("read", Method::GET, key(&file.path))
        };
        let answer = self.send(&request).await?;
        if answer.status == 416 {
            return Err(file.changed());
        }
        let reply = answer.ok()?;
        let found = stat_of(reply.headers());
        if found.tag != file.tag || found.size != range.end - range.start {
            return Err(file.changed());
        }
        self.bytes(reply).await
    }

    async fn write(&self, path: &str, bytes: &Arc<Parked>) -> Result<(), Fault> {
        let request = Request::new("write", Method::PUT, key(path));
        let request = Request { headers: self.encryption.clone(), body: Some(bytes), ..request };
        self.send(&request).await?.ok().map(drop)
    }

    async fn rename(&self, from: &str, to: &str) -> Result<(), Fault> {
        let mut headers = self.encryption.clone();
        headers.push(("x-amz-copy-source", format!("/{}/{}", self.name, encoded(key(from)))));
        let request = Request { headers, ..Request::new("publish", Method::PUT, key(to)) };
        // A copy that fails after it has begun still has the status 200.
        let reply = self.text(self.send(&request).await?.ok()?).await?;
        if !reply.contains("<CopyObjectResult") {
            return Err(self.refusal(&request, 500, &reply));
        }
        Ok(())
    }

    async fn remove(&self, path: &str) -> Result<(), Fault> {
        self.send(&Request::new("remove", Method::DELETE, key(path))).await?.ok().map(drop)
    }

    async fn create_folder(&self, _: &str) -> Result<(), Fault> {
        Ok(())
    }

    async fn remove_folder(&self, path: &str) -> Result<(), Fault> {
        self.remove(&prefix(path)).await
    }
}
