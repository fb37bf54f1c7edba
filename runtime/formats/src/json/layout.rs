//! A quick way through objects that are written alike, as those of one file or topic mostly are.
//!
//! The text between the values of one object is kept. In the next it is only compared, where the
//! general parser would take each key apart and look it up. Any difference or error sends the whole
//! object to that parser, so it alone decides what is valid.

use seatunnel_api::{Fault, Field, Type};

use super::cursor::{Cursor, Literal};
use super::decode::Parser;
use crate::value::Builder;

/// An object with more text than this between its values is not kept.
const MOST_KEPT_BYTES: usize = 64 << 10;
/// The most objects that go straight to the general parser between two tries.
const LONGEST_PAUSE: u32 = 256;

/// How the last unusual object was written.
#[derive(Default)]
pub(crate) struct Layout {
    members: Vec<Member>,
    /// The columns that no member is for.
    absent: Vec<usize>,
    /// Doubles with each miss and halves with each hit, so that varied objects are not read twice.
    doubt: u32,
    /// The objects until the next try.
    pause: u32,
}

struct Member {
    /// All from the value before it, or from the object's start, to its own value.
    lead: Literal,
    column: Option<usize>,
    /// Whether the column takes the value's text as it is, and not as Base64.
    is_plain: bool,
}

impl Layout {
    /// Does what [`Parser::row`] does. `fields` must be the same in every call.
    pub(crate) fn row(
        &mut self,
        parser: &mut Parser<'_>,
        cursor: &mut Cursor<'_>,
        (fields, builders): (&[Field], &mut [Builder]),
        length: usize,
    ) -> Result<(), Fault> {
        if self.pause > 0 || cursor.peek() != Some(b'{') {
            self.pause = self.pause.saturating_sub(1);
            return parser.row(cursor, "column", fields, builders, length);
        }
        let start = cursor.clone();
        if self.follow(parser, cursor, builders).is_some() {
            self.doubt /= 2;
            return Ok(());
        }
        builders.iter_mut().for_each(|builder| builder.truncate(length));
        *cursor = start.clone();
        parser.row(cursor, "column", fields, builders, length)?;
        self.members = members(start, parser.scratch, fields, builders).unwrap_or_default();
        let mut is_absent = vec![true; fields.len()];
        self.members.iter().filter_map(|member| member.column).for_each(|at| is_absent[at] = false);
        self.absent = (0..fields.len()).filter(|at| is_absent[*at]).collect();
        self.pause = self.doubt / 4;
        self.doubt = (self.doubt * 2 + 1).min(LONGEST_PAUSE * 4);
        Ok(())
    }

    /// Reads an object that is written as the kept one. Otherwise the builders may hold a part of it.
    #[inline]
    fn follow(
        &self,
        parser: &mut Parser<'_>,
        cursor: &mut Cursor<'_>,
        builders: &mut [Builder],
    ) -> Option<()> {
        for Member { lead, column, is_plain } in &self.members {
            cursor.eat_literal(lead).then_some(())?;
            let Some(column) = column else {
                cursor.skip(parser.scratch).ok()?;
                continue;
            };
            let builder = &mut builders[*column];
            match cursor.plain_value() {
                Some((text, length)) if *is_plain && builder.push_usual(text) => {
                    cursor.advance(length);
                }
                _ => parser.value(cursor, builder).ok()?,
            }
        }
        // With no members, the object's start is still next.
        cursor.eat(b'}').then_some(())?;
        self.absent.iter().for_each(|column| builders[*column].push_null());
        Some(())
    }
}

/// The members of a valid object, unless it is too long to keep.
fn members(
    mut cursor: Cursor<'_>,
    scratch: &mut Vec<u8>,
    fields: &[Field],
    builders: &[Builder],
) -> Option<Vec<Member>> {
    let (mut members, mut next, mut kept) = (Vec::new(), 0, 0);
    loop {
        let before = cursor.rest();
        if !cursor.eat(if members.is_empty() { b'{' } else { b',' }) {
            return Some(members);
        }
        let key = cursor.key(scratch).ok()?;
        let mut order = (next..fields.len()).chain(0..next);
        let column = order.find(|at| fields[*at].name.as_bytes() == key);
        next = column.map_or(next, |at| at + 1);
        cursor.peek();
        let lead = &before[..before.len() - cursor.rest().len()];
        kept += lead.len();
        if kept > MOST_KEPT_BYTES {
            return None;
        }
        let is_plain = column.is_some_and(|at| *builders[at].data_type() != Type::Bytes);
        members.push(Member { lead: Literal::new(lead), column, is_plain });
        cursor.skip(scratch).ok()?;
    }
}
