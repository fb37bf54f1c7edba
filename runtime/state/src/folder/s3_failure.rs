//! Why a request to S3 failed.
//!
//! The client's own messages quote the server's reply, which may hold a key's id, a token and a
//! signature. Only the status and the error's code are taken from it.

use std::error::Error;
use std::fmt::Display;
use std::iter::successors;

use object_store::client::{HttpError, HttpErrorKind};
use seatunnel_api::Fault;

#[derive(Debug)]
pub(super) enum Failure {
    /// No whole reply came.
    Network { cause: String, sent: bool },
    /// The server answered with an error.
    Reply { status: u16, code: String },
    /// The client could not make the request, or could not understand the reply.
    Client(String),
}

impl Failure {
    pub(super) fn of(error: &object_store::Error) -> Self {
        let chain = || successors(Some(error as &dyn Error), |&error| error.source());
        let root = chain().last().map(ToString::to_string).unwrap_or_default();
        if let Some(http) = chain().find_map(|error| error.downcast_ref::<HttpError>()) {
            return Self::Network { cause: root, sent: http.kind() != HttpErrorKind::Connect };
        }
        // The type that holds the status and the reply is private to the client.
        let after = |mark| root.split_once(mark).map_or("", |(_, rest)| rest);
        let code = after("<Code>").chars().take_while(char::is_ascii_alphanumeric).take(64);
        match after("status code: ").get(..3).and_then(|status| status.parse().ok()) {
            Some(status) => Self::Reply { status, code: code.collect() },
            // A removal that fails after it has begun still has the status 200.
            None if root.contains("<Code>") => Self::Reply { status: 200, code: code.collect() },
            None => Self::Client(root.chars().take_while(|&c| c != '<').take(200).collect()),
        }
    }

    pub(super) fn is_transient(&self) -> bool {
        match self {
            Self::Network { .. } | Self::Reply { status: 408 | 429 | 500 | 502.., .. } => true,
            Self::Reply { code, .. } => {
                matches!(code.as_str(), "RequestTimeout" | "SlowDown" | "InternalError")
            }
            Self::Client(_) => false,
        }
    }

    /// Whether a write that failed so may have taken effect, or may yet.
    pub(super) fn leaves_doubt(&self) -> bool {
        !matches!(self, Self::Network { sent: false, .. })
    }

    /// Whether the object is missing. A missing bucket has the same status.
    pub(super) fn is_missing_object(&self) -> bool {
        matches!(self, Self::Reply { status: 404, code } if code == "NoSuchKey")
    }

    pub(super) fn fault(&self, action: impl Display) -> Fault {
        let cause = match self {
            Self::Network { cause, .. } => format!("the server cannot be reached: {cause}"),
            Self::Reply { status, code } => format!("the server answered {status} {code}"),
            Self::Client(cause) => cause.clone(),
        };
        let hint = match self {
            Self::Reply { code, .. } if code == "NoSuchBucket" => {
                "create the bucket, or correct its name in the state's URL"
            }
            Self::Reply { status: 401 | 403, .. } => {
                "check the keys or the role in the AWS_* variables; they must allow reading, \
                 writing, listing and deleting below this prefix"
            }
            _ if self.is_transient() => {
                "check that the server is up, and that AWS_ENDPOINT_URL and the keys or the role \
                 are set"
            }
            _ => "check AWS_ENDPOINT_URL, AWS_REGION and the other AWS_* variables",
        };
        let fault = Fault::io(action, cause.trim_end()).hint(hint);
        if self.is_transient() { fault.transient() } else { fault }
    }
}
