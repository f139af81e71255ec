//! Keeps idle threads from running far ahead of the order, and piling up results.
//!
//! A task may always start if it is near the earliest unfinished one. That one is ready or running,
//! since the order puts every task after its inputs, so waiting for it cannot deadlock. A later task
//! may start only while each thread holds about as many results as one thread alone would at its peak.

use super::cull::{Culled, Node};

/// How far ahead of the earliest unfinished task each thread may always work.
pub(super) const AHEAD_PER_THREAD: usize = 2;

/// So that threads seldom wait for each other where one alone would hold next to nothing.
const SPARE_RESULTS_PER_THREAD: usize = 16;

/// Which chains have finished, by their rank in the order.
pub(super) struct Pace {
    finished: Vec<bool>,
    earliest_unfinished: usize,
    ahead: usize,
    max_held: usize,
}

impl Pace {
    /// Without a `peak`, no task runs ahead.
    pub fn new(chains: usize, threads: usize, peak: Option<usize>) -> Self {
        let max_held =
            peak.map_or(0, |peak| threads.saturating_mul(peak + SPARE_RESULTS_PER_THREAD));
        let ahead = threads.saturating_mul(AHEAD_PER_THREAD);
        Self { finished: vec![false; chains], earliest_unfinished: 0, ahead, max_held }
    }

    pub fn allows(&self, rank: u32, held: usize) -> bool {
        held < self.max_held || rank as usize - self.earliest_unfinished <= self.ahead
    }

    pub fn finish(&mut self, rank: u32) {
        self.finished[rank as usize] = true;
        while self.finished.get(self.earliest_unfinished) == Some(&true) {
            self.earliest_unfinished += 1;
        }
    }
}

/// The most results that one thread would hold, going by `order`.
pub(super) fn peak_of(graph: &Culled, order: &[Node]) -> usize {
    let (mut uses_left, mut held, mut peak) = (graph.uses(), 0, 0);
    for &node in order {
        for &input in graph.inputs.of(node) {
            uses_left[input as usize] -= 1;
            held -= usize::from(uses_left[input as usize] == 0);
        }
        held += usize::from(uses_left[node as usize] > 0);
        peak = peak.max(held);
    }
    peak
}
