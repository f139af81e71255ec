//! A function of the ordered rows of each group: a window, an as-of join or a pivot.

use std::sync::Arc;

use arrow::datatypes::Field;
use shardframe_kernels::KeyLayout;

use super::{Node, Ordering, Plan, Properties, Split, Window};
use crate::{Result, schema};

#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub(crate) enum Kernel {
    /// Of the values, and of the times if it needs them.
    Window(Window),
    /// Of the columns that order the rows.
    Number(Numbering),
    /// Of a tag that only the left side's rows have, and of the time. Gives each such row's tag, with
    /// the last right row before it, or the first after it.
    AsOf { is_forward: bool },
    /// Of a value, and of the number of the column that it goes to. Gives a row for each group.
    Pivot { columns: usize },
}

/// Rows count from 1. These differ in what equal rows get.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub(crate) enum Numbering {
    /// 1, 2, 3
    RowNumber,
    /// 1, 1, 3
    Rank,
    /// 1, 1, 2
    DenseRank,
}

/// What is done with each group. All are positions of columns.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct Task {
    pub keys: Vec<usize>,
    /// Without one, a group's rows keep the frame's order.
    pub ordering: Option<Ordering>,
    pub kernel: Kernel,
    pub operands: Vec<usize>,
    /// The first columns of the result. What the kernel computes follows them.
    pub copied: Vec<usize>,
}

#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct PerGroup {
    pub task: Task,
    pub layout: Arc<KeyLayout>,
    pub partitions: usize,
    /// No group spans two partitions.
    pub is_local: bool,
}

impl Plan {
    pub fn per_group(&self, task: Task, computed: Vec<Field>, split: Split) -> Result<Self> {
        let copied =
            task.copied.iter().map(|&at| self.schema.field(at).clone().with_nullable(true));
        let schema = schema::distinct(Vec::from_iter(copied.chain(computed)), "rename one first")?;
        let is_local = self.partitions == 1 || self.keeps_together(&task.keys);
        let partitions =
            if is_local { self.partitions } else { self.shuffled_partitions(self.rows, split) };
        let step = PerGroup { layout: self.key_layout(&task.keys)?, task, partitions, is_local };
        Ok(self.then(step, Properties::new(schema, partitions, self.rows)))
    }
}

impl Node for PerGroup {
    fn describe(&self) -> String {
        let keys: Vec<_> = self.layout.fields().iter().map(|key| key.name()).collect();
        let order = self.task.ordering.as_ref().map(|by| format!(" by {}", by.description));
        let place = if self.is_local { " within partitions" } else { "" };
        format!("{:?} over {keys:?}{}{place}", self.task.kernel, order.unwrap_or_default())
    }

    fn reads(&self, _: usize, wanted: &[usize]) -> Vec<usize> {
        let Task { keys, ordering, operands, copied, .. } = &self.task;
        let copied = wanted.iter().filter_map(|&at| copied.get(at));
        let ordered = ordering.iter().flat_map(|by| &by.keys);
        keys.iter().chain(ordered).chain(operands).chain(copied).copied().collect()
    }
}
