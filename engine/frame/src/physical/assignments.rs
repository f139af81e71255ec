//! Evaluates the needed assignments in turn, and drops each value after its last reader.

use serde_json::json;
use shardframe_graph::Layer;

use super::{Input, Lowering, Operator, Selection};
use crate::Result;
use crate::logical::Assignments;

impl Operator for Assignments {
    fn lower(&self, to: &mut Lowering, inputs: &[Input], output: Selection) -> Result<Layer> {
        let (step, held, wanted) = (self.clone(), inputs[0].held.clone(), output.columns.clone());
        let last_readers = step.last_readers(&wanted);
        let programs = Vec::from_iter(step.programs.iter().map(|program| program.source()));
        let name = ("assign", Some(json!({ "programs": programs, "columns": output.names() })));
        to.map_rows(name, &inputs[0], output, move |batch| {
            let mut values = vec![None; last_readers.len()];
            held.columns
                .iter()
                .zip(batch.columns())
                .for_each(|(&at, it)| values[at] = Some(it.clone()));
            let needed = "a value is kept until its last reader";
            for (program, at) in step.programs.iter().zip(step.input_width..) {
                if last_readers[at].is_some() {
                    let read = |value: usize| values[value].clone().expect(needed);
                    values[at] = Some(program.evaluate(batch.num_rows(), read)?);
                    program
                        .reads()
                        .filter(|&it| last_readers[it] == Some(at))
                        .for_each(|it| values[it] = None);
                }
            }
            let columns = wanted.iter().map(|&at| values[step.columns[at]].clone().expect(needed));
            Ok((columns.collect(), batch.num_rows()))
        })
    }
}
