//! Rewrites a plan so that it does less work for the same rows. Each rule is one file.

mod prune_columns;
mod push_filters;
mod share_work;
mod skip_row_groups;

use std::fmt::Write;

use crate::Result;
use crate::error::listing;
use crate::plan::{Listed, Plan, Selection};

/// A step, with the columns that are wanted of it.
pub(crate) struct Optimized {
    pub listed: Listed,
    pub wanted: Selection,
}

/// The steps that compute `columns` of a plan, each after its inputs.
pub(crate) fn steps(plan: &Plan, columns: &[usize], optimize: bool) -> Result<Vec<Optimized>> {
    if !optimize {
        let whole = |listed: Listed| {
            let wanted = Selection::new(&listed.plan, (0..listed.plan.width()).collect())?;
            Ok(Optimized { listed, wanted })
        };
        return plan.list().into_iter().map(whole).collect();
    }
    let plan = push_filters::apply(plan)?;
    let plan = skip_row_groups::apply(&plan)?;
    let plan = share_work::apply(&plan);
    prune_columns::apply(&plan, columns)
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

/// Two lines a step: what it does with which earlier steps, and what it gives.
pub(crate) fn explain(plan: &Plan, optimize: bool) -> Result<String> {
    const SHOWN_CHARACTERS: usize = 240;
    let mut text = String::new();
    let steps = steps(plan, &Vec::from_iter(0..plan.width()), optimize)?;
    for (at, Optimized { listed, wanted }) in steps.into_iter().enumerate() {
        let mut step = listed.plan.step().describe();
        if let Some((end, _)) = step.char_indices().nth(SHOWN_CHARACTERS) {
            step.replace_range(end.., "...");
        }
        let inputs: String = listed.inputs.iter().map(|input| format!(" <- #{input}")).collect();
        let columns = listing(&Vec::from_iter(wanted.names().into_iter().cloned()));
        let partitions = listed.plan.partitions;
        let _ =
            writeln!(text, "  #{at} {step}{inputs}\n       npartitions={partitions}: {columns}");
    }
    Ok(text)
}
