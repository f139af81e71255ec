//! Keeps all values of each group, for the reductions that no summary serves.

use std::ops::Range;

use arrow::array::ArrayRef;
use arrow::buffer::ScalarBuffer;

use super::{pairs, values};
use crate::keys::Group;
use crate::ranks::Ranked;
use crate::shuffle::bin_starts;

/// Arriving values fill pages of this many, so that growing never copies them.
const PAGE_VALUES: usize = 1 << 16;

/// The ranks of each group's values, in no particular order.
#[derive(Default)]
pub(super) struct Collected {
    end: usize,
    arrived: Vec<(Vec<Group>, Vec<i64>)>,
    /// After `seal`: what had arrived, in one run a group, and where each run starts.
    sealed: ScalarBuffer<i64>,
    starts: Vec<usize>,
    /// Runs of other states, shared and not copied.
    merged: Vec<(usize, ScalarBuffer<i64>)>,
}

impl Collected {
    pub fn grow(&mut self, end: usize) {
        self.end = end;
    }

    pub fn update<T: Ranked>(&mut self, groups: &[Group], input: &ArrayRef, rows: Range<usize>) {
        if self.arrived.last().is_none_or(|(page, _)| page.len() + groups.len() > PAGE_VALUES) {
            // The first page grows as needed, so that a small job stays small.
            let capacity = if self.arrived.is_empty() { 0 } else { PAGE_VALUES };
            self.arrived.push((Vec::with_capacity(capacity), Vec::with_capacity(capacity)));
        }
        if let Some((page_groups, page_ranks)) = self.arrived.last_mut() {
            page_groups.extend_from_slice(groups);
            page_ranks.extend(values::<T>(input, rows).iter().map(|&value| T::rank(value)));
        }
    }

    pub fn seal(&mut self) {
        let groups = self.arrived.iter().flat_map(|(groups, _)| groups);
        self.starts = bin_starts(groups.map(|&group| group as usize), self.end);
        let mut next = self.starts.clone();
        let mut sealed = vec![0; self.starts[self.end]];
        for (groups, ranks) in self.arrived.drain(..) {
            for (group, rank) in groups.into_iter().zip(ranks) {
                let next = &mut next[group as usize];
                sealed[*next] = rank;
                *next += 1;
            }
        }
        self.sealed = sealed.into();
    }

    fn run_of(&self, group: usize) -> Range<usize> {
        self.starts[group]..self.starts[group + 1]
    }

    pub fn merge(&mut self, into: &[Group], other: &Self, from: &[Group]) {
        self.merged.extend(pairs(into, from).map(|(into, from)| {
            let run = other.run_of(from);
            (into, other.sealed.slice(run.start, run.len()))
        }));
    }

    /// Calls `visit` with the ranks of each of the first `groups` groups.
    pub fn for_each_group(mut self, groups: usize, mut visit: impl FnMut(&mut [i64])) {
        self.seal();
        self.merged.sort_by_key(|(group, _)| *group);
        let mut merged = self.merged.iter().peekable();
        let mut ranks = Vec::new();
        for group in 1..=groups {
            self.sealed[self.run_of(group)].clone_into(&mut ranks);
            while let Some((_, run)) = merged.next_if(|(owner, _)| *owner == group) {
                ranks.extend_from_slice(run);
            }
            visit(&mut ranks);
        }
    }
}
