//! The commands, and the arguments that several share.

use std::path::PathBuf;

use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};

/// Runs, checks and explains SeaTunnel jobs. None of the commands needs a cluster.
#[derive(Parser, Debug)]
#[command(
    name = "seatunnel",
    version,
    after_help = "`seatunnel --config FILE [-m local] [--check]` works as Apache SeaTunnel's launcher does.\n\n\
                  Exit codes: 0 done, 1 the run failed, 2 the job or the call is invalid."
)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Subcommand, Debug)]
pub(crate) enum Command {
    /// Run a job in this process
    Run(crate::run::Arguments),
    /// Report every mistake that shows without running the job
    Check(crate::check::Arguments),
    /// Show a job's graph, pipelines and schemas
    Explain(crate::explain::Arguments),
    /// Show what an edit does to a running job
    Diff(crate::diff::Arguments),
    /// Turn a job file into a SeaTunnelJob manifest
    Convert(crate::convert::Arguments),
    /// List the plugins, or the options of one
    Plugins(crate::plugins::Arguments),
    /// Print the script that completes these commands in a shell
    Completions { shell: clap_complete::Shell },
    /// Run one shard of a job in a pod that the operator made
    #[command(hide = true)]
    Pod(crate::pod::Arguments),
    /// Remove the checkpoints of a deleted job, in a pod that the operator made
    #[command(hide = true)]
    CleanUp(crate::pod::clean_up::Arguments),
}

/// The script that completes the commands that are for people.
pub(crate) fn completions(shell: clap_complete::Shell) -> String {
    let all = Cli::command();
    let shown = all.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
    let mut command =
        clap::Command::new("seatunnel").version(env!("CARGO_PKG_VERSION")).subcommands(shown);
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "seatunnel", &mut script);
    String::from_utf8_lossy(&script).into_owned()
}

#[derive(Args, Clone, Debug)]
pub(crate) struct JobArguments {
    /// A job file (.conf, .json or .sql) or a SeaTunnelJob manifest (.yaml)
    #[arg(short, long, value_name = "FILE")]
    pub(crate) config: PathBuf,
    /// A value for ${NAME} in the job; may be repeated
    #[arg(short = 'i', long = "variable", value_name = "NAME=VALUE")]
    pub(crate) variables: Vec<String>,
}

#[derive(ValueEnum, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum OutputFormat {
    #[default]
    Text,
    Json,
}
