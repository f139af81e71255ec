//! Goes round the open benchmarks, one sample each, until none is left.
//!
//! Going round, rather than finishing one benchmark at a time, lets them share
//! the cost of starting processes and loading data, and spreads a burst of
//! noise thinly over all of them.

use std::time::Instant;

use benchgate_results::Row;

use super::Settings;
use super::progress::Progress;
use super::sampler::{Fault, Sampler};
use super::trial::Trial;
use benchgate_system::interrupt::Interrupted;

pub(super) fn run(
    sampler: &mut dyn Sampler,
    benchmarks: &[String],
    settings: &Settings,
) -> Result<Vec<Row>, Interrupted> {
    let new_trial = |name| Trial::new(name, settings, benchmarks.len());
    let mut trials: Vec<_> = benchmarks.iter().map(String::as_str).map(new_trial).collect();
    let mut open: Vec<_> = (0..trials.len()).collect();
    let mut progress = Progress::start(trials.len(), settings.budget);
    while !open.is_empty() {
        // Whatever one benchmark leaves in the heap then reaches all others alike.
        fastrand::shuffle(&mut open);
        for &index in &open {
            let trial = &mut trials[index];
            progress.sampling(&benchmarks[index], trial.pairs() + 1);
            let start = Instant::now();
            match sampler.sample(index, trial.next_order()) {
                Ok(observation) => trial.record(observation, start.elapsed()),
                Err(Fault::Failed(reason)) => trial.fail(reason),
                Err(Fault::Interrupted(interrupted)) => return Err(interrupted),
            }
            if let Some(rows) = trial.rows() {
                progress.decided(&rows[0]);
            }
        }
        let start = Instant::now();
        sampler.end_round();
        let share = start.elapsed().div_f64(open.len() as f64);
        open.iter().for_each(|&index| trials[index].charge(share));
        open.retain(|&index| trials[index].rows().is_none());
    }
    Ok(trials.iter().filter_map(Trial::rows).flatten().cloned().collect())
}
