//! Divides bytes into records and fields, by the rules of RFC 4180 as spreadsheets bend them.
//!
//! A quote opens a field only as its first byte, and is plain text anywhere else.

use seatunnel_api::Fault;

use super::Dialect;
use crate::codec::excerpt;

const BLOCK: usize = 64;
/// Marks a span that lies in [`Fields::unescaped`].
const UNESCAPED: u32 = 1 << 31;

/// The fields of some records, one after another.
#[derive(Default)]
pub(crate) struct Fields {
    spans: Vec<(u32, u32)>,
    unescaped: Vec<u8>,
}

impl Fields {
    pub(crate) fn len(&self) -> usize {
        self.spans.len()
    }

    pub(crate) fn truncate(&mut self, length: usize) {
        self.spans.truncate(length);
    }

    pub(crate) fn clear(&mut self) {
        self.spans.clear();
        self.unescaped.clear();
    }

    /// The value of a field, given the input that it was found in.
    #[inline(always)]
    pub(crate) fn get<'a>(&'a self, index: usize, input: &'a [u8]) -> &'a [u8] {
        let (start, end) = self.spans[index];
        let source = if start & UNESCAPED == 0 { input } else { &self.unescaped };
        &source[(start & !UNESCAPED) as usize..end as usize]
    }

    /// The values of every `step`th field from `first` on.
    #[inline(always)]
    pub(crate) fn column<'a>(
        &'a self,
        first: usize,
        step: usize,
        input: &'a [u8],
    ) -> impl Iterator<Item = &'a [u8]> {
        (first..self.len()).step_by(step.max(1)).map(move |index| self.get(index, input))
    }

    #[inline(never)]
    fn unescape(&mut self, raw: &[u8], quote: Option<u8>, dialect: &Dialect) -> (u32, u32) {
        let start = self.unescaped.len();
        let mut bytes = raw.iter().copied();
        while let Some(byte) = bytes.next() {
            if Some(byte) == quote {
                self.unescaped.extend(bytes.next());
            } else if Some(byte) != dialect.escape {
                self.unescaped.push(byte);
            } else {
                match bytes.next() {
                    Some(b'n') => self.unescaped.push(b'\n'),
                    Some(b'r') => self.unescaped.push(b'\r'),
                    Some(b't') => self.unescaped.push(b'\t'),
                    Some(b'b') => self.unescaped.push(0x08),
                    Some(b'f') => self.unescaped.push(0x0c),
                    Some(next) if marks(dialect).contains(&next) => self.unescaped.push(next),
                    next => self.unescaped.extend([byte].into_iter().chain(next)),
                }
            }
        }
        (start as u32 | UNESCAPED, self.unescaped.len() as u32)
    }
}

/// A record that was found.
pub(crate) struct Record {
    /// Where the next one starts.
    pub(crate) end: usize,
    /// The number of its fields: 0 for an empty line.
    pub(crate) width: usize,
    /// Whether a field that was not kept has a value.
    pub(crate) has_more: bool,
}

/// The bytes that can start a mark. Those that the dialect lacks repeat another.
fn marks(dialect: &Dialect) -> [u8; 5] {
    let [first, second] = match dialect.record.as_deref() {
        Some([first, ..]) => [*first; 2],
        _ => *b"\n\r",
    };
    let or_first = |mark: Option<u8>| mark.unwrap_or(first);
    let field = dialect.field.first().copied();
    [first, second, or_first(field), or_first(dialect.quote), or_first(dialect.escape)]
}

/// A bit for each byte of `block` that is one of `marks`. The compiler vectorises both loops.
#[inline]
fn block_bits(block: &[u8; BLOCK], [a, b, c, d, e]: [u8; 5]) -> u64 {
    let mut hits = [0_u8; BLOCK];
    for (hit, &byte) in hits.iter_mut().zip(block) {
        *hit = u8::from((byte == a) | (byte == b) | (byte == c) | (byte == d) | (byte == e));
    }
    // The product gathers the lowest bit of each of eight bytes in its top byte.
    let gather = |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080);
    hits.as_chunks().0.iter().fold(0, |bits, eight| bits >> 8 | gather(eight) & 0xff << 56)
}

/// The bits of the block of `input` that starts at `block`.
#[inline(never)]
fn marks_at(input: &[u8], block: usize, marks: [u8; 5]) -> u64 {
    let rest = input.get(block..).unwrap_or_default();
    match rest.first_chunk() {
        Some(whole) => block_bits(whole, marks),
        None => {
            let mut padded = [0; BLOCK];
            padded[..rest.len()].copy_from_slice(rest);
            block_bits(&padded, marks) & ((1 << rest.len()) - 1)
        }
    }
}

/// What follows a field.
enum After {
    Field(usize),
    Record(usize),
    /// More input is needed to tell.
    Unknown,
    /// The byte is not a delimiter.
    Text,
}

pub(crate) struct Scanner<'a> {
    dialect: &'a Dialect,
    input: &'a [u8],
    /// Whether nothing follows the input.
    last: bool,
    marks: [u8; 5],
    /// The delimiter, if it is one byte and records are lines.
    simple: Option<u8>,
    /// The block that `bits` describes, and those of its marks that are yet to be visited.
    block: usize,
    bits: u64,
}

impl<'a> Scanner<'a> {
    pub(crate) fn new(dialect: &'a Dialect, input: &'a [u8], last: bool) -> Self {
        let simple = match (&dialect.field[..], &dialect.record) {
            (&[delimiter], None) => Some(delimiter),
            _ => None,
        };
        let mut scanner =
            Self { dialect, input, last, marks: marks(dialect), simple, block: 0, bits: 0 };
        scanner.load(0);
        scanner
    }

    /// The same scanner, for the records from `start` on.
    pub(crate) fn from(mut self, start: usize) -> Self {
        self.load(start);
        self
    }

    #[inline]
    fn load(&mut self, block: usize) {
        (self.block, self.bits) = (block, marks_at(self.input, block, self.marks));
    }

    /// Adds up to `most` fields from `at` on that hold no mark and end with the delimiter, and gives
    /// the start of the next. Most fields are such, and this loop keeps its state in registers.
    #[inline(always)]
    fn plain_fields(&mut self, mut at: usize, most: usize, spans: &mut Vec<(u32, u32)>) -> usize {
        let Self { input, marks, simple: Some(delimiter), mut block, mut bits, .. } = *self else {
            return at;
        };
        let full = spans.len() + most;
        while spans.len() < full {
            if bits == 0 {
                if block + BLOCK >= input.len() {
                    break;
                }
                block = at.max(block + BLOCK);
                bits = marks_at(input, block, marks);
                continue;
            }
            let end = block + bits.trailing_zeros() as usize;
            if end >= at {
                if input.get(end) != Some(&delimiter) {
                    break;
                }
                spans.push((at as u32, end as u32));
                at = end + 1;
            }
            bits &= bits - 1;
        }
        (self.block, self.bits) = (block, bits);
        at
    }

    /// The first mark at or after `from`, or the input's length. `from` must never go back.
    #[inline(always)]
    fn next_mark(&mut self, from: usize) -> usize {
        loop {
            while self.bits == 0 {
                if self.block + BLOCK >= self.input.len() {
                    return self.input.len();
                }
                self.load(from.max(self.block + BLOCK));
            }
            let at = self.block + self.bits.trailing_zeros() as usize;
            self.bits &= self.bits - 1;
            if at >= from {
                return at;
            }
        }
    }

    #[inline(always)]
    fn after(&self, at: usize) -> After {
        match (self.input.get(at), self.simple) {
            (Some(&byte), Some(delimiter)) if byte == delimiter => After::Field(at + 1),
            (Some(b'\n'), Some(_)) => After::Record(at + 1),
            _ => self.after_rare(at),
        }
    }

    #[inline(never)]
    fn after_rare(&self, at: usize) -> After {
        let Dialect { field, record, .. } = self.dialect;
        let rest = self.input.get(at..).unwrap_or_default();
        let may_become = |mark: &[u8]| !self.last && mark.starts_with(rest);
        match (rest, record) {
            ([], _) if self.last => After::Record(self.input.len()),
            _ if !field.is_empty() && rest.starts_with(field) => After::Field(at + field.len()),
            ([b'\r', b'\n', ..], None) => After::Record(at + 2),
            ([b'\r' | b'\n', ..], None) => After::Record(at + 1),
            (_, Some(record)) if rest.starts_with(record) => After::Record(at + record.len()),
            _ if may_become(field) || record.as_deref().is_some_and(may_become) => After::Unknown,
            _ => After::Text,
        }
    }

    /// Finds the record at `start`, and adds its first `keep` fields to `fields`.
    ///
    /// Gives `None` if more input is needed. Unless it finds a record it may leave stray fields.
    #[inline(always)]
    pub(crate) fn record(
        &mut self,
        start: usize,
        keep: usize,
        fields: &mut Fields,
    ) -> Result<Option<Record>, Fault> {
        let (mut at, mut width, mut has_more) = (start, 0, false);
        let Dialect { quote, escape, .. } = *self.dialect;
        loop {
            let before = fields.len();
            at = self.plain_fields(at, keep.saturating_sub(width), &mut fields.spans);
            width += fields.len() - before;
            let is_quoted = quote.is_some() && self.input.get(at).copied() == quote;
            let (value, escaped, after) = if is_quoted {
                let Some((end, escaped)) = self.closing_quote(at)? else { return Ok(None) };
                (at + 1..end, escaped, self.after_quotes(at, end + 1)?)
            } else {
                let (mut from, mut escaped) = (at, false);
                loop {
                    let end = self.next_mark(from);
                    match self.after(end) {
                        After::Text if self.input.get(end).copied() == escape => {
                            (from, escaped) = (end + 2, true);
                        }
                        After::Text => from = end + 1,
                        after => break (at..end, escaped, after),
                    }
                }
            };
            if let (After::Record(end), true) = (&after, value.end == start) {
                return Ok(Some(Record { end: *end, width: 0, has_more }));
            }
            if width >= keep {
                has_more |= !value.is_empty();
            } else if escaped {
                let span =
                    fields.unescape(&self.input[value], quote.filter(|_| is_quoted), self.dialect);
                fields.spans.push(span);
            } else {
                fields.spans.push((value.start as u32, value.end as u32));
            }
            width += 1;
            match after {
                After::Field(next) => at = next,
                After::Record(end) => return Ok(Some(Record { end, width, has_more })),
                After::Unknown | After::Text => return Ok(None),
            }
        }
    }

    /// The quote that closes the one at `open`, and whether anything between them is escaped.
    #[inline]
    fn closing_quote(&mut self, open: usize) -> Result<Option<(usize, bool)>, Fault> {
        let (mut from, mut escaped) = (open + 1, false);
        loop {
            let at = self.next_mark(from);
            let byte = self.input.get(at).copied();
            if byte.is_none() {
                return if self.last { Err(self.unclosed(open)) } else { Ok(None) };
            } else if byte == self.dialect.quote && self.input.get(at + 1).copied() != byte {
                return Ok(Some((at, escaped)));
            } else if byte == self.dialect.quote || byte == self.dialect.escape {
                (from, escaped) = (at + 2, true);
            } else {
                from = at + 1;
            }
        }
    }

    /// Blanks may stand between a closing quote and the delimiter.
    #[inline]
    fn after_quotes(&self, open: usize, mut at: usize) -> Result<After, Fault> {
        loop {
            match self.after(at) {
                After::Text if matches!(self.input.get(at), Some(b' ' | b'\t')) => at += 1,
                After::Text => return Err(self.text_after_quotes(open, at)),
                after => return Ok(after),
            }
        }
    }

    #[cold]
    fn unclosed(&self, open: usize) -> Fault {
        let field = excerpt(&self.input[open..]);
        Fault::bad_data(format!("the quote that opens `{field}` is never closed"))
            .hint("close it; if quotes are plain text in this file, use the format `text`")
    }

    #[cold]
    fn text_after_quotes(&self, open: usize, at: usize) -> Fault {
        let field = excerpt(&self.input[open..=at]);
        let hint = match self.input[at] {
            byte @ (b',' | b';' | b'|') => {
                format!(
                    "if that is the delimiter, set `field_delimiter = \"{}\"`",
                    char::from(byte)
                )
            }
            _ if self.input[at - 1] == b'\t' => {
                "if tabs divide the fields, set `field_delimiter = \"\\t\"`".to_owned()
            }
            _ => "double each quote within quotes, or set `escape_char` if one escapes them".into(),
        };
        Fault::bad_data(format!("text follows the closing quote in `{field}`")).hint(hint)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::samples::seeded(1000))]

        #[test]
        fn the_quick_loop_divides_as_the_general_one(
            text in r#"(a{0,3},|a{60,70}|"[a,\n]{0,3}"|\r?\n|[\r"\\]){0,24}"#,
            (keep, last) in (0..5_usize, any::<bool>()),
            escape in prop::option::of(Just(b'\\')),
        ) {
            let (dialect, input) = (Dialect::records("\n").fields(",").quoted(b'"', escape), text.as_bytes());
            let divide = |mut scanner: Scanner<'_>| {
                let (mut records, mut at) = (Vec::new(), 0);
                while at < input.len() {
                    let mut fields = Fields::default();
                    let Ok(Some(found)) = scanner.record(at, keep, &mut fields) else { break };
                    let values: Vec<_> = fields.column(0, 1, input).map(<[u8]>::to_vec).collect();
                    records.push((values, found.end, found.width, found.has_more));
                    at = found.end;
                }
                records
            };
            let quick = || Scanner::new(&dialect, input, last);
            prop_assert_eq!(divide(quick()), divide(Scanner { simple: None, ..quick() }));
        }
    }
}
