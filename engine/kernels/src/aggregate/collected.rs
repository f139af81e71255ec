//! Keeps all values of each group, for the reductions that no summary serves.
//!
//! Values are sorted by group a segment at a time, while they are still in the cache. A group's
//! values are then one run in each segment.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::ArrayRef;

use super::{pairs, values};
use crate::keys::Group;
use crate::ranks::Ranked;
use crate::shuffle::bin_starts;

/// Arriving values fill pages of this many, so that growing never copies them.
const PAGE_VALUES: usize = 1 << 16;

/// A segment has at least so many values for each group, since each run costs cache misses to read.
const RUN_VALUES: usize = 64;

/// The ranks of each group's values, in no particular order.
#[derive(Default)]
pub(super) struct Collected {
    end: usize,
    arrived: Vec<(Vec<Group>, Vec<i64>)>,
    segments: Vec<Segment>,
    /// After `seal`: all segments.
    sealed: Arc<[Segment]>,
    /// The segments of other states, shared and not copied.
    others: Vec<Arc<[Segment]>>,
    /// Each as a group here, a position in `others`, and the group there.
    merged: Vec<(usize, usize, usize)>,
}

struct Segment {
    ranks: Vec<i64>,
    /// Where each group's run starts, and the last one ends.
    starts: Vec<usize>,
}

/// `segments` that were made before the group existed are not looked at.
fn runs_of(segments: &[Segment], group: usize) -> impl Iterator<Item = &[i64]> {
    segments.iter().rev().map_while(move |Segment { ranks, starts }| {
        starts.get(group + 1).map(|&end| &ranks[starts[group]..end])
    })
}

impl Collected {
    pub fn grow(&mut self, end: usize) {
        self.end = end;
    }

    pub fn update<T: Ranked>(&mut self, groups: &[Group], input: &ArrayRef, rows: Range<usize>) {
        if self.arrived.last().is_none_or(|(page, _)| page.len() + groups.len() > PAGE_VALUES) {
            // The first page grows as needed, so that a small job stays small.
            let capacity = if self.arrived.is_empty() { 0 } else { PAGE_VALUES };
            if self.arrived.len() * PAGE_VALUES >= RUN_VALUES * self.end {
                self.end_segment();
            }
            self.arrived.push((Vec::with_capacity(capacity), Vec::with_capacity(capacity)));
        }
        if let Some((page_groups, page_ranks)) = self.arrived.last_mut() {
            page_groups.extend_from_slice(groups);
            page_ranks.extend(values::<T>(input, rows).iter().map(|&value| T::rank(value)));
        }
    }

    fn end_segment(&mut self) {
        if self.arrived.is_empty() {
            return;
        }
        let groups = self.arrived.iter().flat_map(|(groups, _)| groups);
        let starts = bin_starts(groups.map(|&group| group as usize), self.end);
        let (mut next, mut sorted) = (starts.clone(), vec![0; starts[self.end]]);
        for (groups, ranks) in self.arrived.drain(..) {
            for (group, rank) in groups.into_iter().zip(ranks) {
                let next = &mut next[group as usize];
                sorted[*next] = rank;
                *next += 1;
            }
        }
        self.segments.push(Segment { ranks: sorted, starts });
    }

    pub fn seal(&mut self) {
        self.end_segment();
        self.sealed = std::mem::take(&mut self.segments).into();
    }

    pub fn merge(&mut self, into: &[Group], other: &Self, from: &[Group]) {
        self.merged.extend(pairs(into, from).map(|(into, from)| (into, self.others.len(), from)));
        self.others.push(other.sealed.clone());
    }

    /// The ranks that came from other states.
    pub fn merged_runs(&self) -> impl Iterator<Item = &[i64]> {
        self.merged.iter().flat_map(|&(_, other, from)| runs_of(&self.others[other], from))
    }

    /// Calls `visit` with the ranks of each of the first `groups` groups.
    pub fn for_each_group(mut self, groups: usize, mut visit: impl FnMut(&mut [i64])) {
        self.end_segment();
        self.merged.sort_by_key(|(group, ..)| *group);
        let mut merged = self.merged.iter().peekable();
        let (mut runs, mut ranks) = (Vec::new(), Vec::new());
        for group in 1..=groups {
            // The runs are found in a loop of their own, so that their cache misses overlap.
            runs.extend(runs_of(&self.segments, group));
            while let Some(&(_, other, from)) = merged.next_if(|(owner, ..)| *owner == group) {
                runs.extend(runs_of(&self.others[other], from));
            }
            ranks.clear();
            runs.drain(..).for_each(|run| ranks.extend_from_slice(run));
            visit(&mut ranks);
        }
    }
}
