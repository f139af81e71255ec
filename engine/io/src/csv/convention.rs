//! Finds one way to read the numbers, and one to read the dates, from all columns together.
//!
//! A value that has only one reading decides for those that have two: beside `12,50`, the number
//! `1.200` is 1200. If none decides, or two disagree, the user is asked.

use super::kind::amount;
use super::sample::Value;
use crate::Result;
use crate::parse::{Marks, Spelling, shown};

/// The first value of each sort: with only the one reading, with only the other, and with both.
#[derive(Default)]
struct Evidence<'a> {
    one: Option<Value<'a>>,
    other: Option<Value<'a>>,
    both: Option<Value<'a>>,
}

impl<'a> Evidence<'a> {
    fn add(&mut self, value: Value<'a>, readings: (bool, bool)) {
        match readings {
            (true, false) => self.one.get_or_insert(value),
            (false, true) => self.other.get_or_insert(value),
            (true, true) => self.both.get_or_insert(value),
            (false, false) => return,
        };
    }
}

/// Whether a number fits a decimal point, and a decimal comma. Neither, if it has no such mark.
pub(super) fn readings(value: &Value) -> (bool, bool) {
    if !value.text.iter().any(|byte| b".,".contains(byte) || !byte.is_ascii()) {
        return (false, false);
    }
    let fit = |text: &[u8]| match (Marks::Point.fit(text), Marks::Comma.fit(text)) {
        (true, true) if Marks::Point.to_plain(text) == Marks::Comma.to_plain(text) => {
            (false, false)
        }
        readings => readings,
    };
    match fit(value.text) {
        (false, false) => {
            amount(value.text, value.column).map_or((false, false), |a| fit(&a.signed()))
        }
        readings => readings,
    }
}

/// `numbers` are the values of all columns of numbers.
pub(super) fn marks<'a>(
    numbers: impl Iterator<Item = &'a Value<'a>>,
    delimiter: u8,
) -> Result<Marks> {
    let (mut evidence, mut may_be_lists) = (Evidence::default(), delimiter == b',');
    let mut with_comma = None;
    for value in numbers {
        let readings = readings(value);
        evidence.add(*value, readings);
        if readings == (true, true) && value.text.contains(&b',') {
            with_comma.get_or_insert(*value);
        }
        if readings == (false, true) && value.text.contains(&b',') {
            may_be_lists &= value.text.iter().all(|byte| byte.is_ascii_digit() || *byte == b',');
        }
    }
    let ask = |value: Value, problem: String| {
        let options = "`decimal_comma(true)`, `decimal_comma(false)`";
        Err(value.error(format!(
            "{} {problem}; use {options} or {}",
            shown(value.text),
            value.as_text()
        )))
    };
    // A program that puts commas between fields does not put points between thousands.
    let ambiguous = if delimiter == b',' { with_comma } else { evidence.both };
    match (evidence.one, evidence.other, ambiguous) {
        (Some(point), Some(comma), _) => ask(
            comma,
            format!("has other marks than {}, and a file has one convention", point.described()),
        ),
        (Some(_), None, _) => Ok(Marks::Point),
        (None, Some(comma), _) if may_be_lists => ask(comma, "may be a number or a list".into()),
        (None, Some(_), _) => Ok(Marks::Comma),
        (None, None, Some(value)) => {
            ask(value, "may have decimals or thousands, and no other number shows which".into())
        }
        (None, None, None) if delimiter == b',' => Ok(Marks::PointOnly),
        (None, None, None) => Ok(Marks::Unknown),
    }
}

/// `dates` are the values of all columns of dates. `None` if the order matters to none of them.
pub(super) fn day_first<'a>(dates: impl Iterator<Item = &'a Value<'a>>) -> Result<Option<bool>> {
    let mut evidence = Evidence::default();
    for value in dates {
        let Some(spelling) = Spelling::of(value.text) else { continue };
        if spelling.read(None).is_none() {
            let fits = |day_first| spelling.read(Some(day_first)).is_some();
            evidence.add(*value, (fits(true), fits(false)));
        }
    }
    let ask = |value: Value, problem: String| {
        let options = "`day_first(true)`, `day_first(false)`, `date_format`";
        Err(value.error(format!(
            "{} {problem}; use {options} or {}",
            shown(value.text),
            value.as_text()
        )))
    };
    match (evidence.one, evidence.other, evidence.both) {
        (Some(day), Some(month), _) => {
            ask(month, format!("has the month first, but {} has the day first", day.described()))
        }
        (Some(_), None, _) => Ok(Some(true)),
        (None, Some(_), _) => Ok(Some(false)),
        (None, None, Some(value)) => {
            ask(value, "may have the day or the month first, and no other date shows which".into())
        }
        (None, None, None) => Ok(None),
    }
}
