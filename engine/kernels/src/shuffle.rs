//! Sorts rows into buckets, keeping their order within each.

use arrow::array::UInt32Array;

use crate::keys::rehash;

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
        let starts = bin_starts(buckets.clone(), count);
        let mut next = starts.clone();
        let mut order = vec![0; starts[count]];
        for (row, bucket) in buckets.enumerate() {
            order[next[bucket]] = row as u32;
            next[bucket] += 1;
        }
        Self { order: order.into(), starts }
    }

    /// Into `count` buckets. With a multiple of that, each bucket would be cut into neighbours.
    pub fn by_hash(hashes: &[u64], count: usize) -> Self {
        Self::new(hashes.iter().map(|&hash| bucket_of(hash, count)), count)
    }

    /// Cuts one bucket into `count` more, in another way at each `level`. The rows that are `apart`
    /// go to one after those.
    pub fn by_rehash(hashes: &[u64], apart: &[bool], level: u32, count: usize) -> Self {
        let bucket = |(&hash, &is_apart): (&u64, &bool)| match is_apart {
            true => count,
            false => bucket_of(rehash(hash, level), count),
        };
        Self::new(hashes.iter().zip(apart).map(bucket), count + 1)
    }
}

#[inline]
fn bucket_of(hash: u64, count: usize) -> usize {
    (((hash >> 32) * count as u64) >> 32) as usize
}

pub(crate) fn bin_starts(bins: impl Iterator<Item = usize>, bin_count: usize) -> Vec<usize> {
    let mut starts = vec![0; bin_count + 1];
    bins.for_each(|bin| starts[bin + 1] += 1);
    for bin in 0..bin_count {
        starts[bin + 1] += starts[bin];
    }
    starts
}
