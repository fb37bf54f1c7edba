//! Diagnostics as a compiler shows them, or as JSON.

use std::collections::HashMap;
use std::fmt::{self, Display};
use std::io::IsTerminal;

use miette::{GraphicalReportHandler, GraphicalTheme, LabeledSpan, NamedSource, SourceCode};
use seatunnel_api::{Diagnostic, Location, Redactor, Span};
use seatunnel_plan::Refusal;
use serde_json::{Value, json};

use crate::Exit;
use crate::arguments::OutputFormat;
use crate::snippet::without_secrets;

const MOST_SHOWN: usize = 100;

/// A line longer than this, such as a whole job of minified JSON, is not quoted.
const LONGEST_QUOTED_LINE: usize = 500;

#[derive(Debug)]
struct Report<'a> {
    diagnostic: &'a Diagnostic,
    source: Option<&'a NamedSource<String>>,
}

impl Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let location = &self.diagnostic.location;
        if self.source.is_none() {
            if let Some(span) = &location.span {
                write!(f, "{}:{}:{}: ", span.text().name(), span.line(), span.column())?;
            }
            if !location.path.is_empty() {
                write!(f, "{}: ", location.path)?;
            }
        }
        f.write_str(&self.diagnostic.message)
    }
}

impl std::error::Error for Report<'_> {}

impl miette::Diagnostic for Report<'_> {
    fn code(&self) -> Option<Box<dyn Display + '_>> {
        let severity = if self.diagnostic.is_error() { "error" } else { "warning" };
        Some(Box::new(format!("{severity}[{}]", self.diagnostic.code)))
    }

    fn severity(&self) -> Option<miette::Severity> {
        Some(if self.diagnostic.is_error() {
            miette::Severity::Error
        } else {
            miette::Severity::Warning
        })
    }

    fn help(&self) -> Option<Box<dyn Display + '_>> {
        self.diagnostic.hint.as_ref().map(|hint| Box::new(hint) as _)
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        self.source.map(|source| source as _)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        let location = &self.diagnostic.location;
        let span = location.span.as_ref()?;
        let first_line = span.as_str().lines().next().unwrap_or_default();
        let label = (!location.path.is_empty()).then(|| location.path.to_string());
        Some(Box::new(std::iter::once(LabeledSpan::new(
            label,
            span.range().start,
            first_line.len(),
        ))))
    }
}

fn is_quotable(span: &Span) -> bool {
    let nearby = span.text().content().lines().skip(span.line().saturating_sub(2)).take(3);
    nearby.map(str::len).max().is_some_and(|longest| longest <= LONGEST_QUOTED_LINE)
}

/// Shows diagnostics on stderr, each with the lines of the job that it is about.
pub(crate) fn show(diagnostics: &[Diagnostic], redactor: &Redactor) {
    let colour = std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    let theme = if colour { GraphicalTheme::unicode() } else { GraphicalTheme::unicode_nocolor() };
    let handler =
        GraphicalReportHandler::new_themed(theme).with_wrap_lines(false).with_links(false);
    let mut sources = HashMap::new();
    for diagnostic in diagnostics.iter().take(MOST_SHOWN) {
        let source =
            diagnostic.location.span.as_ref().filter(|span| is_quotable(span)).map(|span| {
                let text = span.text();
                &*sources.entry(std::sync::Arc::as_ptr(text)).or_insert_with(|| {
                    NamedSource::new(text.name(), without_secrets(text.content(), redactor))
                })
            });
        let mut rendered = String::new();
        match handler.render_report(&mut rendered, &Report { diagnostic, source }) {
            Ok(()) => crate::say(&rendered.replacen("\n\n", "\n", 1)),
            Err(_) => crate::say(&diagnostic.to_string()),
        }
    }
    if diagnostics.len() > MOST_SHOWN {
        crate::say(&format!(
            "and {} more; `--output json` lists all\n",
            diagnostics.len() - MOST_SHOWN
        ));
    }
}

/// Diagnostics with the fields that they have in a resource's status, and their file.
pub(crate) fn to_json(diagnostics: &[Diagnostic]) -> Value {
    let one = |diagnostic: &Diagnostic| {
        let severity = if diagnostic.is_error() { "Error" } else { "Warning" };
        let kind = json!({"severity": severity, "code": diagnostic.code.name()});
        let words = json!({"message": diagnostic.message, "hint": diagnostic.hint});
        placed(kind, &diagnostic.location, words)
    };
    diagnostics.iter().map(one).collect()
}

/// One object with the fields of `before`, those of a place, and those of `after`.
pub(crate) fn placed(before: Value, location: &Location, after: Value) -> Value {
    let span = location.span.as_ref();
    let place = json!({
        "path": &*location.path,
        "file": span.map(|span| span.text().name()),
        "line": span.map(Span::line),
        "column": span.map(Span::column),
    });
    let objects = [before, place, after].into_iter().filter_map(|part| part.as_object().cloned());
    Value::Object(objects.flatten().collect())
}

/// `1 row`, `2 rows`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    counted_u64(count as u64, noun)
}

/// The same, for what the engine counts.
pub(crate) fn counted_u64(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", indicatif::HumanCount(count), if count == 1 { "" } else { "s" })
}

/// Reports why a job cannot run.
pub(crate) fn refuse(refusal: &Refusal, output: OutputFormat) -> Exit {
    match output {
        OutputFormat::Json => {
            crate::print(&json!({"phase": "Invalid", "valid": false, "diagnostics": to_json(&refusal.diagnostics)}).to_string());
        }
        OutputFormat::Text => {
            show(&refusal.diagnostics, &refusal.redactor);
            let mut errors = refusal.diagnostics.iter().filter(|diagnostic| diagnostic.is_error());
            let first =
                errors.next().and_then(|error| error.message.lines().next()).unwrap_or_default();
            crate::say(&match errors.count() {
                0 => format!("the job is invalid: {first}"),
                more => format!("the job is invalid: {first}, and {}", counted(more, "more error")),
            });
        }
    }
    Exit::Invalid
}
