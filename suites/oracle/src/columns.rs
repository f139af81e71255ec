//! Takes columns apart into [`Value`]s, and builds them again for either engine.

use std::sync::Arc;

use polars::prelude::{self as pl, AnyValue, IntoSeries, NamedFrom, NewChunkedArray};
use shardframe::arrow::array::{
    Array, ArrayRef, AsArray, BinaryArray, BooleanArray, Decimal256Array, Float64Array, Int64Array,
    StringArray,
};
use shardframe::arrow::compute::{CastOptions, cast_with_options};
use shardframe::arrow::datatypes::DataType::{self, *};
use shardframe::arrow::datatypes::{Decimal256Type, Float64Type, Int64Type, TimeUnit};

use crate::value::{DAY, Decimal, Value, exact_range, plain, tick};

fn cast(array: &dyn Array, to: &DataType) -> ArrayRef {
    cast_with_options(array, to, &CastOptions { safe: false, ..Default::default() }).unwrap()
}

/// What is inside each value that is not null. All are of one variant.
macro_rules! contents {
    ($values:expr, $variant:ident($inner:ident) => $result:expr) => {
        $values.iter().map(|value| match value {
            Value::Null => None,
            Value::$variant($inner) => Some($result),
            other => panic!("{other:?} is no {}", stringify!($variant)),
        })
    };
}

fn collect<T>(cells: impl IntoIterator<Item = Option<T>>, make: impl Fn(T) -> Value) -> Vec<Value> {
    cells.into_iter().map(|cell| cell.map_or(Value::Null, &make)).collect()
}

/// The integer type in which Arrow stores a time.
fn stored(kind: &DataType) -> DataType {
    if kind.primitive_width() == Some(4) { Int32 } else { Int64 }
}

/// The values of an Arrow column that is not nested.
pub fn values_of(array: &dyn Array) -> Vec<Value> {
    let kind = plain(array.data_type());
    let array = cast(array, kind);
    match (kind, exact_range(kind), tick(kind)) {
        (_, Some((.., scale)), _) => {
            let wide = cast(&array, &Decimal256(76, scale as i8));
            let exact = |digits| Value::Exact(Decimal { digits, scale });
            collect(wide.as_primitive::<Decimal256Type>(), exact)
        }
        (_, _, Some(tick)) => {
            let ticks = cast(&cast(&array, &stored(kind)), &Int64);
            let time = |ticks| Value::Time(i128::from(ticks) * tick);
            collect(ticks.as_primitive::<Int64Type>(), time)
        }
        (Boolean, ..) => collect(array.as_boolean(), Value::Boolean),
        (Float32 | Float64, ..) => {
            collect(cast(&array, &Float64).as_primitive::<Float64Type>(), Value::Float)
        }
        (Utf8 | LargeUtf8 | Utf8View, ..) => {
            collect(cast(&array, &Utf8).as_string::<i32>(), |text| Value::Text(text.into()))
        }
        _ => collect(cast(&array, &Binary).as_binary::<i32>(), |own| Value::Bytes(own.into())),
    }
}

/// An Arrow column of values that its type holds.
pub fn array_of(values: &[Value], kind: &DataType) -> ArrayRef {
    let own = plain(kind);
    let array: ArrayRef = match (own, exact_range(own), tick(own)) {
        (_, Some((.., scale)), _) => {
            let digits = contents!(values, Exact(number) => number.digits_at(scale).unwrap());
            Arc::new(Decimal256Array::from_iter(digits).with_data_type(Decimal256(76, scale as i8)))
        }
        (_, _, Some(tick)) => {
            let ticks = contents!(values, Time(nanos) => i64::try_from(nanos / tick).unwrap());
            cast(&Int64Array::from_iter(ticks), &stored(own))
        }
        (Boolean, ..) => Arc::new(BooleanArray::from_iter(contents!(values, Boolean(v) => *v))),
        (Float32 | Float64, ..) => {
            Arc::new(Float64Array::from_iter(contents!(values, Float(v) => *v)))
        }
        (Utf8 | LargeUtf8 | Utf8View, ..) => {
            Arc::new(StringArray::from_iter(contents!(values, Text(v) => v)))
        }
        _ => Arc::new(BinaryArray::from_iter(contents!(values, Bytes(v) => v))),
    };
    cast(&cast(&array, own), kind)
}

/// polars has no seconds.
fn unit_of(unit: &TimeUnit) -> pl::TimeUnit {
    match unit {
        TimeUnit::Second | TimeUnit::Millisecond => pl::TimeUnit::Milliseconds,
        TimeUnit::Microsecond => pl::TimeUnit::Microseconds,
        TimeUnit::Nanosecond => pl::TimeUnit::Nanoseconds,
    }
}

fn nanos_of(unit: pl::TimeUnit) -> i128 {
    match unit {
        pl::TimeUnit::Milliseconds => 1_000_000,
        pl::TimeUnit::Microseconds => 1000,
        pl::TimeUnit::Nanoseconds => 1,
    }
}

/// A polars column of the nearest type. A time of day becomes a duration.
pub fn series_of(name: &str, values: &[Value], kind: &DataType) -> pl::Series {
    let kind = plain(kind);
    let ticks = |tick: i128| {
        let ticks = contents!(values, Time(nanos) => i64::try_from(nanos / tick).unwrap());
        pl::Series::new(name.into(), Vec::from_iter(ticks))
    };
    let digits = || {
        let scale = exact_range(kind).unwrap().2;
        let digits = contents!(values, Exact(v) => v.digits_at(scale).unwrap().to_i128().unwrap());
        pl::Int128Chunked::from_iter_options(name.into(), digits)
    };
    let integers = |to| digits().into_series().strict_cast(&to).unwrap();
    let floats = || pl::Series::new(name.into(), Vec::from_iter(contents!(values, Float(v) => *v)));
    match kind {
        Int8 => integers(pl::DataType::Int8),
        Int16 => integers(pl::DataType::Int16),
        Int32 => integers(pl::DataType::Int32),
        Int64 => integers(pl::DataType::Int64),
        UInt8 => integers(pl::DataType::UInt8),
        UInt16 => integers(pl::DataType::UInt16),
        UInt32 => integers(pl::DataType::UInt32),
        UInt64 => integers(pl::DataType::UInt64),
        Decimal32(_, scale) | Decimal64(_, scale) | Decimal128(_, scale) | Decimal256(_, scale) => {
            digits().into_decimal(38, *scale as usize).unwrap().into_series()
        }
        Float32 => floats().cast(&pl::DataType::Float32).unwrap(),
        Float64 => floats(),
        Date32 => ticks(DAY).cast(&pl::DataType::Int32).unwrap().into_date(),
        Date64 => ticks(1_000_000).into_datetime(pl::TimeUnit::Milliseconds, None),
        Timestamp(unit, zone) => {
            let zone = pl::TimeZone::opt_try_new(zone.as_deref()).unwrap();
            ticks(nanos_of(unit_of(unit))).into_datetime(unit_of(unit), zone)
        }
        Duration(unit) | Time32(unit) | Time64(unit) => {
            ticks(nanos_of(unit_of(unit))).into_duration(unit_of(unit))
        }
        Boolean => {
            pl::Series::new(name.into(), Vec::from_iter(contents!(values, Boolean(v) => *v)))
        }
        Utf8 | LargeUtf8 | Utf8View => {
            pl::Series::new(name.into(), Vec::from_iter(contents!(values, Text(v) => v.as_str())))
        }
        _ => {
            let bytes = contents!(values, Bytes(v) => v.as_slice());
            pl::BinaryChunked::from_iter_options(name.into(), bytes).into_series()
        }
    }
}

/// The values of a polars column.
pub fn values_of_polars(column: &pl::Column) -> Vec<Value> {
    let value = |row| match column.get(row).unwrap() {
        AnyValue::Null => Value::Null,
        AnyValue::Boolean(value) => Value::Boolean(value),
        AnyValue::String(text) => Value::Text(text.into()),
        AnyValue::Binary(bytes) => Value::Bytes(bytes.into()),
        AnyValue::Float32(number) => Value::Float(number.into()),
        AnyValue::Float64(number) => Value::Float(number),
        AnyValue::Decimal(digits, _, scale) => Value::exact(digits, scale as u32),
        AnyValue::Date(days) => Value::Time(i128::from(days) * DAY),
        AnyValue::Datetime(ticks, unit, _)
        | AnyValue::DatetimeOwned(ticks, unit, _)
        | AnyValue::Duration(ticks, unit) => Value::Time(i128::from(ticks) * nanos_of(unit)),
        AnyValue::StringOwned(text) => Value::Text(text.to_string()),
        AnyValue::BinaryOwned(bytes) => Value::Bytes(bytes),
        integer => Value::exact(integer.extract().unwrap(), 0),
    };
    (0..column.len()).map(value).collect()
}
