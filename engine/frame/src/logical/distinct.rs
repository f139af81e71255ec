//! Keeps one row for each key, in the frame's order.

use std::sync::Arc;

use shardframe_kernels::{Keep, KeyLayout};

use super::{Node, Plan, Properties};
use crate::Result;

#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct Distinct {
    pub keys: Vec<usize>,
    pub layout: Arc<KeyLayout>,
    pub keep: Keep,
    /// No key spans two partitions.
    pub is_local: bool,
}

impl Plan {
    pub fn distinct(&self, keys: &[usize], keep: Keep) -> Result<Self> {
        let is_local = self.partitions == 1 || self.keeps_together(keys);
        let step = Distinct { keys: keys.to_vec(), layout: self.key_layout(keys)?, keep, is_local };
        if is_local {
            return Ok(self.then(step, self.rearranged(self.partitions, self.index.clone())));
        }
        let tagged = self.tagged();
        let shuffled = tagged.then(step, tagged.rearranged(self.partitions, None));
        let kept = shuffled.restored(self.width(), self.partitions)?.keep(0..self.width());
        Ok(kept.with_properties(Properties { index: self.index.clone(), ..(*kept).clone() }))
    }
}

impl Node for Distinct {
    fn describe(&self) -> String {
        let keys: Vec<_> = self.layout.fields().iter().map(|key| key.name()).collect();
        let place = if self.is_local { " within partitions" } else { "" };
        format!("drop_duplicates {keys:?} {:?}{place}", self.keep)
    }

    fn is_fully_described(&self) -> bool {
        true
    }

    fn reads(&self, _: usize, wanted: &[usize]) -> Vec<usize> {
        [wanted, &self.keys].concat()
    }
}
