//! Conditions that `kubectl wait`, kstatus (Flux, Helm) and people all read correctly, and Events.
//!
//! Every condition is always present and carries the generation. Reconciling and Stalled are never
//! both true. Messages hold no counts, so they do not change while a job runs.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use seatunnel_api::Code;
use seatunnel_crds::{Finding, JobStatus, Phase, Progress, Severity};

use super::Notice;
use super::causes::is_obstacle;

/// The first error, in a line that makes sense alone.
pub(crate) fn first_error(findings: &[Finding]) -> Option<(String, String)> {
    let mut errors = findings.iter().filter(|finding| finding.severity == Severity::Error);
    let first = errors.next()?;
    let more = match errors.count() {
        0 => String::new(),
        more => format!(" (and {more} more in status.diagnostics)"),
    };
    Some((first.code.clone(), format!("{}{more}", one_line(first))))
}

fn one_line(finding: &Finding) -> String {
    let line = finding.line.map(|line| format!(" (line {line})")).unwrap_or_default();
    let hint = finding.hint.as_ref().map(|hint| format!("; {hint}")).unwrap_or_default();
    format!("{}{line}: {}{hint}", finding.path, finding.message.lines().next().unwrap_or_default())
}

/// What the run is doing, as a reason and a message.
fn activity(status: &JobStatus, phase: Phase) -> (String, String) {
    let waits = [Code::StateInUse.name(), Code::OutOfMemory.name()];
    let obstacle = status.diagnostics.iter().find(|found| is_obstacle(found));
    let wait = status.diagnostics.iter().find(|found| waits.contains(&&*found.code));
    if let Some(trouble) = obstacle.or(wait) {
        return (trouble.code.clone(), one_line(trouble));
    }
    let message = match phase {
        Phase::Pending => "waiting for a pod to start",
        Phase::Planning => "checking the job against its sources and sinks",
        Phase::Running => "moving rows",
        Phase::Suspended => "spec.suspend is set",
        Phase::Succeeded => "every pipeline has finished",
        Phase::Invalid | Phase::Failed => "see status.diagnostics",
    };
    (format!("{phase:?}"), message.to_owned())
}

/// `accepted` says whether the spec, as it now stands, is the one that counts, and `at_rest`
/// whether all pods have stopped.
pub(super) fn conditions(
    status: &JobStatus,
    accepted: bool,
    at_rest: bool,
    old: &[Condition],
    now: &Time,
) -> Vec<Condition> {
    let phase = status.phase.unwrap_or_default();
    let validated = accepted && phase != Phase::Invalid;
    let is_overdue = status.diagnostics.iter().any(|it| it.code == Code::DeadlineExceeded.name());
    let mut shards = status.pipelines.iter().flat_map(|pipeline| &pipeline.shards);
    let is_halted = shards.clone().any(|shard| shard.halt.is_some());
    let stalled = !validated || phase == Phase::Failed || is_overdue || is_halted;
    let streams = status.run.as_ref().is_some_and(|run| run.streaming)
        && shards.all(|shard| matches!(shard.phase, Phase::Running | Phase::Succeeded));
    let rests = phase == Phase::Succeeded || (phase == Phase::Suspended && at_rest);
    let ready = !stalled && (streams || rests);

    let doing = activity(status, phase);
    let summary =
        first_error(&status.diagnostics).filter(|_| stalled).unwrap_or_else(|| doing.clone());
    let valid = ("Valid".to_owned(), "no error was found in the job".to_owned());
    let silent = (doing.0, String::new());
    let when = |holds: bool| (holds, if holds { &summary } else { &silent });
    let all = [
        ("Validated", (validated, if validated { &valid } else { &summary })),
        ("Ready", (ready, &summary)),
        ("Reconciling", when(!ready && !stalled)),
        ("Stalled", when(stalled)),
        ("Complete", when(phase == Phase::Succeeded && validated)),
        ("Failed", when(phase == Phase::Failed)),
    ];
    stamped(&all, status.observed_generation, old, now)
}

/// A condition's type, whether it holds, and its reason and message.
type Statement<'a> = (&'a str, (bool, &'a (String, String)));

/// Each keeps its time for as long as it keeps its value.
pub(crate) fn stamped(
    all: &[Statement<'_>],
    generation: i64,
    old: &[Condition],
    now: &Time,
) -> Vec<Condition> {
    let condition = |&(name, (holds, (reason, message))): &Statement<'_>| {
        let value = if holds { "True" } else { "False" };
        let unchanged = old.iter().find(|old| old.type_ == name && old.status == value);
        Condition {
            type_: name.to_owned(),
            status: value.to_owned(),
            reason: reason.clone(),
            message: message.clone(),
            observed_generation: Some(generation),
            last_transition_time: unchanged.map_or(now, |old| &old.last_transition_time).clone(),
        }
    };
    all.iter().map(condition).collect()
}

pub(crate) fn notice(warning: bool, reason: &str, message: String) -> Notice {
    Notice { warning, reason: reason.to_owned(), message }
}

/// What has happened to the run and its pods.
fn run_notices(old: &JobStatus, new: &JobStatus) -> Vec<Notice> {
    let Some(run) = &new.run else { return Vec::new() };
    let Some(before) = old.run.as_ref().filter(|before| before.id == run.id) else {
        let (id, state, pipelines) = (&run.id, &run.state, new.pipelines.len());
        return vec![if run.begun {
            notice(false, "Resumed", format!("run {id} is taken up from the state `{state}`"))
        } else {
            notice(false, "Started", format!("run {id} starts, with {pipelines} pipeline(s)"))
        }];
    };
    if before.deal != run.deal {
        let message = format!("run {} goes on with generation {}", run.id, run.generation);
        return vec![notice(false, "Edited", message)];
    }
    let setbacks = run.setbacks.iter().filter(|setback| !before.setbacks.contains(setback));
    let setbacks = setbacks.map(|setback| notice(true, &setback.code, one_line(setback)));
    let pipelines = old.pipelines.iter().zip(&new.pipelines);
    let restarts = pipelines.filter(|(old, new)| new.restarts > old.restarts).map(|(_, new)| {
        let message =
            format!("a pod of pipeline {} is replaced (restart {})", new.id, new.restarts);
        notice(false, "Restarted", message)
    });
    setbacks.chain(restarts).collect()
}

/// `20 rows read, 10 written`.
pub(crate) fn totals(counts: &Progress) -> String {
    let rows = if counts.rows_read == 1 { "row" } else { "rows" };
    format!("{} {rows} read, {} written", counts.rows_read, counts.rows_written)
}

/// The Events for a change from one status to another.
pub(super) fn notices(old: &JobStatus, new: &JobStatus) -> Vec<Notice> {
    let mut notices = run_notices(old, new);
    let phase = new.phase.unwrap_or_default();
    let summary = |status: &JobStatus| {
        let ready = status.conditions.iter().find(|condition| condition.type_ == "Ready")?;
        Some((ready.reason.clone(), ready.message.clone()))
    };
    let Some((reason, message)) = summary(new).filter(|now| Some(now) != summary(old).as_ref())
    else {
        return notices;
    };
    let progress = new.progress.clone().unwrap_or_default().counts;
    let has_changed_phase = old.phase != new.phase;
    let is_told = notices.iter().any(|told| told.reason == reason);
    notices.extend(match phase {
        Phase::Invalid | Phase::Failed => {
            Some(notice(true, &format!("{phase:?}"), format!("{reason}: {message}")))
        }
        _ if is_told => None,
        _ if reason != format!("{phase:?}") => Some(notice(true, &reason, message)),
        Phase::Succeeded if has_changed_phase => Some(notice(false, &reason, totals(&progress))),
        Phase::Running | Phase::Suspended if has_changed_phase => {
            Some(notice(false, &reason, message))
        }
        _ => None,
    });
    notices
}
