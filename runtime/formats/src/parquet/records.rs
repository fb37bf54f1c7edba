//! Parquet behind the traits that all formats of records have.

use std::io::Write;

use arrow::array::{RecordBatch, UInt32Array};
use seatunnel_api::{Code, Fault};

use super::{ParquetReader, ParquetWriter};
use crate::{RecordReader, RecordWriter, Records, Rejected, Rows};

fn rows_of(batch: &RecordBatch, rows: Vec<u32>) -> Result<RecordBatch, Fault> {
    Ok(arrow::compute::take_record_batch(batch, &UInt32Array::from(rows))?)
}

impl ParquetReader {
    /// Converts a batch that has a bad value again, a row at a time, and leaves those rows out.
    #[cold]
    fn sift(&self, batch: &RecordBatch) -> Result<Records, Fault> {
        let (mut good, mut rejected) = (Vec::new(), Vec::new());
        let before = self.rows_before.saturating_add(self.position - batch.num_rows() as u64);
        for row in 0..batch.num_rows() as u32 {
            match self.convert(&rows_of(batch, vec![row])?) {
                Ok(_) => good.push(row),
                Err(fault) if fault.code != Code::BadData => return Err(fault),
                Err(fault) => {
                    let number = before.saturating_add(u64::from(row) + 1);
                    let (place, text) = (format!("row {number}"), String::new());
                    rejected.push(Rejected { row: good.len(), place, number, text, fault });
                }
            }
        }
        Ok(Records { rows: self.convert(&rows_of(batch, good)?)?, rejected })
    }
}

impl RecordReader for ParquetReader {
    fn read(&mut self) -> Result<Option<Records>, Fault> {
        let Some(batch) = self.next_batch()? else { return Ok(None) };
        let whole = self.convert(&batch).map(|rows| Records { rows, rejected: Vec::new() });
        whole.or_else(|_| self.sift(&batch)).map(Some)
    }

    fn position(&self) -> u64 {
        self.position
    }
}

impl<W: Write + Send> RecordWriter for ParquetWriter<W> {
    fn write(&mut self, rows: &Rows) -> Result<(), Fault> {
        Self::write(self, rows)
    }

    fn memory_size(&self) -> usize {
        Self::memory_size(self)
    }

    fn flush(&mut self) -> Result<(), Fault> {
        self.end_row_group()
    }

    fn finish(self: Box<Self>) -> Result<(), Fault> {
        Self::finish(*self)
    }
}
