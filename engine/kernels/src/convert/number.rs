//! Converts and compares numbers of different types without losing a digit.
//!
//! A whole float stands for exactly that integer. Any other stands for the shortest decimal that
//! reads back as it, so the float 0.1 equals the decimal 0.10.

use std::cmp::Ordering;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Decimal256Array, Float64Array};
use arrow::compute::{max, min};
use arrow::datatypes::{
    DECIMAL128_MAX_PRECISION, DECIMAL256_MAX_PRECISION, DataType, Decimal128Type, Decimal256Type,
    Float64Type, Int64Type, UInt64Type, i256,
};

use super::{always_converts, as_decimal, inexact, time};
use crate::types::{cast, plain_type};
use crate::{Error, Result};

#[derive(Clone, Copy)]
pub(super) enum Number {
    /// `digits` times ten to the power of minus `scale`.
    Finite { digits: i256, scale: i32 },
    /// An infinity, or NaN.
    Beyond(f64),
}

impl Number {
    fn whole(value: i128) -> Self {
        Self::Finite { digits: i256::from_i128(value), scale: 0 }
    }

    fn of_float(value: f64) -> Self {
        if !value.is_finite() {
            Self::Beyond(value)
        } else if value.fract() == 0.0 && value.abs() < i128::MAX as f64 {
            Self::whole(value as i128)
        } else {
            Self::of_scientific(&format!("{value:e}"))
        }
    }

    /// From what `{:e}` writes of a finite float.
    fn of_scientific(text: &str) -> Self {
        let (mantissa, exponent) = text.split_once('e').expect("it has an exponent");
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let digits: i128 = format!("{whole}{fraction}").parse().expect("it has up to 17 digits");
        let exponent: i32 = exponent.parse().expect("it has up to 3 digits");
        Self::Finite { digits: i256::from_i128(digits), scale: fraction.len() as i32 - exponent }
    }

    /// Its digits at another scale, unless some are lost or they are too many.
    fn digits_at(self, to: i32) -> Option<i256> {
        let Self::Finite { digits, scale } = self else { return None };
        if digits == i256::ZERO || scale == to {
            return Some(digits);
        }
        let power = i256::from_i128(10).checked_pow(scale.abs_diff(to))?;
        match scale < to {
            true => digits.checked_mul(power),
            false => (digits % power == i256::ZERO).then(|| digits / power),
        }
    }

    pub fn order(self, other: Self) -> Ordering {
        let (Self::Finite { digits: ours, scale: a }, Self::Finite { digits: theirs, scale: b }) =
            (self, other)
        else {
            return self.rank().cmp(&other.rank());
        };
        match (self.digits_at(a.max(b)), other.digits_at(a.max(b))) {
            (Some(ours), Some(theirs)) => ours.cmp(&theirs),
            // The one that overflows is the further from zero.
            (None, _) => ours.cmp(&i256::ZERO),
            (_, None) => i256::ZERO.cmp(&theirs),
        }
    }

    fn rank(self) -> i8 {
        match self {
            Self::Finite { .. } => 0,
            Self::Beyond(value) if value.is_nan() => 2,
            Self::Beyond(value) => value.signum() as i8,
        }
    }

    /// As a float of type `to`, widened to 64 bits.
    fn to_float(self, to: &DataType) -> Option<f64> {
        let text = match self {
            Self::Finite { digits, scale } => format!("{digits}e{}", -scale),
            Self::Beyond(value) => return Some(value),
        };
        let nearest: f64 = text.parse().ok()?;
        if *to == DataType::Float64 {
            return Self::of_float(nearest).order(self).is_eq().then_some(nearest);
        }
        let narrow = nearest as f32;
        let is_same = Self::of_float(narrow.into()).order(self).is_eq()
            || (narrow.is_finite()
                && narrow.fract() != 0.0
                && Self::of_scientific(&format!("{narrow:e}")).order(self).is_eq());
        is_same.then_some(narrow.into())
    }
}

/// The narrowest `Decimal128` that holds a float, if one does.
pub fn decimal_type_of(value: f64) -> Option<DataType> {
    let Number::Finite { digits, scale } = Number::of_float(value) else { return None };
    let scale = i8::try_from(scale).ok().filter(|&scale| scale >= 0)?;
    let length = digits.to_i128()?.unsigned_abs().checked_ilog10().unwrap_or(0) + 1;
    let precision = (length as u8).max(scale as u8);
    (precision <= DECIMAL128_MAX_PRECISION).then_some(DataType::Decimal128(precision, scale))
}

/// The values of a column of numbers, or of times in nanoseconds.
pub(super) fn values_of(array: &dyn Array) -> Result<Vec<Option<Number>>> {
    let data_type = plain_type(array.data_type());
    let array = cast(array, data_type)?;
    if let Some(nanos) = time::tick_nanos(data_type) {
        let in_nanos = |ticks: i64| Number::whole(i128::from(ticks) * i128::from(nanos));
        return Ok(time::ticks_of(&array)?.iter().map(|ticks| ticks.map(in_nanos)).collect());
    }
    let Some((_, scale)) = as_decimal(data_type) else {
        let floats = cast(&array, &DataType::Float64)?;
        let floats = floats.as_primitive::<Float64Type>().iter();
        return Ok(floats.map(|value| value.map(Number::of_float)).collect());
    };
    let decimals = cast(&array, &DataType::Decimal256(DECIMAL256_MAX_PRECISION, scale))?;
    let number = |digits| Number::Finite { digits, scale: scale.into() };
    Ok(decimals.as_primitive::<Decimal256Type>().iter().map(|digits| digits.map(number)).collect())
}

pub(super) fn convert(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    let from = array.data_type();
    // Arrow checks the range of integers and decimals, but it rounds.
    let keeps_scale = as_decimal(from).zip(as_decimal(to)).is_some_and(|(from, to)| from.1 <= to.1);
    let is_exact = always_converts(from, to)
        || keeps_scale
        || (*to == DataType::Float64 && has_few_digits(array));
    if let Some(converted) = is_exact.then(|| cast(array, to).ok()).flatten() {
        return Ok(converted);
    }
    if *to == DataType::Float16 {
        return Err(Error::NoConversion { from: from.clone(), to: to.clone() });
    }

    let values = values_of(array)?;
    let converted: ArrayRef = match as_decimal(to) {
        None => {
            let floats = each(&values, |number| number.to_float(to));
            Arc::new(Float64Array::from(floats.map_err(|row| inexact(array, row, to))?))
        }
        Some((_, scale)) => {
            let range = range_of(to);
            let digits = |number: Number| number.digits_at(scale.into());
            let digits = each(&values, |number| digits(number).filter(|own| range.contains(own)));
            let digits = Decimal256Array::from(digits.map_err(|row| inexact(array, row, to))?);
            Arc::new(digits.with_precision_and_scale(DECIMAL256_MAX_PRECISION, scale)?)
        }
    };
    Ok(cast(&converted, to)?)
}

/// Converts each value, or gives the row of the first that is refused.
fn each<T>(
    values: &[Option<Number>],
    convert: impl Fn(Number) -> Option<T>,
) -> Result<Vec<Option<T>>, usize> {
    let rows = values.iter().enumerate();
    rows.map(|(row, value)| value.map(|value| convert(value).ok_or(row)).transpose()).collect()
}

/// The digits that an integer or a decimal type holds.
fn range_of(data_type: &DataType) -> std::ops::RangeInclusive<i256> {
    let bits = 8 * data_type.primitive_width().unwrap_or(0);
    if data_type.is_signed_integer() {
        i256::from_i128(-1 << (bits - 1))..=i256::from_i128((1 << (bits - 1)) - 1)
    } else if data_type.is_unsigned_integer() {
        i256::ZERO..=i256::from_i128((1 << bits) - 1)
    } else {
        let precision = as_decimal(data_type).map_or(0, |(precision, _)| precision);
        let largest = i256::from_i128(10).wrapping_pow(precision.into()) - i256::ONE;
        -largest..=largest
    }
}

/// Whether Arrow's cast to `Float64` keeps every value, as far as a quick look tells.
fn has_few_digits(array: &ArrayRef) -> bool {
    const LARGEST_WHOLE: u64 = 1 << f64::MANTISSA_DIGITS;
    // The largest power of ten that a float holds, so that dividing by it rounds only once.
    const LARGEST_SCALE: i8 = 22;
    match array.data_type() {
        DataType::Int64 => {
            let values = array.as_primitive::<Int64Type>().values().iter();
            values.fold(0, |bits, value| bits | value.unsigned_abs()) < LARGEST_WHOLE
        }
        DataType::UInt64 => {
            let values = array.as_primitive::<UInt64Type>().values().iter();
            values.fold(0, |bits, value| bits | value) < LARGEST_WHOLE
        }
        DataType::Decimal128(_, 0..=LARGEST_SCALE) => {
            let decimals = array.as_primitive::<Decimal128Type>();
            let mut ends = min(decimals).into_iter().chain(max(decimals));
            ends.all(|digits| digits.unsigned_abs() < 10u128.pow(f64::DIGITS))
        }
        _ => false,
    }
}
