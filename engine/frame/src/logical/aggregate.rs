//! One row for each group, or for the whole frame.

use std::sync::Arc;

use shardframe_kernels::{Domain, Function, KeyLayout, Reduction};

use super::{Node, Plan, Properties, Split};
use crate::{Result, schema};

/// Merging this many summaries takes less time than handing out a second task.
const GROUPS_IN_ONE_PARTITION: u64 = 1 << 12;

/// Its input holds the keys, then the inputs of each reduction in turn.
#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) struct Aggregate {
    pub keys: Arc<KeyLayout>,
    pub reductions: Vec<Reduction>,
    pub partitions: usize,
    /// No group spans two partitions, so each is aggregated alone.
    pub is_local: bool,
    /// The key is a constant, and its group exists even without rows.
    pub is_total: bool,
}

impl Plan {
    /// Groups by the first `keys` columns. The others are the inputs of `reductions`, in turn.
    pub fn aggregate(&self, keys: usize, reductions: Vec<Reduction>, split: Split) -> Result<Self> {
        self.reduce(keys, reductions, Some(split))
    }

    /// The same in one row, where the first column is an integer that is always 0.
    pub fn total(&self, reductions: Vec<Reduction>) -> Result<Self> {
        let mut domains = self.domains.to_vec();
        domains[0] = Domain::Range { min: 0, max: 0, nulls: false, is_claimed: false };
        let constant =
            self.with_properties(Properties { domains: domains.into(), ..(**self).clone() });
        let total = constant.reduce(1, reductions, None)?;
        Ok(total.keep(1..total.width()))
    }

    /// A total is never split.
    fn reduce(
        &self,
        keys: usize,
        reductions: Vec<Reduction>,
        split: Option<Split>,
    ) -> Result<Self> {
        let is_total = split.is_none();
        let positions = Vec::from_iter(0..keys);
        let (layout, is_local) = (self.key_layout(&positions)?, self.keeps_together(&positions));
        let fields = layout.fields().iter().chain(reductions.iter().map(Reduction::output));
        let schema = schema::distinct(fields.cloned().collect::<Vec<_>>(), "give one an alias")?;

        let groups = layout.max_groups().unwrap_or(u64::MAX);
        let keeps_all = reductions.iter().any(Reduction::keeps_all_values);
        let is_small = groups <= GROUPS_IN_ONE_PARTITION && !keeps_all;
        let states =
            if keeps_all { u64::MAX } else { groups.saturating_mul(self.partitions as u64) };
        let rows = if reductions.iter().any(sets_rows) { self.rows } else { self.rows.min(groups) };
        let partitions = match (is_local, split.filter(|_| !is_small)) {
            (true, _) => self.partitions,
            (false, None) => 1,
            (false, Some(split)) => self.shuffled_partitions(self.rows.min(states), split),
        };
        let unknown = reductions.iter().map(|_| Domain::Unknown);
        let domains = self.domains[..keys].iter().cloned().chain(unknown).collect();
        let step = Aggregate { keys: layout, reductions, partitions, is_local, is_total };
        Ok(self.then(step, Properties { domains, ..Properties::new(schema, partitions, rows) }))
    }
}

/// `nlargest` decides the number of rows, so it runs even if its column is not wanted.
fn sets_rows(reduction: &Reduction) -> bool {
    matches!(reduction.function(), Function::Largest(_))
}

impl Aggregate {
    pub fn key_count(&self) -> usize {
        self.keys.fields().len()
    }

    /// Whether its values are the same, floats up to rounding, in whatever order the rows come.
    pub fn ignores_order(&self) -> bool {
        use Function::{Custom, First, Largest, Last};
        !self
            .reductions
            .iter()
            .any(|it| matches!(it.function(), Custom(_) | First | Last | Largest(_)))
    }

    pub fn is_needed(&self, reduction: usize, wanted: &[usize]) -> bool {
        wanted.binary_search(&(self.key_count() + reduction)).is_ok()
            || sets_rows(&self.reductions[reduction])
    }
}

impl Node for Aggregate {
    fn describe(&self) -> String {
        let keys: Vec<_> = self.keys.fields().iter().map(|key| key.name()).collect();
        let functions: Vec<_> = self.reductions.iter().map(Reduction::function).collect();
        match (self.is_total, self.is_local) {
            (true, _) => format!("agg {functions:?}"),
            (_, true) => format!("group_by {keys:?} {functions:?} within partitions"),
            (_, false) => format!("group_by {keys:?} {functions:?}"),
        }
    }

    fn is_fully_described(&self) -> bool {
        !self.reductions.iter().any(|r| matches!(r.function(), Function::Custom(_)))
    }

    fn reads(&self, _: usize, wanted: &[usize]) -> Vec<usize> {
        let mut columns = Vec::from_iter(0..self.key_count());
        let mut end = self.key_count();
        for (index, reduction) in self.reductions.iter().enumerate() {
            let inputs = end..end + reduction.input_count();
            end = inputs.end;
            if self.is_needed(index, wanted) {
                columns.extend(inputs);
            }
        }
        columns
    }

    fn filter_origin(&self, _: usize, column: usize) -> Option<usize> {
        (column < self.key_count()).then_some(column)
    }
}
