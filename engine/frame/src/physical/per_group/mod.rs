//! Brings the rows of each group together and in order, and runs a [`Kernel`] on them.
//!
//! Windows over groups, as-of joins and pivots all work this way. A kernel sees only its operands.
//! It says which row each of its results stands for, and the other columns are copied from there.

mod kernel;

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::UInt32Type;
use serde_json::json;
use shardframe_graph::{Layer, Link, TaskError};
use shardframe_kernels::{Bucketed, gather, group_rows};

use super::{Input, Lowering, Operator, Selection};
use crate::Result;
use crate::logical::{Node, PerGroup, Task};
use crate::spill::{Sink, read_all, whole};

impl PerGroup {
    /// For a batch that holds whole groups.
    fn run(
        &self,
        batch: &RecordBatch,
        [held, output]: [&Selection; 2],
        sink: &mut Sink,
    ) -> Result<(), TaskError> {
        let Task { keys, ordering, kernel, operands, copied } = &self.task;
        if batch.num_rows() == 0 {
            return Ok(());
        }
        let within = ordering.as_ref().map(|by| by.order.sort(&held.of(batch, &by.keys)));
        let Bucketed { order, starts } =
            group_rows(&self.layout, &held.of(batch, keys), within.transpose()?.as_ref())?;
        let operands = held.of(batch, operands).into_iter().map(|column| gather(&column, &order));
        let operands = operands.collect::<Result<Vec<ArrayRef>, _>>()?;
        let (sources, computed) = kernel.run(&operands, &starts, ordering.as_ref())?;

        let sources = sources.map(|sources| gather(&order, &sources)).transpose()?;
        let sources =
            sources.as_ref().map_or(&order, |sources| sources.as_primitive::<UInt32Type>());
        let column = |&at: &usize| match copied.get(at) {
            Some(&own) => gather(batch.column(held.position(own)), sources),
            None => Ok(computed[at - copied.len()].clone()),
        };
        sink.push(output.columns.iter().map(column).collect::<Result<_, _>>()?, sources.len())
    }
}

impl Operator for PerGroup {
    fn lower(&self, to: &mut Lowering, inputs: &[Input], output: Selection) -> Result<Layer> {
        let (input, partitions) = (&inputs[0], self.partitions);
        let shared = Arc::new((self.clone(), input.held.clone()));
        let name =
            ("per_group", Some(json!({ "task": self.describe(), "columns": output.names() })));
        if self.is_local {
            return to.layer(
                name,
                partitions,
                vec![Link::aligned(&input.layer)],
                move |store, _, inputs| {
                    let ((step, held), mut sink) = (&*shared, Sink::new(store, &output));
                    step.run(&whole(&held.schema, &inputs[0])?, [held, &output], &mut sink)?;
                    sink.finish()
                },
            );
        }
        let (each, sender) = (to.buckets_per_reader(input.bytes(), partitions), shared.clone());
        let arguments = json!({ "keys": self.task.keys });
        let (link, reader) =
            to.exchange(arguments, (input, partitions), None, move |batch, _| {
                let (step, held) = &*sender;
                Ok(Bucketed::by_hash(
                    &step.layout,
                    &held.of(batch, &step.task.keys),
                    each * partitions,
                )?)
            })?;
        to.layer(name, partitions, vec![link], move |store, at, inputs| {
            let ((step, held), mut sink) = (&*shared, Sink::new(store, &output));
            let exchanged = reader.open(&inputs)?.0;
            for buckets in exchanged.runs(at * each..(at + 1) * each, store.work_bytes) {
                step.run(
                    &read_all(&held.schema, &exchanged.pieces(buckets))?,
                    [held, &output],
                    &mut sink,
                )?;
            }
            sink.finish()
        })
    }
}
