//! Runs a user's function on each partition.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{Schema, SchemaRef};
use shardframe_graph::{Graph, LayerId, Link, TaskError, from_fn};

use super::{BatchFunction, Plan, Selection, Step, unknown_domains};
use crate::{Result, schema};

/// A user's function, with the schema that it promised.
#[derive(Clone)]
pub(super) struct Declared {
    pub schema: SchemaRef,
    function: BatchFunction,
    /// The number of columns that it is given. Which of them it uses is not known.
    input_width: usize,
}

impl Declared {
    pub fn new(input: &Plan, meta: &Schema, function: BatchFunction) -> Result<Self> {
        let schema = schema::distinct(meta.fields().clone(), "rename one in the declared schema")?;
        Ok(Self { schema, function, input_width: input.schema.fields().len() })
    }

    pub fn all_inputs(&self) -> Vec<usize> {
        (0..self.input_width).collect()
    }

    pub fn call(&self, batch: RecordBatch) -> Result<RecordBatch, TaskError> {
        let result = (self.function)(batch)?;
        if !Arc::ptr_eq(result.schema_ref(), &self.schema) {
            schema::check(&self.schema, &result, || "the function's result".to_owned())?;
        }
        Ok(result)
    }
}

struct MapPartitions(Declared);

impl Plan {
    pub fn map_partitions(&self, meta: &Schema, function: BatchFunction) -> Result<Self> {
        let function = Declared::new(self, meta, function)?;
        let (schema, domains) = (function.schema.clone(), unknown_domains(&function.schema));
        Ok(self.then(MapPartitions(function), schema, domains))
    }
}

impl Step for MapPartitions {
    fn reads(&self, _: &[usize]) -> Vec<usize> {
        self.0.all_inputs()
    }

    fn lower(
        &self,
        graph: &mut Graph,
        from: LayerId,
        _: Selection,
        output: Selection,
    ) -> Result<LayerId> {
        let function = self.0.clone();
        let map = from_fn("map_partitions", move |_, inputs| {
            let result = function.call(inputs[0].get::<RecordBatch>()?.clone())?;
            output.pick(result.columns(), result.num_rows())
        });
        Ok(graph.add_layer(map, graph.keys(from).len(), vec![Link::Aligned(from)])?)
    }
}
