//! Several plans as one, so that they share their work.

use std::sync::Arc;

use arrow::datatypes::Schema;

use super::{Node, Plan, Properties};

/// A step whose inputs are the plans that are computed together. It holds their columns.
#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) struct Bundle(pub Vec<Vec<usize>>);

impl Plan {
    /// Of some plans, each with the columns that are wanted of it.
    pub fn bundle(plans: impl IntoIterator<Item = (Self, Vec<usize>)>) -> Self {
        let (plans, columns) = plans.into_iter().unzip();
        Self::new(Bundle(columns), plans, Properties::new(Arc::new(Schema::empty()), 1, 0))
    }
}

impl Node for Bundle {
    fn describe(&self) -> String {
        "together".to_owned()
    }

    fn reads(&self, input: usize, _: &[usize]) -> Vec<usize> {
        self.0[input].clone()
    }
}
