//! Reads partitions, wherever their rows are.

use std::borrow::Cow;
use std::ops::Range;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use shardframe_graph::{Extent, Value};
use shardframe_kernels::{bytes_of, concat_batches};

use super::ipc::Encoded;
use super::{Result, Stored};
use crate::logical::share;

/// A partition in several batches, which may be on disk.
pub(crate) struct Chunks(pub Vec<Stored>);

/// Some rows whose size is known before they are read.
#[derive(Clone)]
pub(crate) struct Piece<'a> {
    place: Place<'a>,
    rows: Range<usize>,
    /// None if it has not been measured.
    row_bytes: Option<f64>,
}

#[derive(Clone, Copy)]
enum Place<'a> {
    Memory(&'a RecordBatch),
    /// With the position of a bucket.
    Disk((&'a Extent, &'a Encoded, usize)),
}

impl<'a> From<&'a RecordBatch> for Piece<'a> {
    fn from(batch: &'a RecordBatch) -> Self {
        Self { place: Place::Memory(batch), rows: 0..batch.num_rows(), row_bytes: None }
    }
}

impl<'a> Piece<'a> {
    pub(super) fn in_memory(batch: &'a RecordBatch, rows: Range<usize>, row_bytes: f64) -> Self {
        Self { place: Place::Memory(batch), rows, row_bytes: Some(row_bytes) }
    }

    pub(super) fn on_disk(
        at: (&'a Extent, &'a Encoded, usize),
        rows: usize,
        row_bytes: f64,
    ) -> Self {
        Self { place: Place::Disk(at), rows: 0..rows, row_bytes: Some(row_bytes) }
    }

    pub fn rows(&self) -> usize {
        self.rows.len()
    }

    pub fn bytes(&self) -> usize {
        match (self.row_bytes, self.place) {
            (None, Place::Memory(batch)) => bytes_of(sliced(batch, &self.rows).columns()),
            (row_bytes, _) => (row_bytes.unwrap_or(0.0) * self.rows() as f64).ceil() as usize,
        }
    }

    pub fn slice(&self, rows: Range<usize>) -> Self {
        Self { rows: self.rows.start + rows.start..self.rows.start + rows.end, ..self.clone() }
    }

    /// A batch, and which of its rows these are. It costs less than a slice.
    pub fn locate(&self) -> Result<(Cow<'a, RecordBatch>, Range<usize>)> {
        let batch = match self.place {
            Place::Memory(batch) => Cow::Borrowed(batch),
            Place::Disk((extent, encoded, at)) => Cow::Owned(encoded.read(extent, at)?),
        };
        Ok((batch, self.rows.clone()))
    }

    pub fn read(&self) -> Result<RecordBatch> {
        self.locate().map(|(batch, rows)| sliced(&batch, &rows))
    }
}

fn sliced(batch: &RecordBatch, rows: &Range<usize>) -> RecordBatch {
    if rows.len() == batch.num_rows() { batch.clone() } else { batch.slice(rows.start, rows.len()) }
}

/// The rows of a partition, in order. No piece is empty.
pub(crate) fn pieces_of(partition: &Value) -> Result<Vec<Piece<'_>>> {
    Ok(match partition.is::<Chunks>() {
        true => partition.get::<Chunks>()?.0.iter().filter_map(Stored::piece).collect(),
        false => Vec::from_iter(Some(Piece::from(partition.get()?)).filter(|it| it.rows() > 0)),
    })
}

pub(crate) fn pieces_of_all(partitions: &[Value]) -> Result<Vec<Piece<'_>>> {
    Ok(partitions.iter().map(pieces_of).collect::<Result<Vec<_>>>()?.concat())
}

pub(crate) fn rows_in(pieces: &[Piece]) -> usize {
    pieces.iter().map(Piece::rows).sum()
}

pub(crate) fn bytes_in(pieces: &[Piece]) -> usize {
    pieces.iter().map(Piece::bytes).sum()
}

/// The rows of `pieces` as one batch.
pub(crate) fn read_all(schema: &SchemaRef, pieces: &[Piece]) -> Result<RecordBatch> {
    if pieces.is_empty() {
        Ok(RecordBatch::new_empty(schema.clone()))
    } else {
        read_together(pieces)
    }
}

/// The same for pieces of which there is at least one.
pub(crate) fn read_together(pieces: &[Piece]) -> Result<RecordBatch> {
    let mut batches = pieces.iter().map(Piece::read).collect::<Result<Vec<_>>>()?;
    Ok(if batches.len() == 1 {
        batches.remove(0)
    } else {
        concat_batches(batches[0].schema_ref(), &batches)?
    })
}

/// A partition as one batch.
pub(crate) fn whole(schema: &SchemaRef, partition: &Value) -> Result<RecordBatch> {
    read_all(schema, &pieces_of(partition)?)
}

/// Some of the rows of `pieces`, by their positions among all.
pub(crate) fn within<'a>(pieces: &[Piece<'a>], rows: Range<usize>) -> Vec<Piece<'a>> {
    let mut before = 0;
    let slices = pieces.iter().map(|piece| {
        let own = |row: usize| row.saturating_sub(before).min(piece.rows());
        let slice = piece.slice(own(rows.start)..own(rows.end));
        before += piece.rows();
        slice
    });
    slices.filter(|slice| slice.rows() > 0).collect()
}

/// The rows of `pieces` in so many equal parts, however they were cut before.
pub(crate) fn cut<'a>(pieces: &[Piece<'a>], parts: usize) -> Vec<Vec<Piece<'a>>> {
    let (total, mut rest, mut taken) = (rows_in(pieces), pieces, 0);
    let part = |part| {
        let (mut missing, mut own) = (share(total, parts, part).len(), Vec::new());
        while missing > 0 {
            let rows = missing.min(rest[0].rows() - taken);
            own.push(rest[0].slice(taken..taken + rows));
            (missing, taken) = (missing - rows, taken + rows);
            if taken == rest[0].rows() {
                (rest, taken) = (&rest[1..], 0);
            }
        }
        own
    };
    (0..parts).map(part).collect()
}

/// Each morsel with the position of its first row.
pub(crate) fn with_starts<'a>(morsels: &'a [Vec<Piece<'a>>]) -> Vec<(usize, &'a [Piece<'a>])> {
    let start = |next: &mut usize, pieces: &'a Vec<Piece<'a>>| {
        Some((std::mem::replace(next, *next + rows_in(pieces)), &pieces[..]))
    };
    morsels.iter().scan(0, start).collect()
}

/// Cuts `items` into runs of at most `limit` in size, or of one item that is larger than that.
/// There is always a run.
pub(crate) fn runs(
    items: Range<usize>,
    limit: usize,
    size: impl Fn(usize) -> usize,
) -> Vec<Range<usize>> {
    let (mut runs, mut start, mut sum) = (Vec::new(), items.start, 0usize);
    for item in items.clone() {
        let size = size(item);
        if sum > 0 && size > 0 && sum.saturating_add(size) > limit {
            runs.push(start..item);
            (start, sum) = (item, 0);
        }
        sum = sum.saturating_add(size);
    }
    runs.push(start..items.end);
    runs
}
