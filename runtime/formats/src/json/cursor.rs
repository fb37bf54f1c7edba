//! The tokens of one JSON text.

use seatunnel_api::{Code, Fault};

use crate::codec::excerpt;

const MAX_DEPTH: usize = 128;

#[derive(Clone)]
pub(crate) struct Cursor<'a> {
    text: &'a [u8],
    at: usize,
}

/// Bytes to look for. A short run is compared as one number.
pub(crate) struct Literal {
    bytes: Box<[u8]>,
    /// The first 16 bytes, and ones in their places.
    head: u128,
    mask: u128,
}

impl Literal {
    pub(crate) fn new(bytes: &[u8]) -> Self {
        let places = bytes.iter().take(size_of::<u128>()).rev();
        let (head, mask) = places
            .fold((0, 0), |(head, mask), byte| (head << 8 | u128::from(*byte), mask << 8 | 0xff));
        Self { bytes: bytes.into(), head, mask }
    }
}

/// The number of digits that `text` starts with.
#[inline]
fn digit_run(text: &[u8]) -> usize {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    let (words, rest) = text.as_chunks();
    for (index, word) in words.iter().enumerate() {
        // A digit becomes 0 to 9, and nothing else stays below 128 once 118 is added.
        let values = u64::from_le_bytes(*word) ^ (ONES * u64::from(b'0'));
        let others = (values.wrapping_add(ONES * 118) | values) & (ONES << 7);
        if others != 0 {
            return index * 8 + others.trailing_zeros() as usize / 8;
        }
    }
    words.len() * 8 + rest.iter().take_while(|byte| byte.is_ascii_digit()).count()
}

/// The length of the run that a string holds as it is: up to a quote or a backslash.
#[inline]
fn plain_run(text: &[u8]) -> usize {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    // Most strings are too short to repay a call to `memchr`, so this takes a word at a time.
    let (words, rest) = text.as_chunks();
    for (index, word) in words.iter().enumerate() {
        let find = |byte: u8| {
            let rest = u64::from_le_bytes(*word) ^ (ONES * u64::from(byte));
            rest.wrapping_sub(ONES) & !rest & (ONES << 7)
        };
        let found = find(b'"') | find(b'\\');
        if found != 0 {
            return index * 8 + found.trailing_zeros() as usize / 8;
        }
    }
    words.len() * 8 + rest.iter().take_while(|byte| !matches!(byte, b'"' | b'\\')).count()
}

fn is_number(word: &[u8]) -> bool {
    fn digits(text: &[u8]) -> Option<&[u8]> {
        let count = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
        (count > 0).then(|| &text[count..])
    }
    let rest = || {
        let rest = match digits(word.strip_prefix(b"-").unwrap_or(word))? {
            [b'.', rest @ ..] => digits(rest)?,
            rest => rest,
        };
        match rest {
            [b'e' | b'E', b'+' | b'-', rest @ ..] | [b'e' | b'E', rest @ ..] => digits(rest),
            rest => Some(rest),
        }
    };
    rest().is_some_and(<[u8]>::is_empty)
}

impl<'a> Cursor<'a> {
    pub(crate) fn new(text: &'a [u8]) -> Self {
        Self { text, at: 0 }
    }

    /// The first byte of the next token.
    #[inline]
    pub(crate) fn peek(&mut self) -> Option<u8> {
        loop {
            match self.text.get(self.at) {
                Some(b' ' | b'\t' | b'\n' | b'\r') => self.at += 1,
                byte => return byte.copied(),
            }
        }
    }

    #[inline]
    pub(crate) fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    /// Takes `token` if exactly those bytes come next.
    #[inline]
    pub(crate) fn eat_all(&mut self, token: &[u8]) -> bool {
        let found = self.peek().is_some() && self.rest().starts_with(token);
        self.at += if found { token.len() } else { 0 };
        found
    }

    /// Takes `literal` if it comes next, with no blank before it.
    #[inline]
    pub(crate) fn eat_literal(&mut self, Literal { bytes, head, mask }: &Literal) -> bool {
        let found = match self.rest().first_chunk() {
            Some(next) if bytes.len() <= next.len() => u128::from_le_bytes(*next) & mask == *head,
            _ => self.rest().starts_with(bytes),
        };
        self.at += if found { bytes.len() } else { 0 };
        found
    }

    /// The text and the length of the value that is next, if it is a boolean, a string without
    /// escapes or a number without an exponent, and a `,` or a `}` ends it.
    #[inline(always)]
    pub(crate) fn plain_value(&self) -> Option<(&'a [u8], usize)> {
        let rest = self.rest();
        let length = match rest {
            [b'"', inner @ ..] => {
                let (text, after) = inner.split_at(plain_run(inner));
                return (after.first() == Some(&b'"')).then_some((text, text.len() + 2));
            }
            [b't', b'r', b'u', b'e', ..] => 4,
            [b'f', b'a', b'l', b's', b'e', ..] => 5,
            _ => {
                let digits_from = |at: usize| match digit_run(rest.get(at..)?) {
                    0 => None,
                    count => Some(at + count),
                };
                let end = digits_from(usize::from(rest.first() == Some(&b'-')))?;
                if rest.get(end) == Some(&b'.') { digits_from(end + 1)? } else { end }
            }
        };
        matches!(rest.get(length), Some(b',' | b'}')).then(|| (&rest[..length], length))
    }

    #[inline]
    pub(crate) fn advance(&mut self, count: usize) {
        self.at += count;
    }

    #[inline]
    pub(crate) fn rest(&self) -> &'a [u8] {
        self.text.get(self.at..).unwrap_or_default()
    }

    #[cold]
    pub(crate) fn expected(&self, what: &str) -> Fault {
        let message = match self.rest() {
            [] => format!("the line ends where JSON needs {what}"),
            rest => format!("JSON needs {what} in place of `{}`", excerpt(rest)),
        };
        Fault::bad_data(message).hint("write one whole JSON object in each line or message")
    }

    /// Calls `item` for each part of the array or object whose first byte is next.
    #[inline]
    pub(crate) fn each(
        &mut self,
        close: u8,
        mut item: impl FnMut(&mut Self) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        self.at += 1;
        if self.eat(close) {
            return Ok(());
        }
        loop {
            item(self)?;
            if !self.eat(b',') {
                let what = if close == b'}' { "`,` or `}`" } else { "`,` or `]`" };
                return if self.eat(close) { Ok(()) } else { Err(self.expected(what)) };
            }
        }
    }

    /// A key and its colon.
    #[inline]
    pub(crate) fn key<'s>(&mut self, scratch: &'s mut Vec<u8>) -> Result<&'s [u8], Fault>
    where
        'a: 's,
    {
        if self.peek() != Some(b'"') {
            return Err(self.expected("a key in double quotes"));
        }
        let key = self.string(scratch)?;
        if self.eat(b':') { Ok(key) } else { Err(self.expected("`:`")) }
    }

    /// The string whose opening quote is next. It is put in `scratch` if it has escapes.
    #[inline]
    pub(crate) fn string<'s>(&mut self, scratch: &'s mut Vec<u8>) -> Result<&'s [u8], Fault>
    where
        'a: 's,
    {
        self.at += 1;
        let rest = self.rest();
        let length = plain_run(rest);
        if rest.get(length) == Some(&b'"') {
            self.at += length + 1;
            return Ok(&rest[..length]);
        }
        self.unescape(scratch)?;
        Ok(scratch)
    }

    fn unescape(&mut self, out: &mut Vec<u8>) -> Result<(), Fault> {
        out.clear();
        loop {
            let (run, rest) = self.rest().split_at(plain_run(self.rest()));
            out.extend_from_slice(run);
            self.at += run.len();
            let (character, length) = match rest {
                [b'"', ..] => {
                    self.at += 1;
                    return Ok(());
                }
                [] => return Err(self.expected("a closing quote")),
                _ => escape(rest).ok_or_else(|| self.expected("a valid escape"))?,
            };
            out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
            self.at += length;
        }
    }

    /// A number, `true`, `false` or `null`, or one of the words that Python has for a float.
    #[inline]
    pub(crate) fn word(&mut self) -> Result<&'a [u8], Fault> {
        let rest = self.rest();
        let is_part =
            |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'+' | b'.');
        let word = &rest[..rest.iter().take_while(is_part).count()];
        if !is_number(word)
            && !matches!(word, b"true" | b"false" | b"null" | b"NaN" | b"Infinity" | b"-Infinity")
        {
            return Err(self.expected("a value"));
        }
        self.at += word.len();
        Ok(word)
    }

    /// Checks the next value, and returns its text.
    pub(crate) fn skip(&mut self, scratch: &mut Vec<u8>) -> Result<&'a [u8], Fault> {
        self.peek();
        let start = self.at;
        self.skip_at_depth(0, scratch)?;
        Ok(&self.text[start..self.at])
    }

    fn skip_at_depth(&mut self, depth: usize, scratch: &mut Vec<u8>) -> Result<(), Fault> {
        if depth > MAX_DEPTH {
            let message = format!("the JSON is nested more than {MAX_DEPTH} deep");
            return Err(Fault::new(Code::LimitExceeded, message).hint("flatten the value"));
        }
        match self.peek() {
            Some(b'"') => self.string(scratch).map(drop),
            Some(b'[') => self.each(b']', |cursor| cursor.skip_at_depth(depth + 1, scratch)),
            Some(b'{') => self.each(b'}', |cursor| {
                cursor.key(scratch)?;
                cursor.skip_at_depth(depth + 1, scratch)
            }),
            _ => self.word().map(drop),
        }
    }
}

/// The character that the escape at the front of `text` stands for, and the escape's length.
fn escape(text: &[u8]) -> Option<(char, usize)> {
    let unit = |at: usize| {
        let digits = text.get(at..at + 6)?.strip_prefix(b"\\u")?;
        let add = |unit: u16, digit: &u8| Some(unit << 4 | char::from(*digit).to_digit(16)? as u16);
        digits.iter().try_fold(0, add)
    };
    let character = match *text.get(1)? {
        byte @ (b'"' | b'\\' | b'/') => char::from(byte),
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        _ => {
            let character =
                char::decode_utf16([unit(0)?].into_iter().chain(unit(6))).next()?.ok()?;
            return Some((character, character.len_utf16() * 6));
        }
    };
    Some((character, 2))
}

/// Valid JSON without the blanks between its tokens.
pub(crate) fn compact(json: &[u8], out: &mut Vec<u8>) {
    let (mut in_string, mut escaped) = (false, false);
    out.clear();
    out.extend(json.iter().filter(|&&byte| {
        in_string ^= byte == b'"' && !escaped;
        escaped = in_string && byte == b'\\' && !escaped;
        in_string || !byte.is_ascii_whitespace()
    }));
}
