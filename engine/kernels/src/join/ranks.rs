//! Numbers integer keys that have gaps by their rank, which takes two bits for each possible key.

/// For 32 possible keys: how many keys come before them, and which of them are there.
#[derive(Clone, Copy, Default)]
struct Block {
    before: u32,
    bits: u32,
}

/// Keys are given as their slots in an array, where 0 is none.
pub(super) struct Ranks(Vec<Block>);

impl Ranks {
    /// With one more than the highest rank. Every slot is below `end`.
    pub fn of(slots: &[u32], end: usize) -> (Self, usize) {
        let mut blocks = vec![Block::default(); end.div_ceil(32)];
        for &slot in slots.iter().filter(|&&slot| slot != 0) {
            blocks[slot as usize / 32].bits |= 1 << (slot % 32);
        }
        let mut next = 1;
        for block in &mut blocks {
            block.before = next;
            next += block.bits.count_ones();
        }
        (Self(blocks), next as usize)
    }

    /// From 1, or 0 for a key that is not there.
    #[inline]
    pub fn rank(&self, slot: usize) -> u32 {
        let (Block { before, bits }, bit) = (self.0[slot / 32], 1 << (slot % 32));
        std::hint::select_unpredictable(
            bits & bit != 0,
            before + (bits & (bit - 1)).count_ones(),
            0,
        )
    }
}
