//! Finds credentials that still hold a `${name}`, which no variable has filled.
//!
//! Anywhere else such text may be for the plugin: a column, a page, a group of a pattern. So only a
//! place that holds a credential is looked at, and no value that came from a Secret.

use seatunnel_api::options::{Kind, OptionSpec};
use seatunnel_api::{Code, Diagnostic, Node, Redactor};

/// A warning for each such credential of a plugin whose secrets have been masked.
pub(crate) fn credentials(plugin: &Node, specs: &[OptionSpec]) -> Vec<Diagnostic> {
    let secrets = specs.iter().filter(|spec| matches!(spec.kind, Kind::Secret));
    let secrets: Vec<&Node> = secrets.filter_map(|spec| spec.find(plugin)).collect();
    let mut found = Vec::new();
    plugin.visit(&mut |node| {
        let Some(text) = node.as_text().filter(|text| text.contains("${")) else { return };
        let places: Vec<&str> = match node.masked.as_deref() {
            Some(Redactor::MASK) => vec![text],
            Some(_) => return,
            None => Redactor::inline_secrets(text).into_iter().map(|range| &text[range]).collect(),
        };
        let is_secret_option = secrets.iter().any(|secret| std::ptr::eq(*secret, node));
        // A real password may hold `${a}`, and no part of it may be shown.
        let unfilled = places.into_iter().flat_map(placeholders).find(|name| {
            Redactor::is_secret_name(name) || (is_secret_option && text == format!("${{{name}}}"))
        });
        if let Some(name) = unfilled.filter(|name| !defines(plugin, name)) {
            let message = "no variable fills the placeholder in this credential";
            let hint = format!("give it a value with `-i {name}=...`, or in `spec.variables`");
            let warning = Diagnostic::warning(Code::InvalidVariable, &node.location, message);
            found.push(warning.hint(hint));
        }
    });
    found
}

fn placeholders(text: &str) -> impl Iterator<Item = &str> {
    let names = text.split("${").skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
    names.filter(|name| {
        !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_.-".contains(c))
    })
}

/// Whether the plugin gives the name a meaning, as `cursor_field = token` and `(?<token>.+)` do.
fn defines(plugin: &Node, name: &str) -> bool {
    let group = format!("(?<{name}>");
    let mut is_defined = false;
    plugin.visit(&mut |node| {
        is_defined |= node.as_text().is_some_and(|text| text == name || text.contains(&group));
    });
    is_defined
}

#[cfg(test)]
mod tests {
    use seatunnel_fuzz::fuzz_text;

    use super::*;

    #[test]
    fn fuzz_placeholders_in_credentials() {
        let samples =
            ["jdbc:mysql://db/é?user=a&password=${db.password}", "ftp://ops:${password}@a/"];
        fuzz_text(samples, |text| {
            let plugin = Node::from(serde_json::json!({"url": text}));
            credentials(&plugin, &[]).pop().ok_or("nothing is unfilled")
        });
    }
}
