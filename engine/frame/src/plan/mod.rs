//! The lazy plan of a frame: a graph of steps, each with an outline of its result.
//!
//! Nothing here recurses on a plan's depth. [`lower`] turns a plan into a task graph.

mod aggregate;
mod apply;
mod concat;
mod deferred;
mod distinct;
mod divisions;
mod exchange;
mod explode;
mod filter;
mod held;
mod imported;
mod join;
mod limit;
mod lower;
mod map_partitions;
mod memory;
mod narrow;
mod operation;
mod per_group;
mod project;
mod regroup;
mod relay;
mod row_order;
mod run;
mod scan;
mod selection;
mod sort;
mod window;
mod zip;

use std::any::Any;
use std::collections::HashMap;
use std::ops::{Deref, Range};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use shardframe_graph::remote::{Portable, Recipe, Wire};
use shardframe_graph::{Layer, TaskError};
use shardframe_kernels::{BUCKETS, Domain, KeyLayout};

pub(crate) use divisions::{Divisions, Index};
pub(crate) use filter::Filter;
pub(crate) use join::JoinSpec;
pub use join::{How, Strategy};
use lower::{Input, Lowering};
pub(crate) use per_group::{Kernel, Numbering, Task};
pub(crate) use scan::Scan;
pub(crate) use selection::Selection;
pub(crate) use window::{Extent, Window};

use crate::{Error, Result, Settings};

/// A user's function from batch to batch.
pub(crate) type BatchFunction = Maker<RecordBatch>;

type Maker<From> = Portable<Arc<dyn Fn(From) -> Result<RecordBatch, TaskError> + Send + Sync>>;

/// Forgets the type of a function that makes a batch.
pub(crate) fn erased<From: 'static>(
    function: Portable<impl Fn(From) -> Result<RecordBatch, TaskError> + Send + Sync + 'static>,
) -> Maker<From> {
    function.map(|function| Arc::new(function) as _)
}

/// An operation on some frames. A source has none.
pub(crate) trait Step: Any + Send + Sync {
    /// What `explain` shows.
    fn describe(&self) -> String;

    /// Whether steps with equal descriptions, inputs and schemas are equal. A closure's are not.
    fn is_fully_described(&self) -> bool {
        false
    }

    /// The columns of an input that the `wanted` columns need, in any order.
    fn reads(&self, input: usize, wanted: &[usize]) -> Vec<usize>;

    /// The column of `input` on which a filter does what it would do on the result's `column`.
    /// The rows that pass must come in the same partitions, and in the same order.
    fn filter_origin(&self, _input: usize, _column: usize) -> Option<usize> {
        None
    }

    /// Adds its layers, and returns the one whose partitions hold the columns of `output`.
    fn lower(&self, to: &mut Lowering, inputs: &[Input], output: Selection) -> Result<Layer>;
}

/// What is known of a frame before anything runs.
#[derive(Clone)]
pub(crate) struct Outline {
    pub schema: SchemaRef,
    pub partitions: usize,
    pub domains: Arc<[Domain]>,
    /// A guess that errs high. It only ever chooses between strategies.
    pub rows: u64,
    pub index: Option<Index>,
    /// Equal for frames that have the same rows in the same partitions, whatever their columns.
    pub row_identity: u64,
    /// The rows of each partition, with the `row_identity` that they hold for.
    pub lengths: Option<(u64, Arc<[usize]>)>,
}

impl Outline {
    /// Of new rows, of which nothing more is known.
    pub fn new(schema: SchemaRef, partitions: usize, rows: u64) -> Self {
        static IDENTITIES: AtomicU64 = AtomicU64::new(0);
        let domains = schema.fields().iter().map(|_| Domain::Unknown).collect();
        let row_identity = IDENTITIES.fetch_add(1, Ordering::Relaxed);
        Self { schema, partitions, domains, rows, index: None, row_identity, lengths: None }
    }

    pub fn with_lengths(self, lengths: Arc<[usize]>) -> Self {
        Self { lengths: Some((self.row_identity, lengths)), ..self }
    }

    /// The number of rows in each partition, if that is known.
    pub fn lengths(&self) -> Option<&[usize]> {
        let (identity, lengths) = self.lengths.as_ref()?;
        (*identity == self.row_identity).then_some(lengths)
    }

    /// Of some of the same rows, in another arrangement.
    fn rearranged(&self, partitions: usize, index: Option<Index>) -> Self {
        let domains = self.domains.clone();
        Self { domains, index, ..Self::new(self.schema.clone(), partitions, self.rows) }
    }

    pub fn width(&self) -> usize {
        self.schema.fields().len()
    }

    pub fn key_layout(&self, keys: &[usize]) -> Result<Arc<KeyLayout>> {
        let keys = keys.iter().map(|&key| (self.schema.field(key), &self.domains[key]));
        Ok(Arc::new(KeyLayout::new(keys).map_err(Error::from_kernel)?))
    }

    /// Whether rows with equal `keys` are sure to be in one partition.
    fn keeps_together(&self, keys: &[usize]) -> bool {
        self.index.as_ref().is_some_and(|index| keys.contains(&index.column))
    }
}

#[derive(Clone)]
pub(crate) struct Plan(Arc<Node>);

struct Node {
    step: Portable<Arc<dyn Step>>,
    inputs: Vec<Plan>,
    outline: Outline,
}

impl Drop for Node {
    /// In a loop, since the derived one would overflow the stack on a long plan.
    fn drop(&mut self) {
        let mut pending = std::mem::take(&mut self.inputs);
        while let Some(plan) = pending.pop() {
            if let Some(mut node) = Arc::into_inner(plan.0) {
                pending.append(&mut node.inputs);
            }
        }
    }
}

impl Deref for Plan {
    type Target = Outline;

    fn deref(&self) -> &Outline {
        &self.0.outline
    }
}

/// A plan in a list where each comes after its inputs.
pub(crate) struct Listed {
    pub plan: Plan,
    /// Positions in the list.
    pub inputs: Vec<usize>,
    /// How often it is an input.
    pub readers: usize,
}

impl Plan {
    pub fn new(step: impl Step + Wire, inputs: Vec<Self>, outline: Outline) -> Self {
        Self(Arc::new(Node { step: Portable::new(step, |step| step as _), inputs, outline }))
    }

    /// A source whose data is in this process. Its results travel, and it never does.
    fn at_home(step: impl Step, outline: Outline) -> Self {
        let step = Portable::with(Arc::new(step) as _, Recipe::refused("its data is not there"));
        Self(Arc::new(Node { step, inputs: Vec::new(), outline }))
    }

    fn then(&self, step: impl Step + Wire, outline: Outline) -> Self {
        Self::new(step, vec![self.clone()], outline)
    }

    pub fn step(&self) -> &dyn Step {
        self.0.step.as_ref()
    }

    pub fn step_as<S: Step>(&self) -> Option<&S> {
        (self.step() as &dyn Any).downcast_ref()
    }

    /// The same step on other inputs, which have the same columns.
    pub fn with_inputs(&self, inputs: Vec<Self>) -> Self {
        Self(Arc::new(Node { step: self.0.step.clone(), inputs, outline: (**self).clone() }))
    }

    /// The same step, with what else has become known of its result.
    pub fn with_outline(&self, outline: Outline) -> Self {
        Self(Arc::new(Node { step: self.0.step.clone(), inputs: self.0.inputs.clone(), outline }))
    }

    /// Every step once. The last is this one.
    pub fn list(&self) -> Vec<Listed> {
        let (mut list, mut positions) = (Vec::<Listed>::new(), HashMap::new());
        let mut stack = vec![(self, false)];
        while let Some((plan, has_inputs_listed)) = stack.pop() {
            if has_inputs_listed {
                let inputs = plan.0.inputs.iter().map(|input| positions[&Arc::as_ptr(&input.0)]);
                let inputs: Vec<usize> = inputs.collect();
                inputs.iter().for_each(|&input| list[input].readers += 1);
                positions.insert(Arc::as_ptr(&plan.0), list.len());
                list.push(Listed { plan: plan.clone(), inputs, readers: 0 });
            } else if !positions.contains_key(&Arc::as_ptr(&plan.0)) {
                stack.push((plan, true));
                stack.extend(plan.0.inputs.iter().rev().map(|input| (input, false)));
            }
        }
        list
    }
}

/// The part of `0..total` that falls to `part` of `parts`. The first parts are the longer ones.
pub(crate) fn share(total: usize, parts: usize, part: usize) -> Range<usize> {
    let start = |part: usize| part * (total / parts) + part.min(total % parts);
    start(part)..start(part + 1)
}

/// Enough to balance the cores of a large machine, and few enough that a small result is not all
/// overhead.
const SHUFFLED_PARTITIONS: usize = 64;

/// There are more if each would have more rows than this, which a worker could not hold.
const SHUFFLED_PARTITION_ROWS: u64 = 1 << 20;

impl Outline {
    /// The tasks of the second stage of a group-by that shuffles up to so many `rows`.
    fn shuffled_partitions(&self, rows: u64) -> usize {
        // One machine spills a large partition in pieces, so there a guess is no reason for more.
        let is_sized = self.lengths().is_some() || Settings::default().is_on_cluster();
        let by_size = if is_sized { rows / SHUFFLED_PARTITION_ROWS } else { 0 };
        self.partitions.min(SHUFFLED_PARTITIONS.max(by_size as usize))
    }
}

fn buckets_of(partition: usize, partitions: usize) -> Range<usize> {
    share(BUCKETS, partitions, partition)
}
