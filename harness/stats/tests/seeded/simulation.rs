//! Seeded, simulated machines, on which the judge's error rates can be counted.

use benchgate_stats::decision::{Gate, Outcome, Policy, decide};
use benchgate_stats::judge::{EXTRA_BUDGETS, Judge, Judgement, summarise_turns};
use benchgate_stats::{Metric, Row, Sample};
use fastrand::Rng;

pub(crate) const THRESHOLD: f64 = 0.02;
/// About what a budget allows.
const PAIRS: usize = 24;
const TURNS: usize = 8;

/// A machine's noise, each part as a share of an iteration's time.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Noise {
    pub(crate) jitter: f64,
    /// The step of a random walk that both sides ride.
    pub(crate) drift: f64,
    /// How often an iteration takes up to five times as long, for no cause that the kernel records.
    pub(crate) outliers: f64,
    /// How often an iteration stalls. One stall in ten lasts 5 iterations, and one in 1,000 lasts 100.
    pub(crate) stalls: f64,
    /// How much slower half of all processes are, for life.
    pub(crate) second_speed: f64,
}

/// A shared machine whose interruptions are all on record, and so are taken off.
pub(crate) const SHARED: Noise =
    Noise { jitter: 0.02, drift: 0.01, outliers: 0.0, stalls: 0.0, second_speed: 0.015 };
pub(crate) const ROUGH: Noise = Noise { outliers: 0.03, ..SHARED };
pub(crate) const MACHINES: [Noise; 6] = [
    SHARED,
    ROUGH,
    Noise { jitter: 0.01, second_speed: 1000.0 / 975.0 - 1.0, ..ROUGH },
    Noise { jitter: 0.05, drift: 0.02, outliers: 0.05, stalls: 0.0, second_speed: 0.05 },
    Noise { stalls: 0.005, ..SHARED },
    Noise { jitter: 0.05, stalls: 0.05, ..ROUGH },
];

/// With a Pareto index below 2, the variance is infinite.
const STALL_INDEX: f64 = 1.5;

fn normal(rng: &mut Rng) -> f64 {
    (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (std::f64::consts::TAU * rng.f64()).cos()
}

impl Noise {
    fn pair(self, rng: &mut Rng, level: &mut f64, ratio: f64) -> Sample {
        let speeds = [1.0, ratio].map(|s| s * (1.0 + self.second_speed * f64::from(rng.bool())));
        let turns = [(); TURNS].map(|()| {
            let mut turn = speeds;
            for side in if rng.bool() { [0, 1] } else { [1, 0] } {
                *level += self.drift * normal(rng);
                let mut spike = f64::from(rng.f64() < self.outliers) * 4.0 * rng.f64();
                if rng.f64() < self.stalls {
                    spike += (1.0 - rng.f64()).powf(-1.0 / STALL_INDEX);
                }
                turn[side] *= (*level + self.jitter * normal(rng)).exp() * (1.0 + spike);
            }
            turn
        });
        summarise_turns(&turns)
    }
}

/// Samples one benchmark as the runner does: it stops early where it can, and goes on while a
/// gate is in doubt. Gives the pairs taken too.
pub(crate) fn compare(rng: &mut Rng, judge: Judge, noise: Noise, ratio: f64) -> (Judgement, usize) {
    let most = PAIRS * (1 + EXTRA_BUDGETS as usize);
    let (mut level, mut samples) = (0.0, Vec::new());
    loop {
        samples.push(noise.pair(rng, &mut level, ratio));
        let pairs = samples.len();
        let at_the_end_of_a_budget = || {
            let last = (pairs % PAIRS == 0).then(|| judge.last(&samples))??;
            (pairs == most || !judge.is_in_doubt(&last.estimate)).then_some(last)
        };
        if let Some(judgement) = judge.early(&samples).or_else(at_the_end_of_a_budget) {
            return (judgement, pairs);
        }
    }
}

/// What a gate with the default settings makes of one benchmark in a suite of `suite`.
pub(crate) fn gate(rng: &mut Rng, noise: Noise, ratio: f64, suite: usize) -> Outcome {
    let policy = Policy { gate: Some(Gate::default()), ..Policy::default() };
    let judge =
        Judge::new(Metric::Time, THRESHOLD, suite).gated(policy.allowance("", Metric::Time));
    let (Judgement { verdict, estimate, .. }, _) = compare(rng, judge, noise, ratio);
    let row = Row { estimate: Some(estimate), ..Row::unmeasured("", verdict, "") };
    decide(&[row], &policy).0.outcome
}
