//! Repeats the other columns for each element of a list.

use arrow::array::{Array, ArrayRef, AsArray, UInt32Array, UInt64Array};
use arrow::compute::take;
use arrow::datatypes::DataType;
use serde_json::json;
use shardframe_graph::{Layer, TaskError};
use shardframe_kernels::{cast, gather};

use super::{Input, Lowering, Operator, Selection};
use crate::Result;
use crate::expr::item_of;
use crate::logical::Explode;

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

impl Operator for Explode {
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
