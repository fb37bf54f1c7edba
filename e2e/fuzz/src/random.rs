//! Choices that follow from a seed.

use std::ops::Range;

/// SplitMix64. Unlike a library's generator, it gives a seed the same meaning after any upgrade.
pub(crate) struct Random(pub(crate) u64);

impl Random {
    pub(crate) fn number(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    /// A number below `bound`, or 0 if there is none.
    pub(crate) fn below(&mut self, bound: usize) -> usize {
        (self.number() % (bound.max(1) as u64)) as usize
    }

    pub(crate) fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    /// A number from 1 to 2 to the power of `bits`. Small ones are the most likely.
    pub(crate) fn size(&mut self, bits: usize) -> usize {
        let most = 1_usize << self.below(bits + 1);
        1 + self.below(most)
    }

    pub(crate) fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.below(items.len())]
    }

    /// A short stretch of `bytes`.
    pub(crate) fn span(&mut self, bytes: &[u8]) -> Range<usize> {
        let start = self.below(bytes.len());
        start..bytes.len().min(start + self.size(7))
    }

    /// A whole run of bytes of one class, or an empty stretch if there is none.
    pub(crate) fn run_of(&mut self, bytes: &[u8], belongs: fn(&u8) -> bool) -> Range<usize> {
        let from = self.below(bytes.len());
        let Some(within) = (from..bytes.len()).chain(0..from).find(|at| belongs(&bytes[*at]))
        else {
            return from..from;
        };
        let before = bytes[..within].iter().rev().take_while(|byte| belongs(byte)).count();
        let after = bytes[within..].iter().take_while(|byte| belongs(byte)).count();
        within - before..within + after
    }
}
