//! Columns into delimited records.

use seatunnel_api::{Fault, Field, Type, choice};

use super::nested;
use crate::codec::excerpt;
use crate::value::View;
use crate::{Dialect, Encoder, Rows, TimeFormats};

choice! {
    /// Which strings CSV puts in quotes.
    pub enum QuoteMode { All = "ALL", Minimal = "MINIMAL", None = "NONE" }
}

/// Encodes CSV and text. A value that would break its record apart is quoted, or else refused.
pub struct DelimitedEncoder {
    dialect: Dialect,
    columns: Vec<Field>,
    mode: QuoteMode,
    formats: TimeFormats,
    /// The bytes that make a field worth a closer look.
    suspect: [bool; 256],
}

/// What is known of a column's fields before any is written.
#[derive(Clone, Copy)]
struct Care {
    is_string: bool,
    may_be_suspect: bool,
}

impl DelimitedEncoder {
    /// An encoder of these columns. `mode` matters only if the dialect has quotes.
    pub fn new(
        dialect: Dialect,
        columns: Vec<Field>,
        mode: QuoteMode,
        formats: TimeFormats,
    ) -> Self {
        let mut suspect = [false; 256];
        let marks = dialect.field.iter().chain(dialect.record.iter().flatten());
        for byte in marks.chain(&dialect.quote).chain(b",\r\n") {
            suspect[usize::from(*byte)] = true;
        }
        Self { dialect, columns, mode, formats, suspect }
    }

    /// The record that names the columns.
    pub fn header(&self) -> Result<Vec<u8>, Fault> {
        let (mut out, care) = (Vec::new(), Care { is_string: false, may_be_suspect: true });
        for (index, column) in self.columns.iter().enumerate() {
            out.extend_from_slice(if index > 0 { &self.dialect.field } else { &[] });
            let start = out.len();
            out.extend_from_slice(column.name.as_bytes());
            self.protect(start, care, &mut out).map_err(|fault| fault.context("the header"))?;
        }
        Ok(out)
    }

    /// Whether a reader would find a delimiter in `value`, or across its end.
    fn would_break(&self, value: &[u8]) -> bool {
        let Dialect { field, record, quote, .. } = &self.dialect;
        let holds = |mark: &[u8]| {
            let overlaps =
                |cut: usize| value.ends_with(&mark[..cut]) && mark.starts_with(&mark[cut..]);
            memchr::memmem::find(value, mark).is_some() || (1..mark.len()).any(overlaps)
        };
        // A lone column of text is a line, and may hold anything but its end.
        let is_divided = self.columns.len() > 1 || quote.is_some();
        (is_divided && !field.is_empty() && holds(field))
            || record.as_deref().map_or_else(|| self.dialect.find_break(value).is_some(), holds)
    }

    /// Looks at a whole column at once, which spares most from a look at each value.
    fn care(&self, view: &View<'_>, column: &Field) -> Care {
        let mut marks = (0..=u8::MAX).filter(|byte| self.suspect[usize::from(*byte)]);
        let may_be_suspect = view
            .alphabet()
            .is_none_or(|alphabet| marks.any(|mark| memchr::memchr(mark, alphabet).is_some()));
        Care { is_string: column.data_type == Type::String, may_be_suspect }
    }

    /// Puts the field that starts at `start` in quotes if it needs them.
    #[inline]
    fn protect(&self, start: usize, care: Care, out: &mut Vec<u8>) -> Result<(), Fault> {
        let (value, Care { is_string, may_be_suspect }) = (&out[start..], care);
        let is_suspect =
            may_be_suspect && value.iter().any(|byte| self.suspect[usize::from(*byte)]);
        let Some(quote) = self.dialect.quote.filter(|_| self.mode != QuoteMode::None) else {
            if is_suspect && self.would_break(value) {
                let message = format!("`{}` holds a delimiter of the file", excerpt(value));
                return Err(Fault::bad_data(message)
                    .hint("write `csv` with quotes, or choose delimiters that no value holds"));
            }
            return Ok(());
        };
        // These are the strings that SeaTunnel quotes, whether or not a reader needs it.
        let is_customary = || {
            self.mode == QuoteMode::All
                || value.first().is_none_or(|first| *first <= b'#')
                || value.last().is_some_and(|last| *last <= b' ')
                || (is_suspect && memchr::memchr3(b',', b'\r', b'\n', value).is_some())
        };
        if (is_string && is_customary())
            || (is_suspect && (value.contains(&quote) || self.would_break(value)))
        {
            enclose(start, quote, out);
        }
        Ok(())
    }
}

fn enclose(start: usize, quote: u8, out: &mut Vec<u8>) {
    if out[start..].contains(&quote) {
        for byte in out.split_off(start) {
            out.extend_from_slice(&[byte; 2][..1 + usize::from(byte == quote)]);
        }
    }
    out.insert(start, quote);
    out.push(quote);
}

impl Encoder for DelimitedEncoder {
    fn encode(&self, rows: &Rows, separator: &[u8], out: &mut Vec<u8>) -> Result<(), Fault> {
        let views = View::of_all(&rows.columns, &self.columns, &self.formats)?;
        let columns = views.iter().zip(&self.columns);
        let columns: Vec<_> =
            columns.map(|(view, column)| (view, column, self.care(view, column))).collect();
        for row in 0..rows.count {
            out.extend_from_slice(if row > 0 { separator } else { &[] });
            let record = out.len();
            for (index, &(view, column, care)) in columns.iter().enumerate() {
                match self.dialect.field[..] {
                    _ if index == 0 => {}
                    [delimiter] => out.push(delimiter),
                    ref delimiter => out.extend_from_slice(delimiter),
                }
                if !view.is_null(row) {
                    let start = out.len();
                    let written = match care {
                        Care { may_be_suspect: true, .. } => {
                            nested::write(view, row, nested::OUTERMOST, out)
                                .and_then(|()| self.protect(start, care, out))
                        }
                        Care { is_string: true, .. } => {
                            view.print(row, b' ', out).and_then(|()| self.protect(start, care, out))
                        }
                        _ => view.print(row, b' ', out),
                    };
                    written.map_err(|fault| fault.context(format!("column `{}`", column.name)))?;
                }
            }
            // An empty line is no record to a reader.
            if let Some(quote) = self.dialect.quote.filter(|_| out.len() == record) {
                out.extend([quote; 2]);
            }
        }
        Ok(())
    }
}
