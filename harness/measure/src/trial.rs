//! What is known about one benchmark so far, and whether that is enough.

use std::time::Duration;

use benchgate_stats::judge::{EXTRA_BUDGETS, Judge, Judgement, MIN_PAIRS};
use benchgate_stats::{Metric, Row, Sample, Sampling, Side, Verdict, percent};
use benchgate_system::interrupt::Interrupted;

use crate::Settings;
use crate::answers::{self, Answers, Objection};
use crate::readings::Readings;
use crate::sampler::{Fault, Observation, Order};

/// A budget is cut into at least this many pairs. Fewer widen the t interval.
const PAIRS_PER_BUDGET: u32 = 24;
/// Beyond this, a pair's own luck with memory layout outweighs what more turns add.
const LONGEST_TIMING: Duration = Duration::from_millis(250);
/// A pair that looks for rare slow calls may take one part in this many of the budget.
const LONG_PAIRS_PER_BUDGET: u32 = 6;
/// A benchmark is found fine before its budget ends only after this many calls. They show a slow
/// call in a hundred 19 times in 20.
const FEWEST_CALLS: u64 = 300;
/// Memory that is still unclear after this many pairs depends on thread timing,
/// and is not worth more processes unless it could block.
const MEMORY_PATIENCE: usize = 18;
/// A gate gives up on a base that has failed this many times more than it has worked.
const BASE_FAILURES: usize = 3;

pub(super) struct Trial<'a> {
    name: &'a str,
    settings: &'a Settings,
    spent: Duration,
    /// What may be spent before the next last look.
    allowed: Duration,
    extensions: u32,
    pairs: usize,
    calls: u64,
    sampling: Option<Sampling>,
    time: Series,
    memory: Series,
    readings: Readings,
    /// Whether the last pair showed its memory.
    memory_is_offered: bool,
    answers: Answers,
    /// The row of an answer that has changed. A gate times it all the same, as it may be accepted.
    new_answer: Option<Row>,
    base_failures: usize,
    rows: Option<Vec<Row>>,
}

struct Series {
    metric: Metric,
    judge: Judge,
    samples: Vec<Sample>,
    /// Once there is one, no sample is added.
    judgement: Option<Judgement>,
}

impl<'a> Trial<'a> {
    pub(super) fn new(name: &'a str, settings: &'a Settings, benchmarks: usize) -> Self {
        let series = |metric| Series {
            metric,
            judge: Judge::new(metric, settings.threshold_of(name, metric), benchmarks)
                .gated(settings.policy.allowance(name, metric)),
            samples: Vec::new(),
            judgement: None,
        };
        Self {
            name,
            settings,
            spent: Duration::ZERO,
            allowed: settings.budget,
            extensions: 0,
            pairs: 0,
            calls: 0,
            sampling: None,
            time: series(Metric::Time),
            memory: series(Metric::PeakMemory),
            readings: Readings::default(),
            memory_is_offered: true,
            answers: Answers::default(),
            new_answer: None,
            base_failures: 0,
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
        let budget = self.settings.budget;
        let timing = (budget / PAIRS_PER_BUDGET).min(LONGEST_TIMING);
        Order {
            timing: self.time.judgement.is_none().then_some(timing),
            long_timing: budget / LONG_PAIRS_PER_BUDGET,
            threshold: self.settings.threshold_of(self.name, Metric::Time),
            memory: !self.memory_is_done(),
            digests: self.pairs == 0 || self.answers.are_disputed(),
        }
    }

    pub(super) fn charge(&mut self, cost: Duration) {
        self.spent += cost;
    }

    /// Ends the trial, unless it is a gate's and only the base fails now and then. Such a base
    /// must not carry a slower B through.
    pub(super) fn fail(&mut self, fault: Fault) -> Result<(), Interrupted> {
        let always_hangs = matches!(fault, Fault::TimedOut(..)) && self.pairs == 0;
        let row = fault.into_row(self.name)?;
        let is_the_bases = self.settings.is_gate() && row.side == Some(Side::A);
        self.base_failures += usize::from(is_the_bases);
        if !is_the_bases || always_hangs || self.base_failures >= BASE_FAILURES + self.pairs {
            self.end_with(row);
        }
        Ok(())
    }

    pub(super) fn record(&mut self, observation: Observation, cost: Duration) {
        self.charge(cost);
        self.pairs += 1;
        if let Some(row) = self.objection(&observation) {
            return self.end_with(row);
        }
        self.calls += observation.calls;
        self.sampling = Some(observation.sampling);
        self.memory_is_offered = observation.peak_memory.is_some();
        self.readings.add(&observation.readings);

        let has_seen_enough = self.calls >= FEWEST_CALLS;
        if let Some(early) = self.time.add(observation.time)
            && !self.settings.spend_budget
            && (has_seen_enough || self.time.judge.is_plainly_slower(&early.estimate))
        {
            self.time.judgement = Some(early);
        }
        if let Some(early) = self.memory.add(observation.peak_memory) {
            self.memory.judgement = Some(early);
        }
        if self.time.samples.len() >= MIN_PAIRS && self.has_enough(cost) {
            self.rows = Some(self.measured_rows());
        }
    }

    fn memory_is_done(&self) -> bool {
        let is_given_up = self.pairs >= MEMORY_PATIENCE && !self.memory.is_in_doubt();
        self.memory.judgement.is_some() || !self.memory_is_offered || is_given_up
    }

    /// Grants another budget where the gate is still in doubt. The samples so far are kept.
    fn has_enough(&mut self, next_cost: Duration) -> bool {
        if self.time.judgement.is_some() && self.memory_is_done() {
            return true;
        }
        if self.spent + next_cost <= self.allowed {
            return false;
        }
        for series in [&mut self.time, &mut self.memory].into_iter().filter(|s| !s.is_in_doubt()) {
            series.judgement = series.current();
        }
        let is_in_doubt = self.time.is_in_doubt() || self.memory.is_in_doubt();
        if !is_in_doubt || self.extensions == EXTRA_BUDGETS {
            return true;
        }
        // The fewest pairs of a slow benchmark take longer than its budget.
        self.extensions += 1;
        self.allowed = self.spent + self.settings.budget.max(self.spent / self.extensions);
        false
    }

    /// What was found wrong so far is never erased by a base that fails later.
    fn end_with(&mut self, row: Row) {
        let is_the_bases = self.settings.is_gate() && row.side == Some(Side::A);
        self.rows = Some(match &self.new_answer {
            _ if is_the_bases && self.time.samples.len() >= MIN_PAIRS => self.measured_rows(),
            Some(new_answer) if is_the_bases => vec![new_answer.clone()],
            _ => vec![row],
        });
    }

    fn measured_rows(&self) -> Vec<Row> {
        let [time, memory] = [&self.time, &self.memory].map(|s| s.row(self.name, self.sampling));
        let time = time.map(|mut row| {
            row.reported = self.readings.summaries();
            if let Some(Row { verdict, reason, fingerprint, .. }) = self.new_answer.clone() {
                row = Row { verdict, reason, fingerprint, ..row };
            }
            if self.base_failures > 0 {
                let runs = self.base_failures + self.pairs;
                row.add_reason(&format!("A failed in {} of {runs} pairs", self.base_failures));
            }
            row
        });
        time.into_iter().chain(memory).collect()
    }

    /// The row that says why the two sides' times cannot be compared, if they cannot.
    fn objection(&mut self, observation: &Observation) -> Option<Row> {
        let row = |verdict, reason| Row::unmeasured(self.name, verdict, reason);
        if let Some([a, b]) = observation.inputs.as_ref().filter(|[a, b]| !a.agrees_with(b)) {
            let reason = format!("the inputs differ: {}", answers::difference(a, b));
            let fingerprint = Some(b.fingerprint());
            return Some(Row { fingerprint, ..row(Verdict::WorkloadChanged, reason) });
        }
        match self.answers.check(observation.answers.clone(), &observation.later_answers)? {
            Objection::Changed { reason, fingerprint } => {
                self.new_answer = Some(Row { fingerprint, ..row(Verdict::WrongAnswer, reason) });
                self.new_answer.clone().filter(|_| !self.settings.is_gate())
            }
            Objection::Wrong(reason) => Some(row(Verdict::WrongAnswer, reason)),
            Objection::Unsteady(side, reason) => Some(Row { side, ..row(Verdict::Failed, reason) }),
        }
    }
}

impl Series {
    /// Gives the verdict, if this sample makes it clear.
    fn add(&mut self, sample: Option<Sample>) -> Option<Judgement> {
        self.samples.push(sample.filter(|_| self.judgement.is_none())?);
        self.judge.early(&self.samples)
    }

    fn current(&self) -> Option<Judgement> {
        self.judgement.or_else(|| self.judge.last(&self.samples))
    }

    fn is_in_doubt(&self) -> bool {
        self.current().is_some_and(|judgement| self.judge.is_in_doubt(&judgement.estimate))
    }

    fn row(&self, name: &str, sampling: Option<Sampling>) -> Option<Row> {
        let judgement = self.current()?;
        let resolution = percent((judgement.resolution * 1e3).ceil() / 1e3);
        Some(Row {
            metric: self.metric,
            estimate: Some(judgement.estimate),
            reason: (judgement.verdict == Verdict::Inconclusive)
                .then(|| format!("a change beyond {resolution} could have been seen")),
            sampling,
            samples: self.samples.clone(),
            ..Row::unmeasured(name, judgement.verdict, "")
        })
    }
}

#[cfg(test)]
mod tests {
    use benchgate_stats::decision::{Gate, Policy};

    use super::*;

    const MILLISECOND: Duration = Duration::from_millis(1);

    fn gate() -> Settings {
        let policy = Policy { gate: Some(Gate::default()), ..Policy::default() };
        Settings { policy, ..Settings::default() }
    }

    /// Runs a trial whose attempts each cost `cost`, and gives its time row and its pairs.
    fn run(
        settings: &Settings,
        cost: Duration,
        observe: impl Fn(usize) -> Result<Observation, Fault>,
    ) -> (Row, usize) {
        let mut trial = Trial::new("x", settings, 1);
        for attempt in 0.. {
            match observe(attempt) {
                Ok(observation) => trial.record(observation, cost),
                Err(fault) => trial.fail(fault).unwrap(),
            }
            if trial.rows().is_some() {
                break;
            }
        }
        (trial.rows().unwrap()[0].clone(), trial.pairs())
    }

    fn timed(ratio: f64, calls: u64) -> Result<Observation, Fault> {
        let time = Some(Sample { a: 1.0, b: ratio, ratio });
        Ok(Observation::unchecked(Sampling::LockStep, time, calls, None))
    }

    fn crash(side: Side) -> Result<Observation, Fault> {
        Err(Fault::Crashed(side, "crashed".into()))
    }

    #[test]
    fn noise_stops_within_the_budget_but_never_before_the_fewest_pairs() {
        let noisy = |pair: usize| timed([0.5, 1.5][pair % 2], 100);
        let lasting = |millis| {
            let (row, pairs) = run(&Settings::default(), millis * MILLISECOND, noisy);
            (row.verdict, pairs)
        };
        assert_eq!(lasting(700), (Verdict::Inconclusive, 21));
        assert_eq!(lasting(60_000), (Verdict::Inconclusive, MIN_PAIRS));
    }

    #[test]
    fn a_gate_in_doubt_adds_up_to_three_budgets_to_its_samples() {
        let swinging = |by: f64| move |pair: usize| timed([1.0 - by, 1.0 + by][pair % 2], 100);
        let pairs = |by, millis| run(&gate(), millis * MILLISECOND, swinging(by)).0.samples.len();
        assert_eq!(pairs(0.1, 750), 20);
        assert_eq!(pairs(0.2, 750), 40);
        assert_eq!(pairs(0.9, 750), 80);
        assert_eq!(pairs(0.9, 60_000), 4 * MIN_PAIRS);
    }

    #[test]
    fn a_clear_verdict_leaves_the_budget_unspent_but_a_pass_needs_many_calls() {
        let outcome = |ratio, calls| {
            let (row, pairs) = run(&Settings::default(), MILLISECOND, |_| timed(ratio, calls));
            (row.verdict, pairs)
        };
        assert_eq!(outcome(1.5, 1), (Verdict::Regressed, MIN_PAIRS));
        assert_eq!(outcome(1.0, 100), (Verdict::Unchanged, MIN_PAIRS));
        assert_eq!(outcome(1.0, 10), (Verdict::Unchanged, 40));
    }

    #[test]
    fn one_crash_of_b_stands_and_one_of_the_base_hides_nothing() {
        let once = |side| move |attempt| if attempt == 3 { crash(side) } else { timed(5.0, 100) };
        let row = |settings: Settings, side| run(&settings, MILLISECOND, once(side)).0;
        assert_eq!(row(gate(), Side::B).verdict, Verdict::Failed);
        assert_eq!(row(Settings::default(), Side::A).verdict, Verdict::Failed);
        let survived = row(gate(), Side::A);
        assert_eq!(survived.verdict, Verdict::Regressed);
        assert_eq!(survived.reason.unwrap(), "A failed in 1 of 9 pairs");

        let (always, _) = run(&gate(), MILLISECOND, |_| crash(Side::A));
        assert_eq!((always.verdict, always.side), (Verdict::Failed, Some(Side::A)));
    }
}
