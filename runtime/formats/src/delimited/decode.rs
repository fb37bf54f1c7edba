//! Delimited records into columns.

use std::sync::Arc;

use seatunnel_api::{Code, Fault, Field, Type};

use super::head::{self, Layout, MAX_WIDTH};
use super::nested;
use crate::codec::{excerpt, invalid_utf8_at, not_utf8};
use crate::framing::{Fields, Misquoted, Scanner};
use crate::value::{Builder, finish_all};
use crate::{BadRecord, Decoder, Dialect, Reject, Rows, TimeFormats};

/// Records are divided, then converted column by column, about this many fields at a time.
const CHUNK_FIELDS: usize = 4096;

/// What a [`DelimitedDecoder`] reads.
#[derive(Clone, Debug)]
pub struct ReadOptions {
    /// The delimiters and quotes.
    pub dialect: Dialect,
    /// The declared columns, in the order of the fields unless there is a header.
    pub columns: Vec<Field>,
    /// The positions in `columns` of those to read.
    pub read: Vec<usize>,
    /// The lines to skip. Unless it is `Some(0)`, a first row that names the columns is refused.
    pub skip_lines: Option<u64>,
    /// Whether the first record after those lines names the fields.
    pub header: bool,
    /// What stands for null, besides an empty field.
    pub null: Option<String>,
    /// The layouts of dates and times.
    pub formats: TimeFormats,
}

/// Decodes CSV and text. [`Decoder::head`] must be done before the first row is decoded.
pub struct DelimitedDecoder {
    options: Arc<ReadOptions>,
    lines_to_skip: u64,
    layout: Layout,
    builders: Vec<Builder>,
    rows: usize,
    /// The first record, if it could be a header that names other columns than the schema does.
    suspect: Option<Vec<u8>>,
    /// The chunk in hand: its fields, and where each of its records starts.
    fields: Fields,
    starts: Vec<usize>,
    rejects: Option<Vec<Reject>>,
    naming: Naming,
}

/// Where a decoder's columns come from.
#[derive(Clone, Copy, PartialEq)]
enum Naming {
    Declared,
    /// From the headers of many files, so that this one may lack some.
    Inferred,
    /// From this file's header, each as a string.
    Own,
}

/// A record that cannot be divided into the file's fields.
struct Malformed {
    fault: Fault,
    /// Where the next one starts, unless its quotes are wrong.
    end: Option<usize>,
}

impl DelimitedDecoder {
    /// A decoder for one file.
    pub fn new(options: Arc<ReadOptions>) -> Self {
        let builder = |at: &usize| Builder::new(&options.columns[*at].data_type, &options.formats);
        Self {
            lines_to_skip: options.skip_lines.unwrap_or(0),
            layout: Layout::default(),
            builders: options.read.iter().map(builder).collect(),
            rows: 0,
            suspect: None,
            fields: Fields::default(),
            starts: Vec::new(),
            rejects: None,
            naming: Naming::Declared,
            options,
        }
    }

    /// A decoder of whatever columns the header names, as strings.
    pub(super) fn of_header(options: &ReadOptions) -> Self {
        let (columns, read) = Default::default();
        let options = ReadOptions { columns, read, header: true, ..options.clone() };
        Self { naming: Naming::Own, ..Self::new(Arc::new(options)) }
    }

    pub(super) fn columns(&self) -> &[Field] {
        &self.options.columns
    }

    /// Whether it leaves bad records out, and goes on, where it can tell their ends.
    #[must_use]
    pub fn rejecting(self, rejects: bool) -> Self {
        Self { rejects: rejects.then(Vec::new), ..self }
    }

    /// Whether the columns were inferred from many files. One that the header lacks is then null.
    #[must_use]
    pub fn inferred(self, is_inferred: bool) -> Self {
        Self { naming: if is_inferred { Naming::Inferred } else { Naming::Declared }, ..self }
    }

    fn take_header(&mut self, input: &[u8]) -> Result<(), Fault> {
        let record = self.record(input);
        if self.naming == Naming::Declared {
            self.layout = head::by_name(&self.options, &record, false)?;
            return Ok(());
        }
        let names = head::names(&self.options, &record)?;
        if self.naming == Naming::Own {
            let options = Arc::make_mut(&mut self.options);
            let string = |name: &String| Field { name: name.clone(), data_type: Type::String };
            options.columns = names.iter().map(string).collect();
            options.read = (0..names.len()).collect();
            let builder = |_| Builder::new(&Type::String, &options.formats);
            self.builders = names.iter().map(builder).collect();
        }
        let names: Vec<_> = names.iter().map(String::as_bytes).collect();
        self.layout = head::by_name(&self.options, &names, true)?;
        Ok(())
    }

    /// Skips one line, and returns its length.
    fn skip_line(&mut self, input: &[u8], last: bool) -> Result<Option<usize>, Fault> {
        let dialect = &self.options.dialect;
        let (line, end) = match dialect.find_break(input) {
            Some((at, end)) if dialect.record.is_some() || input[at] == b'\n' => (at, end),
            Some((at, end)) if input.get(end) == Some(&b'\n') => (at, end + 1),
            Some((at, end)) if end < input.len() || last => (at, end),
            None if last => (input.len(), input.len()),
            _ => return Ok(None),
        };
        self.lines_to_skip -= 1;
        self.fields.clear();
        if self.lines_to_skip == 0 && !self.options.header {
            let mut scanner = Scanner::new(dialect, &input[..line], true);
            if scanner.record(0, MAX_WIDTH, &mut self.fields).is_ok() {
                head::check_skipped(&self.options, &self.record(input))?;
            }
        }
        Ok(Some(end))
    }

    fn record<'a>(&'a self, input: &'a [u8]) -> Vec<&'a [u8]> {
        (0..self.fields.len()).map(|index| self.fields.get(index, input)).collect()
    }

    /// Looks at one record of the head. Returns the length to take, and whether the head is done.
    fn head_record(&mut self, input: &[u8], last: bool) -> Result<Option<(usize, bool)>, Fault> {
        self.fields.clear();
        let mut scanner = Scanner::new(&self.options.dialect, input, last);
        let may_reject = self.rejects.is_some() && !self.options.header;
        let found = match scanner.record(0, MAX_WIDTH, &mut self.fields) {
            Err(_) if may_reject => {
                self.layout = head::as_declared(&self.options);
                return Ok(Some((0, true)));
            }
            found => found?,
        };
        let Some(found) = found else { return Ok(None) };
        let (options, record) = (&*self.options, self.record(input));
        let is_blank = |field: &&[u8]| field.trim_ascii().is_empty();
        let may_be_row = !options.header && (found.width > 1 || options.columns.len() == 1);
        if found.width == 0 || (!may_be_row && record.iter().all(is_blank)) {
            return Ok(Some((found.end, false)));
        }
        if found.width > MAX_WIDTH {
            let message = format!("the record has more than {MAX_WIDTH} fields");
            return Err(Fault::new(Code::LimitExceeded, message).hint("check `row_delimiter`"));
        }
        let line = &input[..found.end];
        if invalid_utf8_at(line).is_some() && !may_reject {
            return Err(not_utf8(line.trim_ascii_end()));
        }
        if options.header {
            self.take_header(input)?;
            return Ok(Some((found.end, true)));
        }
        let is_wordy = |field: &&[u8]| !field.first().is_some_and(u8::is_ascii_digit);
        let suspect = record.iter().all(is_wordy).then(|| line.trim_ascii_end().to_vec());
        (self.layout, self.suspect) = (head::by_position(options, &record, may_reject)?, suspect);
        Ok(Some((0, true)))
    }

    /// Divides up to `most` records from `at` on. A bad record ends the chunk, and is returned.
    fn divide(
        &mut self,
        scanner: &mut Scanner<'_>,
        input: &[u8],
        at: &mut usize,
        most: usize,
    ) -> Option<Malformed> {
        let width = self.layout.width;
        self.fields.clear();
        self.starts.clear();
        while *at < input.len() && self.starts.len() < most {
            let record = match scanner.record(*at, width, &mut self.fields) {
                Ok(record) => record?,
                Err(fault) => return Some(Malformed { fault, end: None }),
            };
            if record.width >= width && record.width > 0 && !record.has_more {
                self.starts.push(*at);
            } else {
                let line = input[*at..record.end].trim_ascii();
                if record.width > 0 && (record.width > 1 || !line.is_empty()) {
                    let mut fault = head::wrong_width(record.width, width);
                    fault.message += &format!(": `{}`", excerpt(line));
                    if self.naming == Naming::Own && record.width > width {
                        let hint = fault.hint.take().unwrap_or_default();
                        fault = fault.hint(format!(
                            "if the header is a title, set `skip_header_row_number`; else {hint}"
                        ));
                    }
                    return Some(Malformed { fault, end: Some(record.end) });
                }
                self.fields.truncate(self.starts.len() * width);
            }
            *at = record.end;
        }
        None
    }

    /// Converts the chunk that ends at `end`, and fails with its first bad record.
    fn convert(&mut self, input: &[u8], end: usize) -> Result<(), BadRecord> {
        let Self { options, layout, fields, starts, .. } = self;
        let Some(&start) = starts.first() else { return Ok(()) };
        let (mut rows, mut failure) = (starts.len(), None);
        if let Some(invalid) = invalid_utf8_at(&input[start..end]) {
            rows = starts.partition_point(|at| *at <= start + invalid) - 1;
            let record = &input[starts[rows]..starts.get(rows + 1).copied().unwrap_or(end)];
            failure = Some(not_utf8(record.trim_ascii_end()));
        }
        let null = options.null.as_deref().map(str::as_bytes);
        let columns = self.builders.iter_mut().zip(&layout.fields).zip(&options.read);
        for ((builder, &field), &column) in columns {
            let Some(field) = field else {
                (0..rows).for_each(|_| builder.push_null());
                continue;
            };
            let (mut row, is_plain) = (0, !builder.is_vector());
            loop {
                let texts = fields.column(row * layout.width + field, layout.width, input);
                let is_value = |text: &&[u8]| is_plain && !text.is_empty() && Some(*text) != null;
                row += builder.push_run(texts.take(rows - row).take_while(is_value));
                if row == rows {
                    break;
                }
                let text = fields.get(row * layout.width + field, input);
                if let Err(fault) = nested::read(builder, text, nested::OUTERMOST, null) {
                    let name = &options.columns[column].name;
                    let fault = advise_null(fault, text).context(format!("column `{name}`"));
                    (rows, failure) = (row, Some(fault));
                    break;
                }
                row += 1;
            }
        }
        let Some(mut fault) = failure else {
            self.rows += rows;
            return Ok(());
        };
        if self.suspect.as_ref().is_some_and(|first| input[starts[rows]..].starts_with(first)) {
            fault = fault.hint(format!("if this line is a header, {}", head::header_hint(options)));
        }
        Err(BadRecord::new(starts[rows], fault))
    }

    /// Converts a chunk that has a bad record again, a record at a time, and leaves those out.
    #[cold]
    fn sift(&mut self, input: &[u8], end: usize) {
        let Self { options, layout, fields, starts, builders, rows, rejects, .. } = self;
        let null = options.null.as_deref().map(str::as_bytes);
        builders.iter_mut().for_each(|builder| builder.truncate(*rows));
        for (row, &start) in starts.iter().enumerate() {
            let record = &input[start..starts.get(row + 1).copied().unwrap_or(end)];
            let mut columns = builders.iter_mut().zip(&layout.fields).zip(&options.read);
            let converted = match invalid_utf8_at(record) {
                Some(_) => Err(not_utf8(record.trim_ascii_end())),
                None => columns.try_for_each(|((builder, field), column)| {
                    let text =
                        field.map_or(&[][..], |at| fields.get(row * layout.width + at, input));
                    let name = &options.columns[*column].name;
                    nested::read(builder, text, nested::OUTERMOST, null)
                        .map_err(|fault| fault.context(format!("column `{name}`")))
                }),
            };
            match converted {
                Ok(()) => *rows += 1,
                Err(fault) => {
                    builders.iter_mut().for_each(|builder| builder.truncate(*rows));
                    rejects.get_or_insert_default().push(Reject::new(*rows, start, record, fault));
                }
            }
        }
    }

    /// Leaves out the record at `at`, and returns its end, or `None` if more input is needed.
    #[cold]
    fn reject(
        &mut self,
        Malformed { fault, end }: Malformed,
        (input, last): (&[u8], bool),
        at: usize,
    ) -> Result<Option<usize>, BadRecord> {
        let Some(rejects) = &mut self.rejects else { return Err(BadRecord::new(at, fault)) };
        let misquoted = || self.options.dialect.end_of_misquoted(&input[at..], last);
        let length = match end.map_or_else(misquoted, |end| Misquoted::EndsAt(end - at)) {
            Misquoted::EndsAt(length) => length,
            Misquoted::NeedsMore => return Ok(None),
            Misquoted::Unknown => {
                let fault = fault.context("the record cannot be left out, as its end is unknown");
                return Err(BadRecord::new(at, fault));
            }
        };
        rejects.push(Reject::new(self.rows, at, &input[at..at + length], fault));
        Ok(Some(at + length))
    }
}

fn advise_null(fault: Fault, text: &[u8]) -> Fault {
    let markers = ["null", "\\n", "na", "n/a", "#n/a", "none", "nil", "-"];
    if markers.iter().any(|marker| text.eq_ignore_ascii_case(marker.as_bytes())) {
        let marker = String::from_utf8_lossy(text);
        return fault.hint(format!("if it stands for null, set `null_format = {marker:?}`"));
    }
    fault
}

impl Decoder for DelimitedDecoder {
    fn head(&mut self, input: &[u8], last: bool) -> Result<(usize, bool), BadRecord> {
        let mut at = 0;
        while at < input.len() {
            let step = match self.lines_to_skip {
                0 => self.head_record(&input[at..], last),
                _ => self.skip_line(&input[at..], last).map(|end| Some((end?, false))),
            };
            match step.map_err(|fault| BadRecord::new(at, fault))? {
                Some((taken, true)) => return Ok((at + taken, true)),
                Some((taken, false)) => at += taken,
                None => break,
            }
        }
        Ok((at, last))
    }

    fn decode(&mut self, input: &[u8], last: bool, max_rows: usize) -> Result<usize, BadRecord> {
        let options = Arc::clone(&self.options);
        let mut scanner = Scanner::new(&options.dialect, input, last);
        let chunk_rows = (CHUNK_FIELDS / self.layout.width.max(1)).max(1);
        let mut at = 0;
        while self.rows < max_rows && self.rejects.as_ref().is_none_or(|all| all.len() < max_rows) {
            let most = chunk_rows.min(max_rows - self.rows);
            let malformed = self.divide(&mut scanner, input, &mut at, most);
            match self.convert(input, at) {
                Err(_) if self.rejects.is_some() => self.sift(input, at),
                converted => converted?,
            }
            if let Some(malformed) = malformed {
                let Some(end) = self.reject(malformed, (input, last), at)? else { break };
                // The scanner may have gone past the end.
                (at, scanner) = (end, Scanner::new(&options.dialect, input, last).from(end));
            } else if self.starts.len() < most {
                break;
            }
        }
        Ok(at)
    }

    fn rows(&self) -> usize {
        self.rows
    }

    fn rejects(&mut self) -> Option<&mut Vec<Reject>> {
        self.rejects.as_mut()
    }

    fn finish(&mut self) -> Result<Rows, Fault> {
        finish_all(&mut self.builders, std::mem::take(&mut self.rows))
    }
}
