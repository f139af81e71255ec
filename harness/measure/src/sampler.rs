//! The seam between a way of taking samples and the scheduler that asks for them.

use std::cell::Cell;
use std::time::Duration;

use benchgate_probe::{Digest, Reading};
use benchgate_stats::{Metric, Sample, Sampling, Side};
use benchgate_system::interrupt::Interrupted;

use crate::catalogue::Benchmark;
use crate::cpu::Priority;
use crate::{Program, Settings};

/// Does something for each side, in an order that favours neither. The results are A's, then B's.
pub(crate) fn in_random_order<T>(
    mut action: impl FnMut(Side) -> Result<T, Fault>,
) -> Result<[T; 2], Fault> {
    if fastrand::bool() {
        let b = action(Side::B)?;
        return Ok([action(Side::A)?, b]);
    }
    Ok([action(Side::A)?, action(Side::B)?])
}

/// What every sampler works with.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub(crate) programs: [&'a [Program]; 2],
    pub(crate) settings: &'a Settings,
    pub(crate) priority: &'a Priority,
    /// Of this round's [layout](crate::layout).
    pub(crate) seed: &'a Cell<Option<u32>>,
}

impl<'a> Context<'a> {
    pub(crate) fn program(&self, side: Side, benchmark: &Benchmark) -> &'a Program {
        &self.programs[side as usize][benchmark.at(side).program]
    }
}

/// Measures benchmarks on both sides. Within a round, benchmarks may share
/// processes; no two rounds do, which makes a benchmark's samples independent.
pub(crate) trait Sampler<'a> {
    /// Puts a round's benchmarks in the order in which they will be sampled. At random, whatever
    /// one leaves in the heap reaches all others alike.
    fn begin_round(&mut self, round: &mut [&'a Benchmark]) {
        fastrand::shuffle(round);
    }

    fn sample(&mut self, benchmark: &'a Benchmark, order: &Order) -> Result<Observation, Fault>;

    /// Stops every process of this round.
    fn end_round(&mut self) {}
}

#[derive(Debug)]
pub(crate) struct Order {
    /// About how long to time for. None if only the untimed part is wanted.
    pub(crate) timing: Option<Duration>,
    /// How long to time for at most, in a pair that looks for rare slow calls.
    pub(crate) long_timing: Duration,
    /// The smallest change of time that matters.
    pub(crate) threshold: f64,
    /// This benchmark's part of what the last round cost beyond its samples, as for linking.
    pub(crate) shared_cost: Duration,
    /// The metrics besides time that are still undecided.
    pub(crate) others: Vec<Metric>,
    /// Whether to digest inputs and answers, which may cost many iterations.
    pub(crate) digests: bool,
}

pub(crate) struct Observation {
    pub(crate) sampling: Sampling,
    pub(crate) time: Option<Sample>,
    /// How many calls each side was timed for.
    pub(crate) calls: u64,
    /// Whichever metrics besides time it shows.
    pub(crate) others: Vec<(Metric, Sample)>,
    pub(crate) inputs: Option<[Digest; 2]>,
    /// Those of the first call.
    pub(crate) answers: Option<[Digest; 2]>,
    /// Those of calls after the timed ones.
    pub(crate) later_answers: Vec<[Digest; 2]>,
    /// Each side's own metrics.
    pub(crate) readings: [Vec<Reading>; 2],
}

impl Observation {
    /// Of a program that shows neither its input nor its answer.
    pub(crate) fn unchecked(
        sampling: Sampling,
        time: Option<Sample>,
        calls: u64,
        bytes: Option<[u64; 2]>,
    ) -> Self {
        let peak_memory = bytes.map(|bytes| Sample::of(bytes.map(|it| it as f64), 1.0));
        Self {
            sampling,
            time,
            calls,
            others: Vec::from_iter(peak_memory.map(|sample| (Metric::PeakMemory, sample))),
            inputs: None,
            answers: None,
            later_answers: Vec::new(),
            readings: Default::default(),
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Fault {
    /// This benchmark cannot be measured, but others may be.
    #[error("{0}")]
    Failed(String),
    /// The same, and this side is to blame.
    #[error("{1}")]
    Crashed(Side, String),
    #[error("{1}")]
    TimedOut(Side, String),
    /// It returned without asking its harness to time anything. If only one side did, this one.
    #[error("it times nothing")]
    Idle(Option<Side>),
    #[error(transparent)]
    Interrupted(#[from] Interrupted),
}

impl From<std::io::Error> for Fault {
    fn from(error: std::io::Error) -> Self {
        Self::Failed(format!("Benchgate could not set the measurement up: {error}"))
    }
}
