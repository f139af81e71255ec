//! The conversions that nobody asked for: each is exact, or it is an error.
//!
//! [`common_type`] is the table of the type in which two types meet. [`convert`] takes values
//! there and checks each one, since some pairs, such as `Int64` and `Float64`, have no type that
//! holds all values of both. [`exact_order`] compares such values without converting them.

mod number;
mod table;
#[cfg(test)]
mod tests;
mod time;

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, Datum, GenericListArray, Int8Array, OffsetSizeTrait, StructArray,
    new_null_array,
};
use arrow::datatypes::{DataType, Decimal128Type, FieldRef};
use arrow::util::display::array_value_to_string;

pub use number::decimal_type_of;
pub use table::{always_converts, as_decimal, can_convert, common_type, widest_decimal};

use crate::types::{cast, is_bytes, plain};
use crate::{Error, Result};

/// The same values in another type. The first that would change is an [`Error::Inexact`].
pub fn convert(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    let from = array.data_type();
    match (from, to) {
        _ if from == to => Ok(array.clone()),
        _ if !can_convert(from, to) => {
            Err(Error::NoConversion { from: from.clone(), to: to.clone() })
        }
        (DataType::Null, _) => Ok(new_null_array(to, array.len())),
        _ if is_bytes(from) => Ok(cast(array, to)?),
        // The same digits, so nothing is copied.
        (DataType::Decimal128(own, scale), DataType::Decimal128(more, same))
            if own <= more && scale == same =>
        {
            Ok(Arc::new(array.as_primitive::<Decimal128Type>().clone().with_data_type(to.clone())))
        }
        // Unpacked first, since a dictionary may hold values that no row has.
        (DataType::Dictionary(..), _) => convert(&plain(array)?, to),
        (_, DataType::Dictionary(_, values)) => Ok(cast(&convert(array, values)?, to)?),
        (DataType::List(_), DataType::List(item) | DataType::LargeList(item)) => {
            Ok(cast(&convert_items(array.as_list::<i32>(), item)?, to)?)
        }
        (DataType::LargeList(_), DataType::List(item) | DataType::LargeList(item)) => {
            Ok(cast(&convert_items(array.as_list::<i64>(), item)?, to)?)
        }
        (_, DataType::Struct(fields)) => {
            let own = array.as_struct();
            let columns = fields.iter().map(|field| match own.column_by_name(field.name()) {
                Some(column) => convert(column, field.data_type()),
                None => Ok(new_null_array(field.data_type(), own.len())),
            });
            let (columns, nulls) = (columns.collect::<Result<_>>()?, own.nulls().cloned());
            let rows = own.len();
            Ok(Arc::new(StructArray::try_new_with_length(fields.clone(), columns, nulls, rows)?))
        }
        _ if from.is_temporal() => time::convert(array, to),
        _ => number::convert(array, to),
    }
}

/// A plain key in the [`common_type`] of both sides of a join. That type holds every value of the
/// finer side, so a key that it cannot hold equals none there, and becomes null.
pub(crate) fn convert_key(key: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    match convert(key, to) {
        Err(Error::Inexact { .. }) if to.is_temporal() => time::convert_or_null(key, to),
        // Its scale is no coarser, so Arrow rounds nothing, and gives null for too many digits.
        Err(Error::Inexact { .. }) if to.is_decimal() => Ok(arrow::compute::cast(key, to)?),
        converted => converted,
    }
}

fn convert_items<O: OffsetSizeTrait>(
    lists: &GenericListArray<O>,
    item: &FieldRef,
) -> Result<GenericListArray<O>> {
    // A slice keeps the items of the rows that it left out.
    let offsets = lists.offsets();
    let (start, end) = (offsets[0].as_usize(), offsets[lists.len()].as_usize());
    let mut items = convert(&lists.values().slice(start, end - start), item.data_type());
    if let Err(Error::Inexact { row, .. }) = &mut items {
        *row = offsets.partition_point(|offset| offset.as_usize() <= start + *row) - 1;
    }
    let offsets = arrow::buffer::OffsetBuffer::from_lengths(offsets.lengths());
    Ok(GenericListArray::try_new(item.clone(), offsets, items?, lists.nulls().cloned())?)
}

/// -1, 0 or 1 for each pair of numbers, or of times, whatever their types. NaN is the largest.
/// It is slow, and meant for the values that [`convert`] refuses.
pub fn exact_order(left: &dyn Datum, right: &dyn Datum) -> Result<Int8Array> {
    let ((left, is_left_scalar), (right, is_right_scalar)) = (left.get(), right.get());
    let rows = if is_left_scalar { right.len() } else { left.len() };
    let (left, right) = (number::values_of(left)?, number::values_of(right)?);
    let order = |row: usize| {
        let left = left[if is_left_scalar { 0 } else { row }]?;
        let right = right[if is_right_scalar { 0 } else { row }]?;
        Some(left.order(right) as i8)
    };
    Ok((0..rows).map(order).collect())
}

fn inexact(array: &dyn Array, row: usize, to: &DataType) -> Error {
    // A time may lie past the years that can be written.
    let value = array_value_to_string(array, row).unwrap_or_else(|_| "a value".to_owned());
    Error::Inexact { row, value, from: array.data_type().clone(), to: to.clone() }
}
