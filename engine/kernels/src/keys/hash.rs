//! Hashes with fixed seeds: a key must reach the same bucket from every task and in every run.

use std::hash::BuildHasher;

use arrow::array::{BinaryViewArray, MAX_INLINE_VIEW_LEN};
use foldhash::fast::FixedState;

/// Digits of pi. Buckets and tables start from different seeds, or the keys of one bucket would
/// crowd one corner of its table.
pub(super) const BUCKET_SEED: u64 = 0x243F_6A88_85A3_08D3;
pub(super) const TABLE_SEED: u64 = 0x1319_8A2E_0370_7344;

/// 2^64 over the golden ratio.
pub(super) const MULTIPLIER: u64 = 0x9E37_79B9_7F4A_7C15;

/// Folds a word into a hash. Both halves of the product count, so high bits matter as low ones do.
#[inline]
pub(super) fn mix(hash: u64, word: u64) -> u64 {
    mix_two(hash, word, 0)
}

/// Folds two words in with one multiplication.
#[inline]
pub(super) fn mix_two(hash: u64, first: u64, second: u64) -> u64 {
    let product = u128::from(hash ^ first) * u128::from(MULTIPLIER ^ second);
    product as u64 ^ (product >> 64) as u64
}

/// A string in two words, of which the first starts with its length. A short one is all there. Of
/// a long one there is only a hash, so equal fingerprints must be confirmed.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Fingerprint([u64; 2]);

impl Fingerprint {
    #[inline]
    pub fn of(texts: &BinaryViewArray, row: usize) -> Self {
        let view = texts.views()[row];
        let inline = Self([view as u64, (view >> 64) as u64]);
        if inline.is_exact() {
            return inline;
        }
        Self([view as u64, FixedState::with_seed(TABLE_SEED).hash_one(texts.value(row))])
    }

    #[inline]
    pub fn is_exact(self) -> bool {
        self.0[0] as u32 <= MAX_INLINE_VIEW_LEN
    }

    #[inline]
    pub fn hash(self, seed: u64) -> u64 {
        mix(mix(seed, self.0[0]), self.0[1])
    }
}
