//! Shuffles a frame by key, and runs a user's function on each group.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::RecordBatch;
use serde_json::json;
use shardframe_graph::{Layer, Link, TaskError, Value};
use shardframe_kernels::{self as kernels, BUCKETS, Bucketed, Shuffled};

use super::{Input, Lowering, Operator, Selection, Target, buckets_of};
use crate::Result;
use crate::logical::Apply;
use crate::spill::{Sink, read_all, whole};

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

#[derive(serde::Serialize, serde::Deserialize)]
pub(super) struct GroupApply {
    apply: Arc<Apply>,
    /// The rows may have to wait on disk, or go to another machine.
    needs_exchange: bool,
}

impl GroupApply {
    pub fn new(apply: &Arc<Apply>, target: &Target) -> Self {
        Self { apply: apply.clone(), needs_exchange: target.has_limit() || target.is_on_cluster }
    }
}

impl Operator for GroupApply {
    fn lower(&self, to: &mut Lowering, inputs: &[Input], output: Selection) -> Result<Layer> {
        let (step, input) = (Apply::clone(&self.apply), &inputs[0]);
        match (step.is_local, self.needs_exchange) {
            (false, false) => step.lower_in_memory(to, input, output),
            (false, true) => step.lower_exchanged(to, input, output),
            (true, _) => {
                let links = vec![Link::aligned(&input.layer)];
                to.layer(("apply", None), step.partitions, links, move |store, _, inputs| {
                    let mut sink = Sink::new(store, &output);
                    step.apply_within(&whole(&step.input, &inputs[0])?, &output, &mut sink)?;
                    sink.finish()
                })
            }
        }
    }
}
