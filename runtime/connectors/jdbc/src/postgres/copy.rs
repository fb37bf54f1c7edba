//! `COPY`: the rows around the values, in both directions.

use std::pin::pin;

use bytes::Bytes;
use futures::{SinkExt, StreamExt};
use seatunnel_api::Fault;
use seatunnel_api::arrow::array::RecordBatch;
use seatunnel_api::arrow::buffer::NullBuffer;
use tokio_postgres::Client;

use super::errors::fault;
use super::types::{Kind, PgType};
use super::{decode, encode, quote_all, text};
use crate::dialect::{Cells, Rows, Scan, Target, TargetColumn};

/// A signature, no flags, and no extension.
const HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
const TRAILER: &[u8] = &[0xff, 0xff];

/// The server works on one chunk while the next is encoded.
const CHUNK: usize = 64 << 10;

/// The column in which a staging table numbers its rows.
pub(super) const ORDINAL: &str = "seatunnel_ordinal";

pub(super) async fn read(client: &Client, scan: &Scan, rows: &mut Rows) -> Result<(), Fault> {
    let selected =
        scan.columns.iter().map(|info| Ok(info.detail::<PgType>()?.selected(info.name())));
    let (list, kinds): (Vec<String>, Vec<Kind>) = selected.collect::<Result<_, Fault>>()?;
    let select = format!("SELECT {} FROM {}\n", list.join(", "), scan.from);

    // Binary values do not say their type, so one that was altered must be noticed here.
    let described = client.prepare(&select).await.map_err(fault)?;
    for ((column, kind), info) in described.columns().iter().zip(&kinds).zip(&scan.columns) {
        if !super::catalog::is_of_kind(column.type_(), kind) {
            return Err(decode::malformed().context(format!("column `{}`", info.name())));
        }
    }
    let sql = format!("COPY ({select}) TO STDOUT (FORMAT binary)");
    let mut messages = pin!(client.copy_out(&sql).await.map_err(fault)?);
    let mut header = HEADER;
    // Each message is one row, and the first has the header before it.
    while let Some(message) = messages.next().await {
        let message = message.map_err(fault)?;
        let bytes = message.strip_prefix(std::mem::take(&mut header));
        let bytes = bytes.ok_or_else(decode::malformed)?;
        if !bytes.is_empty() && bytes != TRAILER && read_row(bytes, &kinds, rows)? {
            rows.send().await?;
        }
    }
    Ok(())
}

/// Says whether the batch is full.
fn read_row(row: &[u8], kinds: &[Kind], rows: &mut Rows) -> Result<bool, Fault> {
    let mut fields = row.get(2..).ok_or_else(decode::malformed)?;
    for (at, kind) in kinds.iter().enumerate() {
        let column = &mut rows.columns[at];
        match decode::field(&mut fields)? {
            None => column.append_null(),
            Some(bytes) => {
                if let Err(why) = decode::value(kind, bytes, column) {
                    rows.refuse(at, why);
                }
            }
        }
    }
    if fields.is_empty() { rows.end_row(row.len()) } else { Err(decode::malformed()) }
}

/// Why rows were not loaded.
pub(super) struct Refusal {
    pub(super) fault: Fault,
    pub(super) is_duplicate: bool,
}

impl From<Fault> for Refusal {
    fn from(fault: Fault) -> Self {
        Self { fault, is_duplicate: false }
    }
}

/// Rows on their way into a table.
pub(super) struct Load<'a> {
    target: &'a Target,
    pub(super) columns: Vec<&'a TargetColumn>,
    pub(super) types: Vec<&'a PgType>,
    batches: &'a [RecordBatch],
}

type Columns<'a> = [(Cells<'a>, Option<NullBuffer>)];

impl<'a> Load<'a> {
    /// `columns` are those of the batches.
    pub(super) fn new(
        target: &'a Target,
        columns: Vec<&'a TargetColumn>,
        batches: &'a [RecordBatch],
    ) -> Result<Self, Fault> {
        let types = columns.iter().map(|column| column.info.detail()).collect::<Result<_, _>>()?;
        Ok(Self { target, columns, types, batches })
    }

    pub(super) fn names(&self) -> String {
        quote_all(self.columns.iter().map(|column| column.info.name()))
    }

    /// Sends the rows in binary, or as text if one of the columns needs the server to parse it.
    pub(super) async fn copy(
        &self,
        client: &Client,
        table: &str,
        numbered: bool,
    ) -> Result<(), Refusal> {
        let mut columns = self.types.iter().zip(&self.columns);
        let is_binary = columns.all(|(pg, column)| pg.kind.takes_binary(&column.fit.data_type));
        let ordinal = if numbered { format!(", {ORDINAL}") } else { String::new() };
        let format = if is_binary { "binary" } else { "text" };
        let sql = format!("COPY {table} ({}{ordinal}) FROM STDIN (FORMAT {format})", self.names());
        let mut server = pin!(client.copy_in::<_, Bytes>(&sql).await.map_err(fault)?);

        let fresh = || Vec::with_capacity(CHUNK + CHUNK / 8);
        let (mut out, mut number) = (fresh(), 0);
        out.extend_from_slice(if is_binary { HEADER } else { &[] });
        for batch in self.batches {
            let cells = Cells::of_batch(batch)?;
            for row in 0..batch.num_rows() {
                number += 1;
                let ordinal = numbered.then_some(number);
                let encoded = match is_binary {
                    true => self.binary_row(&cells, row, ordinal, &mut out),
                    false => self.text_row(&cells, row, ordinal, &mut out),
                };
                encoded.map_err(|(column, why)| self.target.refuse(batch, row, column, why))?;
                if out.len() >= CHUNK {
                    let chunk = std::mem::replace(&mut out, fresh());
                    server.send(chunk.into()).await.map_err(fault)?;
                }
            }
        }
        out.extend_from_slice(if is_binary { TRAILER } else { &[] });
        server.send(out.into()).await.map_err(fault)?;
        server.finish().await.map(drop).map_err(|error| self.refusal(error))
    }

    fn binary_row(
        &self,
        columns: &Columns,
        row: usize,
        ordinal: Option<u64>,
        out: &mut Vec<u8>,
    ) -> Result<(), (usize, Fault)> {
        let count = columns.len() + usize::from(ordinal.is_some());
        out.extend_from_slice(&(count as u16).to_be_bytes());
        for (at, ((cells, nulls), pg)) in columns.iter().zip(&self.types).enumerate() {
            match nulls {
                Some(nulls) if nulls.is_null(row) => out.extend_from_slice(&encode::NULL),
                _ => encode::value(&pg.kind, cells, row, out).map_err(|why| (at, why))?,
            }
        }
        if let Some(ordinal) = ordinal {
            out.extend_from_slice(&8u32.to_be_bytes());
            out.extend_from_slice(&ordinal.to_be_bytes());
        }
        Ok(())
    }

    fn text_row(
        &self,
        columns: &Columns,
        row: usize,
        ordinal: Option<u64>,
        out: &mut Vec<u8>,
    ) -> Result<(), (usize, Fault)> {
        for (at, ((cells, nulls), pg)) in columns.iter().zip(&self.types).enumerate() {
            if at > 0 {
                out.push(b'\t');
            }
            if nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
                out.extend_from_slice(b"\\N");
                continue;
            }
            let from = out.len();
            text::value(&pg.kind, cells, row, out).map_err(|why| (at, why))?;
            text::escape(out, from, |byte| match byte {
                b'\\' => Some(b'\\'),
                b'\t' => Some(b't'),
                b'\n' => Some(b'n'),
                b'\r' => Some(b'r'),
                _ => None,
            });
        }
        if let Some(ordinal) = ordinal {
            out.push(b'\t');
            out.extend_from_slice(itoa::Buffer::new().format(ordinal).as_bytes());
        }
        out.push(b'\n');
        Ok(())
    }

    /// Names the row and the column, where the server says `COPY t, line 7, column c: ...`.
    fn refusal(&self, error: tokio_postgres::Error) -> Refusal {
        let is_duplicate = error.code().is_some_and(|code| code.code() == "23505");
        let place = error.as_db_error().and_then(|error| {
            let (_, rest) = error.where_()?.split_once("COPY ")?.1.split_once(", line ")?;
            let (line, name) = rest.split_once(", column ")?;
            let name = name.split(": \"").next()?;
            let column = self.columns.iter().position(|column| column.info.name() == name)?;
            let mut row = line.parse::<usize>().ok()?.checked_sub(1)?;
            for batch in self.batches {
                match row.checked_sub(batch.num_rows()) {
                    Some(later) => row = later,
                    None => return Some((batch, row, column)),
                }
            }
            None
        });
        let fault = match place {
            Some((batch, row, column)) => self.target.refuse(batch, row, column, fault(error)),
            None => fault(error),
        };
        Refusal { fault, is_duplicate }
    }
}
