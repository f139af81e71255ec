//! Drops the columns that only other readers of an input want.

use arrow::array::RecordBatch;
use serde_json::json;
use shardframe_graph::Layer;
use shardframe_graph::remote::Portable;

use super::{Input, Lowering, Operator, Selection};
use crate::Result;

#[derive(serde::Serialize, serde::Deserialize)]
struct Narrow;

impl Operator for Narrow {
    fn lower(&self, to: &mut Lowering, inputs: &[Input], output: Selection) -> Result<Layer> {
        let name = ("select", Some(json!({ "columns": output.names() })));
        let (all, columns) = (inputs[0].held.clone(), output.columns.clone());
        let pick = move |batch: &RecordBatch| Ok((all.of(batch, &columns), batch.num_rows()));
        to.map_rows(name, &inputs[0], output, pick)
    }
}

impl Lowering {
    pub(super) fn narrow(&mut self, input: &Input, held: Selection) -> Result<Input> {
        if held.columns == input.held.columns {
            return Ok(input.clone());
        }
        let step = Portable::new(Narrow, |step| step as _);
        let layer = self.operator(&step, std::slice::from_ref(input), held.clone())?;
        Ok(Input { layer, held, ..input.clone() })
    }
}
