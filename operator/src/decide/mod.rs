//! All the policy: from what was observed and the time, the new status and the steps to it.
//!
//! These rules keep a row from being lost or written twice, wherever a pass is cut off:
//!
//! - A deal's objects exist before status names it, and an attempt is in status before its pod exists.
//! - Each attempt has a higher epoch than any before it, and a pod writes only what it has claimed.
//! - Before status moves to another deal, the head is fenced on the condition that it is as it was
//!   read. So the verdict on an edit rests on the deal that counts, and no earlier dealer can commit.
//! - Checkpoints say what is complete and what may be visible. A missing one is never a fresh start.
//! - A pass may be overtaken by another leader's at any point. So a state is written or deleted only
//!   if it is as it was read, and a shard that already exists is never taken for a new one.
//!
//! What is observed may be of any age, but the states must be read after the job and the pods.

mod attempts;
mod causes;
mod conditions;
mod deal;
mod deletion;
mod edit;
mod facts;
mod holdings;
mod leftovers;
mod ownership;
mod pod_view;
mod progress;
mod schedule;
mod strays;

use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;
use seatunnel_api::{Code, Diagnostic, Location};
use seatunnel_crds::{Dataset, Finding, JobStatus, Phase, RunRecord, SeaTunnelState, Severity};
use seatunnel_manifest::report;

use crate::children::{Attempt, CleanUp, NewDeal, has_finalizer};
use crate::observe::Observation;
pub(crate) use causes::{awaits_volumes, blame_key};
pub(crate) use conditions::{first_error, notice, stamped, totals};
use facts::Facts;
use schedule::Schedule;

/// Changes to a state lead to the job that owns it, so one that waits for it looks this often.
const STATE_POLL: Duration = Duration::from_secs(3);

const RERUN: &str = "raise `spec.runNumber` to run the job from nothing";

/// One write to the cluster, or a few that belong together.
///
/// A write to an object that has changed since it was read fails, and ends the pass.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Step {
    CreateHead(Box<SeaTunnelState>),
    /// Lays this metadata and spec over the head's.
    UpdateHead(Box<SeaTunnelState>),
    SetFinalizers(Vec<String>),
    /// Creates a deal's shards and all else that its pods need.
    Provision(Box<NewDeal>),
    /// Stores this record, whose epoch shuts out every pod so far.
    Fence(Box<SeaTunnelState>),
    WriteStatus,
    Announce(Notice),
    DeletePod(String),
    DeleteState(String),
    Launch(Attempt),
    /// Creates the pod that does this.
    CleanUp(Box<CleanUp>),
}

/// Something for an Event to say.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Notice {
    pub(crate) warning: bool,
    pub(crate) reason: String,
    pub(crate) message: String,
}

impl Notice {
    /// Whether it tells of what is left when the job has gone.
    pub(crate) fn outlives_job(&self) -> bool {
        [holdings::REMAINS, holdings::RETAINED].contains(&self.reason.as_str())
    }
}

#[derive(Debug)]
pub(crate) struct Decision {
    pub(crate) status: JobStatus,
    pub(crate) steps: Vec<Step>,
    /// When to decide again even if nothing changes.
    pub(crate) look_again: Option<Duration>,
    /// What to say if the job goes before the next pass, as one without a finalizer does.
    pub(crate) parting: Option<Notice>,
}

/// What a status is made from.
#[derive(Clone)]
struct Draft {
    current: Option<RunRecord>,
    last_success: Option<RunRecord>,
    datasets: Vec<Dataset>,
    /// Why a valid spec is not followed, or not yet.
    objections: Vec<Finding>,
}

/// `image` is for a deal that is made now.
pub(crate) fn decide(seen: &Observation, image: &str, now: Timestamp) -> Decision {
    // The API keeps whole seconds, and a status must compare equal to what was written.
    let now = Time(Timestamp::from_second(now.as_second()).unwrap_or(now));
    let facts = Facts::new(seen, &now);
    let old = seen.job.status.clone().unwrap_or_default();
    if seen.job.metadata.deletion_timestamp.is_some() {
        return deletion::decide(old, &facts);
    }

    let unedited = Draft::new(&old, &facts);
    let mut edited = unedited.clone();
    let steps = edit::follow(&mut edited, &facts, image);
    let groundwork = ownership::groundwork(&edited, deal::among(&steps).is_some(), &facts);
    let creation = groundwork.iter().chain(&steps).next();
    let creation = creation.filter(|step| matches!(step, Step::CreateHead(_) | Step::Provision(_)));
    let refusal = seen.refusal.as_ref().filter(|refusal| refusal.kind != "Pod");

    if let Some((refusal, creation)) = refusal.zip(creation) {
        // Status names a deal only once its objects exist. Until then the old run goes on.
        let refused = causes::refused(&seen.job, refusal);
        let objections = vec![Finding { severity: Severity::Error, ..refused }];
        let mut decision = Draft { objections, ..unedited }.conclude(Vec::new(), &old, &facts);
        let half_made = deal::among(&steps).map(NewDeal::state_names).unwrap_or_default();
        decision
            .steps
            .retain(|step| !matches!(step, Step::DeleteState(name) if half_made.contains(name)));
        decision.steps.push(creation.clone());
        Decision { look_again: Some(Duration::ZERO), ..decision }
    } else if let Some(step) = groundwork {
        // It changes a version that the other steps rest on, so they wait for the next pass.
        let parting = holdings::retained(old.run.as_ref(), &facts);
        // A finalizer that is written again fails the pass if the job has changed since it was
        // read. So a deposed leader cannot take back a head that the clean-up has let go.
        let is_guarded = matches!(step, Step::UpdateHead(_)) && has_finalizer(&seen.job);
        let guard = is_guarded.then(|| Step::SetFinalizers(seen.job.finalizers().to_vec()));
        let steps = guard.into_iter().chain([step]).collect();
        Decision { status: old, steps, look_again: Some(Duration::ZERO), parting }
    } else {
        edited.conclude(steps, &old, &facts)
    }
}

impl Draft {
    /// The old status, with what pods have recorded since.
    fn new(old: &JobStatus, facts: &Facts<'_>) -> Self {
        let mut current = old.run.clone().map(|run| RunRecord {
            run,
            progress: old.progress.clone().unwrap_or_default(),
            pipelines: old.pipelines.clone(),
        });
        current.iter_mut().for_each(|current| progress::absorb(current, facts));
        let run = current.as_ref().map(|current| &current.run);
        let checked = facts.head_record().filter(|_| run.is_some_and(|run| facts.has_checked(run)));
        Self {
            last_success: old.last_success.clone().filter(|_| run.is_none_or(|run| !run.begun)),
            datasets: checked.map_or(&old.datasets, |head| &head.datasets).clone(),
            objections: Vec::new(),
            current,
        }
    }

    /// Moves the run on, and adds the steps for that to those of the edit.
    fn conclude(mut self, mut steps: Vec<Step>, old: &JobStatus, facts: &Facts<'_>) -> Decision {
        let seen = facts.seen;
        let mut schedule = Schedule::default();
        if let Some(current) = &mut self.current {
            if deal::among(&steps).is_some() {
                // A deal's first pod waits for the next pass, which sees the shards that this one creates.
                schedule.look_within(Duration::ZERO);
            } else if current.run.completion_time.is_none() {
                schedule = schedule::advance(current, facts);
            }
            if deal::among(&steps).is_none() {
                steps.extend(strays::fence(&current.run, &mut schedule, facts));
            }
            leftovers::forget_pods(current, &mut schedule, facts);
            current.pipelines.iter_mut().for_each(progress::summarize);
        }
        if seen.validation.valid.is_some() && !facts.owns_head() && !self.objections.is_empty() {
            schedule.look_within(STATE_POLL);
        }

        let accepted = seen.validation.valid.is_some()
            && self.objections.iter().all(|finding| finding.severity != Severity::Error);
        let at_rest = facts.running_pods().next().is_none();
        let leftovers = leftovers::remove(self.current.as_ref(), facts);
        let mut status = self.into_status(schedule.troubles, facts);
        status.conditions =
            conditions::conditions(&status, accepted, at_rest, &old.conditions, facts.now);
        if status != *old {
            steps.push(Step::WriteStatus);
            steps.extend(conditions::notices(old, &status).into_iter().map(Step::Announce));
        }
        steps.extend(leftovers);
        steps.extend(schedule.launches.into_iter().map(Step::Launch));
        let parting = holdings::retained(status.run.as_ref(), facts);
        Decision { status, steps, look_again: schedule.look_again, parting }
    }

    fn into_status(self, troubles: Vec<Finding>, facts: &Facts<'_>) -> JobStatus {
        let phase = self.phase(facts);
        let mut findings = facts.seen.validation.findings.clone();
        findings.extend(self.objections);
        findings.extend(troubles);
        let mut status = JobStatus {
            observed_generation: facts.generation(),
            phase: Some(phase),
            last_success: self.last_success,
            datasets: self.datasets,
            ..JobStatus::default()
        };
        if let Some(RunRecord { run, progress, pipelines }) = self.current {
            if run.begun || run.completion_time.is_some() {
                findings.retain(|finding| finding.code != Code::Unconfirmed.name());
            }
            let shards = pipelines.iter().flat_map(|pipeline| &pipeline.shards);
            let halts = shards.flat_map(|shard| &shard.halt);
            findings.extend(run.failure.iter().chain(halts).chain(&run.setbacks).cloned());
            findings.extend(progress::warnings(&run, facts));
            (status.run, status.progress, status.pipelines) =
                (Some(run), Some(progress), pipelines);
        }
        JobStatus { diagnostics: report::cap_findings(findings), ..status }
    }

    fn phase(&self, facts: &Facts<'_>) -> Phase {
        let Some(RunRecord { run, pipelines, .. }) = &self.current else {
            return match self.objections.first() {
                Some(first) if first.code == Code::StateLost.name() => Phase::Failed,
                Some(first) if causes::is_obstacle(first) => Phase::Pending,
                Some(first) if first.severity == Severity::Error => Phase::Invalid,
                _ if facts.seen.validation.valid.is_some() => Phase::Pending,
                _ => Phase::Invalid,
            };
        };
        match run.completion_time {
            None if facts.is_suspended() => Phase::Suspended,
            _ => progress::joint_phase(pipelines.iter().map(|pipeline| pipeline.phase)),
        }
    }
}

fn has_succeeded(record: &RunRecord) -> bool {
    record.run.completion_time.is_some() && record.run.failure.is_empty()
}

/// An error of the operator's own about a field of the spec.
pub(crate) fn error(code: Code, path: &str, message: impl Into<String>, hint: &str) -> Finding {
    report::finding(&Diagnostic::error(code, &Location::at_path(path), message).hint(hint), None)
}

pub(crate) fn warning(code: Code, path: &str, message: impl Into<String>, hint: &str) -> Finding {
    Finding { severity: Severity::Warning, ..error(code, path, message, hint) }
}

#[cfg(test)]
mod tests;
