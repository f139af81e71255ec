//! Keeps the rows for which an expression is true.

use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch};
use arrow::compute::FilterBuilder;
use arrow::datatypes::DataType;
use serde_json::json;
use shardframe_graph::{Graph, LayerId, Link, Operation, TaskError, Value};

use super::{Plan, Selection, Step};
use crate::expr::Program;
use crate::{Error, Result};

struct Filter(Arc<Program>);

impl Plan {
    pub fn filter(&self, predicate: Program) -> Result<Self> {
        let (name, data_type) = (predicate.field().name(), predicate.field().data_type());
        if *data_type != DataType::Boolean {
            let message = format!("filter takes Boolean, not `{name}`, which is {data_type}");
            return Err(Error::WrongType(message));
        }
        Ok(self.then(Filter(Arc::new(predicate)), self.schema.clone(), self.domains.clone()))
    }
}

impl Step for Filter {
    fn reads(&self, wanted: &[usize]) -> Vec<usize> {
        self.0.reads().chain(wanted.iter().copied()).collect()
    }

    fn lower(
        &self,
        graph: &mut Graph,
        from: LayerId,
        input: Selection,
        output: Selection,
    ) -> Result<LayerId> {
        let keep = KeepRows { predicate: self.0.clone(), input, output };
        Ok(graph.add_layer(keep, graph.keys(from).len(), vec![Link::Aligned(from)])?)
    }
}

struct KeepRows {
    predicate: Arc<Program>,
    input: Selection,
    output: Selection,
}

impl Operation for KeepRows {
    fn name(&self) -> &str {
        "filter"
    }

    fn arguments(&self) -> Option<serde_json::Value> {
        Some(json!({ "predicate": self.predicate, "columns": self.output.names() }))
    }

    fn run(&self, _: usize, inputs: Vec<Value>) -> Result<Value, TaskError> {
        let batch = inputs[0].get::<RecordBatch>()?;
        let column = |column| batch.column(self.input.position(column)).clone();
        let mask = self.predicate.evaluate(batch.num_rows(), column)?;
        let kept = FilterBuilder::new(mask.as_boolean()).optimize().build();
        let columns = self.output.columns.iter().map(|&wanted| kept.filter(&column(wanted)));
        self.output.partition(columns.collect::<Result<_, _>>()?, kept.count())
    }
}
