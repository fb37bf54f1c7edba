//! Turns changes of metadata into calls for passes. No object is kept.
//!
//! Metadata has `managedFields`, which lists the fields that an object has, those of its status too.
//! A report of progress changes values alone, while a start or an end adds a field. That tells them
//! apart without a read. If it ever misjudges, a pass comes later or sooner, and does the same.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

use futures::{Stream, StreamExt};
use k8s_openapi::api::core::v1::{ConfigMap, Pod};
use kube::api::{ListParams, ObjectMeta};
use kube::core::PartialObjectMeta;
use kube::runtime::WatchStreamExt;
use kube::runtime::watcher::{self, Event, watcher};
use kube::{Api, Client};
use seatunnel_crds::{CURSORS_ANNOTATION, SeaTunnelCronJob, SeaTunnelJob, SeaTunnelState};

use super::queue::Cause;
use super::{Agenda, Controller, Key, Kind, Reconciler, Workplace};
use crate::health::Check;
use crate::locked;

/// Metadata may hold a copy of the whole object, as `kubectl apply` leaves one.
const PAGE: u32 = 100;

const BETWEEN_CHECKS_OF_RIGHTS: Duration = Duration::from_secs(2);

/// The client would wait for ever on a server that takes a request and never answers.
const LONGEST_CHECK_OF_RIGHTS: Duration = Duration::from_secs(10);

/// One namespace, or all.
#[derive(Clone, Debug)]
pub(crate) struct Scope(Option<String>);

impl Scope {
    /// No namespace means all.
    pub(crate) fn all(namespaces: &[String]) -> Vec<Self> {
        let named = BTreeSet::from_iter(namespaces).into_iter().cloned().map(Some);
        named.chain(namespaces.is_empty().then_some(None)).map(Self).collect()
    }

    fn covers(&self, key: &Key) -> bool {
        self.0.as_ref().is_none_or(|namespace| *namespace == key.namespace)
    }

    fn api<K: Kind>(&self, client: &Client) -> Api<PartialObjectMeta<K>> {
        match &self.0 {
            Some(namespace) => Api::namespaced(client.clone(), namespace),
            None => Api::all(client.clone()),
        }
    }

    fn describe<K: Kind>(&self) -> String {
        format!("{} in {}", K::plural(&()), self.0.as_deref().unwrap_or("all namespaces"))
    }

    async fn try_listing<K: Kind>(&self, client: &Client) -> Result<(), String> {
        let (api, one) = (self.api::<K>(client), ListParams::default().limit(1));
        let cause = match tokio::time::timeout(LONGEST_CHECK_OF_RIGHTS, api.list(&one)).await {
            Ok(Ok(_)) => return Ok(()),
            Ok(Err(error)) => error.to_string(),
            Err(_) => format!("no answer in {LONGEST_CHECK_OF_RIGHTS:?}"),
        };
        Err(format!("cannot list {}: {cause}", self.describe::<K>()))
    }

    async fn try_rights(&self, client: &Client) -> Result<(), String> {
        self.try_listing::<SeaTunnelJob>(client).await?;
        self.try_listing::<SeaTunnelCronJob>(client).await?;
        self.try_listing::<SeaTunnelState>(client).await?;
        self.try_listing::<Pod>(client).await?;
        self.try_listing::<ConfigMap>(client).await
    }

    /// The changes to the objects that have `label`. While they cannot be listed, the operator is not ready.
    fn changes<K: Kind>(
        &self,
        workplace: &Workplace,
        label: Option<&str>,
    ) -> impl Stream<Item = Event<PartialObjectMeta<K>>> + Send + Unpin + use<K> {
        let mut config = watcher::Config::default().page_size(PAGE);
        config.label_selector = label.map(str::to_owned);
        let having = label.map(|label| format!(" with {label}")).unwrap_or_default();
        let what = self.describe::<K>() + &having;
        let check = workplace.health.check(&what, None);
        let sift = move |event: watcher::Result<_>| {
            match &event {
                Ok(Event::InitDone) => check.report(None),
                Ok(_) => {}
                // The API server has forgotten the changes since, so all is listed again.
                Err(watcher::Error::WatchError(status)) if status.code == 410 => {}
                Err(error) => {
                    tracing::warn!("cannot watch {what}: {error}");
                    if let watcher::Error::InitialListFailed(error) = error {
                        check.report(Some(error.to_string()));
                    }
                }
            }
            std::future::ready(event.ok())
        };
        watcher(self.api::<K>(&workplace.client), config).default_backoff().filter_map(sift).boxed()
    }
}

/// Keeps `check` failing until all that a leader watches can be listed, so that a rollout stops at
/// a standby that lacks a CRD or a right.
pub(crate) async fn await_rights(client: Client, scopes: Vec<Scope>, check: Check) {
    for scope in scopes {
        let mut logged = None;
        while let Err(problem) = scope.try_rights(&client).await {
            if logged.as_ref() != Some(&problem) {
                tracing::warn!("{problem}");
            }
            logged = Some(problem);
            check.report(logged.clone());
            tokio::time::sleep(BETWEEN_CHECKS_OF_RIGHTS).await;
        }
    }
}

fn key(object: &ObjectMeta, name: &str) -> Key {
    Key { namespace: object.namespace.clone().unwrap_or_default(), name: name.to_owned() }
}

fn own_key(object: &ObjectMeta) -> Key {
    key(object, object.name.as_deref().unwrap_or_default())
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Changes with all that a pass reads of an object, but for its status.
fn edition(object: &ObjectMeta) -> u64 {
    let cursors = object.annotations.as_ref().and_then(|all| all.get(CURSORS_ANNOTATION));
    hash((&object.uid, object.generation, object.deletion_timestamp.is_some(), cursors))
}

/// Changes with the spec, and with which fields there are.
fn shape(object: &ObjectMeta) -> u64 {
    let fields = object.managed_fields.iter().flatten().flat_map(|entry| &entry.fields_v1);
    // The entries are in the order of their last writes.
    let fields = fields.map(|fields| hash(&fields.0)).fold(0, u64::wrapping_add);
    hash((edition(object), fields))
}

/// Whether it was written after its status last was, as while no operator ran.
fn awaits_status(object: &ObjectMeta) -> bool {
    let last_write = |to_status: bool| {
        let entries = object.managed_fields.iter().flatten();
        let entries =
            entries.filter(|entry| (entry.subresource.as_deref() == Some("status")) == to_status);
        entries.filter_map(|entry| entry.time.as_ref()).max()
    };
    object.deletion_timestamp.is_some() || last_write(false) > last_write(true)
}

/// The shape in which each child that reports progress was last seen, by a hash of its UID.
#[derive(Default)]
struct Shapes(HashMap<u64, u64>);

impl Shapes {
    fn judge(&mut self, child: &ObjectMeta) -> Cause {
        let shape = shape(child);
        let is_same = self.0.insert(hash(&child.uid), shape) == Some(shape);
        if is_same { Cause::Progress } else { Cause::Transition }
    }
}

impl<R: Reconciler> Controller<R> {
    /// Follows the objects themselves. It never ends.
    pub(crate) fn watch(
        self: &Arc<Self>,
        scope: &Scope,
    ) -> impl Future<Output = ()> + Send + use<R> {
        let mut changes = scope.changes::<R::Object>(&self.workplace, None);
        let (this, scope) = (Arc::clone(self), scope.clone());
        async move {
            let see = |object: &ObjectMeta, cause| {
                let version = object.resource_version.as_ref().filter(|_| R::FOLLOWS_STATUS);
                let edition = hash((edition(object), version));
                this.agenda.change(|queue, now| queue.see(own_key(object), edition, cause, now));
            };
            let mut unlisted = HashSet::new();
            while let Some(event) = changes.next().await {
                match event {
                    Event::Apply(object) => see(&object.metadata, Cause::Edit),
                    Event::Delete(object) => this.remove(&own_key(&object.metadata)),
                    Event::Init => {
                        let queue = locked(&this.agenda.queue);
                        unlisted = queue.keys().filter(|key| scope.covers(key)).cloned().collect();
                    }
                    Event::InitApply(PartialObjectMeta { metadata, .. }) => {
                        let is_edit =
                            unlisted.remove(&own_key(&metadata)) || awaits_status(&metadata);
                        see(&metadata, if is_edit { Cause::Edit } else { Cause::Resync });
                    }
                    Event::InitDone => {
                        std::mem::take(&mut unlisted).iter().for_each(|key| this.remove(key));
                    }
                }
            }
        }
    }

    fn remove(&self, key: &Key) {
        locked(&self.agenda.queue).remove(key);
        self.reconciler.forget(key, &self.workplace.board);
    }

    /// Follows the children that have `label`. It never ends.
    ///
    /// `parent` gives the name of a child's parent, and `reports` whether it reports progress.
    pub(crate) fn watch_children<K: Kind>(
        &self,
        scope: &Scope,
        label: &str,
        parent: fn(&ObjectMeta) -> Option<&String>,
        reports: fn(&ObjectMeta) -> bool,
    ) -> impl Future<Output = ()> + Send + use<R, K> {
        let mut changes = scope.changes::<K>(&self.workplace, Some(label));
        let (agenda, scope) = (self.agenda(), scope.clone());
        async move {
            let call = |child: &ObjectMeta, cause| {
                let Some(name) = parent(child) else { return };
                agenda.change(|queue, now| queue.call(&key(child, name), cause, now));
            };
            let mut shapes = Shapes::default();
            while let Some(event) = changes.next().await {
                match event {
                    Event::Apply(child) if reports(&child.metadata) => {
                        call(&child.metadata, shapes.judge(&child.metadata));
                    }
                    Event::Apply(child) | Event::Delete(child) => {
                        shapes.0.remove(&hash(&child.metadata.uid));
                        call(&child.metadata, Cause::Transition);
                    }
                    Event::Init => shapes.0.clear(),
                    Event::InitApply(child) if reports(&child.metadata) => {
                        shapes.judge(&child.metadata);
                    }
                    Event::InitApply(_) => {}
                    // A list does not show whose children have gone.
                    Event::InitDone => agenda.change(|queue, now| {
                        queue.call_all(|key, _| scope.covers(key), Cause::Resync, now)
                    }),
                }
            }
        }
    }
}

/// Calls whatever reads a ConfigMap that is made, changed or deleted. It never ends.
pub(crate) fn watch_config_maps(
    workplace: &Workplace,
    scope: &Scope,
    readers: [Arc<Agenda>; 2],
) -> impl Future<Output = ()> + Send + use<> {
    let (mut changes, scope) = (scope.changes::<ConfigMap>(workplace, None), scope.clone());
    async move {
        while let Some(event) = changes.next().await {
            let (changed, cause) = match event {
                Event::Apply(map) | Event::Delete(map) => {
                    (Some(own_key(&map.metadata)), Cause::Edit)
                }
                Event::InitDone => (None, Cause::Resync),
                Event::Init | Event::InitApply(_) => continue,
            };
            let reads = |reader: &Key, read: Option<&str>| match &changed {
                Some(map) => read == Some(&map.name) && reader.namespace == map.namespace,
                None => read.is_some() && scope.covers(reader),
            };
            for agenda in &readers {
                agenda.change(|queue, now| queue.call_all(reads, cause, now));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_check_of_rights_gives_up_on_a_silent_server() {
        let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", silent.local_addr().unwrap());
        let client = Client::try_from(kube::Config::new(url.parse().unwrap())).unwrap();
        let problem = Scope(None).try_rights(&client).await.unwrap_err();
        assert_eq!(problem, "cannot list seatunneljobs in all namespaces: no answer in 10s");
    }

    fn write(second: u8, subresource: Option<&str>, fields: Value) -> Value {
        let time = format!("2027-01-01T00:00:{second:02}Z");
        json!({"time": time, "subresource": subresource, "fieldsV1": fields})
    }

    fn object(writes: &[Value]) -> ObjectMeta {
        serde_json::from_value(json!({"uid": "1", "managedFields": writes})).unwrap()
    }

    #[test]
    fn a_write_is_progress_unless_it_adds_or_removes_a_field() {
        let mut shapes = Shapes::default();
        let mut judge = |second, status: Value| {
            shapes.judge(&object(&[write(second, Some("status"), json!({"f:status": status}))]))
        };
        assert_eq!(judge(1, json!({"f:epoch": {}})), Cause::Transition);
        assert_eq!(judge(2, json!({"f:epoch": {}, "f:progress": {}})), Cause::Transition);
        assert_eq!(judge(3, json!({"f:epoch": {}, "f:progress": {}})), Cause::Progress);
        let ended = json!({"f:epoch": {}, "f:progress": {}, "f:outcome": {}});
        assert_eq!(judge(3, ended), Cause::Transition);
    }

    #[test]
    fn what_was_applied_while_no_operator_ran_is_told_from_the_rest() {
        let (spec, status) =
            (|at| write(at, None, json!({})), |at| write(at, Some("status"), json!({})));
        assert!(awaits_status(&object(&[spec(1)])));
        assert!(awaits_status(&object(&[status(2), spec(3)])));
        assert!(!awaits_status(&object(&[spec(1), status(1)])));
    }
}
