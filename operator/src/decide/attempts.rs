//! What has become of a shard's current attempt.

use std::time::Duration;

use kube::ResourceExt;
use seatunnel_api::Code;
use seatunnel_crds::{Finding, Outcome, Phase, Run, Severity, ShardStatus, StateRecord};

use seatunnel_plan::outage_pause;

use super::deal::OPERATOR;
use super::error;
use super::facts::Facts;
use super::pod_view::{PodView, exit_cause, exit_finding};
use crate::children::Place;

/// A pod that its node stops again and again, as for filling its disk, fails the run after this many.
const MAX_STOPS: i64 = 10;

const MAX_SETBACKS: usize = 3;

/// Why a run ends without success.
pub(super) struct Failure {
    pub(super) phase: Phase,
    pub(super) findings: Vec<Finding>,
}

impl From<Finding> for Failure {
    fn from(finding: Finding) -> Self {
        Self { phase: Phase::Failed, findings: vec![finding] }
    }
}

enum Fate {
    /// Its pod is not made yet, or has not claimed the shard.
    Starting,
    Working(Phase),
    /// Deleted, lost or superseded, through no fault of the job.
    Gone,
    /// Stopped by its node, with why.
    Stopped(String),
    /// Failed in a way that another attempt may not.
    Crashed(Vec<Finding>),
    Failed(Failure),
}

/// Follows the shard's attempt, if it has one. Says whether that has ended, and its successor is a restart.
pub(super) fn follow(
    shard: &mut ShardStatus,
    place: Place,
    run: &mut Run,
    facts: &Facts<'_>,
) -> Result<bool, Failure> {
    let Some(epoch) = shard.attempt else { return Ok(false) };
    let record = facts.record(run.deal, place);
    let checkpoint = record.and_then(|record| record.checkpoint.as_ref());
    if checkpoint.is_some_and(|checkpoint| checkpoint.epoch == epoch) {
        (shard.failures, shard.stops, shard.outages, shard.halt) = (0, 0, 0, None);
    }
    let fate = fate(shard, epoch, place, run, facts);
    shard.pod = facts.pod(epoch).map(ResourceExt::name_any);
    // The tries at a schema change show nowhere, so that status stands still until one gets past it.
    let mut is_restart = true;
    match fate {
        Fate::Starting => return Ok(false),
        Fate::Working(phase) => {
            shard.phase = if shard.halt.is_some() { Phase::Pending } else { phase };
            shard.attempt_time = None;
            return Ok(false);
        }
        Fate::Failed(Failure { findings, .. })
            if run.streaming && run.begun && are_all(Code::SchemaChanged, &findings) =>
        {
            // It got as far as it can, so what befell those before it is over.
            run.setbacks.retain(|setback| !setback.message.starts_with(&retried(place)));
            (shard.failures, shard.stops, shard.outages) = (0, 0, shard.outages + 1);
            shard.failure_time = Some(facts.now.clone());
            (shard.halt, is_restart) = (findings.into_iter().next(), false);
        }
        Fate::Failed(failure) => return Err(failure),
        Fate::Gone => shard.pod = None,
        Fate::Stopped(cause) if shard.stops >= MAX_STOPS => {
            let message = format!(
                "pods of pipeline {} keep being stopped before a checkpoint: {cause}",
                place.pipeline
            );
            let hint = "give them more of what they run short of in `spec.resources`, or a higher priority";
            return Err(error(Code::PodFailed, "spec", message, hint).into());
        }
        Fate::Stopped(_) => {
            shard.stops += 1;
            // A node that turned the pod away is likely to get the next one too, and do the same.
            if record.is_none_or(|record| record.epoch != epoch) {
                shard.failure_time = Some(facts.now.clone());
            }
        }
        Fate::Crashed(findings)
            if run.outlasts_outages && run.begun && are_all(Code::Unavailable, &findings) =>
        {
            shard.outages += 1;
            shard.failure_time = Some(facts.now.clone());
            note_setback(findings, "until its server is back", place, run);
        }
        Fate::Crashed(findings) if shard.failures >= run.retry_times => {
            shard.failures += 1;
            return Err(Failure { phase: Phase::Failed, findings });
        }
        Fate::Crashed(findings) => {
            shard.failures += 1;
            shard.failure_time = Some(facts.now.clone());
            let turn = format!("(retry {} of {})", shard.failures, run.retry_times);
            note_setback(findings, &turn, place, run);
        }
    }
    (shard.phase, shard.attempt, shard.attempt_time) = (Phase::Pending, None, None);
    Ok(is_restart)
}

fn fate(shard: &ShardStatus, epoch: i64, place: Place, run: &Run, facts: &Facts<'_>) -> Fate {
    let (record, pod) = (facts.record(run.deal, place), facts.pod(epoch));
    let own = record.filter(|record| record.epoch == epoch);
    let outcome = own.and_then(|record| record.outcome);
    // Until the deal is made, its only pod depends on the head too.
    let head = facts.head_record().filter(|_| run.dealt != run.deal);
    let superseded = record.into_iter().chain(head).any(|record| record.epoch > epoch)
        || own.is_some_and(|record| record.holder == OPERATOR);
    let failed = |phase| Fate::Failed(Failure { phase, findings: errors(own, place) });
    match (outcome, pod.map(PodView::of)) {
        (Some(Outcome::Invalid), _) => failed(Phase::Invalid),
        (Some(Outcome::Failed), _) => failed(Phase::Failed),
        _ if superseded => Fate::Gone,
        (_, None) if own.is_none() && shard.pod.is_none() => Fate::Starting,
        (_, None | Some(PodView::Lost)) => Fate::Gone,
        (_, Some(PodView::Evicted(cause))) => Fate::Stopped(cause),
        (Some(Outcome::Crashed), _) => Fate::Crashed(errors(own, place)),
        // The kubelet may show an evicted container as ended before it says why.
        (Some(Outcome::Stopped), Some(PodView::Exited)) => {
            Fate::Stopped(pod.map(exit_cause).unwrap_or_default())
        }
        (_, Some(PodView::Exited)) => {
            Fate::Crashed(pod.iter().map(|pod| exit_finding(&facts.seen.job, pod)).collect())
        }
        (_, Some(PodView::Starting | PodView::Running)) => match own {
            Some(record) if record.progress.is_some() => Fate::Working(Phase::Running),
            Some(_) => Fate::Working(Phase::Planning),
            None => Fate::Starting,
        },
    }
}

fn errors(record: Option<&StateRecord>, place: Place) -> Vec<Finding> {
    let found = record.into_iter().flat_map(|record| &record.diagnostics);
    let mut errors: Vec<Finding> =
        found.filter(|found| found.severity == Severity::Error).cloned().collect();
    if errors.is_empty() {
        let message = format!("pipeline {} failed", place.pipeline);
        errors.push(error(Code::PodFailed, "spec", message, "see its pod's logs"));
    }
    errors
}

fn are_all(code: Code, findings: &[Finding]) -> bool {
    !findings.is_empty() && findings.iter().all(|found| found.code == code.name())
}

/// The seconds from a shard's failed attempt to its next.
pub(super) fn pause(shard: &ShardStatus, run: &Run) -> i64 {
    let Ok(outages @ 1..) = u32::try_from(shard.outages) else { return run.retry_interval_seconds };
    let interval = Duration::from_secs(run.retry_interval_seconds.unsigned_abs());
    outage_pause(interval, outages).as_secs().try_into().unwrap_or(i64::MAX)
}

fn retried(place: Place) -> String {
    format!("pipeline {} is tried again", place.pipeline)
}

/// Keeps the cause in status, since the next attempt clears the record and replaces the pod.
fn note_setback(findings: Vec<Finding>, turn: &str, place: Place, run: &mut Run) {
    let Some(cause) = findings.into_iter().next() else { return };
    let message = format!("{} {turn}: {}", retried(place), cause.message);
    let setback = Finding { severity: Severity::Warning, message, ..cause };
    run.setbacks.retain(|earlier| (&earlier.code, &earlier.path) != (&setback.code, &setback.path));
    run.setbacks.insert(0, setback);
    run.setbacks.truncate(MAX_SETBACKS);
}
