//! The operators that Arrow lacks, or defines otherwise than Polars. Their operands are both
//! `Int64`, both `UInt64` or both `Float64`, or for a remainder decimals of one scale.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Float64Array, PrimitiveArray};
use arrow::compute::{binary, try_binary};
use arrow::datatypes::{
    ArrowNativeTypeOp, ArrowPrimitiveType, DataType, Decimal128Type, Float64Type, Int64Type,
    UInt64Type,
};
use arrow::error::ArrowError;

use super::evaluate::Values;

pub(super) fn pow(base: &ArrayRef, exponent: &Values) -> Result<ArrayRef, ArrowError> {
    let exponents = || exponent.broadcast(base.len());
    match base.data_type() {
        DataType::Int64 => integer_pow::<Int64Type>(base, &exponents()?),
        DataType::UInt64 => integer_pow::<UInt64Type>(base, &exponents()?),
        _ => {
            let base = base.as_primitive::<Float64Type>();
            let constant = exponent.array.as_primitive::<Float64Type>().iter().next().flatten();
            let powers: Float64Array = match constant.filter(|_| exponent.is_scalar) {
                // The same correctly rounded value as `powf`, in a loop that vectorises.
                Some(2.0) => base.unary(|x| x * x),
                Some(exponent) => base.unary(|x| x.powf(exponent)),
                None => binary(base, exponents()?.as_primitive::<Float64Type>(), f64::powf)?,
            };
            Ok(Arc::new(powers))
        }
    }
}

fn integer_pow<T>(base: &ArrayRef, exponent: &ArrayRef) -> Result<ArrayRef, ArrowError>
where
    T: ArrowPrimitiveType<Native: TryInto<u32>>,
{
    let (base, exponent) = (base.as_primitive::<T>(), exponent.as_primitive::<T>());
    let powers: PrimitiveArray<T> = try_binary(base, exponent, |base, exponent| {
        base.pow_checked(exponent.try_into().map_err(|_| {
            ArrowError::ComputeError(format!(
                "an integer cannot be raised to {exponent:?}; use a float as the exponent"
            ))
        })?)
    })?;
    Ok(Arc::new(powers))
}

pub(super) fn remainder(dividend: &ArrayRef, divisor: &ArrayRef) -> ArrayRef {
    match dividend.data_type() {
        DataType::Int64 => floored_remainder::<Int64Type>(dividend, divisor),
        DataType::UInt64 => floored_remainder::<UInt64Type>(dividend, divisor),
        DataType::Decimal128(..) => floored_remainder::<Decimal128Type>(dividend, divisor),
        _ => floored_remainder::<Float64Type>(dividend, divisor),
    }
}

fn floored_remainder<T: ArrowPrimitiveType>(dividend: &ArrayRef, divisor: &ArrayRef) -> ArrayRef {
    let zero = T::Native::ZERO;
    let pairs = dividend.as_primitive::<T>().iter().zip(divisor.as_primitive::<T>());
    let remainders = pairs.map(|(dividend, divisor)| {
        let divisor = divisor.filter(|&divisor| divisor != zero || T::DATA_TYPE.is_floating())?;
        let remainder = dividend?.mod_wrapping(divisor);
        let has_other_sign = remainder != zero && (remainder < zero) != (divisor < zero);
        Some(if has_other_sign { remainder.add_wrapping(divisor) } else { remainder })
    });
    Arc::new(remainders.collect::<PrimitiveArray<T>>().with_data_type(dividend.data_type().clone()))
}
