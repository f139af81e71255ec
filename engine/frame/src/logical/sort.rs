//! A stable sort, and `set_index`.

use std::sync::Arc;

use shardframe_kernels::SortOrder;

use super::{Divisions, Index, Node, Plan};
use crate::{Error, Result};

const SORT: &str = "sort ";

/// Some columns, and how they order rows.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct Ordering {
    pub keys: Vec<usize>,
    pub order: Arc<SortOrder>,
    pub description: String,
}

#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct Sort {
    pub keys: Vec<usize>,
    pub description: String,
    pub order: Arc<SortOrder>,
    pub partitions: usize,
    /// If there are none, the sample decides where partitions meet.
    pub divisions: Option<Arc<Divisions>>,
}

impl Plan {
    /// Each key comes with whether it descends.
    pub fn ordering(&self, keys: &[(usize, bool)]) -> Result<Ordering> {
        let fields = keys.iter().map(|&(key, descending)| (self.schema.field(key), descending));
        let order = Arc::new(SortOrder::new(fields.clone()).map_err(Error::from_kernel)?);
        let names = fields.map(|(field, descending)| {
            format!("{:?}{}", field.name(), if descending { " descending" } else { "" })
        });
        let description = names.collect::<Vec<_>>().join(", ");
        Ok(Ordering { keys: keys.iter().map(|key| key.0).collect(), order, description })
    }

    pub fn sort(&self, keys: &[(usize, bool)]) -> Result<Self> {
        let Ordering { keys, order, description } = self.ordering(keys)?;
        let (description, partitions) = (format!("{SORT}{description}"), self.partitions);
        let step = Sort { keys, description, order, partitions, divisions: None };
        Ok(self.then(step, self.rearranged(partitions, None)))
    }

    /// What it is sorted by, if its last step is `sort`.
    pub fn sorted_by(&self) -> Option<Ordering> {
        let Sort { keys, order, description, .. } = self.step_as::<Sort>()?.clone();
        Some(Ordering { keys, order, description: description.strip_prefix(SORT)?.to_owned() })
    }

    pub fn sort_into(&self, index: Index) -> Self {
        let (divisions, name) = (index.divisions.clone(), self.schema.field(index.column).name());
        let step = Sort {
            keys: vec![index.column],
            description: format!("set_index {name:?}"),
            order: divisions.order.clone(),
            partitions: divisions.partitions(),
            divisions: Some(divisions.clone()),
        };
        self.then(step, self.rearranged(divisions.partitions(), Some(index)))
    }
}

impl Node for Sort {
    fn describe(&self) -> String {
        self.description.clone()
    }

    fn is_fully_described(&self) -> bool {
        self.divisions.is_none()
    }

    fn reads(&self, _: usize, wanted: &[usize]) -> Vec<usize> {
        [wanted, &self.keys].concat()
    }

    fn filter_origin(&self, _: usize, column: usize) -> Option<usize> {
        // Without divisions, the rows that arrive decide where partitions meet.
        (self.divisions.is_some() || self.partitions == 1).then_some(column)
    }
}
