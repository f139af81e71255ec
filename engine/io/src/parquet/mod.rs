//! Reads Parquet, a row group at a time.

mod decode;
mod fetch;
mod footer;
mod hybrid;
mod int96;
mod statistics;
mod thrift;

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::SchemaRef;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ParquetRecordBatchReaderBuilder, RowSelectionPolicy,
};
use parquet::file::serialized_reader::SerializedPageReader;
use shardframe_kernels::{batch_of, concat_batches};

pub(crate) use fetch::ChunkCache;
use fetch::Fetched;

use crate::files::{Part, Reader, table};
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
        let metadata = footer::read(&Fetched::nothing_of(file))?;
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
        self.read_part(row_group, columns, None)
    }

    fn read_part(
        &self,
        row_group: usize,
        columns: &[usize],
        part: Option<Part>,
    ) -> Result<RecordBatch, Cause> {
        let schema = Arc::new(self.schema().project(columns)?);
        let group = self.footer.metadata().row_group(row_group);
        let (rows, cache) = part.map(|Part { rows, cache }| (rows, cache)).unzip();
        let expected = rows.as_ref().map_or(group.num_rows(), |rows| rows.len() as i64);
        if columns.is_empty() {
            return Ok(batch_of(schema, Vec::new(), expected as usize)?);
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
        let fetched = Fetched::chunks((&self.file, cache), chunks.map(|(_, chunk)| chunk))?;
        let mut reader =
            ParquetRecordBatchReaderBuilder::new_with_metadata(fetched, self.footer.clone())
                .with_row_groups(vec![row_group])
                .with_projection(wanted)
                .with_batch_size(BATCH_ROWS);
        let skipped = rows.as_ref().map_or(0, |rows| rows.start);
        if let Some(rows) = rows {
            // The other policy would decode the rows that are skipped.
            reader = reader.with_row_selection_policy(RowSelectionPolicy::Selectors);
            reader = reader.with_offset(rows.start).with_limit(rows.len());
        }
        let batch = concat_batches(&schema, &reader.build()?.collect::<Result<Vec<_>, _>>()?)?;
        match batch.num_rows() as i64 {
            found if found != expected => {
                Err(footer::miscounted(row_group, group.num_rows(), skipped as i64 + found))
            }
            _ => Ok(batch),
        }
    }

    fn decode(
        &self,
        row_group: usize,
        column: usize,
        rows: Option<&[u32]>,
        cache: Option<&ChunkCache>,
    ) -> Option<ArrayRef> {
        let group = self.footer.metadata().row_group(row_group);
        let (chunk, count) =
            (group.column(self.flat_leaves[column]?), u32::try_from(group.num_rows()).ok()?);
        let pages = || {
            let fetched = Arc::new(Fetched::chunks((&self.file, cache), [chunk]).ok()?);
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
