//! Converts dates, times and durations between units.

use arrow::array::{Array, ArrayRef, AsArray, Int64Array};
use arrow::datatypes::{DataType, Int64Type, TimeUnit};

use super::inexact;
use crate::Result;
use crate::types::cast;

/// The nanoseconds that one unit of a type stands for.
pub(super) fn tick_nanos(data_type: &DataType) -> Option<i64> {
    use DataType::{Date32, Date64, Duration, Time32, Time64, Timestamp};
    Some(match data_type {
        Date32 => 86_400_000_000_000,
        Date64 => 1_000_000,
        Timestamp(unit, _) | Duration(unit) | Time32(unit) | Time64(unit) => match unit {
            TimeUnit::Second => 1_000_000_000,
            TimeUnit::Millisecond => 1_000_000,
            TimeUnit::Microsecond => 1000,
            TimeUnit::Nanosecond => 1,
        },
        _ => return None,
    })
}

pub(super) fn ticks_of(array: &dyn Array) -> Result<Int64Array> {
    let stored = cast(array, &stored_type(array.data_type()))?;
    Ok(cast(&stored, &DataType::Int64)?.as_primitive::<Int64Type>().clone())
}

fn stored_type(data_type: &DataType) -> DataType {
    if data_type.primitive_width() == Some(4) { DataType::Int32 } else { DataType::Int64 }
}

/// Gives a count of one type's units in those of another, if that holds it.
fn rescaler(from: &DataType, to: &DataType) -> impl Fn(i64) -> Option<i64> {
    let [from_nanos, to_nanos] =
        [from, to].map(|own| tick_nanos(own).expect("the table has only these"));
    let (factor, divisor) = (from_nanos / to_nanos, to_nanos / from_nanos);
    let is_wide = stored_type(to) == DataType::Int64;
    move |ticks: i64| {
        let rescaled = match factor {
            0 => (ticks % divisor == 0).then(|| ticks / divisor),
            _ => ticks.checked_mul(factor),
        };
        rescaled.filter(|&ticks| is_wide || i32::try_from(ticks).is_ok())
    }
}

pub(super) fn convert_or_null(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    let rescaled = ticks_of(array)?.unary_opt::<_, Int64Type>(rescaler(array.data_type(), to));
    Ok(cast(&cast(&rescaled, &stored_type(to))?, to)?)
}

pub(super) fn convert(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    let (rescale, stored) = (rescaler(array.data_type(), to), stored_type(to));
    let ticks = ticks_of(array)?;
    match ticks.try_unary::<_, Int64Type, _>(|ticks| rescale(ticks).ok_or(ticks)) {
        Ok(rescaled) => Ok(cast(&cast(&rescaled, &stored)?, to)?),
        Err(refused) => {
            let row = ticks.iter().position(|ticks| ticks == Some(refused));
            Err(inexact(array, row.expect("it is one of them"), to))
        }
    }
}
