//! Counts the judge's mistakes on simulated suites. The tests run a small version of this.

#[path = "../tests/seeded/simulation.rs"]
mod simulation;

use benchgate_stats::judge::Judge;
use benchgate_stats::{Metric, Verdict, percent};
use fastrand::Rng;

use self::simulation::{Noise, ROUGH, compare};

const RUNS: usize = 10_000;
const SUITE: usize = 50;
const SLOWDOWN: f64 = 1.05;

fn main() {
    let machines = [
        ROUGH,
        Noise { jitter: 0.01, drift: 0.01, outliers: 0.03, second_speed: 1000.0 / 975.0 - 1.0 },
        Noise { jitter: 0.05, drift: 0.02, outliers: 0.05, second_speed: 0.05 },
    ];
    for noise in machines {
        let (mut rng, judge) = (Rng::with_seed(1), Judge::new(Metric::Time, 0.02, SUITE));
        let mut regresses =
            |ratio| compare(&mut rng, judge, noise, ratio).0.verdict == Verdict::Regressed;
        let alarms = (0..RUNS).filter(|_| (0..SUITE).any(|_| regresses(1.0))).count();
        let caught = (0..RUNS).filter(|_| regresses(SLOWDOWN)).count();
        let [alarms, caught] = [alarms, caught].map(|count| percent(count as f64 / RUNS as f64));
        println!(
            "{noise:?}\n  unchanged suites with a regression: {alarms}\n  5% slowdowns caught: {caught}"
        );
    }
}
