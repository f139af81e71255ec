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

/// The result after all `pieces`, of which there is at least one: one value, or none if all are null.
pub fn cumulative_end(pieces: &[&ArrayRef], function: Cumulative) -> Result<ArrayRef> {
    fn end<T: ArrowPrimitiveType>(pieces: &[&ArrayRef], function: Cumulative) -> Result<ArrayRef> {
        let mut carried = None;
        for piece in pieces.iter().map(|piece| piece.as_primitive::<T>()) {
            carried = match (carried, function, piece.null_count()) {
                // Running sums of floats wait for this loop, one partition after another.
                (Some(sum), Cumulative::Sum, 0) => Some(
                    piece
                        .values()
                        .iter()
                        .try_fold(sum, |sum: T::Native, &it| sum.add_checked(it))?,
                ),
                _ => piece.iter().try_fold(carried, |old, new| advanced(old, new, function))?,
            };
        }
        let end = PrimitiveArray::<T>::from_iter_values(carried);
        Ok(Arc::new(end.with_data_type(pieces[0].data_type().clone())))
    }
    match pieces[0].data_type() {
        DataType::Int64 => end::<Int64Type>(pieces, function),
        DataType::UInt64 => end::<UInt64Type>(pieces, function),
        DataType::Decimal128(..) => end::<Decimal128Type>(pieces, function),
        _ => end::<Float64Type>(pieces, function),
    }
}

#[inline]
fn advanced<N: ArrowNativeTypeOp>(
    carried: Option<N>,
    value: Option<N>,
    function: Cumulative,
) -> Result<Option<N>> {
    Ok(match (carried, value, function) {
        (Some(old), Some(new), Cumulative::Sum) => Some(old.add_checked(new)?),
        (Some(old), Some(_), _) if old.partial_cmp(&old).is_none() => value,
        (Some(old), Some(new), Cumulative::Min) if new < old => value,
        (Some(old), Some(new), Cumulative::Max) if new > old => value,
        _ => carried.or(value),
    })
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
        carried = advanced(carried, value, function)?;
        results.push(carried.unwrap_or_default());
    }
    let results = PrimitiveArray::<T>::new(results.into(), values.nulls().cloned());
    Ok(Arc::new(results.with_data_type(values.data_type().clone())))
}
