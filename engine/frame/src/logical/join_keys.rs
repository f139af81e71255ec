//! The keys that one side of a join has, by which a scan of the other side is filtered.

use std::sync::Arc;

use arrow::datatypes::Schema;

use super::{Node, Plan, Properties};

/// It has no columns. Its one value is a set.
#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) struct JoinKeySet {
    column: usize,
    name: String,
}

impl Plan {
    pub(super) fn key_set(&self, column: usize) -> Self {
        let step = JoinKeySet { column, name: self.schema.field(column).name().clone() };
        self.then(step, Properties::new(Arc::new(Schema::empty()), 1, self.rows))
    }
}

impl Node for JoinKeySet {
    fn describe(&self) -> String {
        format!("key_set {:?}", self.name)
    }

    fn reads(&self, _: usize, _: &[usize]) -> Vec<usize> {
        vec![self.column]
    }
}
