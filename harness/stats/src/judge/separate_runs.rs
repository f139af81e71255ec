//! Judges two points of the history, which were not measured against each other.
//!
//! The site does the same in the browser, for any two points. So all that takes statistics is in
//! each value's [uncertainty](Series::uncertainties) and in the [`Margins`], and what is left here
//! is arithmetic.

use std::collections::BTreeMap;

use serde::Serialize;

use super::mean::critical_value;
use super::{CONFIDENCE, FALSE_ALARM_RATE, MEMORY_FLOOR_BYTES, verdict_of};
use crate::reproduce::Place;
use crate::timeline::{Series, Timeline};
use crate::{Estimate, Metric, Row, Sampling, Side, Verdict};

/// The standard error that a machine's speed adds to a run, where the history cannot say.
pub(crate) const MACHINE_ERROR: f64 = 0.03;
/// Zero has no ratio, and counts as this share of the other value.
const ZERO: f64 = 0.01;

/// What turns two uncertainties into an interval and a verdict.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Margins {
    /// The confidence of an interval.
    pub confidence: f64,
    /// Its half-width, in standard errors.
    pub interval: f64,
    /// The same for a change that is beyond chance, in a suite of this size.
    pub firm: f64,
    /// The further standard error of two values whose reference builds were never compared.
    pub unbridged: f64,
}

impl Margins {
    /// For any two points of a history.
    pub fn of(timeline: &Timeline) -> Self {
        let series = timeline.environments.iter().map(|it| it.series.len()).max().unwrap_or(0);
        let errors = |rate| critical_value(f64::INFINITY, rate);
        Self {
            confidence: CONFIDENCE,
            interval: errors((1.0 - CONFIDENCE) / 2.0),
            firm: errors(FALSE_ALARM_RATE / series.max(1) as f64),
            unbridged: MACHINE_ERROR * std::f64::consts::SQRT_2,
        }
    }
}

/// The smallest change of a metric that matters to anybody, in its unit.
pub fn floor(metric: Metric) -> f64 {
    if metric == Metric::PeakMemory { MEMORY_FLOOR_BYTES } else { 0.0 }
}

/// A row for each series that either point has.
pub fn compare(places: [Place<'_>; 2], margins: Margins) -> Vec<Row> {
    let mut pairs = BTreeMap::<_, [Option<&Series>; 2]>::new();
    for (side, Place { environment, point }) in places.into_iter().enumerate() {
        let is_there =
            |it: &&Series| it.index_at(point).is_some() || it.failure_at(point).is_some();
        for series in environment.series.iter().filter(is_there) {
            pairs.entry((&series.name, series.metric)).or_default()[side] = Some(series);
        }
    }
    let row = |((name, metric), both): ((&String, Metric), [Option<&Series>; 2])| Row {
        metric,
        explains: both.iter().flatten().any(|series| series.is_reported),
        ..row(name, both, places, margins)
    };
    pairs.into_iter().map(row).collect()
}

fn row(name: &str, both: [Option<&Series>; 2], places: [Place<'_>; 2], margins: Margins) -> Row {
    let lone = |side, verdict, why| Row { side: Some(side), ..Row::unmeasured(name, verdict, why) };
    for side in [Side::B, Side::A] {
        let point = places[side as usize].point;
        if let Some(why) = both[side as usize].and_then(|series| series.failure_at(point)) {
            return lone(side, Verdict::Failed, format!("in {side}, {why}"));
        }
    }
    let value = |side: usize| Some((both[side]?, both[side]?.index_at(places[side].point)?));
    let ((old, i), (new, j)) = match [0, 1].map(value) {
        [Some(a), Some(b)] => (a, b),
        [Some(_), None] => return lone(Side::A, Verdict::Missing, "only A has it".to_owned()),
        [None, _] => return lone(Side::B, Verdict::Missing, "only B has it".to_owned()),
    };
    let is_one_series = std::ptr::eq(old, new);
    let lies_between = |&index: &usize| is_one_series && i.min(j) < index && index <= i.max(j);
    if old.restarts.iter().any(lies_between) {
        return Row::unmeasured(name, Verdict::WorkloadChanged, "its workload changed in between");
    }
    let is_bridged = is_one_series && !old.unbridged.iter().any(lies_between);
    let is_one_machine = places[0].environment.machine == places[1].environment.machine;
    let error = f64::from(old.uncertainties[i]).hypot(new.uncertainties[j].into());
    let error = match (is_one_machine, is_bridged) {
        (false, _) => f64::NAN,
        _ if old.values[i] == 0.0 && new.values[j] == 0.0 => 0.0,
        (true, false) => error.hypot(margins.unbridged),
        (true, true) => error,
    };

    let estimate = estimate([old.values[i], new.values[j]], error, new, margins);
    let is_beyond_chance = estimate.firm_low > 1.0 || estimate.firm_high < 1.0;
    let verdict = match (verdict_of(&estimate, is_beyond_chance), new.metric.higher_is_better()) {
        (Verdict::Regressed, true) => Verdict::Improved,
        (Verdict::Improved, true) => Verdict::Regressed,
        (verdict, _) => verdict,
    };
    let reason = match verdict {
        _ if !is_one_machine => Some("different machines give no interval".to_owned()),
        _ if error.is_nan() => Some("one value a side gives no interval".to_owned()),
        Verdict::Inconclusive => {
            // A 95% interval misses once in 20 rows, and a verdict must hold for all at once.
            let looks_changed = estimate.low > 1.0 || estimate.high < 1.0;
            let doubt = if looks_changed && !is_beyond_chance { "may be chance; " } else { "" };
            Some(format!("{doubt}{}", new.metric.at_worst(estimate.low, estimate.high)))
        }
        _ => None,
    };
    let (estimate, sampling) = (Some(estimate), Some(Sampling::SeparateRuns));
    Row { estimate, sampling, reason, ..Row::unmeasured(name, verdict, "") }
}

fn estimate([a, b]: [f64; 2], error: f64, series: &Series, margins: Margins) -> Estimate {
    let ratio = match (a > 0.0, b > 0.0) {
        (true, true) => b / a,
        (true, false) => ZERO,
        (false, true) => 1.0 / ZERO,
        (false, false) => 1.0,
    };
    // As the ratio has it, or no rise from zero could pass the floor.
    let smaller = a.max(b) / ratio.max(1.0 / ratio);
    let at = |errors: f64| ratio * (errors * error).exp();
    Estimate {
        ratio,
        low: at(-margins.interval),
        high: at(margins.interval),
        firm_low: at(-margins.firm),
        firm_high: at(margins.firm),
        threshold: series.threshold.max(floor(series.metric) / smaller.max(1.0)),
        a,
        b,
    }
}
