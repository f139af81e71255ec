//! Puts a series of the same rows, or a lazy scalar, beside a frame's columns.

use std::sync::Arc;

use arrow::datatypes::Schema;

use super::{Node, Plan, Properties};

#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) struct Zip {
    /// The position of the new column, which is the last.
    pub column: usize,
    pub is_scalar: bool,
}

impl Plan {
    /// Adds the only column of `other`, under `name`.
    pub fn zip(&self, other: &Self, name: &str, is_scalar: bool) -> Self {
        let field = Arc::new(other.schema.field(0).clone().with_name(name));
        let fields: Vec<_> = self.schema.fields().iter().cloned().chain([field]).collect();
        let domains = self.domains.iter().chain(&other.domains[..1]).cloned().collect();
        let properties =
            Properties { schema: Arc::new(Schema::new(fields)), domains, ..(**self).clone() };
        Self::new(
            Zip { column: self.width(), is_scalar },
            vec![self.clone(), other.clone()],
            properties,
        )
    }
}

impl Node for Zip {
    fn describe(&self) -> String {
        if self.is_scalar { "with_scalar" } else { "with_series" }.to_owned()
    }

    fn is_fully_described(&self) -> bool {
        true
    }

    fn reads(&self, input: usize, wanted: &[usize]) -> Vec<usize> {
        let (own, new) = wanted.split_at(wanted.partition_point(|&column| column < self.column));
        if input == 0 { own.to_vec() } else { new.iter().map(|_| 0).collect() }
    }
}
