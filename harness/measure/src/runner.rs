//! Goes round the open benchmarks, one sample each, until none is left.
//!
//! Going round, rather than finishing one benchmark at a time, lets them share
//! the cost of starting processes and loading data, and spreads a burst of
//! noise thinly over all of them.

use std::collections::HashMap;
use std::time::Instant;

use benchgate_stats::Row;
use benchgate_system::interrupt::Interrupted;

use crate::Settings;
use crate::catalogue::Benchmark;
use crate::progress::Progress;
use crate::sampler::Sampler;
use crate::trial::Trial;

pub(crate) struct Runner<'a> {
    settings: &'a Settings,
    /// How many benchmarks share the rate of false alarms.
    suite: usize,
    progress: Progress,
}

impl<'a> Runner<'a> {
    pub(crate) fn new(benchmarks: usize, suite: usize, settings: &'a Settings) -> Self {
        let progress = Progress::start(benchmarks, settings.budget);
        Self { settings, suite: suite * settings.comparisons, progress }
    }

    pub(crate) fn run<'b>(
        &mut self,
        sampler: &mut dyn Sampler<'b>,
        benchmarks: &[&'b Benchmark],
    ) -> Result<Vec<Row>, Interrupted> {
        let names = || benchmarks.iter().map(|benchmark| benchmark.name.as_str());
        let mut trials: Vec<_> =
            names().map(|name| Trial::new(name, self.settings, self.suite)).collect();
        let places: HashMap<_, _> = names().zip(0..).collect();
        let place = |benchmark: &Benchmark| -> usize { places[benchmark.name.as_str()] };

        let mut open = benchmarks.to_vec();
        while !open.is_empty() {
            sampler.begin_round(&mut open);
            for &benchmark in &open {
                let trial = &mut trials[place(benchmark)];
                self.progress.sampling(&benchmark.name, trial.pairs() + 1);
                let start = Instant::now();
                match sampler.sample(benchmark, trial.next_order()) {
                    Ok(mut observation) => {
                        observation.time = observation.time.map(|time| benchmark.per_unit(time));
                        trial.record(observation, start.elapsed());
                    }
                    Err(fault) => trial.fail(fault)?,
                }
                if let Some(rows) = trial.rows() {
                    self.progress.decided(&rows[0]);
                }
            }
            let start = Instant::now();
            sampler.end_round();
            let share = start.elapsed().div_f64(open.len() as f64);
            open.iter().for_each(|benchmark| trials[place(benchmark)].charge(share));
            open.retain(|benchmark| trials[place(benchmark)].rows().is_none());
        }
        let mut results = Vec::new();
        for (trial, benchmark) in trials.iter().zip(benchmarks) {
            let mut rows = trial.rows().unwrap_or_default().to_vec();
            if let (Some(time), Some(scaling)) = (rows.first_mut(), &benchmark.scaling) {
                time.add_reason(&scaling.note);
            }
            results.append(&mut rows);
        }
        Ok(results)
    }
}
