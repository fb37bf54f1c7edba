//! Regular expressions in the syntax of `java.util.regex`.

mod ascii_run;
mod classes;
mod translate;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;

use fancy_regex::{Captures, Regex};

use crate::options::{FromNode, Kind};
use crate::{Code, Diagnostics, Fault, Node};
use ascii_run::AsciiRun;
use translate::{LINE_ENDS, Translation};

/// The longest text that [`Pattern::replace`] makes, which is the most that an Arrow string holds.
const LONGEST_RESULT: usize = i32::MAX as usize;

type Compiled = OnceLock<Result<Regex, Fault>>;

/// A compiled Java regular expression. Matching fails, rather than hangs, on runaway backtracking.
#[derive(Clone, Debug)]
pub struct Pattern {
    written: String,
    translation: Translation,
    /// By whether the whole text must match, then by whether the text ends with a line end.
    compiled: Box<[[Compiled; 2]; 2]>,
    /// The same pattern, if it is simple enough to need no matcher.
    simple: Option<AsciiRun>,
}

impl Pattern {
    /// Compiles a pattern.
    pub fn new(written: &str) -> Result<Self, Fault> {
        Self::with_flags(written, "")
    }

    /// Compiles a pattern as if it began with `(?flags)`, such as `i` for `CASE_INSENSITIVE`.
    pub fn with_flags(written: &str, flags: &str) -> Result<Self, Fault> {
        let translation =
            translate::translate(written, flags).map_err(|cause| invalid(written, &cause))?;
        let (compiled, simple) = Default::default();
        let mut pattern = Self { written: written.to_owned(), translation, compiled, simple };
        let regex = pattern.regex("", false)?;
        if flags.is_empty() {
            pattern.simple = AsciiRun::new(written, |text| regex.is_match(text).unwrap_or(false));
        }
        Ok(pattern)
    }

    /// The pattern as it was written.
    pub fn as_str(&self) -> &str {
        &self.written
    }

    /// The number of capturing groups, without group 0.
    pub fn group_count(&self) -> usize {
        self.translation.groups.len()
    }

    /// Whether the whole of `text` matches.
    pub fn matches(&self, text: &str) -> Result<bool, Fault> {
        self.regex(text, true)?.is_match(text).map_err(|error| self.gave_up(&error))
    }

    /// Whether any part of `text` matches.
    pub fn is_found(&self, text: &str) -> Result<bool, Fault> {
        self.regex(text, false)?.is_match(text).map_err(|error| self.gave_up(&error))
    }

    /// The groups of the first match, group 0 first.
    pub fn captures<'t>(&self, text: &'t str) -> Result<Option<Vec<Option<&'t str>>>, Fault> {
        self.nth_captures(text, 0, 0)
    }

    /// The groups of the match that follows `skipped` others, searching from the byte `start`.
    pub fn nth_captures<'t>(
        &self,
        text: &'t str,
        start: usize,
        skipped: usize,
    ) -> Result<Option<Vec<Option<&'t str>>>, Fault> {
        let mut from = Some(start).filter(|&start| text.is_char_boundary(start));
        for _ in 0..skipped {
            if self.next_match(text, &mut from)?.is_none() {
                return Ok(None);
            }
        }
        let groups = 0..=self.group_count();
        let found = self.next_captures(text, &mut from)?;
        Ok(found.map(|found| groups.map(|group| Some(found.get(group)?.as_str())).collect()))
    }

    /// Replaces the first match or all. In `replacement`, `$1` and `${name}` stand for groups,
    /// and a backslash makes the next character stand for itself.
    pub fn replace<'t>(
        &self,
        text: &'t str,
        replacement: &str,
        all: bool,
    ) -> Result<Cow<'t, str>, Fault> {
        let (mut result, mut copied, mut from) = (String::new(), None, Some(0));
        let has_groups = replacement.contains('$');
        let is_literal = !has_groups && !replacement.contains('\\');
        loop {
            let found = if has_groups {
                let found = self.next_captures(text, &mut from)?;
                found.and_then(|found| Some((found.get(0)?.range(), Some(found))))
            } else {
                self.next_match(text, &mut from)?.map(|range| (range, None))
            };
            let Some((range, groups)) = found else { break };
            result.reserve(if copied.is_none() { text.len() + replacement.len() } else { 0 });
            result.push_str(&text[copied.unwrap_or(0)..range.start]);
            if is_literal && result.len() + replacement.len() <= LONGEST_RESULT {
                result.push_str(replacement);
            } else {
                self.expand(replacement, groups.as_ref(), &mut result)?;
            }
            copied = Some(range.end);
            from = from.filter(|_| all);
        }
        Ok(copied.map_or(Cow::Borrowed(text), |copied| Cow::Owned(result + &text[copied..])))
    }

    /// Fails if [`replace`](Self::replace) would fail with this replacement on any match.
    pub fn check_replacement(&self, replacement: &str) -> Result<(), Fault> {
        self.expand(replacement, None, &mut String::new())
    }

    /// The parts between matches: at most `limit` if that is positive, all if it is negative, and
    /// all but the trailing empty ones if it is zero.
    pub fn split<'t>(&self, text: &'t str, limit: i32) -> Result<Vec<&'t str>, Fault> {
        let most = usize::try_from(limit).ok().filter(|&most| most > 0).unwrap_or(usize::MAX);
        let (mut parts, mut start, mut from) = (Vec::new(), 0, Some(0));
        while parts.len() + 1 < most
            && let Some(found) = self.next_match(text, &mut from)?
        {
            if found.end > 0 {
                parts.push(&text[start..found.start]);
                start = found.end;
            }
        }
        parts.push(&text[start..]);
        while limit == 0 && start > 0 && parts.pop_if(|part| part.is_empty()).is_some() {}
        Ok(parts)
    }

    /// Java's `$` also matches before a final line end, which only a backtracking matcher can
    /// express. Texts without one get the pattern with a plain anchor, which runs in linear time.
    fn regex(&self, text: &str, whole: bool) -> Result<&Regex, Fault> {
        let line_end = self.translation.has_end_anchor() && text.ends_with(LINE_ENDS);
        let compiled = self.compiled[usize::from(whole)][usize::from(line_end)].get_or_init(|| {
            let body = self.translation.text(line_end);
            Regex::new(&if whole { format!(r"\A(?:{body})\z") } else { body }).map_err(|error| {
                // A position would be one in the translation, which the user never sees.
                let cause = match error {
                    fancy_regex::Error::ParseError(_, cause) => cause.to_string(),
                    other => other.to_string(),
                };
                invalid(&self.written, &cause)
            })
        });
        compiled.as_ref().map_err(Fault::clone)
    }

    fn next_match(
        &self,
        text: &str,
        from: &mut Option<usize>,
    ) -> Result<Option<Range<usize>>, Fault> {
        let Some(start) = *from else { return Ok(None) };
        let range = match &self.simple {
            Some(simple) => simple.find(text, start),
            None => {
                let found = self.regex(text, false)?.find_from_pos(text, start);
                found.map_err(|error| self.gave_up(&error))?.map(|found| found.range())
            }
        };
        *from = range.clone().and_then(|range| resume(text, range));
        Ok(range)
    }

    fn next_captures<'t>(
        &self,
        text: &'t str,
        from: &mut Option<usize>,
    ) -> Result<Option<Captures<'t, str>>, Fault> {
        let Some(start) = *from else { return Ok(None) };
        let found = self.regex(text, false)?.captures_from_pos(text, start);
        let found = found.map_err(|error| self.gave_up(&error))?;
        *from = found.as_ref().and_then(|found| resume(text, found.get(0)?.range()));
        Ok(found)
    }

    fn expand(
        &self,
        replacement: &str,
        groups: Option<&Captures<'_, str>>,
        result: &mut String,
    ) -> Result<(), Fault> {
        let wrong = |cause: &str| {
            Fault::new(Code::InvalidOption, format!("the replacement `{replacement}` {cause}"))
                .hint(r"write `\$` for a dollar sign and `\\` for a backslash")
        };
        let mut rest = replacement;
        while let Some(at) = rest.find(['$', '\\']) {
            result.push_str(&rest[..at]);
            let mut after = rest[at + 1..].chars();
            if rest[at..].starts_with('\\') {
                result.push(after.next().ok_or_else(|| wrong("ends with a backslash"))?);
                rest = after.as_str();
            } else {
                let group;
                (group, rest) = self
                    .group_reference(after.as_str())
                    .ok_or_else(|| wrong("has a `$` that names no group of the pattern"))?;
                result.extend(groups.and_then(|groups| Some(groups.get(group)?.as_str())));
            }
            if result.len() > LONGEST_RESULT {
                break;
            }
        }
        result.push_str(rest);
        if result.len() > LONGEST_RESULT {
            return Err(Fault::bad_data("the replacements make a text of more than 2 GiB"));
        }
        Ok(())
    }

    /// The group that `text` begins by naming, and the rest. A number is as long as it can be.
    fn group_reference<'r>(&self, text: &'r str) -> Option<(usize, &'r str)> {
        if let Some(named) = text.strip_prefix('{') {
            let (name, rest) = named.split_once('}')?;
            return Some((self.translation.group_named(name)?, rest));
        }
        let digits = text.bytes().take(9).take_while(u8::is_ascii_digit).count();
        (1..=digits).rev().find_map(|length| {
            let group = text[..length].parse().ok().filter(|&group| group <= self.group_count())?;
            Some((group, &text[length..]))
        })
    }

    fn gave_up(&self, error: &fancy_regex::Error) -> Fault {
        Fault::bad_data(format!("cannot match `{}`: {error}", self.written))
            .hint("avoid nested repetition in a pattern that has lookaround or backreferences")
    }
}

/// Where the search goes on. Unlike Rust, Java finds an empty match right after a longer one.
fn resume(text: &str, found: Range<usize>) -> Option<usize> {
    let step = if found.is_empty() { text[found.end..].chars().next()?.len_utf8() } else { 0 };
    Some(found.end + step)
}

fn invalid(written: &str, cause: &str) -> Fault {
    let shown: String = written.chars().take(200).collect();
    Fault::new(Code::InvalidOption, format!("`{shown}` is not a regular expression: {cause}"))
        .hint("put a backslash before a character that should stand for itself")
}

impl FromNode for Pattern {
    fn kind() -> Kind {
        Kind::String
    }

    fn from_node(node: &Node) -> Result<Self, Diagnostics> {
        Self::new(&String::from_node(node)?).map_err(|fault| fault.at(&node.location).into())
    }
}

#[cfg(test)]
mod tests;
