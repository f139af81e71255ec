//! Keeps the rows for which an expression is true.

use std::sync::Arc;

use arrow::array::AsArray;
use arrow::compute::FilterBuilder;
use arrow::datatypes::DataType;
use serde_json::json;
use shardframe_graph::Layer;

use super::{Input, Lowering, Plan, Selection, Step};
use crate::expr::Program;
use crate::{Error, Result};

#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) struct Filter(pub Arc<Program>);

impl Plan {
    pub fn filter(&self, predicate: Program) -> Result<Self> {
        let (name, data_type) = (predicate.field().name(), predicate.field().data_type());
        if *data_type != DataType::Boolean {
            let message = format!("filter takes Boolean, not `{name}`, which is {data_type}");
            return Err(Error::WrongType(message));
        }
        let outline = self.rearranged(self.partitions, self.index.clone());
        Ok(self.then(Filter(Arc::new(predicate)), outline))
    }
}

impl Step for Filter {
    fn describe(&self) -> String {
        format!("filter {}", self.0.source())
    }

    fn is_fully_described(&self) -> bool {
        true
    }

    fn reads(&self, _: usize, wanted: &[usize]) -> Vec<usize> {
        self.0.reads().chain(wanted.iter().copied()).collect()
    }

    fn filter_origin(&self, _: usize, column: usize) -> Option<usize> {
        Some(column)
    }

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
