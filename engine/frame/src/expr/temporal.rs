//! The parts of dates and times, and periods of a fixed length.

use std::sync::Arc;
use std::time::Duration;

use arrow::array::timezone::Tz;
use arrow::array::{ArrayRef, AsArray, Int64Array};
use arrow::compute::{DatePart, date_part};
use arrow::datatypes::{DataType, Int64Type, TimeUnit};
use arrow::error::ArrowError;
use chrono::{DateTime, Offset, TimeZone};
use shardframe_kernels::cast;

use super::typing::Signature;
use super::{Expr, Term, Unary};

#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub(super) enum Temporal {
    Part(#[serde(serialize_with = "super::as_text", deserialize_with = "part_of_text")] DatePart),
    Truncate(Duration),
}

/// The parts that the methods below ask for.
fn part_of_text<'de, D: serde::Deserializer<'de>>(from: D) -> Result<DatePart, D::Error> {
    use DatePart::*;
    let name: String = serde::Deserialize::deserialize(from)?;
    let parts = [Year, Quarter, Month, Day, DayOfWeekMonday0, DayOfYear, Hour, Minute, Second];
    let found = parts.into_iter().find(|part| part.to_string() == name);
    found.ok_or_else(|| serde::de::Error::custom(format!("{name} is no part of a date")))
}

methods! {
    Temporal;
    /// The year, as `Int32`. This and the other parts are those of the column's time zone.
    year() Temporal::Part(DatePart::Year);
    /// The quarter, from 1 to 4.
    quarter() Temporal::Part(DatePart::Quarter);
    /// The month, from 1 to 12.
    month() Temporal::Part(DatePart::Month);
    /// The day of the month.
    day() Temporal::Part(DatePart::Day);
    /// The day of the week, from 0 for Monday to 6.
    day_of_week() Temporal::Part(DatePart::DayOfWeekMonday0);
    /// The day of the year, from 1.
    day_of_year() Temporal::Part(DatePart::DayOfYear);
    /// The hour, from 0 to 23.
    hour() Temporal::Part(DatePart::Hour);
    /// The minute.
    minute() Temporal::Part(DatePart::Minute);
    /// The second.
    second() Temporal::Part(DatePart::Second);
    /// Rounds down to a multiple of `every` since 1970, on the clock of the column's time zone.
    truncate(every: Duration) Temporal::Truncate(every);
}

/// The time that one unit of a timestamp or a date stands for.
fn tick(data_type: &DataType) -> Option<Duration> {
    Some(match data_type {
        DataType::Date32 => Duration::from_secs(86_400),
        DataType::Timestamp(TimeUnit::Second, _) => Duration::from_secs(1),
        DataType::Timestamp(TimeUnit::Millisecond, _) | DataType::Date64 => {
            Duration::from_millis(1)
        }
        DataType::Timestamp(TimeUnit::Microsecond, _) => Duration::from_micros(1),
        DataType::Timestamp(TimeUnit::Nanosecond, _) => Duration::from_nanos(1),
        _ => return None,
    })
}

/// A duration in the units of a timestamp or a date, of which it must be a positive number.
pub(crate) fn ticks(duration: Duration, data_type: &DataType) -> Result<i64, ArrowError> {
    let refuse = |message| ArrowError::InvalidArgumentError(message);
    let tick =
        tick(data_type).ok_or_else(|| refuse(format!("{data_type} is not a date or a time")))?;
    let (nanos, unit) = (duration.as_nanos(), tick.as_nanos());
    let ticks = i64::try_from(nanos / unit).ok().filter(|&ticks| ticks > 0 && nanos % unit == 0);
    ticks.ok_or_else(|| {
        refuse(format!(
            "{duration:?} is not a positive multiple of {tick:?}, the unit of {data_type}"
        ))
    })
}

impl Temporal {
    pub fn signature(self, plain: &DataType) -> Option<Signature> {
        let output = if matches!(self, Self::Part(_)) { DataType::Int32 } else { plain.clone() };
        tick(plain).map(|_| Signature::new(plain.clone(), output))
    }

    pub fn check(self, plain: &DataType) -> Result<(), ArrowError> {
        if let Self::Truncate(every) = self { ticks(every, plain).map(drop) } else { Ok(()) }
    }

    pub fn evaluate(self, input: &ArrayRef) -> Result<ArrayRef, ArrowError> {
        let every = match self {
            Self::Part(part) => return part_of(input, part),
            Self::Truncate(every) => ticks(every, input.data_type())?,
        };
        let out_of_range = || {
            let own = input.data_type();
            ArrowError::ComputeError(format!("a period starts or ends outside the range of {own}"))
        };
        let floor = |time: i64| time.checked_sub(time.rem_euclid(every));
        let times = cast(input, &DataType::Int64)?;
        let times = times.as_primitive::<Int64Type>();
        let floored: Int64Array = match input.data_type() {
            DataType::Timestamp(_, Some(zone)) => {
                let (zone, second) =
                    (zone.parse::<Tz>()?, ticks(Duration::from_secs(1), input.data_type())?);
                let offset = |time: i64| {
                    let utc =
                        DateTime::from_timestamp(time.div_euclid(second), 0).unwrap_or_default();
                    i64::from(
                        zone.offset_from_utc_datetime(&utc.naive_utc()).fix().local_minus_utc(),
                    ) * second
                };
                let start = |time: i64| {
                    // The clocks may have changed between the start of the period and the time.
                    let local = floor(time.checked_add(offset(time))?)?;
                    Some(local.checked_sub(offset(local.checked_sub(offset(time))?))?.min(time))
                };
                times.try_unary(|time| start(time).ok_or_else(out_of_range))?
            }
            _ => times.try_unary(|time| floor(time).ok_or_else(out_of_range))?,
        };
        Ok(Arc::new(floored))
    }
}

/// Arrow gives null for a time beyond its calendar.
fn part_of(times: &ArrayRef, part: DatePart) -> Result<ArrayRef, ArrowError> {
    let parts = date_part(times, part)?;
    if parts.null_count() > times.null_count() {
        let message = format!("a time is over 262,000 years away, so its {part} is not known");
        return Err(ArrowError::ComputeError(message));
    }
    Ok(parts)
}
