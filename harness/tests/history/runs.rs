//! Made-up runs, stored as `benchgate run` stores them.

use benchgate_history::{Build, Checkout, History, Measurement, Outcome, Run};
use benchgate_stats::{Machine, Metric, Sample};

use crate::Project;

pub(crate) const DAY_MS: i64 = 24 * 60 * 60 * 1000;

pub(crate) fn result(name: &str, metric: Metric, outcome: Outcome) -> Measurement {
    Measurement { name: name.to_owned(), metric, workload: None, outcome }
}

/// One value, with no samples around it.
pub(crate) fn time(name: &str, seconds: f64) -> Measurement {
    result(name, Metric::Time, Outcome::Samples(vec![seconds]))
}

/// Twenty pairs against a reference of 1 ms, which scatter by 5% around this ratio.
pub(crate) fn paired(name: &str, ratio: f64) -> Measurement {
    let pair = |n: usize| Sample::of([1e-3, 1e-3 * ratio * [0.95, 1.05][n % 2]], 0.0);
    result(name, Metric::Time, Outcome::Pairs((0..20).map(pair).collect()))
}

impl Project {
    pub(crate) fn commit(&self, message: &str) {
        self.git(&["commit", "-q", "--allow-empty", "-m", message]);
    }

    /// Stores a run of HEAD.
    pub(crate) fn store(&self, results: Vec<Measurement>, edit: impl FnOnce(&mut Run)) {
        let checkout = Checkout::discover(self.0.path()).unwrap().unwrap();
        let machine = Machine { cpu: "Made up".into(), cpus: 2, os: "linux".into() };
        let mut run = Run::new(Run::OWN_TOOL, checkout.commit("HEAD").ok(), machine);
        let is_paired = results.iter().any(|it| matches!(it.outcome, Outcome::Pairs(_)));
        run.reference = is_paired.then(|| Build { commit: "0".repeat(40), ..Build::default() });
        run.results = results;
        edit(&mut run);
        History::open(&checkout.history_path()).unwrap().add(&[run]).unwrap();
    }

    /// A commit and its run, for each list of results.
    pub(crate) fn with_runs(runs: impl IntoIterator<Item = Vec<Measurement>>) -> Self {
        let project = Self::new();
        for results in runs {
            project.commit("Change");
            project.store(results, |_| ());
        }
        project
    }
}

pub(crate) fn depend(run: &mut Run, name: &str, version: &str) {
    run.dependencies.insert(name.to_owned(), [version.to_owned()].into());
}
