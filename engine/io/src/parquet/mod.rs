//! Reads Parquet, a row group at a time.

mod decode;
mod footer;
mod hybrid;
mod int96;
mod statistics;
mod thrift;

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::SchemaRef;
use bytes::{Buf, Bytes};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReaderBuilder};
use parquet::errors::ParquetError;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;
use shardframe_kernels::{batch_of, concat_batches};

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
        let metadata = footer::read(&Fetched { file: file.clone(), ranges: Vec::new() })?;
        let footer = ArrowReaderMetadata::try_new(Arc::new(metadata), Default::default())?;
        let (footer, unfit_leaves) = int96::choose_units(file, footer)?;
        let flat_leaves = flat_leaves(&footer);
        Ok(Box::new(ParquetFile { file: file.clone(), footer, unfit_leaves, flat_leaves }))
    })
}

struct ParquetFile {
    file: File,
    footer: ArrowReaderMetadata,
    /// The INT96 columns that no unit holds.
    unfit_leaves: Vec<usize>,
    /// The leaf of each column that is not nested.
    flat_leaves: Vec<Option<usize>>,
}

fn flat_leaves(footer: &ArrowReaderMetadata) -> Vec<Option<usize>> {
    let (schema, mut leaves) =
        (footer.parquet_schema(), vec![None; footer.schema().fields().len()]);
    for (leaf, column) in schema.columns().iter().enumerate() {
        let is_flat = column.path().parts().len() == 1 && column.max_rep_level() == 0;
        if let Some(place) = leaves.get_mut(schema.get_column_root_idx(leaf)).filter(|_| is_flat) {
            *place = Some(leaf);
        }
    }
    leaves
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
        let schema = Arc::new(self.schema().project(columns)?);
        let group = self.footer.metadata().row_group(row_group);
        if columns.is_empty() {
            return Ok(batch_of(schema, Vec::new(), group.num_rows() as usize)?);
        }
        let wanted = ProjectionMask::roots(self.footer.parquet_schema(), columns.iter().copied());
        if let Some(&leaf) = self.unfit_leaves.iter().find(|&&leaf| wanted.leaf_included(leaf)) {
            return Err(format!(
                "the INT96 column `{}` has nanoseconds, and times outside the years 1677 to 2262 \
                 that a timestamp of nanoseconds holds; `drop` it, or write it in microseconds",
                group.column(leaf).column_path().string()
            )
            .into());
        }
        let chunks = group.columns().iter().enumerate();
        let chunks = chunks.filter(|(leaf, _)| wanted.leaf_included(*leaf));
        let fetched = Fetched::chunks(&self.file, chunks.map(|(_, chunk)| chunk))?;
        let reader =
            ParquetRecordBatchReaderBuilder::new_with_metadata(fetched, self.footer.clone())
                .with_row_groups(vec![row_group])
                .with_projection(wanted)
                .with_batch_size(BATCH_ROWS)
                .build()?;
        let batch = concat_batches(&schema, &reader.collect::<Result<Vec<_>, _>>()?)?;
        match (group.num_rows(), batch.num_rows() as i64) {
            (counted, found) if counted != found => {
                Err(footer::miscounted(row_group, counted, found))
            }
            _ => Ok(batch),
        }
    }

    fn decode(&self, row_group: usize, column: usize, rows: Option<&[u32]>) -> Option<ArrayRef> {
        let group = self.footer.metadata().row_group(row_group);
        let (chunk, count) =
            (group.column(self.flat_leaves[column]?), u32::try_from(group.num_rows()).ok()?);
        let pages = || {
            let fetched = Arc::new(Fetched::chunks(&self.file, [chunk]).ok()?);
            SerializedPageReader::new(fetched, chunk, count as usize, None).ok()
        };
        decode::column(chunk, self.schema().field(column).data_type(), (count, rows), pages)
    }

    fn ranges(&self, column: usize) -> Option<[ArrayRef; 2]> {
        statistics::ranges(&self.footer, column, self.flat_leaves[column]?)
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
    fn chunks<'a>(
        file: &File,
        chunks: impl IntoIterator<Item = &'a ColumnChunkMetaData>,
    ) -> Result<Self, Cause> {
        let mut ranges = Vec::new();
        for (start, len) in chunks.into_iter().map(ColumnChunkMetaData::byte_range) {
            ranges.push((start, file.read(start..start.saturating_add(len))?));
        }
        ranges.sort_by_key(|(start, _)| *start);
        Ok(Self { file: file.clone(), ranges })
    }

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
