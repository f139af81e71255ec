//! A column that nothing uses is never loaded or computed.
//!
//! From the result backwards, each step is told which of its columns are wanted, and answers with
//! those that it must read. A step with several readers gives what any of them wants.

use super::Optimized;
use crate::logical::Plan;

pub(super) fn apply(plan: &Plan) -> Vec<Optimized> {
    let list = plan.list();
    let mut wanted = vec![Vec::new(); list.len() - 1];
    wanted.push(plan.all_columns());
    let mut steps = Vec::with_capacity(list.len());
    for (at, listed) in list.into_iter().enumerate().rev() {
        let mut own = std::mem::take(&mut wanted[at]);
        own.sort_unstable();
        own.dedup();
        for (position, &input) in listed.inputs.iter().enumerate() {
            wanted[input].extend(listed.plan.step().reads(position, &own));
        }
        steps.push(Optimized { listed, wanted: own });
    }
    steps.reverse();
    steps
}
