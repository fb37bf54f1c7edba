//! The events that begin and prepare a transaction.

use seatunnel_api::Fault;

use super::cursor::{Cursor, malformed};
use super::events::Header;
use super::gtid::{self, Gtid, Origin};
use super::kind;

/// What a transaction's first event says.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Opening {
    pub(super) gtid: Option<Gtid>,
    /// When it committed, if the server says so more exactly than in the header.
    pub(super) micros: Option<u64>,
    /// Whether it stands for `BEGIN` too.
    pub(super) begins: bool,
    pub(super) is_xa: bool,
    /// Whether its statement is one that MariaDB has only begun, or has given up.
    pub(super) is_void: bool,
}

impl Opening {
    pub(super) fn parse(header: &Header, body: &[u8]) -> Result<Self, Fault> {
        let mut fields = Cursor(body);
        match header.kind {
            kind::MARIADB_GTID => Self::mariadb(fields, header.server_id),
            kind::TAGGED_GTID => Self::tagged(fields),
            kind => {
                fields.byte()?;
                let origin =
                    Origin { uuid: u128::from_be_bytes(fields.array()?), tag: String::new() };
                let gtid = Gtid::MySql(origin, fields.number(8)?);
                // MySQL 5.7 ends after the logical clock. The top bit says that more follows.
                let micros = fields.0.get(17..24).map(|time| Cursor(time).number(7)).transpose()?;
                let micros = micros.map(|micros| micros & !(1 << 55));
                Ok(Self { gtid: (kind == kind::GTID).then_some(gtid), micros, ..Self::default() })
            }
        }
    }

    /// After a version and two sizes come numbered fields, in order.
    fn tagged(mut fields: Cursor) -> Result<Self, Fault> {
        for _ in 0..3 {
            fields.varying()?;
        }
        let (mut origin, mut number, mut micros) =
            (Origin { uuid: 0, tag: String::new() }, 0, None);
        while !fields.0.is_empty() {
            match fields.varying()? {
                1 => {
                    for _ in 0..16 {
                        origin.uuid = origin.uuid << 8 | u128::from(fields.varying()? as u8);
                    }
                }
                // Its lowest bit is its sign.
                2 => number = fields.varying()? >> 1,
                3 => origin.tag = gtid::tag(&mut fields)?,
                6 => micros = Some(fields.varying()?),
                0 | 4 | 5 => drop(fields.varying()?),
                _ => break,
            }
        }
        if number == 0 {
            return Err(malformed("a GTID has no number"));
        }
        Ok(Self { gtid: Some(Gtid::MySql(origin, number)), micros, ..Self::default() })
    }

    fn mariadb(mut fields: Cursor, server: u32) -> Result<Self, Fault> {
        const STANDALONE: u8 = 1;
        const HAS_GROUP: u8 = 2;
        const PREPARES_XA: u8 = 64;
        const ENDS_XA: u8 = 128;
        const STARTS_ALTER: u8 = 2;
        const ROLLS_ALTER_BACK: u8 = 8;
        let (number, domain, flags) = (fields.number(8)?, fields.number(4)? as u32, fields.byte()?);
        if flags & HAS_GROUP != 0 {
            fields.take(8)?;
        }
        if flags & (PREPARES_XA | ENDS_XA) != 0 {
            let [.., global, branch] = fields.array::<6>()?;
            fields.take(usize::from(global) + usize::from(branch))?;
        }
        Ok(Self {
            gtid: Some(Gtid::MariaDb { domain, server, number }),
            micros: None,
            begins: flags & STANDALONE == 0,
            is_xa: flags & PREPARES_XA != 0,
            is_void: fields
                .0
                .first()
                .is_some_and(|more| more & (STARTS_ALTER | ROLLS_ALTER_BACK) != 0),
        })
    }
}

/// An xid in one spelling.
pub(super) fn xid(written: &str) -> String {
    written.split_whitespace().collect::<String>().to_ascii_lowercase()
}

/// The xid that an event prepares, or `None` if it commits in one phase.
pub(super) fn prepared_xid(body: &[u8]) -> Result<Option<String>, Fault> {
    let mut fields = Cursor(body);
    let (commits, format) = (fields.byte()? != 0, fields.number(4)?);
    let (global, branch) = (fields.number(4)?, fields.number(4)?);
    let mut hex =
        |length: u64| -> Result<String, Fault> { Ok(hex::encode(fields.take(length as usize)?)) };
    let xid = format!("x'{}',x'{}',{format}", hex(global)?, hex(branch)?);
    Ok((!commits).then_some(xid))
}
