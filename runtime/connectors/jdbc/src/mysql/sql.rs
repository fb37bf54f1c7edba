//! Names and text as SQL, and SQL as tokens.

use std::ops::Range;

pub(super) fn quote(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

/// A string that means the same with and without `NO_BACKSLASH_ESCAPES`.
pub(super) fn literal(text: &str) -> String {
    if !text.contains(['\\', '\0']) {
        return format!("'{}'", text.replace('\'', "''"));
    }
    format!("_utf8mb4 X'{}'", hex::encode_upper(text))
}

/// A string for the places in DDL that take no expression. Backslashes must escape.
pub(super) fn escaped(text: &str) -> String {
    format!("'{}'", text.replace('\\', "\\\\").replace('\'', "''").replace('\0', "\\0"))
}

/// Reads a string as the catalog prints it, and gives what follows it.
pub(super) fn unescaped(quoted: &str) -> Option<(String, &str)> {
    let mut rest = quoted.strip_prefix('\'')?.chars();
    let mut text = String::new();
    loop {
        text.push(match rest.next()? {
            '\'' if rest.as_str().starts_with('\'') => rest.next()?,
            '\'' => return Some((text, rest.as_str())),
            '\\' => match rest.next()? {
                '0' => '\0',
                'n' => '\n',
                'r' => '\r',
                'Z' => '\x1a',
                other => other,
            },
            other => other,
        });
    }
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

/// The length of the quoted text that starts `text`, or of all `text` if the quote is left open.
fn quoted_length(text: &[u8], quote: u8, backslashes: bool) -> usize {
    let mut at = 1;
    while let Some(&byte) = text.get(at) {
        let doubled = byte == quote && text.get(at + 1) == Some(&quote);
        if byte == quote && !doubled {
            return at + 1;
        }
        at += if doubled || (backslashes && byte == b'\\') { 2 } else { 1 };
    }
    text.len()
}

/// The length of the word, quoted text, sign, space or comment that starts `sql`, and whether the
/// server heeds it.
pub(super) fn first(sql: &str, backslashes: bool) -> Option<(usize, bool)> {
    let rest = sql.as_bytes();
    let line = || memchr::memchr(b'\n', rest).unwrap_or(rest.len());
    Some(match rest {
        [] => return None,
        [b'#', ..] | [b'-', b'-'] | [b'-', b'-', ..=b' ', ..] => (line(), false),
        [b'/', b'*', inside @ ..] => {
            let length = memchr::memmem::find(inside, b"*/").map_or(rest.len(), |end| end + 4);
            // The server runs these.
            (length, matches!(inside, [b'!', ..] | [b'M', b'!', ..]))
        }
        [quote @ (b'\'' | b'"'), ..] => (quoted_length(rest, *quote, backslashes), true),
        [b'`', ..] => (quoted_length(rest, b'`', false), true),
        [first, ..] if is_word(*first) => {
            (rest.iter().take_while(|byte| is_word(**byte)).count(), true)
        }
        [first, ..] => (1, !first.is_ascii_whitespace() && *first != b'\x0b'),
    })
}

/// Where each word, quoted text and sign of `sql` is. Comments are left out.
pub(super) fn tokens(sql: &str, backslashes: bool) -> Vec<Range<usize>> {
    let (mut tokens, mut at) = (Vec::new(), 0);
    while let Some((length, counts)) = first(&sql[at..], backslashes) {
        if counts {
            tokens.push(at..at + length);
        }
        at += length;
    }
    tokens
}

/// The name that a token is, if it is one.
pub(super) fn name(token: &str) -> Option<String> {
    match token.chars().next()? {
        quote @ ('`' | '"') => {
            let inside = token.strip_prefix(quote)?.strip_suffix(quote)?;
            Some(inside.replace(&format!("{quote}{quote}"), &quote.to_string()))
        }
        _ => token.bytes().all(is_word).then(|| token.to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn split(sql: &str, backslashes: bool) -> Vec<&str> {
        tokens(sql, backslashes).into_iter().map(|token| &sql[token]).collect()
    }

    #[test]
    fn quotes_and_comments_hide_what_is_in_them() {
        let sql = "a.`b``?` = 'c\\'?' -- ?\n+ 1--? /* ? */ # ?";
        assert_eq!(split(sql, true), ["a", ".", "`b``?`", "=", "'c\\'?'", "+", "1", "-", "-", "?"]);
        assert_eq!(split("'c\\'?", false), ["'c\\'", "?"]);
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

        #[test]
        fn any_text_stays_one_token(text in "[a'\"`\\\\ \n\0#/*?é😀-]{0,12}") {
            let (quoted, string) = (quote(&text), escaped(&text));
            prop_assert_eq!(split(&quoted, true), [&quoted]);
            prop_assert_eq!(name(&quoted), Some(text.clone()));
            prop_assert_eq!(split(&string, true), [&string]);
            prop_assert_eq!(unescaped(&string), Some((text.clone(), "")));
            let literal = literal(&text);
            prop_assert_eq!(split(&literal, true), split(&literal, false));
            prop_assert!(split(&text, true).iter().all(|token| !token.is_empty()));
        }
    }
}
