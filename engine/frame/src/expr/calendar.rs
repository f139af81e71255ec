//! Times as people write them: formats, calendar months and time zones.

use std::fmt::Write as _;
use std::sync::Arc;

use arrow::array::timezone::Tz;
use arrow::array::{ArrayRef, AsArray, Float64Array, Int64Array, StringViewBuilder};
use arrow::datatypes::{DataType, Int64Type, TimeUnit};
use arrow::error::ArrowError;
use chrono::format::{Fixed, Item, Parsed, StrftimeItems};
use chrono::{
    DateTime, Datelike, LocalResult, Months, NaiveDate, NaiveDateTime, NaiveTime, TimeZone,
};
use shardframe_kernels::{cast, is_text};

use super::typing::Signature;
use super::{Expr, Term, Unary};

type Result<T> = std::result::Result<T, ArrowError>;

const NANOS: i128 = 1_000_000_000;
const UTC: &str = "UTC";

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub(super) enum Calendar {
    ToDate(String),
    ToDatetime(String),
    Strftime(String),
    AddMonths(i32),
    MonthStart,
    ConvertTimeZone(String),
    ReplaceTimeZone(Option<String>),
    TotalSeconds,
}

methods! {
    Calendar;
    /// Reads text as a date, by a format such as `%d.%m.%Y`. Text that does not fit is an error.
    to_date(format: &str) Calendar::ToDate(format.to_owned());
    /// The same for a time, in microseconds. If the format has an offset, as `%z`, the result is in UTC.
    to_datetime(format: &str) Calendar::ToDatetime(format.to_owned());
    /// Writes a date or a time by a format, on the clock of its time zone.
    strftime(format: &str) Calendar::Strftime(format.to_owned());
    /// So many calendar months later, or earlier. A day that the month lacks becomes its last.
    add_months(months: i32) Calendar::AddMonths(months);
    /// The start of the first day of its month.
    month_start() Calendar::MonthStart;
    /// The same instants, on the clock of another zone, such as `Europe/Oslo`.
    convert_time_zone(zone: &str) Calendar::ConvertTimeZone(zone.to_owned());
    /// What its clock shows, as a time of this zone or of none. A time that the zone has twice or never is an error.
    replace_time_zone(zone: Option<&str>) Calendar::ReplaceTimeZone(zone.map(String::from));
    /// A duration in seconds, as `Float64`.
    total_seconds() Calendar::TotalSeconds;
}

impl Calendar {
    /// What it takes, for a message.
    pub fn operand(&self) -> &'static str {
        match self {
            Self::ToDate(_) | Self::ToDatetime(_) => "text",
            Self::Strftime(_) | Self::AddMonths(_) | Self::MonthStart => "a date or a time",
            Self::ConvertTimeZone(_) => "a time with a zone, which `replace_time_zone` gives it",
            Self::ReplaceTimeZone(_) => "a time",
            Self::TotalSeconds => "a duration",
        }
    }

    pub fn signature(&self, plain: &DataType) -> Option<Signature> {
        use DataType::{Date32, Date64, Duration, Float64, Timestamp, Utf8View};
        let output = match (self, plain) {
            (Self::ToDate(_), _) if is_text(plain) => Date32,
            (Self::ToDatetime(format), _) if is_text(plain) => {
                Timestamp(TimeUnit::Microsecond, has_offset(format).then(|| UTC.into()))
            }
            (Self::Strftime(_), Date32 | Date64 | Timestamp(..)) => Utf8View,
            (Self::AddMonths(_) | Self::MonthStart, Date32 | Date64 | Timestamp(..)) => {
                plain.clone()
            }
            (Self::ConvertTimeZone(zone), Timestamp(unit, Some(_))) => {
                Timestamp(*unit, Some(zone.as_str().into()))
            }
            (Self::ReplaceTimeZone(zone), Timestamp(unit, _)) => {
                Timestamp(*unit, zone.as_deref().map(Into::into))
            }
            (Self::TotalSeconds, Duration(_)) => Float64,
            _ => return None,
        };
        Some(Signature::new(if is_text(plain) { Utf8View } else { plain.clone() }, output))
    }

    pub fn check(&self, plain: &DataType) -> Result<()> {
        match self {
            // chrono would skip the name, and the time would lose its zone.
            Self::ToDatetime(format)
                if !has_offset(format)
                    && items(format)?.contains(&Item::Fixed(Fixed::TimezoneName)) =>
            {
                let problem =
                    "%Z cannot be read, since a name such as CST stands for several zones";
                let fix = "spell it out in the format, and call `replace_time_zone`";
                Err(ArrowError::InvalidArgumentError(format!("{problem}; {fix}")))
            }
            Self::ToDate(format) | Self::ToDatetime(format) => items(format).map(drop),
            Self::Strftime(format) => {
                Clock::of(plain)?.write(0, &items(format)?, &mut String::new())
            }
            Self::ConvertTimeZone(zone) | Self::ReplaceTimeZone(Some(zone)) => {
                zone.parse::<Tz>().map(drop)
            }
            _ => Ok(()),
        }
    }

    /// A result that is a time comes as the count of its unit.
    pub fn evaluate(&self, input: &ArrayRef) -> Result<ArrayRef> {
        let output = self.signature(input.data_type()).expect("it was checked").output;
        if let Self::ToDate(format) | Self::ToDatetime(format) = self {
            let (items, clock) = (items(format)?, Clock::of(&output)?);
            let read = |text| {
                let problem = |cause: &str| format!("{text:?} does not fit {format:?}: {cause}");
                clock.read(text, &items).map_err(|cause| ArrowError::ParseError(problem(&cause)))
            };
            let counts = input.as_string_view().iter().map(|text| text.map(read).transpose());
            return Ok(Arc::new(counts.collect::<Result<Int64Array>>()?));
        }
        let (counts, clock) = (cast(input, &DataType::Int64)?, Clock::of(input.data_type())?);
        let times = counts.as_primitive::<Int64Type>();
        let moved = |change: &dyn Fn(NaiveDateTime) -> Option<NaiveDateTime>| -> Result<ArrayRef> {
            let to = Clock::of(&output)?;
            let each = |count| {
                let (shown, is_start) = (clock.shown(count)?, matches!(self, Self::MonthStart));
                match change(shown).ok_or_else(out_of_range)? {
                    same if same == shown && output == *input.data_type() => Ok(count),
                    other => to.count(other, is_start),
                }
            };
            Ok(Arc::new(times.try_unary::<_, Int64Type, _>(each)?))
        };
        match self {
            Self::Strftime(format) => {
                let (items, mut text, mut texts) =
                    (items(format)?, String::new(), StringViewBuilder::new());
                for count in times {
                    text.clear();
                    count.map(|count| clock.write(count, &items, &mut text)).transpose()?;
                    texts.append_option(count.map(|_| &text));
                }
                Ok(Arc::new(texts.finish()))
            }
            Self::AddMonths(months) => moved(&|time| match *months < 0 {
                true => time.checked_sub_months(Months::new(months.unsigned_abs())),
                false => time.checked_add_months(Months::new(months.unsigned_abs())),
            }),
            Self::MonthStart => moved(&|time| Some(time.date().with_day(1)?.into())),
            Self::ReplaceTimeZone(_) => moved(&Some),
            Self::TotalSeconds => {
                let per_second = (NANOS / clock.tick_nanos) as f64;
                let seconds: Float64Array = times.unary(|count| count as f64 / per_second);
                Ok(Arc::new(seconds))
            }
            Self::ConvertTimeZone(_) | Self::ToDate(_) | Self::ToDatetime(_) => Ok(counts.clone()),
        }
    }
}

fn items(format: &str) -> Result<Vec<Item<'_>>> {
    let invalid =
        |_| ArrowError::InvalidArgumentError(format!("{format:?} is no format of a time"));
    StrftimeItems::new(format).parse().map_err(invalid)
}

fn has_offset(format: &str) -> bool {
    use Fixed::*;
    let is_offset = |item: Item<'_>| {
        matches!(
            item,
            Item::Fixed(
                TimezoneOffset | TimezoneOffsetZ | TimezoneOffsetColon | TimezoneOffsetColonZ
            ) | Item::Fixed(
                TimezoneOffsetDoubleColon | TimezoneOffsetTripleColon | RFC2822 | RFC3339
            )
        )
    };
    // chrono has no public name for the last.
    StrftimeItems::new(format).any(is_offset) || format.contains("%#z")
}

fn out_of_range() -> ArrowError {
    ArrowError::ComputeError(
        "a time is outside the range of its type, or of the calendar".to_owned(),
    )
}

/// How a type's counts stand for what a clock shows.
struct Clock {
    tick_nanos: i128,
    zone: Option<(Tz, Arc<str>)>,
    is_date: bool,
}

impl Clock {
    fn of(data_type: &DataType) -> Result<Self> {
        let (unit, zone) = match data_type {
            DataType::Timestamp(unit, zone) => (Some(*unit), zone.clone()),
            DataType::Duration(unit) => (Some(*unit), None),
            DataType::Date64 => (Some(TimeUnit::Millisecond), None),
            _ => (None, None),
        };
        let tick_nanos = match unit {
            None => 86_400 * NANOS,
            Some(TimeUnit::Second) => NANOS,
            Some(TimeUnit::Millisecond) => 1_000_000,
            Some(TimeUnit::Microsecond) => 1000,
            Some(TimeUnit::Nanosecond) => 1,
        };
        let zone = zone.map(|name| name.parse().map(|zone| (zone, name))).transpose()?;
        Ok(Self { tick_nanos, zone, is_date: unit.is_none() })
    }

    fn utc(&self, count: i64) -> Result<NaiveDateTime> {
        let nanos = i128::from(count) * self.tick_nanos;
        let seconds = i64::try_from(nanos.div_euclid(NANOS)).ok();
        let time =
            seconds.and_then(|it| DateTime::from_timestamp(it, nanos.rem_euclid(NANOS) as u32));
        // A zone's offset must not take it past the calendar's ends.
        let is_inside =
            |time: &NaiveDateTime| time.date() > NaiveDate::MIN && time.date() < NaiveDate::MAX;
        time.map(|time| time.naive_utc()).filter(is_inside).ok_or_else(out_of_range)
    }

    fn shown(&self, count: i64) -> Result<NaiveDateTime> {
        let utc = self.utc(count)?;
        Ok(self.zone.as_ref().map_or(utc, |(zone, _)| zone.from_utc_datetime(&utc).naive_local()))
    }

    /// A day starts once, even where the clocks change at midnight.
    fn count(&self, shown: NaiveDateTime, starts_a_day: bool) -> Result<i64> {
        let Some((zone, name)) = &self.zone else { return self.count_of_utc(shown) };
        let how_often = match zone.from_local_datetime(&shown) {
            LocalResult::Single(time) => return self.count_of_utc(time.naive_utc()),
            LocalResult::Ambiguous(first, _) if starts_a_day => {
                return self.count_of_utc(first.naive_utc());
            }
            LocalResult::None if starts_a_day => {
                let later = shown.checked_add_signed(chrono::TimeDelta::minutes(15));
                return self.count(later.ok_or_else(out_of_range)?, true);
            }
            LocalResult::Ambiguous(..) => "twice",
            LocalResult::None => "at no time",
        };
        Err(ArrowError::ComputeError(format!("the clocks of {name} show {shown} {how_often}")))
    }

    fn count_of_utc(&self, time: NaiveDateTime) -> Result<i64> {
        let time = time.and_utc();
        let nanos =
            i128::from(time.timestamp()) * NANOS + i128::from(time.timestamp_subsec_nanos());
        if nanos % self.tick_nanos != 0 {
            return Err(ArrowError::ComputeError("it is finer than a microsecond".to_owned()));
        }
        i64::try_from(nanos / self.tick_nanos).map_err(|_| out_of_range())
    }

    fn write(&self, count: i64, items: &[Item<'_>], text: &mut String) -> Result<()> {
        let utc = self.utc(count)?;
        let written = match &self.zone {
            Some((zone, _)) => {
                write!(text, "{}", zone.from_utc_datetime(&utc).format_with_items(items.iter()))
            }
            None => write!(text, "{}", utc.format_with_items(items.iter())),
        };
        let problem = "the format asks for a time zone, which these times lack";
        written.map_err(|_| ArrowError::InvalidArgumentError(problem.to_owned()))
    }

    /// What a format leaves out of the time of day is zero, and a month without a day is its first.
    fn read(&self, text: &str, items: &[Item<'_>]) -> std::result::Result<i64, String> {
        let time = || {
            let mut parsed = Parsed::new();
            chrono::format::parse(&mut parsed, text, items.iter())?;
            if parsed.timestamp().is_none() {
                if parsed.month().is_some()
                    && parsed.weekday().is_none()
                    && parsed.ordinal().is_none()
                {
                    parsed.set_day(parsed.day().unwrap_or(1).into())?;
                }
                if parsed.hour_mod_12().is_none() {
                    parsed.set_hour(0)?;
                }
                parsed.set_minute(parsed.minute().unwrap_or(0).into())?;
            }
            match parsed.offset() {
                Some(_) if !self.is_date => parsed.to_datetime().map(|time| time.naive_utc()),
                offset => parsed.to_naive_datetime_with_offset(offset.unwrap_or(0)),
            }
        };
        let time = time().map_err(|error| error.to_string())?;
        let time = if self.is_date { time.date().and_time(NaiveTime::MIN) } else { time };
        self.count_of_utc(time).map_err(|error| error.to_string())
    }
}
