//! Turns text into values of a type, exactly or not at all. CSV and JSON share it.

mod number;
mod time;

use std::borrow::Cow;
use std::fmt::LowerExp;
use std::sync::Arc;

use arrow::array::timezone::Tz;
use arrow::array::{
    Array, ArrayRef, BooleanArray, Decimal256Array, Float32Array, Float64Array, Int32Array,
    Int64Array, NullArray, StringArray, UInt64Array, new_null_array,
};
use arrow::compute::kernels::cast_utils::{string_to_datetime, string_to_time_nanoseconds};
use arrow::compute::kernels::zip::zip;
use arrow::compute::{cast, concat, is_not_null};
use arrow::datatypes::{DataType, Date32Type, TimeUnit};
use arrow::error::ArrowError;
use chrono::{NaiveDateTime, NaiveTime, Offset, TimeZone};
use shardframe_kernels::{Error, convert};

pub(crate) use number::{Amount, Digits, Marks, NumberRange, is_ambiguous, non_finite};
pub(crate) use time::{Moment, Spelling};

/// The digits of the largest 64-bit integer.
const INTEGER_DIGITS: u8 = 20;

/// The length of a date such as `20240131`.
pub(crate) const COMPACT_DATE_LEN: usize = 8;

const LARGEST_FLOAT16: f32 = 65_504.0;

/// Values are converted this many at a time in the search for those that do not fit.
const SEARCHED_AT_ONCE: usize = 256;

/// How the values of a column are written.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub(crate) struct Notation {
    pub marks: Marks,
    pub day_first: Option<bool>,
    pub date_format: Option<String>,
    /// If numbers may be [`Amount`]s, the unit that they may have.
    pub unit: Option<String>,
    /// The type comes from a sample, so a value must be one that would have suggested it.
    pub is_guessed: bool,
}

impl Notation {
    /// As programs write, for a type that is given.
    pub fn plain(day_first: Option<bool>) -> Self {
        Self {
            marks: Marks::PointOnly,
            day_first,
            date_format: None,
            unit: None,
            is_guessed: false,
        }
    }

    fn to_plain<'a>(&self, text: &'a [u8]) -> Option<Cow<'a, [u8]>> {
        let plain = self.marks.to_plain(text);
        let Some(unit) = &self.unit else { return plain };
        plain.filter(|plain| Digits::of(plain).is_some()).or_else(|| {
            let amount = Amount::of(text).filter(|a| a.unit.is_empty() || a.unit == unit)?;
            Some(self.marks.to_plain(&amount.signed())?.into_owned().into())
        })
    }

    fn digits<'a>(&self, plain: &'a [u8]) -> Option<Digits<'a>> {
        Digits::of(plain).filter(|digits| !(self.is_guessed && digits.is_code()))
    }

    /// `12.0` and `1e3` are integers too, if the type is given.
    pub fn integer<N: lexical_core::FromLexical + TryFrom<i128>>(&self, text: &[u8]) -> Option<N> {
        let plain = self.to_plain(text)?;
        let digits = self.digits(&plain)?;
        if let Ok(value) = lexical_core::parse(&plain) {
            return Some(value);
        }
        let value = digits.scaled(INTEGER_DIGITS, 0).filter(|_| !self.is_guessed)?;
        value.to_i128()?.try_into().ok()
    }

    /// If the type is given, a fraction is rounded to the nearest float. An integer never is, and
    /// a number that is too large is refused.
    pub fn float<N>(&self, text: &[u8]) -> Option<N>
    where
        N: lexical_core::FromLexical + Into<f64> + LowerExp,
    {
        if non_finite(text).is_some() {
            return lexical_core::parse(text).ok();
        }
        let plain = self.to_plain(text)?;
        let (digits, value): (_, N) = (self.digits(&plain)?, lexical_core::parse(&plain).ok()?);
        let fits = match self.is_guessed {
            true => digits.fits_float(value.into()),
            false if digits.is_integer() => {
                digits.is_integer_in(value.into()) || digits.are_those_of(&format!("{value:e}"))
            }
            false => true,
        };
        (fits && value.into().is_finite()).then_some(value)
    }

    pub fn moment(&self, text: &[u8]) -> Option<Moment> {
        if let Some(format) = &self.date_format {
            return Moment::in_format(text, format);
        }
        match Spelling::of(text) {
            Some(spelling) => spelling.read(self.day_first),
            None if self.is_guessed => None,
            None if text.len() == COMPACT_DATE_LEN => Moment::in_format(text, "%Y%m%d"),
            None => in_named_zone(text),
        }
    }

    /// The days since 1970. A time of day would be lost, so it is refused.
    fn days(&self, text: &[u8]) -> Option<i32> {
        let moment = self.moment(text)?;
        let is_midnight = moment.time.is_none_or(|time| time == NaiveTime::MIN);
        is_midnight.then(|| Date32Type::from_naive_date(moment.date))
    }

    /// Whether the text has an offset by which `to`, for lack of a zone, would shift it.
    pub fn needs_zone(&self, text: &[u8], to: &DataType) -> bool {
        matches!(to, DataType::Timestamp(_, None))
            && self.moment(text).is_some_and(|moment| moment.is_off_utc())
    }

    /// A time without an offset is one in `zone`, unless the clocks there skip or repeat it.
    fn timestamp(&self, text: &[u8], unit: TimeUnit, zone: Option<Tz>) -> Option<i64> {
        let moment = self.moment(text)?;
        if self.is_guessed && moment.offset.is_some() != zone.is_some() {
            return None;
        }
        let local = NaiveDateTime::new(moment.date, moment.time.unwrap_or(NaiveTime::MIN));
        let utc = match (moment.offset, zone) {
            (Some(_), None) if moment.is_off_utc() => return None,
            (Some(offset), _) => local.checked_sub_offset(offset)?.and_utc(),
            (None, Some(zone)) => zone.from_local_datetime(&local).single()?.to_utc(),
            (None, None) => local.and_utc(),
        };
        let seconds = i128::from(utc.timestamp());
        in_unit(seconds * 1_000_000_000 + i128::from(utc.timestamp_subsec_nanos()), unit)
    }

    /// Seconds as in `PT1.5S`, which is how they are written, or a count of `unit`.
    fn duration(&self, text: &[u8], unit: TimeUnit) -> Option<i64> {
        let (sign, unsigned) = text.strip_prefix(b"-").map_or((1, text), |rest| (-1, rest));
        match unsigned {
            b"P0D" => Some(0),
            [b'P', b'T', seconds @ .., b'S'] => {
                in_unit(sign * Digits::of(seconds)?.scaled(38, 9)?.to_i128()?, unit)
            }
            _ => self.integer(text),
        }
    }

    /// The values as `to`. One that does not fit becomes null, for [`misfits`] to find.
    pub fn parse(&self, texts: &StringArray, to: &DataType) -> Result<ArrayRef, ArrowError> {
        use DataType::*;
        let parsed: ArrayRef = match to {
            Dictionary(_, values) => self.parse(texts, values)?,
            Null => Arc::new(NullArray::new(texts.len())),
            Boolean if self.is_guessed => each::<BooleanArray, _>(texts, boolean),
            UInt64 => each::<UInt64Array, u64>(texts, |text| self.integer(text)),
            _ if to.is_integer() => each::<Int64Array, i64>(texts, |text| self.integer(text)),
            Float64 => each::<Float64Array, f64>(texts, |text| self.float(text)),
            Float32 => each::<Float32Array, f32>(texts, |text| self.float(text)),
            Float16 => {
                let fits = |value: &f32| !value.is_finite() || value.abs() <= LARGEST_FLOAT16;
                each::<Float32Array, f32>(texts, |text| self.float(text).filter(fits))
            }
            &(Decimal32(precision, scale)
            | Decimal64(precision, scale)
            | Decimal128(precision, scale)
            | Decimal256(precision, scale)) => {
                let scaled = |text: Option<&str>| {
                    self.digits(&self.to_plain(text?.as_bytes())?)?.scaled(precision, scale)
                };
                let values: Decimal256Array = texts.iter().map(scaled).collect();
                Arc::new(values.with_precision_and_scale(precision, scale)?)
            }
            Date32 => each::<Int32Array, _>(texts, |text| self.days(text)),
            Date64 => each::<Int64Array, _>(texts, |text| {
                self.timestamp(text, TimeUnit::Millisecond, None)
            }),
            Timestamp(unit, zone) => {
                let zone = zone.as_deref().map(str::parse).transpose()?;
                each::<Int64Array, _>(texts, |text| self.timestamp(text, *unit, zone))
            }
            Time32(unit) => {
                each::<Int32Array, i32>(texts, |text| time_of_day(text, *unit)?.try_into().ok())
            }
            Time64(unit) => each::<Int64Array, _>(texts, |text| time_of_day(text, *unit)),
            Duration(unit) => each::<Int64Array, _>(texts, |text| self.duration(text, *unit)),
            _ => Arc::new(texts.clone()),
        };
        if to.is_integer() || to.is_decimal() { narrowed(&parsed, to) } else { cast(&parsed, to) }
    }
}

/// Reads text as programs write it, and refuses a value that the type cannot hold. An integer in
/// place of a date or a time counts the type's units.
pub fn parse_exactly(texts: &StringArray, to: &DataType) -> Result<ArrayRef, ArrowError> {
    let notation = Notation::plain(None);
    let mut values = notation.parse(texts, to)?;
    if to.is_temporal() {
        let is_narrow = to.primitive_width() == Some(4);
        let count_type = if is_narrow { DataType::Int32 } else { DataType::Int64 };
        let counts = cast(&notation.parse(texts, &count_type)?, to)?;
        values = zip(&is_not_null(&counts)?, &counts, &values)?;
    }
    let Some(&row) = misfits(texts, &values).first() else { return Ok(values) };
    let text = shown(texts.value(row).as_bytes());
    Err(ArrowError::CastError(format!("{text} is not {to}; declare a type that holds it")))
}

/// Numbers in a narrower type, with null for each that the table of conversions refuses.
pub(crate) fn narrowed(numbers: &ArrayRef, to: &DataType) -> Result<ArrayRef, ArrowError> {
    let rows = numbers.len();
    match convert(numbers, to) {
        Ok(converted) => Ok(converted),
        Err(Error::Inexact { .. }) if rows == 1 => Ok(new_null_array(to, 1)),
        Err(Error::Inexact { .. }) => {
            let step = if rows > SEARCHED_AT_ONCE { SEARCHED_AT_ONCE } else { 1 };
            let mut pieces = Vec::new();
            for start in (0..rows).step_by(step) {
                pieces.push(narrowed(&numbers.slice(start, step.min(rows - start)), to)?);
            }
            concat(&Vec::from_iter(pieces.iter().map(AsRef::as_ref)))
        }
        Err(other) => Err(ArrowError::CastError(other.to_string())),
    }
}

fn each<A, T>(texts: &StringArray, parse: impl Fn(&[u8]) -> Option<T>) -> ArrayRef
where
    A: Array + FromIterator<Option<T>> + 'static,
{
    Arc::new(texts.iter().map(|text| parse(text?.as_bytes())).collect::<A>())
}

/// The rows that have a value in `before`, and none in `after`.
pub(crate) fn misfits(before: &dyn Array, after: &dyn Array) -> Vec<usize> {
    match after.logical_nulls() {
        Some(nulls) if nulls.null_count() > before.null_count() => {
            (0..before.len()).filter(|&row| nulls.is_null(row) && before.is_valid(row)).collect()
        }
        _ => Vec::new(),
    }
}

pub(crate) fn boolean(text: &[u8]) -> Option<bool> {
    let is_true = text.eq_ignore_ascii_case(b"true");
    (is_true || text.eq_ignore_ascii_case(b"false")).then_some(is_true)
}

/// A value in quotes and cut short, for a message.
pub(crate) fn shown(text: &[u8]) -> String {
    let start: String = String::from_utf8_lossy(text).chars().take(60).collect();
    format!("{start:?}")
}

/// As in `2024-03-31 12:00:00 Europe/Oslo`.
fn in_named_zone(text: &[u8]) -> Option<Moment> {
    let text = str::from_utf8(text).ok().filter(|text| text.contains('/'))?;
    let zone: Tz = text.rsplit(' ').next()?.parse().ok()?;
    let local = string_to_datetime(&zone, text).ok()?;
    let offset = Some(local.offset().fix());
    Some(Moment { date: local.date_naive(), time: Some(local.time()), offset })
}

fn time_of_day(text: &[u8], unit: TimeUnit) -> Option<i64> {
    match string_to_time_nanoseconds(str::from_utf8(text).ok()?) {
        Ok(nanoseconds) => in_unit(nanoseconds.into(), unit),
        Err(_) => lexical_core::parse(text).ok(),
    }
}

fn in_unit(nanoseconds: i128, unit: TimeUnit) -> Option<i64> {
    let size = match unit {
        TimeUnit::Second => 1_000_000_000,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1_000,
        TimeUnit::Nanosecond => 1,
    };
    (nanoseconds % size == 0).then(|| (nanoseconds / size).try_into().ok())?
}
