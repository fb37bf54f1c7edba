//! Tries inputs until one panics, and then makes that one smaller.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use crate::mutate::mutate;
use crate::random::Random;
use crate::settings::{Length, Settings};
use crate::watchdog::{Watchdog, say};
use crate::{Show, Target, test_name};

/// How many accepted mutations are kept to be mutated further.
const KEPT: usize = 256;
const SHRINKING_STEPS: usize = 400;

enum Outcome {
    Accepted,
    Refused(String),
    Panicked(String),
}

/// What a search that found nothing has done.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Tally {
    pub(crate) refused_samples: usize,
    pub(crate) cases: u64,
    pub(crate) accepted: u64,
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { refused_samples, cases, accepted } = self;
        write!(f, "{cases} cases, {accepted} accepted; {refused_samples} samples refused")
    }
}

pub(crate) struct Search<'a> {
    settings: Settings,
    target: Target<'a>,
    show: Show,
    watchdog: Watchdog,
}

impl<'a> Search<'a> {
    pub(crate) fn new(settings: Settings, target: Target<'a>, show: Show) -> Self {
        Self { settings, target, show, watchdog: Watchdog::start(settings.memory, show) }
    }

    /// The error is a report for whoever ran the test.
    pub(crate) fn run(&self, samples: &[Vec<u8>]) -> Result<Tally, String> {
        let mut tally = Tally { refused_samples: self.try_samples(samples)?, ..Tally::default() };
        let longest = samples.iter().map(Vec::len).max().unwrap_or(0) + self.settings.growth;
        let (mut random, started) = (Random(self.settings.seed), Instant::now());
        let mut kept: Vec<Vec<u8>> = Vec::new();
        while self.goes_on(tally.cases, started) {
            let pool = if kept.is_empty() || random.one_in(2) { samples } else { &kept[..] };
            let (parent, donor) = (random.pick(pool), random.pick(samples));
            let input = mutate(&mut random, parent, donor, longest);
            tally.cases += 1;
            match self.attempt(&input) {
                Outcome::Panicked(message) => return Err(self.report(input, message)),
                Outcome::Refused(_) => continue,
                Outcome::Accepted => tally.accepted += 1,
            }
            if kept.len() == KEPT {
                kept.swap_remove(random.below(KEPT));
            }
            kept.push(input);
        }
        Ok(tally)
    }

    fn goes_on(&self, cases: u64, started: Instant) -> bool {
        match self.settings.length {
            Length::Cases(most) => cases < most,
            Length::Time(most) => started.elapsed() < most,
        }
    }

    /// How many of them are refused, unless all are.
    fn try_samples(&self, samples: &[Vec<u8>]) -> Result<usize, String> {
        let mut refusals = Vec::new();
        for sample in samples {
            match self.attempt(sample) {
                Outcome::Accepted => {}
                Outcome::Refused(why) => refusals.push(why),
                Outcome::Panicked(message) => return Err(self.report(sample.clone(), message)),
            }
        }
        if refusals.len() == samples.len() {
            return Err(format!("the target accepts no sample:\n{}", refusals.join("\n")));
        }
        Ok(refusals.len())
    }

    fn attempt(&self, input: &[u8]) -> Outcome {
        if self.settings.traces {
            say(&format!("{}: {}", test_name(), (self.show)(input)));
        }
        self.watchdog.watch(input);
        match catch_unwind(AssertUnwindSafe(|| (self.target)(input))) {
            Ok(Ok(())) => Outcome::Accepted,
            Ok(Err(why)) => Outcome::Refused(why),
            Err(payload) => {
                let formatted = payload.downcast_ref::<String>().map(String::as_str);
                let message = formatted.or(payload.downcast_ref::<&str>().copied());
                Outcome::Panicked(message.unwrap_or("it gave no message").to_owned())
            }
        }
    }

    /// Drops ever shorter stretches of the input for as long as the rest still panics.
    fn report(&self, mut input: Vec<u8>, mut message: String) -> String {
        let (mut width, mut at) = (input.len().div_ceil(2), 0);
        for _ in 0..SHRINKING_STEPS {
            if at >= input.len() {
                (width, at) = (width / 2, 0);
            }
            if width == 0 {
                break;
            }
            let shorter = [&input[..at], &input[input.len().min(at + width)..]].concat();
            match self.attempt(&shorter) {
                Outcome::Panicked(newer) => (input, message) = (shorter, newer),
                _ => at += width,
            }
        }
        let (seed, shown) = (self.settings.seed, (self.show)(&input));
        format!("with FUZZ_SEED={seed} the target panics: {message}\nat the input\n{shown}")
    }
}
