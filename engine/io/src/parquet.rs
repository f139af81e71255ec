//! Reads Parquet, a row group at a time.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray, RecordBatch};
use arrow::compute::nullif;
use arrow::datatypes::{DataType, Float64Type, SchemaRef};
use bytes::{Buf, Bytes};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReaderBuilder};
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};
use shardframe_kernels::{cast, concat_batches};

use crate::files::{Reader, table};
use crate::manifest::Manifest;
use crate::storage::{File, find};
use crate::{Cause, Format, Location, Opened, Result};

/// Common writers' row groups fit in one batch of this size, and are then not copied again. The
/// row count in a damaged footer cannot make the reader reserve more.
const BATCH_ROWS: usize = 1 << 20;

/// The key of the manifest in a footer, and how the writer's name starts.
pub(crate) const WRITER: &str = "shardframe";

/// Reads the footers.
pub fn read_parquet(location: &Location) -> Result<Opened> {
    table((Format::Parquet, location), find(location, Format::Parquet)?, (), |(), file| {
        let whole = Fetched { file: file.clone(), ranges: Vec::new() };
        let footer = ArrowReaderMetadata::load(&whole, Default::default())?;
        Ok(Box::new(ParquetFile { file: file.clone(), footer }))
    })
}

struct ParquetFile {
    file: File,
    footer: ArrowReaderMetadata,
}

impl Reader for ParquetFile {
    fn schema(&self) -> &SchemaRef {
        self.footer.schema()
    }

    fn blocks(&self) -> usize {
        self.footer.metadata().num_row_groups()
    }

    fn rows(&self) -> u64 {
        self.footer.metadata().file_metadata().num_rows().unsigned_abs()
    }

    fn read(&self, row_group: usize, columns: &[usize]) -> Result<RecordBatch, Cause> {
        let wanted = ProjectionMask::roots(self.footer.parquet_schema(), columns.iter().copied());
        let chunks = self.footer.metadata().row_group(row_group).columns().iter().enumerate();
        let ranges = chunks.filter(|(leaf, _)| wanted.leaf_included(*leaf)).map(|(_, chunk)| {
            let (start, len) = chunk.byte_range();
            Ok::<_, Cause>((start, self.file.read(start..start.saturating_add(len))?))
        });
        let mut ranges = ranges.collect::<Result<Vec<_>, _>>()?;
        ranges.sort_by_key(|(start, _)| *start);
        let fetched = Fetched { file: self.file.clone(), ranges };
        let reader =
            ParquetRecordBatchReaderBuilder::new_with_metadata(fetched, self.footer.clone())
                .with_row_groups(vec![row_group])
                .with_projection(wanted)
                .with_batch_size(BATCH_ROWS)
                .build()?;
        let schema = Arc::new(self.schema().project(columns)?);
        Ok(concat_batches(&schema, &reader.collect::<Result<Vec<_>, _>>()?)?)
    }

    fn ranges(&self, column: usize) -> Option<[ArrayRef; 2]> {
        let (name, metadata) = (self.schema().field(column).name(), self.footer.metadata());
        let statistics =
            StatisticsConverter::try_new(name, self.schema(), self.footer.parquet_schema()).ok()?;
        let statistics =
            statistics.with_column_orders(metadata.file_metadata().column_orders().map(|o| &o[..]));
        let groups = metadata.row_groups();
        let (min, max) =
            (statistics.row_group_mins(groups).ok()?, statistics.row_group_maxes(groups).ok()?);
        if !min.data_type().is_floating() {
            return Some([min, max]);
        }
        // NaN is the largest value, and writers leave it out. Old ones let it spoil both ends.
        let counts = statistics.row_group_nan_counts(groups).ok()?;
        let may_have_nan: BooleanArray =
            counts.iter().map(|count| Some(count != Some(0))).collect();
        let floats = cast(&min, &DataType::Float64).ok()?;
        let is_spoilt = BooleanArray::from_unary(floats.as_primitive::<Float64Type>(), f64::is_nan);
        Some([nullif(&min, &is_spoilt).ok()?, nullif(&max, &may_have_nan).ok()?])
    }

    fn manifest(&self) -> Result<Option<Manifest>, Cause> {
        // Other programs copy the footer's entries, even when they have changed the rows.
        let file = self.footer.metadata().file_metadata();
        let entries = file
            .key_value_metadata()
            .filter(|_| file.created_by().is_some_and(|by| by.starts_with(WRITER)));
        let json = entries
            .into_iter()
            .flatten()
            .find(|entry| entry.key == WRITER)
            .and_then(|e| e.value.as_ref());
        json.map(|json| Manifest::parse(json.as_bytes())).transpose()
    }
}

/// A file of which some ranges are already here, each from one request.
struct Fetched {
    file: File,
    /// By where they start.
    ranges: Vec<(u64, Bytes)>,
}

impl Fetched {
    fn held_from(&self, start: u64) -> Option<Bytes> {
        let (from, bytes) =
            self.ranges[..self.ranges.partition_point(|(from, _)| *from <= start)].last()?;
        (start - from < bytes.len() as u64).then(|| bytes.slice((start - from) as usize..))
    }
}

impl Length for Fetched {
    fn len(&self) -> u64 {
        self.file.size
    }
}

impl ChunkReader for Fetched {
    type T = bytes::buf::Reader<Bytes>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        let rest = || self.file.read(start..self.file.size).map_err(ParquetError::External);
        Ok(self.held_from(start).map_or_else(rest, Ok)?.reader())
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        match self.held_from(start).filter(|held| held.len() >= length) {
            Some(held) => Ok(held.slice(..length)),
            None => self
                .file
                .read(start..start.saturating_add(length as u64))
                .map_err(ParquetError::External),
        }
    }
}
