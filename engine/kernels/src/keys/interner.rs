//! Keeps one copy of each long string, so that where it is stands for the string.
//!
//! ```text
//! slot   [ part of the hash | page | offset ]
//!                               \______\__ page   ... [ length | note | bytes ] [ length | note | bytes ] ...
//! ```
//!
//! Each string is hashed once and compared once. A lookup misses the cache twice, so in a large table the
//! slots and strings of some rows are prefetched first, so that their misses overlap.

use std::marker::PhantomData;

use arrow::buffer::Buffer;

use super::hash::hash_long;
use crate::prefetch::prefetch;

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

const HEADER_BYTES: usize = 2 * size_of::<u32>();

/// Each collision is a mispredicted branch, so a table that is in the cache anyway stays sparser.
const SLOTS_PER_STRING: (usize, usize) = (8, 3);

/// The strings of so many rows stay in the first-level cache from their loading to their comparison.
pub(super) const STEP_ROWS: usize = 128;

/// So many strings are found in the cache without any help.
const CACHED_STRINGS: usize = 1 << 11;

/// So that a test can make hashes collide.
pub(super) trait TextHash: Default {
    fn of(bytes: &[u8]) -> u64;
}

#[derive(Default)]
pub(super) struct Folded;

impl TextHash for Folded {
    #[inline(always)]
    fn of(bytes: &[u8]) -> u64 {
        hash_long(bytes)
    }
}

/// Its strings have more than eight bytes.
#[derive(Default)]
pub(super) struct Interner<H = Folded> {
    hash: PhantomData<H>,
    /// Open addressing with linear probing. 0 is an empty slot.
    slots: Vec<u64>,
    count: usize,
    pages: Vec<Vec<u8>>,
}

impl<H: TextHash> Interner<H> {
    /// Finds or adds each of up to [`STEP_ROWS`] values. `found` is given its position, spot and note.
    #[inline(always)]
    pub fn assign(&mut self, values: &[&[u8]], mut found: impl FnMut(usize, Spot, u32)) {
        self.make_room(values.len());
        let hashes = self.hash_and_load(values);
        for (row, (value, hash)) in values.iter().zip(hashes).enumerate() {
            match self.probe(hash, value) {
                Ok((slot, note)) => found(row, spot_of(slot), note),
                Err(at) => {
                    self.slots[at] = hash >> SPOT_BITS << SPOT_BITS | self.keep(value);
                    found(row, spot_of(self.slots[at]), 0);
                }
            }
        }
    }

    /// The same without adding. A value that is not there gets a spot that no value has.
    #[inline(always)]
    pub fn find(&self, values: &[&[u8]], mut found: impl FnMut(usize, Spot)) {
        if self.slots.is_empty() {
            return (0..values.len()).for_each(|row| found(row, NOWHERE));
        }
        for (row, (value, hash)) in values.iter().zip(self.hash_and_load(values)).enumerate() {
            found(row, self.probe(hash, value).map_or(NOWHERE, |(slot, _)| spot_of(slot)));
        }
    }

    /// Keeps a number with a string. It is 0 at first.
    pub fn set_note(&mut self, spot: Spot, note: u32) {
        let (page, offset) = (&mut self.pages[spot as u32 as usize], (spot >> 32) as usize);
        page[offset - size_of::<u32>()..offset].copy_from_slice(&note.to_le_bytes());
    }

    #[inline(always)]
    fn hash_and_load(&self, values: &[&[u8]]) -> [u64; STEP_ROWS] {
        // After a shuffle, the values themselves lie far apart.
        if values.len() > 1 && values[0].as_ptr_range().end != values[1].as_ptr() {
            values.iter().for_each(|value| prefetch_ends(value));
        }
        let mut all = [0; STEP_ROWS];
        let hashes = &mut all[..values.len()];
        if self.count <= CACHED_STRINGS {
            hashes.iter_mut().zip(values).for_each(|(hash, value)| *hash = H::of(value));
            return all;
        }
        for (hash, value) in hashes.iter_mut().zip(values) {
            *hash = H::of(value);
            prefetch(&self.slots[self.home(*hash)]);
        }
        for (&hash, value) in hashes.iter().zip(values) {
            let slot = |step| self.slots[(self.home(hash) + step) & (self.slots.len() - 1)];
            let or_else = |later, slot: u64| {
                std::hint::select_unpredictable((slot ^ hash) >> SPOT_BITS == 0, slot, later)
            };
            let (page, offset) =
                self.place_of([slot(1), slot(0)].into_iter().fold(slot(2), or_else));
            // The length of what is kept is not loaded yet, but is that of the value if they match.
            prefetch_ends(
                &page[offset.saturating_sub(HEADER_BYTES)..page.len().min(offset + value.len())],
            );
        }
        all
    }

    fn home(&self, hash: u64) -> usize {
        hash as usize & (self.slots.len() - 1)
    }

    /// A value's slot and note, or else the position of the empty slot where it belongs.
    #[inline(always)]
    fn probe(&self, hash: u64, value: &[u8]) -> Result<(u64, u32), usize> {
        let mut at = self.home(hash);
        loop {
            let slot = self.slots[at];
            if slot == 0 {
                return Err(at);
            }
            if (slot ^ hash) >> SPOT_BITS == 0 {
                let (kept, note) = self.entry(slot);
                if are_equal(kept, value) {
                    return Ok((slot, note));
                }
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
    fn entry(&self, slot: u64) -> (&[u8], u32) {
        let (page, offset) = self.place_of(slot);
        let (before, rest) = page.split_at(offset);
        let header = u64::from_le_bytes(*before.last_chunk().expect("each string has a header"));
        (&rest[..header as u32 as usize], (header >> 32) as u32)
    }

    /// Copies a value, and gives the lower bits of its slot.
    #[inline(never)]
    fn keep(&mut self, value: &[u8]) -> u64 {
        let needed = HEADER_BYTES + value.len();
        let (used, size) = self.pages.last().map_or((0, 0), |page| (page.len(), page.capacity()));
        if used + needed > size.min(PAGE_BYTES.1) {
            let size = (2 * size).clamp(PAGE_BYTES.0, PAGE_BYTES.1);
            self.pages.push(Vec::with_capacity(size.max(needed)));
        }
        let last = self.pages.len() - 1;
        let page = &mut self.pages[last];
        page.extend_from_slice(&(value.len() as u64).to_le_bytes());
        let offset = page.len();
        page.extend_from_slice(value);
        self.count += 1;
        (last as u64) << OFFSET_BITS | offset as u64
    }

    fn make_room(&mut self, more: usize) {
        let each =
            if self.count < CACHED_STRINGS { SLOTS_PER_STRING.0 } else { SLOTS_PER_STRING.1 };
        let wanted = (self.count + more) * each;
        if wanted > self.slots.len() {
            let old = std::mem::replace(&mut self.slots, vec![0; wanted.next_power_of_two()]);
            for slot in old.into_iter().filter(|&slot| slot != 0) {
                let mut at = self.home(H::of(self.entry(slot).0));
                while self.slots[at] != 0 {
                    at = (at + 1) & (self.slots.len() - 1);
                }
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

/// Without the call to `memcmp`, which would take longer than a key of a few dozen bytes does.
#[inline(always)]
fn are_equal(left: &[u8], right: &[u8]) -> bool {
    fn ends_equal<const N: usize>(left: &[u8], right: &[u8]) -> bool {
        (left.first_chunk::<N>() == right.first_chunk())
            & (left.last_chunk::<N>() == right.last_chunk())
    }
    match left.len() {
        len if len != right.len() => false,
        8..=16 => ends_equal::<8>(left, right),
        17..=32 => ends_equal::<16>(left, right),
        33..=64 => ends_equal::<32>(left, right),
        _ => left == right,
    }
}

#[inline(always)]
fn prefetch_ends(value: &[u8]) {
    if let [first, .., last] = value {
        prefetch(first);
        prefetch(last);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    /// All values of one length collide.
    #[derive(Default)]
    struct Length;

    impl TextHash for Length {
        fn of(bytes: &[u8]) -> u64 {
            bytes.len() as u64
        }
    }

    fn assert_is_as_a_plain_map<H: TextHash>(seed: u64, levels: u16, rows: usize) {
        let (mut rng, mut plain) = (fastrand::Rng::with_seed(seed), HashMap::new());
        let mut interner = Interner::<H>::default();
        for _ in 0..5 {
            let text = |_| {
                // They differ in two bytes, anywhere.
                let mut text = vec![7; rng.usize(13..80)];
                let at = rng.usize(..text.len() - 1);
                text[at..at + 2].copy_from_slice(&rng.u16(..levels).to_le_bytes());
                text
            };
            let mut texts = Vec::from_iter((0..rows).map(text));
            texts.extend_from_within(..rows / 2);
            texts.insert(rows / 2, vec![0; PAGE_BYTES.1 - HEADER_BYTES - 1 + rng.usize(..3)]);
            for texts in texts.chunks(STEP_ROWS) {
                let values = Vec::from_iter(texts.iter().map(Vec::as_slice));
                interner.find(&values, |row, spot| {
                    assert_eq!(
                        spot,
                        plain.get(&texts[row]).copied().unwrap_or(NOWHERE),
                        "seed {seed}"
                    );
                });
                interner.assign(&values, |row, spot, _| {
                    assert_eq!(
                        *plain.entry(texts[row].clone()).or_insert(spot),
                        spot,
                        "seed {seed}"
                    );
                });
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
            assert_is_as_a_plain_map::<Folded>(seed, 2000, 2000);
            assert_is_as_a_plain_map::<Length>(seed, 30, 60);
        }
    }
}
