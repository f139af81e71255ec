//! The peak resident size of a process that runs one criterion benchmark once.
//!
//! The timed processes cannot tell: they run other benchmarks too, and `iter_batched` holds more
//! memory the more iterations fit, so faster code would look larger.

use std::collections::HashMap;
use std::time::Instant;

use benchgate_stats::Metric;

use super::test_command;
use crate::catalogue::Benchmark;
use crate::child::Child;
use crate::sampler::{Context, Fault, in_random_order};

/// If one pair takes more than this share of the budget, more are run only to confirm a change.
const AFFORDABLE: f64 = 0.03;

pub(super) struct Memory<'a> {
    context: Context<'a>,
    /// Whether more pairs are worth their time, as the first showed.
    worthwhile: HashMap<&'a str, bool>,
}

impl<'a> Memory<'a> {
    pub(super) fn new(context: Context<'a>) -> Self {
        Self { context, worthwhile: HashMap::new() }
    }

    pub(super) fn measure(&mut self, benchmark: &'a Benchmark) -> Result<Option<[u64; 2]>, Fault> {
        let (name, settings) = (benchmark.name.as_str(), self.context.settings);
        if self.worthwhile.get(name) == Some(&false) {
            return Ok(None);
        }
        let start = Instant::now();
        let [a, b] = in_random_order(|side| {
            let program = self.context.program(side, benchmark);
            let mut command = test_command(program, &benchmark.at(side).offer.name);
            Ok(Child::spawn(side, &mut command, self.context)?.finish()?.peak_resident_bytes)
        })?;
        let limit = a.min(b) as f64 * (1.0 + settings.threshold_of(name, Metric::PeakMemory) / 2.0);
        let is_cheap = start.elapsed() < settings.budget.mul_f64(AFFORDABLE);
        self.worthwhile.entry(name).or_insert(is_cheap || a.max(b) as f64 > limit);
        Ok(Some([a, b]))
    }
}
