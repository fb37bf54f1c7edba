//! The messages of a replication stream, with version 1 of `pgoutput` inside.

use seatunnel_api::{Code, Fault};

use super::position::{Lsn, Stamp};
use crate::postgres::decode::EPOCH_MICROS;

/// Times are in microseconds since 1970.
#[derive(Debug, PartialEq)]
pub(super) enum Message<'a> {
    /// The server has sent all that committed before `sent`.
    Keepalive {
        sent: Lsn,
        time: i64,
        wants_reply: bool,
    },
    Begin {
        stamp: Stamp,
        time: i64,
    },
    Commit {
        end: Lsn,
    },
    Relation(Relation),
    Change(Change<'a>),
    Truncate(Vec<u32>),
    /// The name of a type, or of the server that a transaction was replicated from.
    Remark,
}

/// A table as it is for the changes that follow.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Relation {
    pub(super) oid: u32,
    /// As `relreplident`.
    pub(super) identity: u8,
    pub(super) columns: Vec<SentColumn>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct SentColumn {
    pub(super) name: String,
    /// The id of its type, and the modifier.
    pub(super) typed: (u32, i32),
    pub(super) is_identity: bool,
}

/// An insert has no old row, and a delete no new one.
#[derive(Debug, PartialEq)]
pub(super) struct Change<'a> {
    pub(super) oid: u32,
    pub(super) is_insert: bool,
    pub(super) old: Option<Vec<Value<'a>>>,
    /// Whether the old row claims to have more than the replica identity's index.
    pub(super) is_old_whole: bool,
    pub(super) new: Option<Vec<Value<'a>>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Value<'a> {
    Null,
    /// It is stored out of line, and the update left it alone.
    Unchanged,
    Text(&'a [u8]),
}

#[cold]
pub(super) fn garbled() -> Fault {
    Fault::new(Code::Unsupported, "the server sent a replication message that is not understood")
        .hint("connect to PostgreSQL 12 or later directly, without a pooler")
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn take<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (first, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(*first)
    }

    fn byte(&mut self) -> Option<u8> {
        self.take().map(u8::from_be_bytes)
    }

    fn count(&mut self) -> Option<usize> {
        self.take().map(u16::from_be_bytes).map(usize::from)
    }

    fn word(&mut self) -> Option<u32> {
        self.take().map(u32::from_be_bytes)
    }

    fn lsn(&mut self) -> Option<Lsn> {
        self.take().map(u64::from_be_bytes).map(Lsn)
    }

    fn time(&mut self) -> Option<i64> {
        Some(i64::from_be_bytes(self.take()?).saturating_add(EPOCH_MICROS))
    }

    fn name(&mut self) -> Option<&'a str> {
        let name = self.0.split_off(..memchr::memchr(0, self.0)?)?;
        self.byte()?;
        str::from_utf8(name).ok()
    }

    fn row(&mut self) -> Option<Vec<Value<'a>>> {
        let count = self.count()?;
        let mut values = Vec::with_capacity(count);
        for _ in 0..count {
            values.push(match self.byte()? {
                b'n' => Value::Null,
                b'u' => Value::Unchanged,
                b't' => {
                    let length = self.word()? as usize;
                    Value::Text(self.0.split_off(..length)?)
                }
                _ => return None,
            });
        }
        Some(values)
    }

    fn change(&mut self, tag: u8) -> Option<Change<'a>> {
        let (oid, is_insert) = (self.word()?, tag == b'I');
        let mut change = Change { oid, is_insert, old: None, is_old_whole: false, new: None };
        if let Some(kind @ (b'K' | b'O')) = self.0.first().filter(|_| !is_insert) {
            self.byte()?;
            (change.old, change.is_old_whole) = (Some(self.row()?), *kind == b'O');
        }
        if tag != b'D' {
            self.byte().filter(|kind| *kind == b'N')?;
            change.new = Some(self.row()?);
        }
        (change.old.is_some() || change.new.is_some()).then_some(change)
    }

    fn relation(&mut self) -> Option<Relation> {
        let (oid, _schema, _table, identity) =
            (self.word()?, self.name()?, self.name()?, self.byte()?);
        let columns = (0..self.count()?).map(|_| {
            let (is_identity, name) = (self.byte()? & 1 == 1, self.name()?.to_owned());
            Some(SentColumn {
                name,
                typed: (self.word()?, self.word()?.cast_signed()),
                is_identity,
            })
        });
        Some(Relation { oid, identity, columns: columns.collect::<Option<_>>()? })
    }

    fn message(&mut self) -> Option<Message<'a>> {
        match self.byte()? {
            b'k' => {
                let (sent, time, wants_reply) = (self.lsn()?, self.time()?, self.byte()? != 0);
                return Some(Message::Keepalive { sent, time, wants_reply });
            }
            // Two places and a time, none of which is that of the commit.
            b'w' => self.take::<24>()?,
            _ => return None,
        };
        Some(match self.byte()? {
            b'B' => {
                let (commit, time, xid) = (self.lsn()?, self.time()?, self.word()?);
                Message::Begin { stamp: Stamp { xid, commit }, time }
            }
            b'C' => {
                let (_flags, _start, end, _time) =
                    (self.byte()?, self.lsn()?, self.lsn()?, self.time()?);
                Message::Commit { end }
            }
            b'R' => Message::Relation(self.relation()?),
            tag @ (b'I' | b'U' | b'D') => Message::Change(self.change(tag)?),
            b'T' => {
                let (count, _options) = (self.word()?, self.byte()?);
                Message::Truncate((0..count).map(|_| self.word()).collect::<Option<_>>()?)
            }
            b'Y' | b'O' => {
                self.0 = &[];
                Message::Remark
            }
            _ => return None,
        })
    }
}

impl<'a> Message<'a> {
    /// Reads the content of one `CopyData`.
    pub(super) fn parse(bytes: &'a [u8]) -> Result<Self, Fault> {
        let mut reader = Reader(bytes);
        reader.message().filter(|_| reader.0.is_empty()).ok_or_else(garbled)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use seatunnel_fuzz::fuzz;

    use super::*;
    use crate::postgres::log::wire;

    fn data(content: &[u8]) -> Vec<u8> {
        [b"w".as_slice(), &[0; 24], content].concat()
    }

    proptest! {
        #![proptest_config(super::super::seeded())]

        #[test]
        fn an_update_is_read_whole_or_not_at_all(text: Vec<u8>, cut: prop::sample::Index) {
            let length = (text.len() as u32).to_be_bytes();
            let bytes = data(&[b"U\0\0\0\x07K\0\x01nN\0\x02ut".as_slice(), &length, &text].concat());
            let (old, new) = (Some(vec![Value::Null]), Some(vec![Value::Unchanged, Value::Text(&text)]));
            let change = Change { oid: 7, is_insert: false, old, is_old_whole: false, new };
            prop_assert_eq!(Message::parse(&bytes).unwrap(), Message::Change(change));
            prop_assert!(Message::parse(&bytes[..cut.index(bytes.len())]).is_err());
        }

        #[test]
        fn any_bytes_are_a_message_or_refused(tag in "[BCRIUDTM]", rest in prop::collection::vec(
            prop::sample::select(b"\0\0\0\x01\x02\xffKONntu".to_vec()), 0..40)) {
            if let Err(fault) = Message::parse(&data(&[tag.as_bytes(), &rest].concat())) {
                prop_assert_eq!(fault.code, Code::Unsupported);
            }
        }
    }

    #[test]
    fn fuzz_pgoutput() {
        let fixed = |tag: u8, length: usize| [vec![tag], vec![1; length]].concat();
        let samples = [
            fixed(b'k', 17),
            data(&fixed(b'B', 20)),
            data(&fixed(b'C', 25)),
            data(b"R\0\0\0\x07public\0t\0d\0\x01\x01id\0\0\0\0\x17\xff\xff\xff\xff"),
            data(b"I\0\0\0\x07N\0\x02nt\0\0\0\x02ab"),
            data(b"U\0\0\0\x07K\0\x01nN\0\x02ut\0\0\0\x01a"),
            data(b"D\0\0\0\x07O\0\x01t\0\0\0\x01a"),
            data(b"T\0\0\0\x02\0\0\0\0\x07\0\0\0\x08"),
            data(b"Y\0\0\0\x07public\0mood\0"),
        ];
        fuzz(samples, |bytes| Message::parse(bytes).map(drop));
    }

    #[test]
    fn fuzz_error_responses() {
        let sample = b"E\0\0\0\x27SERROR\0C42704\0Mno slot\0Dmore\0Hhint\0\0";
        fuzz([sample], |bytes| {
            let body = bytes.get(wire::HEADER..).unwrap_or_default();
            wire::header(bytes).map(|_| wire::complaint(body))
        });
    }
}
