//! The `seatunnel` command.

mod arguments;
mod check;
mod convert;
mod diff;
mod explain;
mod host;
mod job_file;
mod launcher;
mod plugins;
mod pod;
mod progress_bar;
mod reference;
mod render;
mod resume;
mod run;
mod snippet;

use std::io::{IsTerminal, Write};
use std::process::ExitCode;

use arguments::Command;
use tracing_subscriber::EnvFilter;

/// How the command ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Exit {
    Done = 0,
    RunFailed = 1,
    Invalid = 2,
}

fn main() -> ExitCode {
    host::return_free_memory_soon();
    let command = match launcher::parse(std::env::args_os().collect()) {
        Ok(command) => command,
        Err(error) => error.exit(),
    };
    let level = if matches!(command, Command::Pod(_)) { "info" } else { "warn" };
    let wanted = EnvFilter::try_from_default_env().unwrap_or_else(|_| level.into());
    // The FTP client logs each command, passwords included.
    let filter = "suppaftp=off".parse().into_iter().fold(wanted, EnvFilter::add_directive);
    let logs = tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(std::io::stderr)
        .with_target(false);
    match std::env::var(seatunnel_manifest::pod::LOG_FORMAT_VARIABLE).as_deref() {
        Ok("json") => logs.json().flatten_event(true).init(),
        _ => logs.with_ansi(std::io::stderr().is_terminal()).init(),
    }
    let exit = match command {
        Command::Run(arguments) => run::run(&arguments),
        Command::Check(arguments) => check::run(&arguments),
        Command::Explain(arguments) => explain::run(&arguments),
        Command::Diff(arguments) => diff::run(&arguments),
        Command::Convert(arguments) => convert::run(&arguments),
        Command::Plugins(arguments) => plugins::run(&arguments),
        Command::Completions { shell } => print(&arguments::completions(shell)),
        Command::Pod(arguments) => pod::run(&arguments),
        Command::CleanUp(arguments) => pod::clean_up::run(&arguments),
    };
    ExitCode::from(exit as u8)
}

/// Writes a command's result to stdout. A reader that has had enough, like `head`, is no failure.
fn print(text: &str) -> Exit {
    let mut stdout = std::io::stdout().lock();
    match writeln!(stdout, "{}", text.trim_end()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            say(&format!("error: cannot write the output: {error}"));
            Exit::RunFailed
        }
        _ => Exit::Done,
    }
}

/// Writes a line to stderr. If that fails there is nobody left to tell.
fn say(text: &str) {
    let _ = writeln!(std::io::stderr(), "{text}");
}
