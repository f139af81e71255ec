//! What is known about one benchmark so far, and whether that is enough.

use std::time::Duration;

use benchgate_probe::Digest;
use benchgate_stats::{Metric, Row, Sample, Sampling, Verdict, percent};

use super::Settings;
use super::readings::Readings;
use super::sampler::{Observation, Order};
use benchgate_stats::judge::{Judge, Judgement, MIN_PAIRS};

/// A budget is cut into about this many pairs. Fewer widen the t interval; more
/// spend the budget on starting processes and warming them up.
const PAIRS_PER_BUDGET: u32 = 24;
/// Beyond this, a pair's own luck with memory layout outweighs what more turns add.
const LONGEST_TIMING: Duration = Duration::from_millis(250);
/// Once a pair's own error is this share of the threshold, what is left is its luck with memory
/// layout, which only more pairs average out.
const PAIR_PRECISION: f64 = 0.25;
/// Memory that is still unclear after this many pairs depends on thread timing,
/// and is not worth more processes once time is decided.
const MEMORY_PATIENCE: usize = 18;

pub(super) struct Trial<'a> {
    name: &'a str,
    budget: Duration,
    precision: f64,
    spent: Duration,
    /// The cost of the dearest pair but the first, which also pays for digests.
    dearest: Duration,
    pairs: usize,
    time: Series,
    memory: Series,
    readings: Readings,
    /// Whether the last pair showed its memory.
    memory_is_offered: bool,
    /// A mismatch that the next pair must confirm before B is blamed.
    disputed: Option<[Digest; 2]>,
    rows: Option<Vec<Row>>,
}

struct Series {
    metric: Metric,
    judge: Judge,
    stops_early: bool,
    samples: Vec<Sample>,
    judgement: Option<Judgement>,
}

impl<'a> Trial<'a> {
    pub(super) fn new(name: &'a str, settings: &Settings, benchmarks: usize) -> Self {
        let series = |metric| Series {
            metric,
            judge: Judge::new(metric, settings.threshold_of(name, metric), benchmarks),
            stops_early: !(settings.spend_budget && metric == Metric::Time),
            samples: Vec::new(),
            judgement: None,
        };
        Self {
            name,
            budget: settings.budget,
            precision: settings.threshold_of(name, Metric::Time) * PAIR_PRECISION,
            spent: Duration::ZERO,
            dearest: Duration::ZERO,
            pairs: 0,
            time: series(Metric::Time),
            memory: series(Metric::PeakMemory),
            readings: Readings::default(),
            memory_is_offered: true,
            disputed: None,
            rows: None,
        }
    }

    pub(super) fn pairs(&self) -> usize {
        self.pairs
    }

    /// The result, once there is one. The `time` row is first.
    pub(super) fn rows(&self) -> Option<&[Row]> {
        self.rows.as_deref()
    }

    pub(super) fn next_order(&self) -> Order {
        let timing = (self.budget / PAIRS_PER_BUDGET).min(LONGEST_TIMING);
        Order {
            timing: self.time.judgement.is_none().then_some(timing),
            precision: self.precision,
            memory: !self.memory_is_done(),
            digests: self.pairs == 0 || self.disputed.is_some(),
        }
    }

    pub(super) fn charge(&mut self, cost: Duration) {
        self.spent += cost;
    }

    pub(super) fn fail(&mut self, row: Row) {
        self.rows = Some(vec![row]);
    }

    pub(super) fn record(&mut self, observation: Observation, cost: Duration) {
        self.charge(cost);
        if self.pairs > 0 {
            self.dearest = self.dearest.max(cost);
        }
        self.pairs += 1;
        if let Some((verdict, reason)) = self.objection(observation.inputs, observation.answers) {
            self.rows = Some(vec![Row::unmeasured(self.name, verdict, reason)]);
            return;
        }
        self.time.add(observation.time);
        self.memory_is_offered = observation.peak_memory.is_some();
        self.memory.add(observation.peak_memory);
        self.readings.add(&observation.readings);
        if self.has_enough() {
            let [time, memory] =
                [&self.time, &self.memory].map(|s| s.row(self.name, observation.sampling));
            let time = time.map(|row| Row { reported: self.readings.summaries(), ..row });
            self.rows = Some(time.into_iter().chain(memory).collect());
        }
    }

    fn memory_is_done(&self) -> bool {
        self.memory.judgement.is_some() || !self.memory_is_offered || self.pairs >= MEMORY_PATIENCE
    }

    fn has_enough(&self) -> bool {
        let clear = self.time.judgement.is_some() && self.memory_is_done();
        self.time.samples.len() >= MIN_PAIRS && (clear || self.spent + self.dearest > self.budget)
    }

    /// Why the two sides' times cannot be compared, if they cannot.
    fn objection(
        &mut self,
        inputs: Option<[Digest; 2]>,
        answers: Option<[Digest; 2]>,
    ) -> Option<(Verdict, String)> {
        if let Some([a, b]) = inputs.filter(|[a, b]| !a.agrees_with(b)) {
            let reason = format!("the inputs differ: {}", difference(&a, &b));
            return Some((Verdict::WorkloadChanged, reason));
        }
        let Some([first_a, first_b]) = self.disputed.take() else {
            self.disputed = answers.filter(|[a, b]| !a.agrees_with(b));
            return None;
        };
        Some(match answers {
            Some([a, _]) if !a.agrees_with(&first_a) => (
                Verdict::Failed,
                "A's answer differs from one run to the next, so B's cannot be checked; \
                 digest only what is deterministic"
                    .to_owned(),
            ),
            _ => (
                Verdict::WrongAnswer,
                format!("the answers differ: {}", difference(&first_a, &first_b)),
            ),
        })
    }
}

fn difference(a: &Digest, b: &Digest) -> String {
    match (a.rows(), b.rows()) {
        (a, b) if a == b => format!("both have {a} rows, but not the same values"),
        (a, b) => format!("A has {a} rows and B has {b}"),
    }
}

impl Series {
    fn add(&mut self, sample: Option<Sample>) {
        if let (Some(sample), None) = (sample, self.judgement) {
            self.samples.push(sample);
            self.judgement = self.judge.early(&self.samples).filter(|_| self.stops_early);
        }
    }

    fn row(&self, name: &str, sampling: Sampling) -> Option<Row> {
        let judgement = self.judgement.or_else(|| self.judge.last(&self.samples))?;
        let resolution = percent((judgement.resolution * 1e3).ceil() / 1e3);
        Some(Row {
            name: name.to_owned(),
            metric: self.metric,
            verdict: judgement.verdict,
            estimate: Some(judgement.estimate),
            reason: (judgement.verdict == Verdict::Inconclusive)
                .then(|| format!("a change beyond {resolution} could have been seen")),
            timed_out: false,
            sampling: Some(sampling),
            samples: self.samples.clone(),
            reported: Vec::new(),
        })
    }
}

#[cfg(test)]
mod tests {
    use benchgate_probe::Value;

    use super::*;

    fn digest(value: i128) -> Digest {
        let mut digest = Digest::new();
        digest.add_row(&[Value::Int(value)]);
        digest
    }

    /// Runs a trial whose pairs each cost `cost`, and gives its verdict and length.
    fn run(cost: Duration, observe: impl Fn(usize, Order) -> Observation) -> (Verdict, usize) {
        let mut trial = Trial::new("x", &Settings::default(), 1);
        while trial.rows().is_none() {
            trial.record(observe(trial.pairs(), trial.next_order()), cost);
        }
        (trial.rows().unwrap()[0].verdict, trial.pairs())
    }

    fn timed(ratio: f64) -> Observation {
        let (a, b) = (1.0, ratio);
        Observation::unchecked(Sampling::LockStep, Some(Sample { a, b, ratio }), None)
    }

    fn answered(answers: impl Fn(usize) -> [i128; 2]) -> Verdict {
        let observe = |pair, order: Order| Observation {
            answers: order.digests.then(|| answers(pair).map(digest)),
            ..timed(1.0)
        };
        run(Duration::from_millis(1), observe).0
    }

    #[test]
    fn noise_stops_within_the_budget_but_never_before_the_fewest_pairs() {
        let noisy = |pair: usize, _| timed([0.5, 2.0][pair % 2]);
        let lasting = |millis| run(Duration::from_millis(millis), noisy);
        assert_eq!(lasting(700), (Verdict::Inconclusive, 21));
        assert_eq!(lasting(60_000), (Verdict::Inconclusive, MIN_PAIRS));
    }

    #[test]
    fn a_clear_verdict_leaves_the_budget_unspent() {
        let outcome = run(Duration::from_millis(1), |_, _| timed(1.5));
        assert_eq!(outcome, (Verdict::Regressed, MIN_PAIRS));
    }

    #[test]
    fn b_is_blamed_for_an_answer_only_if_a_agrees_with_itself() {
        assert_eq!(answered(|_| [1, 1]), Verdict::Unchanged);
        assert_eq!(answered(|_| [1, 2]), Verdict::WrongAnswer);
        assert_eq!(answered(|pair| [1, pair as i128]), Verdict::WrongAnswer);
        assert_eq!(answered(|pair| [pair as i128, 9]), Verdict::Failed);
    }
}
