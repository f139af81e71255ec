//! A stable shuffle between machines, in stages, so that no task meets more than a few others.
//!
//! ```text
//! partitions      0      1      2      3        each cuts its rows into a piece for each half
//!                 | \  / |      | \  / |
//! stage 1       0-1    0-1    2-3    2-3        neighbours are joined, and cut finer
//!               low    high   low    high
//! readers        0 1    2 3                     each gets its pieces in the order of the partitions
//! ```
//!
//! Each piece is a task of its own, since that is the unit which Dask moves between workers. With
//! `n` partitions there are `log n` stages of about `n` times [`FAN`] pieces.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::RecordBatch;
use serde_json::{Value as Json, json};
use shardframe_graph::remote::Parts;
use shardframe_graph::{Layer, Link, TaskError, Value};
use shardframe_kernels::{Bucketed, concat_batches, gather_batch};

use super::exchange::{Reader, Route};
use super::{Input, Lowering, Selection};
use crate::Result;
use crate::spill::whole;

/// A piece costs the scheduler about a millisecond, and a stage moves all rows once more.
const FAN: usize = 16;

/// Shrinks the rows that have met in a stage, to about so many at most.
pub(super) type Combine =
    (Arc<dyn Fn(RecordBatch) -> Result<RecordBatch, TaskError> + Send + Sync>, u64);

#[derive(Clone, Copy)]
struct Stages {
    count: u32,
    partitions: usize,
    readers: usize,
    fan_in: usize,
    fan_out: usize,
}

impl Stages {
    fn new(partitions: usize, readers: usize) -> Self {
        let count = (partitions.max(readers) - 1).checked_ilog(FAN).map_or(1, |log| log + 1);
        let fan = |reach| (1..FAN).find(|fan| fan.pow(count) >= reach).unwrap_or(FAN);
        Self { count, partitions, readers, fan_in: fan(partitions), fan_out: fan(readers) }
    }

    /// The number of runs of partitions that have been joined before a stage.
    fn runs(self, stage: u32) -> usize {
        self.partitions.div_ceil(self.fan_in.pow(stage))
    }

    /// The number of readers whose rows one task of a stage has.
    fn width(self, stage: u32) -> usize {
        self.fan_out.pow(self.count - stage)
    }

    /// The number of ranges of readers. A stage has a task for each range and run, in that order.
    fn ranges(self, stage: u32) -> usize {
        self.readers.div_ceil(self.width(stage))
    }

    /// The readers of each piece that a task makes.
    fn cuts(self, stage: u32, task: usize) -> impl Iterator<Item = Range<usize>> {
        let (first, width) = (task / self.runs(stage) * self.width(stage), self.width(stage + 1));
        let end = self.readers.min(first + self.width(stage));
        (first..end).step_by(width).map(move |start| start..end.min(start + width))
    }

    /// Gives each task of the next stage its pieces of `cut`, which is this stage's layer.
    fn link(self, stage: u32, cut: &Layer) -> Link {
        let (runs, joined) = (self.runs(stage), self.runs(stage + 1));
        let pieces = match self.fan_out {
            1 => cut.clone(),
            fan => cut.pick_parts("piece", self.ranges(stage + 1) * runs, move |piece| {
                let (range, run) = (piece / runs, piece % runs);
                (range / fan * runs + run, vec![range % fan])
            }),
        };
        Link::picked(&pieces, move |task| {
            let (start, first) = (task / joined * runs, task % joined * self.fan_in);
            start + first..start + runs.min(first + self.fan_in)
        })
    }
}

/// The rows of some pieces, as one batch.
pub(super) fn joined(held: &Selection, pieces: &[Value]) -> Result<RecordBatch, TaskError> {
    let batch_of = |piece: &Value| piece.get::<Parts>()?.0[0].get().cloned();
    let batches: Vec<RecordBatch> = pieces.iter().map(batch_of).collect::<Result<_, _>>()?;
    let all = concat_batches(batches[0].schema_ref(), &batches)?;
    held.restored(all.columns(), all.num_rows())
}

impl Lowering {
    /// What [`exchange`](Self::exchange) is on a cluster, where each reader has one bucket.
    pub(super) fn relay(
        &mut self,
        arguments: Json,
        (input, readers): (&Input, usize),
        guide: Option<&Layer>,
        (route, combine): (Arc<Route>, Option<Combine>),
    ) -> Result<(Link, Reader)> {
        let (stages, mut link) =
            (Stages::new(input.partitions, readers), Link::aligned(&input.layer));
        let guides = usize::from(guide.is_some());
        for stage in 0..stages.count {
            let each = combine.as_ref().map_or(u64::MAX, |(_, rows)| *rows);
            let rows = input.rows.min(each.saturating_mul(stages.runs(stage) as u64));
            let bytes = Input { rows, ..input.clone() }.bytes();
            let name = ("shuffle", Some(json!({ "of": arguments, "shuffled_bytes": bytes })));
            let (held, route, combine) = (input.held.clone(), route.clone(), combine.clone());
            let tasks = stages.ranges(stage) * stages.runs(stage);
            let links = [link].into_iter().chain(guide.map(Link::all)).collect();
            let cut = self.layer(name, tasks, links, move |_, task, mut inputs| {
                // Each copy of the rows goes as soon as the next is there.
                let guide = inputs.split_off(inputs.len() - guides);
                let mut batch = match stage {
                    0 => whole(&held.schema, &inputs[0])?,
                    _ => joined(&held, &inputs)?,
                };
                drop(inputs);
                if let Some((combine, _)) = combine.as_ref().filter(|_| stage > 0) {
                    batch = combine(batch)?;
                }
                if readers == 1 || batch.num_rows() == 0 {
                    let only = Value::new(held.packed(&batch)?);
                    return Ok(Value::new(Parts(vec![only; stages.cuts(stage, task).count()])));
                }
                let Bucketed { order, starts } = (route(&guide)?.bucket)(&batch)?;
                let sorted = gather_batch(&held.packed(&batch)?, &order)?;
                let rows = stages.cuts(stage, task).map(|cut| starts[cut.start]..starts[cut.end]);
                let pieces = rows.map(|rows| Value::new(sorted.slice(rows.start, rows.len())));
                Ok(Value::new(Parts(pieces.collect())))
            })?;
            link = stages.link(stage, &cut);
        }
        let pieces = stages.runs(stages.count - 1);
        Ok((link, Reader::Own { held: input.held.clone(), pieces }))
    }
}
