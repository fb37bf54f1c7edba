//! The ways in which an input is changed.

use std::ops::Range;

use crate::random::Random;

/// What opens, closes, escapes or divides something in most notations, and text that is awkward
/// to measure or to change the case of.
#[rustfmt::skip]
const TOKENS: &[&str] = &[
    "\"", "'", "`", "\\", "(", ")", "[", "]", "{", "}", "<", ">", ",", ";", ":", ".", "=", "-", "+",
    "*", "?", "%", "&", "#", "@", "$", "|", "/", " ", "\t", "\n", "\r", "\r\n", "\0", "${", "/*",
    "*/", "--", "\"\"\"", "\\u", "\\ud800", "&#", "null", "NaN", "e", "é", "ß", "İ", "数", "😀",
    "\u{a0}", "\u{feff}", "\u{10ffff}",
];

/// Numbers in text that lie on a limit other than a power of two.
#[rustfmt::skip]
const NUMERALS: &[&str] = &[
    "", "00", "-0", "13", "24", "39", "60", "77", "366", "9999", "10000", "999999999", "0.5",
    "1e308", "1e-400", "1e999999999", "1e-999999999", "0.0000000000000000000000000000000000000001",
];

/// The sizes of the integers whose limits are tried.
const BITS: &[u32] = &[0, 1, 4, 7, 8, 15, 16, 24, 31, 32, 53, 63, 64, 126];

/// A stretch of an input, and what takes its place.
type Edit = (Range<usize>, Vec<u8>);

/// `input` after a few edits, some of which take from `donor`, in at most `longest` bytes.
pub(crate) fn mutate(random: &mut Random, input: &[u8], donor: &[u8], longest: usize) -> Vec<u8> {
    let is_text = !input.contains(&0) && std::str::from_utf8(input).is_ok();
    let mut bytes = input.to_vec();
    for _ in 0..random.size(3) {
        let (range, new) = if random.one_in(3) {
            rearrange(random, &bytes, donor)
        } else if is_text && !random.one_in(8) {
            reword(random, &bytes, donor)
        } else {
            overwrite(random, &bytes, donor)
        };
        bytes = [&bytes[..range.start], &new[..], &bytes[range.end..]].concat();
        bytes.truncate(longest);
    }
    bytes
}

/// A power of two or its neighbour, of either sign.
fn boundary(random: &mut Random) -> i128 {
    let power = 1_i128 << *random.pick(BITS);
    let number = power + *random.pick(&[-1_i128, 0, 1]);
    if random.one_in(4) { -number } else { number }
}

/// Seven bits to a byte, as in Protobuf, ORC and Avro.
fn varint(mut number: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    while number >= 0x80 {
        bytes.push((number as u8) | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
    bytes
}

/// Keeps the length, so that the offsets and sizes of a binary format still lead somewhere.
fn overwrite(random: &mut Random, bytes: &[u8], donor: &[u8]) -> Edit {
    let at = random.below(bytes.len());
    let old = bytes.get(at).copied().unwrap_or_default();
    let new = match random.below(7) {
        0 => vec![old ^ (1_u8 << random.below(8))],
        1 => vec![old.wrapping_add_signed(*random.pick(&[-2_i8, -1, 1, 2]))],
        2 => vec![random.number() as u8],
        3 => varint(boundary(random) as u64),
        4 => donor[random.span(donor)].to_vec(),
        _ => {
            let width = *random.pick(&[1_usize, 2, 3, 4, 8]);
            let mut number = boundary(random).to_le_bytes()[..width].to_vec();
            if random.one_in(2) {
                number.reverse();
            }
            number
        }
    };
    (at..bytes.len().min(at + new.len()), new)
}

/// Cuts, drops, repeats or splices.
fn rearrange(random: &mut Random, bytes: &[u8], donor: &[u8]) -> Edit {
    let span = random.span(bytes);
    let (start, rest) = (span.start..span.start, span.start..bytes.len());
    match random.below(8) {
        0 => (rest, Vec::new()),
        1 => (rest, donor[random.below(donor.len())..].to_vec()),
        2 | 3 => (span, Vec::new()),
        4 | 5 => (start, bytes[span].repeat(random.size(13))),
        6 => (start, varint(boundary(random) as u64)),
        _ => (start, donor[random.span(donor)].to_vec()),
    }
}

/// Changes a word, a number or a mark.
fn reword(random: &mut Random, bytes: &[u8], donor: &[u8]) -> Edit {
    let in_word: fn(&u8) -> bool = |byte| byte.is_ascii_alphanumeric() || *byte == b'_';
    let token = random.pick(TOKENS).as_bytes().to_vec();
    match random.below(6) {
        0 => (random.run_of(bytes, u8::is_ascii_digit), boundary(random).to_string().into_bytes()),
        1 => (random.run_of(bytes, u8::is_ascii_digit), random.pick(NUMERALS).as_bytes().to_vec()),
        2 => (random.run_of(bytes, in_word), donor[random.run_of(donor, in_word)].to_vec()),
        3 => (random.run_of(bytes, in_word), token),
        4 => (random.run_of(bytes, u8::is_ascii_punctuation), token),
        _ => {
            let at = random.below(bytes.len() + 1);
            (at..at, token)
        }
    }
}
