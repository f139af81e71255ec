//! Percentages, times, days and patterns, as flags and `benchgate.toml` write them.

use std::str::FromStr;
use std::time::Duration;

use benchgate_stats::decision::Difference;
pub(crate) use benchgate_stats::decision::Pattern;
use benchgate_stats::{Metric, Sampling};
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::Offset;
use serde::Deserialize;

/// A share: `2%` is 0.02.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Percentage(pub(crate) f64);

impl FromStr for Percentage {
    type Err = &'static str;

    /// The sign is required, since a bare 0.5 could mean 0.5% or 50%.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        (text.strip_suffix('%'))
            .and_then(|number| number.trim().parse::<f64>().ok())
            .filter(|number| number.is_finite() && *number > 0.0)
            .map(|number| Self(number / 100.0))
            .ok_or("expected a percentage above zero, such as 2% or 0.5%")
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Time(pub(crate) Duration);

impl FromStr for Time {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const LONGEST: Duration = Duration::from_secs(30 * 24 * 60 * 60);
        (humantime::parse_duration(text).ok())
            .filter(|duration| !duration.is_zero() && *duration <= LONGEST)
            .map(Self)
            .ok_or("expected a time above zero and up to 30 days, with its unit, such as 500ms, 15s or 2m")
    }
}

/// One part of a suite, counted from 1, and how many there are: `2/4`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shard(pub(crate) (usize, usize));

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text.split_once('/').and_then(|(n, of)| n.parse().ok().zip(of.parse().ok()));
        (numbers.filter(|&(number, count)| (1..=count).contains(&number)).map(Self))
            .ok_or("expected a part and the number of parts, from 1/4 to 4/4 for example")
    }
}

/// A day in UTC, as `2031-01-31`, which sorts as text.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "toml::Value")]
pub(crate) struct Day(pub(crate) String);

impl Day {
    const EXPECTED: &str = "expected a day, such as 2031-01-31";

    fn of(time: Timestamp) -> Self {
        Self(Offset::UTC.to_datetime(time).date().to_string())
    }

    pub(crate) fn today() -> Self {
        Self::of(Timestamp::now())
    }

    fn parse(text: &str) -> Option<Self> {
        text.parse::<Date>().ok().map(|day| Self(day.to_string())).filter(|day| day.0 == text)
    }

    /// A day that has not passed, or a time from now.
    pub(crate) fn ahead(text: &str) -> Result<Self, String> {
        const CENTURY: Duration = Duration::from_secs(100 * 365 * 24 * 60 * 60);
        let wait = humantime::parse_duration(text).ok().filter(|wait| *wait < CENTURY);
        let day = Self::parse(text).or(wait.map(|wait| Self::of(Timestamp::now() + wait)));
        (day.filter(|day| day.0 >= Self::today().0))
            .ok_or_else(|| format!("{} that has not passed, or a time such as 30d", Self::EXPECTED))
    }
}

impl TryFrom<toml::Value> for Day {
    type Error = &'static str;

    /// TOML has dates of its own, so the quotes are optional.
    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        Self::parse(&value.as_str().map_or_else(|| value.to_string(), String::from))
            .ok_or(Self::EXPECTED)
    }
}

macro_rules! read_from_text {
    ($($unit:ty),*) => {$(
        impl TryFrom<String> for $unit {
            type Error = <Self as FromStr>::Err;

            fn try_from(text: String) -> Result<Self, Self::Error> {
                text.parse()
            }
        }
    )*};
}

read_from_text!(Percentage, Time);

/// The ways to sample a benchmark that does not use the probe.
#[derive(Clone, Copy, Debug, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Method {
    /// Both at once on one CPU: precise, but only fair to single-threaded code
    SharedCpu,
    /// One after the other: fair to any code, but less precise
    Turns,
}

impl From<Method> for Sampling {
    fn from(method: Method) -> Self {
        match method {
            Method::SharedCpu => Self::SharedCpu,
            Method::Turns => Self::Turns,
        }
    }
}

/// A metric that Benchgate can measure.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Measurable(pub(crate) Metric);

impl FromStr for Measurable {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let metric =
            Metric::measurable().into_iter().find(|it| it.name() == text.replace('-', "_"));
        let names = || Metric::measurable().map(Metric::name).join(", ");
        metric.map(Self).ok_or_else(|| format!("expected one of {}", names()))
    }
}

impl TryFrom<String> for Measurable {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

/// The ways in which a benchmark itself can change.
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub(crate) enum Change {
    /// It is removed, renamed or skipped
    Removed,
    /// It has another input
    Workload,
    /// It gives another answer
    Answer,
}

impl From<Change> for Difference {
    fn from(change: Change) -> Self {
        match change {
            Change::Removed => Self::Removed,
            Change::Workload => Self::Workload,
            Change::Answer => Self::Answer,
        }
    }
}
