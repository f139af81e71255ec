//! How to compare.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use benchgate_stats::decision::Policy;
use benchgate_stats::judge::MEMORY_THRESHOLD;
use benchgate_stats::{Metric, Sampling};
use regex::Regex;

/// The settings of one comparison.
#[derive(Clone, Debug)]
pub struct Settings {
    /// Which benchmarks to compare; all, if none.
    pub filter: Option<Regex>,
    /// Which part of those, counted from 1, and of how many; all, if none.
    pub shard: Option<(usize, usize)>,
    /// The smallest change of time that matters: 0.02 is 2%.
    pub threshold: f64,
    /// The measuring time for each benchmark.
    pub budget: Duration,
    /// The measuring time for all of them.
    pub total: Total,
    /// The metrics to measure besides time, peak memory and those that a rule gates.
    pub metrics: Vec<Metric>,
    /// Whether each pair of processes has its heap and its stack in another place.
    pub shuffle: bool,
    /// Whether a program that is the same on both sides is called unchanged without timing it.
    pub skip_untouched: bool,
    /// Whether to spend the whole budget even when the verdict is clear.
    pub spend_budget: bool,
    /// How long one setup or iteration may take before it counts as a hang.
    pub timeout: Duration,
    /// Whether to run the benchmarks ahead of other work, where that is allowed.
    pub raise_priority: bool,
    /// How to sample criterion benchmarks. If none, in lock-step where that can be had.
    pub sampling: Option<Sampling>,
    /// Whether commands run at once on one CPU, and not in turns.
    pub concurrent: bool,
    /// Exceptions. For each setting, the first rule that matches and has it wins.
    pub rules: Vec<Rule>,
    /// How many comparisons share one rate of false alarms, as those of a matrix do.
    pub comparisons: usize,
    /// The sampling library to profile changed benchmarks with, if they are to be profiled.
    pub profiler: Option<PathBuf>,
    /// What the rows will be held to. A gate's benchmarks are measured until it can decide.
    pub policy: Policy,
    /// The settings of a gate's base. Of its filter, thresholds and methods and these, the
    /// stricter hold.
    pub base: Option<Box<Settings>>,
}

/// How long a whole comparison may measure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Total {
    /// Only each benchmark's own budget counts.
    Unlimited,
    /// After this, only what lacks the fewest pairs, or what a gate still doubts, goes on.
    Lenient(Duration),
    /// After this, nothing is started.
    Strict(Duration),
}

impl Total {
    /// With listing and reports, a suite then takes under two minutes.
    pub const USUAL: Self = Self::Lenient(Duration::from_secs(100));

    /// For each of several comparisons. The usual total is that of one.
    pub fn divided_by(self, comparisons: usize) -> Self {
        match self {
            Self::Strict(total) => Self::Strict(total / comparisons as u32),
            other => other,
        }
    }

    /// Its time, if it has one.
    pub fn limit(self) -> Option<Duration> {
        match self {
            Self::Unlimited => None,
            Self::Lenient(total) | Self::Strict(total) => Some(total),
        }
    }
}

/// Settings for the benchmarks whose names match.
#[derive(Clone, Debug)]
pub struct Rule {
    /// Which benchmarks.
    pub pattern: Regex,
    /// Their thresholds. A metric that has one is measured, and can block.
    pub thresholds: BTreeMap<Metric, f64>,
    /// How to sample them, unless they use the probe.
    pub sampling: Option<Sampling>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            filter: None,
            shard: None,
            // About what two builds of the same code can differ by.
            threshold: 0.02,
            // Resolves that threshold on a shared machine.
            budget: Duration::from_secs(15),
            total: Total::Unlimited,
            metrics: Vec::new(),
            shuffle: true,
            skip_untouched: false,
            spend_budget: false,
            // Lets an iteration of a second get a hundred times slower.
            timeout: Duration::from_secs(120),
            raise_priority: false,
            sampling: None,
            concurrent: false,
            rules: Vec::new(),
            comparisons: 1,
            profiler: None,
            policy: Policy::default(),
            base: None,
        }
    }
}

impl Settings {
    /// Whether a benchmark is to be compared.
    pub fn selects(&self, name: &str) -> bool {
        self.both().any(|it| it.filter.as_ref().is_none_or(|filter| filter.is_match(name)))
    }

    /// With this filter, whatever the base's is.
    pub fn only(mut self, filter: Regex) -> Self {
        self.base.iter_mut().for_each(|base| base.filter = Some(filter.clone()));
        Self { filter: Some(filter), ..self }
    }

    /// The smallest change of a benchmark's metric that matters.
    pub fn threshold_of(&self, name: &str, metric: Metric) -> f64 {
        let gating = self.both().filter(|it| it.gates_alone(name, metric));
        let thresholds = gating.map(|it| it.own_threshold_of(name, metric));
        thresholds.reduce(f64::min).unwrap_or(self.threshold)
    }

    /// The same, whatever the base's settings say.
    pub fn own_threshold_of(&self, name: &str, metric: Metric) -> f64 {
        let usual = if metric == Metric::PeakMemory { MEMORY_THRESHOLD } else { self.threshold };
        self.ruled_threshold(name, metric).unwrap_or(usual)
    }

    pub(crate) fn measures(&self, name: &str, metric: Metric) -> bool {
        self.metrics.contains(&metric) || self.gates(name, metric)
    }

    /// Whether a metric can block, rather than only explain the time.
    pub(crate) fn gates(&self, name: &str, metric: Metric) -> bool {
        self.both().any(|it| it.gates_alone(name, metric))
    }

    fn gates_alone(&self, name: &str, metric: Metric) -> bool {
        matches!(metric, Metric::Time | Metric::PeakMemory)
            || self.ruled_threshold(name, metric).is_some()
    }

    fn ruled_threshold(&self, name: &str, metric: Metric) -> Option<f64> {
        self.ruled(name, |rule| rule.thresholds.get(&metric).copied())
    }

    pub(crate) fn is_gate(&self) -> bool {
        self.policy.gate.is_some()
    }

    /// None is lock-step or, without the hook, what a pilot run finds fair.
    pub(crate) fn criterion_sampling(&self, name: &str) -> Option<Sampling> {
        self.fairest(|it| it.ruled(name, |rule| rule.sampling).or(it.sampling))
    }

    pub(crate) fn command_sampling(&self, name: &str) -> Sampling {
        let concurrent = |it: &Self| it.concurrent.then_some(Sampling::SharedCpu);
        self.fairest(|it| it.ruled(name, |rule| rule.sampling).or(concurrent(it)))
            .unwrap_or(Sampling::Turns)
    }

    /// One CPU hides the loss of threads, so it is shared only if the base asks for that too.
    fn fairest(&self, asked: impl Fn(&Self) -> Option<Sampling>) -> Option<Sampling> {
        let asked = Vec::from_iter(self.both().map(asked));
        match asked.contains(&Some(Sampling::Turns)) {
            true => Some(Sampling::Turns),
            false => asked.into_iter().min().flatten(),
        }
    }

    fn both(&self) -> impl Iterator<Item = &Self> {
        [self].into_iter().chain(self.base.as_deref())
    }

    fn ruled<T>(&self, name: &str, setting: impl Fn(&Rule) -> Option<T>) -> Option<T> {
        self.rules.iter().filter(|rule| rule.pattern.is_match(name)).find_map(setting)
    }
}

/// The filter that lets just these names through.
pub fn exactly(names: impl IntoIterator<Item = impl AsRef<str>>) -> anyhow::Result<Regex> {
    Ok(Regex::new(&pattern_of(names))?)
}

pub(crate) fn pattern_of(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let names: Vec<_> = names.into_iter().map(|name| regex::escape(name.as_ref())).collect();
    format!("^(?:{})$", names.join("|"))
}
