use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use arrow::array::{
    ArrayRef, BooleanArray, Date32Array, Float64Array, Int64Array, NullArray, StringArray,
    UInt64Array,
};
use arrow::datatypes::{DataType, Date32Type, TimeUnit};
use chrono::{NaiveDate, NaiveDateTime};
use serde::Serialize;
use shardframe_kernels::{cast, convert};

use super::coerce::adapted;
use crate::{Error, Result};

/// A constant in an expression: a number, a `bool`, a string, a date, a time, a duration, or
/// `None` of one of those.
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
    pub(crate) fn to_array(&self) -> Result<ArrayRef> {
        Ok(match &self.0 {
            Constant::Null => Arc::new(NullArray::new(1)),
            Constant::Boolean(value) => Arc::new(BooleanArray::from(vec![*value])),
            Constant::Signed(value) => Arc::new(Int64Array::from(vec![*value])),
            Constant::Unsigned(value) => Arc::new(UInt64Array::from(vec![*value])),
            Constant::Float(value) => Arc::new(Float64Array::from(vec![*value])),
            Constant::Text(value) => Arc::new(StringArray::from(vec![value.as_str()])),
            Constant::Date(date) => {
                Arc::new(Date32Array::from(vec![Date32Type::from_naive_date(*date)]))
            }
            Constant::Time(time) => timestamp_of(*time, None)?,
            // In the coarsest unit that holds it, so that adding it keeps a column's own.
            Constant::Duration(duration) => {
                let (count, unit) = match duration.as_nanos() {
                    n if n % 1_000_000 == 0 => (n / 1_000_000, TimeUnit::Millisecond),
                    n if n % 1000 == 0 => (n / 1000, TimeUnit::Microsecond),
                    n => (n, TimeUnit::Nanosecond),
                };
                counted(count.try_into().ok(), &DataType::Duration(unit), self)?
            }
        })
    }

    /// As one value of a plain type, if that is of its kind and holds it. Text is read as a time.
    pub(crate) fn to_type(&self, to: &DataType) -> Result<Option<ArrayRef>> {
        Ok(convert(&adapted(&self.to_array()?, to)?, to).ok())
    }
}

/// In microseconds, unless it is finer.
pub(super) fn timestamp_of(time: NaiveDateTime, zone: Option<Arc<str>>) -> Result<ArrayRef> {
    let (count, unit) = match time.and_utc() {
        utc if utc.timestamp_subsec_nanos().is_multiple_of(1000) => {
            (Some(utc.timestamp_micros()), TimeUnit::Microsecond)
        }
        utc => (utc.timestamp_nanos_opt(), TimeUnit::Nanosecond),
    };
    counted(count, &DataType::Timestamp(unit, zone), &time)
}

fn counted(count: Option<i64>, to: &DataType, value: &dyn fmt::Display) -> Result<ArrayRef> {
    let count = count.ok_or_else(|| Error::InvalidArgument(format!("{to} cannot hold {value}")))?;
    Ok(cast(&Int64Array::from(vec![count]), to)?)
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
