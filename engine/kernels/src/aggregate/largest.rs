//! The n largest values of each group.

use std::cmp::Reverse;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, PrimitiveArray};

use super::collected::Collected;
use super::summary::{loaded_numbers, saved_numbers};
use super::{Accumulator, pairs, same_type, values};
use crate::keys::Group;
use crate::prefetch::prefetch_after;
use crate::ranks::Ranked;

/// Slots cost n for every group, however small the group. Past this, keeping the values
/// themselves is the safer bound on time and memory.
const MAX_SLOTS: usize = 16;

pub(super) fn fits_slots(n: usize) -> bool {
    (1..=MAX_SLOTS).contains(&n)
}

pub(super) fn largest<T: Ranked>(n: usize) -> Box<dyn Accumulator> {
    if fits_slots(n) {
        Box::new(Slots::<T> { n, ranks: Vec::new(), of: PhantomData })
    } else {
        Box::new(Selected::<T> { n, all: Collected::default(), of: PhantomData })
    }
}

fn to_array<T: Ranked>(ranks: Vec<i64>) -> Option<ArrayRef> {
    Some(Arc::new(PrimitiveArray::<T>::from_iter_values(ranks.into_iter().map(T::unrank))))
}

/// `n` ranks a group, largest first. Unused slots hold the lowest rank; the count tells them apart.
struct Slots<T> {
    n: usize,
    ranks: Vec<i64>,
    of: PhantomData<fn() -> T>,
}

#[inline]
fn offer(slots: &mut [i64], mut rank: i64) {
    if rank > slots[slots.len() - 1] {
        for slot in slots {
            (*slot, rank) = (rank.max(*slot), rank.min(*slot));
        }
    }
}

impl<T: Ranked> Accumulator for Slots<T> {
    fn grow(&mut self, end: usize) {
        self.ranks.resize(end * self.n, i64::MIN);
    }

    fn update(&mut self, groups: &[Group], inputs: &[ArrayRef], rows: Range<usize>) {
        let (n, ranks) = (self.n, self.ranks.as_mut_slice());
        for (&group, value) in groups.iter().zip(values::<T>(&inputs[0], rows)) {
            prefetch_after(value);
            offer(&mut ranks[group as usize * n..][..n], T::rank(*value));
        }
    }

    fn merge(&mut self, into: &[Group], other: &dyn Accumulator, from: &[Group]) {
        let (n, other) = (self.n, same_type::<Self>(other));
        for (into, from) in pairs(into, from) {
            for &rank in &other.ranks[from * n..][..n] {
                offer(&mut self.ranks[into * n..][..n], rank);
            }
        }
    }

    fn finish(self: Box<Self>, counts: &[u64]) -> Option<ArrayRef> {
        let groups = self.ranks.chunks_exact(self.n).skip(1).zip(counts);
        let used = groups.flat_map(|(slots, &count)| slots.iter().take(count as usize));
        to_array::<T>(used.copied().collect())
    }

    fn save(&self, groups: &[Group]) -> Option<ArrayRef> {
        saved_numbers(groups, self.n, |group| {
            self.ranks[group * self.n..][..self.n].iter().copied()
        })
    }

    fn load(&mut self, saved: &ArrayRef) {
        self.ranks = loaded_numbers(saved);
    }
}

struct Selected<T> {
    n: usize,
    all: Collected,
    of: PhantomData<fn() -> T>,
}

impl<T: Ranked> Accumulator for Selected<T> {
    fn grow(&mut self, end: usize) {
        self.all.grow(end);
    }

    fn update(&mut self, groups: &[Group], inputs: &[ArrayRef], rows: Range<usize>) {
        self.all.update::<T>(groups, &inputs[0], rows);
    }

    fn seal(&mut self) {
        self.all.seal();
    }

    fn merge(&mut self, into: &[Group], other: &dyn Accumulator, from: &[Group]) {
        self.all.merge(into, &same_type::<Self>(other).all, from);
    }

    fn finish(self: Box<Self>, counts: &[u64]) -> Option<ArrayRef> {
        let (n, mut largest) = (self.n, Vec::new());
        self.all.for_each_group(counts.len(), |mut ranks| {
            if n < ranks.len() {
                ranks = ranks.select_nth_unstable_by_key(n, |&rank| Reverse(rank)).0;
            }
            ranks.sort_unstable_by_key(|&rank| Reverse(rank));
            largest.extend_from_slice(ranks);
        });
        to_array::<T>(largest)
    }
}
