//! Reads partitions, wherever their rows are.

use std::ops::Range;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use shardframe_graph::{TaskError, Value};
use shardframe_kernels::{bytes_of, concat_batches};

use super::Stored;

/// A partition in several batches, which may be on disk.
pub(crate) struct Chunks(pub Vec<Stored>);

/// Some rows whose size is known before they are read.
#[derive(Clone)]
pub(crate) enum Piece<'a> {
    Batch(&'a RecordBatch),
    /// With the positions of some buckets among its filled ones.
    Stored(&'a Stored, Range<usize>),
}

impl Piece<'_> {
    pub fn rows(&self) -> usize {
        match self {
            Self::Batch(batch) => batch.num_rows(),
            Self::Stored(stored, filled) => stored.rows(filled),
        }
    }

    pub fn bytes(&self) -> usize {
        match self {
            Self::Batch(batch) => bytes_of(batch.columns()),
            Self::Stored(stored, filled) => stored.bytes(filled),
        }
    }

    pub fn read(&self) -> Result<RecordBatch, TaskError> {
        match self {
            Self::Batch(batch) => Ok((*batch).clone()),
            Self::Stored(stored, filled) => stored.read(filled),
        }
    }
}

/// The rows of a partition, in order.
pub(crate) fn pieces_of(partition: &Value) -> Result<Vec<Piece<'_>>, TaskError> {
    Ok(match partition.get::<Chunks>() {
        Ok(chunks) => chunks.0.iter().filter_map(|chunk| chunk.piece(0..1)).collect(),
        Err(_) => vec![Piece::Batch(partition.get()?)],
    })
}

/// The rows of `pieces` as one batch.
pub(crate) fn read_all(schema: &SchemaRef, pieces: &[Piece]) -> Result<RecordBatch, TaskError> {
    match pieces {
        [only] => only.read(),
        _ => {
            let batches = pieces.iter().map(Piece::read).collect::<Result<Vec<_>, _>>()?;
            Ok(concat_batches(schema, &batches)?)
        }
    }
}

/// A partition as one batch.
pub(crate) fn whole(schema: &SchemaRef, partition: &Value) -> Result<RecordBatch, TaskError> {
    read_all(schema, &pieces_of(partition)?)
}

/// Cuts `items` into runs of at most `limit` bytes, or of one item that is larger than that.
/// There is always a run.
pub(crate) fn runs(
    items: Range<usize>,
    limit: usize,
    bytes: impl Fn(usize) -> usize,
) -> Vec<Range<usize>> {
    let (mut runs, mut start, mut sum) = (Vec::new(), items.start, 0usize);
    for item in items.clone().filter(|_| limit < usize::MAX) {
        let bytes = bytes(item);
        if sum > 0 && sum.saturating_add(bytes) > limit {
            runs.push(start..item);
            (start, sum) = (item, 0);
        }
        sum += bytes;
    }
    runs.push(start..items.end);
    runs
}
