//! Samples whole commands, by wall time and peak resident size.

use std::collections::HashSet;
use std::time::Instant;

use benchgate_stats::judge::summarise_turns;
use benchgate_stats::{Metric, Sampling};
use benchgate_system::process::Ended;

use crate::catalogue::Benchmark;
use crate::child::Child;
use crate::sampler::{Context, Fault, Observation, Order, Sampler, in_random_order};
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
            Some(shared) => shared.wait_for_both(&mut in_random_order(start)?, Child::finish),
            None => in_random_order(|side| start(side)?.finish()),
        }
    }
}

impl<'a> Sampler<'a> for Commands<'a> {
    fn sample(&mut self, benchmark: &'a Benchmark, order: &Order) -> Result<Observation, Fault> {
        if self.warm.insert(&benchmark.name) {
            self.run_both(benchmark, None)?;
        }
        let settings = self.context.settings;
        let sampling = settings.command_sampling(&benchmark.name);
        let shared = (sampling == Sampling::SharedCpu).then(|| SharedCpu::claim(self.context));
        let shared = shared.transpose()?;

        let start = Instant::now();
        let (mut turns, mut on_cpu) = (Vec::new(), Vec::new());
        let last = loop {
            let runs = self.run_both(benchmark, shared.as_ref())?;
            turns.push(own_seconds(&runs, shared.is_some()));
            on_cpu.push(runs.each_ref().map(|run| run.cpu.as_secs_f64().max(f64::EPSILON)));
            if order.timing.is_none_or(|timing| start.elapsed() >= timing) {
                break runs;
            }
        };
        let (time, bytes) = (summarise_turns(&turns), last.map(|run| run.peak_resident_bytes));
        let mut observation =
            Observation::unchecked(sampling, Some(time), turns.len() as u64, Some(bytes));
        observation.others.push((Metric::cpu_time(), summarise_turns(&on_cpu)));
        Ok(observation)
    }
}

/// Each run's wall time, without what other programs took from it where that is known of both.
fn own_seconds(runs: &[Ended; 2], share_a_cpu: bool) -> [f64; 2] {
    let wall = runs.each_ref().map(|run| run.wall.as_secs_f64());
    match runs.each_ref().map(|run| run.queued) {
        _ if share_a_cpu => wall.map(|seconds| seconds / 2.0),
        [Some(a), Some(b)] => [wall[0] - a.as_secs_f64(), wall[1] - b.as_secs_f64()]
            .map(|seconds| seconds.max(f64::EPSILON)),
        _ => wall,
    }
}
