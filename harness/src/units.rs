//! Percentages, times and patterns, as flags and `benchgate.toml` write them.

use std::str::FromStr;
use std::time::Duration;

use benchgate_results::Sampling;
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

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Pattern(pub(crate) regex::Regex);

impl FromStr for Pattern {
    type Err = regex::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().map(Self)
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

read_from_text!(Percentage, Time, Pattern);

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
