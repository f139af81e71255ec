//! Keeps threads from starting more tasks than memory holds, and from running far ahead of the order.
//!
//! A task may always start if it is near the earliest unfinished one. That one is ready or running,
//! since the order puts every task after its inputs, so waiting for it cannot deadlock. A later task
//! may start only while each thread holds about as many results as one thread alone would at its peak,
//! and while those that the pool does not count would fit in the place of tasks.

use super::cull::{Culled, Node};

/// How far ahead of the earliest unfinished task each running one may always be.
const AHEAD_PER_TASK: usize = 2;

/// So that threads seldom wait for each other where one alone would hold next to nothing.
const SPARE_RESULTS_PER_THREAD: usize = 16;

/// Which chains have finished, by their rank in the order.
pub(super) struct Pace {
    finished: Vec<bool>,
    earliest_unfinished: usize,
    threads: usize,
    running: usize,
    /// How many tasks the memory holds.
    fitting: usize,
    max_held: usize,
    lead: Lead,
}

/// Whether tasks may run ahead.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Lead {
    Never,
    /// Under a limit that was set, results of an unknown size must not pile up.
    IfMeasured,
    Allowed,
}

/// The results that wait for readers.
#[derive(Clone, Copy, Default)]
pub(super) struct Held {
    pub all: usize,
    /// Those that were not put away.
    pub uncounted: usize,
}

impl Pace {
    /// `peak` is that of [`peak_of`].
    pub fn new(chains: usize, (threads, fitting): (usize, usize), peak: usize, lead: Lead) -> Self {
        let max_held = threads.saturating_mul(peak + SPARE_RESULTS_PER_THREAD);
        let finished = vec![false; chains];
        Self { finished, earliest_unfinished: 0, threads, running: 0, fitting, max_held, lead }
    }

    /// How many more tasks may run now.
    pub fn vacancies(&self) -> usize {
        self.threads.min(self.fitting).saturating_sub(self.running)
    }

    /// A result is read soon if its reader's rank is within this of its own.
    pub fn ahead(&self) -> usize {
        self.threads.min(self.fitting).saturating_mul(AHEAD_PER_TASK)
    }

    pub fn allows(&self, rank: u32, held: Held) -> bool {
        let may_lead = self.lead == Lead::Allowed
            || (self.lead == Lead::IfMeasured && self.fitting < usize::MAX);
        let has_room =
            may_lead && held.all < self.max_held && held.uncounted + self.running < self.fitting;
        self.vacancies() > 0
            && (has_room || rank as usize - self.earliest_unfinished <= self.ahead())
    }

    pub fn running(&self) -> usize {
        self.running
    }

    pub fn start(&mut self) {
        self.running += 1;
    }

    pub fn finish(&mut self, rank: u32, fitting: usize) {
        (self.running, self.fitting) = (self.running - 1, fitting);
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
