//! Computes each column of a frame from an expression: `select` and `assign`.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use serde_json::json;
use shardframe_graph::{Graph, LayerId, Link, Operation, TaskError, Value};
use shardframe_kernels::Domain;

use super::{Plan, Selection, Step};
use crate::Result;
use crate::expr::Program;

struct Project {
    name: &'static str,
    programs: Arc<[Program]>,
}

impl Plan {
    /// `name` is what errors call the tasks. The columns' names need not be distinct.
    pub fn project(&self, name: &'static str, programs: Vec<Program>) -> Self {
        let fields: Vec<_> = programs.iter().map(|program| program.field().clone()).collect();
        let domains = programs.iter().map(|program| match program.as_column() {
            Some(column) => self.domains[column].clone(),
            None => Domain::Unknown,
        });
        let domains = domains.collect();
        self.then(
            Project { name, programs: programs.into() },
            Arc::new(Schema::new(fields)),
            domains,
        )
    }
}

impl Step for Project {
    fn reads(&self, wanted: &[usize]) -> Vec<usize> {
        wanted.iter().flat_map(|&column| self.programs[column].reads()).collect()
    }

    fn lower(
        &self,
        graph: &mut Graph,
        from: LayerId,
        input: Selection,
        output: Selection,
    ) -> Result<LayerId> {
        let evaluate = Evaluate { name: self.name, programs: self.programs.clone(), input, output };
        Ok(graph.add_layer(evaluate, graph.keys(from).len(), vec![Link::Aligned(from)])?)
    }
}

struct Evaluate {
    name: &'static str,
    programs: Arc<[Program]>,
    input: Selection,
    output: Selection,
}

impl Evaluate {
    fn wanted(&self) -> impl Iterator<Item = &Program> {
        self.output.columns.iter().map(|&column| &self.programs[column])
    }
}

impl Operation for Evaluate {
    fn name(&self) -> &str {
        self.name
    }

    fn arguments(&self) -> Option<serde_json::Value> {
        Some(json!({ "columns": self.wanted().collect::<Vec<_>>() }))
    }

    fn run(&self, _: usize, inputs: Vec<Value>) -> Result<Value, TaskError> {
        let batch = inputs[0].get::<RecordBatch>()?;
        let column = |column| batch.column(self.input.position(column)).clone();
        let columns = self.wanted().map(|program| program.evaluate(batch.num_rows(), column));
        self.output.partition(columns.collect::<Result<_, _>>()?, batch.num_rows())
    }
}
