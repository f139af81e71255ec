//! The lazy plan of a frame, and how it becomes a task graph.
//!
//! A plan is a source and a chain of steps. Lowering walks it twice. Backwards, each step is told
//! which of its columns are wanted and answers with those that it must read, so a column that
//! nothing uses is never loaded or computed. Forwards, each adds its layers to the graph. The
//! partitions of a layer hold exactly the wanted columns, in the order of the schema.

mod aggregate;
mod apply;
mod filter;
mod map_partitions;
mod memory;
mod parquet;
mod project;

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::SchemaRef;
use shardframe_graph::{Graph, LayerId, TaskError, Value};
use shardframe_kernels::{BUCKETS, Domain, KeyLayout, batch_of};

use crate::{Error, Result};

/// The second stage of a group-by has at most this many tasks. It is enough to balance the cores
/// of a large machine, and few enough that a small result is not all overhead.
const MAX_SHUFFLED_PARTITIONS: usize = 64;

/// A user's function from batch to batch.
pub(crate) type BatchFunction =
    Arc<dyn Fn(RecordBatch) -> Result<RecordBatch, TaskError> + Send + Sync>;

/// Where partitions come from.
trait Source: Send + Sync {
    fn lower(&self, graph: &mut Graph, output: Selection) -> Result<LayerId>;
}

/// An operation on a frame.
trait Step: Send + Sync {
    /// The input's columns that the `wanted` columns need, in any order.
    fn reads(&self, wanted: &[usize]) -> Vec<usize>;

    /// The layer `from` holds the columns of `input`.
    fn lower(
        &self,
        graph: &mut Graph,
        from: LayerId,
        input: Selection,
        output: Selection,
    ) -> Result<LayerId>;
}

#[derive(Clone)]
pub(crate) struct Plan {
    pub schema: SchemaRef,
    pub partitions: usize,
    domains: Arc<[Domain]>,
    source: Arc<dyn Source>,
    last: Option<Arc<Stage>>,
}

/// A step, with the schema that it reads and the steps before it.
struct Stage {
    step: Box<dyn Step>,
    input: SchemaRef,
    previous: Option<Arc<Stage>>,
}

impl Drop for Stage {
    /// In a loop, since the derived one would overflow the stack on a long plan.
    fn drop(&mut self) {
        let mut previous = self.previous.take();
        while let Some(mut stage) = previous.and_then(Arc::into_inner) {
            previous = stage.previous.take();
        }
    }
}

impl Plan {
    fn start(
        source: impl Source + 'static,
        schema: SchemaRef,
        domains: Arc<[Domain]>,
        partitions: usize,
    ) -> Self {
        Self { schema, partitions, domains, source: Arc::new(source), last: None }
    }

    fn then(&self, step: impl Step + 'static, schema: SchemaRef, domains: Arc<[Domain]>) -> Self {
        let (input, previous) = (self.schema.clone(), self.last.clone());
        let last = Some(Arc::new(Stage { step: Box::new(step), input, previous }));
        Self { schema, partitions: self.partitions, domains, source: self.source.clone(), last }
    }

    pub fn key_layout(&self, keys: &[usize]) -> Result<Arc<KeyLayout>> {
        let keys = keys.iter().map(|&key| (self.schema.field(key), &self.domains[key]));
        Ok(Arc::new(KeyLayout::new(keys).map_err(Error::from_kernel)?))
    }

    /// The graph, and the layer that holds this plan's partitions.
    pub fn lower(&self) -> Result<(Graph, LayerId)> {
        let mut output = Selection::new(&self.schema, (0..self.schema.fields().len()).collect())?;
        let mut steps = Vec::new();
        for stage in std::iter::successors(self.last.as_deref(), |s| s.previous.as_deref()) {
            let input = Selection::new(&stage.input, stage.step.reads(&output.columns))?;
            steps.push((&stage.step, input.clone(), output));
            output = input;
        }
        let mut graph = Graph::new();
        let mut layer = self.source.lower(&mut graph, output)?;
        for (step, input, output) in steps.into_iter().rev() {
            layer = step.lower(&mut graph, layer, input, output)?;
        }
        Ok((graph, layer))
    }
}

fn unknown_domains(schema: &SchemaRef) -> Arc<[Domain]> {
    schema.fields().iter().map(|_| Domain::Unknown).collect()
}

/// The columns of a schema that a layer's partitions hold.
#[derive(Clone)]
struct Selection {
    /// Positions in the whole schema, ascending.
    columns: Vec<usize>,
    schema: SchemaRef,
}

impl Selection {
    fn new(whole: &SchemaRef, mut columns: Vec<usize>) -> Result<Self> {
        columns.sort_unstable();
        columns.dedup();
        Ok(Self { schema: Arc::new(whole.project(&columns)?), columns })
    }

    /// Where a partition has the whole schema's `column`.
    fn position(&self, column: usize) -> usize {
        self.columns.partition_point(|&held| held < column)
    }

    fn names(&self) -> Vec<&String> {
        self.schema.fields().iter().map(|field| field.name()).collect()
    }

    /// The partition that holds `columns`, which are the selected ones.
    fn partition(&self, columns: Vec<ArrayRef>, rows: usize) -> Result<Value, TaskError> {
        Ok(Value::new(batch_of(self.schema.clone(), columns, rows)?))
    }

    /// The partition that holds the selected ones of `all` the whole schema's columns.
    fn pick(&self, all: &[ArrayRef], rows: usize) -> Result<Value, TaskError> {
        self.partition(self.columns.iter().map(|&column| all[column].clone()).collect(), rows)
    }
}

/// The part of `0..total` that falls to `part` of `parts`. The first parts are the longer ones.
pub(crate) fn share(total: usize, parts: usize, part: usize) -> Range<usize> {
    let start = |part: usize| part * (total / parts) + part.min(total % parts);
    start(part)..start(part + 1)
}

fn buckets_of(partition: usize, partitions: usize) -> Range<usize> {
    share(BUCKETS, partitions, partition)
}
