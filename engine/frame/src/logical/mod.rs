//! The logical plan: a graph of steps that say what to compute, and never how.
//!
//! Partitions belong to it, since users can see them. Threads, memory and clusters do not: those are
//! for the [physical](crate::physical) plan. Nothing here recurses on a plan's depth.

mod aggregate;
mod apply;
mod assignments;
mod bundle;
mod concat;
mod distinct;
mod divisions;
mod estimate;
mod explode;
mod filter;
mod imported;
mod join;
mod join_keys;
mod limit;
mod map_partitions;
mod memory;
pub(crate) mod optimize;
mod per_group;
mod persisted;
mod project;
mod properties;
mod regroup;
mod row_order;
mod scan;
mod sort;
mod window;
mod zip;

use std::any::Any;
use std::collections::HashMap;
use std::ops::{Deref, Range};
use std::sync::Arc;

use arrow::array::RecordBatch;
use shardframe_graph::remote::Portable;
use shardframe_graph::{Layer, TaskError};

pub(crate) use aggregate::Aggregate;
pub(crate) use apply::Apply;
pub(crate) use assignments::Assignments;
pub(crate) use bundle::Bundle;
pub(crate) use concat::{Concat, union};
pub(crate) use distinct::Distinct;
pub(crate) use divisions::{Divisions, Index};
pub(crate) use estimate::{Estimate, estimates};
pub(crate) use explode::Explode;
pub(crate) use filter::Filter;
pub(crate) use imported::Imported;
pub use join::{How, Strategy};
pub(crate) use join::{Join, JoinSpec, LEFT, Origin, Partitioning, RIGHT};
pub(crate) use join_keys::JoinKeySet;
pub(crate) use limit::Limit;
pub(crate) use map_partitions::{Declared, FromMap, GENERATED_ROWS, MapPartitions};
pub(crate) use memory::Memory;
pub(crate) use per_group::{Kernel, Numbering, PerGroup, Task};
pub(crate) use persisted::Persisted;
pub(crate) use project::Project;
pub(crate) use properties::{Properties, Split, row_bytes};
pub(crate) use regroup::{Cut, Regroup};
pub(crate) use row_order::{Arrange, Tag};
pub(crate) use scan::{Condition, KeyFilter, Scan};
pub(crate) use sort::{Ordering, Sort};
pub(crate) use window::{Extent, Window};
pub(crate) use zip::Zip;

/// A user's function from batch to batch.
pub(crate) type BatchFunction = Maker<RecordBatch>;

pub(crate) type Maker<From> =
    Portable<Arc<dyn Fn(From) -> Result<RecordBatch, TaskError> + Send + Sync>>;

/// Forgets the type of a function that makes a batch.
pub(crate) fn erased<From: 'static>(
    function: Portable<impl Fn(From) -> Result<RecordBatch, TaskError> + Send + Sync + 'static>,
) -> Maker<From> {
    function.map(|function| Arc::new(function) as _)
}

/// An operation on some frames. A source has none.
pub(crate) trait Node: Any + Send + Sync {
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
}

macro_rules! steps {
    ($($node:ident),*) => {
        /// Each kind of [`Node`].
        #[derive(Clone)]
        pub(crate) enum Step {
            $($node(Arc<$node>)),*
        }

        impl Deref for Step {
            type Target = dyn Node;

            fn deref(&self) -> &dyn Node {
                match self {
                    $(Self::$node(node) => &**node),*
                }
            }
        }

        $(impl From<$node> for Step {
            fn from(node: $node) -> Self {
                Self::$node(Arc::new(node))
            }
        })*
    };
}

steps! {
    Aggregate, Apply, Arrange, Assignments, Bundle, Concat, Distinct, Explode, Filter, FromMap,
    Imported, Join, JoinKeySet, Limit, MapPartitions, Memory, PerGroup, Persisted, Project, Regroup,
    Scan, Sort, Tag, Window, Zip
}

#[derive(Clone)]
pub(crate) struct Plan(Arc<Vertex>);

struct Vertex {
    step: Step,
    inputs: Vec<Plan>,
    properties: Properties,
}

impl Drop for Vertex {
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
    type Target = Properties;

    fn deref(&self) -> &Properties {
        &self.0.properties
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
    pub fn new(step: impl Into<Step>, inputs: Vec<Self>, properties: Properties) -> Self {
        Self(Arc::new(Vertex { step: step.into(), inputs, properties }))
    }

    fn then(&self, step: impl Into<Step>, properties: Properties) -> Self {
        Self::new(step, vec![self.clone()], properties)
    }

    pub fn step(&self) -> &Step {
        &self.0.step
    }

    pub fn step_as<N: Node>(&self) -> Option<&N> {
        (&**self.step() as &dyn Any).downcast_ref()
    }

    pub fn inputs(&self) -> &[Self] {
        &self.0.inputs
    }

    /// The same step on other inputs, which have the same columns.
    pub fn with_inputs(&self, inputs: Vec<Self>) -> Self {
        Self(Arc::new(Vertex { step: self.0.step.clone(), inputs, properties: (**self).clone() }))
    }

    /// The same step, with what else has become known of its result.
    pub fn with_properties(&self, properties: Properties) -> Self {
        Self(Arc::new(Vertex {
            step: self.0.step.clone(),
            inputs: self.0.inputs.clone(),
            properties,
        }))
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

/// What a worker has in place of a layer, whose results it is handed.
pub(crate) fn no_layer() -> Layer {
    Layer::of_values("absent", Vec::new())
}
