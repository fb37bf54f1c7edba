//! The requests that the commands make, all in one namespace.

use std::time::{Duration, Instant};

use futures::stream::{BoxStream, StreamExt};
use k8s_openapi::NamespaceResourceScope;
use kube::api::ListParams;
use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};
use kube::runtime::watcher::{self, watch_object};
use kube::{Api, Client, Config, Resource, ResourceExt};
use seatunnel_api::suggest;
use seatunnel_crds::SeaTunnelJob;
use serde::de::DeserializeOwned;

use crate::arguments::Connection;
use crate::failure::Failure;
use crate::terminal::say;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

/// Long enough for a control plane to be upgraded.
const LONGEST_OUTAGE: Duration = Duration::from_secs(300);

const BETWEEN_TRIES: Duration = Duration::from_secs(1);

/// An API server that has just started denies all until it has read the Roles.
const MOST_DENIALS: u32 = 10;

/// A denial this long after the last is of another start.
const DENIALS_APART: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub(crate) struct Cluster {
    client: Client,
    namespace: String,
}

impl Cluster {
    pub(crate) async fn connect(connection: Connection) -> Result<Self, Failure> {
        let config = configure(&connection).await?;
        let namespace = connection.namespace.unwrap_or_else(|| config.default_namespace.clone());
        let client = Client::try_from(config).map_err(|error| match error {
            // Its message would quote the URL, which may hold a password.
            kube::Error::ProxyProtocolDisabled { .. }
            | kube::Error::ProxyProtocolUnsupported { .. } => Failure::invalid(
                "this plugin cannot use the proxy that HTTPS_PROXY or the kubeconfig names",
                "unset HTTPS_PROXY; if the cluster needs it, use a context whose server is `kubectl proxy`",
            ),
            other => other.into(),
        })?;
        Ok(Self { client, namespace })
    }

    pub(crate) fn api<K>(&self) -> Api<K>
    where
        K: Resource<Scope = NamespaceResourceScope, DynamicType = ()>,
    {
        Api::namespaced(self.client.clone(), &self.namespace)
    }

    pub(crate) async fn job(&self, name: &str) -> Result<SeaTunnelJob, Failure> {
        match answer(self.api().get(name)).await {
            Ok(job) => Ok(job),
            Err(kube::Error::Api(status)) if status.code == 404 => Err(self.absent(name).await),
            Err(error) => Err(error.into()),
        }
    }

    async fn absent(&self, name: &str) -> Failure {
        let message = format!("there is no job `{name}` in the namespace `{}`", self.namespace);
        let elsewhere = "`kubectl get stj -A` lists all jobs; choose a namespace with -n";
        let some = ListParams::default().limit(5000);
        match answer(self.api::<SeaTunnelJob>().list_metadata(&some)).await {
            Err(kube::Error::Api(status)) if status.code == 404 => Failure::failed(
                "this cluster does not know the kind SeaTunnelJob",
                "install the seatunnel-operator chart, which holds its CRD, or choose another --context",
            ),
            Ok(jobs) if !jobs.items.is_empty() => {
                let names = jobs.iter().filter_map(|job| job.metadata.name.as_deref());
                Failure::invalid(message, suggest(name, "jobs there", names))
            }
            _ => Failure::invalid(message, elsewhere),
        }
    }

    /// The job as given, and then each later state of it. Its deletion is a failure.
    pub(crate) fn history(
        &self,
        job: SeaTunnelJob,
    ) -> BoxStream<'static, Result<SeaTunnelJob, Failure>> {
        let (name, uid) = (job.name_any(), job.uid());
        let later = self.watch(&name);
        let alive = move |state: Result<Option<SeaTunnelJob>, Failure>| {
            let job = state?.filter(|job| job.uid() == uid);
            job.filter(|job| job.metadata.deletion_timestamp.is_none())
                .ok_or_else(|| Failure::Deleted(name.clone()))
        };
        futures::stream::iter([Ok(Some(job))]).chain(later).map(alive).boxed()
    }

    /// Each state of an object, or `None` while there is no such object. It outlasts dropped connections.
    pub(crate) fn watch<K>(&self, name: &str) -> BoxStream<'static, Result<Option<K>, Failure>>
    where
        K: Resource<Scope = NamespaceResourceScope, DynamicType = ()>,
        K: Clone + DeserializeOwned + std::fmt::Debug + Send + Sync + 'static,
    {
        let (api, name) = (self.api::<K>(), name.to_owned());
        let start = move || watch_object(api.clone(), &name).boxed();
        let first = (start(), start, Outage::default());
        let next = futures::stream::unfold(first, |(mut states, start, mut outage)| async move {
            outage.end();
            loop {
                let failure = match states.next().await? {
                    Ok(state) => return Some((Ok(state), (states, start, outage))),
                    Err(error) => watch_failure(error),
                };
                if let Err(failure) = outage.sit_out(failure).await {
                    return Some((Err(failure), (states, start, outage)));
                }
                // A new watch begins with the object as it is, which shows that the outage is over.
                states = start();
            }
        });
        next.boxed()
    }
}

/// Bounds a request, since a server can take a connection and never answer.
pub(crate) async fn answer<T>(request: impl Future<Output = kube::Result<T>>) -> kube::Result<T> {
    tokio::time::timeout(REQUEST_TIMEOUT, request).await.unwrap_or_else(|_| {
        Err(kube::Error::Service(format!("no answer in {REQUEST_TIMEOUT:?}").into()))
    })
}

/// Failures in a row.
#[derive(Default)]
pub(crate) struct Outage {
    since: Option<Instant>,
    told: bool,
    denials: u32,
    last_denial: Option<Instant>,
}

impl Outage {
    /// Denials still count: one who may list and not watch is served and denied in turn.
    fn end(&mut self) {
        (self.since, self.told) = (None, false);
    }

    /// Pauses before the next try, or gives the failure back if there should be none.
    pub(crate) async fn sit_out(&mut self, failure: Failure) -> Result<(), Failure> {
        let lasted = self.since.get_or_insert_with(Instant::now).elapsed();
        match failure {
            Failure::Unreachable(cause) if lasted < LONGEST_OUTAGE => {
                // Servers end watches in the ordinary way of things, so one failure is no news.
                if lasted >= BETWEEN_TRIES && !std::mem::replace(&mut self.told, true) {
                    say(&format!("warning: {cause}; trying again"));
                }
                tokio::time::sleep(BETWEEN_TRIES).await;
                Ok(())
            }
            denial @ Failure::Forbidden(_) => {
                let last = self.last_denial.replace(Instant::now());
                let goes_on = last.is_some_and(|last| last.elapsed() < DENIALS_APART);
                self.denials = if goes_on { self.denials + 1 } else { 1 };
                if self.denials > MOST_DENIALS {
                    return Err(denial);
                }
                tokio::time::sleep(BETWEEN_TRIES).await;
                Ok(())
            }
            lasting => Err(lasting),
        }
    }
}

fn watch_failure(error: watcher::Error) -> Failure {
    match error {
        watcher::Error::InitialListFailed(error) | watcher::Error::WatchStartFailed(error) => {
            error.into()
        }
        watcher::Error::WatchError(status) => kube::Error::Api(status).into(),
        // If the cause lasts, the list that begins the next watch meets it too.
        dropped => Failure::Unreachable(dropped.to_string()),
    }
}

async fn configure(connection: &Connection) -> Result<Config, Failure> {
    let read = connection.kubeconfig.as_ref().map_or_else(Kubeconfig::read, Kubeconfig::read_from);
    let is_default = connection.kubeconfig.is_none() && connection.context.is_none();
    if is_default
        && matches!(read, Err(KubeconfigError::FindPath | KubeconfigError::ReadConfig(..)))
        && let Ok(in_pod) = Config::incluster()
    {
        return Ok(in_pod);
    }

    let file = read.map_err(unusable)?;
    let contexts = || file.contexts.iter().map(|context| context.name.as_str());
    if let Some(wanted) = &connection.context
        && !contexts().any(|name| name == wanted)
    {
        let message = format!("the kubeconfig has no context `{wanted}`");
        return Err(Failure::invalid(message, suggest(wanted, "contexts", contexts())));
    }
    let options = KubeConfigOptions { context: connection.context.clone(), ..Default::default() };
    Config::from_custom_kubeconfig(file, &options).await.map_err(unusable)
}

fn unusable(error: KubeconfigError) -> Failure {
    let message = match error {
        // The cause quotes the file, which holds keys and tokens.
        KubeconfigError::Parse(_) => "the kubeconfig is malformed".to_owned(),
        KubeconfigError::ReadConfig(cause, path) => {
            format!("cannot read the kubeconfig {}: {cause}", path.display())
        }
        other => format!("cannot use the kubeconfig: {other}"),
    };
    let hint =
        "choose a cluster with --kubeconfig or --context; `kubectl config view` checks the file";
    Failure::invalid(message, hint)
}
