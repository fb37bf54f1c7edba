//! The flags of Apache SeaTunnel's `seatunnel.sh`, so that scripts which call it keep working.

use std::ffi::OsString;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser};

use crate::arguments::{Cli, Command, JobArguments, OutputFormat};
use crate::{check, run};

/// Flags that talk to a standing SeaTunnel cluster or have no counterpart, and what to do instead.
const REFUSED: [(&[&str], &str); 8] = [
    (&["-l", "--list"], "`kubectl get seatunneljobs` lists jobs"),
    (
        &["-j", "--job-id", "--metrics", "--get_running_job_metrics"],
        "`kubectl get seatunneljob NAME -o yaml` shows a job's status and counts",
    ),
    (&["-can", "--cancel-job", "--cancel"], "`kubectl delete seatunneljob NAME` cancels a job"),
    (
        &["-s", "--savepoint"],
        "SIGTERM makes `seatunnel run --state-dir DIR` save a last checkpoint",
    ),
    (
        &["-r", "--restore"],
        "`seatunnel run --state-dir DIR` goes on from the last checkpoint by itself",
    ),
    (
        &["--async"],
        "`seatunnel convert --config FILE | kubectl apply -f -` submits a job without waiting",
    ),
    (
        &["--encrypt"],
        "`seatunnel convert` moves passwords to Secrets, and `base64` encodes a shaded value",
    ),
    (&["--decrypt"], "shaded values are decoded when a job is read, and `base64 -d` shows one"),
];

/// Upstream's short flags of more than one letter.
const LONG_SHORTS: [(&str, &str); 2] = [("-cn", "--cluster"), ("-cj", "--close-job")];

#[derive(Parser, Debug)]
#[command(
    name = "seatunnel",
    about = "Runs a job as Apache SeaTunnel's launcher does in local mode"
)]
struct Launcher {
    #[command(flatten)]
    job: JobArguments,
    /// The job's name in the summary
    #[arg(short, long)]
    name: Option<String>,
    /// Where the job runs
    #[arg(short, long, short_alias = 'e', alias = "deploy-mode", value_parser = ["local", "cluster"], ignore_case = true)]
    master: Option<String>,
    /// Only check the job
    #[arg(long)]
    check: bool,
    /// The id of the run, which file sinks put in their files' names
    #[arg(long)]
    set_job_id: Option<u64>,
    /// Has no effect: no cluster is joined
    #[arg(long)]
    cluster: Option<String>,
    /// Has no effect: a local job ends with this process
    #[arg(long, num_args = 0..=1, default_missing_value = "true")]
    close_job: Option<bool>,
}

/// Reads either a subcommand or the launcher's flags.
pub(crate) fn parse(mut words: Vec<OsString>) -> Result<Command, clap::Error> {
    let first = words.get(1).and_then(|word| word.to_str()).unwrap_or_default();
    if !first.starts_with('-') || matches!(first, "-h" | "--help" | "-V" | "--version") {
        return Cli::try_parse_from(words).map(|cli| cli.command);
    }

    let refuse = |what: &str, instead: &str| {
        Launcher::command()
            .error(ErrorKind::InvalidValue, format!("`{what}` is not supported: {instead}"))
    };
    for word in &mut words {
        let flag = word.to_string_lossy().split('=').next().unwrap_or_default().to_owned();
        if let Some((_, instead)) = REFUSED.iter().find(|(flags, _)| flags.contains(&flag.as_str()))
        {
            return Err(refuse(&flag, instead));
        }
        if let Some((_, long)) = LONG_SHORTS.iter().find(|(short, _)| word == short) {
            *word = long.into();
        }
    }
    let launcher = Launcher::try_parse_from(words)?;
    if launcher.check {
        return Ok(Command::Check(check::Arguments {
            job: launcher.job,
            connect: false,
            output: OutputFormat::Text,
        }));
    }
    if launcher.master.is_some_and(|master| master.eq_ignore_ascii_case("cluster")) {
        return Err(refuse(
            "-m cluster",
            "`seatunnel convert --config FILE | kubectl apply -f -` runs a job in a cluster",
        ));
    }
    for (flag, given) in
        [("--cluster", launcher.cluster.is_some()), ("--close-job", launcher.close_job.is_some())]
    {
        if given {
            crate::say(&format!("warning: `{flag}` has no effect on a local job"));
        }
    }
    Ok(Command::Run(run::Arguments {
        job: launcher.job,
        name: launcher.name,
        run_id: launcher.set_job_id,
        output: OutputFormat::Text,
        threads: None,
        memory_mib: None,
        state: Default::default(),
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn command(line: &str) -> Result<Command, clap::Error> {
        parse(line.split(' ').map(OsString::from).collect())
    }

    #[test]
    fn upstream_flags_run_or_check_the_job() {
        let Ok(Command::Run(run)) =
            command("seatunnel -e LOCAL -cn a -c job.conf -i a=1 -i b=2 -n nightly --set-job-id 7")
        else {
            panic!()
        };
        assert_eq!(
            (run.job.variables.len(), run.name.as_deref(), run.run_id),
            (2, Some("nightly"), Some(7))
        );
        assert!(matches!(command("seatunnel --config job.conf --check"), Ok(Command::Check(_))));
    }

    #[test]
    fn a_flag_for_a_standing_cluster_names_its_counterpart() {
        for line in ["seatunnel -l", "seatunnel -can 5", "seatunnel -c job.conf -m cluster"] {
            let error = command(line).unwrap_err();
            assert!(error.to_string().contains("kubectl"), "{error}");
            assert_eq!(error.exit_code(), 2);
        }
    }

    #[test]
    fn fuzz_launcher_flags() {
        let samples = [
            "-e LOCAL -c job.conf -i a=1 -n nightly --set-job-id 7",
            "--check --config=job.conf -cn a -cj false",
        ];
        seatunnel_fuzz::fuzz_text(samples, |flags| command(&format!("seatunnel {flags}")));
    }
}
