//! New columns that polars computes too.

use fastrand::Rng;
use polars::prelude as pl;
use shardframe::arrow::datatypes::DataType;
use shardframe::{DataFrame, Expr, Result, col};
use suites_oracle::{Value, exact_range, values_of_polars};

use super::arithmetic::assign;
use super::pipeline::{COLUMNS, Outcome, Pipeline, group_keys, names, some_keys};
use crate::tables::Family;

fn computed(from: &Pipeline, column: usize, expr: pl::Expr) -> Outcome {
    let frame = from.polars().with_column(expr.alias("result")).collect().unwrap();
    from.replaced(column, values_of_polars(&frame["result"]))
}

/// The column in a type in which polars adds it up without wrapping or rounding, if there is one.
pub fn summable(from: &Pipeline, column: usize) -> Option<pl::Expr> {
    let is_small = |value: &Value| match value {
        Value::Exact(number) => number.digits.as_i128().unsigned_abs() < 10u128.pow(33),
        // Sums of eighths are exact in any order.
        Value::Float(x) => !x.is_finite() || (x.abs() < 200.0 && (x * 8.0).fract() == 0.0),
        other => other.is_null(),
    };
    let own = pl::col(COLUMNS[column]);
    let suits = from.family(column) == Family::Number && from.values(column).iter().all(is_small);
    suits.then(|| match exact_range(from.kind(column)) {
        Some((.., scale)) => own.strict_cast(pl::DataType::Decimal(38, scale as usize)),
        None => own,
    })
}

pub fn round(pipeline: &mut Pipeline, rng: &mut Rng) {
    let Some(from) = pipeline.find(rng, |own| summable(pipeline, own).is_some()) else { return };
    let (ours, theirs) = (col(COLUMNS[from]), summable(pipeline, from).unwrap());
    let (ours, theirs) = match rng.usize(..4) {
        0 => (ours.abs(), theirs.abs()),
        1 => (ours.floor(), theirs.floor()),
        2 => (ours.ceil(), theirs.ceil()),
        _ => (ours.round(0), theirs.round(0, pl::RoundMode::HalfToEven)),
    };
    let expected = computed(pipeline, from, theirs);
    assign(pipeline, "round", (from, ours), expected);
}

pub fn date_part(pipeline: &mut Pipeline, rng: &mut Rng) {
    let suits = |own| [Family::Local, Family::Zoned].contains(&pipeline.family(own));
    let Some(from) = pipeline.find(rng, suits) else { return };
    let (ours, mut theirs) = (col(COLUMNS[from]), pl::col(COLUMNS[from]).dt());
    if pipeline.family(from) == Family::Zoned {
        // polars overflows when it adds an offset to the last nanoseconds.
        theirs = theirs.cast_time_unit(pl::TimeUnit::Microseconds).dt();
    }
    let is_date = *pipeline.kind(from) == DataType::Date32;
    let (ours, theirs) = match rng.usize(..if is_date { 4 } else { 6 }) {
        0 => (ours.year(), theirs.year()),
        1 => (ours.month(), theirs.month()),
        2 => (ours.day_of_year(), theirs.ordinal_day()),
        3 => (ours.day_of_week() + 1, theirs.weekday()),
        4 => (ours.hour(), theirs.hour()),
        _ => (ours.minute(), theirs.minute()),
    };
    let column = rng.usize(..COLUMNS.len());
    let expected = computed(pipeline, column, theirs);
    assign(pipeline, "date_part", (column, ours), expected);
}

/// Each row's value depends on other rows, so no filter may pass it.
pub fn window(pipeline: &mut Pipeline, rng: &mut Rng) {
    type Ours = Box<dyn Fn(&DataFrame) -> Result<Expr>>;
    let (from, keys, periods) = (rng.usize(..COLUMNS.len()), some_keys(rng), rng.i64(-4..5));
    let (name, own) = (COLUMNS[from], pl::col(COLUMNS[from]));
    let is_number = pipeline.family(from) == Family::Number;
    let choice = rng.usize(..6);
    let (kind, ours, theirs): (_, Ours, _) = match (choice, summable(pipeline, from)) {
        (0 | 1, Some(terms)) => {
            ("cumsum", Box::new(move |f| Ok(f.column(name).cumsum().into())), terms.cum_sum(false))
        }
        (0..=2, _) if is_number && !pipeline.kind(from).is_floating() => {
            ("cummax", Box::new(move |f| Ok(f.column(name).cummax().into())), own.cum_max(false))
        }
        (3, _) => ("min", Box::new(move |f| Ok(f.column(name).min().into())), own.min()),
        (4, _) => {
            let theirs = own.max().over(group_keys(&keys)).unwrap();
            let largest = move |f: &DataFrame| {
                Ok(f.group_by(names(&keys))?.transform(col(name).max()).into())
            };
            ("transform", Box::new(largest), theirs)
        }
        _ => {
            let shifted = move |f: &DataFrame| Ok(f.column(name).shift(periods).into());
            ("shift", Box::new(shifted), own.shift(pl::lit(periods)))
        }
    };
    if !matches!(choice, 3 | 4) {
        pipeline.learn_order();
    }
    let column = rng.usize(..COLUMNS.len());
    let description = format!("{kind} {} = {theirs}", COLUMNS[column]);
    let expected = computed(pipeline, column, theirs);
    pipeline.step(description, |frame, _| frame.assign(COLUMNS[column], ours(frame)?), expected);
}
