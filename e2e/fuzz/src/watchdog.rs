//! Ends the process over an input that takes too long or too much memory. A thread cannot be
//! stopped, so such a test has no other way to fail.

use std::io::{self, Write};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::{Show, test_name};

const PATIENCE: Duration = Duration::from_secs(60);
const INTERVAL: Duration = Duration::from_millis(50);

struct Case {
    input: Vec<u8>,
    since: Instant,
}

/// Its thread ends once it is dropped.
pub(crate) struct Watchdog(Arc<Mutex<Option<Case>>>);

impl Watchdog {
    pub(crate) fn start(memory: Option<u64>, show: Show) -> Self {
        let shared: Arc<Mutex<Option<Case>>> = Arc::default();
        let (watched, test) = (Arc::downgrade(&shared), test_name());
        std::thread::spawn(move || {
            while let Some(current) = watched.upgrade() {
                std::thread::sleep(INTERVAL);
                let resident = memory.and_then(|_| resident_bytes());
                let current = current.lock().unwrap_or_else(PoisonError::into_inner);
                let Some(case) = current.as_ref() else { continue };
                if let Some(excess) = excess(case.since.elapsed(), resident, memory) {
                    say(&format!("{test}: {excess}, at the input\n{}", show(&case.input)));
                    std::process::exit(101);
                }
            }
        });
        Self(shared)
    }

    /// Notes the input that is about to be tried.
    pub(crate) fn watch(&self, input: &[u8]) {
        let case = Case { input: input.to_vec(), since: Instant::now() };
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(case);
    }
}

/// Prints past the test harness, which would lose what it has captured when the process ends.
pub(crate) fn say(line: &str) {
    let _ = writeln!(io::stderr(), "{line}");
}

pub(crate) fn excess(taken: Duration, resident: Option<u64>, limit: Option<u64>) -> Option<String> {
    match resident.zip(limit) {
        Some((held, most)) if held > most => Some(format!("the process holds {} MiB", held >> 20)),
        _ => (taken > PATIENCE).then(|| format!("one case has taken {} s", taken.as_secs())),
    }
}

/// Only Linux tells.
pub(crate) fn resident_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?;
    let kibibytes: u64 = line.split_whitespace().next()?.parse().ok()?;
    Some(kibibytes << 10)
}
