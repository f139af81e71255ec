//! Running totals and extremes.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, PrimitiveArray};
use arrow::datatypes::{
    ArrowNativeTypeOp, ArrowPrimitiveType, DataType, Decimal128Type, Float64Type, Int64Type,
    UInt64Type,
};

use crate::Result;

/// What is carried from row to row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Cumulative {
    /// The sum so far.
    Sum,
    /// The smallest value so far. NaN only while all are.
    Min,
    /// The largest value so far. NaN only while all are.
    Max,
}

/// Runs through `Int64`, `UInt64`, `Decimal128` or `Float64` values. A null stays, and changes
/// nothing. It begins anew at each of `starts`, which rise.
pub fn cumulative(values: &ArrayRef, starts: &[usize], function: Cumulative) -> Result<ArrayRef> {
    match values.data_type() {
        DataType::Int64 => run::<Int64Type>(values, starts, function),
        DataType::UInt64 => run::<UInt64Type>(values, starts, function),
        DataType::Decimal128(precision, _) => {
            let results = run::<Decimal128Type>(values, starts, function)?;
            results.as_primitive::<Decimal128Type>().validate_decimal_precision(*precision)?;
            Ok(results)
        }
        _ => run::<Float64Type>(values, starts, function),
    }
}

fn run<T: ArrowPrimitiveType>(
    values: &ArrayRef,
    starts: &[usize],
    function: Cumulative,
) -> Result<ArrayRef> {
    let values = values.as_primitive::<T>();
    let mut results = Vec::with_capacity(values.len());
    let mut carried: Option<T::Native> = None;
    let mut starts = starts.iter().peekable();
    for (row, value) in values.iter().enumerate() {
        if starts.next_if_eq(&&row).is_some() {
            carried = None;
        }
        carried = match (carried, value, function) {
            (Some(old), Some(new), Cumulative::Sum) => Some(old.add_checked(new)?),
            (Some(old), Some(_), _) if old.partial_cmp(&old).is_none() => value,
            (Some(old), Some(new), Cumulative::Min) if new < old => value,
            (Some(old), Some(new), Cumulative::Max) if new > old => value,
            _ => carried.or(value),
        };
        results.push(carried.unwrap_or_default());
    }
    let results = PrimitiveArray::<T>::new(results.into(), values.nulls().cloned());
    Ok(Arc::new(results.with_data_type(values.data_type().clone())))
}
