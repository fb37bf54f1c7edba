//! `seatunnel run`.

use std::num::NonZeroUsize;
use std::time::Instant;

use seatunnel_api::{Code, Diagnostic, Fault, JobMode, Location};
use seatunnel_engine::{Control, Ending, RunError, Settings, Stopper};
use seatunnel_plan::{Plan, outage_pause};
use serde_json::json;
use tokio::task::JoinHandle;

use crate::arguments::{JobArguments, OutputFormat};
use crate::{Exit, host, job_file, progress_bar, render, resume};

#[derive(clap::Args, Debug)]
pub(crate) struct Arguments {
    #[command(flatten)]
    pub(crate) job: JobArguments,
    /// The job's name in the summary [default: its job.name]
    #[arg(short, long)]
    pub(crate) name: Option<String>,
    /// The form of the summary; JSON is the last line of stdout
    #[arg(short, long, value_enum, default_value_t)]
    pub(crate) output: OutputFormat,
    /// The number of worker threads [default: the CPUs that the process may use]
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub(crate) threads: Option<u16>,
    /// The memory to stay under [default: the container's limit, or else 512]
    #[arg(long, value_name = "MIB", value_parser = clap::value_parser!(u32).range(32..))]
    pub(crate) memory_mib: Option<u32>,
    #[command(flatten)]
    pub(crate) state: resume::Arguments,
    #[arg(skip)]
    pub(crate) run_id: Option<u64>,
}

pub(crate) fn run(arguments: &Arguments) -> Exit {
    let started = Instant::now();
    let plan = match job_file::plan(&arguments.job) {
        Ok(plan) => plan,
        Err(refusal) => return render::refuse(&refusal, arguments.output),
    };
    // The run itself settles what is unconfirmed.
    let warnings = plan.warnings().iter().filter(|warning| warning.code != Code::Unconfirmed);
    let warnings: Vec<Diagnostic> =
        warnings.cloned().chain(arguments.state.warning(plan.env())).collect();
    if arguments.output == OutputFormat::Text {
        render::show(&warnings, plan.redactor());
    }

    let mut control = Control::default();
    let is_durable = arguments.state.is_durable();
    let failure = match execute(&plan, arguments, &mut control) {
        Ok(Ending::Stopped) if plan.env().mode == JobMode::Batch => Some(
            Diagnostic::error(
                Code::Interrupted,
                &Location::default(),
                "the run was stopped before it finished",
            )
            .hint(if is_durable {
                "run it again to go on from its last checkpoint"
            } else {
                "run it again; an unfinished pipeline publishes no file"
            }),
        ),
        Ok(_) => None,
        Err(RunError::Failed(cause)) => Some(cause),
        Err(RunError::Invalid(refusal)) => return render::refuse(&refusal, arguments.output),
    };

    let counts = control.progress.counts();
    let published = control.progress.publishers();
    let seconds = started.elapsed().as_secs_f64();
    let name = arguments.name.as_deref().or(plan.env().name.as_deref());
    match (arguments.output, &failure) {
        (OutputFormat::Json, _) => {
            let diagnostics: Vec<Diagnostic> = failure
                .iter()
                .chain(&warnings)
                .cloned()
                .chain(control.progress.warnings())
                .collect();
            let summary = json!({
                "phase": if failure.is_some() { "Failed" } else { "Succeeded" },
                "name": name,
                "progress": {"rowsRead": counts.rows_read, "rowsWritten": counts.rows_written, "rowsRejected": counts.rows_rejected},
                "seconds": seconds,
                "published": published,
                "finishedBefore": control.progress.finished_before(),
                "diagnostics": render::to_json(&diagnostics),
            });
            crate::print(&summary.to_string());
        }
        (OutputFormat::Text, None) if control.progress.finished_before() => {
            crate::say(&format!(
                "{} had already succeeded: {}; a higher `--run-number` runs it again",
                name.unwrap_or("the job"),
                progress_bar::totals(&counts)
            ));
        }
        (OutputFormat::Text, None) => {
            crate::say(&format!(
                "{} {} {seconds:.2} s: {}",
                name.unwrap_or("the job"),
                if plan.env().mode == JobMode::Batch { "succeeded in" } else { "stopped after" },
                progress_bar::totals(&counts)
            ));
            if let rows @ 1.. = control.progress.read_before() {
                crate::say(&format!(
                    "it went on from a checkpoint, after {}",
                    render::counted_u64(rows, "row")
                ));
            }
        }
        (OutputFormat::Text, Some(cause)) => {
            render::show(std::slice::from_ref(cause), plan.redactor());
            if !published.is_empty() && !is_durable {
                crate::say(&format!(
                    "{} had already published rows, which another run would repeat",
                    published.join(", ")
                ));
            }
            crate::say(&format!(
                "{} failed: {}",
                name.unwrap_or("the job"),
                cause.message.lines().next().unwrap_or_default()
            ));
        }
    }
    if failure.is_some() { Exit::RunFailed } else { Exit::Done }
}

/// Leaves in `control` the handles of the last attempt.
fn execute(plan: &Plan, arguments: &Arguments, control: &mut Control) -> Result<Ending, RunError> {
    let store = arguments.state.open().map_err(|fault| match fault.code {
        Code::InvalidOption => RunError::Invalid(fault.at(&Location::default()).into()),
        _ => fault.into(),
    })?;
    let mut settings =
        Settings::new(arguments.run_id.map_or_else(host::new_run_id, |id| id.to_string()));
    settings.memory =
        arguments.memory_mib.map_or_else(host::memory_limit, |mib| (mib as usize) << 20);
    if store.is_some() {
        let written = || job_file::run_number(&arguments.job);
        settings.run_number = arguments.state.run_number.or_else(written).unwrap_or(0);
    }
    let threads = arguments.threads.and_then(|threads| NonZeroUsize::new(threads.into()));
    host::with_workers(threads, async |workers| {
        let signalled = Stopper::default();
        host::stop_on_signal(signalled.clone())?;
        let (env, mut has_run, mut failures, mut outages) = (plan.env(), false, 0, 0);
        loop {
            let (job, settings, handles) = (plan.clone(), settings.clone(), control.clone());
            let work = match store.clone() {
                Some(store) => {
                    workers.spawn(seatunnel_engine::resume(job, store, settings, handles))
                }
                None => workers.spawn(seatunnel_engine::run(job, settings, handles)),
            };
            let ended = watch(work, plan, control, &signalled).await;
            let cause = match &ended {
                Err(RunError::Failed(cause)) if store.is_some() && cause.code.may_pass() => cause,
                _ => return ended,
            };
            if control.progress.checkpoints() > 0 {
                (has_run, failures, outages) = (true, 0, 0);
            }
            let (pause, turn) =
                if env.outlasts_outages && has_run && cause.code == Code::Unavailable {
                    outages += 1;
                    (outage_pause(env.retry_interval, outages), "another try".to_owned())
                } else if failures < env.retry_times {
                    failures += 1;
                    (env.retry_interval, format!("retry {failures} of {}", env.retry_times))
                } else {
                    return ended;
                };
            tracing::warn!("{}; {turn} in {} s", cause.message, pause.as_secs());
            if tokio::time::timeout(pause, signalled.stopped()).await.is_ok() {
                return ended;
            }
            *control = Control::default();
        }
    })?
}

/// Shows an attempt's progress, and passes a signal on to it.
async fn watch(
    work: JoinHandle<Result<Ending, RunError>>,
    plan: &Plan,
    control: &Control,
    signalled: &Stopper,
) -> Result<Ending, RunError> {
    let prints_rows = plan.vertices().iter().any(|vertex| vertex.plugin == "Console");
    let relay = async {
        signalled.stopped().await;
        control.stopper.stop();
    };
    tokio::select! {
        ended = work => ended.map_err(|panic| Fault::internal(plan.redactor().redact(&panic.to_string())))?,
        (never, ()) = async { tokio::join!(progress_bar::show(&control.progress, prints_rows), relay) } => match never {},
    }
}
