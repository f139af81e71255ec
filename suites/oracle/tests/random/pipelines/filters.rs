//! Conditions on values that occur, and on their neighbours in other types.

use std::cmp::Ordering;
use std::time::Duration;

use fastrand::Rng;
use shardframe::arrow::datatypes::DataType;
use shardframe::chrono::DateTime;
use shardframe::{Expr, Literal, col, lit};
use suites_oracle::{DAY, Decimal, Value};

use super::pipeline::{COLUMNS, Outcome, Pipeline};
use super::relations::index_by;
use crate::tables::{CALENDAR, Family, pick};

const SECOND: i128 = 1_000_000_000;

/// An expression, and whether it holds in each row.
pub type Condition = (Expr, Vec<Option<bool>>);

/// A literal at or near a value of the column, and the value that it stands for.
pub fn literal(from: &Pipeline, rng: &mut Rng, column: usize) -> Option<(Literal, Value)> {
    let value = rng.choice(&from.rows)?[column].clone();
    let is_near = rng.usize(..3) == 0;
    Some(match value {
        Value::Null | Value::Bytes(_) => return None,
        Value::Boolean(flag) => (flag.into(), value),
        Value::Text(ref text) => (text.as_str().into(), value),
        Value::Exact(number) => exact_literal(rng, number, is_near),
        Value::Float(number) if is_near && number.abs() < 1e19 => {
            let whole = number as i64 | 1;
            (whole.into(), Value::exact(whole.into(), 0))
        }
        Value::Float(number) => (number.into(), value),
        Value::Time(nanos) => {
            let is_near = is_near && nanos % 1000 == 0;
            let shift = if is_near { pick(rng, &[1000, -SECOND / 2, DAY / 2]) } else { 0 };
            time_literal(from.family(column), nanos + shift)?
        }
    })
}

fn exact_literal(rng: &mut Rng, number: Decimal, is_near: bool) -> (Literal, Value) {
    let whole = number.digits_at(0).map(|digits| digits.as_i128()).filter(|_| !is_near);
    match whole.map(|whole| (i64::try_from(whole), u64::try_from(whole))) {
        Some((Ok(signed), _)) => (signed.into(), Value::Exact(number)),
        Some((_, Ok(unsigned))) => (unsigned.into(), Value::Exact(number)),
        _ => {
            let float = number.to_float() + if is_near { pick(rng, &[0.0, 0.001]) } else { 0.0 };
            (float.into(), Value::Float(float))
        }
    }
}

fn time_literal(family: Family, nanos: i128) -> Option<(Literal, Value)> {
    let (seconds, fraction) = (nanos.div_euclid(SECOND) as i64, nanos.rem_euclid(SECOND) as u32);
    let time = || {
        let time = DateTime::from_timestamp(seconds, fraction)?.naive_utc();
        CALENDAR.contains(&nanos).then_some(time)
    };
    let literal = match family {
        Family::Span => {
            let most = i128::from(i64::MAX) * if nanos % 1_000_000 == 0 { 1_000_000 } else { 1 };
            (0..=most).contains(&nanos).then(|| Duration::new(seconds as u64, fraction))?.into()
        }
        Family::Clock if (0..DAY).contains(&nanos) => time()?.time().to_string().into(),
        Family::Clock => return None,
        Family::Zoned => format!("{:?}Z", time()?).into(),
        _ if nanos % DAY == 0 => time()?.date().into(),
        _ if seconds % 2 == 0 => time()?.to_string().into(),
        _ => time()?.into(),
    };
    Some((literal, Value::Time(nanos)))
}

pub fn condition(from: &Pipeline, rng: &mut Rng) -> Condition {
    let (left, lefts) = simple_condition(from, rng);
    // The value that decides an `&` or an `|` alone.
    let deciding = match rng.usize(..6) {
        0 => return (!left, lefts.iter().map(|holds| holds.map(|holds| !holds)).collect()),
        1 => false,
        2 => true,
        _ => return (left, lefts),
    };
    let (right, rights) = simple_condition(from, rng);
    let combine = |(left, right): (Option<bool>, Option<bool>)| {
        if [left, right].contains(&Some(deciding)) { Some(deciding) } else { left.and(right) }
    };
    let both = if deciding { left | right } else { left & right };
    (both, lefts.into_iter().zip(rights).map(combine).collect())
}

fn simple_condition(from: &Pipeline, rng: &mut Rng) -> Condition {
    type Test = (fn(Expr, Expr) -> Expr, fn(Ordering) -> bool);
    let tests: [Test; 6] = [
        (Expr::eq, Ordering::is_eq),
        (Expr::ne, Ordering::is_ne),
        (Expr::lt, Ordering::is_lt),
        (Expr::le, Ordering::is_le),
        (Expr::gt, Ordering::is_gt),
        (Expr::ge, Ordering::is_ge),
    ];
    let column = rng.usize(..COLUMNS.len());
    let (own, values) = (col(COLUMNS[column]), from.values(column));
    let kin = from.find(rng, |other| other != column && from.family(other) == from.family(column));
    let (other, others) = match (rng.usize(..8), kin, literal(from, rng, column)) {
        (0 | 1, Some(kin), _) => (col(COLUMNS[kin]), from.values(kin)),
        (2, _, Some(first)) => {
            let (literals, set): (Vec<_>, Vec<_>) =
                [first].into_iter().chain(literal(from, rng, column)).unzip();
            let is_in = |value: &Value| (!value.is_null()).then(|| set.contains(value));
            return (own.is_in(literals), values.iter().map(is_in).collect());
        }
        (..7, _, Some((literal, value))) => (lit(literal), vec![value; values.len()]),
        _ => return (own.is_not_null(), values.iter().map(|own| Some(!own.is_null())).collect()),
    };
    let [(left, lefts), (right, rights)] = match rng.usize(..4) {
        0 => [(other, others), (own, values)],
        _ => [(own, values), (other, others)],
    };
    let (compare, test) = pick(rng, &tests);
    let holds = |(a, b): (&Value, &Value)| (!a.is_null() && !b.is_null()).then(|| test(a.cmp(b)));
    (compare(left, right), lefts.iter().zip(&rights).map(holds).collect())
}

pub fn kept(from: &Pipeline, holds: &[Option<bool>]) -> Outcome {
    let rows = from.rows.iter().zip(holds).filter(|(_, holds)| **holds == Some(true));
    Outcome::new(rows.map(|(row, _)| row.clone()).collect(), from.is_ordered)
}

pub fn filter(pipeline: &mut Pipeline, rng: &mut Rng) {
    let (condition, holds) = condition(pipeline, rng);
    let expected = kept(pipeline, &holds);
    pipeline.step(format!("filter {condition}"), |own, _| own.filter(condition.clone()), expected);
}

pub fn loc(pipeline: &mut Pipeline, rng: &mut Rng) {
    let column = rng.usize(..COLUMNS.len());
    let kind: DataType = pipeline.kind(column).clone();
    let mut bound = || literal(pipeline, rng, column).filter(|own| own.1.in_type(&kind).is_some());
    let (Some((from, low)), Some((to, high))) = (bound(), bound()) else { return };
    index_by(pipeline, column);
    let is_inside = |value: &Value| Some((&low..&high).contains(&value));
    let expected = kept(pipeline, &Vec::from_iter(pipeline.values(column).iter().map(is_inside)));
    pipeline.step(
        format!("loc {from}..{to}"),
        |own, _| own.loc(from.clone()..to.clone()),
        expected,
    );
}
