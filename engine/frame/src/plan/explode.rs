//! Gives each element of a list a row of its own.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, UInt32Array, UInt64Array};
use arrow::compute::take;
use arrow::datatypes::{DataType, Field, Schema};
use serde_json::json;
use shardframe_graph::{Layer, TaskError};
use shardframe_kernels::{Domain, cast, gather};

use super::{Input, Lowering, Outline, Plan, Selection, Step};
use crate::expr::item_of;
use crate::{Error, Result};

/// A guess that errs high.
const LIST_LENGTH: u64 = 16;

#[derive(serde::Serialize, serde::Deserialize)]
struct Explode {
    column: usize,
    name: String,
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
        let outline = Outline {
            schema: Arc::new(Schema::new(fields)),
            domains: domains.into(),
            rows: self.rows.saturating_mul(LIST_LENGTH),
            ..self.rearranged(self.partitions, self.index.clone())
        };
        Ok(self.then(Explode { column, name: name.clone() }, outline))
    }
}

/// Each element's row, and the elements. A list that is empty or null gives one null.
fn elements_of(lists: &ArrayRef) -> Result<(UInt32Array, ArrayRef), TaskError> {
    let item = item_of(lists.data_type()).ok_or("it is no list")?;
    let lists = cast(lists, &DataType::LargeList(item.clone()))?;
    let lists = lists.as_list::<i64>();
    let (mut rows, mut positions) = (Vec::new(), Vec::new());
    for (row, ends) in lists.offsets().windows(2).enumerate() {
        match lists.is_valid(row) && ends[0] < ends[1] {
            true => positions.extend((ends[0] as u64..ends[1] as u64).map(Some)),
            false => positions.push(None),
        }
        rows.resize(positions.len(), u32::try_from(row)?);
    }
    Ok((rows.into(), take(lists.values(), &UInt64Array::from(positions), None)?))
}

impl Step for Explode {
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

    fn lower(&self, to: &mut Lowering, inputs: &[Input], output: Selection) -> Result<Layer> {
        let name = ("explode", Some(json!({ "column": self.name, "columns": output.names() })));
        let (lists, held, wanted) = (self.column, inputs[0].held.clone(), output.columns.clone());
        to.map_rows(name, &inputs[0], output, move |batch| {
            let column = |column| batch.column(held.position(column));
            let (rows, elements) = elements_of(column(lists))?;
            let each = |&at: &usize| {
                if at == lists { Ok(elements.clone()) } else { gather(column(at), &rows) }
            };
            Ok((wanted.iter().map(each).collect::<Result<_, _>>()?, rows.len()))
        })
    }
}
