//! One order for all numbers: both zeros are equal, and NaN equals itself and is the largest.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{
    ArrowPrimitiveType, DataType, Float32Type, Float64Type, Int32Type, Int64Type, UInt64Type,
};

/// Gives equal floats equal bits, and passes any other array through.
pub fn canonical_floats(array: ArrayRef) -> ArrayRef {
    match array.data_type() {
        DataType::Float64 => {
            Arc::new(array.as_primitive::<Float64Type>().unary::<_, Float64Type>(canonical))
        }
        DataType::Float32 => Arc::new(
            array
                .as_primitive::<Float32Type>()
                .unary::<_, Float32Type>(|x| if x.is_nan() { f32::NAN.abs() } else { x + 0.0 }),
        ),
        _ => array,
    }
}

fn canonical(x: f64) -> f64 {
    // Adding zero turns -0.0 into 0.0.
    if x.is_nan() { f64::NAN.abs() } else { x + 0.0 }
}

/// A number type whose values map, in order, to `i64`. Selection is then compiled once, and
/// compares integers.
pub(crate) trait Ranked: ArrowPrimitiveType {
    fn rank(value: Self::Native) -> i64;
    fn unrank(rank: i64) -> Self::Native;
}

impl Ranked for Int32Type {
    fn rank(value: i32) -> i64 {
        value.into()
    }

    fn unrank(rank: i64) -> i32 {
        rank as i32
    }
}

impl Ranked for Int64Type {
    fn rank(value: i64) -> i64 {
        value
    }

    fn unrank(rank: i64) -> i64 {
        rank
    }
}

impl Ranked for UInt64Type {
    fn rank(value: u64) -> i64 {
        value.cast_signed() ^ i64::MIN
    }

    fn unrank(rank: i64) -> u64 {
        (rank ^ i64::MIN).cast_unsigned()
    }
}

impl Ranked for Float64Type {
    fn rank(value: f64) -> i64 {
        flip_negatives(canonical(value).to_bits().cast_signed())
    }

    fn unrank(rank: i64) -> f64 {
        f64::from_bits(flip_negatives(rank).cast_unsigned())
    }
}

/// Negative floats grow with their magnitude, and negative integers against it.
fn flip_negatives(bits: i64) -> i64 {
    bits ^ ((bits >> 63) & i64::MAX)
}
