//! Which types meet, and in which type.

use std::sync::Arc;

use arrow::datatypes::DataType::{self, *};
use arrow::datatypes::{
    DECIMAL128_MAX_PRECISION, DECIMAL128_MAX_SCALE, DECIMAL256_MAX_PRECISION, Field, Fields,
    TimeUnit,
};

use crate::types::{is_bytes, is_text, plain_type};

/// The type in which values of two types meet, if they are of one kind.
///
/// It is the narrowest that holds both. Where none does, it is the finer one, and
/// [`convert`](super::convert) refuses the values that it cannot hold.
pub fn common_type(left: &DataType, right: &DataType) -> Option<DataType> {
    Some(match (left, right) {
        _ if left == right => left.clone(),
        (Null, other) | (other, Null) => other.clone(),
        (Dictionary(_, left), Dictionary(_, right)) => {
            Dictionary(Box::new(Int32), Box::new(common_type(left, right)?))
        }
        (Dictionary(_, values), other) => common_type(values, other)?,
        (other, Dictionary(_, values)) => common_type(other, values)?,
        _ if is_text(left) && is_text(right) => Utf8View,
        _ if is_binary(left) && is_binary(right) => BinaryView,
        _ if left.is_numeric() && right.is_numeric() => common_number(left, right)?,

        (Timestamp(a, zone), Timestamp(b, other)) if zone.is_some() == other.is_some() => {
            Timestamp(*a.max(b), zone.clone())
        }
        (Timestamp(unit, None), Date32) | (Date32, Timestamp(unit, None)) => Timestamp(*unit, None),
        (Timestamp(unit, None), Date64) | (Date64, Timestamp(unit, None)) => {
            Timestamp(TimeUnit::Millisecond.max(*unit), None)
        }
        (Date32, Date64) | (Date64, Date32) => Date64,
        (Duration(a), Duration(b)) => Duration(*a.max(b)),
        (Time32(a), Time32(b)) => Time32(*a.max(b)),
        (Time32(a) | Time64(a), Time32(b) | Time64(b)) => Time64(*a.max(b)),

        (List(a), List(b)) => List(Arc::new(common_field(a, b)?)),
        (List(a) | LargeList(a), List(b) | LargeList(b)) => {
            LargeList(Arc::new(common_field(a, b)?))
        }
        (Struct(left), Struct(right)) => Struct(common_fields(left, right)?),
        _ => return None,
    })
}

/// Whether [`convert`](super::convert) takes this pair of types. It may still refuse a value.
pub fn can_convert(from: &DataType, to: &DataType) -> bool {
    match (plain_type(from), plain_type(to)) {
        (Null, _) => true,
        (_, Null) => false,
        (List(from) | LargeList(from), List(to) | LargeList(to)) => {
            can_convert(from.data_type(), to.data_type())
        }
        (Struct(from), Struct(to)) => from.iter().all(|own| {
            to.find(own.name()).is_some_and(|(_, to)| can_convert(own.data_type(), to.data_type()))
        }),
        (from, to) => common_type(from, to).is_some(),
    }
}

/// Whether [`convert`](super::convert) is sure to take every value.
pub fn always_converts(from: &DataType, to: &DataType) -> bool {
    match (plain_type(from), plain_type(to)) {
        (from, to) if from == to => true,
        (Null, _)
        | (Date32, Date64 | Timestamp(TimeUnit::Second | TimeUnit::Millisecond, None)) => true,
        (Timestamp(a, Some(_)), Timestamp(b, Some(_))) => a == b,
        (from, to) if from.is_numeric() && to.is_numeric() => holds(to, from),
        (from, to) => is_bytes(from) && can_convert(from, to),
    }
}

/// The precision and the scale that hold every value of an integer or a decimal type.
pub fn as_decimal(data_type: &DataType) -> Option<(u8, i8)> {
    Some(match *data_type {
        Int8 | UInt8 => (3, 0),
        Int16 | UInt16 => (5, 0),
        Int32 | UInt32 => (10, 0),
        Int64 => (19, 0),
        UInt64 => (20, 0),
        Decimal32(precision, scale)
        | Decimal64(precision, scale)
        | Decimal128(precision, scale)
        | Decimal256(precision, scale) => (precision, scale),
        _ => return None,
    })
}

/// The `Decimal128` of 38 digits in which an integer or a decimal is computed with.
pub fn widest_decimal(data_type: &DataType) -> Option<DataType> {
    let scale = as_decimal(data_type)?.1.max(0);
    (scale <= DECIMAL128_MAX_SCALE).then_some(Decimal128(DECIMAL128_MAX_PRECISION, scale))
}

fn is_binary(data_type: &DataType) -> bool {
    is_bytes(data_type) && !is_text(data_type)
}

/// The digits before the point, and those after it.
fn digits(data_type: &DataType) -> Option<(i16, i16)> {
    let (precision, scale) = as_decimal(data_type)?;
    Some((i16::from(precision) - i16::from(scale), scale.into()))
}

fn holds(wide: &DataType, narrow: &DataType) -> bool {
    let is_wider = wide.primitive_width() > narrow.primitive_width();
    match (digits(wide), digits(narrow)) {
        _ if wide == narrow => true,
        _ if wide.is_floating() => is_wider && (narrow.is_integer() || narrow.is_floating()),
        _ if wide.is_integer() => {
            let loses_sign = wide.is_unsigned_integer() && narrow.is_signed_integer();
            is_wider && narrow.is_integer() && !loses_sign
        }
        (Some(wide), Some(narrow)) => wide.0 >= narrow.0 && wide.1 >= narrow.1,
        _ => false,
    }
}

fn common_number(left: &DataType, right: &DataType) -> Option<DataType> {
    let narrowest = [UInt16, Int16, UInt32, Int32, UInt64, Int64, Float32]
        .into_iter()
        .find(|wide| holds(wide, left) && holds(wide, right));
    let (None, Some(ours), Some(theirs)) = (&narrowest, digits(left), digits(right)) else {
        return narrowest.or(Some(Float64));
    };
    let scale = ours.1.max(theirs.1);
    let precision = u8::try_from(ours.0.max(theirs.0) + scale).unwrap_or(u8::MAX);
    let scale = i8::try_from(scale).ok()?;
    Some(match (left, right) {
        (Decimal256(..), _) | (_, Decimal256(..)) => {
            Decimal256(precision.min(DECIMAL256_MAX_PRECISION), scale)
        }
        _ => Decimal128(precision.min(DECIMAL128_MAX_PRECISION), scale),
    })
}

fn common_field(left: &Field, right: &Field) -> Option<Field> {
    let data_type = common_type(left.data_type(), right.data_type())?;
    let has_nulls = |field: &Field| field.is_nullable() || *field.data_type() == Null;
    Some(left.clone().with_data_type(data_type).with_nullable(has_nulls(left) || has_nulls(right)))
}

/// Fields match by name, and one that a side lacks is null there.
fn common_fields(left: &Fields, right: &Fields) -> Option<Fields> {
    let only_right = right.iter().filter(|field| left.find(field.name()).is_none());
    let of_left = left.iter().map(|field| match right.find(field.name()) {
        Some((_, other)) => common_field(field, other),
        None => Some(field.as_ref().clone().with_nullable(true)),
    });
    let of_right = only_right.map(|field| Some(field.as_ref().clone().with_nullable(true)));
    of_left.chain(of_right).collect()
}
