//! Patterns such as `,`, `\s+` and `[0-9]+`: one of some ASCII characters, or a run of them.
//!
//! They are what most jobs split and replace by, and on a short text a matcher takes longer to
//! start than a loop takes to finish.

use std::ops::Range;

#[derive(Clone, Debug)]
pub(super) struct AsciiRun {
    members: Box<[bool; 256]>,
    repeats: bool,
}

/// Whether a backslash before this stands for ASCII characters alone.
fn is_ascii_escape(letter: u8) -> bool {
    letter.is_ascii_punctuation() || b"dswtnr".contains(&letter)
}

/// What follows the first part of a pattern, if that matches one ASCII character and no other.
fn after_one(written: &[u8]) -> Option<&[u8]> {
    match written {
        [b'\\', letter, rest @ ..] if is_ascii_escape(*letter) => Some(rest),
        [b'[', first, ..] if !b"^]".contains(first) => {
            let mut rest = &written[1..];
            loop {
                rest = match rest {
                    [b']', rest @ ..] => return Some(rest),
                    [b'\\', letter, rest @ ..] if is_ascii_escape(*letter) => rest,
                    [byte, rest @ ..] if byte.is_ascii() && !br"\[&".contains(byte) => rest,
                    _ => return None,
                };
            }
        }
        [byte, rest @ ..] if byte.is_ascii() && !br"\[](){}.*+?^$|".contains(byte) => Some(rest),
        _ => None,
    }
}

impl AsciiRun {
    /// `None` for any other pattern. Which characters it means is asked of its matcher.
    pub(super) fn new(written: &str, matches: impl Fn(&str) -> bool) -> Option<Self> {
        let repeats = match after_one(written.as_bytes())? {
            b"" => false,
            b"+" => true,
            _ => return None,
        };
        let mut members = Box::new([false; 256]);
        for byte in 0..0x80_u8 {
            members[usize::from(byte)] = matches(char::from(byte).encode_utf8(&mut [0]));
        }
        Some(Self { members, repeats })
    }

    /// The first match from the byte `from` on.
    pub(super) fn find(&self, text: &str, from: usize) -> Option<Range<usize>> {
        let is_member = |byte: &u8| self.members[usize::from(*byte)];
        let start = from + text.as_bytes().get(from..)?.iter().position(is_member)?;
        let run = text.as_bytes()[start..].iter().take_while(|byte| is_member(byte));
        Some(start..start + if self.repeats { run.count() } else { 1 })
    }
}
