//! Shows how a long run is going: a bar on a terminal, and otherwise a line now and then.

use std::convert::Infallible;
use std::io::IsTerminal;
use std::time::{Duration, Instant};

use indicatif::{HumanCount, ProgressBar, ProgressFinish, ProgressStyle};
use seatunnel_engine::{Counts, Progress};

use crate::render::counted_u64;

/// A run shorter than this shows no bar.
const QUIET_START: Duration = Duration::from_millis(700);
const BETWEEN_FRAMES: Duration = Duration::from_millis(100);
const BETWEEN_LINES: Duration = Duration::from_secs(10);
const STEPS: u64 = 1000;

/// `1,000 rows read, 990 written, 10 rejected`.
pub(crate) fn totals(counts: &Counts) -> String {
    let rejected = match counts.rows_rejected {
        0 => String::new(),
        rows => format!(", {} rejected", HumanCount(rows)),
    };
    format!(
        "{} read, {} written{rejected}",
        counted_u64(counts.rows_read, "row"),
        HumanCount(counts.rows_written)
    )
}

/// Runs until it is dropped, which clears the bar. Rows printed to the terminal would tear a bar.
pub(crate) async fn show(progress: &Progress, prints_rows: bool) -> Infallible {
    let started = Instant::now();
    let status = |counts: &Counts| {
        let rows = counts.rows_read.saturating_sub(progress.read_before());
        let rate = rows as f64 / started.elapsed().as_secs_f64();
        let behind =
            counts.lag.and_then(|lag| lag.records).map(|n| format!(", {} behind", HumanCount(n)));
        format!(
            "{}, {}/s{}",
            totals(counts),
            counted_u64(rate as u64, "row"),
            behind.unwrap_or_default()
        )
    };
    if !std::io::stderr().is_terminal() || (prints_rows && std::io::stdout().is_terminal()) {
        loop {
            tokio::time::sleep(BETWEEN_LINES).await;
            let counts = progress.counts();
            let percent = counts
                .fraction
                .map(|fraction| format!("{:.0}%: ", fraction * 100.0))
                .unwrap_or_default();
            crate::say(&format!("{percent}{}", status(&counts)));
        }
    }

    tokio::time::sleep(QUIET_START).await;
    let style = |template| {
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar())
    };
    let (sized, open_ended) = (
        style("{bar:24} {percent:>3}% {wide_msg} {eta} left"),
        style("{spinner} {elapsed} {wide_msg}"),
    );
    let bar = ProgressBar::new(STEPS).with_finish(ProgressFinish::AndClear);
    loop {
        let counts = progress.counts();
        bar.set_style(if counts.fraction.is_some() { &sized } else { &open_ended }.clone());
        bar.set_message(status(&counts));
        bar.set_position((counts.fraction.unwrap_or(0.0) * STEPS as f64) as u64);
        tokio::time::sleep(BETWEEN_FRAMES).await;
    }
}
