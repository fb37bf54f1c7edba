//! `ALTER TABLE`, as one statement, which the server applies wholly or not at all.

use seatunnel_api::{Code, Column, Fault, Schema, Type};

use super::column::Definition;
use super::{check_names, with_backslashes};
use crate::convert;
use crate::dialect::{Cells, Edit, Filler};
use crate::mysql::encode::{Encoder, Syntax};
use crate::mysql::fit;
use crate::mysql::session::Zone;
use crate::mysql::sql::{self, literal, quote};
use crate::mysql::types::{Declared, Kind};

/// Whether its default must be an expression.
fn is_large(kind: &Kind) -> bool {
    matches!(kind, Kind::Text(_) | Kind::Blob(_) | Kind::Json | Kind::Opaque)
}

fn hex(bytes: &[u8]) -> String {
    let digits = hex::encode_upper(bytes);
    if bytes.is_empty() { "''".to_owned() } else { format!("X'{digits}'") }
}

fn constant(column: &Column, declared: &Declared, filler: &Filler) -> Result<String, Fault> {
    let (kind, fit) = (&declared.kind, fit::column(&column.data_type, declared)?);
    let value = convert::fitted(&filler.value, &column.data_type, &fit).map_err(|(_, why)| why)?;
    let syntax = Syntax { backslashes: true, zone: Zone::Offset(filler.offset_minutes) };
    let mut encoded = Vec::new();
    Encoder::new(&value, Some(kind), syntax)?.write(&mut encoded, 0)?;
    let text = match Cells::of(&value)? {
        Cells::Bytes(all) => hex(all.value(0)),
        // The catalog keeps an expression as text, in which it cannot have every character.
        Cells::String(all) if is_large(kind) => {
            format!("CONVERT({} USING utf8mb4)", hex(all.value(0).as_bytes()))
        }
        Cells::String(all) if !matches!(kind, Kind::Bit(_)) => literal(all.value(0)),
        _ => String::from_utf8(encoded).map_err(Fault::internal)?,
    };
    Ok(if is_large(kind) { format!("({text})") } else { text })
}

fn check_name(name: &str) -> Result<(), Fault> {
    let schema = Schema::new(vec![Column::new(name, Type::Null)]);
    check_names("t", &schema).pop().map_or(Ok(()), Err)
}

fn addition(column: &Column, filler: Option<&Filler>) -> Result<String, Fault> {
    let definition = Definition::new(column);
    check_name(&column.name).and_then(|()| definition.check())?;
    let default = filler.map(|filler| constant(column, &definition.declared, filler));
    Ok(format!("ADD COLUMN {}", definition.sql_with(default.transpose()?)))
}

/// The column's line of `SHOW CREATE TABLE` with these changes. `MODIFY` drops what it leaves out.
fn redefined(shown: &str, name: &str, new_type: Option<&str>, allows_null: bool) -> Option<String> {
    let (line, spans) = shown.lines().skip(1).find_map(|line| {
        let line = line.trim().trim_end_matches(',');
        let spans = sql::tokens(line, true);
        (sql::name(&line[spans.first()?.clone()])? == name).then_some((line, spans))
    })?;
    // Each word, with what follows it in parentheses or without a space.
    let (mut words, mut depth) = (Vec::<std::ops::Range<usize>>::new(), 0_usize);
    for span in spans {
        let token = &line[span.clone()];
        match words.last_mut() {
            Some(last) if depth > 0 || last.end == span.start => last.end = span.end,
            _ => words.push(span),
        }
        depth = (depth + usize::from(token == "(")).saturating_sub((token == ")").into());
    }
    let words: Vec<&str> = words.into_iter().map(|span| &line[span]).collect();
    let [_, old_type, rest @ ..] = &words[..] else { return None };
    let kind = Kind::parse(new_type.unwrap_or(old_type));
    let sets_collation = new_type.is_some_and(|text| {
        let mut tokens = sql::tokens(text, true).into_iter().map(|span| &text[span]);
        tokens.any(|token| ["COLLATE", "CHARACTER"].contains(&token) || token.starts_with("/*"))
    });
    let loses_collation = sets_collation || kind.data_type() != Type::String || kind == Kind::Json;
    let (mut kept, mut rest) = (vec![quote(name), new_type.unwrap_or(old_type).to_owned()], rest);
    loop {
        rest = match rest {
            [] => return Some(kept.join(" ")),
            ["unsigned" | "zerofill", rest @ ..] if new_type.is_some() => rest,
            ["CHARACTER", "SET", _, rest @ ..] | ["COLLATE", _, rest @ ..] if loses_collation => {
                rest
            }
            ["NOT", "NULL", ..] if allows_null => &rest[1..],
            ["DEFAULT", value, rest @ ..] if is_large(&kind) && value.starts_with(['\'', '0']) => {
                kept.push(format!("DEFAULT ({value})"));
                rest
            }
            // Its digits must be those of the column.
            [now, rest @ ..] if now.to_lowercase().starts_with("current_timestamp") => {
                let (Kind::DateTime(digits) | Kind::Timestamp(digits)) = kind else {
                    return None;
                };
                kept.push(format!("CURRENT_TIMESTAMP({digits})"));
                rest
            }
            [word, rest @ ..] => {
                kept.push((*word).to_owned());
                rest
            }
        };
    }
}

pub(in crate::mysql) fn alter_table(
    quoted: &str,
    edits: &[Edit],
    shown: &str,
) -> Result<Vec<String>, Fault> {
    let clauses = edits.iter().map(|edit| match edit {
        Edit::Modify { column, new_type, allows_null } => {
            let name = column.name();
            let line =
                redefined(shown, name, new_type.as_deref(), *allows_null).ok_or_else(|| {
                    Fault::new(
                        Code::Unsupported,
                        format!("the definition of `{name}` cannot be changed from here"),
                    )
                    .hint("alter the column yourself")
                })?;
            Ok(format!("MODIFY COLUMN {line}"))
        }
        Edit::Drop(name) => Ok(format!("DROP COLUMN {}", quote(name))),
        Edit::Rename { from, to } => {
            check_name(to).map(|()| format!("RENAME COLUMN {} TO {}", quote(from), quote(to)))
        }
        Edit::Add { column, filler } => addition(column, filler.as_ref()),
    });
    let clauses: Vec<String> = clauses.collect::<Result<_, Fault>>()?;
    Ok(with_backslashes(format!("ALTER TABLE {quoted} {}", clauses.join(", "))))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::mysql::sql::escaped;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_redefined_column_keeps_the_rest_of_its_line(
            name in "[a`' (,é]{1,6}",
            text in "(NOT NULL|COLLATE |unsigned|[a`'\\\\ (),é]){0,6}",
        ) {
            let (quoted, rest) = (quote(&name), format!("DEFAULT -1.5 COMMENT {}", escaped(&text)));
            let shown = format!("CREATE TABLE t (\n  {quoted} decimal(4,1) unsigned NOT NULL {rest},\n)");
            let line = redefined(&shown, &name, Some("double"), true);
            prop_assert_eq!(line, Some(format!("{quoted} double NULL {rest}")));
            prop_assert_eq!(redefined(&format!("\n{text}"), "other", None, true), None);
        }
    }
}
