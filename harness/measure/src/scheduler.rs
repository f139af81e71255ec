//! Goes round the undecided benchmarks, one sample each, until none is left or the time is up.
//!
//! Going round, rather than finishing one benchmark at a time, lets them share the cost of linking,
//! starting processes and loading data, and spreads a burst of noise thinly over all of them.
//!
//! ```text
//! round      1 2 3 ... 8   ...   half of the total   ...   the total
//! clear      # # # ... #
//! noisy      # # # ... # # # # # #               # # # # # #
//! slower?    # # # ... # # # # # # # # # # # # #                what could block comes first
//! ```

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use benchgate_stats::Row;
use benchgate_system::interrupt::Interrupted;

use crate::catalogue::Benchmark;
use crate::commands::Commands;
use crate::criterion::Criterion;
use crate::lockstep::LockStep;
use crate::progress::Progress;
use crate::sampler::{Context, Sampler};
use crate::settings::Total;
use crate::trial::Trial;
use crate::{Kind, layout};

struct Scheduler<'a> {
    context: Context<'a>,
    benchmarks: &'a [Benchmark],
    trials: HashMap<&'a str, Trial<'a>>,
    progress: Progress,
    start: Instant,
    is_time_up: bool,
}

/// Measures these benchmarks, of a suite of `suite`. If it is interrupted, it prints what is known.
pub(crate) fn run<'a>(
    benchmarks: &'a [Benchmark],
    suite: usize,
    context: Context<'a>,
) -> Result<Vec<Row>> {
    let settings = context.settings;
    let count = benchmarks.len().max(1) as u32;
    let share = settings.total.limit().map_or(Duration::MAX, |total| total / count);
    let trial = |benchmark: &'a Benchmark| {
        let luck = layout::luck(benchmark, context);
        (benchmark.name.as_str(), Trial::new(&benchmark.name, settings, suite, share, luck))
    };
    let mut scheduler = Scheduler {
        context,
        benchmarks,
        trials: benchmarks.iter().map(trial).collect(),
        progress: Progress::start(benchmarks.len(), settings),
        start: Instant::now(),
        is_time_up: false,
    };
    let finished = scheduler.run();
    let rows = scheduler.rows();
    if finished.as_ref().is_err_and(|error| error.is::<Interrupted>()) {
        scheduler.progress.interrupted(&rows);
    }
    finished.map(|()| rows)
}

impl<'a> Scheduler<'a> {
    fn run(&mut self) -> Result<()> {
        let context = self.context;
        let mut samplers: [(&[Kind], Box<dyn Sampler<'a> + 'a>); 3] = [
            (&[Kind::Probe, Kind::Hooked], Box::new(LockStep::new(context))),
            (&[Kind::Criterion], Box::new(Criterion::new(context))),
            (&[Kind::Command], Box::new(Commands::new(context))),
        ];
        loop {
            self.watch_the_time();
            let round = self.next_round();
            if round.is_empty() {
                return Ok(());
            }
            let (start, mut own_costs) = (Instant::now(), Duration::ZERO);
            layout::renew(&round, context)?;
            for (kinds, sampler) in &mut samplers {
                let mut part = round.clone();
                part.retain(|benchmark| kinds.contains(&benchmark.kind));
                sampler.begin_round(&mut part);
                for benchmark in part {
                    self.watch_the_time();
                    own_costs += self.sample(sampler.as_mut(), benchmark)?;
                }
                sampler.end_round();
            }
            let shared = start.elapsed().saturating_sub(own_costs) / round.len() as u32;
            round.iter().for_each(|benchmark| self.trial(benchmark).share_cost(shared));
        }
    }

    fn trial(&mut self, benchmark: &Benchmark) -> &mut Trial<'a> {
        self.trials.get_mut(benchmark.name.as_str()).expect("each benchmark has a trial")
    }

    fn next_round(&self) -> Vec<&'a Benchmark> {
        let trial = |benchmark: &Benchmark| &self.trials[benchmark.name.as_str()];
        let mut open = Vec::from_iter(self.benchmarks.iter().filter(|it| !trial(it).is_over()));
        let is_late = self.limit().is_some_and(|total| self.start.elapsed() > total / 2);
        if is_late && open.iter().any(|it| trial(it).could_block()) {
            open.retain(|it| trial(it).could_block());
        }
        open
    }

    fn limit(&self) -> Option<Duration> {
        self.context.settings.total.limit()
    }

    fn watch_the_time(&mut self) {
        if self.is_time_up || self.limit().is_none_or(|total| self.start.elapsed() < total) {
            return;
        }
        self.is_time_up = true;
        let is_strict = matches!(self.context.settings.total, Total::Strict(_));
        for benchmark in self.benchmarks {
            let trial = self.trial(benchmark);
            if !trial.is_over() {
                if is_strict {
                    trial.stop()
                } else {
                    trial.end_budget()
                }
                self.announce_if_over(benchmark);
            }
        }
    }

    /// Gives what it cost.
    fn sample(
        &mut self,
        sampler: &mut (dyn Sampler<'a> + 'a),
        benchmark: &'a Benchmark,
    ) -> Result<Duration, Interrupted> {
        if self.trial(benchmark).is_over() {
            return Ok(Duration::ZERO);
        }
        let pair = self.trial(benchmark).pairs() + 1;
        let left = self.limit().map(|total| total.saturating_sub(self.start.elapsed()));
        self.progress.sampling(&benchmark.name, pair, left);

        let (start, trial) = (Instant::now(), self.trial(benchmark));
        match sampler.sample(benchmark, &trial.next_order()) {
            Ok(mut observation) => {
                observation.time = observation.time.map(|time| benchmark.per_unit(time));
                trial.record(observation, start.elapsed());
            }
            Err(fault) => trial.fail(fault)?,
        }
        self.announce_if_over(benchmark);
        Ok(start.elapsed())
    }

    fn announce_if_over(&mut self, benchmark: &Benchmark) {
        let trial = &self.trials[benchmark.name.as_str()];
        if trial.is_over() {
            self.progress.decided(&trial.rows()[0]);
        }
    }

    fn rows(&self) -> Vec<Row> {
        let rows_of = |benchmark: &Benchmark| {
            let mut rows = self.trials[benchmark.name.as_str()].rows();
            if let (Some(time), Some(scaling)) = (rows.first_mut(), &benchmark.scaling) {
                time.add_reason(&scaling.note);
            }
            rows
        };
        self.benchmarks.iter().flat_map(rows_of).collect()
    }
}
