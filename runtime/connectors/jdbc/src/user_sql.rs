//! As much of a user's SQL as shows without a grammar.

use std::ops::Range;

use seatunnel_api::TablePath;

use crate::dialect::Dialect;

#[derive(Clone, Debug, PartialEq, Eq)]
enum Token {
    Word(String),
    Quoted(String),
    Literal,
    /// `?`, or `:name`.
    Parameter(Option<String>),
    Symbol(char),
}

/// A statement, without the `;` that may end it.
pub(crate) struct UserSql<'a> {
    text: &'a str,
    tokens: Vec<(Token, Range<usize>)>,
    dialect: &'a dyn Dialect,
}

fn word_length(text: &str) -> usize {
    text.find(|c: char| !c.is_alphanumeric() && c != '_' && c != '$').unwrap_or(text.len())
}

/// The length of what starts with `quote`, up to and with the quote that closes it.
fn quoted_length(text: &str, quote: char, escapes: bool) -> usize {
    let mut chars = text.char_indices().skip(1).peekable();
    while let Some((at, c)) = chars.next() {
        if escapes && c == '\\' {
            chars.next();
        } else if c == quote && chars.next_if(|(_, next)| *next == quote).is_none() {
            return at + 1;
        }
    }
    text.len()
}

/// The length of `$tag$ ... $tag$`, if the text starts so.
fn dollar_quoted_length(text: &str) -> Option<usize> {
    let tag = &text[..text.get(1..)?.find('$')? + 2];
    let is_tag =
        word_length(tag) == tag.len() && !tag[1..].starts_with(|c: char| c.is_ascii_digit());
    is_tag.then(|| Some(text[tag.len()..].find(tag)? + 2 * tag.len()))?
}

/// What `rest` starts with, unless that is a space or a comment, and its length.
fn next_token(rest: &str, first: char, escapes: bool) -> (Option<Token>, usize) {
    let until = |end: &str| rest.find(end).map_or(rest.len(), |at| at + end.len());
    let (token, length) = match first {
        _ if first.is_whitespace() => return (None, first.len_utf8()),
        // In MySQL, `5--1` is six.
        '-' if let Some(after) = rest.strip_prefix("--")
            && !(escapes && after.starts_with(|c: char| !c.is_whitespace())) =>
        {
            return (None, until("\n"));
        }
        '#' if escapes => return (None, until("\n")),
        '/' if rest.starts_with("/*") => return (None, until("*/")),
        '\'' => (Token::Literal, quoted_length(rest, first, escapes)),
        'e' | 'E' if rest[1..].starts_with('\'') => {
            (Token::Literal, 1 + quoted_length(&rest[1..], '\'', true))
        }
        '"' | '`' => {
            let length = quoted_length(rest, first, escapes && first == '"');
            let inside = rest[1..length].strip_suffix(first).unwrap_or_default();
            (Token::Quoted(inside.replace(&format!("{first}{first}"), &first.to_string())), length)
        }
        '$' if !escapes && let Some(length) = dollar_quoted_length(rest) => {
            (Token::Literal, length)
        }
        '?' if rest.starts_with("??") => (Token::Symbol('?'), 2),
        '?' => (Token::Parameter(None), 1),
        ':' if rest.starts_with("::") => (Token::Symbol(':'), 2),
        ':' if rest[1..].starts_with(|c: char| c.is_alphabetic() || c == '_') => {
            let length = 1 + word_length(&rest[1..]);
            (Token::Parameter(Some(rest[1..length].to_owned())), length)
        }
        _ => match word_length(rest) {
            0 => (Token::Symbol(first), first.len_utf8()),
            length => (Token::Word(rest[..length].to_owned()), length),
        },
    };
    (Some(token), length)
}

fn is_word(token: &Token, word: &str) -> bool {
    matches!(token, Token::Word(own) if own.eq_ignore_ascii_case(word))
}

impl<'a> UserSql<'a> {
    pub(crate) fn new(text: &'a str, dialect: &'a dyn Dialect) -> Self {
        let (mut tokens, mut at) = (Vec::new(), 0);
        while let Some(first) = text[at..].chars().next() {
            let (token, length) = next_token(&text[at..], first, dialect.has_backslash_escapes());
            tokens.extend(token.map(|token| (token, at..at + length)));
            at += length;
        }
        while tokens.pop_if(|(token, _)| *token == Token::Symbol(';')).is_some() {}
        let end = tokens.last().map_or(0, |(_, range)| range.end);
        Self { text: &text[..end], tokens, dialect }
    }

    /// The text. It ends in no comment, so more may follow it.
    pub(crate) fn text(&self) -> &'a str {
        self.text
    }

    fn plain_tokens(&self) -> Vec<&Token> {
        self.tokens.iter().map(|(token, _)| token).collect()
    }

    pub(crate) fn is_one_statement(&self) -> bool {
        !self.tokens.is_empty() && !self.plain_tokens().contains(&&Token::Symbol(';'))
    }

    pub(crate) fn starts_with(&self, word: &str) -> bool {
        self.tokens.first().is_some_and(|(token, _)| is_word(token, word))
    }

    /// Whether it takes some rows of many, which need not be the same each time that it runs.
    pub(crate) fn picks_rows(&self) -> bool {
        let words = ["limit", "fetch", "offset", "tablesample"];
        self.tokens.iter().any(|(token, _)| words.iter().any(|word| is_word(token, word)))
    }

    /// The first table that it selects from, outside any brackets.
    pub(crate) fn first_table(&self) -> Option<TablePath> {
        let (tokens, mut depth) = (self.plain_tokens(), 0);
        let from = tokens.iter().position(|token| {
            depth +=
                i64::from(**token == Token::Symbol('(')) - i64::from(**token == Token::Symbol(')'));
            depth == 0 && is_word(token, "from")
        })?;
        self.path(&tokens[from + 1..]).map(|(path, _)| path)
    }

    fn name(&self, token: &Token) -> Option<String> {
        match token {
            Token::Word(word) => Some(self.dialect.unquoted(word)),
            Token::Quoted(name) => Some(name.clone()),
            _ => None,
        }
    }

    /// The dotted name that the tokens start with, and the number of tokens in it.
    fn path(&self, tokens: &[&Token]) -> Option<(TablePath, usize)> {
        let mut parts = vec![self.name(tokens.first()?)?];
        while tokens.get(2 * parts.len() - 1) == Some(&&Token::Symbol('.')) {
            parts.push(self.name(tokens.get(2 * parts.len())?)?);
        }
        let length = 2 * parts.len() - 1;
        let table = parts.pop()?;
        let schema = if self.dialect.has_schemas() { parts.pop() } else { None };
        Some((TablePath { database: parts.pop(), schema, table }, length))
    }

    /// The statement with the dialect's placeholders, and the name of each parameter that has one.
    ///
    /// Names count only in a statement without `?`.
    pub(crate) fn with_placeholders(&self) -> (String, Vec<Option<String>>) {
        let positional = self.plain_tokens().contains(&&Token::Parameter(None));
        let (mut sql, mut names, mut copied) = (String::new(), Vec::new(), 0);
        for (token, range) in &self.tokens {
            let replacement = match token {
                Token::Parameter(name) if name.is_none() == positional => {
                    names.push(name.clone());
                    self.dialect.placeholder(names.len())
                }
                Token::Symbol('?') => "?".to_owned(),
                _ => continue,
            };
            sql.extend([&self.text[copied..range.start], &replacement]);
            copied = range.end;
        }
        (sql + &self.text[copied..], names)
    }

    /// The table and the columns of `INSERT INTO t (a, b) VALUES (?, ?)`, if it is no more than that.
    pub(crate) fn plain_insert(&self) -> Option<(TablePath, Vec<String>)> {
        let tokens = self.plain_tokens();
        let [insert, into, rest @ ..] = &tokens[..] else { return None };
        let (path, length) = self.path(rest)?;
        let (columns, rest) = bracketed(&rest[length..])?;
        let (values, rest) = rest.split_first()?;
        let (parameters, rest) = bracketed(rest)?;
        let is_plain = is_word(insert, "insert")
            && is_word(into, "into")
            && is_word(values, "values")
            && rest.is_empty()
            && parameters.len() == columns.len()
            && parameters.iter().all(|token| matches!(token, Token::Parameter(_)));
        let columns = columns.into_iter().map(|token| self.name(token)).collect::<Option<_>>()?;
        is_plain.then_some((path, columns))
    }
}

/// The items of `(a, b)`, each one token, and what follows.
fn bracketed<'a, 't>(tokens: &'a [&'t Token]) -> Option<(Vec<&'t Token>, &'a [&'t Token])> {
    let inside = tokens.strip_prefix(&[&Token::Symbol('(')])?;
    let end = inside.iter().position(|token| **token == Token::Symbol(')'))?;
    let items = inside[..end].split(|token| **token == Token::Symbol(','));
    let items = items.map(|item| if let [one] = item { Some(*one) } else { None });
    Some((items.collect::<Option<_>>()?, &inside[end + 1..]))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use seatunnel_fuzz::{any_of, fuzz_text};

    use super::*;
    use crate::DIALECTS;

    fn sql<'a>(scheme: &str, text: &'a str) -> UserSql<'a> {
        let dialect = DIALECTS.iter().find(|dialect| dialect.schemes().contains(&scheme));
        UserSql::new(text, *dialect.unwrap())
    }

    #[test]
    fn only_marks_outside_quotes_and_comments_are_parameters() {
        let text = r#"select '?\', "?", $a$?$a$, E'\'?', j ?? 'k', ?::int /* ? */, ?; -- ?"#;
        let expected = r#"select '?\', "?", $a$?$a$, E'\'?', j ? 'k', $1::int /* ? */, $2"#;
        assert_eq!(sql("postgresql", text).with_placeholders(), (expected.into(), vec![None; 2]));
        let (text, names) = sql("mysql", r"set a = :b, `:c` = '\':d' # :e").with_placeholders();
        assert_eq!((&*text, names), (r"set a = ?, `:c` = '\':d'", vec![Some("b".into())]));
    }

    #[test]
    fn two_dashes_start_a_comment_in_mysql_only_before_a_space() {
        let text = "where a > 5--1 -- six";
        assert_eq!(sql("mysql", text).text(), "where a > 5--1");
        assert_eq!(sql("postgresql", text).text(), "where a > 5");
    }

    #[test]
    fn an_insert_is_plain_only_without_expressions_and_clauses() {
        let text = r#"INSERT INTO Shop."A""b" (Id, "Name") VALUES (?, ?);"#;
        let (path, columns) = sql("postgresql", text).plain_insert().unwrap();
        assert_eq!((&*path.to_string(), columns), ("shop.A\"b", vec!["id".into(), "Name".into()]));
        for text in [
            "insert into t (a) values (? + 1)",
            "insert into t (a, b) values (?, 1)",
            "insert into t (a) values (?) on duplicate key update a = 1",
            "insert ignore into t (a) values (?)",
            "replace into t (a) values (?)",
        ] {
            assert_eq!(sql("mysql", text).plain_insert(), None, "{text}");
        }
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

        #[test]
        fn any_text_gives_a_prefix_of_itself(text in "[ae'\"`$?:;#/*\\\\(),.é \n-]{0,24}") {
            for dialect in DIALECTS {
                let sql = UserSql::new(&text, *dialect);
                let _ = (sql.with_placeholders(), sql.plain_insert(), sql.first_table());
                prop_assert!(text.starts_with(sql.text()));
            }
        }
    }

    #[test]
    fn fuzz_statements_of_users() {
        let samples = [
            r#"select '?\', "?", $a$?$a$, E'\'?', j ?? 'k', ?::int /* ? */ from a."b" limit 1; -- ?"#,
            r"update t set a = :b, `:c` = '\':d' # :e",
            r#"INSERT INTO Shop."A""b" (Id, "Name") VALUES (?, ?);"#,
        ];
        fuzz_text(samples, |text| {
            any_of(["postgresql", "mysql"].map(|scheme| {
                let sql = sql(scheme, text);
                let _ = (sql.plain_insert(), sql.first_table(), sql.picks_rows());
                sql.is_one_statement()
                    .then_some(sql.with_placeholders())
                    .ok_or("it is not one statement")
            }))
        });
    }
}
