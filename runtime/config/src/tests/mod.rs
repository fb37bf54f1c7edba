mod files;
mod fuzz;
mod hocon;
mod json;
mod limits;
mod properties;
mod sql;
mod variables;

use seatunnel_api::{Diagnostic, Diagnostics, SourceText};

use crate::{Access, Format, Loaded, Variables, load};

fn read(format: Format, text: &str, variables: &Variables) -> Result<Loaded, Diagnostics> {
    load(&SourceText::new("job", text), format, variables, Access::Sealed)
}

fn hocon(text: &str) -> Loaded {
    read(Format::Hocon, text, &Variables::default()).unwrap()
}

/// Compares as text, so that the order of keys counts.
#[track_caller]
fn assert_tree(loaded: &Loaded, expected: serde_json::Value) {
    assert_eq!(loaded.root.to_json().to_string(), expected.to_string());
}

#[track_caller]
fn refusal(format: Format, text: &str) -> Diagnostic {
    let found = read(format, text, &Variables::default()).unwrap_err();
    found.into_iter().find(Diagnostic::is_error).unwrap()
}

/// Checks the `line:column` of a finding, and that its message or hint has these words.
#[track_caller]
fn assert_says(finding: &Diagnostic, place: &str, words: &str) {
    let said = finding.to_string();
    assert!(said.contains(&format!(":{place}: ")) && said.contains(words), "{said}");
    assert!(finding.hint.is_some() && !said.contains("hunter2"), "{said}");
}
