//! How long a search goes on, and within what limits.

use std::time::Duration;

const QUICK_CASES: u64 = 200;

#[derive(Clone, Copy)]
pub(crate) enum Length {
    Cases(u64),
    Time(Duration),
}

#[derive(Clone, Copy)]
pub(crate) struct Settings {
    pub(crate) seed: u64,
    pub(crate) length: Length,
    /// By how many bytes an input may be longer than the longest sample.
    pub(crate) growth: usize,
    /// The bytes that the whole process may hold.
    pub(crate) memory: Option<u64>,
    /// Whether each input is printed before it is tried.
    pub(crate) traces: bool,
}

impl Settings {
    /// It has no limit on memory, since the process runs other tests too.
    pub(crate) const QUICK: Self = Self {
        seed: 1,
        length: Length::Cases(QUICK_CASES),
        growth: 512,
        memory: None,
        traces: false,
    };

    pub(crate) fn from_env() -> Self {
        let quick = Self {
            seed: variable("FUZZ_SEED").unwrap_or(Self::QUICK.seed),
            traces: std::env::var_os("FUZZ_TRACE").is_some(),
            ..Self::QUICK
        };
        let Some(seconds) = variable("FUZZ_SECONDS") else { return quick };
        let length = Length::Time(Duration::from_secs(seconds));
        Self { length, growth: 64 << 10, memory: Some(2 << 30), ..quick }
    }
}

fn variable(name: &str) -> Option<u64> {
    let text = std::env::var(name).ok()?;
    Some(text.parse().unwrap_or_else(|_| panic!("{name} is `{text}`, and must be a whole number")))
}
