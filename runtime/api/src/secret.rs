//! Values that must not be shown.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use crate::{Code, Diagnostic, Fault};

/// What stands in for a secret in plans, messages and logs.
pub(crate) const MASK: &str = "******";

/// The value of a secret option. It cannot be printed, and is absent outside the job's pod.
#[derive(Clone)]
pub struct Secret(pub(crate) Option<String>);

impl Secret {
    /// A secret whose value is known.
    pub fn new(value: impl Into<String>) -> Self {
        Self(Some(value.into()))
    }

    /// The value. Call this when connecting, never when planning.
    pub fn expose(&self) -> Result<&str, Fault> {
        self.0.as_deref().ok_or_else(|| {
            Fault::new(Code::MissingReference, "the value is in a Kubernetes Secret")
                .hint("run the job in a cluster, or give the value as a variable")
        })
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(MASK)
    }
}

/// Removes a job's secrets, by value, from text that users will see.
#[derive(Clone, Default)]
pub struct Redactor {
    /// Longest first, so that a secret which holds another is removed whole.
    values: Vec<String>,
    /// The options whose values came from secrets. A message about one may quote a part of it.
    paths: Vec<Arc<str>>,
}

impl Redactor {
    /// What stands in for a secret.
    pub const MASK: &str = MASK;

    /// Shorter secrets are removed only as whole words, or they would blot out every message.
    const SHORTEST_INSIDE_WORDS: usize = 6;

    /// Whether a key that no plugin declares is named as secrets usually are.
    pub fn is_secret_name(key: &str) -> bool {
        const PARTS: [&str; 12] = [
            "password",
            "passwd",
            "secret",
            "token",
            "credential",
            "accesskey",
            "apikey",
            "privatekey",
            "authorization",
            "jaasconfig",
            "keystorekey",
            "keypem",
        ];
        let letters: String = key.to_lowercase().chars().filter(|c| c.is_alphanumeric()).collect();
        letters == "auth" || PARTS.iter().any(|part| letters.contains(part))
    }

    /// Adds a value to remove.
    pub fn add(&mut self, value: &str) {
        let value = value.trim();
        if !value.is_empty() && !self.values.iter().any(|known| known == value) {
            let place = self.values.partition_point(|known| known.len() >= value.len());
            self.values.insert(place, value.to_owned());
        }
    }

    /// Where `text` holds a password: `//user:password@`, or `password=...` in a URL, a connection
    /// string or a JAAS login.
    pub fn inline_secrets(text: &str) -> Vec<Range<usize>> {
        let mut found: Vec<Range<usize>> = Vec::new();
        let login = text.to_ascii_lowercase().find("module").unwrap_or(text.len());
        for (equals, _) in text.match_indices('=') {
            let before =
                text[..equals].trim_end_matches(|c: char| c.is_alphanumeric() || "_.-".contains(c));
            let name = &text[before.len()..equals];
            let is_parameter = before.is_empty()
                || before.ends_with(['?', '&', ';'])
                || (login < before.len() && before.ends_with(char::is_whitespace));
            let is_secret = || Self::is_secret_name(name) || name.to_lowercase().ends_with("pwd");
            if is_parameter && found.last().is_none_or(|last| last.end <= equals) && is_secret() {
                found.push(assigned_value(text, equals + 1));
            }
        }
        found.extend(text.match_indices("://").filter_map(|(scheme_end, separator)| {
            let start = scheme_end + separator.len();
            let authority = text[start..].split(|c: char| c == '/' || c.is_whitespace()).next()?;
            let (user_info, _) = authority.rsplit_once('@')?;
            Some(start + user_info.find(':')? + 1..start + user_info.len())
        }));
        found.retain(|range| !range.is_empty());
        found
    }

    /// Adds each password that `text` holds inline. A placeholder for one is no secret.
    pub fn add_inline(&mut self, text: &str) {
        for range in Self::inline_secrets(text) {
            let (value, rest) = (&text[range.clone()], &text[range.end..]);
            if !value.starts_with("${") {
                self.add(value);
            }
            // What is no parameter is more of a password, whose `&` was not escaped.
            if let Some(rest) = rest.strip_prefix('&').filter(|_| text.starts_with("jdbc:")) {
                rest.split('&')
                    .take_while(|part| !part.contains('='))
                    .for_each(|part| self.add(part));
            }
        }
    }

    /// Withholds whatever a diagnostic about the option at `path` quotes.
    pub fn add_path(&mut self, path: &Arc<str>) {
        self.paths.push(Arc::clone(path));
    }

    /// Adds every value of another redactor.
    pub fn merge(&mut self, other: &Redactor) {
        other.values.iter().for_each(|value| self.add(value));
    }

    /// `text` with each secret replaced by a mask of fixed length.
    pub fn redact(&self, text: &str) -> String {
        self.replace(text, |_| MASK.to_owned())
    }

    /// `text` with each secret overwritten byte for byte, so that offsets into it still hold.
    pub fn overwrite(&self, text: &str) -> String {
        self.replace(text, |secret| {
            secret.bytes().map(|byte| if byte == b'\n' { '\n' } else { '*' }).collect()
        })
    }

    /// The diagnostic with no secret in its message or hint.
    pub fn diagnostic(&self, mut diagnostic: Diagnostic) -> Diagnostic {
        if self.paths.contains(&diagnostic.location.path) {
            let parts = diagnostic.message.split('`').enumerate();
            let unquoted: Vec<&str> =
                parts.map(|(index, part)| if index % 2 == 1 { MASK } else { part }).collect();
            diagnostic.message = unquoted.join("`");
        }
        diagnostic.message = self.redact(&diagnostic.message);
        diagnostic.hint = diagnostic.hint.map(|hint| self.redact(&hint));
        diagnostic
    }

    fn replace(&self, text: &str, mask: impl Fn(&str) -> String) -> String {
        self.values.iter().fold(text.to_owned(), |text, secret| {
            let mut clean = String::with_capacity(text.len());
            let mut copied = 0;
            for (start, _) in text.match_indices(secret.as_str()) {
                let end = start + secret.len();
                let inside_word = text[..start].ends_with(char::is_alphanumeric)
                    || text[end..].starts_with(char::is_alphanumeric);
                if !inside_word || secret.len() >= Self::SHORTEST_INSIDE_WORDS {
                    clean.push_str(&text[copied..start]);
                    clean.push_str(&mask(secret));
                    copied = end;
                }
            }
            clean + &text[copied..]
        })
    }
}

/// The value that starts at `start`, without its quotes, which job text may have escaped.
fn assigned_value(text: &str, start: usize) -> Range<usize> {
    let rest = &text[start..];
    let quoted = ["\"", "'", "\\\""].into_iter().find_map(|quote| {
        let inside = rest.strip_prefix(quote)?;
        Some((quote.len(), inside.find(quote).unwrap_or(inside.len())))
    });
    let bare =
        || (0, rest.find(|c: char| c.is_whitespace() || "&;\"'".contains(c)).unwrap_or(rest.len()));
    let (opening, length) = quoted.unwrap_or_else(bare);
    start + opening..start + opening + length
}

impl fmt::Debug for Redactor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Redactor({} values)", self.values.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rest_of_a_password_after_an_ampersand_is_a_secret() {
        let (url, mut redactor) =
            ("jdbc:mysql://db/shop?password=salt&pepper&user=tester", Redactor::default());
        redactor.add_inline(url);
        assert_eq!(
            redactor.redact(url),
            format!("jdbc:mysql://db/shop?password={MASK}&{MASK}&user=tester")
        );
    }

    #[test]
    fn secrets_are_removed_whole_and_short_ones_only_as_words() {
        let mut redactor = Redactor::default();
        ["hunter2", "hunter2-prod", "a", ""].iter().for_each(|value| redactor.add(value));
        assert_eq!(redactor.redact("xhunter2-prod: bad key a"), "x******: bad key ******");
        assert_eq!(redactor.overwrite("p=hunter2\n"), "p=*******\n");
    }

    #[test]
    fn passwords_inside_urls_are_found() {
        let mut redactor = Redactor::default();
        let url =
            "jdbc:mysql://ops:p@ss@db:3306/shop?ssl=true&password=hunter2 http://db:80/?token=${t}";
        redactor.add_inline(url);
        assert_eq!(
            redactor.redact(url),
            "jdbc:mysql://ops:******@db:3306/shop?ssl=true&password=****** http://db:80/?token=${t}"
        );
    }

    #[test]
    fn passwords_in_connection_strings_and_logins_are_found() {
        for (text, expected) in [
            ("jdbc:x://host;UID=ops;PWD=hunter2", "hunter2"),
            ("password=hunter2;user=ops", "hunter2"),
            (r#"a.PlainLoginModule required username="ops" password="hunter 2";"#, "hunter 2"),
            (r#"jaas = "a.PlainLoginModule required password=\"hunter2\";""#, "hunter2"),
            ("ftp://ops:hunter?2@host", "hunter?2"),
        ] {
            let found: Vec<&str> =
                Redactor::inline_secrets(text).into_iter().map(|range| &text[range]).collect();
            assert_eq!(found, [expected]);
        }
        assert!(Redactor::inline_secrets("select a from t where token=b").is_empty());
    }

    #[test]
    fn no_part_of_a_secret_option_is_quoted() {
        let at = crate::Location::at_path("transform[0].query");
        let mut redactor = Redactor::default();
        redactor.add_path(&at.path);
        let diagnostic =
            Diagnostic::error(Code::UnknownColumn, &at, "there is no column `hunter2`");
        assert_eq!(redactor.diagnostic(diagnostic).message, "there is no column `******`");
    }

    #[test]
    fn a_secret_does_not_print() {
        assert_eq!(format!("{:?}", Secret::new("hunter2")), MASK);
    }
}
