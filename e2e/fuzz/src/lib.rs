//! A seeded mutation fuzzer that runs within ordinary tests.
//!
//! A test gives valid samples and a target. The target may refuse any input, but must not panic,
//! hang or take memory without bound. `docs/testing.md` has the settings of a long run.
//!
//! ```
//! seatunnel_fuzz::fuzz_text(["12", "-7"], |text| text.parse::<i32>());
//! ```
#![allow(clippy::panic, reason = "only tests use this, and they should fail")]

mod mutate;
mod random;
mod search;
mod settings;
mod watchdog;

use std::fmt::Debug;

use search::Search;
use settings::Settings;

/// Feeds `target` the samples, and then mutations of them.
///
/// # Panics
///
/// If the target does, with the input as a byte string. Also if the target accepts no sample,
/// since mutations would then test little but its first check.
#[track_caller]
pub fn fuzz<S: AsRef<[u8]>, T, E: Debug>(
    samples: impl IntoIterator<Item = S>,
    target: impl Fn(&[u8]) -> Result<T, E>,
) {
    run(samples, &|input| verdict(target(input)), byte_string);
}

/// As [`fuzz`], for a target that takes text. An input is shown as a string.
#[track_caller]
pub fn fuzz_text<S: AsRef<[u8]>, T, E: Debug>(
    samples: impl IntoIterator<Item = S>,
    target: impl Fn(&str) -> Result<T, E>,
) {
    run(samples, &|input| verdict(target(&String::from_utf8_lossy(input))), string);
}

/// Makes every attempt, and succeeds if one does. It serves a target that has several readers.
pub fn any_of<T, E>(attempts: impl IntoIterator<Item = Result<T, E>>) -> Result<(), Vec<E>> {
    let (mut is_accepted, mut errors) = (false, Vec::new());
    for attempt in attempts {
        match attempt {
            Ok(_) => is_accepted = true,
            Err(error) => errors.push(error),
        }
    }
    if is_accepted { Ok(()) } else { Err(errors) }
}

/// Accepts an input, or says why not.
type Target<'a> = &'a dyn Fn(&[u8]) -> Result<(), String>;

/// Writes an input as a Rust literal.
type Show = fn(&[u8]) -> String;

#[track_caller]
fn run<S: AsRef<[u8]>>(samples: impl IntoIterator<Item = S>, target: Target<'_>, show: Show) {
    let samples: Vec<Vec<u8>> = samples.into_iter().map(|one| one.as_ref().to_vec()).collect();
    match Search::new(Settings::from_env(), target, show).run(&samples) {
        Ok(tally) => println!("{}: {tally}", test_name()),
        Err(report) => panic!("{report}"),
    }
}

fn verdict<T, E: Debug>(outcome: Result<T, E>) -> Result<(), String> {
    outcome.map(drop).map_err(|error| format!("{error:?}"))
}

/// The test harness names each thread after its test.
fn test_name() -> String {
    std::thread::current().name().unwrap_or("a fuzzer").to_owned()
}

fn byte_string(input: &[u8]) -> String {
    format!("b\"{}\"", input.escape_ascii())
}

fn string(input: &[u8]) -> String {
    format!("{:?}", String::from_utf8_lossy(input))
}

#[cfg(test)]
mod tests;
