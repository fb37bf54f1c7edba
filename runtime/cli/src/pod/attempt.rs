//! The steps of an attempt: plan, deal or join, move rows.

use std::path::Path;
use std::sync::Arc;

use kube::api::ObjectMeta;
use seatunnel_api::{Code, Diagnostic, Diagnostics, Fault};
use seatunnel_crds::{Finding, JOB_UID_LABEL, Outcome, ShardSpec};
use seatunnel_engine::{Control, Dealer, Ending, Job, RunError, Settings};
use seatunnel_manifest::{JobInput, SecretValues, pod, report};
use seatunnel_plan::Plan;
use seatunnel_state::{Offloaded, Slot, StateStore, superseded};

use super::objects::Objects;
use super::store::{ClusterStore, fit};
use crate::host;

/// A pod that has claimed its shard.
pub(super) struct Attempt {
    pub(super) objects: Arc<Objects>,
    /// The name of the shard's object.
    pub(super) name: String,
    job: String,
    shard: ShardSpec,
    pub(super) settings: Settings,
    pub(super) input: Result<JobInput, Fault>,
}

/// How an attempt ended, and why.
pub(super) struct Conclusion {
    pub(super) outcome: Outcome,
    pub(super) errors: Diagnostics,
}

pub(super) fn read(file: &str) -> Result<String, Fault> {
    let path = Path::new(pod::MOUNT_PATH).join(file);
    std::fs::read_to_string(&path)
        .map_err(|error| Fault::io(format!("cannot read {}", path.display()), error))
}

fn job_uid(state: &ObjectMeta) -> Option<&String> {
    state.labels.as_ref()?.get(JOB_UID_LABEL)
}

impl Attempt {
    pub(super) async fn claim(name: &str, epoch: u64) -> Result<Self, Fault> {
        let objects = Arc::new(Objects::connect(name)?);
        let state = objects.get(name).await?.ok_or_else(superseded)?;
        let shard = state.spec.shard.ok_or_else(|| Fault::internal("the state is no shard"))?;
        let mut settings = Settings::new(&shard.run);
        settings.run_number = fit(shard.run_number)?;
        settings.epoch = epoch;
        settings.restarted = state.status.is_some_and(|record| {
            record.progress.is_some() || record.checkpoint.is_some_and(|last| last.number > 0)
        });
        settings.cursors.clone_from(&shard.cursors);
        settings.memory = host::memory_limit();
        objects.claim(name, &settings.owner()).await?.ok_or_else(superseded)?;
        // A job that adopts the state knows only the epochs that were claimed by then.
        let head = objects.get(&shard.head).await?.ok_or_else(superseded)?;
        if job_uid(&head.metadata) != job_uid(&state.metadata) {
            return Err(superseded());
        }
        let input = read(pod::INPUT_FILE).and_then(|stored| JobInput::decode(&stored));
        Ok(Self { objects, name: name.to_owned(), job: state.spec.job, shard, settings, input })
    }

    /// What tells its metrics from those of other pods.
    pub(super) fn labels(&self) -> [(&'static str, String); 3] {
        let ShardSpec { pipeline, index, .. } = &self.shard;
        [
            ("seatunnel_job", self.job.clone()),
            ("pipeline", pipeline.to_string()),
            ("shard", index.to_string()),
        ]
    }

    /// These diagnostics as they stand in status.
    pub(super) fn findings(&self, found: impl IntoIterator<Item = Diagnostic>) -> Vec<Finding> {
        let input = self.input.as_ref().ok();
        report::cap_findings(found.into_iter().map(|one| report::finding(&one, input)))
    }

    /// Fails only if a later attempt has taken over, in which case there is nothing to record.
    pub(super) async fn run(self: Arc<Self>, control: Control) -> Result<Conclusion, Fault> {
        let (outcome, found) = match self.take_steps(control).await {
            Ok(Ending::Finished) => (Outcome::Succeeded, Diagnostics::new()),
            Ok(Ending::Stopped) => (Outcome::Stopped, Diagnostics::new()),
            Err(RunError::Invalid(refusal)) => (Outcome::Invalid, refusal.diagnostics),
            Err(RunError::Failed(cause)) if cause.code == Code::Superseded => {
                return Err(Fault::new(cause.code, cause.message));
            }
            Err(RunError::Failed(cause)) if cause.code.may_pass() => {
                (Outcome::Crashed, cause.into())
            }
            Err(RunError::Failed(cause)) => (Outcome::Failed, cause.into()),
        };
        Ok(Conclusion { outcome, errors: found.into_iter().filter(Diagnostic::is_error).collect() })
    }

    async fn take_steps(&self, control: Control) -> Result<Ending, RunError> {
        let plan = self.plan()?;
        let job = tokio::select! {
            job = self.deal_or_join(plan) => job?,
            () = control.stopper.stopped() => return Ok(Ending::Stopped),
        };
        let ShardSpec { run, pipeline, index, .. } = &self.shard;
        let epoch = self.settings.epoch;
        tracing::info!(
            threads = tokio::runtime::Handle::current().metrics().num_workers(),
            memory_mib = self.settings.memory >> 20,
            "running shard {index} of pipeline {pipeline} of run {run}, epoch {epoch}"
        );
        job.only(fit(*pipeline)?, fit(*index)?).run(control).await.map_err(RunError::Failed)
    }

    fn plan(&self) -> Result<Plan, RunError> {
        let input = self.input.as_ref().map_err(Fault::clone)?;
        let mut secrets = SecretValues::default();
        for reference in input.secret_references() {
            secrets.insert(&reference, read(&pod::secret_file(&reference))?);
        }
        let builder = input.load(&secrets).map_err(|found| RunError::Invalid(found.into()))?;
        builder.plan(&seatunnel_plugins::registry()).map_err(RunError::Invalid)
    }

    async fn deal_or_join(&self, plan: Plan) -> Result<Job, RunError> {
        let ShardSpec { head, run, layout, url, .. } = &self.shard;
        let number: u64 = fit(self.shard.deal)?;
        let objects = ClusterStore { objects: Arc::clone(&self.objects), head: head.clone() };
        let store: Arc<dyn StateStore> =
            Arc::new(Offloaded::new(Arc::new(objects), url.as_deref())?);
        let join = |plan| Job::join(plan, Arc::clone(&store), self.settings.clone(), number);
        if layout.is_empty() {
            return join(plan).await;
        }
        let last = store.load(&Slot::Head).await?.and_then(|head| head.deal);
        if last.is_some_and(|last| last.number >= number) {
            return join(plan).await;
        }

        let dealer = Dealer::claim(plan.clone(), Arc::clone(&store), self.settings.clone()).await?;
        // The attempt before this one may have made the deal just before it was fenced.
        if dealer.last_deal().is_some_and(|last| last.number >= number) {
            return join(plan).await;
        }
        let checked = dealer.check().await?;
        let (datasets, owner) = (report::datasets(checked.plan()), self.settings.owner());
        let promise = |pipeline| checked.plan().delivery(pipeline).map(|one| one.to_string());
        let deliveries: Option<Vec<_>> = checked.plan().pipelines().iter().map(promise).collect();
        let deliveries = deliveries.unwrap_or_default();
        let noted = self.objects.change(head, &owner, |record| {
            record.checked = Some(run.clone());
            record.datasets.clone_from(&datasets);
            record.deliveries.clone_from(&deliveries);
        });
        noted.await?;
        let layout: Vec<usize> = layout.iter().copied().map(fit).collect::<Result<_, _>>()?;
        checked.deal(number, &layout).await
    }
}
