//! The judge on seeded, simulated machines. No clock is read here.

mod simulation;

use benchgate_stats::decision::Outcome;
use benchgate_stats::judge::{BuildLuck, Judge, MEMORY_THRESHOLD, MIN_PAIRS};
use benchgate_stats::{Metric, Sample, Verdict};
use fastrand::Rng;

use self::simulation::{MACHINES, Noise, ROUGH, SHARED, THRESHOLD, compare, gate};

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
fn the_luck_of_a_build_is_no_verdict_however_steady_it_is() {
    let verdict = |luck, b| {
        let judge = Judge::new(Metric::Time, THRESHOLD, 48).allowing_for(luck);
        judge.last(&steady(1.0, b)).unwrap().verdict
    };
    assert_eq!(verdict(BuildLuck::None, 1.025), Verdict::Regressed);
    assert_eq!(verdict(BuildLuck::Compiler, 1.025), Verdict::Inconclusive);
    assert_eq!(verdict(BuildLuck::Compiler, 0.975), Verdict::Inconclusive);
    assert_eq!(verdict(BuildLuck::Compiler, 1.015), Verdict::Unchanged);
    assert_eq!(verdict(BuildLuck::Compiler, 1.035), Verdict::Regressed);
    assert_eq!(verdict(BuildLuck::LinkOrder, 1.035), Verdict::Inconclusive);
    assert_eq!(verdict(BuildLuck::LinkOrder, 1.07), Verdict::Regressed);
}

#[test]
fn an_unchanged_suite_regresses_in_at_most_one_run_of_a_hundred() {
    const RUNS: usize = 1000;
    const SUITE: usize = 4;
    let two_speeds = Noise { jitter: 0.001, second_speed: 0.10, ..Noise::default() };
    let wild = Noise { jitter: 0.2, drift: 0.05, outliers: 0.2, stalls: 0.0, second_speed: 0.05 };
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
fn a_slowdown_of_fifteen_percent_passes_at_most_one_gate_in_a_thousand() {
    for noise in MACHINES {
        let mut rng = Rng::with_seed(5);
        let passes = (0..3000).filter(|_| gate(&mut rng, noise, 1.15, 50) == Outcome::Pass).count();
        assert!(passes <= 3, "{passes} with {noise:?}");
    }
}

#[test]
fn a_gate_calls_at_most_one_unchanged_suite_in_a_hundred_regressed() {
    const SUITE: usize = 50;
    for noise in MACHINES {
        let mut rng = Rng::with_seed(6);
        let mut regresses = || gate(&mut rng, noise, 1.0, SUITE) == Outcome::Regression;
        let alarms = (0..200).filter(|_| (0..SUITE).any(|_| regresses())).count();
        assert!(alarms <= 2, "{alarms} with {noise:?}");
    }
}

#[test]
fn a_gate_passes_unchanged_work_on_a_shared_machine() {
    let mut rng = Rng::with_seed(7);
    assert!((0..1000).all(|_| gate(&mut rng, SHARED, 1.0, 50) == Outcome::Pass));
}

#[test]
fn most_unchanged_benchmarks_are_called_unchanged() {
    assert!(share_of(Verdict::Unchanged, SHARED, 1.0, 12) > 0.9);
}

#[test]
fn five_percent_is_caught_among_fifty_benchmarks() {
    assert!(share_of(Verdict::Regressed, SHARED, 1.05, 50) > 0.9);
    assert!(share_of(Verdict::Improved, SHARED, 1.0 / 1.05, 50) > 0.9);
}

#[test]
fn a_change_at_the_threshold_is_rarely_called_unchanged() {
    for noise in MACHINES {
        assert!(share_of(Verdict::Unchanged, noise, 1.0 + THRESHOLD, 12) <= 0.07, "{noise:?}");
    }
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
    let (judgement, pairs) = compare(&mut Rng::with_seed(3), judge, SHARED, 100.0);
    assert_eq!((judgement.verdict, pairs), (Verdict::Regressed, MIN_PAIRS));
    assert!((judgement.estimate.ratio - 100.0).abs() < 5.0);
}

#[test]
fn too_much_noise_is_inconclusive_and_has_a_wide_interval() {
    let noise = Noise { jitter: 0.3, ..Noise::default() };
    let judge = Judge::new(Metric::Time, THRESHOLD, 12);
    let (judgement, _) = compare(&mut Rng::with_seed(4), judge, noise, 1.0);
    assert_eq!(judgement.verdict, Verdict::Inconclusive);
    assert!(
        (1.04..1.3).contains(&(judgement.estimate.high / judgement.estimate.low)),
        "{judgement:?}"
    );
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

#[test]
fn the_pairs_that_a_threshold_needs_grow_with_the_square_of_the_noise() {
    let judge = Judge::new(Metric::Time, THRESHOLD, 1);
    let power = |noise: f64, pairs: usize| {
        let ratios = (0..pairs).map(|pair| (noise * [1.0, -1.0][pair % 2]).exp());
        judge
            .power(&Vec::from_iter(ratios.map(|ratio| Sample { a: 1.0, b: ratio, ratio })))
            .unwrap()
    };
    assert_eq!(power(0.001, 40).pairs_needed, MIN_PAIRS as f64);
    let (needed, doubled) = (power(0.1, 40).pairs_needed, power(0.2, 40).pairs_needed);
    assert!((3.5..4.5).contains(&(doubled / needed)), "{needed} {doubled}");
    let then = power(0.1, needed as usize).resolution;
    assert!((0.85 * THRESHOLD..1.05 * THRESHOLD).contains(&then), "{then}");
}
