//! What a cron job tells people and tools: results of runs, conditions and Events.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use kube::ResourceExt;
use seatunnel_api::Code;
use seatunnel_crds::{CronJobStatus, Finding, Phase, RunResult};
use seatunnel_manifest::cron::Seconds;

use super::run::{self, Job, time};
use crate::decide::{Notice, first_error, notice, stamped, totals};

/// What the schedule is doing.
pub(super) enum Activity {
    Invalid,
    Suspended,
    Scheduled,
    /// This time has come, and an earlier run is in its way.
    Waiting(Seconds),
    /// The API server would not create the job that is due.
    Refused(Finding),
}

/// Notes in status how its active jobs have ended, and every success, and gives the Events for that.
pub(super) fn take_results(status: &mut CronJobStatus, jobs: &[Job]) -> Vec<Notice> {
    let mut notices = Vec::new();
    for active in &status.active {
        let job = jobs.iter().find(|job| run::is(job, active));
        let name = &active.name;
        if let Some(result) = job.and_then(result) {
            let (reason, verb) = match result.phase {
                Phase::Succeeded => ("RunSucceeded", "succeeded"),
                _ => ("RunFailed", "failed"),
            };
            let message = format!("the job `{name}` {verb}: {}", result.message);
            notices.push(notice(result.phase != Phase::Succeeded, reason, message));
            status.last_result = Some(result);
        } else if job.is_none_or(run::is_going) {
            let message = format!("the job `{name}` was deleted before it ended");
            notices.push(notice(true, "RunDeleted", message));
        }
    }
    for job in jobs.iter().filter(|job| run::ending(job) == Some(Phase::Succeeded)) {
        let ended = job.status.as_ref().and_then(|job| job.run.as_ref()?.completion_time.clone());
        status.last_successful_time = status.last_successful_time.take().max(ended);
        status.window_start = status.window_start.take().max(run::scheduled_time(job).map(time));
        // It may have failed, and been put right without being seen to run again.
        if status.last_result.as_ref().is_some_and(|last| last.job == job.name_any()) {
            status.last_result = result(job);
        }
    }
    notices
}

fn result(job: &Job) -> Option<RunResult> {
    let (phase, status) = (run::ending(job)?, job.status.as_ref()?);
    let message = if phase == Phase::Succeeded {
        totals(&status.progress.clone().unwrap_or_default().counts)
    } else {
        ready(&status.conditions)
            .map(|(reason, message)| format!("{reason}: {message}"))
            .unwrap_or_default()
    };
    Some(RunResult { job: job.name_any(), phase, message })
}

fn ready(conditions: &[Condition]) -> Option<(&str, &str)> {
    let ready = conditions.iter().find(|condition| condition.type_ == "Ready")?;
    Some((&ready.reason, &ready.message))
}

/// A run that fails leaves the schedule Ready. Only what no later time can cure makes it Stalled.
pub(super) fn conditions(
    status: &CronJobStatus,
    activity: &Activity,
    old: &[Condition],
    now: &Time,
) -> Vec<Condition> {
    let said = |reason: &str, message: &str| (reason.to_owned(), message.to_owned());
    let unfinished = status.diagnostics.iter().find(|found| found.code == Code::Interrupted.name());
    let doing = match (activity, unfinished) {
        (Activity::Invalid, _) => said("Invalid", "see status.diagnostics"),
        (Activity::Suspended, _) => said("Suspended", "spec.suspend is set"),
        (Activity::Refused(why), _) => said("RunNotCreated", &why.message),
        (_, Some(why)) => said("RunUnfinished", &why.message),
        (Activity::Waiting(due), _) => {
            said("Waiting", &format!("the run of {} waits for an earlier one", time(*due).0))
        }
        _ if status.active.is_empty() => said("Scheduled", "waiting for the next time"),
        _ => said("Running", "a job is active"),
    };
    let error = first_error(&status.diagnostics);
    let (validated, stalled) = (!matches!(activity, Activity::Invalid), error.is_some());
    let reconciling = !stalled && matches!(activity, Activity::Refused(_));
    let silent = said(&doing.0, "");
    let summary = error.unwrap_or(doing);
    let valid = said("Valid", "no error was found in the schedule or its job");
    let when = |holds: bool| (holds, if holds { &summary } else { &silent });
    let all = [
        ("Validated", (validated, if validated { &valid } else { &summary })),
        ("Ready", (!stalled && !reconciling, &summary)),
        ("Reconciling", when(reconciling)),
        ("Stalled", when(stalled)),
    ];
    stamped(&all, status.observed_generation, old, now)
}

/// The Events for a change from one status to another, but for those about single jobs.
pub(super) fn notices(old: &CronJobStatus, new: &CronJobStatus) -> Vec<Notice> {
    let mut notices = Vec::new();
    if let Some(revision) = new.cursor_revision.filter(|new| Some(*new) != old.cursor_revision) {
        let message = format!("revision {revision} of spec.cursorOverride is applied");
        notices.push(notice(false, "CursorsSet", message));
    }
    let missed =
        new.last_missed_time.as_ref().filter(|_| new.last_missed_time != old.last_missed_time);
    notices.extend(missed.map(|missed| {
        let message = format!("the run of {} could not start before its deadline", missed.0);
        notice(true, "DeadlineMissed", message)
    }));
    let summary = ready(&new.conditions).filter(|new| Some(*new) != ready(&old.conditions));
    notices.extend(summary.and_then(|(reason, message)| match reason {
        "Scheduled" | "Running" => None,
        "Suspended" | "Waiting" => Some(notice(false, reason, message.to_owned())),
        _ => Some(notice(true, reason, message.to_owned())),
    }));
    notices
}
