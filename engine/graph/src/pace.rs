//! Keeps idle threads from running far ahead of the order.
//!
//! The order puts every task after its inputs, so the earliest unfinished task is always ready or
//! running, and waiting for it cannot deadlock.

/// Which chains have finished, by their rank in the order.
pub(crate) struct Pace {
    finished: Vec<bool>,
    earliest_unfinished: usize,
    ahead: usize,
}

impl Pace {
    pub fn new(chains: usize, ahead: usize) -> Self {
        Self { finished: vec![false; chains], earliest_unfinished: 0, ahead }
    }

    pub fn allows(&self, rank: u32) -> bool {
        rank as usize - self.earliest_unfinished <= self.ahead
    }

    pub fn finish(&mut self, rank: u32) {
        self.finished[rank as usize] = true;
        while self.finished.get(self.earliest_unfinished) == Some(&true) {
            self.earliest_unfinished += 1;
        }
    }
}
