//! Seeded, simulated machines, on which the judge's error rates can be counted.

use benchgate_stats::judge::{Judge, Judgement, summarise_turns};
use fastrand::Rng;

/// About what a budget allows.
const PAIRS: usize = 24;
const TURNS: usize = 8;

/// A machine's noise, each part as a share of an iteration's time.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Noise {
    pub(crate) jitter: f64,
    /// The step of a random walk that both sides ride.
    pub(crate) drift: f64,
    /// How often an iteration takes up to five times as long.
    pub(crate) outliers: f64,
    /// How much slower half of all processes are, for life.
    pub(crate) second_speed: f64,
}

pub(crate) const ROUGH: Noise =
    Noise { jitter: 0.02, drift: 0.01, outliers: 0.03, second_speed: 0.015 };

fn normal(rng: &mut Rng) -> f64 {
    (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (std::f64::consts::TAU * rng.f64()).cos()
}

/// Samples one benchmark as the runner does, stopping early where it would.
pub(crate) fn compare(rng: &mut Rng, judge: Judge, noise: Noise, ratio: f64) -> (Judgement, usize) {
    let mut level = 0.0;
    let mut samples = Vec::new();
    while samples.len() < PAIRS {
        let speeds = [1.0, ratio].map(|s| s * (1.0 + noise.second_speed * f64::from(rng.bool())));
        let turns = [(); TURNS].map(|()| {
            let mut turn = speeds;
            for side in if rng.bool() { [0, 1] } else { [1, 0] } {
                level += noise.drift * normal(rng);
                let spike = f64::from(rng.f64() < noise.outliers) * 4.0 * rng.f64();
                turn[side] *= (level + noise.jitter * normal(rng)).exp() * (1.0 + spike);
            }
            turn
        });
        samples.push(summarise_turns(&turns));
        if let Some(judgement) = judge.early(&samples) {
            return (judgement, samples.len());
        }
    }
    (judge.last(&samples).unwrap(), PAIRS)
}
