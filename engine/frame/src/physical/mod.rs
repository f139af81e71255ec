//! The physical plan: an operator for each step of the optimized logical plan, chosen for a [`Target`].
//!
//! Most steps have one way to run, and are their own operators. [`lower`] makes the task graph.

mod aggregate;
mod apply;
mod assignments;
mod concat;
mod deferred;
mod dictionaries;
mod distinct;
mod exchange;
mod explain;
mod explode;
mod filter;
mod grouped;
mod imported;
mod join;
mod join_keys;
mod limit;
mod lower;
mod map_partitions;
mod memory;
mod narrow;
mod operation;
mod per_group;
mod persisted;
mod planner;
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

use shardframe_graph::Layer;

pub(crate) use explain::{explain, explain_analyze};
use lower::{Input, Lowering};
use planner::{PhysicalPlan, Target};
pub(crate) use selection::Selection;

use crate::Result;

/// One way to run a step.
trait Operator: Send + Sync + 'static {
    /// What `explain` shows, if that is more than the step.
    fn name(&self) -> Option<String> {
        None
    }

    /// Adds its layers, and returns the one whose partitions hold the columns of `output`.
    fn lower(&self, to: &mut Lowering, inputs: &[Input], output: Selection) -> Result<Layer>;
}
