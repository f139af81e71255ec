//! The judge on seeded, simulated machines. No clock is read here.

use fastrand::Rng;

use super::*;

const THRESHOLD: f64 = 0.02;
const PAIRS: usize = 24;
const TURNS: usize = 8;

/// A machine's noise, each part as a share of an iteration's time.
#[derive(Clone, Copy, Debug, Default)]
struct Noise {
    jitter: f64,
    /// The step of a random walk that both sides ride.
    drift: f64,
    /// How often an iteration takes up to five times as long.
    outliers: f64,
    /// How much slower half of all processes are, for life.
    second_speed: f64,
}

const ROUGH: Noise = Noise { jitter: 0.02, drift: 0.01, outliers: 0.03, second_speed: 0.015 };

fn normal(rng: &mut Rng) -> f64 {
    (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (std::f64::consts::TAU * rng.f64()).cos()
}

/// Samples one benchmark as the runner does, stopping early where it would.
fn compare(rng: &mut Rng, judge: Judge, noise: Noise, ratio: f64) -> (Judgement, usize) {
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

fn share_of(verdict: Verdict, noise: Noise, ratio: f64, suite: usize) -> f64 {
    const RUNS: usize = 400;
    let mut rng = Rng::with_seed(1);
    let judge = Judge::new(Metric::Time, THRESHOLD, suite);
    let runs = (0..RUNS).filter(|_| compare(&mut rng, judge, noise, ratio).0.verdict == verdict);
    runs.count() as f64 / RUNS as f64
}

fn steady(a: f64, b: f64) -> Vec<Sample> {
    let ratio = b / a;
    vec![Sample { a, b, ratio }; MIN_PAIRS]
}

#[test]
fn an_unchanged_suite_regresses_in_at_most_one_run_of_a_hundred() {
    const RUNS: usize = 1000;
    const SUITE: usize = 4;
    let two_speeds = Noise { jitter: 0.001, second_speed: 0.10, ..Noise::default() };
    let wild = Noise { jitter: 0.2, drift: 0.05, outliers: 0.2, second_speed: 0.05 };
    // With no threshold to hide behind, the test's own error rate is all there is.
    let judge = Judge::new(Metric::Time, 0.0, SUITE);
    for noise in [ROUGH, two_speeds, wild] {
        let mut rng = Rng::with_seed(2);
        let mut regresses = || compare(&mut rng, judge, noise, 1.0).0.verdict == Verdict::Regressed;
        let alarms = (0..RUNS).filter(|_| (0..SUITE).any(|_| regresses())).count();
        // A true rate of 1% passes this 99 times in 100.
        assert!(alarms <= 18, "{alarms} of {RUNS} with {noise:?}");
    }
}

#[test]
fn most_unchanged_benchmarks_are_called_unchanged() {
    assert!(share_of(Verdict::Unchanged, ROUGH, 1.0, 12) > 0.9);
}

#[test]
fn five_percent_is_caught_among_fifty_benchmarks() {
    assert!(share_of(Verdict::Regressed, ROUGH, 1.05, 50) > 0.9);
    assert!(share_of(Verdict::Improved, ROUGH, 1.0 / 1.05, 50) > 0.9);
}

#[test]
fn a_change_at_the_threshold_is_rarely_called_unchanged() {
    assert!(share_of(Verdict::Unchanged, ROUGH, 1.0 + THRESHOLD, 12) <= 0.07);
}

#[test]
fn processes_that_settle_at_975_or_1000_are_unchanged() {
    let noise = Noise { jitter: 0.0005, second_speed: 1000.0 / 975.0 - 1.0, ..Noise::default() };
    assert!(share_of(Verdict::Unchanged, noise, 1.0, 1) > 0.95);
    assert_eq!(share_of(Verdict::Regressed, noise, 1.0, 1), 0.0);
}

#[test]
fn a_plain_case_stops_at_the_first_look() {
    let judge = Judge::new(Metric::Time, THRESHOLD, 12);
    let (judgement, pairs) = compare(&mut Rng::with_seed(3), judge, ROUGH, 100.0);
    assert_eq!((judgement.verdict, pairs), (Verdict::Regressed, MIN_PAIRS));
    assert!((judgement.estimate.ratio - 100.0).abs() < 5.0);
}

#[test]
fn too_much_noise_is_inconclusive_and_says_what_it_could_have_seen() {
    let noise = Noise { jitter: 0.3, ..Noise::default() };
    let judge = Judge::new(Metric::Time, THRESHOLD, 12);
    let (judgement, _) = compare(&mut Rng::with_seed(4), judge, noise, 1.0);
    assert_eq!(judgement.verdict, Verdict::Inconclusive);
    assert!((0.05..0.3).contains(&judgement.resolution), "{judgement:?}");
}

#[test]
fn the_threshold_of_time_is_relative() {
    let judge = Judge::new(Metric::Time, THRESHOLD, 1);
    let verdict = |a, b| judge.last(&steady(a, b)).unwrap().verdict;
    assert_eq!(verdict(42.8, 42.8 * 1.01), Verdict::Unchanged);
    assert_eq!(verdict(0.2, 0.8), Verdict::Regressed);
    assert_eq!(verdict(2e-9, 1e-9), Verdict::Improved);
}

#[test]
fn memory_must_move_by_ten_percent_and_a_mebibyte() {
    const MIB: f64 = 1024.0 * 1024.0;
    let judge = Judge::new(Metric::PeakMemory, MEMORY_THRESHOLD, 1);
    let verdict = |a, b| judge.last(&steady(a, b)).unwrap().verdict;
    assert_eq!(verdict(100.0, 0.9 * MIB), Verdict::Unchanged);
    assert_eq!(verdict(100.0 * MIB, 109.0 * MIB), Verdict::Unchanged);
    assert_eq!(verdict(100.0, 1.1 * MIB), Verdict::Regressed);
    assert_eq!(verdict(100.0 * MIB, 111.0 * MIB), Verdict::Regressed);
    assert_eq!(verdict(3.0 * MIB, MIB), Verdict::Improved);
}

#[test]
fn too_few_pairs_give_no_verdict() {
    let judge = Judge::new(Metric::Time, THRESHOLD, 1);
    let samples = &steady(1.0, 2.0)[1..];
    assert!(judge.early(samples).is_none() && judge.last(samples).is_none());
}
