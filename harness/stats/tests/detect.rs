//! Detection on seeded series, whose true steps are known.

use benchgate_stats::decision::Accepted;
use benchgate_stats::detect::{Settings, detect};
use benchgate_stats::timeline::{CommitLine, Environment, Point, Series, Shape, State, Timeline};
use benchgate_stats::{Metric, Move};
use fastrand::Rng;

fn normal(rng: &mut Rng) -> f64 {
    (0..12).map(|_| rng.f64()).sum::<f64>() - 6.0
}

/// Each level for as many points, with this much noise.
fn levels(rng: &mut Rng, noise: f64, levels: &[(usize, f64)]) -> Vec<f64> {
    let flat = levels.iter().flat_map(|&(count, level)| vec![level; count]);
    flat.map(|level| level * (noise * normal(rng)).exp()).collect()
}

/// Series `b0`, `b1`, ... over commits `c0.`, `c1.`, ...
fn environment(metric: Metric, all: Vec<Vec<f64>>) -> Environment {
    let point = |n| {
        let commit = CommitLine { id: format!("c{n}."), summary: String::new() };
        Point { commits: vec![commit.clone()], commit: Some(commit), ..Point::default() }
    };
    let series = |(values, n): (Vec<f64>, usize)| Series {
        points: (0..values.len() as u32).collect(),
        values,
        ..Series::new(format!("b{n}"), metric)
    };
    let points = (0..all[0].len()).map(point).collect();
    Environment {
        points,
        series: all.into_iter().zip(0..).map(series).collect(),
        ..Environment::default()
    }
}

fn searched(all: Vec<Vec<f64>>) -> Timeline {
    detect(vec![environment(Metric::Time, all)], &Settings::default())
}

fn steps(series: &Series) -> Vec<usize> {
    series
        .changes
        .iter()
        .filter(|c| c.confirmed && c.shape == Shape::Step)
        .map(|c| c.index)
        .collect()
}

fn steps_in(values: Vec<f64>) -> Vec<usize> {
    steps(&searched(vec![values]).environments[0].series[0])
}

fn states(timeline: &Timeline) -> Vec<Option<State>> {
    timeline.environments[0].series[0].changes.iter().map(|change| change.state).collect()
}

/// F1 within five points, and false alarms in 1,000 points, over 150 series with and without steps.
fn score(noise: impl Fn(&mut Rng) -> Vec<f64>) -> (f64, f64) {
    let rng = &mut Rng::with_seed(7);
    let (mut right, mut claims, mut alarms) = (0, 0, 0);
    for _ in 0..150 {
        let mut values: Vec<_> = noise(rng).into_iter().map(f64::exp).collect();
        let calm = steps_in(values.clone()).len();
        let labels = &[rng.usize(15..65), rng.usize(85..135)][rng.usize(..2)..];
        for &at in labels {
            let size =
                rng.choice([0.03, 0.05, 0.1, 0.25]).unwrap() * if rng.bool() { 1.0 } else { -1.0 };
            values[at..].iter_mut().for_each(|value| *value *= 1.0 + size);
        }
        let found = steps_in(values);
        right += labels.iter().filter(|&&at| found.iter().any(|f| f.abs_diff(at) <= 5)).count();
        (claims, alarms) = (claims + labels.len() + found.len() + calm, alarms + calm);
    }
    (2.0 * right as f64 / claims as f64, alarms as f64 / 22.5)
}

#[test]
fn steps_are_found_under_every_kind_of_quiet_noise() {
    fn each(rng: &mut Rng, mut value: impl FnMut(&mut Rng) -> f64) -> Vec<f64> {
        (0..150).map(|_| value(rng)).collect()
    }
    let spike = |rng: &mut Rng| if rng.f64() < 0.05 { rng.f64() * 0.5 } else { 0.0 };
    let lingering = |rng: &mut Rng| {
        let mut last = 0.0;
        each(rng, |rng| {
            last = 0.6 * last + 0.006 * normal(rng);
            last
        })
    };
    let scores = [
        ("normal", score(|rng| each(rng, |rng| 0.01 * normal(rng)))),
        ("spiky", score(|rng| each(rng, |rng| 0.005 * normal(rng) + spike(rng)))),
        ("lingering", score(lingering)),
        ("rounded", score(|rng| each(rng, |rng| (0.4 * normal(rng)).round() / 100.0))),
        (
            "two speeds",
            score(|rng| each(rng, |rng| 0.005 * normal(rng) + 0.2 * f64::from(rng.f64() < 0.3))),
        ),
    ];
    println!("{scores:.3?}");
    assert!(scores.iter().all(|(_, (f1, alarms))| *f1 >= 0.94 && *alarms <= 0.5));
}

#[test]
fn spikes_and_a_change_below_the_threshold_are_no_steps() {
    let rng = &mut Rng::with_seed(1);
    let spiky = levels(rng, 0.01, &[(1, 3.0), (30, 1.0), (1, 9.0), (20, 1.0), (2, 2.0), (30, 1.0)]);
    assert_eq!(states(&searched(vec![spiky])), []);
    assert_eq!(states(&searched(vec![levels(rng, 0.001, &[(50, 42.8), (50, 43.2)])])), []);
}

#[test]
fn a_new_mix_of_the_same_runners_is_no_step() {
    let rng = &mut Rng::with_seed(2);
    let mut value =
        |share: f64| (0.01 * normal(rng)).exp() * if rng.f64() < share { 1.3 } else { 1.0 };
    assert!(
        steps_in((0..200).map(|n| value(if n < 100 { 0.15 } else { 0.7 })).collect()).is_empty()
    );
}

#[test]
fn a_short_history_goes_from_unconfirmed_to_open_to_recovered() {
    for seed in 0..50 {
        let values = levels(&mut Rng::with_seed(seed), 0.01, &[(3, 1.0), (3, 1.4), (3, 1.0)]);
        let after = |points: usize| {
            searched(vec![values[..points].to_vec()]).findings.first().map(|f| f.state)
        };
        let expected = [State::Unconfirmed, State::Open, State::Open, State::Recovered];
        assert_eq!([5, 6, 7, 9].map(after), expected.map(Some), "seed {seed}");
        // So few points say little of the noise, and a level's first or last ones may not stand out.
        assert_ne!(after(4), Some(State::Open));
        assert_ne!(after(8), Some(State::Recovered));
    }
}

/// How many of 2,000 young series have an open finding. Each point claims this standard error.
fn open_in_young(shape: &[(usize, f64)], noise: f64, claimed: f32, is_paired: bool) -> usize {
    let rng = &mut Rng::with_seed(8);
    // A first point that is low in many series at once is a run on a fast machine, and no level.
    let together = if shape[0].0 == 1 { 4 } else { 20 };
    let all = (0..2000 / together).map(|_| {
        let all = (0..together).map(|_| levels(rng, noise, shape)).collect();
        let mut environment = environment(Metric::Time, all);
        for series in &mut environment.series {
            (series.errors, series.is_paired) = (vec![claimed; series.values.len()], is_paired);
        }
        environment
    });
    let findings = detect(all.collect(), &Settings::default()).findings;
    findings.iter().filter(|it| it.state == State::Open).map(|it| it.benchmarks.len()).sum()
}

#[test]
fn samples_of_their_own_let_three_points_show_a_step() {
    let step = [(4, 1.0), (3, 1.1)];
    let found = [
        open_in_young(&step, 0.015, f32::NAN, false),
        open_in_young(&step, 0.015, 0.012, true),
        open_in_young(&step, 0.015, 0.003, false),
        open_in_young(&[(1, 1.0), (3, 1.15)], 0.015, 0.012, true),
    ];
    println!("{found:?}");
    assert!(found[0] < 1000 && found[1..].iter().all(|&count| count > 1600), "{found:?}");
}

#[test]
fn samples_that_are_steadier_than_the_runs_raise_few_false_alarms() {
    for (noise, is_paired) in [(0.015, true), (0.03, true), (0.03, false), (0.1, false)] {
        for points in [7, 12, 30] {
            let alarms = |claimed| open_in_young(&[(points, 1.0)], noise, claimed, is_paired);
            let (with, without) = (alarms(0.003), alarms(f32::NAN));
            println!("{noise} {is_paired} {points}: {with}, and {without} without samples");
            assert!(with <= without + 10, "{noise} {is_paired} {points}: {with} and {without}");
        }
    }
}

#[test]
fn drift_is_told_from_steps() {
    let mut as_drift = 0;
    for seed in 0..40 {
        let rng = &mut Rng::with_seed(seed);
        let values = (0..200).map(|n| (0.001 * f64::from(n) + 0.01 * normal(rng)).exp()).collect();
        let timeline = searched(vec![values]);
        as_drift += usize::from(matches!(&timeline.environments[0].series[0].changes[..],
            [only] if only.shape == Shape::Drift && (1.15..1.26).contains(&only.ratio)));
    }
    assert!(as_drift >= 36, "{as_drift} of 40");

    let rng = &mut Rng::with_seed(3);
    let value = |n: i32| {
        (0.001 * f64::from(n) + 0.005 * normal(rng)).exp() * if n < 150 { 1.0 } else { 1.3 }
    };
    assert_eq!(steps_in((0..300).map(value).collect()), [150]);
}

/// Twelve benchmarks on a runner whose speed varies by 8% from run to run.
fn on_a_noisy_runner(factor: impl Fn(usize, usize) -> f64) -> Timeline {
    let rng = &mut Rng::with_seed(4);
    let runs = levels(rng, 0.08, &[(120, 1.0)]);
    let mut series =
        |b| (0..120).map(|n| runs[n] * factor(b, n) * (0.005 * normal(rng)).exp()).collect();
    searched((0..12).map(&mut series).collect())
}

#[test]
fn shared_noise_does_not_hide_one_small_step() {
    let timeline = on_a_noisy_runner(|b, n| if b == 3 && n >= 70 { 1.04 } else { 1.0 });
    let [finding] = &timeline.findings[..] else { panic!("{:?}", timeline.findings) };
    assert_eq!(
        (finding.benchmarks.len(), &*finding.benchmarks[0].name, finding.points),
        (1, "b3", (69, 70))
    );
}

#[test]
fn a_slowdown_of_the_whole_suite_is_one_finding() {
    for (at, factor, state) in [(70, 1.15, State::Open), (119, 2.5, State::Unconfirmed)] {
        let timeline = on_a_noisy_runner(|_, n| if n >= at { factor } else { 1.0 });
        let [finding] = &timeline.findings[..] else { panic!("{:?}", timeline.findings) };
        assert_eq!((finding.benchmarks.len(), finding.state), (12, state));
        assert!(finding.points.1.abs_diff(at) <= 5);
    }
}

fn with_acceptance(
    shape: &[(usize, f64)],
    size: f64,
    commit: &str,
    expires: &str,
) -> Vec<Option<State>> {
    let accepted = Accepted {
        benchmark: "b0".into(),
        metric: "time".into(),
        size,
        reason: "known".into(),
        expires: Some(expires.into()),
        commit: Some(commit.into()),
        ..Accepted::default()
    };
    let settings =
        Settings { accepted: vec![accepted], today: "2030-06-15".into(), ..Settings::default() };
    states(&detect(
        vec![environment(Metric::Time, vec![levels(&mut Rng::with_seed(5), 0.004, shape)])],
        &settings,
    ))
}

#[test]
fn an_acceptance_covers_its_own_regression_and_no_other() {
    let [open, accepted, recovered] = [State::Open, State::Accepted, State::Recovered].map(Some);
    let then_small = [(30, 1.0), (5, 1.5), (10, 1.59)];
    assert_eq!(with_acceptance(&then_small, 0.5, "c30.", "2030-06-15"), [accepted, open]);
    assert_eq!(with_acceptance(&then_small, 0.5, "c44.", "2030-06-15"), [accepted, open]);
    assert_eq!(with_acceptance(&then_small, 0.5, "c30.", "2030-06-14"), [open, open]);
    assert_eq!(with_acceptance(&then_small, 0.2, "c30.", "2030-06-15"), [open, open]);
    let twice = [(10, 1.0), (10, 1.5), (10, 1.0), (10, 1.5)];
    assert_eq!(with_acceptance(&twice, 0.5, "c12.", "2030-06-15"), [recovered, None, open]);
    let adding_up = [(15, 1.0), (15, 1.1), (15, 1.21)];
    assert_eq!(with_acceptance(&adding_up, 0.21, "c44.", "2030-06-15"), [accepted, accepted]);
}

#[test]
fn each_metric_has_its_own_direction_and_floor() {
    let states_of = |metric, before: f64, after: f64| {
        let values = [vec![before; 10], vec![after; 10]].concat();
        states(&detect(vec![environment(metric, vec![values])], &Settings::default()))
    };
    assert_eq!(states_of(Metric::Throughput, 100.0, 80.0), [Some(State::Open)]);
    assert_eq!(states_of(Metric::Throughput, 80.0, 100.0), [None]);
    assert_eq!(states_of(Metric::PeakMemory, 1e8, 1.2e8), [Some(State::Open)]);
    assert_eq!(states_of(Metric::PeakMemory, 1e8, 1.05e8), []);
    assert_eq!(states_of(Metric::PeakMemory, 1e3, 1e5), []);
    assert_eq!(states_of(Metric::new("allocations", "", false), 0.0, 2.0), [Some(State::Open)]);
}

#[test]
fn a_new_workload_is_no_regression() {
    let mut environment = environment(Metric::Time, vec![[vec![1.0; 10], vec![1.8; 10]].concat()]);
    environment.series[0].restarts.push(10);
    assert!(detect(vec![environment], &Settings::default()).findings.is_empty());
}

#[test]
fn a_finding_says_what_to_run_next() {
    let mut environment = environment(Metric::Time, vec![[vec![1.0; 5], vec![1.4; 5]].concat()]);
    environment.series[0].name = "it's (a)".into();
    let next = |environment: &Environment| {
        detect(vec![environment.clone()], &Settings::default()).findings[0].next.clone().unwrap()
    };
    let words = |environment: &Environment| shlex::split(&next(environment)).unwrap();
    assert_eq!(
        words(&environment),
        ["benchgate", "bisect", "c4.", "c5.", "--filter", r"^(it's \(a\))$"]
    );
    environment.points[5].moved.push(Move {
        name: "hash".into(),
        from: Some("1.0.0".into()),
        to: Some("1.1.0".into()),
    });
    assert!(next(&environment).starts_with("benchgate blame c4. c5. "));
    environment.points[5].commit = environment.points[4].commit.clone();
    environment.versions =
        [("hash", "1.0.0"), ("zip", "2.0.0")].map(|(k, v)| (k.into(), v.into())).into();
    assert_eq!(words(&environment)[1..5], ["ab", "c4.", "--dep", "hash=1.0.0,1.1.0"]);
    let (from, to) = (Some("2.0.0".into()), Some("2.1.0#abc".into()));
    environment.points[5].moved.push(Move { name: "zip".into(), from, to });
    let both = "blame c4. c4. --dep hash=1.0.0,1.1.0 --dep zip=2.0.0,git:abc";
    assert_eq!(words(&environment)[1..8].join(" "), both);
}

#[test]
fn any_values_give_changes_in_order_and_in_bounds() {
    let rng = &mut Rng::with_seed(6);
    for _ in 0..600 {
        let (len, stickiness) = (rng.usize(..70), rng.f64());
        let mut level = 1.0;
        let mut value = |_| {
            if rng.f64() > stickiness.sqrt() {
                level = rng.choice([0.0, 5e-324, 1.0, 1.01, 1.1, 2.0, 1e300]).unwrap();
            }
            level
        };
        let all = (0..6).map(|_| (0..len).map(&mut value).collect()).collect();
        for series in &searched(all).environments[0].series {
            assert!(steps(series).is_sorted());
            assert!(
                series
                    .changes
                    .iter()
                    .all(|c| c.span.0 > 0 && c.span.1 < len && c.ratio.is_finite())
            );
        }
    }
}

#[test]
fn a_regression_retires_with_its_workload_or_its_benchmark() {
    let step = [vec![1.0; 10], vec![1.8; 10]].concat();
    let mut changed = environment(Metric::Time, vec![[step.clone(), vec![5.0; 10]].concat()]);
    changed.series[0].restarts.push(20);
    let deleted = environment(Metric::Time, vec![vec![1.0; 41], step]);
    let findings = detect(vec![changed, deleted], &Settings::default()).findings;
    assert_eq!(Vec::from_iter(findings.iter().map(|finding| finding.state)), [State::Retired; 2]);
}
