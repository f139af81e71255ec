//! Guesses how many rows each step gives. Unlike [`Properties::rows`](super::Properties::rows), these may be far too low, so
//! they decide only what no user can see.

use std::sync::Arc;

use shardframe_kernels::Domain;

use super::{How, LEFT, Listed, Plan, RIGHT, Step};

/// The share of its rows that an anti join keeps.
const UNMATCHED: f64 = 0.5;

#[derive(Clone)]
pub(crate) struct Estimate {
    pub rows: f64,
    pub columns: Arc<[Values]>,
}

/// A column as it was where it began, before any filter or join.
#[derive(Clone, Copy)]
pub(crate) struct Values {
    pub distinct: f64,
    pub rows: f64,
}

impl Estimate {
    /// The number of keys among which those of two sides are spread, for each pair of key columns.
    ///
    /// It is at most the rows of the smaller table, which a join usually looks up by its primary key.
    pub fn key_count(pairs: impl IntoIterator<Item = [Values; 2]>) -> f64 {
        let (mut keys, mut rows) = (1.0, [1.0_f64; 2]);
        for [left, right] in pairs {
            keys *= left.distinct.max(right.distinct);
            rows = [rows[0].max(left.rows), rows[1].max(right.rows)];
        }
        rows[0].min(rows[1]).min(keys).max(1.0)
    }
}

/// One for each step of the list.
pub(crate) fn estimates(list: &[Listed]) -> Vec<Estimate> {
    let mut all: Vec<Estimate> = Vec::with_capacity(list.len());
    for Listed { plan, inputs, .. } in list {
        let inputs = Vec::from_iter(inputs.iter().map(|&input| &all[input]));
        let columns = (0..plan.width()).map(|column| values(plan, &inputs, column)).collect();
        all.push(Estimate { rows: rows(plan, &inputs), columns });
    }
    all
}

fn values(plan: &Plan, inputs: &[&Estimate], column: usize) -> Values {
    let origin = |(at, input): (usize, &&Estimate)| match plan.step() {
        Step::Concat(_) => None,
        Step::Tag(_) | Step::Zip(_) if at == 0 => input.columns.get(column).copied(),
        step => Some(input.columns[step.filter_origin(at, column)?]),
    };
    inputs.iter().enumerate().find_map(origin).unwrap_or_else(|| {
        let (rows, possible) = match &plan.domains[column] {
            Domain::Range { min, max, .. } => (plan.rows as f64, (max - min + 1) as f64),
            Domain::Categories { values, .. } => (plan.rows as f64, values.len() as f64),
            Domain::Unknown => (plan.rows as f64, f64::INFINITY),
        };
        Values { distinct: rows.min(possible), rows }
    })
}

fn rows(plan: &Plan, inputs: &[&Estimate]) -> f64 {
    let most = plan.rows as f64;
    match plan.step() {
        // Its key filters are left out, since their joins would count them again.
        Step::Scan(scan) => most * scan.conditions.iter().map(|it| it.share).product::<f64>(),
        Step::Filter(filter) => inputs[0].rows * filter.0.selectivity(|at| &plan.domains[at]),
        Step::Aggregate(aggregate) if aggregate.is_total => 1.0,
        Step::Aggregate(aggregate) => {
            let keys = inputs[0].columns[..aggregate.key_count()].iter();
            keys.map(|key| key.distinct).product::<f64>().min(inputs[0].rows)
        }
        Step::Join(join) => {
            let [left, right] = [inputs[LEFT], inputs[RIGHT]];
            let pairs = join.keys[LEFT].iter().zip(&join.keys[RIGHT]);
            let keys =
                Estimate::key_count(pairs.map(|(&l, &r)| [left.columns[l], right.columns[r]]));
            let matched = left.rows * right.rows / keys;
            match join.how {
                How::Inner => matched,
                How::Left => matched.max(left.rows),
                How::Right => matched.max(right.rows),
                How::Outer => matched.max(left.rows).max(right.rows),
                How::Semi => matched.min(left.rows),
                How::Anti => left.rows * UNMATCHED,
            }
        }
        Step::Concat(_) => inputs.iter().map(|input| input.rows).sum(),
        // Any other step changes the rows as much as it changes their upper guess.
        _ => match (inputs.first(), plan.inputs().first()) {
            (Some(input), Some(_)) if matches!(plan.step(), Step::Limit(_)) => most.min(input.rows),
            (Some(input), Some(own)) => input.rows * most / (own.rows as f64).max(1.0),
            _ => most,
        },
    }
}
