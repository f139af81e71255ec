//! Hashes with fixed seeds: a key must reach the same bucket from every task and in every run.

use std::hash::{BuildHasher, Hasher};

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

/// Another hash of the same key, for each level.
#[inline]
pub(crate) fn rehash(hash: u64, level: u32) -> u64 {
    mix(mix(TABLE_SEED, level.into()), hash).wrapping_mul(MULTIPLIER)
}

/// Folds two words in with one multiplication.
#[inline]
pub(super) fn mix_two(hash: u64, first: u64, second: u64) -> u64 {
    let product = u128::from(hash ^ first) * u128::from(MULTIPLIER ^ second);
    product as u64 ^ (product >> 64) as u64
}

/// Folds a string in. A short one is all in its view.
#[inline]
pub(super) fn mix_text(hash: u64, texts: &BinaryViewArray, row: usize) -> u64 {
    let view = texts.views()[row];
    let rest = match view as u32 {
        ..=MAX_INLINE_VIEW_LEN => (view >> 64) as u64,
        _ => hash_bytes(&FixedState::with_seed(BUCKET_SEED), texts.value(row)),
    };
    mix(mix(hash, view as u64), rest)
}

#[inline]
pub(super) fn hash_bytes(hasher: &impl BuildHasher, bytes: &[u8]) -> u64 {
    let mut hasher = hasher.build_hasher();
    hasher.write(bytes);
    hasher.finish()
}
