//! From an environment's values to the steps and drifts of each series.

use std::collections::BTreeMap;

use rayon::prelude::*;

use crate::Metric;
use crate::detect::levels::{Cut, Cutoff, Levels, Sampled, around};
use crate::detect::{Settings, median, scatter, sensitivity, shared, uncertainty};
use crate::judge::{MEMORY_FLOOR_BYTES, MEMORY_THRESHOLD};
use crate::timeline::{Change, Environment, Series, Shape};

/// Machines wander, so a drift must add up to this many thresholds.
const DRIFT_THRESHOLDS: f64 = 2.0;
/// Zero has no logarithm, and counts as this share of the series' least other value.
const ZERO: f64 = 0.01;

/// A part of a series in which the workload stayed the same.
pub(crate) struct Stretch {
    series: usize,
    /// The index of its first value in the series.
    start: usize,
    /// The logarithm that stands for zero.
    zero: f64,
    pub(crate) points: Vec<u32>,
    pub(crate) logs: Vec<f64>,
    /// None unless each of its first points has samples of its own.
    pub(crate) sampled: Option<Sampled>,
    pub(crate) cutoff: Cutoff,
    pub(crate) levels: Levels,
}

impl Settings {
    fn threshold_of(&self, series: &Series) -> f64 {
        let usual =
            if series.metric == Metric::PeakMemory { MEMORY_THRESHOLD } else { self.threshold };
        *self.exceptions.get(&(series.name.clone(), series.metric)).unwrap_or(&usual)
    }
}

pub(crate) fn find(environment: &mut Environment, settings: &Settings) {
    // More series are more chances of a false alarm.
    let caution =
        (environment.series.iter().filter(|series| !series.is_reported).count() as f64).ln();
    let cut = |(index, series): (usize, &mut Series)| {
        series.changes.clear();
        series.threshold = settings.threshold_of(series);
        let cutoff = Cutoff { size: series.threshold.ln_1p(), caution };
        let mut stretches = stretches(series, index, cutoff);
        let uncertainties = stretches.iter().flat_map(|it| uncertainty::of(it, series, it.start));
        series.uncertainties = uncertainties.collect();
        stretches.retain(|_| !series.is_reported);
        (series.metric, stretches)
    };
    let mut by_metric = BTreeMap::<_, Vec<_>>::new();
    for (metric, stretches) in
        environment.series.par_iter_mut().enumerate().map(cut).collect::<Vec<_>>()
    {
        by_metric.entry(metric).or_default().extend(stretches);
    }
    for (metric, mut stretches) in by_metric {
        shared::remove(&mut stretches, environment.points.len());
        add_sampled_steps(&mut stretches);
        let smallest_steps: Vec<_> = stretches.par_iter().map(sensitivity::smallest_step).collect();
        for (stretch, smallest_step) in stretches.iter().zip(smallest_steps) {
            let matters = |change: &Change| {
                metric != Metric::PeakMemory
                    || (change.after - change.before).abs() >= MEMORY_FLOOR_BYTES
            };
            let series = &mut environment.series[stretch.series];
            series.changes.extend(stretch.changes().into_iter().filter(matters));
            series.smallest_step = smallest_step;
        }
    }
}

fn stretches(series: &Series, index: usize, cutoff: Cutoff) -> Vec<Stretch> {
    let least = series.values.iter().copied().filter(|&value| value > 0.0).reduce(f64::min);
    let zero = least.unwrap_or(1.0).ln() + ZERO.ln();
    let starts = [0].into_iter().chain(series.restarts.iter().copied());
    let ends = series.restarts.iter().copied().chain([series.values.len()]);
    let stretch = |(start, end): (usize, usize)| {
        let logs: Vec<_> = series.values[start..end].iter().map(|v| v.ln().max(zero)).collect();
        let (points, levels) = (series.points[start..end].to_vec(), Levels::of(&logs, cutoff));
        let errors = series.errors.get(start..end);
        let sampled = errors.and_then(|errors| Sampled::new(errors, series.is_paired));
        Stretch { series: index, start, zero, points, logs, sampled, cutoff, levels }
    };
    starts.zip(ends).filter(|(start, end)| start < end).map(stretch).collect()
}

fn add_sampled_steps(stretches: &mut [Stretch]) {
    // A few points may look steady by luck, but not in most series at once.
    let scatters = Vec::from_iter(stretches.iter().map(|it| scatter(Sampled::early(&it.logs))));
    let usual = if scatters.len() < shared::MIN_SERIES { 0.0 } else { median(&scatters) };
    for Stretch { sampled, levels, logs, cutoff, .. } in stretches {
        if let Some(sampled) = sampled {
            sampled.allow_for_the_machine(usual);
            levels.add_sampled_steps(logs, sampled, *cutoff);
        }
    }
}

impl Stretch {
    fn changes(&self) -> Vec<Change> {
        let (cuts, len) = (&self.levels.cuts, self.logs.len());
        let one_drift = |a: &Cut, b: &Cut| a.gradual && b.gradual && a.shift * b.shift > 0.0;
        let mut changes = Vec::new();
        let mut first = 0;
        for group in cuts.chunk_by(one_drift) {
            let last = first + group.len() - 1;
            changes.extend(if group[0].gradual {
                self.drift(first, last)
            } else {
                Some(self.step(first))
            });
            first = last + 1;
        }
        if let Some(cut) = self.levels.unconfirmed {
            let before = median(&self.logs[cut.at..len]) - cut.shift;
            let step = self.change(Shape::Step, cut.at, cut.span, before, cut.shift);
            changes.push(Change { confirmed: false, ..step });
        }
        changes
    }

    fn step(&self, index: usize) -> Change {
        /// Beside a drift, only this many points are on the step's own levels.
        const NEAR: usize = 8;
        let cuts = &self.levels.cuts;
        let (Cut { at, span, mut shift, .. }, both) =
            (cuts[index], around(cuts, index, self.logs.len()));
        let mut before = median(&self.logs[both.start..at]);
        if cuts[index.saturating_sub(1)..cuts.len().min(index + 2)].iter().any(|cut| cut.gradual) {
            before = median(&self.logs[both.start.max(at.saturating_sub(NEAR))..at]);
            shift = median(&self.logs[at..both.end.min(at + NEAR)]) - before;
        }
        self.change(Shape::Step, at, span, before, shift)
    }

    /// The slope whose stairs are these cuts. It reaches one stair beyond each end.
    fn drift(&self, first: usize, last: usize) -> Option<Change> {
        let cuts = &self.levels.cuts;
        let [head, tail] = [first, last].map(|index| around(cuts, index, self.logs.len()));
        let start = head.start.max(cuts[first].at.saturating_sub(2 * (head.end - cuts[first].at)));
        let end = tail.end.min(cuts[last].at + 2 * (cuts[last].at - tail.start));
        let edge = ((end - start) / 10).max(3);
        let before = median(&self.logs[start..start + edge]);
        let shift = median(&self.logs[end - edge..end]) - before;
        (shift * cuts[first].shift.signum() >= DRIFT_THRESHOLDS * self.cutoff.size)
            .then(|| self.change(Shape::Drift, start + 1, (start + 1, end - 1), before, shift))
    }

    fn change(
        &self,
        shape: Shape,
        at: usize,
        span: (usize, usize),
        before: f64,
        shift: f64,
    ) -> Change {
        let value = |log: f64| if log < self.zero + 1.0 { 0.0 } else { log.exp() };
        Change {
            shape,
            index: self.start + at,
            span: (self.start + span.0, self.start + span.1),
            before: value(before),
            after: value(before + shift),
            ratio: shift.exp().min(f64::MAX),
            confirmed: true,
            state: None,
            accepted: None,
        }
    }
}
