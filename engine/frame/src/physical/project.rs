//! Evaluates the wanted expressions on each batch.

use serde_json::json;
use shardframe_graph::Layer;

use super::{Input, Lowering, Operator, Selection};
use crate::Result;
use crate::logical::Project;

impl Operator for Project {
    fn lower(&self, to: &mut Lowering, inputs: &[Input], output: Selection) -> Result<Layer> {
        let (programs, held) = (self.programs.clone(), inputs[0].held.clone());
        let wanted = output.columns.clone();
        let columns: Vec<_> = wanted.iter().map(|&column| programs[column].source()).collect();
        let name = (self.name, Some(json!({ "columns": columns })));
        to.map_rows(name, &inputs[0], output, move |batch| {
            let column = |column| batch.column(held.position(column)).clone();
            let columns = wanted.iter().map(|&at| programs[at].evaluate(batch.num_rows(), column));
            Ok((columns.collect::<Result<_, _>>()?, batch.num_rows()))
        })
    }
}
