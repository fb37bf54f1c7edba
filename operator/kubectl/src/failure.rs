//! Why a command stops short, and what to do about it.

use std::error::Error;

use crate::Exit;
use crate::terminal::say;

#[derive(Debug)]
pub(crate) enum Failure {
    Stated {
        exit: Exit,
        message: String,
        hint: String,
    },
    /// The cluster did not serve a request, and may serve the next.
    Unreachable(String),
    /// The cluster denies a right, as an API server that has just started does for a moment.
    Forbidden(String),
    /// The job of this name was deleted while it was watched.
    Deleted(String),
    /// The reader of the output has had enough, like `head`.
    Unread,
}

impl Failure {
    pub(crate) fn failed(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::Stated { exit: Exit::Failed, message: message.into(), hint: hint.into() }
    }

    pub(crate) fn invalid(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::Stated { exit: Exit::Invalid, message: message.into(), hint: hint.into() }
    }

    /// Tells the user.
    pub(crate) fn report(self) -> Exit {
        match self {
            Self::Stated { exit, message, hint } => {
                say(&format!("error: {message}\nhint: {hint}"));
                exit
            }
            Self::Unreachable(message) => {
                let hint = "check the context and the network; `kubectl cluster-info` tries the same server";
                Self::failed(message, hint).report()
            }
            Self::Forbidden(message) => {
                let hint = "ask for a Role that allows it; `kubectl auth can-i --list` shows what you may do";
                Self::failed(message, hint).report()
            }
            Self::Deleted(name) => {
                let hint = "apply it again if it should run";
                Self::failed(format!("the job `{name}` was deleted"), hint).report()
            }
            Self::Unread => Exit::Done,
        }
    }
}

impl From<kube::Error> for Failure {
    fn from(error: kube::Error) -> Self {
        const LOG_IN: &str = "log in to the cluster again, or choose another --context";
        match error {
            kube::Error::Api(status) => match status.code {
                401 => Self::failed("the cluster does not accept your credentials", LOG_IN),
                403 => Self::Forbidden(status.message),
                400 | 422 => Self::invalid(
                    format!("the cluster refuses the request: {}", status.message),
                    "put right what it names, and try again",
                ),
                code => {
                    Self::Unreachable(format!("the cluster answers {code}: {}", status.message))
                }
            },
            kube::Error::Auth(cause) => Self::failed(format!("cannot log in: {cause}"), LOG_IN),
            kube::Error::SerdeError(cause) => Self::failed(
                format!("cannot read the cluster's answer: {cause}"),
                "use a plugin of the operator's release; `kubectl get stj -o yaml` shows the job as it is",
            ),
            other => Self::Unreachable(format!("cannot reach the cluster: {}", root_cause(&other))),
        }
    }
}

/// The layers above it name only the libraries that it passed through.
pub(crate) fn root_cause(error: &(dyn Error + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |&error| error.source());
    causes.last().unwrap_or(error).to_string()
}
