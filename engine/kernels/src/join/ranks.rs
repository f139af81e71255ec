//! Numbers integer keys that have gaps by their rank, which takes two bits for each possible key.

use shardframe_morsels::{self as morsels, MORSEL_ROWS};

use crate::atomics::{from_atomics, set_bits, zeroed_atomics};

/// For 32 possible keys: how many keys come before them, and which of them are there.
type Block = [u32; 2];

/// Keys are given as their slots in an array, where 0 is none.
pub(super) struct Ranks(Vec<Block>);

impl Ranks {
    /// With one more than the highest rank. Every slot is below `end`.
    pub fn of(slots: &[u32], end: usize) -> (Self, usize) {
        let (words, mut next) = (zeroed_atomics(end.div_ceil(32)), 1);
        morsels::map(slots.chunks(MORSEL_ROWS), |slots| {
            set_bits(&words, slots.iter().filter(|&&slot| slot != 0).map(|&slot| slot as usize));
        });
        let words = from_atomics(words);
        let count = |words: &[u32]| words.iter().map(|bits| bits.count_ones()).sum::<u32>();
        let firsts = morsels::map(words.chunks(MORSEL_ROWS), count).into_iter().map(|count| {
            next += count;
            next - count
        });
        let mut blocks = vec![[0; 2]; words.len()];
        let parts = blocks.chunks_mut(MORSEL_ROWS).zip(words.chunks(MORSEL_ROWS)).zip(firsts);
        morsels::map(parts, |((blocks, words), mut before)| {
            for (block, &bits) in blocks.iter_mut().zip(words) {
                *block = [before, bits];
                before += bits.count_ones();
            }
        });
        (Self(blocks), next as usize)
    }

    /// From 1, or 0 for a key that is not there.
    #[inline]
    pub fn rank(&self, slot: usize) -> u32 {
        let ([before, bits], bit) = (self.0[slot / 32], 1 << (slot % 32));
        std::hint::select_unpredictable(
            bits & bit != 0,
            before + (bits & (bit - 1)).count_ones(),
            0,
        )
    }
}
