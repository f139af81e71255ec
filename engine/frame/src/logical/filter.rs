//! Keeps the rows for which an expression is true.

use std::sync::Arc;

use arrow::datatypes::DataType;

use super::{Node, Plan};
use crate::expr::Program;
use crate::{Error, Result};

#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) struct Filter(pub Arc<Program>);

impl Plan {
    pub fn filter(&self, predicate: Program) -> Result<Self> {
        let (name, data_type) = (predicate.field().name(), predicate.field().data_type());
        if *data_type != DataType::Boolean {
            let message = format!("filter takes Boolean, not `{name}`, which is {data_type}");
            return Err(Error::WrongType(message));
        }
        let properties = self.rearranged(self.partitions, self.index.clone());
        Ok(self.then(Filter(Arc::new(predicate)), properties))
    }
}

impl Node for Filter {
    fn describe(&self) -> String {
        format!("filter {}", self.0.source())
    }

    fn is_fully_described(&self) -> bool {
        true
    }

    fn reads(&self, _: usize, wanted: &[usize]) -> Vec<usize> {
        self.0.reads().chain(wanted.iter().copied()).collect()
    }

    fn filter_origin(&self, _: usize, column: usize) -> Option<usize> {
        Some(column)
    }
}
