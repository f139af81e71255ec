//! Counts the cores that a scheduler lends to its running tasks.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::lock;

/// The cores of one run that no task has.
pub struct Cores {
    /// Helpers are numbered after the scheduler's own threads.
    first_helper: usize,
    spare: AtomicUsize,
    lent: AtomicUsize,
    /// Whether each number belongs to a helper.
    numbers: Mutex<Vec<bool>>,
}

/// One core, which is given back when this is dropped.
pub(crate) struct Loan<'a> {
    cores: &'a Cores,
    number: usize,
}

impl Cores {
    /// For a scheduler with so many threads. None is spare yet.
    pub fn new(threads: usize) -> Self {
        Self { first_helper: threads, spare: 0.into(), lent: 0.into(), numbers: Mutex::default() }
    }

    /// Helpers beyond this number stop after their morsel.
    pub fn set_spare(&self, cores: usize) {
        if self.spare.load(Relaxed) != cores {
            self.spare.store(cores, Relaxed);
        }
    }

    pub(crate) fn lend(&self) -> Option<Loan<'_>> {
        let one_more = |lent| (lent < self.spare.load(Relaxed)).then_some(lent + 1);
        self.lent.fetch_update(Relaxed, Relaxed, one_more).ok()?;
        let mut numbers = lock(&self.numbers);
        let number = numbers.iter().position(|is_taken| !is_taken).unwrap_or_else(|| {
            numbers.push(false);
            numbers.len() - 1
        });
        numbers[number] = true;
        Some(Loan { cores: self, number })
    }
}

impl Loan<'_> {
    pub fn thread(&self) -> usize {
        self.cores.first_helper + self.number
    }

    pub fn is_wanted_back(&self) -> bool {
        self.cores.lent.load(Relaxed) > self.cores.spare.load(Relaxed)
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        lock(&self.cores.numbers)[self.number] = false;
        self.cores.lent.fetch_sub(1, Relaxed);
    }
}
