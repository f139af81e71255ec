use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use arrow::array::{
    ArrayRef, BooleanArray, Float64Array, Int64Array, NullArray, StringArray, UInt64Array,
};
use arrow::array::{
    Date32Array, DurationMicrosecondArray, DurationMillisecondArray, DurationNanosecondArray,
    TimestampMicrosecondArray,
};
use arrow::datatypes::{DataType, Date32Type};
use chrono::{NaiveDate, NaiveDateTime};
use serde::Serialize;
use shardframe_kernels::{cast, is_text};

/// A constant in an expression: a number, a `bool`, a string, a date, a time (to the
/// microsecond), a duration, or `None` of one of those.
#[derive(Clone, Debug, Serialize)]
pub struct Literal(Constant);

#[derive(Clone, Debug, Serialize)]
enum Constant {
    Null,
    Boolean(bool),
    Signed(i64),
    Unsigned(u64),
    /// As text, because JSON has no NaN or infinity.
    Float(#[serde(serialize_with = "super::as_text")] f64),
    Text(String),
    Date(#[serde(serialize_with = "super::as_text")] NaiveDate),
    Time(#[serde(serialize_with = "super::as_text")] NaiveDateTime),
    Duration(Duration),
}

impl Literal {
    pub(crate) fn to_array(&self) -> ArrayRef {
        match &self.0 {
            Constant::Null => Arc::new(NullArray::new(1)),
            Constant::Boolean(value) => Arc::new(BooleanArray::from(vec![*value])),
            Constant::Signed(value) => Arc::new(Int64Array::from(vec![*value])),
            Constant::Unsigned(value) => Arc::new(UInt64Array::from(vec![*value])),
            Constant::Float(value) => Arc::new(Float64Array::from(vec![*value])),
            Constant::Text(value) => Arc::new(StringArray::from(vec![value.as_str()])),
            Constant::Date(date) => {
                Arc::new(Date32Array::from(vec![Date32Type::from_naive_date(*date)]))
            }
            Constant::Time(time) => {
                Arc::new(TimestampMicrosecondArray::from(vec![time.and_utc().timestamp_micros()]))
            }
            // In the coarsest unit that holds it, so that adding it keeps a column's own.
            Constant::Duration(duration) => {
                let count = |count: u128| vec![i64::try_from(count).unwrap_or(i64::MAX)];
                match duration.as_nanos() {
                    n if n % 1_000_000 == 0 => {
                        Arc::new(DurationMillisecondArray::from(count(n / 1_000_000)))
                    }
                    n if n % 1000 == 0 => Arc::new(DurationMicrosecondArray::from(count(n / 1000))),
                    n => Arc::new(DurationNanosecondArray::from(count(n))),
                }
            }
        }
    }

    /// As one value of a plain type, if that is of its kind and holds it. Text is read as a time.
    pub(crate) fn to_type(&self, to: &DataType) -> Option<ArrayRef> {
        exactly_as(&self.to_array(), to)
    }
}

pub(super) fn exactly_as(value: &ArrayRef, to: &DataType) -> Option<ArrayRef> {
    let own = value.data_type();
    let is_duration = |data_type: &DataType| matches!(data_type, DataType::Duration(_));
    let (is_of_kind, may_round) = match own {
        DataType::Null => return Some(arrow::array::new_null_array(to, 1)),
        DataType::Utf8 => (is_text(to) || to.is_temporal(), true),
        _ if own.is_numeric() => (to.is_numeric(), to.is_floating()),
        _ if own.is_temporal() => (to.is_temporal() && is_duration(own) == is_duration(to), false),
        _ => (own == to, false),
    };
    // A time without a zone is one on the column's clock.
    let zoneless = match to {
        DataType::Timestamp(unit, Some(_)) if !may_round => DataType::Timestamp(*unit, None),
        other => other.clone(),
    };
    let converted = cast(value, &zoneless).ok().filter(|_| is_of_kind)?;
    (may_round || *cast(&converted, own).ok()? == **value).then(|| cast(&converted, to).ok())?
}

impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Constant::Null => write!(f, "null"),
            Constant::Boolean(value) => write!(f, "{value}"),
            Constant::Signed(value) => write!(f, "{value}"),
            Constant::Unsigned(value) => write!(f, "{value}u64"),
            Constant::Float(value) => write!(f, "{value:?}"),
            Constant::Text(value) => write!(f, "{value:?}"),
            Constant::Date(value) => write!(f, "{value}"),
            Constant::Time(value) => write!(f, "{value:?}"),
            Constant::Duration(value) => write!(f, "{value:?}"),
        }
    }
}

macro_rules! conversions {
    ($($variant:ident: $($from:ty),*;)*) => {$($(
        impl From<$from> for Literal {
            fn from(value: $from) -> Self {
                Self(Constant::$variant(value.into()))
            }
        }
    )*)*};
}

conversions! {
    Boolean: bool;
    Signed: i8, i16, i32, i64, u8, u16, u32;
    Unsigned: u64;
    Float: f32, f64;
    Text: &str, String;
    Date: NaiveDate;
    Time: NaiveDateTime;
    Duration: Duration;
}

impl<T: Into<Self>> From<Option<T>> for Literal {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self(Constant::Null), Into::into)
    }
}
