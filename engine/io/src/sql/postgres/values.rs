//! PostgreSQL's types and values. Common ones are read in binary, and all others as their text.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, BooleanArray, Float64Array, Int64Array};
use arrow::datatypes::{DataType, TimeUnit};
use arrow::util::display::array_value_to_string;
use bytes::BytesMut;
use postgres::Column;
use postgres::types::{Format, FromSql, IsNull, ToSql, Type, to_sql_checked};
use shardframe_kernels::cast;

use crate::Cause;

/// From 1970 to 2000, where PostgreSQL counts from.
const EPOCH_DAYS: i64 = 10_957;

/// Stands for a `numeric` whose digits only its values tell.
pub(super) const ANY_NUMERIC: DataType = DataType::Null;

/// `None` for a type that is read as text.
pub(super) fn binary_type(own: &Type) -> Option<DataType> {
    let time =
        |zone: Option<&str>| DataType::Timestamp(TimeUnit::Microsecond, zone.map(Into::into));
    Some(match *own {
        Type::BOOL => DataType::Boolean,
        Type::INT2 => DataType::Int16,
        Type::INT4 => DataType::Int32,
        Type::INT8 => DataType::Int64,
        Type::FLOAT4 => DataType::Float32,
        Type::FLOAT8 => DataType::Float64,
        Type::TEXT | Type::VARCHAR | Type::BPCHAR | Type::NAME => DataType::Utf8,
        Type::BYTEA => DataType::Binary,
        Type::DATE => DataType::Date32,
        Type::TIME => DataType::Time64(TimeUnit::Microsecond),
        Type::TIMESTAMP => time(None),
        Type::TIMESTAMPTZ => time(Some("+00:00")),
        _ => return None,
    })
}

pub(super) fn type_of(column: &Column) -> DataType {
    // The modifier holds the precision and the scale, after a header of four bytes.
    let modifier = column.type_modifier() - 4;
    match (binary_type(column.type_()), modifier >> 16, modifier & 0xffff) {
        (Some(known), ..) => known,
        _ if *column.type_() != Type::NUMERIC => DataType::Utf8,
        (None, precision @ 1..=38, scale) if scale <= precision => {
            DataType::Decimal128(precision as u8, scale as i8)
        }
        _ => ANY_NUMERIC,
    }
}

/// A value of any type, as text that the server reads in the type of its placeholder.
#[derive(Debug)]
pub(super) struct Bound(Option<String>);

impl Bound {
    pub fn of(value: &ArrayRef) -> Result<Self, Cause> {
        let prefix = if *value.data_type() == DataType::Binary { "\\x" } else { "" };
        let text = format!("{prefix}{}", array_value_to_string(value, 0)?);
        Ok(Self((value.logical_null_count() == 0).then_some(text)))
    }

    /// The type for its placeholder. As a date, the server would drop a time of day unasked.
    pub fn type_for(&self, inferred: &Type) -> Type {
        let has_time = self.0.as_ref().is_some_and(|text| text.contains(':'));
        if *inferred == Type::DATE && has_time { Type::TIMESTAMP } else { inferred.clone() }
    }
}

impl ToSql for Bound {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> Result<IsNull, Cause> {
        out.extend_from_slice(self.0.as_deref().unwrap_or_default().as_bytes());
        Ok(if self.0.is_some() { IsNull::No } else { IsNull::Yes })
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    fn encode_format(&self, _: &Type) -> Format {
        Format::Text
    }

    to_sql_checked!();
}

/// A value as it came.
pub(super) struct Raw<'a>(pub &'a [u8]);

impl<'a> FromSql<'a> for Raw<'a> {
    fn from_sql(_: &Type, raw: &'a [u8]) -> Result<Self, Cause> {
        Ok(Self(raw))
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}

fn decode(raw: &BinaryArray, own: &Type) -> Result<ArrayRef, Cause> {
    fn each<'a, T: FromSql<'a>>(raw: &'a BinaryArray, own: &Type) -> Result<Vec<Option<T>>, Cause> {
        raw.iter().map(|value| value.map(|value| T::from_sql(own, value)).transpose()).collect()
    }
    fn integers<'a, T: FromSql<'a> + Into<i64>>(
        raw: &'a BinaryArray,
        own: &Type,
    ) -> Result<Int64Array, Cause> {
        Ok(each::<T>(raw, own)?.into_iter().map(|value| value.map(Into::into)).collect())
    }
    let since_1970 = |values: Int64Array, ends: [i64; 2], epoch: i64| {
        let shift = |value: i64| value.checked_add(epoch).filter(|_| !ends.contains(&value));
        values.try_unary::<_, arrow::datatypes::Int64Type, _>(|value| {
            shift(value).ok_or("it has an infinite date or time")
        })
    };
    Ok(match *own {
        Type::BOOL => Arc::new(BooleanArray::from(each::<bool>(raw, own)?)),
        Type::INT2 => Arc::new(integers::<i16>(raw, own)?),
        Type::INT4 => Arc::new(integers::<i32>(raw, own)?),
        Type::INT8 | Type::TIME => Arc::new(integers::<i64>(raw, own)?),
        Type::FLOAT4 => Arc::new(arrow::array::Float32Array::from(each::<f32>(raw, own)?)),
        Type::FLOAT8 => Arc::new(Float64Array::from(each::<f64>(raw, own)?)),
        Type::DATE => Arc::new(since_1970(
            integers::<i32>(raw, own)?,
            [i32::MIN.into(), i32::MAX.into()],
            EPOCH_DAYS,
        )?),
        Type::TIMESTAMP | Type::TIMESTAMPTZ => Arc::new(since_1970(
            integers::<i64>(raw, own)?,
            [i64::MIN, i64::MAX],
            EPOCH_DAYS * 86_400_000_000,
        )?),
        Type::BYTEA => Arc::new(raw.clone()),
        _ => Arc::new(cast(raw, &DataType::Utf8)?.as_string::<i32>().clone()),
    })
}

/// The type for numbers with so many digits before the point and after it.
pub(super) fn numeric_type(whole: i64, scale: i64) -> DataType {
    match whole + scale {
        ..=38 => DataType::Decimal128(38, scale as i8),
        39..=76 => DataType::Decimal256(76, scale as i8),
        _ => DataType::Utf8,
    }
}

/// The values of a column that the server has as `own`.
pub(super) fn array_of(
    raw: &BinaryArray,
    own: &Type,
    wanted: &DataType,
) -> Result<ArrayRef, Cause> {
    let values = decode(raw, own)?;
    if let (DataType::Decimal128(_, scale) | DataType::Decimal256(_, scale), Some(texts)) =
        (wanted, values.as_string_opt::<i32>())
    {
        // The cast would round it.
        let fraction = |text: &str| text.split_once('.').map_or(0, |(_, digits)| digits.len());
        for text in texts.iter().flatten() {
            if text.ends_with(char::is_alphabetic) {
                return Err(format!("no decimal is {text}; cast it to float8 in a query").into());
            } else if fraction(text) > *scale as usize {
                return Err(format!("{text} is new, and not {wanted}; make the frame again").into());
            }
        }
    }
    Ok(cast(&values, wanted)?)
}
