//! Lets the keys of a group-by keep the dictionaries of their Parquet pages.
//!
//! Each value of a dictionary is then hashed once, and not once for each of its rows. This holds only
//! for columns that nothing else reads on the way.

use super::planner::Stage;
use crate::logical::Step;

pub(super) fn keep_for_group_keys(stages: &mut [Stage]) {
    let mut readers = vec![0; stages.len()];
    stages.iter().flat_map(|stage| &stage.inputs).for_each(|(input, _)| readers[*input] += 1);
    for at in (0..stages.len()).rev() {
        let Stage { plan, inputs, output, .. } = &stages[at];
        let columns = match plan.step() {
            Step::Aggregate(step) if step.keys.has_texts() => Vec::from_iter(0..step.key_count()),
            Step::Project(step) if !output.coded.is_empty() => {
                let others = output.columns.iter().filter(|it| !output.coded.contains(it));
                let read = Vec::from_iter(others.flat_map(|&it| step.programs[it].reads()));
                let computed = output.coded.iter().map(|&it| &step.programs[it]);
                let computed =
                    computed.filter(|it| it.as_column().is_none()).flat_map(|it| it.reads());
                let read = Vec::from_iter(read.into_iter().chain(computed));
                let passed = output.coded.iter().filter_map(|&it| step.programs[it].as_column());
                passed.filter(|column| !read.contains(column)).collect()
            }
            _ => continue,
        };
        let input = inputs[0].0;
        if readers[input] == 1
            && matches!(stages[input].plan.step(), Step::Project(_) | Step::Scan(_))
        {
            stages[input].output.coded = columns;
        }
    }
}
