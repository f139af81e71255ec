//! Gives a literal the type of the values that it meets, where that loses nothing.
//!
//! A literal that is finer than its column keeps a type of its own. The two then meet as two
//! columns would, so noon on a day comes after that day's date.

use std::sync::Arc;

use arrow::array::timezone::Tz;
use arrow::array::{ArrayRef, AsArray};
use arrow::compute::kernels::cast_utils::string_to_datetime;
use arrow::datatypes::{DataType, Float64Type, TimeUnit, TimestampSecondType};
use chrono::{FixedOffset, LocalResult, NaiveDateTime, TimeZone, Utc};
use shardframe_kernels::{cast, convert, decimal_type_of};

use super::literal::timestamp_of;
use crate::{Error, Result};

/// The literal `value` as type `other` if that holds it, and else in a type that can meet it.
pub(super) fn adapted(value: &ArrayRef, other: &DataType) -> Result<ArrayRef> {
    let value = match (value.data_type(), other) {
        (DataType::Utf8, _) if other.is_temporal() => parsed(value, other)?,
        (DataType::Date32 | DataType::Timestamp(_, None), DataType::Timestamp(_, Some(zone))) => {
            on_clock(value, zone)?
        }
        // A float keeps the result a float, even if it is whole.
        (DataType::Float64, _) if other.is_integer() => return Ok(value.clone()),
        (_, _) if other.is_decimal() => as_narrow_decimal(value),
        _ => value.clone(),
    };
    Ok(convert(&value, other).unwrap_or(value))
}

/// A number as the decimal that was written, so that `price * 1.1` is exact.
pub(super) fn as_narrow_decimal(value: &ArrayRef) -> ArrayRef {
    let float = value.as_primitive_opt::<Float64Type>().map(|floats| floats.value(0));
    let decimal = float.and_then(decimal_type_of).and_then(|to| convert(value, &to).ok());
    decimal.unwrap_or_else(|| value.clone())
}

/// Reads text as a value of the kind of `like`, with all the digits that it has.
fn parsed(value: &ArrayRef, like: &DataType) -> Result<ArrayRef> {
    let text = value.as_string::<i32>().value(0);
    let refuse = |cause: &str| Error::InvalidArgument(format!("{text:?} {cause}"));
    let fraction = text.split_once('.').map_or("", |(_, rest)| rest);
    if fraction.bytes().take_while(u8::is_ascii_digit).skip(9).any(|digit| digit != b'0') {
        return Err(refuse("is finer than a nanosecond"));
    }
    let zone = match like {
        DataType::Timestamp(_, zone) => zone.as_ref(),
        DataType::Date32 | DataType::Date64 => None,
        DataType::Time32(_) | DataType::Time64(_) => {
            return cast(value, &DataType::Time64(TimeUnit::Nanosecond))
                .map_err(|_| refuse("is not a valid time of day; write one such as \"12:00:00\""));
        }
        _ => return Ok(cast(value, like).unwrap_or_else(|_| value.clone())),
    };
    let invalid = |_| {
        refuse(
            "is not a valid date or time; write a day that the calendar has, as in \
             \"2024-03-31\" or \"2024-03-31 12:00:00\"",
        )
    };
    let local = if text.len() <= "2024-03-31".len() || text.starts_with(['+', '-']) {
        cast(value, &DataType::Date32).map_err(invalid)?
    } else {
        let time = string_to_datetime(&Utc, text).map_err(invalid)?;
        let elsewhere = FixedOffset::east_opt(3600).expect("an hour is a valid offset");
        let has_offset = string_to_datetime(&elsewhere, text).is_ok_and(|other| other == time);
        if has_offset && zone.is_some() {
            return timestamp_of(time.naive_utc(), zone.cloned());
        }
        let written = text.get(.."2024-03-31 12:00:00".len()).unwrap_or(text);
        let written = string_to_datetime(&Utc, written).map(|clock| clock.timestamp());
        if has_offset && written.ok() != Some(time.timestamp()) {
            return Err(refuse(&format!(
                "has an offset, but {like} has no time zone; leave it out, or cast to a zone"
            )));
        }
        timestamp_of(time.naive_utc(), None)?
    };
    zone.map_or(Ok(local.clone()), |zone| on_clock(&local, zone))
}

/// The instant at which the clocks of a zone show a date or a time.
fn on_clock(local: &ArrayRef, name: &Arc<str>) -> Result<ArrayRef> {
    let unit = match local.data_type() {
        DataType::Timestamp(unit, _) => *unit,
        // A day starts once, even where the clocks change at midnight.
        _ => return Ok(cast(local, &DataType::Timestamp(TimeUnit::Second, Some(name.clone())))?),
    };
    let shown = cast(local, &DataType::Timestamp(TimeUnit::Second, None))?;
    let shown: NaiveDateTime =
        shown.as_primitive::<TimestampSecondType>().value_as_datetime(0).unwrap_or_default();
    let how_often = match name.parse::<Tz>()?.from_local_datetime(&shown) {
        LocalResult::Single(_) => {
            return Ok(cast(local, &DataType::Timestamp(unit, Some(name.clone())))?);
        }
        LocalResult::Ambiguous(..) => "twice",
        LocalResult::None => "at no time",
    };
    Err(Error::InvalidArgument(format!(
        "the clocks of {name} show {shown} {how_often}; give it as text with an offset, \
         as in \"{shown}+01:00\""
    )))
}
