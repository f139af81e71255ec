//! A set of integer keys, as a bit for each.
//!
//! Keys that lie close together each have a bit of their own. Others share bits by hash, so the set may
//! then claim a key that it lacks. It never misses one.

use std::sync::atomic::AtomicU32;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::{max, min};
use arrow::datatypes::{DataType, Int64Type};
use shardframe_morsels::{self as morsels, MORSEL_ROWS};

use crate::Result;
use crate::atomics::{from_atomics, set_bits, zeroed_atomics};
use crate::masks::bits_of;
use crate::types::cast;

/// By hash, about one absent key in so many is claimed.
const BITS_PER_KEY: u64 = 32;

/// So many bits are cheap to clear, however few keys there are.
const ALWAYS_EXACT_BITS: u64 = 1 << 25;

/// 2^64 over the golden ratio, which spreads neighbouring keys over the high bits.
const SPREAD: u64 = 0x9e37_79b9_7f4a_7c15;

/// The keys of one side of a join.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct KeySet {
    min: i64,
    span: u64,
    /// With a hash, the bits of it that are dropped.
    shift: Option<u32>,
    words: Vec<u32>,
    count: u64,
}

/// The smallest and the largest of some keys, and their number.
#[derive(Clone, Copy, Default)]
pub struct KeyRange {
    ends: Option<(i64, i64)>,
    rows: u64,
}

impl KeyRange {
    /// Of integers or times.
    pub fn of(keys: &ArrayRef) -> Result<Self> {
        let keys = integers(keys)?;
        Ok(Self { ends: min(&keys).zip(max(&keys)), rows: keys.len() as u64 })
    }

    /// That of the keys of both.
    pub fn and(self, other: Self) -> Self {
        let ends = self.ends.into_iter().chain(other.ends);
        Self {
            ends: ends.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))),
            rows: self.rows + other.rows,
        }
    }
}

/// A set to which several threads can add keys.
pub struct KeySetBuilder {
    empty: KeySet,
    words: Vec<AtomicU32>,
}

impl KeySetBuilder {
    /// For keys within `range`. It takes about `bytes` at most, and claims more keys if that is tight.
    pub fn new(range: KeyRange, bytes: usize) -> Self {
        let (min, max) = range.ends.unwrap_or_default();
        let (span, most) = (max.abs_diff(min), (bytes as u64).saturating_mul(4).max(64));
        let hashed_bits = (range.rows.max(2) * BITS_PER_KEY).min(most).next_power_of_two();
        let is_exact = span < hashed_bits.max(ALWAYS_EXACT_BITS.min(most));
        let words =
            zeroed_atomics(if is_exact { span / 32 + 1 } else { hashed_bits / 32 } as usize);
        let shift = (!is_exact).then(|| u64::BITS - hashed_bits.ilog2());
        Self { empty: KeySet { min, span, shift, words: Vec::new(), count: 0 }, words }
    }

    /// Nulls are left out.
    pub fn add(&self, keys: &ArrayRef) -> Result<()> {
        let (keys, set) = (integers(keys)?, &self.empty);
        set_bits(&self.words, keys.iter().flatten().map(|key| set.bit_of(key.abs_diff(set.min))));
        Ok(())
    }

    /// The set of all that were added.
    pub fn finish(self) -> KeySet {
        let words = from_atomics(self.words);
        let count = |words: &[u32]| words.iter().map(|it| u64::from(it.count_ones())).sum::<u64>();
        let count = morsels::map(words.chunks(MORSEL_ROWS), count).into_iter().sum();
        KeySet { words, count, ..self.empty }
    }
}

impl KeySet {
    /// About the number of distinct keys.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// False for null.
    pub fn may_contain(&self, keys: &ArrayRef) -> Result<BooleanBuffer> {
        let keys = integers(keys)?;
        let found = bits_of(keys.values(), |key| {
            let distance = key.wrapping_sub(self.min).cast_unsigned();
            let bit = self.bit_of(distance.min(self.span));
            (self.words[bit / 32] >> (bit % 32) & 1 == 1) & (distance <= self.span)
        });
        Ok(keys.nulls().map_or(found.clone(), |nulls| &found & nulls.inner()))
    }

    #[inline]
    fn bit_of(&self, distance: u64) -> usize {
        self.shift.map_or(distance, |shift| distance.wrapping_mul(SPREAD) >> shift) as usize
    }
}

fn integers(keys: &ArrayRef) -> Result<Int64Array> {
    Ok(cast(keys, &DataType::Int64)?.as_primitive::<Int64Type>().clone())
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::positions_of;

    #[test]
    fn no_key_is_missed_and_few_others_are_claimed() {
        let mut rng = fastrand::Rng::with_seed(1);
        for (range, most_claimed) in [(-5000..=5000, 0), (i64::MIN..=i64::MAX, 100)] {
            let mut draw = || {
                Int64Array::from_iter(
                    (0..999).map(|_| Some(rng.i64(range.clone())).filter(|_| rng.u8(..) > 9)),
                )
            };
            let (held, others) = (draw(), draw());
            let keys: ArrayRef = Arc::new(held.clone());
            let set = KeySetBuilder::new(KeyRange::of(&keys).unwrap(), usize::MAX);
            set.add(&keys).unwrap();
            let set = set.finish();
            let found = |keys: &Int64Array| {
                positions_of(&set.may_contain(&(Arc::new(keys.clone()) as _)).unwrap())
            };
            assert!(
                found(&held).values().iter().copied().eq(held
                    .nulls()
                    .unwrap()
                    .inner()
                    .set_indices_u32())
            );
            let is_claimed =
                |row: &&u32| !held.iter().any(|key| key == Some(others.value(**row as usize)));
            assert!(found(&others).values().iter().filter(is_claimed).count() <= most_claimed);
        }
    }
}
