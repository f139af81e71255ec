//! Arithmetic with durations.

use arrow::array::ArrayRef;
use arrow::compute::kernels::numeric;
use arrow::datatypes::DataType::{self, Date32, Date64, Duration, Float64, Int64, Timestamp};
use arrow::datatypes::TimeUnit;
use shardframe_kernels::{Result, common_type};

use super::Binary;
use super::evaluate::Values;
use super::typing::Signature;

/// A time and a duration give a time. Two times, two durations, or a duration and an integer factor
/// give a duration. One duration over another is a float.
pub(super) fn arithmetic(operator: Binary, left: &DataType, right: &DataType) -> Option<Signature> {
    let as_time = |data_type: &DataType| match data_type {
        Date32 | Date64 => Timestamp(TimeUnit::Millisecond, None),
        other => other.clone(),
    };
    let of = |left, right, output| {
        Some(Signature { right: Some(right), ..Signature::new(left, output) })
    };
    match (operator, as_time(left), as_time(right)) {
        (Binary::Add | Binary::Subtract, Timestamp(a, zone), Duration(b)) => {
            let time = Timestamp(a.max(b), zone);
            of(time.clone(), Duration(a.max(b)), time)
        }
        (Binary::Add, Duration(a), Timestamp(b, zone)) => {
            let time = Timestamp(a.max(b), zone);
            of(Duration(a.max(b)), time.clone(), time)
        }
        (Binary::Add | Binary::Subtract, Duration(a), Duration(b)) => {
            Some(Signature::uniform(Duration(a.max(b))))
        }
        (Binary::Subtract, left @ Timestamp(a, _), right @ Timestamp(b, _)) => {
            Some(Signature::new(common_type(&left, &right)?, Duration(a.max(b))))
        }
        (Binary::Multiply, own @ Duration(_), factor) if factor.is_integer() => {
            of(own.clone(), Int64, own)
        }
        (Binary::Multiply, factor, own @ Duration(_)) if factor.is_integer() => {
            of(Int64, own.clone(), own)
        }
        (Binary::Divide, Duration(a), Duration(b)) => {
            Some(Signature::new(Duration(a.max(b)), Float64))
        }
        _ => None,
    }
}

/// The products and quotients, which Arrow lacks. None for any other operation.
pub(super) fn evaluate(
    operator: Binary,
    [left, right]: [&Values; 2],
    types: &Signature,
) -> Result<Option<ArrayRef>> {
    let counts = |number: &DataType| -> Result<[Values; 2]> {
        let count = |values: &Values, to| values.convert(to)?.cast(&Int64)?.cast(number);
        let right_type = types.right.as_ref().unwrap_or(&types.working);
        Ok([count(left, &types.working)?, count(right, right_type)?])
    };
    Ok(match (operator, &types.working, &types.output) {
        (Binary::Multiply, _, Duration(_)) => {
            let [left, right] = counts(&Int64)?;
            Some(numeric::mul(&left, &right)?)
        }
        (Binary::Divide, Duration(_), _) => {
            let [left, right] = counts(&Float64)?;
            Some(numeric::div(&left, &right)?)
        }
        _ => None,
    })
}
