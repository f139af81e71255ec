//! Samples whole commands, by wall time and peak resident size.

use std::collections::HashSet;
use std::time::Instant;

use benchgate_stats::Sampling;
use benchgate_stats::judge::summarise_turns;
use benchgate_system::process::Ended;

use crate::catalogue::Benchmark;
use crate::child::Child;
use crate::sampler::{Context, Fault, Observation, Order, Sampler, Side};
use crate::shared_cpu::SharedCpu;

pub(crate) struct Commands<'a> {
    context: Context<'a>,
    /// Those that have had their untimed first run, which fills the caches.
    warm: HashSet<&'a str>,
}

impl<'a> Commands<'a> {
    pub(crate) fn new(context: Context<'a>) -> Self {
        Self { context, warm: HashSet::new() }
    }

    fn run_both(
        &self,
        benchmark: &Benchmark,
        shared: Option<&SharedCpu>,
    ) -> Result<[Ended; 2], Fault> {
        let start = |side| {
            let mut command = self.context.program(side, benchmark).command();
            shared.inspect(|shared| shared.confine(&mut command));
            Child::spawn(side, &mut command, self.context)
        };
        match shared {
            Some(shared) => shared.wait_for_both(&mut Side::in_random_order(start)?, Child::finish),
            None => Side::in_random_order(|side| start(side)?.finish()),
        }
    }
}

impl<'a> Sampler<'a> for Commands<'a> {
    fn sample(&mut self, benchmark: &'a Benchmark, order: Order) -> Result<Observation, Fault> {
        if self.warm.insert(&benchmark.name) {
            self.run_both(benchmark, None)?;
        }
        let settings = self.context.settings;
        let usual = if settings.concurrent { Sampling::SharedCpu } else { Sampling::Turns };
        let sampling = settings.ruled(&benchmark.name, |rule| rule.sampling).unwrap_or(usual);
        let shared = (sampling == Sampling::SharedCpu).then(|| SharedCpu::claim(self.context));
        let shared = shared.transpose()?;
        // Each side has half of a shared CPU.
        let share = if shared.is_some() { 0.5 } else { 1.0 };

        let start = Instant::now();
        let mut turns = Vec::new();
        let last = loop {
            let runs = self.run_both(benchmark, shared.as_ref())?;
            turns.push(runs.each_ref().map(|run| run.wall.as_secs_f64() * share));
            if order.timing.is_none_or(|timing| start.elapsed() >= timing) {
                break runs;
            }
        };
        let (time, bytes) = (summarise_turns(&turns), last.map(|run| run.peak_resident_bytes));
        Ok(Observation::unchecked(sampling, Some(time), Some(bytes)))
    }
}
