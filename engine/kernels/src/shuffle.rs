//! Sorts rows into buckets by the hash of their key, keeping their order within each.
//!
//! Equal keys meet in one bucket, and a bucket is small enough to be grouped within the cache.

use std::ops::Range;

use arrow::array::{ArrayRef, RecordBatch, UInt32Array};
use arrow::compute::take;

use crate::Result;
use crate::keys::{KeyLayout, PackedKeys};

/// The number of buckets. A task that reads a shuffle takes a range of them.
pub const BUCKETS: usize = 1 << BUCKET_BITS;
const BUCKET_BITS: u32 = 8;

/// Rows are reordered a chunk at a time, so that the column being read stays in the cache. It
/// also bounds the memory that casts take, however large a partition is.
const CHUNK_ROWS: usize = 1 << 17;

pub(crate) fn chunks(batch: &RecordBatch) -> impl Iterator<Item = RecordBatch> {
    let rows = batch.num_rows();
    (0..rows).step_by(CHUNK_ROWS).map(move |start| batch.slice(start, CHUNK_ROWS.min(rows - start)))
}

/// Some rows, in the order of their buckets.
pub struct Shuffled {
    pub(crate) keys: PackedKeys,
    pub(crate) columns: Vec<ArrayRef>,
    starts: Vec<usize>,
}

impl Shuffled {
    pub(crate) fn new(keys: &PackedKeys, columns: &[ArrayRef]) -> Result<Self> {
        let hashes = keys.hashes();
        let buckets = hashes.iter().map(|hash| (hash >> (u64::BITS - BUCKET_BITS)) as usize);
        let (order, starts) = counting_sort(buckets, BUCKETS);
        let columns = columns.iter().map(|column| take(column, &order, None));
        Ok(Self { keys: keys.take(&order)?, columns: columns.collect::<Result<_, _>>()?, starts })
    }

    /// The packed keys and then the other columns, and where each bucket starts and the last ends.
    pub fn into_columns(self) -> (Vec<ArrayRef>, Vec<usize>) {
        (self.keys.into_columns().chain(self.columns).collect(), self.starts)
    }

    /// The rows of one bucket, from what [`into_columns`](Self::into_columns) gave for it.
    pub fn of_bucket(layout: &KeyLayout, bucket: usize, columns: &[ArrayRef]) -> Self {
        let (keys, rest) = PackedKeys::split_from(layout, columns);
        let starts = (0..=BUCKETS).map(|at| if at > bucket { keys.len() } else { 0 }).collect();
        Self { keys, columns: rest.to_vec(), starts }
    }

    pub(crate) fn rows_of(&self, bucket: usize) -> Range<usize> {
        self.starts[bucket]..self.starts[bucket + 1]
    }
}

/// An order of some rows in which each bucket is one run.
pub struct Bucketed {
    /// The positions of the rows, which keep their order within each bucket.
    pub order: UInt32Array,
    /// Where each bucket starts, and the last one ends.
    pub starts: Vec<usize>,
}

impl Bucketed {
    /// From the bucket of each row, which is below `count`.
    pub fn new(buckets: impl Iterator<Item = usize> + Clone, count: usize) -> Self {
        let (order, starts) = counting_sort(buckets, count);
        Self { order, starts }
    }

    /// By the hash of the `keys`, into `count` buckets.
    pub fn by_hash(layout: &KeyLayout, keys: &[ArrayRef], count: usize) -> Result<Self> {
        Ok(Self::of_keys(&layout.pack(keys)?, count))
    }

    /// By the low bits of the hash. A reader may then sort its own into buckets by the high ones.
    pub(crate) fn of_keys(keys: &PackedKeys, count: usize) -> Self {
        let bucket = |hash: &u64| ((u64::from(*hash as u32) * count as u64) >> 32) as usize;
        Self::new(keys.hashes().iter().map(bucket), count)
    }
}

/// The stable order of rows by their `bins`, and where each bin starts and the last one ends.
pub(crate) fn counting_sort(
    bins: impl Iterator<Item = usize> + Clone,
    bin_count: usize,
) -> (UInt32Array, Vec<usize>) {
    let starts = bin_starts(bins.clone(), bin_count);
    let mut next = starts.clone();
    let mut order = vec![0; starts[bin_count]];
    for (row, bin) in bins.enumerate() {
        order[next[bin]] = row as u32;
        next[bin] += 1;
    }
    (order.into(), starts)
}

pub(crate) fn bin_starts(bins: impl Iterator<Item = usize>, bin_count: usize) -> Vec<usize> {
    let mut starts = vec![0; bin_count + 1];
    bins.for_each(|bin| starts[bin + 1] += 1);
    for bin in 0..bin_count {
        starts[bin + 1] += starts[bin];
    }
    starts
}
