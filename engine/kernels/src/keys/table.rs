//! A hash table from keys of a fixed number of words to group numbers.
//!
//! Most keys are in their home slot. So a block is first looked up there, in loops without
//! branches, whose cache misses overlap. Only the other keys are then probed for one by one.

use std::sync::atomic::Ordering::Relaxed;

use shardframe_morsels::{self as morsels, MORSEL_ROWS};

use super::hash::{MULTIPLIER, TABLE_SEED, mix, mix_two};
use super::{BLOCK_ROWS, Group, NO_GROUP, blocks};
use crate::atomics::{from_atomics, zeroed_atomics};
use crate::prefetch::prefetch;
use crate::{Error, Result};

/// Each collision is a mispredicted branch, and a slot is only 4 bytes, so the table stays sparse.
const SLOTS_PER_KEY: usize = 4;

/// With this many, collisions are so rare that one loop with branches is the faster.
const PREDICTABLE_SLOTS_PER_KEY: usize = 32;

/// So many fit the second-level cache.
const CACHED_SLOTS: usize = 1 << 18;

/// The slots and keys of so many rows stay in the first-level cache once they are prefetched.
const STEP_ROWS: usize = 128;

/// Open addressing with linear probing. Slots hold group numbers, and the keys lie apart in the
/// order of their groups, ready to become the result's key columns.
pub(super) struct KeyTable {
    width: usize,
    /// `width` words for each group, starting with a placeholder for `NO_GROUP`.
    keys: Vec<u64>,
    slots: Vec<Group>,
    /// A slot that holds an earlier group counts as empty, so forgetting clears nothing.
    first_known: Group,
    /// Whether most keys of the latest block were new, so that looking them up first is wasted.
    is_filling: bool,
}

/// Stands for a width that is only known when the program runs.
const ANY: usize = 0;

/// Calls a method with a constant width where it can, which turns hashing and comparing into a
/// few instructions.
macro_rules! with_width {
    ($table:ident.$method:ident($($argument:expr),*)) => {
        match $table.width {
            1 => $table.$method::<1>($($argument),*),
            2 => $table.$method::<2>($($argument),*),
            3 => $table.$method::<3>($($argument),*),
            4 => $table.$method::<4>($($argument),*),
            _ => $table.$method::<ANY>($($argument),*),
        }
    };
}

/// A bit for each row of a block.
type Rows = [u64; BLOCK_ROWS / 64];

impl KeyTable {
    pub fn new(width: usize) -> Self {
        Self { width, keys: vec![0; width], slots: Vec::new(), first_known: 1, is_filling: true }
    }

    /// Of all `keys`, which start with a placeholder. Gives each one's group, which is the position of
    /// whichever equal key a morsel put in first.
    pub fn of_all(width: usize, keys: Vec<u64>) -> (Self, Vec<Group>) {
        let rows = keys.len() / width - 1;
        let slots = zeroed_atomics((rows * SLOTS_PER_KEY).next_power_of_two());
        let key = |group: usize| &keys[group * width..][..width];
        let insert = |own: usize| {
            let mut slot = home_slot(key(own), slots.len());
            loop {
                let found = match slots[slot].load(Relaxed) {
                    NO_GROUP => {
                        slots[slot].compare_exchange(NO_GROUP, own as Group, Relaxed, Relaxed)
                    }
                    taken => Err(taken),
                };
                match found {
                    Ok(_) => return own as Group,
                    Err(other) if are_equal(key(other as usize), key(own)) => return other,
                    Err(_) => slot = (slot + 1) & (slots.len() - 1),
                }
            }
        };
        let mut groups = vec![NO_GROUP; rows];
        morsels::map(
            groups.chunks_mut(MORSEL_ROWS).zip(morsels::ranges(rows)),
            |(groups, rows)| {
                for (groups, rows) in groups.chunks_mut(BLOCK_ROWS).zip(blocks(rows)) {
                    // An exchange would wait for the cache misses one by one.
                    let home = |row| slots[home_slot(key(row + 1), slots.len())].load(Relaxed);
                    std::hint::black_box(rows.clone().fold(0, |all, row| all ^ home(row)));
                    groups.iter_mut().zip(rows).for_each(|(group, row)| *group = insert(row + 1));
                }
            },
        );
        (Self { keys, slots: from_atomics(slots), ..Self::new(width) }, groups)
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.keys[..]) + size_of_val(&self.slots[..])
    }

    /// One more than the highest group number.
    pub fn end(&self) -> usize {
        self.keys.len() / self.width
    }

    #[inline]
    pub fn key(&self, group: Group) -> &[u64] {
        &self.keys[group as usize * self.width..][..self.width]
    }

    pub fn forget(&mut self) {
        self.first_known = self.end() as Group;
    }

    pub fn reserve(&mut self, groups: usize) {
        self.keys.reserve_exact(groups * self.width);
    }

    /// Finds or adds the group of each key in `keys`, which holds `width` words a row of one block.
    pub fn assign(&mut self, keys: &[u64], groups: &mut [Group]) -> Result<()> {
        let before = self.end();
        if before + groups.len() > Group::MAX as usize {
            return Err(Error::TooManyGroups);
        }
        with_width!(self.make_room(groups.len()));
        with_width!(self.assign_block(keys, groups));
        self.is_filling = (self.end() - before) * 2 > groups.len();
        Ok(())
    }

    #[inline(always)]
    fn width<const WIDTH: usize>(&self) -> usize {
        if WIDTH == ANY { self.width } else { WIDTH }
    }

    fn assign_block<const WIDTH: usize>(&mut self, keys: &[u64], groups: &mut [Group]) {
        let known = self.end() - self.first_known as usize;
        if self.is_filling || known * PREDICTABLE_SLOTS_PER_KEY < self.slots.len() {
            if self.is_filling && self.slots.len() > CACHED_SLOTS {
                self.load_home_slots::<WIDTH>(keys);
            }
            return self.insert::<WIDTH>(keys, 0..groups.len(), groups);
        }
        let others = self.look_at_home::<WIDTH>(keys, groups);
        self.insert::<WIDTH>(keys, listed(others), groups);
    }

    /// Inserting branches on each slot, and so would wait for the cache misses one by one.
    #[inline(never)]
    fn load_home_slots<const WIDTH: usize>(&self, keys: &[u64]) {
        let (keys, slots) = (keys.chunks_exact(self.width::<WIDTH>()), self.slots.as_slice());
        keys.for_each(|key| prefetch(&slots[home_slot(key, slots.len())]));
    }

    #[inline(never)]
    fn insert<const WIDTH: usize>(
        &mut self,
        keys: &[u64],
        rows: impl Iterator<Item = usize>,
        groups: &mut [Group],
    ) {
        let width = self.width::<WIDTH>();
        let (slots, first_known) = (self.slots.as_mut_slice(), self.first_known);
        let mut next_group = (self.keys.len() / width) as Group;
        for row in rows {
            let key = &keys[row * width..][..width];
            let mut slot = home_slot(key, slots.len());
            groups[row] = loop {
                let found = slots[slot];
                if found < first_known {
                    self.keys.extend_from_slice(key);
                    slots[slot] = next_group;
                    next_group += 1;
                    break slots[slot];
                }
                if are_equal(&self.keys[found as usize * width..][..width], key) {
                    break found;
                }
                slot = (slot + 1) & (slots.len() - 1);
            };
        }
    }

    /// Finds the group of each key of a block, or `NO_GROUP`. Nothing may have been forgotten.
    pub fn find(&self, keys: &[u64], groups: &mut [Group]) {
        if self.slots.is_empty() {
            return groups.fill(NO_GROUP);
        }
        with_width!(self.find_block(keys, groups));
    }

    #[inline(never)]
    fn find_block<const WIDTH: usize>(&self, keys: &[u64], groups: &mut [Group]) {
        let width = self.width::<WIDTH>();
        for row in listed(self.look_at_home::<WIDTH>(keys, groups)) {
            let (key, group) = (&keys[row * width..][..width], &mut groups[row]);
            let mut slot = home_slot(key, self.slots.len());
            while *group != NO_GROUP
                && !are_equal(&self.keys[*group as usize * width..][..width], key)
            {
                slot = (slot + 1) & (self.slots.len() - 1);
                *group = self.slots[slot];
            }
        }
    }

    /// Gives each key the group in its home slot, and marks the rows where that is not its own.
    #[inline(never)]
    fn look_at_home<const WIDTH: usize>(&self, keys: &[u64], groups: &mut [Group]) -> Rows {
        let (width, first_known) = (self.width::<WIDTH>(), self.first_known);
        let (slots, known) = (self.slots.as_slice(), self.keys.as_slice());
        let mut others: Rows = [0; _];
        let steps = keys.chunks(STEP_ROWS * width).zip(groups.chunks_mut(STEP_ROWS));
        for ((keys, groups), others) in steps.zip(others.chunks_mut(STEP_ROWS / 64)) {
            let mut homes = [0; STEP_ROWS];
            for (key, home) in keys.chunks_exact(width).zip(&mut homes) {
                *home = home_slot(key, slots.len());
                prefetch(&slots[*home]);
            }
            for (group, &home) in groups.iter_mut().zip(&homes) {
                let found = slots[home];
                *group = std::hint::select_unpredictable(found < first_known, NO_GROUP, found);
                prefetch(&known[*group as usize * width]);
            }
            for ((keys, groups), others) in
                keys.chunks(64 * width).zip(groups.chunks(64)).zip(others)
            {
                let mut marks = 0;
                for (key, &group) in keys.chunks_exact(width).zip(groups) {
                    let differs = !are_equal(&known[group as usize * width..][..width], key);
                    marks = 2 * marks + u64::from(differs | (group == NO_GROUP));
                }
                *others = (marks << (64 - groups.len())).reverse_bits();
            }
        }
        others
    }

    fn make_room<const WIDTH: usize>(&mut self, more: usize) {
        let width = self.width::<WIDTH>();
        let first = self.first_known as usize;
        let wanted = (self.end() - first + more) * SLOTS_PER_KEY;
        if wanted <= self.slots.len() {
            return;
        }
        self.slots = vec![0; wanted.next_power_of_two()];
        for (group, key) in self.keys.chunks_exact(width).enumerate().skip(first) {
            let mut slot = home_slot(key, self.slots.len());
            while self.slots[slot] != 0 {
                slot = (slot + 1) & (self.slots.len() - 1);
            }
            self.slots[slot] = group as Group;
        }
    }
}

/// The marked rows, in order.
#[inline(always)]
fn listed(mut rows: Rows) -> impl Iterator<Item = usize> {
    let mut run = 0;
    std::iter::from_fn(move || {
        while *rows.get(run)? == 0 {
            run += 1;
        }
        let row = 64 * run + rows[run].trailing_zeros() as usize;
        rows[run] &= rows[run] - 1;
        Some(row)
    })
}

#[inline(always)]
fn are_equal(left: &[u64], right: &[u64]) -> bool {
    left.iter().zip(right).fold(0, |differences, (a, b)| differences | (a ^ b)) == 0
}

/// `slots` is a power of two above 1.
#[inline(always)]
fn home_slot(key: &[u64], slots: usize) -> usize {
    let (pairs, rest) = key.as_chunks();
    let hash = pairs.iter().fold(TABLE_SEED, |hash, &[first, second]| mix_two(hash, first, second));
    let hash = rest.iter().fold(hash, |hash, &word| mix(hash, word));
    (hash.wrapping_mul(MULTIPLIER) >> (64 - slots.trailing_zeros())) as usize
}
