//! JSON objects into columns, with no tree in between.

use seatunnel_api::{Code, Fault, Field, Type};

use super::cursor::{Cursor, compact};
use super::layout::Layout;
use crate::codec::{excerpt, invalid_utf8_at, not_utf8};
use crate::value::{Builder, Shape, finish_all};
use crate::{BadRecord, Decoder, Dialect, Reject, Rows, TimeFormats};

/// Decodes JSON Lines. A key that no column has is left out, and a column without a key is null.
pub struct JsonDecoder {
    dialect: Dialect,
    columns: Vec<Field>,
    /// Whether the columns are all that were declared, in order, so that an array can be a row.
    is_whole: bool,
    builders: Vec<Builder>,
    layout: Layout,
    rows: usize,
    scratch: Vec<u8>,
    rejects: Option<Vec<Reject>>,
}

impl JsonDecoder {
    /// A decoder of those of `columns` whose positions are in `read`.
    pub fn new(dialect: Dialect, columns: &[Field], read: &[usize], formats: &TimeFormats) -> Self {
        let is_whole = read.iter().copied().eq(0..columns.len());
        let columns: Vec<Field> = read.iter().map(|index| columns[*index].clone()).collect();
        let builders = columns.iter().map(|one| Builder::new(&one.data_type, formats)).collect();
        let (layout, scratch) = Default::default();
        Self { dialect, columns, is_whole, builders, layout, rows: 0, scratch, rejects: None }
    }

    /// Whether it leaves bad records out, and goes on.
    #[must_use]
    pub fn rejecting(self, rejects: bool) -> Self {
        Self { rejects: rejects.then(Vec::new), ..self }
    }

    fn record(&mut self, line: &[u8]) -> Result<(), Fault> {
        let mut cursor = Cursor::new(line);
        match cursor.peek() {
            None => return Ok(()),
            _ if invalid_utf8_at(line).is_some() => return Err(not_utf8(line)),
            Some(b'{') => {}
            Some(b'[') if self.is_row_by_position(&cursor.rest()[1..]) => {}
            Some(b'[') => {
                return Err(Fault::bad_data(format!("`{}` is a JSON array", excerpt(line)))
                    .hint("write JSON Lines: one object on each line, as `jq -c '.[]'` does"));
            }
            Some(_) => return Err(cursor.expected("an object")),
        }
        let mut parser = Parser { scratch: &mut self.scratch };
        self.layout.row(
            &mut parser,
            &mut cursor,
            (&self.columns, &mut self.builders),
            self.rows,
        )?;
        if cursor.peek().is_some() {
            return Err(cursor.expected("the end of the line"));
        }
        self.rows += 1;
        Ok(())
    }

    /// Tells the values of one row from a document that is an array of rows.
    fn is_row_by_position(&self, items: &[u8]) -> bool {
        let starts_nested = matches!(
            self.columns.first().map(|column| &column.data_type),
            Some(Type::Row(_) | Type::Map(..))
        );
        let first = Cursor::new(items).peek();
        self.is_whole && first.is_some_and(|first| first != b'{' || starts_nested)
    }
}

impl Decoder for JsonDecoder {
    fn decode(&mut self, input: &[u8], last: bool, max_rows: usize) -> Result<usize, BadRecord> {
        let mut at = 0;
        while at < input.len() && self.rows < max_rows {
            let Some((line, end)) = self.dialect.line(&input[at..], last) else { break };
            if let Err(fault) = self.record(line) {
                let Some(rejects) = &mut self.rejects else {
                    return Err(BadRecord::new(at, fault));
                };
                self.builders.iter_mut().for_each(|builder| builder.truncate(self.rows));
                rejects.push(Reject::new(self.rows, at, line, fault));
                if rejects.len() >= max_rows {
                    return Ok(at + end);
                }
            }
            at += end;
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

/// Its recursion follows the declared types, whose depth is limited.
pub(crate) struct Parser<'a> {
    pub(crate) scratch: &'a mut Vec<u8>,
}

impl Parser<'_> {
    pub(crate) fn value(
        &mut self,
        cursor: &mut Cursor<'_>,
        builder: &mut Builder,
    ) -> Result<(), Fault> {
        let (first, length) = (cursor.peek(), builder.len());
        if first == Some(b'n') && cursor.eat_all(b"null") {
            builder.push_null();
            return Ok(());
        }
        match (first, builder.shape()) {
            (Some(b'"'), Shape::Scalar) => return push(builder, cursor.string(self.scratch)?),
            (Some(b'[' | b'{'), Shape::Scalar) => {
                let json = cursor.skip(self.scratch)?;
                compact(json, self.scratch);
                return push(builder, self.scratch);
            }
            (_, Shape::Scalar) => return push(builder, cursor.word()?),
            (Some(b'['), Shape::List(items)) => {
                cursor.each(b']', |cursor| self.value(cursor, items))?;
            }
            (Some(b'{'), Shape::Map(keys, values))
                if *keys.data_type() != Type::Null && !is_nested(keys.data_type()) =>
            {
                cursor.each(b'}', |cursor| {
                    push(keys, cursor.key(self.scratch)?)?;
                    self.value(cursor, values)
                })?;
            }
            (Some(b'[' | b'{'), Shape::Row(fields, builders)) => {
                self.row(cursor, "field", fields, builders, length)?;
            }
            _ => {
                let json = excerpt(cursor.skip(self.scratch)?);
                let message = format!("`{json}` is not a valid {}", builder.data_type());
                return Err(Fault::bad_data(message)
                    .hint("declare the type that it has, or `string` to keep it as JSON"));
            }
        }
        builder.close();
        Ok(())
    }

    /// Reads an object by name or an array by position into builders that hold `length` values.
    pub(crate) fn row(
        &mut self,
        cursor: &mut Cursor<'_>,
        noun: &str,
        fields: &[Field],
        builders: &mut [Builder],
        length: usize,
    ) -> Result<(), Fault> {
        let by_name = cursor.peek() == Some(b'{');
        // Keys mostly come in the declared order, so the search starts after the last one found.
        let (mut next, mut found, mut near_miss) = (0, 0, None);
        cursor.each(if by_name { b'}' } else { b']' }, |cursor| {
            let index = if by_name {
                let key = cursor.key(self.scratch)?;
                let mut order = (next..fields.len()).chain(0..next);
                let index = order.find(|index| fields[*index].name.as_bytes() == key);
                if index.is_none() {
                    let is_near = |field: &Field| {
                        key.trim_ascii().eq_ignore_ascii_case(field.name.as_bytes())
                    };
                    let near = fields.iter().position(is_near);
                    near_miss = near.map(|index| (index, excerpt(key))).or(near_miss.take());
                }
                index
            } else if next < fields.len() {
                Some(next)
            } else {
                return Err(cursor.expected(&format!("the end of a row of {next} values")));
            };
            let Some(index) = index else { return cursor.skip(self.scratch).map(drop) };
            let name = &fields[index].name;
            if builders[index].len() > length {
                return Err(Fault::bad_data(format!("the key `{name}` appears twice"))
                    .hint("keep one of them"));
            }
            (next, found) = (index + 1, found + 1);
            self.value(cursor, &mut builders[index])
                .map_err(|fault| fault.context(format!("{noun} `{name}`")))
        })?;
        if let Some((index, key)) = near_miss.filter(|(index, _)| builders[*index].len() == length)
        {
            let message = format!("the {noun} `{}` is written as `{key}`", fields[index].name);
            return Err(Fault::new(Code::SchemaMismatch, message)
                .hint("declare it as it is written: keys are matched exactly"));
        }
        if found < fields.len() {
            builders.iter_mut().filter(|one| one.len() == length).for_each(Builder::push_null);
        }
        Ok(())
    }
}

fn is_nested(data_type: &Type) -> bool {
    matches!(data_type, Type::Array(_) | Type::Map(..) | Type::Row(_))
}

#[inline]
fn push(builder: &mut Builder, text: &[u8]) -> Result<(), Fault> {
    match builder.data_type() {
        Type::Bytes => builder.push_base64(text),
        _ => builder.push_text(text),
    }
}
