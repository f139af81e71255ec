//! Brings the rows of each group together and in order, and runs a [`Kernel`](crate::logical::Kernel) on them.
//!
//! Windows over groups, as-of joins and pivots all work this way. A kernel sees only its operands.
//! It says which row each of its results stands for, and the other columns are copied from there.

mod kernel;
mod large;

use arrow::array::{ArrayRef, AsArray, RecordBatch, UInt32Array};
use arrow::datatypes::UInt32Type;
use serde_json::json;
use shardframe_graph::Layer;
use shardframe_kernels::{Bucketed, gather, group_rows};

use super::grouped::Grouping;
use super::{Input, Lowering, Operator, Selection};
use crate::Result;
use crate::logical::{Node, PerGroup, Task};
use crate::spill::{self, Sink, read_all};

struct GroupRun {
    task: Task,
    grouping: Grouping,
    held: Selection,
    output: Selection,
}

impl GroupRun {
    /// For a batch that holds whole groups.
    fn groups(&self, batch: &RecordBatch, sink: &mut Sink) -> spill::Result {
        let (Task { ordering, kernel, operands, .. }, held) = (&self.task, &self.held);
        let within = ordering.as_ref().map(|by| by.order.sort(&held.of(batch, &by.keys)));
        let keys = self.grouping.keys_of(batch);
        let Bucketed { order, starts } =
            group_rows(&self.grouping.layout, &keys, within.transpose()?.as_ref())?;
        let operands = held.of(batch, operands).into_iter().map(|column| gather(&column, &order));
        let operands = operands.collect::<Result<Vec<ArrayRef>, _>>()?;
        let (sources, computed) = kernel.run(&operands, &starts, ordering.as_ref())?;

        let sources = sources.map(|sources| gather(&order, &sources)).transpose()?;
        let sources =
            sources.as_ref().map_or(&order, |sources| sources.as_primitive::<UInt32Type>());
        self.emit(batch, Some(sources), &computed, sink)
    }

    /// Without `sources`, the results stand for the rows as they are.
    fn emit(
        &self,
        batch: &RecordBatch,
        sources: Option<&UInt32Array>,
        computed: &[ArrayRef],
        sink: &mut Sink,
    ) -> spill::Result {
        let copied = &self.task.copied;
        let column =
            |&at: &usize| match copied.get(at).map(|&it| batch.column(self.held.position(it))) {
                Some(own) => sources.map_or(Ok(own.clone()), |sources| gather(own, sources)),
                None => Ok(computed[at - copied.len()].clone()),
            };
        let columns = self.output.columns.iter().map(column).collect::<Result<_, _>>()?;
        sink.push(columns, sources.map_or(batch.num_rows(), UInt32Array::len))
    }
}

impl Operator for PerGroup {
    fn lower(&self, to: &mut Lowering, inputs: &[Input], output: Selection) -> Result<Layer> {
        let (task, held) = (self.task.clone(), inputs[0].held.clone());
        let grouping = Grouping::new(&self.layout, &task.keys, &held);
        let name =
            ("per_group", Some(json!({ "task": self.describe(), "columns": output.names() })));
        let rows = (&inputs[0], &grouping.clone(), (!self.is_local).then_some(self.partitions));
        let run = GroupRun { task, grouping, held, output: output.clone() };
        to.for_groups(name, rows, output, move |store, bucket, sink| {
            run.grouping.in_parts(store, bucket, |groups, is_too_large| match is_too_large {
                true => run.large_group(store, groups, sink),
                false => run.groups(&read_all(&run.held.schema, groups)?, sink),
            })
        })
    }
}
