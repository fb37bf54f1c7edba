//! What the run came to.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

/// How a target differs from its source.
#[derive(Debug, Default)]
pub(super) struct Tally {
    /// The rows of the source.
    checked: usize,
    pub(super) lost: usize,
    doubled: usize,
    /// Rows that the source does not have, such as deleted ones and old versions.
    stray: usize,
    /// The first few rows that are amiss.
    samples: Vec<String>,
}

impl Tally {
    /// Each has a line for each row, in any order.
    pub(super) fn of(source: &str, target: &str) -> Self {
        let mut counts = BTreeMap::<&str, [usize; 2]>::new();
        for (side, rows) in [source, target].into_iter().enumerate() {
            for row in rows.lines() {
                counts.entry(row).or_default()[side] += 1;
            }
        }
        let mut tally = Self::default();
        for (row, [wanted, found]) in counts {
            tally.checked += wanted;
            tally.lost += wanted.saturating_sub(found);
            if wanted == 0 {
                tally.stray += found;
            } else {
                tally.doubled += found.saturating_sub(wanted);
            }
            if wanted != found && tally.samples.len() < 5 {
                tally
                    .samples
                    .push(format!("`{row}`: {wanted} in the source, {found} in the target"));
            }
        }
        tally
    }

    /// A source without rows proves nothing.
    pub(super) fn is_exact(&self) -> bool {
        self.checked > 0 && self.lost + self.doubled + self.stray == 0
    }
}

pub(super) struct Report {
    seed: u64,
    faults: BTreeMap<&'static str, usize>,
    pub(super) jobs: Vec<(&'static str, Tally)>,
}

impl Report {
    pub(super) fn new(seed: u64) -> Self {
        Self { seed, faults: BTreeMap::new(), jobs: Vec::new() }
    }

    pub(super) fn survived(&mut self, fault: &'static str) {
        *self.faults.entry(fault).or_default() += 1;
    }

    pub(super) fn is_exact(&self) -> bool {
        self.jobs.iter().all(|(_, tally)| tally.is_exact())
    }
}

impl Display for Report {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let rows: usize = self.jobs.iter().map(|(_, tally)| tally.checked).sum();
        let faults: usize = self.faults.values().sum();
        writeln!(out, "\n{rows} rows checked after {faults} faults, with E2E_SEED={}", self.seed)?;
        writeln!(out, "\nFault                 Survived")?;
        for (fault, count) in &self.faults {
            writeln!(out, "{fault:<22}{count:>8}")?;
        }
        writeln!(out, "\nJob             Checked     Lost  Doubled    Stray")?;
        for (job, Tally { checked, lost, doubled, stray, samples }) in &self.jobs {
            writeln!(out, "{job:<14}{checked:>9}{lost:>9}{doubled:>9}{stray:>9}")?;
            for sample in samples {
                writeln!(out, "  {sample}")?;
            }
        }
        Ok(())
    }
}

#[test]
fn a_tally_tells_lost_doubled_and_stray_rows_apart() {
    let tally = Tally::of("a\nb\nc\nd\nd", "d\nb\nb\nb\nx\nc\nd");
    assert_eq!((tally.checked, tally.lost, tally.doubled, tally.stray), (5, 1, 2, 1));
    assert!(!tally.is_exact() && !Tally::of("", "").is_exact());
    assert!(Tally::of("a\nb", "b\na\n").is_exact());
}
