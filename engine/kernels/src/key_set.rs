//! A set of integer keys, as a bit for each.
//!
//! Keys that lie close together each have a bit of their own. Others share bits by hash, so the set may
//! then claim a key that it lacks. It never misses one.

use arrow::array::{Array, ArrayRef, AsArray, Int64Array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::{max, min};
use arrow::datatypes::{DataType, Int64Type};

use crate::Result;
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
    words: Vec<u64>,
    count: u64,
}

impl KeySet {
    /// Of integers or times. Nulls are left out.
    pub fn of(chunks: &[ArrayRef]) -> Result<Self> {
        let chunks = chunks.iter().map(integers).collect::<Result<Vec<_>>>()?;
        let min = chunks.iter().filter_map(min).min().unwrap_or(0);
        let span = chunks.iter().filter_map(max).max().unwrap_or(0).abs_diff(min);
        let rows: u64 = chunks.iter().map(|chunk| chunk.len() as u64).sum();
        let hashed_bits = (rows.max(2) * BITS_PER_KEY).next_power_of_two();
        let is_exact = span < hashed_bits.max(ALWAYS_EXACT_BITS);
        let words = vec![0; if is_exact { span / 64 + 1 } else { hashed_bits / 64 } as usize];
        let shift = (!is_exact).then(|| u64::BITS - hashed_bits.ilog2());
        let mut set = Self { min, span, shift, words, count: 0 };
        for key in chunks.iter().flatten().flatten() {
            let bit = set.bit_of(key.abs_diff(min));
            let (word, mask) = (&mut set.words[bit / 64], 1 << (bit % 64));
            set.count += u64::from(*word & mask == 0);
            *word |= mask;
        }
        Ok(set)
    }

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
            (self.words[bit / 64] >> (bit % 64) & 1 == 1) & (distance <= self.span)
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
            let set = KeySet::of(&[Arc::new(held.clone())]).unwrap();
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
