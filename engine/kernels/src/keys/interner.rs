//! Keeps one copy of each long string, so that where it is stands for the string.
//!
//! ```text
//! slot   [ part of the hash | page | offset ]
//!                               \______\__ page   ... [ length | bytes ] [ length | bytes ] ...
//! ```
//!
//! So a lookup misses the cache twice. A block's slots and strings are loaded first, in loops
//! without branches, whose misses overlap.

use std::hash::BuildHasher;
use std::hint::black_box;

use arrow::buffer::Buffer;
use foldhash::fast::FixedState;

use super::hash::hash_bytes;

/// Where a string is, as in the upper half of an Arrow view: its page, and then its offset.
pub(super) type Spot = u64;

/// No string is here, since each comes after its length.
const NOWHERE: Spot = 0;

/// Pages double from the first size to the second. A longer string has a page of its own.
const PAGE_BYTES: (usize, usize) = (1 << 10, 1 << OFFSET_BITS);
const OFFSET_BITS: u32 = 20;
const GROWING_PAGES: usize = (PAGE_BYTES.1 / PAGE_BYTES.0).ilog2() as usize + 1;

/// The bits of a slot that are not its hash. They have room for 16 TiB.
const SPOT_BITS: u32 = OFFSET_BITS + 24;

const LENGTH_BYTES: usize = size_of::<u32>();
const SLOTS_PER_STRING: usize = 2;

/// So many strings are found in the cache without any help.
const CACHED_STRINGS: usize = 1 << 11;

#[derive(Default)]
pub(super) struct Interner<H = FixedState> {
    hasher: H,
    /// Open addressing with linear probing. 0 is an empty slot.
    slots: Vec<u64>,
    count: usize,
    pages: Vec<Vec<u8>>,
}

impl<H: BuildHasher> Interner<H> {
    /// Finds or adds each value of a block.
    pub fn assign(&mut self, values: &[&[u8]]) -> Vec<Spot> {
        self.make_room(values.len());
        let mut spots = self.hash_and_load(values);
        for (value, hash) in values.iter().zip(&mut spots) {
            let at = self.probe(*hash, |kept| self.value(kept) == *value);
            if self.slots[at] == 0 {
                self.slots[at] = *hash >> SPOT_BITS << SPOT_BITS | self.keep(value);
            }
            *hash = spot_of(self.slots[at]);
        }
        spots
    }

    /// For a value that is not there, a spot that no value has.
    pub fn find(&self, values: &[&[u8]]) -> Vec<Spot> {
        if self.slots.is_empty() {
            return vec![NOWHERE; values.len()];
        }
        let hashes = self.hash_and_load(values).into_iter().zip(values);
        let find =
            |(hash, value): (u64, &&[u8])| self.probe(hash, |kept| self.value(kept) == *value);
        hashes.map(find).map(|at| spot_of(self.slots[at])).collect()
    }

    fn hash_and_load(&self, values: &[&[u8]]) -> Vec<u64> {
        // After a shuffle, the values themselves lie far apart.
        load(values.iter().copied());
        let hashes = Vec::from_iter(values.iter().map(|value| hash_bytes(&self.hasher, value)));
        if self.count > CACHED_STRINGS {
            black_box(hashes.iter().fold(0, |all, &hash| all ^ self.slots[self.home(hash)]));
            let likely = |&hash: &u64| self.slots[self.probe(hash, |_| true)];
            let slots = Vec::from_iter(hashes.iter().map(likely));
            // The length of what is kept is not loaded yet, but is that of the value if they match.
            load(slots.into_iter().zip(values).map(|(slot, value)| {
                let (page, offset) = self.place_of(slot);
                &page[offset.saturating_sub(LENGTH_BYTES)..page.len().min(offset + value.len())]
            }));
        }
        hashes
    }

    fn home(&self, hash: u64) -> usize {
        hash as usize & (self.slots.len() - 1)
    }

    /// The position of the first slot that has this hash and `is_it`, or that is empty.
    #[inline(always)]
    fn probe(&self, hash: u64, is_it: impl Fn(u64) -> bool) -> usize {
        let mut at = self.home(hash);
        loop {
            let slot = self.slots[at];
            if slot == 0 || ((slot ^ hash) >> SPOT_BITS == 0 && is_it(slot)) {
                return at;
            }
            at = (at + 1) & (self.slots.len() - 1);
        }
    }

    #[inline(always)]
    fn place_of(&self, slot: u64) -> (&[u8], usize) {
        let spot = spot_of(slot);
        (&self.pages[spot as u32 as usize], (spot >> 32) as usize)
    }

    #[inline(always)]
    fn value(&self, slot: u64) -> &[u8] {
        let (page, offset) = self.place_of(slot);
        let length = page[offset - LENGTH_BYTES..offset].try_into().expect("it has this size");
        &page[offset..][..u32::from_ne_bytes(length) as usize]
    }

    /// Copies a value, and gives the lower bits of its slot.
    #[inline(never)]
    fn keep(&mut self, value: &[u8]) -> u64 {
        let needed = LENGTH_BYTES + value.len();
        let (used, size) = self.pages.last().map_or((0, 0), |page| (page.len(), page.capacity()));
        if used + needed > size.min(PAGE_BYTES.1) {
            let size = (2 * size).clamp(PAGE_BYTES.0, PAGE_BYTES.1);
            self.pages.push(Vec::with_capacity(size.max(needed)));
        }
        let last = self.pages.len() - 1;
        let page = &mut self.pages[last];
        page.extend_from_slice(&(value.len() as u32).to_ne_bytes());
        let offset = page.len();
        page.extend_from_slice(value);
        self.count += 1;
        (last as u64) << OFFSET_BITS | offset as u64
    }

    fn make_room(&mut self, more: usize) {
        let wanted = (self.count + more) * SLOTS_PER_STRING;
        if wanted > self.slots.len() {
            let old = std::mem::replace(&mut self.slots, vec![0; wanted.next_power_of_two()]);
            for slot in old.into_iter().filter(|&slot| slot != 0) {
                let at = self.probe(hash_bytes(&self.hasher, self.value(slot)), |_| false);
                self.slots[at] = slot;
            }
        }
    }

    /// Treats every value as new from here on. The spots given so far keep their meaning.
    pub fn forget(&mut self) {
        if std::mem::take(&mut self.count) > 0 {
            self.slots.fill(0);
        }
    }

    pub fn bytes(&self) -> usize {
        let full_pages = self.pages.len().saturating_sub(GROWING_PAGES);
        let last = self.pages.last().map_or(0, Vec::capacity);
        size_of_val(&self.slots[..]) + (full_pages + 2) * last
    }

    /// The pages.
    pub fn finish(self) -> Vec<Buffer> {
        self.pages.into_iter().map(Buffer::from_vec).collect()
    }
}

#[inline(always)]
fn spot_of(slot: u64) -> Spot {
    let (page, offset) = ((slot % (1 << SPOT_BITS)) >> OFFSET_BITS, slot % (1 << OFFSET_BITS));
    offset << 32 | page
}

/// Brings both ends of each value into the cache.
#[inline(always)]
fn load<'a>(values: impl Iterator<Item = &'a [u8]>) {
    let ends = |value: &[u8]| value.first().unwrap_or(&0) ^ value.last().unwrap_or(&0);
    black_box(values.map(ends).fold(0, |all, ends| all ^ ends));
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;
    use std::hash::{BuildHasherDefault, Hasher};

    use super::*;

    /// All values of one length collide.
    #[derive(Default)]
    struct Length(u64);

    impl Hasher for Length {
        fn write(&mut self, bytes: &[u8]) {
            self.0 = bytes.len() as u64;
        }

        fn finish(&self) -> u64 {
            self.0
        }
    }

    fn assert_is_as_a_plain_map<H: BuildHasher + Default>(seed: u64, levels: u16, rows: usize) {
        let (mut rng, mut plain) = (fastrand::Rng::with_seed(seed), HashMap::new());
        let mut interner = Interner::<H>::default();
        for _ in 0..5 {
            let text = |_| rng.u16(..levels).to_le_bytes().repeat(rng.usize(7..10));
            let mut texts = Vec::from_iter((0..rows).map(text));
            texts.insert(rows / 2, vec![0; PAGE_BYTES.1 - LENGTH_BYTES - 1 + rng.usize(..3)]);
            let values = Vec::from_iter(texts.iter().map(Vec::as_slice));
            let known = texts.iter().map(|text| plain.get(text).copied().unwrap_or(NOWHERE));
            assert!(interner.find(&values).into_iter().eq(known), "seed {seed}");
            for (text, spot) in texts.iter().zip(interner.assign(&values)) {
                assert_eq!(*plain.entry(text.clone()).or_insert(spot), spot, "seed {seed}");
            }
        }
        let pages = interner.finish();
        for (text, spot) in plain {
            let kept = &pages[spot as u32 as usize][(spot >> 32) as usize..];
            assert!(spot != NOWHERE && kept.starts_with(&text), "seed {seed}");
        }
    }

    #[test]
    fn each_value_has_one_spot_even_if_hashes_collide() {
        for seed in 0..5 {
            assert_is_as_a_plain_map::<FixedState>(seed, 2000, 2000);
            assert_is_as_a_plain_map::<BuildHasherDefault<Length>>(seed, 30, 60);
        }
    }
}
