//! Tells the JSON formats apart, and parses the dialect that they share.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::de::{DeserializeOwned, IgnoredAny, Visitor};
use serde::{Deserialize, Deserializer};

use crate::import::{Flaw, Results, UNKNOWN, asv, google, hyperfine, jmh, pattern, pytest};

type Keys = BTreeMap<String, IgnoredAny>;

#[derive(Deserialize)]
struct Rows {
    #[serde(alias = "results")]
    benchmarks: Vec<Keys>,
}

pub(crate) fn read(text: &str) -> Result<Results, Flaw> {
    let text = &*standard(text);
    let any_has = |rows: &[Keys], key| rows.iter().any(|row| row.contains_key(key));
    parse::<IgnoredAny>(text)?;
    if let Ok(rows) = parse::<Vec<Keys>>(text) {
        if any_has(&rows, "primaryMetric") {
            return jmh::read(text);
        }
    } else if let Ok(Rows { benchmarks: rows }) = parse(text) {
        if any_has(&rows, "stats") {
            return pytest::read(text);
        } else if any_has(&rows, "command") {
            return hyperfine::read(text);
        } else if ["real_time", "cpu_time", "run_type"].iter().any(|key| any_has(&rows, key)) {
            return google::read(text);
        } else if rows.is_empty() {
            return Err(Flaw::new(1, "the file holds no benchmark"));
        }
    } else if let Ok(keys) = parse::<Keys>(text) {
        let of_asv = ["result_columns", "commit_hash", "version"];
        if keys.contains_key("results") && of_asv.iter().any(|&key| keys.contains_key(key)) {
            return asv::read(text);
        }
    }
    Err(Flaw::new(1, UNKNOWN))
}

/// Quotes the bare `NaN` and `Infinity` that Python and C++ write.
fn standard(text: &str) -> Cow<'_, str> {
    static BARE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#""(?:[^"\\]|\\.)*"|(-?(?:NaN|Infinity))"#));
    if !text.contains("NaN") && !text.contains("Infinity") {
        return text.into();
    }
    BARE.replace_all(text, |found: &Captures<'_>| match found.get(1) {
        Some(bare) => format!("\"{}\"", bare.as_str()),
        None => found[0].to_owned(),
    })
}

pub(crate) fn parse<T: DeserializeOwned>(text: &str) -> Result<T, Flaw> {
    serde_json::from_str(text).map_err(|error| {
        let line = error.line().max(1);
        let problem = error.to_string().replace(&format!(" at line {line} column"), " at column");
        if error.is_eof() { Flaw::cut_off(line) } else { Flaw::new(line, problem) }
    })
}

/// A number, which may be quoted. Any other text, or null, is NaN.
#[derive(Clone, Copy)]
pub(crate) struct Number(pub(crate) f64);

pub(crate) fn floats(numbers: &[Number]) -> Vec<f64> {
    numbers.iter().map(|number| number.0).collect()
}

/// The value of a field that is present and a measurement.
pub(crate) fn measured(number: Option<Number>) -> Option<f64> {
    number.map(|number| number.0).filter(|&value| crate::import::readings::is_measurement(value))
}

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(Self(f64::NAN)).map(Self)
    }
}

impl Visitor<'_> for Number {
    type Value = f64;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a number")
    }

    fn visit_f64<E>(self, value: f64) -> Result<f64, E> {
        Ok(value)
    }

    fn visit_i64<E>(self, value: i64) -> Result<f64, E> {
        Ok(value as f64)
    }

    fn visit_u64<E>(self, value: u64) -> Result<f64, E> {
        Ok(value as f64)
    }

    fn visit_str<E>(self, text: &str) -> Result<f64, E> {
        Ok(text.parse().unwrap_or(f64::NAN))
    }

    fn visit_unit<E>(self) -> Result<f64, E> {
        Ok(f64::NAN)
    }
}

/// A commit's id, unless it is a placeholder such as `unversioned`.
pub(crate) fn commit_id(value: &serde_json::Value) -> Option<String> {
    let is_id = |id: &&str| id.len() >= 7 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    value.as_str().filter(is_id).map(str::to_lowercase)
}
