//! Shuffles a frame by key, and runs a user's function on each group.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use serde_json::json;
use shardframe_graph::{Graph, LayerId, Link, Operation, TaskError, Value, from_fn};
use shardframe_kernels::{self as kernels, KeyLayout, Shuffled};

use super::map_partitions::Declared;
use super::{
    BatchFunction, MAX_SHUFFLED_PARTITIONS, Plan, Selection, Step, buckets_of, unknown_domains,
};
use crate::{Result, schema};

#[derive(Clone)]
struct Apply {
    shuffle: Shuffle,
    function: Declared,
    with_keys: bool,
    partitions: usize,
}

impl Plan {
    pub fn apply(
        &self,
        keys: &[usize],
        with_keys: bool,
        meta: &Schema,
        function: BatchFunction,
    ) -> Result<Self> {
        let shuffle = Shuffle { keys: keys.to_vec(), layout: self.key_layout(keys)? };
        let function = Declared::new(self, meta, function)?;
        let key_fields = if with_keys { shuffle.layout.fields() } else { &[] };
        let fields = key_fields.iter().cloned().map(Arc::new).chain(meta.fields().iter().cloned());
        let fix = "leave the key out of the function's result, or use `group_keys(false)`";
        let schema = schema::distinct(fields.collect::<Vec<_>>(), fix)?;
        let partitions = self.partitions.min(MAX_SHUFFLED_PARTITIONS);
        let step = Apply { shuffle, function, with_keys, partitions };
        Ok(Self { partitions, ..self.then(step, schema.clone(), unknown_domains(&schema)) })
    }
}

impl Step for Apply {
    fn reads(&self, _: &[usize]) -> Vec<usize> {
        self.function.all_inputs()
    }

    fn lower(
        &self,
        graph: &mut Graph,
        from: LayerId,
        input: Selection,
        output: Selection,
    ) -> Result<LayerId> {
        let links = vec![Link::Aligned(from)];
        let shuffled = graph.add_layer(self.shuffle.clone(), graph.keys(from).len(), links)?;

        let Self { shuffle: Shuffle { layout, .. }, function, with_keys, partitions } =
            self.clone();
        let apply = from_fn("apply", move |index, inputs| {
            let mut chunks = Vec::new();
            for partition in &inputs {
                chunks.extend(partition.get::<Vec<Shuffled>>()?);
            }
            let (buckets, schemas) =
                (buckets_of(index, partitions), (&input.schema, &function.schema));
            let applied = kernels::apply(&layout, &chunks, buckets, schemas, |g| function.call(g))?;
            let results = applied.rows.clone();
            let mut columns = if with_keys { applied.into_keys(&layout)? } else { Vec::new() };
            columns.extend_from_slice(results.columns());
            output.pick(&columns, results.num_rows())
        });
        Ok(graph.add_layer(apply, self.partitions, vec![Link::All(shuffled)])?)
    }
}

#[derive(Clone)]
struct Shuffle {
    keys: Vec<usize>,
    layout: Arc<KeyLayout>,
}

impl Operation for Shuffle {
    fn name(&self) -> &str {
        "shuffle"
    }

    fn arguments(&self) -> Option<serde_json::Value> {
        Some(json!({ "keys": self.keys }))
    }

    fn run(&self, _: usize, inputs: Vec<Value>) -> Result<Value, TaskError> {
        let batch = inputs[0].get::<RecordBatch>()?;
        Ok(Value::new(kernels::shuffle_by_key(&self.layout, &self.keys, batch)?))
    }
}
