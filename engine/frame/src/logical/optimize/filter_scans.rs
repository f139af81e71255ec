//! A scan of a columnar file takes over the filter after it, and decodes only the rows that pass.

use std::sync::Arc;

use indexmap::IndexMap;

use super::rebuild;
use crate::expr::Program;
use crate::logical::{Condition, Filter, Plan, Scan};
use crate::schema::Columns;
use crate::{Expr, Result};

pub(super) fn apply(plan: &Plan) -> Result<Plan> {
    let list = plan.list();
    if !list.iter().any(|listed| listed.plan.step_as::<Filter>().is_some()) {
        return Ok(plan.clone());
    }
    rebuild(&list, |at, plan| {
        let (Some(Filter(predicate)), [input]) = (plan.step_as(), plan.inputs()) else {
            return Ok(plan);
        };
        let is_own = |scan: &&Scan| {
            scan.source.columnar().is_some() && list[list[at].inputs[0]].readers == 1
        };
        let all = predicate.source().movable_conditions();
        let (Some(scan), Some(all)) = (input.step_as().filter(is_own), all) else {
            return Ok(plan);
        };
        // A condition that may fail must meet only the rows that it was written for.
        let (safe, rest): (Vec<_>, Vec<_>) = all.into_iter().partition(Expr::is_movable);
        let conditions = [scan.conditions.clone(), by_columns(safe, input)?].concat();
        let scan = Plan::new(Scan { conditions, ..scan.clone() }, Vec::new(), (*plan).clone());
        match rest.into_iter().reduce(|all, next| all & next) {
            Some(rest) => scan.filter(Program::condition(rest, &Columns::of(&scan.schema))?),
            None => Ok(scan),
        }
    })
}

/// Those that read the same columns become one, such as the two ends of a range.
fn by_columns(all: Vec<Expr>, scan: &Plan) -> Result<Vec<Condition>> {
    let (columns, mut joined) = (Columns::of(&scan.schema), IndexMap::<_, Vec<Expr>>::new());
    for condition in all {
        let mut reads = Vec::from_iter(Program::new(condition.clone(), &columns)?.reads());
        reads.sort_unstable();
        reads.dedup();
        joined.entry(reads).or_default().push(condition);
    }
    let condition = |(reads, all): (Vec<usize>, Vec<Expr>)| {
        let all = all.into_iter().reduce(|all, next| all & next).expect("each has one");
        let test = Program::condition(all, &columns)?;
        let share = test.selectivity(|column| &scan.domains[column]);
        Ok(Condition { columns: reads, test: Arc::new(test), share })
    };
    joined.into_iter().map(condition).collect()
}
