//! Drops rows as early as it can.
//!
//! A filter is split at its `&`s, and each condition sinks through the steps that pass its
//! columns along. Only conditions that cannot fail move, since further down they would meet rows
//! that were dropped on the way. None sinks into a step that something else reads too, or
//! through one that would then put the remaining rows in other partitions or another order.
//!
//! What all alternatives of an `|` share becomes a condition of its own. If the rest has columns of
//! both sides of a join, it stays above it, and each side gets what it implies for that side alone.

use crate::expr::Program;
use crate::logical::{Filter, Listed, Plan};
use crate::schema::Columns;
use crate::{Expr, Result};

pub(super) fn apply(plan: &Plan) -> Result<Plan> {
    let list = plan.list();
    if !list.iter().any(|listed| listed.plan.step_as::<Filter>().is_some()) {
        return Ok(plan.clone());
    }
    // The conditions that have reached the result of each step, and later those that stay there.
    let mut conditions: Vec<Vec<Expr>> = vec![Vec::new(); list.len()];
    let mut is_dissolved = vec![false; list.len()];
    for (at, listed) in list.iter().enumerate().rev() {
        let mut arrived = std::mem::take(&mut conditions[at]);
        if let Some(Filter(predicate)) = listed.plan.step_as() {
            let own = predicate.source().movable_conditions();
            is_dissolved[at] = own.is_some();
            arrived.extend(own.into_iter().flatten());
        }
        let is_crowded = arrived.len() > Expr::MAX_MOVED_CONDITIONS;
        for condition in arrived {
            let mut has_sunk = false;
            if !is_crowded && listed.inputs.iter().all(|&input| list[input].readers == 1) {
                for (position, &input) in listed.inputs.iter().enumerate() {
                    let origin = origins(listed, position, &list[input].plan);
                    let below = condition.renamed(&origin);
                    has_sunk |= below.is_some();
                    // Only a join has more rows below it to spare than it costs to test them twice.
                    let implied = || condition.implied(&origin).filter(|_| listed.inputs.len() > 1);
                    conditions[input].extend(below.or_else(implied));
                }
            }
            conditions[at].extend((!has_sunk).then_some(condition));
        }
    }

    let mut made: Vec<Plan> = Vec::with_capacity(list.len());
    for ((listed, conditions), is_dissolved) in list.iter().zip(conditions).zip(is_dissolved) {
        let mut inputs: Vec<_> = listed.inputs.iter().map(|&input| made[input].clone()).collect();
        let plan = if is_dissolved { inputs.remove(0) } else { listed.plan.with_inputs(inputs) };
        made.push(match conditions.into_iter().reduce(|all, next| all & next) {
            Some(all) => plan.filter(Program::condition(all, &Columns::of(&plan.schema))?)?,
            None => plan,
        });
    }
    Ok(made.pop().expect("a plan has a step"))
}

/// The name in an input of a step, of each column that comes from there.
fn origins<'a>(
    step: &'a Listed,
    position: usize,
    input: &'a Plan,
) -> impl Fn(&str) -> Option<String> + 'a {
    let columns = Columns::of(&step.plan.schema);
    move |name| {
        let origin = step.plan.step().filter_origin(position, columns.position(name)?)?;
        Some(input.schema.field(origin).name().clone())
    }
}
