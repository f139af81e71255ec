//! Arrays that several morsels fill at once. The conversions reuse the allocation.

use std::sync::atomic::AtomicU32;

pub(crate) fn zeroed_atomics(len: usize) -> Vec<AtomicU32> {
    vec![0; len].into_iter().map(AtomicU32::new).collect()
}

pub(crate) fn from_atomics(values: Vec<AtomicU32>) -> Vec<u32> {
    values.into_iter().map(AtomicU32::into_inner).collect()
}

/// Sets the bits at some positions. Neighbours in one word are set at once, since sorted keys are common.
pub(crate) fn set_bits(words: &[AtomicU32], positions: impl Iterator<Item = usize>) {
    use std::sync::atomic::Ordering::Relaxed;
    let set = |(word, bits): (usize, u32)| {
        if words[word].load(Relaxed) & bits != bits {
            words[word].fetch_or(bits, Relaxed);
        }
    };
    set(positions.fold((0, 0), |(word, bits), position| match position / 32 == word {
        true => (word, bits | 1 << (position % 32)),
        false => {
            set((word, bits));
            (position / 32, 1 << (position % 32))
        }
    }));
}
