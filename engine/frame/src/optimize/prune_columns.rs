//! A column that nothing uses is never loaded or computed.
//!
//! From the result backwards, each step is told which of its columns are wanted, and answers with
//! those that it must read. A step with several readers gives what any of them wants.

use super::Optimized;
use crate::Result;
use crate::plan::{Plan, Selection};

pub(super) fn apply(plan: &Plan, columns: &[usize]) -> Result<Vec<Optimized>> {
    let list = plan.list();
    let mut wanted = vec![Vec::new(); list.len() - 1];
    wanted.push(columns.to_vec());
    let mut steps = Vec::with_capacity(list.len());
    for (at, listed) in list.into_iter().enumerate().rev() {
        let own = Selection::new(&listed.plan, std::mem::take(&mut wanted[at]))?;
        for (position, &input) in listed.inputs.iter().enumerate() {
            wanted[input].extend(listed.plan.step().reads(position, &own.columns));
        }
        steps.push(Optimized { listed, wanted: own });
    }
    steps.reverse();
    Ok(steps)
}
