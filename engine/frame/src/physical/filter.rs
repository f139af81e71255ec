//! Tests each batch, and copies the rows that pass.

use arrow::array::AsArray;
use arrow::compute::FilterBuilder;
use serde_json::json;
use shardframe_graph::Layer;

use super::{Input, Lowering, Operator, Selection};
use crate::Result;
use crate::logical::Filter;

impl Operator for Filter {
    fn lower(&self, to: &mut Lowering, inputs: &[Input], output: Selection) -> Result<Layer> {
        let arguments = json!({ "predicate": self.0.source(), "columns": output.names() });
        let (predicate, held) = (self.0.clone(), inputs[0].held.clone());
        let wanted = output.columns.clone();
        to.map_rows(("filter", Some(arguments)), &inputs[0], output, move |batch| {
            let column = |column| batch.column(held.position(column)).clone();
            let mask = predicate.evaluate(batch.num_rows(), column)?;
            let kept = FilterBuilder::new(mask.as_boolean()).optimize().build();
            let columns = wanted.iter().map(|&wanted| kept.filter(&column(wanted)));
            Ok((columns.collect::<Result<_, _>>()?, kept.count()))
        })
    }
}
