//! The seam between a way of taking samples and the runner that asks for them.

use std::fmt;
use std::time::Duration;

use benchgate_probe::Digest;
use benchgate_results::{Row, Sample};

use benchgate_system::interrupt::Interrupted;

/// The old or the new build. Arrays of two are indexed by it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// The old one.
    A,
    /// The new one.
    B,
}

impl Side {
    pub(crate) const BOTH: [Self; 2] = [Self::A, Self::B];

    /// Both, in an order that favours neither.
    pub(crate) fn shuffled() -> [Self; 2] {
        let mut sides = Self::BOTH;
        fastrand::shuffle(&mut sides);
        sides
    }
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// Measures benchmarks on both sides. Within a round, benchmarks may share
/// processes; no two rounds do, which makes a benchmark's samples independent.
pub(crate) trait Sampler {
    /// Takes one sample of the benchmark at this place in the [`Plan`].
    fn sample(&mut self, benchmark: usize, order: Order) -> Result<Observation, Fault>;

    /// Stops every process of this round.
    fn end_round(&mut self);
}

/// What a sampler found on the two sides.
#[derive(Default)]
pub(crate) struct Plan {
    /// The names that it can measure on both.
    pub(crate) benchmarks: Vec<String>,
    /// Everything else, with the reason.
    pub(crate) unmeasured: Vec<Row>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Order {
    /// About how long to time for. None if only the untimed part is wanted.
    pub(crate) timing: Option<Duration>,
    /// Whether to digest inputs and answers, which may cost many iterations.
    pub(crate) digests: bool,
}

#[derive(Default)]
pub(crate) struct Observation {
    pub(crate) time: Option<Sample>,
    pub(crate) peak_memory: Option<Sample>,
    pub(crate) inputs: Option<[Digest; 2]>,
    pub(crate) answers: Option<[Digest; 2]>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Fault {
    /// This benchmark cannot be measured, but others may be.
    #[error("{0}")]
    Failed(String),
    #[error(transparent)]
    Interrupted(#[from] Interrupted),
}
