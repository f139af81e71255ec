//! A stable sort of any number of rows within one task.
//!
//! Rows that do not fit are cut into ranges of keys, until each range does. A key that is common
//! enough gets a bucket of its own, which needs no sorting.

use arrow::array::{ArrayRef, RecordBatch, UInt32Array};
use arrow::datatypes::SchemaRef;
use shardframe_kernels::{Sample, SortKey, SortOrder};
use shardframe_morsels as morsels;

use super::{Buckets, Partitioner, Piece, Result, Store, bytes_in, read_all, rows_in};

/// With this many samples, a range is rarely more than half as large again as it should be.
const SAMPLES_PER_RANGE: usize = 64;

/// The most ranges that one round makes.
const MAX_RANGES: usize = 256;

/// Is given the next rows, and their order unless they are in it.
pub(crate) type Visit<'a> = dyn FnMut(&RecordBatch, Option<&UInt32Array>) -> Result + 'a;

pub(crate) struct Sorter<'a> {
    pub schema: &'a SchemaRef,
    pub order: &'a SortOrder,
    /// Positions in the schema.
    pub keys: Vec<usize>,
}

impl Sorter<'_> {
    /// How many keys to draw for so many ranges.
    pub fn samples_for(ranges: f64) -> usize {
        (ranges * SAMPLES_PER_RANGE as f64) as usize
    }

    pub fn keys_of(&self, batch: &RecordBatch) -> Vec<ArrayRef> {
        self.keys.iter().map(|&key| batch.column(key).clone()).collect()
    }

    /// A sample of each of these sizes. It is the same however the rows are cut.
    pub fn sample<const N: usize>(
        &self,
        pieces: &[Piece],
        sizes: [usize; N],
    ) -> Result<[Sample; N]> {
        let (rows, mut before, mut samples) =
            (rows_in(pieces), 0, sizes.map(|_| Sample::default()));
        for piece in pieces {
            let keys = self.keys_of(&piece.read()?);
            for (sample, size) in samples.iter_mut().zip(sizes) {
                self.order.sample(&keys, (before, rows), size, sample)?;
            }
            before += piece.rows();
        }
        Ok(samples)
    }

    /// The odd buckets hold the rows that equal one of the `splitters`, and the even ones lie between.
    pub fn partitioner<'a>(self, splitters: &'a [SortKey]) -> Partitioner<'a>
    where
        Self: 'a,
    {
        Partitioner::new(2 * splitters.len() + 1, move |batch| {
            Ok(self.order.bucket(&self.keys_of(batch), splitters)?)
        })
    }

    /// Cuts rows into about so many ranges, and gives the number of buckets that they take.
    pub fn ranges(
        &self,
        store: &Store,
        pieces: &[Piece],
        count: usize,
    ) -> Result<(Buckets, usize)> {
        let samples = self.sample(pieces, [Self::samples_for(count as f64)])?;
        let mut splitters = Sample::quantiles(samples.iter(), count);
        splitters.dedup();
        let to = Self { keys: self.keys.clone(), ..*self }.partitioner(&splitters);
        Ok((store.shuffle(pieces, &to)?, to.count))
    }

    /// Hands over the rows of one bucket of a [`partitioner`](Self::partitioner), in order.
    pub fn bucket(
        &self,
        store: &Store,
        (at, pieces): (usize, &[Piece]),
        visit: &mut Visit,
    ) -> Result {
        match at % 2 {
            1 => pieces.iter().try_for_each(|piece| visit(&piece.read()?, None)),
            _ => self.sort(store, pieces, visit),
        }
    }

    /// Hands over all rows, in order.
    pub fn sort(&self, store: &Store, pieces: &[Piece], visit: &mut Visit) -> Result {
        let bytes = bytes_in(pieces);
        if pieces.is_empty() {
            return Ok(());
        }
        if bytes <= store.work_bytes || rows_in(pieces) == 1 {
            let batch = read_all(self.schema, pieces)?;
            return visit(&batch, Some(&self.order.sort(&self.keys_of(&batch))?));
        }
        let count = bytes.div_ceil(store.work_bytes.div_ceil(2)).min(MAX_RANGES);
        let (ranges, count) = self.ranges(store, pieces, count)?;
        let buckets = ranges.pieces(0..count);
        buckets.iter().enumerate().try_for_each(|(at, rows)| self.bucket(store, (at, rows), visit))
    }

    pub fn is_sorted(&self, store: &Store, pieces: &[Piece]) -> Result<bool> {
        let ends = morsels::try_map(store.cut(pieces).concat(), |piece| -> Result<_> {
            let batch = piece.read()?;
            if self.order.first_unsorted(&self.keys_of(&batch))?.is_some() {
                return Ok(None);
            }
            let key = |row| self.order.encode(&self.keys_of(&batch.slice(row, 1)));
            Ok(Some([key(0)?, key(batch.num_rows() - 1)?]))
        })?;
        Ok(ends.iter().all(Option::is_some) && ends.iter().flatten().flatten().is_sorted())
    }
}
