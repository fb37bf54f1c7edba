//! Columns from a Parquet file, by name, a page at a time.

use std::io::{BufReader, Read};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, FieldRef, Schema, TimeUnit};
use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader,
    ParquetRecordBatchReaderBuilder,
};
use parquet::basic::Type as PhysicalType;
use parquet::errors::ParquetError;
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::reader::{ChunkReader, Length};
use seatunnel_api::{Code, Fault, Field, Type, suggest};

use super::types::{convert, find_field, is_readable_as, natural};
use crate::{Limits, RandomAccess, RangeReader, Rows};

#[derive(Clone)]
struct Chunks(Arc<dyn RandomAccess>);

impl Length for Chunks {
    fn len(&self) -> u64 {
        self.0.size()
    }
}

impl ChunkReader for Chunks {
    type T = BufReader<RangeReader>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        // Only the header of a page is read this way.
        Ok(BufReader::with_capacity(512, RangeReader::new(&self.0, start..u64::MAX)))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        if start.saturating_add(length as u64) > self.0.size() {
            return Err(ParquetError::EOF("a part lies beyond the end".to_owned()));
        }
        let mut bytes = vec![0; length];
        RangeReader::new(&self.0, start..u64::MAX).read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}

/// Runs a step of the Parquet library, which panics on some damaged files.
fn guarded<T, E: ToString>(step: impl FnOnce() -> Result<T, E>) -> Result<T, Fault> {
    let cause = match catch_unwind(AssertUnwindSafe(step)) {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(error)) => error.to_string(),
        Err(_) => "it is damaged".to_owned(),
    };
    Err(Fault::bad_data(format!("it cannot be read as Parquet: {cause}"))
        .hint("check that the file is whole, and leave other files out with `filename_extension`"))
}

/// The field with each INT96 leaf in microseconds: nanoseconds would wrap after the year 2262.
fn int96_in_micros(field: &FieldRef, is_int96: &mut impl Iterator<Item = bool>) -> FieldRef {
    let data_type = match field.data_type() {
        DataType::List(item) => DataType::List(int96_in_micros(item, is_int96)),
        DataType::Map(entries, sorted) => {
            DataType::Map(int96_in_micros(entries, is_int96), *sorted)
        }
        DataType::Struct(fields) => {
            DataType::Struct(fields.iter().map(|field| int96_in_micros(field, is_int96)).collect())
        }
        _ if is_int96.next() == Some(true) => DataType::Timestamp(TimeUnit::Microsecond, None),
        other => other.clone(),
    };
    Arc::new(field.as_ref().clone().with_data_type(data_type))
}

/// A Parquet file whose footer has been read.
pub struct ParquetFile {
    chunks: Chunks,
    metadata: ArrowReaderMetadata,
}

impl ParquetFile {
    /// Reads the footer.
    pub fn open(source: Arc<dyn RandomAccess>) -> Result<Self, Fault> {
        let chunks = Chunks(source);
        // Parquet's own types are enough, and a writer's Arrow types would be many more to convert.
        let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
        let mut metadata = guarded(|| ArrowReaderMetadata::load(&chunks, options.clone()))?;
        let leaves = metadata.parquet_schema().columns().iter();
        let mut is_int96 = leaves.map(|leaf| leaf.physical_type() == PhysicalType::INT96);
        if is_int96.clone().any(|is| is) {
            let fields = metadata.schema().fields().iter();
            let fields: Vec<_> = fields.map(|one| int96_in_micros(one, &mut is_int96)).collect();
            let options = options.with_schema(Arc::new(Schema::new(fields)));
            let footer = Arc::clone(metadata.metadata());
            metadata = guarded(|| ArrowReaderMetadata::try_new(footer, options))?;
        }
        Ok(Self { chunks, metadata })
    }

    /// The names of its columns.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.metadata.schema().fields().iter().map(|field| field.name().as_str())
    }

    fn find(&self, name: &str) -> Result<(usize, &DataType), Fault> {
        let fields = self.metadata.schema().fields();
        let index = find_field(fields, name).ok_or_else(|| {
            Fault::new(Code::UnknownColumn, format!("the file has no column `{name}`"))
                .hint(suggest(name, "file's columns", self.names()))
        })?;
        Ok((index, fields[index].data_type()))
    }

    /// The position of a column in Parquet's schema. Arrow's leaves out groups that hold nothing.
    fn root(&self, name: &str) -> Result<usize, Fault> {
        let stored = self.metadata.schema().field(self.find(name)?.0).name().as_str();
        let roots = self.metadata.parquet_schema().root_schema().get_fields();
        guarded(|| roots.iter().position(|root| root.name() == stored).ok_or("it is damaged"))
    }

    /// Whether it has a column of this name, exactly or else in another letter case.
    pub fn has_column(&self, name: &str) -> bool {
        find_field(self.metadata.schema().fields(), name).is_some()
    }

    /// The type that holds the values of a column.
    pub fn column_type(&self, name: &str) -> Result<Type, Fault> {
        let (_, stored) = self.find(name)?;
        natural(stored).ok_or_else(|| {
            Fault::new(Code::Unsupported, format!("no type holds the column `{name}`, a {stored}"))
                .hint("leave it out with `read_columns`")
        })
    }

    /// Fails unless the file has the column, with a type that can be read as its own without loss.
    pub fn check(&self, column: &Field) -> Result<(), Fault> {
        let Field { name, data_type: wanted } = column;
        if is_readable_as(self.find(name)?.1, wanted) {
            return Ok(());
        }
        Err(crate::file_schema::would_lose(name, &self.column_type(name)?, wanted))
    }

    /// The stored size of each row group.
    pub fn row_group_sizes(&self) -> impl Iterator<Item = u64> {
        self.metadata.metadata().row_groups().iter().map(|group| {
            let sizes = group.columns().iter().map(|chunk| chunk.compressed_size());
            sizes.map(i64::unsigned_abs).fold(0, u64::saturating_add)
        })
    }

    /// The number of rows in those of these row groups that it has.
    pub fn count_rows(&self, row_groups: Range<u64>) -> u64 {
        let rows = self.groups(row_groups).map(|(_, group)| group.num_rows().unsigned_abs());
        rows.fold(0, u64::saturating_add)
    }

    fn groups(&self, range: Range<u64>) -> impl Iterator<Item = (usize, &RowGroupMetaData)> {
        let all = self.metadata.metadata().row_groups().iter().enumerate();
        all.filter(move |(index, _)| range.contains(&(*index as u64)))
    }

    /// Reads `columns` from these row groups, after their first `skipped` rows.
    pub fn read(
        &self,
        columns: Vec<Field>,
        row_groups: Range<u64>,
        mut skipped: u64,
        limits: Limits,
    ) -> Result<ParquetReader, Fault> {
        columns.iter().try_for_each(|column| self.check(column))?;
        let (rows_before, position) = (self.count_rows(0..row_groups.start), skipped);
        // Skipping within a row group reads its pages, so whole ones are left out instead.
        let unread = self.groups(row_groups).skip_while(|(_, group)| {
            let left = skipped.checked_sub(group.num_rows().unsigned_abs());
            left.inspect(|left| skipped = *left).is_some()
        });
        let (indexes, groups): (Vec<_>, Vec<_>) = unread.unzip();
        let wanted = columns.iter().map(|column| self.root(&column.name));
        let wanted: Vec<usize> = wanted.collect::<Result<_, Fault>>()?;
        let mut roots = wanted.clone();
        roots.sort_unstable();
        roots.dedup();
        let positions = wanted.iter().map(|root| roots.partition_point(|other| other < root));
        let columns = positions.zip(columns).collect();
        let mask = ProjectionMask::roots(self.metadata.parquet_schema(), roots);
        let widest = groups.iter().map(|group| row_bytes(group, &mask)).max().unwrap_or(0);
        let batch_rows = (limits.batch_bytes / widest.max(1)).min(limits.batch_rows).max(1);
        let mut builder = ParquetRecordBatchReaderBuilder::new_with_metadata(
            self.chunks.clone(),
            self.metadata.clone(),
        );
        if skipped > 0 {
            builder = builder.with_offset(usize::try_from(skipped).unwrap_or(usize::MAX));
        }
        let builder = builder.with_row_groups(indexes).with_projection(mask);
        let batches = guarded(|| builder.with_batch_size(batch_rows).build())?;
        Ok(ParquetReader { batches, columns, rows_before, position })
    }
}

/// The size of an average row once it is decoded, as far as the footer tells.
fn row_bytes(group: &RowGroupMetaData, mask: &ProjectionMask) -> usize {
    let chunks = group.columns().iter().enumerate().filter(|(leaf, _)| mask.leaf_included(*leaf));
    let sizes = chunks.map(|(_, chunk)| {
        let decoded = chunk.unencoded_byte_array_data_bytes().unwrap_or(0);
        decoded.max(chunk.uncompressed_size()).max(chunk.num_values().saturating_mul(4))
    });
    usize::try_from(sizes.fold(0, i64::saturating_add) / group.num_rows().max(1)).unwrap_or(0)
}

/// Reads batches from a [`ParquetFile`].
pub struct ParquetReader {
    batches: ParquetRecordBatchReader,
    /// Each wanted column, with its position in the batches.
    columns: Vec<(usize, Field)>,
    /// The file's rows before the row groups that are read, and those passed within them.
    pub(super) rows_before: u64,
    pub(super) position: u64,
}

impl ParquetReader {
    /// The next batch, or `None` at the end. After an error it must not be called again.
    pub fn read(&mut self) -> Result<Option<Rows>, Fault> {
        self.next_batch()?.map(|batch| self.convert(&batch)).transpose()
    }

    pub(super) fn next_batch(&mut self) -> Result<Option<RecordBatch>, Fault> {
        let batch = guarded(|| self.batches.next().transpose())?;
        Ok(batch.inspect(|batch| self.position += batch.num_rows() as u64))
    }

    pub(super) fn convert(&self, batch: &RecordBatch) -> Result<Rows, Fault> {
        let columns = self.columns.iter().map(|(position, Field { name, data_type })| {
            let array = guarded(|| batch.columns().get(*position).ok_or("it is damaged"))?;
            convert(array, data_type).map_err(|fault| fault.context(format!("column `{name}`")))
        });
        Ok(Rows { columns: columns.collect::<Result<_, _>>()?, count: batch.num_rows() })
    }
}
