//! Brings rows back to where they were before a shuffle.
//!
//! Each row is tagged with its partition and its place there. The tags later say where it goes.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Schema};
use shardframe_kernels::Domain;

use super::{Index, Node, Ordering, Plan, Properties};
use crate::{Result, schema};

#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) struct Tag {
    pub column: usize,
}

/// Sorts each partition by some columns. If that is one tag, rows first go back to their partitions.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct Arrange {
    pub by: Ordering,
    pub home_partitions: Option<usize>,
}

impl Plan {
    /// Adds the tags as the last column.
    pub fn tagged(&self) -> Self {
        let name = schema::unused_name(&self.schema, "row");
        let tags = Arc::new(Field::new(name, DataType::UInt64, false));
        let fields: Vec<_> = self.schema.fields().iter().cloned().chain([tags]).collect();
        let domains = self.domains.iter().cloned().chain([Domain::Unknown]).collect();
        let properties =
            Properties { schema: Arc::new(Schema::new(fields)), domains, ..(**self).clone() };
        self.then(Tag { column: self.width() }, properties)
    }

    /// Puts the rows where the tags in `column` say that they were, among so many `partitions`.
    pub fn restored(&self, column: usize, partitions: usize) -> Result<Self> {
        self.arranged(&[column], Some(partitions), self.rearranged(partitions, None))
    }

    /// For rows that are in the right partitions for `index`, but maybe not in order.
    pub fn sorted_within(&self, index: Index) -> Result<Self> {
        self.arranged(&[index.column], None, self.rearranged(self.partitions, Some(index)))
    }

    pub(super) fn arranged(
        &self,
        columns: &[usize],
        home: Option<usize>,
        properties: Properties,
    ) -> Result<Self> {
        let by = self.ordering(&Vec::from_iter(columns.iter().map(|&column| (column, false))))?;
        Ok(self.then(Arrange { by, home_partitions: home }, properties))
    }
}

impl Node for Tag {
    fn describe(&self) -> String {
        "number_rows".to_owned()
    }

    fn is_fully_described(&self) -> bool {
        true
    }

    fn reads(&self, _: usize, wanted: &[usize]) -> Vec<usize> {
        wanted.iter().copied().filter(|&column| column != self.column).collect()
    }
}

impl Node for Arrange {
    fn describe(&self) -> String {
        if self.home_partitions.is_some() { "restore_order" } else { "sort within partitions" }
            .to_owned()
    }

    fn reads(&self, _: usize, wanted: &[usize]) -> Vec<usize> {
        [wanted, &self.by.keys].concat()
    }

    fn filter_origin(&self, _: usize, column: usize) -> Option<usize> {
        self.home_partitions.is_none().then_some(column)
    }
}
