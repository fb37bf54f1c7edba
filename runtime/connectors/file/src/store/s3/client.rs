//! Signed requests to one bucket.
//!
//! A server's reply may quote a key's id, a token and a signature. Only its status and its error's
//! code are ever shown.

use std::error::Error;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::stream;
use object_store::aws::{
    AmazonS3Builder, AmazonS3ConfigKey as Key, AwsAuthorizer, AwsCredential, AwsCredentialProvider,
};
use object_store::client::{HttpRequest, HttpRequestBody};
use object_store::{RetryConfig, StaticCredentialProvider};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::{CONTENT_LENGTH, HeaderValue};
use reqwest::{Body, Method, Response, Url};
use seatunnel_api::{Code, Fault, Secret};
use tokio::sync::OnceCell;

use crate::store::locked;
use crate::store::progress::Progress;
use crate::store::server::unreachable;
use crate::store::spool::Parked;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
const RESERVED_IN_PATH: &AsciiSet = &RESERVED.remove(b'/');

/// Whose requests they are.
pub(super) enum Identity {
    Keys {
        id: Secret,
        secret: Secret,
        token: Option<Secret>,
    },
    /// The `AWS_*` variables, the pod's role, or else the node's.
    Ambient,
    Anonymous,
}

pub(super) struct Bucket {
    pub(super) name: String,
    /// As Hadoop names it, such as `s3://name`.
    pub(super) url: String,
    /// What a key is appended to. It ends in a slash.
    base: Url,
    identity: Identity,
    /// The headers that ask the server to encrypt an object.
    pub(super) encryption: Vec<(&'static str, String)>,
    region: Mutex<String>,
    has_had_keys: AtomicBool,
    pub(super) has_replied: AtomicBool,
    session: OnceCell<(reqwest::Client, Option<AwsCredentialProvider>)>,
}

pub(super) struct Request<'a> {
    pub(super) action: &'static str,
    pub(super) method: Method,
    /// With a query, it is only for messages.
    pub(super) key: &'a str,
    pub(super) query: &'a [(&'static str, &'a str)],
    pub(super) headers: Vec<(&'static str, String)>,
    pub(super) body: Option<&'a Arc<Parked>>,
}

impl<'a> Request<'a> {
    pub(super) fn new(action: &'static str, method: Method, key: &'a str) -> Self {
        Self { action, method, key, query: &[], headers: Vec::new(), body: None }
    }
}

pub(super) struct Answer {
    pub(super) status: u16,
    result: Result<Response, Fault>,
}

impl Answer {
    pub(super) fn ok(self) -> Result<Response, Fault> {
        self.result
    }
}

pub(super) fn encoded(key: &str) -> String {
    utf8_percent_encode(key, RESERVED_IN_PATH).to_string()
}

/// Whether it can stand in a host's name and in a signature, as a region or a bucket does.
pub(super) fn is_word(text: &str) -> bool {
    (1..=255).contains(&text.len())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

fn element<'a>(reply: &'a str, name: &str) -> Option<&'a str> {
    let (text, _) = reply.split_once(&format!("<{name}>"))?.1.split_once('<')?;
    is_word(text).then_some(text)
}

fn denied(message: impl Into<String>) -> Fault {
    Fault::new(Code::AccessDenied, message).hint(
        "check the keys or the pod's role; they must allow listing and reading, and for a sink writing and deleting",
    )
}

/// Where a web identity gets its keys. A private network may reach only its own region's STS.
fn sts_endpoint(variables: &AmazonS3Builder, bucket_region: &str) -> String {
    let own = variables.get_config_value(&Key::Region).filter(|region| is_word(region));
    let region = own.as_deref().unwrap_or(bucket_region);
    let domain = if region.starts_with("cn-") { "amazonaws.com.cn" } else { "amazonaws.com" };
    let written = variables.get_config_value(&Key::StsEndpoint);
    written.unwrap_or_else(|| format!("https://sts.{region}.{domain}"))
}

impl Bucket {
    pub(super) fn new(
        scheme: &str,
        name: String,
        base: Url,
        region: String,
        identity: Identity,
    ) -> Self {
        let (url, region) = (format!("{scheme}://{name}"), Mutex::new(region));
        let (encryption, has_had_keys, has_replied, session) = Default::default();
        Self { name, url, base, identity, encryption, region, has_had_keys, has_replied, session }
    }

    fn credentials(&self) -> Result<Option<AwsCredentialProvider>, Fault> {
        let plain = |secret: &Secret| secret.expose().map(|text| text.trim().to_owned());
        Ok(match &self.identity {
            Identity::Anonymous => None,
            Identity::Keys { id, secret, token } => {
                let token = token.as_ref().map(plain).transpose()?;
                let keys = AwsCredential { key_id: plain(id)?, secret_key: plain(secret)?, token };
                Some(Arc::new(StaticCredentialProvider::new(keys)))
            }
            Identity::Ambient => {
                let brief = RetryConfig { max_retries: 2, ..RetryConfig::default() };
                let builder =
                    AmazonS3Builder::from_env().with_bucket_name(&self.name).with_retry(brief);
                let region = locked(&self.region).clone();
                let sts = sts_endpoint(&builder, &region);
                let built = builder.with_config(Key::StsEndpoint, sts).with_region(region).build();
                let built = built.map_err(|error| {
                    denied(format!("the AWS_* variables are unusable: {error}"))
                })?;
                Some(Arc::clone(built.credentials()))
            }
        })
    }

    pub(super) fn away(&self, error: reqwest::Error) -> Fault {
        let server = format!("{} at {}", self.url, self.base.origin().ascii_serialization());
        unreachable(&server, seatunnel_http_client::causes(error))
    }

    pub(super) async fn text(&self, reply: Response) -> Result<String, Fault> {
        Ok(String::from_utf8_lossy(&self.bytes(reply).await?).into_owned())
    }

    pub(super) async fn bytes(&self, mut reply: Response) -> Result<Vec<u8>, Fault> {
        let (mut bytes, progress) = (Vec::new(), Progress::current());
        while let Some(more) = reply.chunk().await.map_err(|error| self.away(error))? {
            progress.note();
            bytes.extend_from_slice(&more);
        }
        Ok(bytes)
    }

    /// The error itself may quote a token, so only a failure of the network or a file is named.
    fn keyless(&self, error: &(dyn Error + 'static)) -> Fault {
        let cause = std::iter::successors(Some(error), |&error| error.source())
            .find_map(|error| error.downcast_ref::<std::io::Error>())
            .map_or_else(String::new, |cause| format!(": {}", cause.kind()));
        if !self.has_had_keys.load(Relaxed) {
            return denied(format!(
                "the job gives no keys, and the pod's identity yields none{cause}"
            ));
        }
        Fault::new(
            Code::Unavailable,
            format!("the pod's keys for {} cannot be renewed{cause}", self.url),
        )
        .hint("check that STS or the identity agent is up, and that the role still exists")
    }

    fn url_of(&self, request: &Request<'_>) -> Result<String, Fault> {
        if !request.query.is_empty() {
            let pair = |(name, value): &(_, &str)| {
                format!("{name}={}", utf8_percent_encode(value, RESERVED))
            };
            let query: Vec<_> = request.query.iter().map(pair).collect();
            return Ok(format!("{}?{}", self.base, query.join("&")));
        }
        // A URL would take these for steps between folders.
        if request.key.split('/').any(|part| matches!(part, "." | "..")) {
            let message = format!("the key `{}` has a part that is `.` or `..`", request.key);
            return Err(Fault::bad_data(message).hint("rename the object"));
        }
        Ok(format!("{}{}", self.base, encoded(request.key)))
    }

    async fn send_once(&self, request: &Request<'_>, region: &str) -> Result<Response, Fault> {
        let connect = async || {
            let builder =
                seatunnel_http_client::builder(&self.base).connect_timeout(Duration::from_secs(10));
            Ok::<_, Fault>((
                builder.build().map_err(|error| self.away(error))?,
                self.credentials()?,
            ))
        };
        let (client, credentials) = self.session.get_or_try_init(connect).await?;
        let url = self.url_of(request)?;
        let mut signed = HttpRequest::new(HttpRequestBody::empty());
        *signed.method_mut() = request.method.clone();
        *signed.uri_mut() = url.parse().map_err(Fault::internal)?;
        for (name, value) in &request.headers {
            signed
                .headers_mut()
                .insert(*name, HeaderValue::from_str(value).map_err(Fault::internal)?);
        }
        if let Some(provider) = credentials {
            let keys = provider.get_credential().await.map_err(|error| self.keyless(&error))?;
            self.has_had_keys.store(true, Relaxed);
            // The signer panics on what cannot stand in a header.
            if keys
                .token
                .iter()
                .chain([&keys.key_id])
                .any(|text| !text.chars().all(|c| c.is_ascii_graphic()))
            {
                return Err(denied(
                    "the access key or the token has a space or another stray character",
                ));
            }
            let signer =
                AwsAuthorizer::new(&keys, "s3", region).with_sign_payload(request.body.is_none());
            signer.try_authorize(&mut signed, None).map_err(Fault::internal)?;
        }
        let mut sent =
            client.request(request.method.clone(), url).headers(signed.into_parts().0.headers);
        if request.method == Method::PUT {
            sent = sent.header(CONTENT_LENGTH, request.body.map_or(0, |bytes| bytes.len()));
        }
        if let Some(bytes) = request.body.filter(|bytes| bytes.len() > 0) {
            let pieces = bytes.pieces().map(|piece| piece.map(|(_, bytes)| bytes));
            sent = sent.body(Body::wrap_stream(stream::iter(pieces)));
        }
        sent.send().await.map_err(|error| self.away(error))
    }

    /// Fails only if there is no answer. A server that names another region is asked again for that.
    pub(super) async fn send(&self, request: &Request<'_>) -> Result<Answer, Fault> {
        let mut may_move = true;
        loop {
            let region = locked(&self.region).clone();
            let reply = self.send_once(request, &region).await?;
            self.has_replied.store(true, Relaxed);
            let status = reply.status().as_u16();
            if reply.status().is_success() {
                return Ok(Answer { status, result: Ok(reply) });
            }
            let named =
                reply.headers().get("x-amz-bucket-region").and_then(|value| value.to_str().ok());
            let named = named.filter(|named| is_word(named)).map(str::to_owned);
            let text = self.text(reply).await?;
            match named.as_deref().or(element(&text, "Region")).filter(|named| *named != region) {
                Some(other) if std::mem::take(&mut may_move) => {
                    other.clone_into(&mut locked(&self.region))
                }
                _ => {
                    return Ok(Answer {
                        status,
                        result: Err(self.refusal(request, status, &text)),
                    });
                }
            }
        }
    }

    pub(super) fn refusal(&self, request: &Request<'_>, status: u16, reply: &str) -> Fault {
        let (Request { action, key, .. }, code) =
            (request, element(reply, "Code").unwrap_or_default());
        let message =
            format!("cannot {action} {}/{key}: the server answered {status} {code}", self.url);
        let fault = |code, hint| Fault::new(code, message.trim_end()).hint(hint);
        match (status, code) {
            (_, "NoSuchBucket") => {
                fault(Code::InvalidOption, "create the bucket, or correct `bucket`")
            }
            (401 | 403, _) | (_, "ExpiredToken" | "InvalidToken" | "InvalidTokenId") => {
                denied(message.trim_end())
            }
            (404, _) => {
                fault(Code::Io, "keep others from removing objects while the job uses them")
            }
            (507, _) => fault(Code::Io, "make room in the store"),
            (408 | 409 | 429 | 500 | 502.., _) | (_, "RequestTimeout") => {
                fault(Code::Unavailable, "check that the server is healthy")
            }
            (300..=399, _) => {
                fault(Code::InvalidOption, "set the endpoint to that of the bucket's region")
            }
            _ => fault(Code::InvalidOption, "check the endpoint, the region and the bucket's name"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sts_is_that_of_the_pods_region_or_else_of_the_buckets() {
        let none = AmazonS3Builder::new;
        let written = none().with_config(Key::StsEndpoint, "https://localhost");
        for (variables, bucket_region, expected) in [
            (none(), "eu-west-1", "https://sts.eu-west-1.amazonaws.com"),
            (none(), "cn-north-1", "https://sts.cn-north-1.amazonaws.com.cn"),
            (none().with_region("us-west-2"), "eu-west-1", "https://sts.us-west-2.amazonaws.com"),
            (written.with_region("us-west-2"), "eu-west-1", "https://localhost"),
        ] {
            assert_eq!(sts_endpoint(&variables, bucket_region), expected);
        }
    }
}
