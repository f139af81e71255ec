//! What is known about one benchmark so far, and whether that is enough.

use std::time::Duration;

use benchgate_stats::judge::{BuildLuck, EXTRA_BUDGETS, FEWEST_CALLS, MIN_PAIRS};
use benchgate_stats::{Estimate, Metric, Row, Sampling, Side, Verdict};
use benchgate_system::interrupt::Interrupted;

use crate::Settings;
use crate::answers::{self, Answers, Objection};
use crate::readings::Readings;
use crate::sampler::{Fault, Observation, Order};
use crate::series::Series;

/// A budget is cut into at least this many pairs. Fewer widen the t interval.
const PAIRS_PER_BUDGET: u32 = 24;
/// Beyond this, a pair's own luck with memory layout outweighs what more turns add.
const LONGEST_TIMING: Duration = Duration::from_millis(400);
/// A pair that looks for rare slow calls may take one part in this many of the budget.
const LONG_PAIRS_PER_BUDGET: u32 = 5;
/// Another metric that is still unclear after this many pairs depends on thread timing,
/// and is not worth more processes unless it could block.
const PATIENCE: usize = 18;
/// A gate gives up on a base that has failed this many times more than it has worked.
const BASE_FAILURES: usize = 3;

pub(super) struct Trial<'a> {
    name: &'a str,
    settings: &'a Settings,
    /// Its budget, or its equal part of the total if that is less.
    share: Duration,
    spent: Duration,
    /// Its part of what the last round cost beyond its samples.
    shared_cost: Duration,
    /// What may be spent before the next last look.
    allowed: Duration,
    extensions: u32,
    pairs: usize,
    calls: u64,
    sampling: Option<Sampling>,
    time: Series,
    others: Vec<Series>,
    readings: Readings,
    answers: Answers,
    /// The row of an answer that has changed. A gate times it all the same, as it may be accepted.
    new_answer: Option<Row>,
    base_failures: usize,
    rows: Option<Vec<Row>>,
}

impl<'a> Trial<'a> {
    pub(super) fn new(
        name: &'a str,
        settings: &'a Settings,
        suite: usize,
        share: Duration,
        luck: BuildLuck,
    ) -> Self {
        let series = |metric: Metric| {
            let luck = if metric.unit() == Metric::Time.unit() { luck } else { BuildLuck::None };
            Series::new(name, metric, settings, suite, luck)
        };
        let others = Metric::measurable().into_iter().filter(|&metric| metric != Metric::Time);
        Self {
            name,
            settings,
            share: share.min(settings.budget),
            spent: Duration::ZERO,
            shared_cost: Duration::ZERO,
            allowed: settings.budget,
            extensions: 0,
            pairs: 0,
            calls: 0,
            sampling: None,
            time: series(Metric::Time),
            others: others.filter(|&metric| settings.measures(name, metric)).map(series).collect(),
            readings: Readings::default(),
            answers: Answers::default(),
            new_answer: None,
            base_failures: 0,
            rows: None,
        }
    }

    pub(super) fn pairs(&self) -> usize {
        self.pairs
    }

    pub(super) fn is_over(&self) -> bool {
        self.rows.is_some()
    }

    /// The result, or what is known so far. The `time` row is first.
    pub(super) fn rows(&self) -> Vec<Row> {
        self.rows.clone().unwrap_or_else(|| match &self.new_answer {
            _ if self.time.samples.len() >= MIN_PAIRS => self.measured_rows(),
            Some(new_answer) => vec![new_answer.clone()],
            None => {
                let pairs = self.time.samples.len();
                let reason = format!(
                    "the time ran out after {pairs} of the {MIN_PAIRS} pairs that a verdict needs"
                );
                vec![Row::unmeasured(self.name, Verdict::Inconclusive, reason)]
            }
        })
    }

    /// Whether it has no verdict yet, looks slower, or would keep a gate from passing.
    pub(super) fn could_block(&self) -> bool {
        let looks_slower = |it: Estimate| it.low > 1.0 && it.ratio > 1.0 + it.threshold;
        self.time.current().is_none_or(|it| looks_slower(it.estimate)) || self.is_in_doubt()
    }

    pub(super) fn next_order(&self) -> Order {
        let others = Vec::from_iter(self.undecided_others().map(|series| series.metric));
        let wants_turns = self.time.judgement.is_none() || others.contains(&Metric::cpu_time());
        Order {
            timing: wants_turns.then_some((self.share / PAIRS_PER_BUDGET).min(LONGEST_TIMING)),
            long_timing: self.share / LONG_PAIRS_PER_BUDGET,
            threshold: self.settings.threshold_of(self.name, Metric::Time),
            shared_cost: self.shared_cost,
            others,
            digests: self.pairs == 0 || self.answers.are_disputed(),
        }
    }

    pub(super) fn share_cost(&mut self, cost: Duration) {
        self.shared_cost = cost;
        self.spent += cost;
    }

    /// Ends it with what is known.
    pub(super) fn stop(&mut self) {
        self.rows = Some(self.rows());
    }

    /// Goes on only to reach the fewest pairs, or while a gate is in doubt.
    pub(super) fn end_budget(&mut self) {
        self.allowed = Duration::ZERO;
        self.stop_if_enough(Duration::MAX);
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
        self.spent += cost;
        self.pairs += 1;
        if let Some(row) = self.objection(&observation) {
            return self.end_with(row);
        }
        self.calls += observation.calls;
        self.sampling = Some(observation.sampling);
        self.readings.add(&observation.readings);

        let has_seen_enough = self.calls >= FEWEST_CALLS;
        if let Some(early) = self.time.add(observation.time)
            && !self.settings.spend_budget
            && (has_seen_enough || self.time.judge.is_plainly_slower(&early.estimate))
        {
            self.time.judgement = Some(early);
        }
        for series in &mut self.others {
            let shown = observation.others.iter().find(|(metric, _)| *metric == series.metric);
            series.judgement = series.add(shown.map(|&(_, sample)| sample)).or(series.judgement);
        }
        self.stop_if_enough(cost + self.shared_cost);
    }

    fn stop_if_enough(&mut self, next_cost: Duration) {
        if self.time.samples.len() >= MIN_PAIRS && self.has_enough(next_cost) {
            self.stop();
        }
    }

    fn undecided_others(&self) -> impl Iterator<Item = &Series> {
        let is_open = |series: &&Series| series.judgement.is_none() && series.is_offered;
        self.others.iter().filter(is_open).filter(|it| self.pairs < PATIENCE || it.is_in_doubt())
    }

    fn is_in_doubt(&self) -> bool {
        self.time.is_in_doubt() || self.others.iter().any(Series::is_in_doubt)
    }

    /// Grants another budget where the gate is still in doubt. The samples so far are kept.
    fn has_enough(&mut self, next_cost: Duration) -> bool {
        if self.time.judgement.is_some() && self.undecided_others().next().is_none() {
            return true;
        }
        if self.spent.saturating_add(next_cost) <= self.allowed {
            return false;
        }
        for series in self.others.iter_mut().chain([&mut self.time]).filter(|s| !s.is_in_doubt()) {
            series.judgement = series.current();
        }
        if !self.is_in_doubt() || self.extensions == EXTRA_BUDGETS {
            return true;
        }
        // The fewest pairs of a slow benchmark take longer than its budget.
        self.extensions += 1;
        self.allowed = self.spent + self.share.max(self.spent / self.extensions);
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
        let time = self.time.row(self.name, self.sampling).map(|mut row| {
            row.calls = self.calls;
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
        let others = self.others.iter().filter_map(|series| series.row(self.name, self.sampling));
        time.into_iter().chain(others).collect()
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

#[cfg(test)]
mod tests {
    use benchgate_stats::Sample;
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
        let mut trial = Trial::new("x", settings, 1, Duration::MAX, BuildLuck::None);
        for attempt in 0.. {
            match observe(attempt) {
                Ok(observation) => trial.record(observation, cost),
                Err(fault) => trial.fail(fault).unwrap(),
            }
            if trial.is_over() {
                break;
            }
        }
        (trial.rows().remove(0), trial.pairs())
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
