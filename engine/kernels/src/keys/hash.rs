//! Hashes with fixed seeds: a key must reach the same bucket from every task and in every run.

use arrow::array::{BinaryViewArray, MAX_INLINE_VIEW_LEN};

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
        _ => hash_long(texts.value(row)),
    };
    mix(mix(hash, view as u64), rest)
}

/// Of a string of at least eight bytes. Its last piece overlaps the one before, so no byte is read alone.
#[inline(always)]
pub(super) fn hash_long(bytes: &[u8]) -> u64 {
    let word = |bytes: &[u8], at: usize| {
        u64::from_le_bytes(bytes[at..at + 8].try_into().expect("8 bytes"))
    };
    let start = TABLE_SEED.wrapping_add((bytes.len() as u64).wrapping_mul(MULTIPLIER));
    let add = |hash, piece: &[u8]| mix_two(hash, word(piece, 0), word(piece, 8));
    let add_two = |hash, piece: &[u8; 32]| add(add(hash, &piece[..16]), &piece[16..]);
    let hash = match (bytes.first_chunk(), bytes.last_chunk()) {
        (Some(first), Some(last)) if bytes.len() <= 64 => add_two(add_two(start, first), last),
        (_, Some(last)) => add_two(bytes.as_chunks().0.iter().fold(start, add_two), last),
        _ if bytes.len() >= 16 => add(add(start, &bytes[..16]), &bytes[bytes.len() - 16..]),
        _ => mix_two(start, word(bytes, 0), word(bytes, bytes.len() - 8)),
    };
    mix(hash, 0)
}
