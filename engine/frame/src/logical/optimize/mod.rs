//! Rewrites a plan so that it does less work for the same rows. Each rule is one file.

mod filter_scans;
mod flatten_concats;
mod order_joins;
mod prune_columns;
mod push_filters;
mod push_keys;
mod share_work;
mod skip_row_groups;

use super::{Listed, Plan};
use crate::Result;

/// A step, with the columns that are wanted of it. They ascend.
pub(crate) struct Optimized {
    pub listed: Listed,
    pub wanted: Vec<usize>,
}

/// The steps of a plan, each after its inputs and with all of its columns.
pub(crate) fn as_written(plan: &Plan) -> Vec<Optimized> {
    let whole = |listed: Listed| Optimized { wanted: listed.plan.all_columns(), listed };
    plan.list().into_iter().map(whole).collect()
}

/// The steps that compute a plan, each after its inputs.
pub(crate) fn steps(plan: &Plan, optimize: bool) -> Result<Vec<Optimized>> {
    let plan = order_joins::apply(&flatten_concats::apply(plan), optimize)?;
    if !optimize {
        return Ok(as_written(&plan));
    }
    let plan = push_filters::apply(&plan)?;
    let plan = skip_row_groups::apply(&plan)?;
    let plan = share_work::apply(&plan);
    let plan = filter_scans::apply(&plan)?;
    let plan = push_keys::apply(&plan);
    Ok(prune_columns::apply(&plan))
}

/// Makes each step anew from the bottom up. `make` is given its position in the `list`, and the
/// step on its new inputs.
fn rebuild(list: &[Listed], mut make: impl FnMut(usize, Plan) -> Result<Plan>) -> Result<Plan> {
    let mut made: Vec<Plan> = Vec::with_capacity(list.len());
    for (at, listed) in list.iter().enumerate() {
        let inputs = listed.inputs.iter().map(|&input| made[input].clone()).collect();
        made.push(make(at, listed.plan.with_inputs(inputs))?);
    }
    Ok(made.pop().expect("a plan has a step"))
}
