//! A hash table from keys of a fixed number of words to group numbers.

use super::hash::{MULTIPLIER, TABLE_SEED, mix};
use super::{Group, NO_GROUP};
use crate::{Error, Result};

/// Each collision is a mispredicted branch, and a slot is only 4 bytes, so the table stays sparse.
const SLOTS_PER_KEY: usize = 3;

/// Open addressing with linear probing. Slots hold group numbers, and the keys lie apart in the
/// order of their groups, ready to become the result's key columns.
pub(super) struct KeyTable {
    width: usize,
    /// `width` words for each group, starting with a placeholder for `NO_GROUP`.
    keys: Vec<u64>,
    slots: Vec<Group>,
    /// A slot that holds an earlier group counts as empty, so forgetting clears nothing.
    first_known: Group,
}

impl KeyTable {
    pub fn new(width: usize) -> Self {
        Self { width, keys: vec![0; width], slots: Vec::new(), first_known: 1 }
    }

    /// One more than the highest group number.
    pub fn end(&self) -> usize {
        self.keys.len() / self.width
    }

    pub fn word(&self, group: Group, word: usize) -> u64 {
        self.keys[group as usize * self.width + word]
    }

    pub fn forget(&mut self) {
        self.first_known = self.end() as Group;
    }

    pub fn reserve(&mut self, groups: usize) {
        self.keys.reserve_exact(groups * self.width);
    }

    /// Finds or adds the group of each key in `keys`, which holds `width` words a row.
    pub fn assign(&mut self, keys: &[u64], groups: &mut [Group]) -> Result<()> {
        if self.end() + groups.len() > Group::MAX as usize {
            return Err(Error::TooManyGroups);
        }
        self.make_room(groups.len());
        // A constant width turns hashing and comparing into a few instructions.
        match self.width {
            1 => self.probe(1, keys, groups),
            2 => self.probe(2, keys, groups),
            width => self.probe(width, keys, groups),
        }
        Ok(())
    }

    #[inline(always)]
    fn probe(&mut self, width: usize, keys: &[u64], groups: &mut [Group]) {
        let (slots, first_known) = (self.slots.as_mut_slice(), self.first_known);
        let mut next_group = (self.keys.len() / width) as Group;
        for (key, group) in keys.chunks_exact(width).zip(groups) {
            let mut slot = home_slot(key, slots.len());
            *group = loop {
                let found = slots[slot];
                if found < first_known {
                    self.keys.extend_from_slice(key);
                    slots[slot] = next_group;
                    next_group += 1;
                    break slots[slot];
                }
                let known = &self.keys[found as usize * width..][..width];
                if known.iter().zip(key).all(|(known, word)| known == word) {
                    break found;
                }
                slot = (slot + 1) & (slots.len() - 1);
            };
        }
    }

    /// Finds the group of each key in `keys`, or `NO_GROUP`. Nothing may have been forgotten.
    pub fn find(&self, keys: &[u64], groups: &mut [Group]) {
        match self.width {
            _ if self.slots.is_empty() => groups.fill(NO_GROUP),
            1 => self.look_up(1, keys, groups),
            width => self.look_up(width, keys, groups),
        }
    }

    #[inline(always)]
    fn look_up(&self, width: usize, keys: &[u64], groups: &mut [Group]) {
        let slots = self.slots.as_slice();
        // First every home slot, in a loop without branches, so that the cache misses overlap.
        for (key, group) in keys.chunks_exact(width).zip(&mut *groups) {
            *group = slots[home_slot(key, slots.len())];
        }
        for (key, group) in keys.chunks_exact(width).zip(groups) {
            let mut slot = home_slot(key, slots.len());
            while *group != NO_GROUP && self.keys[*group as usize * width..][..width] != *key {
                slot = (slot + 1) & (slots.len() - 1);
                *group = slots[slot];
            }
        }
    }

    fn make_room(&mut self, more: usize) {
        let first = self.first_known as usize;
        let wanted = (self.end() - first + more) * SLOTS_PER_KEY;
        if wanted <= self.slots.len() {
            return;
        }
        self.slots = vec![0; wanted.next_power_of_two()];
        for (group, key) in self.keys.chunks_exact(self.width).enumerate().skip(first) {
            let mut slot = home_slot(key, self.slots.len());
            while self.slots[slot] != 0 {
                slot = (slot + 1) & (self.slots.len() - 1);
            }
            self.slots[slot] = group as Group;
        }
    }
}

/// `slots` is a power of two above 1.
#[inline(always)]
fn home_slot(key: &[u64], slots: usize) -> usize {
    let hash = key.iter().fold(TABLE_SEED, |hash, &word| mix(hash, word));
    (hash.wrapping_mul(MULTIPLIER) >> (64 - slots.trailing_zeros())) as usize
}
