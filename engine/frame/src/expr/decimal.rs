//! Exact arithmetic on decimals. It is done in 38 digits, and a result with more is an error.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Decimal128Array};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{DECIMAL128_MAX_PRECISION, DECIMAL128_MAX_SCALE, DataType, Decimal128Type};
use arrow::error::ArrowError;
use shardframe_kernels::{as_decimal, widest_decimal};

use super::Binary;
use super::evaluate::Values;
use super::math::Math;
use super::typing::Signature;

/// For operands whose `common` type is a decimal.
pub(super) fn arithmetic(
    operator: Binary,
    [left, right]: [&DataType; 2],
    common: &DataType,
) -> Option<Signature> {
    if operator != Binary::Multiply {
        return widest_decimal(common).map(Signature::uniform);
    }
    // A null has no scale of its own.
    let [left, right] = [left, right].map(|own| if own.is_null() { &DataType::Int8 } else { own });
    let (left, right) = (widest_decimal(left)?, widest_decimal(right)?);
    let scale = as_decimal(&left)?.1 + as_decimal(&right)?.1;
    let output = DataType::Decimal128(DECIMAL128_MAX_PRECISION, scale);
    (scale <= DECIMAL128_MAX_SCALE)
        .then_some(Signature { right: Some(right), ..Signature::new(left, output) })
}

/// `+`, `-` or `*`, if both operands are decimals whose values all fit 64 bits. No result of those
/// can have more than 38 digits, so none needs a check.
pub(super) fn of_narrow(
    operator: Binary,
    [left, right]: [&Values; 2],
    output: &DataType,
) -> Option<ArrayRef> {
    fn each(
        left: &Values,
        right: &Values,
        combine: impl Fn(i128, i128) -> i128,
    ) -> Option<Decimal128Array> {
        let [a, b] = [left, right].map(|it| it.array.as_primitive_opt::<Decimal128Type>());
        let (a, b, mut are_narrow) = (a?, b?, true);
        let mut one = |a: i128, b: i128| {
            let (low_a, low_b) = (i128::from(a as i64), i128::from(b as i64));
            are_narrow &= (low_a == a) & (low_b == b);
            combine(low_a, low_b)
        };
        let (digits, nulls): (Vec<_>, _) = match (left.is_scalar, right.is_scalar) {
            (false, true) => {
                let b = b.iter().next()??;
                (a.values().iter().map(|&a| one(a, b)).collect(), a.nulls().cloned())
            }
            (true, false) => {
                let a = a.iter().next()??;
                (b.values().iter().map(|&b| one(a, b)).collect(), b.nulls().cloned())
            }
            _ => {
                let pairs = a.values().iter().zip(b.values());
                (pairs.map(|(&a, &b)| one(a, b)).collect(), NullBuffer::union(a.nulls(), b.nulls()))
            }
        };
        are_narrow.then(|| Decimal128Array::new(digits.into(), nulls))
    }
    let results = match operator {
        Binary::Add => each(left, right, |a, b| a + b),
        Binary::Subtract => each(left, right, |a, b| a - b),
        Binary::Multiply => each(left, right, |a, b| a * b),
        _ => None,
    };
    Some(Arc::new(results?.with_data_type(output.clone())))
}

/// Arrow checks only that a result fits 128 bits. Any other array passes.
pub(super) fn checked(result: ArrayRef) -> Result<ArrayRef, ArrowError> {
    if let Some(decimals) = result.as_primitive_opt::<Decimal128Type>() {
        decimals.validate_decimal_precision(DECIMAL128_MAX_PRECISION)?;
    }
    Ok(result)
}

/// `abs`, `floor`, `ceil` or `round`, at the same scale.
pub(super) fn evaluate(function: Math, input: &ArrayRef) -> Result<ArrayRef, ArrowError> {
    let decimals = input.as_primitive::<Decimal128Type>();
    let kept = if let Math::Round(kept) = function { kept } else { 0 };
    let step = 10i128.pow(decimals.scale().unsigned_abs().saturating_sub(kept).into());
    let results = decimals.unary::<_, Decimal128Type>(|digits| {
        let (steps, rest) = (digits.div_euclid(step), digits.rem_euclid(step));
        let goes_up = match function {
            Math::Abs => return digits.saturating_abs(),
            Math::Floor => false,
            Math::Ceil => rest > 0,
            _ => rest > step - rest || (rest == step - rest && steps % 2 != 0),
        };
        (steps + i128::from(goes_up)).saturating_mul(step)
    });
    checked(Arc::new(results.with_data_type(input.data_type().clone())))
}
