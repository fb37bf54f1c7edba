//! The pod's hold on `SeaTunnelState` objects. Every write is a compare-and-swap under its epoch.

use std::time::{Duration, Instant};

use kube::api::{Api, PostParams};
use seatunnel_api::{Code, Fault};
use seatunnel_crds::{STATE_FORMAT, SeaTunnelState, StateRecord};
use seatunnel_state::{Owner, superseded};
use tokio::sync::Mutex;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(15);

/// An API server may be away for minutes.
const WHILE_AWAY: Duration = Duration::from_secs(600);

/// A refusal passes quickly if the Role was only just made, and never if it was deleted.
const WHILE_REFUSED: Duration = Duration::from_secs(5);

/// An API server that has just started refuses accounts until it has read the Roles.
const WHILE_STARTING: Duration = Duration::from_secs(60);

/// The pause after a 429, which is what `Retry-After` usually asks for.
const AFTER_THROTTLING: Duration = Duration::from_secs(1);

pub(super) struct Objects {
    api: Api<SeaTunnelState>,
    /// The name of the pod's own shard, which it writes often.
    own: String,
    /// That object as last written, or `None` if a write's fate is unknown.
    cached: Mutex<Option<SeaTunnelState>>,
}

/// Why a request did not succeed.
enum Miss {
    Gone,
    /// The object has changed since it was read.
    Conflict,
    Refused(String),
    /// A write may or may not have landed.
    Away(String),
    /// Trying again would not help.
    Final(Fault),
}

async fn request(
    call: impl Future<Output = kube::Result<SeaTunnelState>>,
) -> Result<SeaTunnelState, Miss> {
    let lost = |what: &str, hint| Miss::Final(Fault::new(Code::StateLost, what).hint(hint));
    let answer = tokio::time::timeout(REQUEST_TIMEOUT, call).await;
    match answer.map_err(|elapsed| Miss::Away(elapsed.to_string()))? {
        Ok(state) if state.status.as_ref().is_some_and(|it| it.format_version > STATE_FORMAT) => {
            Err(lost("the job's state was written by a newer release", "use that release's image"))
        }
        Ok(state) => Ok(state),
        Err(kube::Error::Api(status)) if status.code == 429 => {
            tokio::time::sleep(AFTER_THROTTLING).await;
            Err(Miss::Away(status.message))
        }
        Err(kube::Error::Api(status)) => Err(match status.code {
            404 => Miss::Gone,
            409 => Miss::Conflict,
            401 | 403 => Miss::Refused(status.message),
            400 | 413 | 422 => Miss::Final(
                Fault::new(
                    Code::Io,
                    format!("the API server refuses the job's state: {}", status.message),
                )
                .hint("check that the CRDs are of this release, and the cluster's admission rules"),
            ),
            _ => Miss::Away(status.message),
        }),
        Err(kube::Error::SerdeError(error)) => {
            Err(Miss::Final(super::store::damaged(&error.to_string())))
        }
        Err(error) => Err(Miss::Away(error.to_string())),
    }
}

/// Repeats a step until it succeeds, or gives `None` if its object is gone.
///
/// It fails as superseded only if none of its tries can have written anything.
async fn patiently<T, F: Future<Output = Result<T, Miss>>>(
    mut step: impl FnMut() -> F,
) -> Result<Option<T>, Fault> {
    let (started, mut pause) = (Instant::now(), Duration::from_millis(20));
    let (mut in_doubt, mut refusals_count_from) = (None, started + WHILE_REFUSED);
    let unreachable = |cause: String| {
        Fault::io("cannot reach the job's state", cause).hint("check the API server's health")
    };
    loop {
        match step().await {
            Ok(done) => return Ok(Some(done)),
            Err(Miss::Gone) => return in_doubt.map_or(Ok(None), |cause| Err(unreachable(cause))),
            Err(Miss::Final(fault)) if fault.code != Code::Superseded => return Err(fault),
            Err(Miss::Final(fault)) => return Err(in_doubt.map_or(fault, unreachable)),
            Err(Miss::Conflict) => {}
            Err(Miss::Refused(cause)) if Instant::now() >= refusals_count_from => {
                let message = format!("the pod's account may not use the job's state: {cause}");
                return Err(in_doubt.map_or(Fault::new(Code::Superseded, message), unreachable));
            }
            Err(Miss::Refused(cause)) => tracing::debug!("{cause}"),
            Err(Miss::Away(cause)) if started.elapsed() >= WHILE_AWAY => {
                return Err(unreachable(cause));
            }
            Err(Miss::Away(cause)) => {
                tracing::warn!("cannot reach the job's state: {cause}");
                in_doubt = Some(cause);
                refusals_count_from = Instant::now() + WHILE_STARTING;
            }
        }
        tokio::time::sleep(pause).await;
        pause = (pause * 2).min(Duration::from_secs(2));
    }
}

pub(super) fn signed(count: u64) -> i64 {
    i64::try_from(count).unwrap_or(i64::MAX)
}

impl Objects {
    pub(super) fn connect(own: &str) -> Result<Self, Fault> {
        let config = kube::Config::incluster()
            .map_err(|error| Fault::io("cannot find the pod's credentials", error))?;
        Self::new(config, own)
    }

    fn new(mut config: kube::Config, own: &str) -> Result<Self, Fault> {
        // The client would repeat a write after a 503 or a 504, and hide that the first may have landed.
        config.default_retry = false;
        let client = kube::Client::try_from(config)
            .map_err(|error| Fault::io("cannot make a Kubernetes client", error))?;
        let api = Api::default_namespaced(client);
        Ok(Self { api, own: own.to_owned(), cached: Mutex::default() })
    }

    pub(super) async fn get(&self, name: &str) -> Result<Option<SeaTunnelState>, Fault> {
        patiently(|| request(self.api.get(name))).await
    }

    /// Takes an object over from any earlier attempt.
    pub(super) async fn claim(
        &self,
        name: &str,
        owner: &Owner,
    ) -> Result<Option<StateRecord>, Fault> {
        let claim = |record: &StateRecord| record.claimed_by(signed(owner.epoch), &owner.holder);
        patiently(|| self.swap(name, claim)).await
    }

    /// Changes a record that `owner` holds, waiting out an API server that is away.
    pub(super) async fn change(
        &self,
        name: &str,
        owner: &Owner,
        change: impl Fn(&mut StateRecord),
    ) -> Result<(), Fault> {
        let if_held = |record: &StateRecord| {
            let mut record = record.clone();
            let is_held = record.epoch == signed(owner.epoch) && record.holder == owner.holder;
            change(&mut record);
            is_held.then_some(record)
        };
        patiently(|| self.swap(name, if_held)).await?.map(drop).ok_or_else(superseded)
    }

    async fn swap(
        &self,
        name: &str,
        next: impl Fn(&StateRecord) -> Option<StateRecord>,
    ) -> Result<StateRecord, Miss> {
        let mut cached = if name == self.own { Some(self.cached.lock().await) } else { None };
        let mut state = match cached.as_mut().and_then(|cached| cached.take()) {
            Some(state) => state,
            None => request(self.api.get(name)).await?,
        };
        let record = next(&state.status.take().unwrap_or_default());
        let record = record.ok_or_else(|| Miss::Final(superseded()))?;
        state.status = Some(record.clone());
        let written =
            request(self.api.replace_status(name, &PostParams::default(), &state)).await?;
        if let Some(cached) = &mut cached {
            **cached = Some(written);
        }
        Ok(record)
    }

    /// The bytes of the checkpoint in the pod's own shard, which each write to it carries.
    pub(super) async fn own_bulk(&self) -> usize {
        let cached = self.cached.lock().await;
        let bulk =
            cached.as_ref().and_then(|own| own.status.as_ref()?.checkpoint.as_ref()?.data.as_ref());
        bulk.map_or(0, |bulk| bulk.0.len())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

    use axum::http::{Method, StatusCode};
    use serde_json::json;

    use super::*;

    async fn outcome(misses: Vec<Miss>) -> Result<Option<()>, Code> {
        let mut misses = misses.into_iter();
        let step = || std::future::ready(misses.next().map_or(Ok(()), Err));
        patiently(step).await.map_err(|fault| fault.code)
    }

    #[tokio::test]
    async fn a_write_is_called_refused_only_if_no_try_can_have_landed() {
        let (away, taken) = (|| Miss::Away("timed out".to_owned()), || Miss::Final(superseded()));
        assert_eq!(outcome(vec![away(), Miss::Conflict]).await, Ok(Some(())));
        assert_eq!(outcome(vec![Miss::Conflict, taken()]).await, Err(Code::Superseded));
        assert_eq!(outcome(vec![away(), Miss::Conflict, taken()]).await, Err(Code::Io));
        assert_eq!(outcome(vec![Miss::Gone]).await, Ok(None));
        assert_eq!(outcome(vec![away(), Miss::Gone]).await, Err(Code::Io));
    }

    #[tokio::test]
    async fn a_write_that_timed_out_at_a_gateway_is_not_called_refused() {
        // The first write lands, and a later attempt claims the state before the next request.
        let landed = Arc::new(AtomicBool::new(false));
        let answer = move |method: Method, _body: String| {
            std::future::ready(if method == Method::GET {
                let epoch = if landed.load(SeqCst) { 2 } else { 1 };
                let state = json!({
                    "apiVersion": "seatunnel.dev/v1alpha1", "kind": "SeaTunnelState",
                    "metadata": {"name": "a"}, "spec": {"job": "a"},
                    "status": {"formatVersion": 1, "epoch": epoch, "holder": "pod"},
                });
                (StatusCode::OK, state.to_string())
            } else if landed.swap(true, SeqCst) {
                (StatusCode::CONFLICT, "changed".to_owned())
            } else {
                (StatusCode::GATEWAY_TIMEOUT, "timed out".to_owned())
            })
        };
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let server: axum::Router = axum::Router::new().fallback(answer);
        tokio::spawn(async move { axum::serve(listener, server).await });

        let mut config = kube::Config::new(url.parse().unwrap());
        config.root_cert = Some(Vec::new());
        let objects = Objects::new(config, "a").unwrap();
        let owner = Owner { epoch: 1, holder: "pod".to_owned() };
        assert_eq!(objects.change("a", &owner, |_| {}).await.unwrap_err().code, Code::Io);
    }

    #[tokio::test]
    async fn a_refusal_at_the_end_of_an_outage_is_waited_out() {
        let (away, refused) = (Miss::Away("no route".to_owned()), Miss::Refused("no".to_owned()));
        let mut misses = [(WHILE_REFUSED, away), (Duration::ZERO, refused)].into_iter();
        let step = || {
            let next = misses.next();
            async move {
                let Some((after, miss)) = next else { return Ok(()) };
                tokio::time::sleep(after).await;
                Err(miss)
            }
        };
        assert_eq!(patiently(step).await.map_err(|fault| fault.code), Ok(Some(())));
    }
}
