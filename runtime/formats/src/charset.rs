//! Character encodings. Text that an encoding cannot hold is an error, never a `?`.

use std::borrow::Cow;
use std::fmt;
use std::io::{self, BufRead, BufReader, Read};

use encoding_rs::{DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use seatunnel_api::options::{FromNode, Kind};
use seatunnel_api::{Code, Diagnostic, Diagnostics, Fault, Node};

use crate::codec::excerpt;

/// An encoding, by one of the names that Java knows it by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Charset(Form);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Form {
    /// One byte for each character up to this one. The web's standard, which `encoding_rs`
    /// follows, takes US-ASCII and ISO-8859-1 for windows-1252, and Java does not.
    Direct(u8),
    /// `UTF-16`: big-endian, after a byte order mark.
    Marked,
    Standard(&'static Encoding),
}

impl Charset {
    /// UTF-8.
    pub fn utf8() -> Self {
        Self(Form::Standard(UTF_8))
    }

    /// The encoding with this name, in any letter case.
    pub fn named(name: &str) -> Option<Self> {
        let name = name.trim().to_ascii_lowercase();
        let name = match name.as_str() {
            "utf-16" | "utf16" | "utf_16" => return Some(Self(Form::Marked)),
            "ascii" | "us-ascii" => return Some(Self(Form::Direct(0x7f))),
            "iso8859_1" | "iso_8859_1" => "latin1",
            "cp936" | "ms936" => "gbk",
            "cp949" | "ms949" => "euc-kr",
            "cp932" => "shift_jis",
            other => other,
        };
        let encoding = Encoding::for_label_no_replacement(name.as_bytes())?;
        let is_latin1 = encoding == WINDOWS_1252 && !name.contains("1252");
        Some(Self(if is_latin1 { Form::Direct(0xff) } else { Form::Standard(encoding) }))
    }

    /// The encoding that a byte order mark at the front of `bytes` names.
    pub fn from_mark(bytes: &[u8]) -> Option<Self> {
        Encoding::for_bom(bytes).map(|(encoding, _)| Self(Form::Standard(encoding)))
    }

    /// What a file in this encoding starts with.
    pub fn mark(self) -> &'static [u8] {
        if self.0 == Form::Marked { b"\xfe\xff" } else { b"" }
    }

    /// Whether it is one of the forms of UTF-16.
    pub fn is_utf16(self) -> bool {
        [Form::Marked, Form::Standard(UTF_16BE), Form::Standard(UTF_16LE)].contains(&self.0)
    }

    /// `input` as UTF-8. UTF-8 itself passes unchecked, since decoders check it.
    pub fn decode(self, input: Box<dyn Read + Send>) -> Box<dyn Read + Send> {
        let decoder = match self.0 {
            _ if self == Self::utf8() => return input,
            Form::Direct(_) => None,
            Form::Marked => Some(UTF_16BE.new_decoder_without_bom_handling()),
            Form::Standard(encoding) => Some(encoding.new_decoder_without_bom_handling()),
        };
        let (input, text) = (BufReader::new(input), io::Cursor::default());
        Box::new(Decoded { charset: self, input, decoder, text, state: State::Reading })
    }

    /// UTF-8 text in this encoding.
    pub fn encode(self, utf8: &[u8]) -> Result<Cow<'_, [u8]>, Fault> {
        if self == Self::utf8() {
            return Ok(Cow::Borrowed(utf8));
        }
        let text = simdutf8::basic::from_utf8(utf8).map_err(Fault::internal)?;
        self.try_encode(text).ok_or_else(|| {
            let lacking = text.matches(|_| true).find(|one| self.try_encode(one).is_none());
            let lacking = excerpt(lacking.unwrap_or_default().as_bytes());
            Fault::bad_data(format!("{self} has no character `{lacking}`"))
                .hint("set `encoding` to one that has it, such as UTF-8")
        })
    }

    fn try_encode(self, text: &str) -> Option<Cow<'_, [u8]>> {
        match self.0 {
            Form::Direct(last) => {
                let byte = |character| u8::try_from(character).ok().filter(|byte| *byte <= last);
                text.chars().map(byte).collect::<Option<_>>().map(Cow::Owned)
            }
            Form::Standard(encoding) if encoding == UTF_16LE => {
                Some(text.encode_utf16().flat_map(u16::to_le_bytes).collect())
            }
            Form::Standard(encoding) if encoding != UTF_16BE => {
                let (bytes, _, lacks_some) = encoding.encode(text);
                (!lacks_some).then_some(bytes)
            }
            _ => Some(text.encode_utf16().flat_map(u16::to_be_bytes).collect()),
        }
    }
}

impl fmt::Display for Charset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.0 {
            Form::Direct(0x7f) => "US-ASCII",
            Form::Direct(_) => "ISO-8859-1",
            Form::Marked => "UTF-16",
            Form::Standard(encoding) => encoding.name(),
        })
    }
}

impl FromNode for Charset {
    fn kind() -> Kind {
        Kind::String
    }

    fn from_node(node: &Node) -> Result<Self, Diagnostics> {
        let name = String::from_node(node)?;
        Self::named(&name).ok_or_else(|| {
            let message = format!("the encoding `{name}` is unknown");
            Diagnostic::error(Code::InvalidOption, &node.location, message)
                .hint("use a name such as UTF-8, UTF-16LE, ISO-8859-1, windows-1252 or GBK")
                .into()
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Reading,
    Ended,
    /// The text before the bad bytes is handed out first, so that the error has the right place.
    Malformed,
}

struct Decoded {
    charset: Charset,
    input: BufReader<Box<dyn Read + Send>>,
    decoder: Option<encoding_rs::Decoder>,
    text: io::Cursor<Vec<u8>>,
    state: State,
}

impl Decoded {
    fn refill(&mut self) -> io::Result<()> {
        let bytes = self.input.fill_buf()?;
        let last = bytes.is_empty();
        let mut text = vec![0; bytes.len() * 3 + 16];
        let (malformed, read, written) = match &mut self.decoder {
            Some(decoder) => {
                let (result, read, written) =
                    decoder.decode_to_utf8_without_replacement(bytes, &mut text, last);
                (matches!(result, DecoderResult::Malformed(..)), read, written)
            }
            None => {
                let valid = |byte: &&u8| byte.is_ascii() || self.charset.0 == Form::Direct(0xff);
                let read = bytes.iter().take_while(valid).count();
                let written = encoding_rs::mem::convert_latin1_to_utf8(&bytes[..read], &mut text);
                (read < bytes.len(), read, written)
            }
        };
        self.input.consume(read);
        text.truncate(written);
        self.text = io::Cursor::new(text);
        if malformed {
            self.state = State::Malformed;
        } else if last {
            self.state = State::Ended;
        }
        Ok(())
    }
}

impl Read for Decoded {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.text.read(buffer)?;
            match self.state {
                _ if count > 0 || buffer.is_empty() => return Ok(count),
                State::Reading => self.refill()?,
                State::Ended => return Ok(0),
                State::Malformed => {
                    let fault = Fault::bad_data(format!("the text is not {}", self.charset));
                    let hint = "set `encoding` to the one that the data is in";
                    return Err(io::Error::other(fault.hint(hint)));
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use seatunnel_fuzz::{any_of, fuzz};

    use super::*;

    fn decode(name: &str, bytes: &[u8]) -> io::Result<String> {
        let input = Box::new(io::Cursor::new(bytes.to_vec()));
        io::read_to_string(Charset::named(name).unwrap().decode(input))
    }

    #[test]
    fn text_is_encoded_as_java_encodes_it() {
        let cases: [(&str, &str, &[u8]); 5] = [
            ("gbk", "a数", b"a\xca\xfd"),
            ("ISO-8859-1", "é\u{80}", b"\xe9\x80"),
            ("cp1252", "é€", b"\xe9\x80"),
            ("UTF-16LE", "a😀", b"a\0\x3d\xd8\0\xde"),
            ("UTF-16", "é", b"\0\xe9"),
        ];
        for (name, text, bytes) in cases {
            // Long enough to put a character across the edge of a buffer.
            let (text, bytes) = (text.repeat(5000), bytes.repeat(5000));
            assert_eq!(Charset::named(name).unwrap().encode(text.as_bytes()).unwrap(), bytes);
            assert_eq!(decode(name, &bytes).unwrap(), text);
        }
    }

    #[test]
    fn what_an_encoding_lacks_is_an_error() {
        let fault = Charset::named("latin1").unwrap().encode("5 €".as_bytes()).unwrap_err();
        assert_eq!(fault.message, "ISO-8859-1 has no character `€`");
        assert_eq!(decode("gbk", b"ab\xca").unwrap_err().to_string(), "the text is not GBK");
        assert_eq!(decode("ascii", b"\xe9").unwrap_err().to_string(), "the text is not US-ASCII");
    }

    #[test]
    fn fuzz_encodings() {
        let samples: [&[u8]; 3] = [b"a\xca\xfd", b"\xff\xfea\0\x3d\xd8\0\xde", b"\xe9\x80"];
        let names = ["gbk", "ISO-8859-1", "UTF-16", "UTF-16LE"];
        fuzz(samples, |bytes| any_of(names.map(|name| decode(name, bytes))));
    }
}
