//! A scan does not read the row groups that the filter after it would empty.
//!
//! The filter is rewritten into a test of each column's smallest and largest value, which runs on
//! a table with one row for each row group. Where that gives null, the statistics do not tell.

use arrow::array::{AsArray, RecordBatch};
use shardframe_io::Source;

use super::rebuild;
use crate::expr::Program;
use crate::logical::{Filter, Plan, Scan};
use crate::schema::Columns;
use crate::{Expr, Result, col};

pub(super) fn apply(plan: &Plan) -> Result<Plan> {
    let list = plan.list();
    let mut skipped = vec![None; list.len()];
    for listed in &list {
        if let Some(Filter(predicate)) = listed.plan.step_as() {
            let input = &list[listed.inputs[0]];
            let scan = input.plan.step_as::<Scan>().filter(|_| input.readers == 1);
            skipped[listed.inputs[0]] =
                scan.and_then(|scan| emptied(&**scan.source, predicate.source()));
        }
    }
    if skipped.iter().all(Option::is_none) {
        return Ok(plan.clone());
    }
    rebuild(&list, |at, plan| {
        Ok(match (plan.step_as::<Scan>(), skipped[at].take()) {
            (Some(scan), Some(skipped)) => Plan::new(
                Scan { skipped: skipped.into(), ..scan.clone() },
                Vec::new(),
                (*plan).clone(),
            ),
            _ => plan,
        })
    })
}

/// Whether each block is sure to have no row that passes.
fn emptied(source: &dyn Source, predicate: &Expr) -> Option<Vec<bool>> {
    let (columns, mut ends) = (Columns::of(source.schema()), Vec::new());
    let may_pass = predicate.on_ranges(|name| {
        let [min, max] = source.ranges(columns.position(name)?)?;
        let names = [ends.len(), ends.len() + 1].map(|at| at.to_string());
        ends.extend(names.clone().into_iter().zip([min, max]));
        Some(names.map(col))
    })?;
    let ends = RecordBatch::try_from_iter(ends).ok()?;
    let may_pass = Program::new(may_pass, &Columns::of(ends.schema_ref())).ok()?;
    let may_pass = may_pass.evaluate(ends.num_rows(), |at| ends.column(at).clone()).ok()?;
    Some(may_pass.as_boolean().iter().map(|may_pass| may_pass == Some(false)).collect())
}
