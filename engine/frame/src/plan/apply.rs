//! Shuffles a frame by key, and runs a user's function on each group.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{Schema, SchemaRef};
use serde_json::json;
use shardframe_graph::{Layer, Link, TaskError, Value};
use shardframe_kernels::{self as kernels, BUCKETS, Bucketed, KeyLayout, Shuffled};

use super::map_partitions::Declared;
use super::{BatchFunction, Input, Lowering, Outline, Plan, Selection, Step, buckets_of};
use crate::spill::{Sink, read_all, whole};
use crate::{Result, schema};

#[derive(Clone, serde::Serialize, serde::Deserialize)]
struct Apply {
    #[serde(with = "shardframe_kernels::as_ipc")]
    input: SchemaRef,
    keys: Vec<usize>,
    layout: Arc<KeyLayout>,
    function: Declared,
    with_keys: bool,
    partitions: usize,
    /// No group spans two partitions.
    is_local: bool,
}

impl Plan {
    pub fn apply(
        &self,
        keys: &[usize],
        with_keys: bool,
        meta: &Schema,
        function: BatchFunction,
    ) -> Result<Self> {
        let (layout, is_local) = (self.key_layout(keys)?, self.keeps_together(keys));
        let function = Declared::new(self, meta, function)?;
        let key_fields = if with_keys { layout.fields() } else { &[] };
        let fields = key_fields.iter().cloned().map(Arc::new).chain(meta.fields().iter().cloned());
        let fix = "leave the key out of the function's result, or use `group_keys(false)`";
        let schema = schema::distinct(fields.collect::<Vec<_>>(), fix)?;
        let partitions =
            if is_local { self.partitions } else { self.shuffled_partitions(self.rows) };
        let (input, keys) = (self.schema.clone(), keys.to_vec());
        let step = Apply { input, keys, layout, function, with_keys, partitions, is_local };
        Ok(self.then(step, Outline::new(schema, partitions, self.rows)))
    }
}

impl Apply {
    fn apply(
        &self,
        chunks: &[&Shuffled],
        buckets: Range<usize>,
        output: &Selection,
        sink: &mut Sink,
    ) -> Result<(), TaskError> {
        let (schemas, call) = ((&self.input, &self.function.schema), |g| self.function.call(g));
        let applied = kernels::apply(&self.layout, chunks, buckets, schemas, call)?;
        let results = applied.rows.clone();
        let mut columns =
            if self.with_keys { applied.into_keys(&self.layout)? } else { Vec::new() };
        columns.extend_from_slice(results.columns());
        sink.push(output.pick(&columns), results.num_rows())
    }

    /// For a batch that holds whole groups.
    fn apply_within(
        &self,
        batch: &RecordBatch,
        output: &Selection,
        sink: &mut Sink,
    ) -> Result<(), TaskError> {
        let chunks = kernels::shuffle_by_key(&self.layout, &self.keys, batch)?;
        self.apply(&Vec::from_iter(&chunks), 0..BUCKETS, output, sink)
    }

    fn lower_in_memory(self, to: &mut Lowering, input: &Input, output: Selection) -> Result<Layer> {
        let (name, step) = (("shuffle", Some(json!({ "keys": self.keys }))), self.clone());
        let links = vec![Link::aligned(&input.layer)];
        let shuffled = to.layer(name, input.partitions, links, move |_, _, inputs| {
            Ok(Value::new(kernels::shuffle_by_key(&step.layout, &step.keys, inputs[0].get()?)?))
        })?;
        let links = vec![Link::all(&shuffled)];
        to.layer(("apply", None), self.partitions, links, move |store, index, inputs| {
            let (mut chunks, mut sink) = (Vec::new(), Sink::new(store, &output));
            for partition in &inputs {
                chunks.extend(partition.get::<Vec<Shuffled>>()?);
            }
            self.apply(&chunks, buckets_of(index, self.partitions), &output, &mut sink)?;
            sink.finish()
        })
    }

    fn lower_exchanged(self, to: &mut Lowering, input: &Input, output: Selection) -> Result<Layer> {
        let (each, step) = (to.buckets_per_reader(input.bytes(), self.partitions), self.clone());
        let (held, arguments) = (input.held.clone(), json!({ "keys": self.keys }));
        let (link, reader) =
            to.exchange(arguments, (input, self.partitions), None, move |batch, _| {
                Ok(Bucketed::by_hash(
                    &step.layout,
                    &held.of(batch, &step.keys),
                    each * step.partitions,
                )?)
            })?;
        to.layer(("apply", None), self.partitions, vec![link], move |store, index, inputs| {
            let (rows, mut sink) = (reader.open(&inputs)?.0, Sink::new(store, &output));
            for buckets in rows.runs(index * each..(index + 1) * each, store.work_bytes) {
                let batch = read_all(&self.input, &rows.pieces(buckets))?;
                self.apply_within(&batch, &output, &mut sink)?;
            }
            sink.finish()
        })
    }
}

impl Step for Apply {
    fn describe(&self) -> String {
        let keys: Vec<_> = self.layout.fields().iter().map(|key| key.name()).collect();
        format!("apply {keys:?}{}", if self.is_local { " within partitions" } else { "" })
    }

    fn reads(&self, _: usize, _: &[usize]) -> Vec<usize> {
        self.function.all_inputs()
    }

    fn lower(&self, to: &mut Lowering, inputs: &[Input], output: Selection) -> Result<Layer> {
        let (step, input) = (self.clone(), &inputs[0]);
        match (self.is_local, to.store.has_limit() || to.is_on_cluster) {
            (false, false) => step.lower_in_memory(to, input, output),
            (false, true) => step.lower_exchanged(to, input, output),
            (true, _) => {
                let links = vec![Link::aligned(&input.layer)];
                to.layer(("apply", None), self.partitions, links, move |store, _, inputs| {
                    let mut sink = Sink::new(store, &output);
                    step.apply_within(&whole(&step.input, &inputs[0])?, &output, &mut sink)?;
                    sink.finish()
                })
            }
        }
    }
}
