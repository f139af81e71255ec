//! Properties of the gate's decision, on seeded random rows and policies.

use benchgate_reports::{html, junit, markdown, table};
use benchgate_stats::decision::{
    Accepted, Decided, Difference, Gate, Limits, Outcome, Policy, decide,
};
use benchgate_stats::judge::Judge;
use benchgate_stats::{Comparison, Metric, Row, Sample, Side, Subject, Verdict};
use fastrand::Rng;

const SEEDS: u64 = 3000;
const NAMES: [&str; 4] = ["w", "x", "y", "z"];
const TODAY: &str = "2030-06-15";
const ADVISORY: &str = "z";

fn pick<T: Copy, const N: usize>(rng: &mut Rng, choices: [T; N]) -> T {
    choices[rng.usize(..N)]
}

fn measured(rng: &mut Rng, name: &str) -> Row {
    let (size, noise) = (pick(rng, [0.5, 1.0, 1.0, 1.0, 1.08, 1.5]), pick(rng, [0.01, 0.1, 0.8]));
    let ratios = (0..8).map(|_| size * (1.0 + noise * (rng.f64() - 0.5)));
    let samples = Vec::from_iter(ratios.map(|ratio| Sample { a: 1.0, b: ratio, ratio }));
    let judge = Judge::new(Metric::Time, pick(rng, [0.02, 0.02, 0.2]), NAMES.len());
    let judgement = judge.last(&samples).unwrap();
    let estimate = Some(judgement.estimate);
    Row { estimate, samples, reason: None, ..Row::unmeasured(name, judgement.verdict, "") }
}

fn random_row(rng: &mut Rng, name: &str) -> Row {
    let side = pick(rng, [None, Some(Side::A), Some(Side::B)]);
    let verdict = match rng.u8(..16) {
        0 => Verdict::Failed,
        1 => Verdict::Missing,
        2 => Verdict::Skipped,
        3 => Verdict::WorkloadChanged,
        4 => Verdict::WrongAnswer,
        5 => return Row { verdict: Verdict::WrongAnswer, ..measured(rng, name) },
        _ => return measured(rng, name),
    };
    Row { side, ..Row::unmeasured(name, verdict, "a reason") }
}

fn random_acceptance(rng: &mut Rng) -> Accepted {
    let kinds = [Difference::Removed, Difference::Workload, Difference::Answer];
    let change = rng.bool().then(|| pick(rng, kinds));
    Accepted {
        benchmark: pick(rng, NAMES).to_owned(),
        metric: Metric::Time.name().to_owned(),
        size: if change.is_some() { 0.0 } else { pick(rng, [0.1, 0.5]) },
        change,
        expires: pick(rng, [None, Some(TODAY), Some("2030-06-14")]).map(String::from),
        ..Accepted::default()
    }
}

/// The rows of a gate, and its policy.
fn random_gate(seed: u64) -> (Vec<Row>, Policy) {
    let rng = &mut Rng::with_seed(seed);
    let count = rng.usize(..=NAMES.len());
    let rows = Vec::from_iter(NAMES[..count].iter().map(|name| random_row(rng, name)));
    let limits = (0..rng.u8(1..=2)).map(|_| Limits {
        ceiling: pick(rng, [0.05, 0.1, 0.6]),
        ceilings: Vec::new(),
        advisory: rng.bool().then(|| ADVISORY.parse().unwrap()),
    });
    let gate = Gate {
        limits: limits.collect(),
        accepted: (0..rng.u8(..4)).map(|_| random_acceptance(rng)).collect(),
        today: TODAY.to_owned(),
        expected: rows.iter().map(|row| (row.name.clone(), row.metric)).collect(),
        ..Gate::default()
    };
    (rows, Policy { strict: rng.u8(..5) == 0, may_compare_nothing: rng.bool(), gate: Some(gate) })
}

fn outcome(rows: &[Row], policy: &Policy) -> Outcome {
    decide(rows, policy).0.outcome
}

#[test]
fn the_random_gates_reach_every_outcome() {
    let outcomes = (0..SEEDS).map(random_gate).map(|(rows, policy)| outcome(&rows, &policy));
    let mut counts = [0; 4];
    outcomes.for_each(|outcome| counts[outcome as usize] += 1);
    assert!(counts.iter().all(|&count| count > SEEDS / 20), "{counts:?}");
}

#[test]
fn adding_a_failure_or_dropping_a_row_never_makes_a_pass() {
    for seed in 0..SEEDS {
        let (rows, policy) = random_gate(seed);
        let blocks = outcome(&rows, &policy) != Outcome::Pass;
        for (name, side) in [("new", Some(Side::B)), (NAMES[0], Some(Side::B)), ("new", None)] {
            let failure = Row { side, ..Row::unmeasured(name, Verdict::Failed, "crashed") };
            let more = [&rows[..], &[failure]].concat();
            assert_eq!(outcome(&more, &policy), Outcome::Failure, "seed {seed}");
        }
        for dropped in (0..rows.len()).filter(|_| blocks) {
            let fewer = [&rows[..dropped], &rows[dropped + 1..]].concat();
            assert_ne!(outcome(&fewer, &policy), Outcome::Pass, "seed {seed}");
        }
    }
}

#[test]
fn no_row_passes_whose_interval_reaches_above_its_allowance() {
    for seed in 0..SEEDS {
        let (rows, policy) = random_gate(seed);
        let gate = policy.gate.as_ref().unwrap();
        let (decision, rulings) = decide(&rows, &policy);
        for (row, ruling) in rows.iter().zip(rulings) {
            assert!(ruling.outcome <= decision.outcome, "seed {seed}");
            let is_advisory =
                row.name == ADVISORY && gate.limits.iter().all(|it| it.advisory.is_some());
            let Some(estimate) = row.estimate.filter(|_| !is_advisory) else { continue };
            let entries = gate.accepted.iter().filter(|entry| {
                entry.benchmark == row.name && entry.expires.as_ref().is_none_or(|day| day == TODAY)
            });
            let accepted: f64 = entries.map(|entry| 1.0 + entry.size).product();
            let ceiling = gate.limits.iter().map(|it| it.ceiling).fold(f64::INFINITY, f64::min);
            let ceiling = if policy.strict { 0.0 } else { ceiling };
            let is_above = estimate.high > accepted * (1.0 + ceiling.max(estimate.threshold));
            assert!(!(is_above && ruling.outcome == Outcome::Pass), "seed {seed}: {row:?}");
        }
    }
}

#[test]
fn all_outputs_and_a_saved_result_agree_on_the_outcome() {
    for seed in 0..SEEDS / 10 {
        let (rows, policy) = random_gate(seed);
        let expected = outcome(&rows, &policy);
        let comparison = Comparison::new(Subject::default(), Subject::default(), rows);
        let result = Decided::new(comparison, policy);
        let (headline, passes) = (&result.decision.headline, expected == Outcome::Pass);
        let says_pass = headline.starts_with("No regression") || headline.starts_with("B works");
        assert!(says_pass == passes || headline == "Nothing was compared", "seed {seed}");

        assert!(table(&result).contains(&format!("{headline}.")), "seed {seed}");
        assert!(markdown(&result).starts_with(&format!("### {headline}\n")), "seed {seed}");
        let banner = format!("data-outcome=\"{expected}\">\n  <h1>{headline}</h1>");
        assert!(html(&result).unwrap().contains(&banner), "seed {seed}");
        let xml = junit(&result).unwrap();
        assert_eq!(xml.contains("failures=\"0\" errors=\"0\""), passes, "seed {seed}");
        assert_eq!(xml.contains("<error"), expected == Outcome::Failure, "seed {seed}");

        let json = serde_json::to_value(&result).unwrap();
        assert_eq!(json["decision"]["outcome"], expected.to_string(), "seed {seed}");
        let saved: Decided = serde_json::from_value(json.clone()).unwrap();
        let again = Decided::new(saved.comparison, saved.policy);
        assert_eq!(serde_json::to_value(&again).unwrap(), json, "seed {seed}");
    }
}
