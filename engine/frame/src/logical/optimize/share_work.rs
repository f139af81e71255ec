//! Equal steps on the same inputs run once, even if they were written twice.

use std::collections::HashMap;

use crate::logical::Plan;

pub(super) fn apply(plan: &Plan) -> Plan {
    let list = plan.list();
    if list.iter().all(|listed| listed.inputs.len() < 2) {
        return plan.clone();
    }
    // For each step, the position of the first one that equals it, and that one's new plan.
    let mut made: Vec<(usize, Plan)> = Vec::with_capacity(list.len());
    let mut firsts = HashMap::new();
    for (at, listed) in list.iter().enumerate() {
        let (positions, inputs): (Vec<_>, Vec<_>) =
            listed.inputs.iter().map(|&input| made[input].clone()).unzip();
        let (step, properties) = (listed.plan.step(), &listed.plan);
        // A step may have been told more of its result than its twin was, such as its categories.
        let known = || Vec::from_iter(properties.domains.iter().map(|domain| domain.identity()));
        let first = step.is_fully_described().then(|| {
            let key = (
                step.describe(),
                positions,
                properties.schema.clone(),
                properties.partitions,
                known(),
            );
            *firsts.entry(key).or_insert(at)
        });
        made.push(match first {
            Some(first) if first < at => made[first].clone(),
            _ => (at, listed.plan.with_inputs(inputs)),
        });
    }
    made.pop().expect("a plan has a step").1
}
