//! Makes one step of a `concat` of `concat`s, as a loop builds them.
//!
//! Each level would hand on all partitions of those below it, so the tasks would grow with the square.

use crate::logical::{Concat, Listed, Plan};

pub(super) fn apply(plan: &Plan) -> Plan {
    let list = plan.list();
    let is_concat = |listed: &Listed| listed.plan.step_as::<Concat>().is_some();
    let mut is_absorbed = vec![false; list.len()];
    for &input in list.iter().filter(|listed| is_concat(listed)).flat_map(|it| &it.inputs) {
        is_absorbed[input] = is_concat(&list[input]) && list[input].readers == 1;
    }
    if !is_absorbed.contains(&true) {
        return plan.clone();
    }
    let mut made: Vec<Plan> = Vec::with_capacity(list.len());
    for (at, listed) in list.iter().enumerate() {
        let (mut inputs, mut pending) = (Vec::new(), Vec::from_iter(listed.inputs.iter().rev()));
        while let Some(&input) = pending.pop().filter(|_| !is_absorbed[at]) {
            match is_absorbed[input] {
                true => pending.extend(list[input].inputs.iter().rev()),
                false => inputs.push(made[input].clone()),
            }
        }
        made.push(listed.plan.with_inputs(inputs));
    }
    made.pop().expect("a plan has a step")
}
