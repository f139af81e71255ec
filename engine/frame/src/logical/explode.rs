//! Gives each element of a list a row of its own.

use std::sync::Arc;

use arrow::datatypes::{Field, Schema};
use shardframe_kernels::Domain;

use super::{Node, Plan, Properties};
use crate::expr::item_of;
use crate::{Error, Result};

/// A guess that errs high.
const LIST_LENGTH: u64 = 16;

#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) struct Explode {
    pub column: usize,
    pub name: String,
}

impl Plan {
    pub fn explode(&self, column: usize) -> Result<Self> {
        let (name, own) = (self.schema.field(column).name(), self.schema.field(column).data_type());
        let refuse =
            || Error::WrongType(format!("explode takes a list, not `{name}`, which is {own}"));
        let item = item_of(own).ok_or_else(refuse)?;
        let (mut fields, mut domains) = (self.schema.fields().to_vec(), self.domains.to_vec());
        fields[column] = Arc::new(Field::new(name, item.data_type().clone(), true));
        domains[column] = Domain::Unknown;
        let properties = Properties {
            schema: Arc::new(Schema::new(fields)),
            domains: domains.into(),
            rows: self.rows.saturating_mul(LIST_LENGTH),
            ..self.rearranged(self.partitions, self.index.clone())
        };
        Ok(self.then(Explode { column, name: name.clone() }, properties))
    }
}

impl Node for Explode {
    fn describe(&self) -> String {
        format!("explode {:?}", self.name)
    }

    fn is_fully_described(&self) -> bool {
        true
    }

    fn reads(&self, _: usize, wanted: &[usize]) -> Vec<usize> {
        [wanted, &[self.column]].concat()
    }

    fn filter_origin(&self, _: usize, column: usize) -> Option<usize> {
        (column != self.column).then_some(column)
    }
}
