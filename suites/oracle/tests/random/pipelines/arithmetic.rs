//! Steps in which types meet. Each is exact, or refused.

use fastrand::Rng;
use shardframe::arrow::datatypes::{DataType, i256};
use shardframe::{Expr, col, lit, when};
use suites_oracle::{DAY, Decimal, Value, exact_range, plain};

use super::filters::{condition, literal};
use super::pipeline::{COLUMNS, Optimizer, Outcome, Pipeline};
use crate::tables::{CALENDAR, Family, pick};

#[derive(Clone, Copy, PartialEq)]
enum Operator {
    Add,
    Subtract,
    Multiply,
    Remainder,
}

impl Operator {
    fn on_expressions(self, left: Expr, right: Expr) -> Expr {
        match self {
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Remainder => left % right,
        }
    }

    fn on_values(self, left: &Value, right: &Value, output: &DataType) -> Value {
        match (left, right) {
            (Value::Null, _) | (_, Value::Null) => Value::Null,
            (Value::Time(a), Value::Time(b)) if self == Self::Add => Value::Time(a + b),
            (Value::Time(a), Value::Time(b)) => Value::Time(a - b),
            (Value::Exact(a), Value::Exact(b)) if !output.is_floating() => self.on_exact(*a, *b),
            _ => match [left, right].map(|own| own.in_type(output)) {
                [Some(Value::Float(a)), Some(Value::Float(b))] => {
                    let result = self.on_floats(a, b);
                    let is_narrow = *output == DataType::Float32;
                    Value::Float(if is_narrow { (result as f32).into() } else { result })
                }
                // The operand that no float holds makes the step one that must be refused.
                [None, _] => left.clone(),
                _ => right.clone(),
            },
        }
    }

    fn on_exact(self, left: Decimal, right: Decimal) -> Value {
        let (a, b, scale) = left.aligned(right);
        let (digits, scale) = match self {
            Self::Add => (a + b, scale),
            Self::Subtract => (a - b, scale),
            Self::Multiply => (left.digits * right.digits, left.scale + right.scale),
            Self::Remainder if b == i256::ZERO => return Value::Null,
            Self::Remainder => ((a % b + b) % b, scale),
        };
        Value::Exact(Decimal { digits, scale })
    }

    fn on_floats(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Remainder if a % b != 0.0 && (a < 0.0) != (b < 0.0) => a % b + b,
            Self::Remainder => a % b,
        }
    }
}

fn scale_of(kind: &DataType) -> u32 {
    exact_range(kind).map_or(0, |range| range.2)
}

/// An operator for a column, and its right operand with the value in each row.
fn operation(from: &Pipeline, rng: &mut Rng, left: usize) -> (Operator, Expr, Vec<Value>) {
    use Operator::{Add, Multiply, Remainder, Subtract};
    let (family, rows) = (from.family(left), from.rows.len());
    let operator = match family {
        Family::Number => pick(rng, &[Add, Subtract, Multiply, Remainder]),
        _ => pick(rng, &[Add, Subtract]),
    };
    let suits = |right| match family {
        Family::Number => {
            let scale = scale_of(from.kind(left)) + scale_of(from.kind(right));
            from.family(right) == family && (operator != Multiply || scale <= 38)
        }
        _ => {
            from.family(right) == Family::Span
                || (from.family(right) == family && operator == Subtract)
        }
    };
    if let Some(right) = from.find(rng, suits).filter(|_| rng.usize(..4) > 0) {
        return (operator, col(COLUMNS[right]), from.values(right));
    }
    let (constant, value) = match (family, rng.usize(..4)) {
        (Family::Number, 0) if scale_of(from.kind(left)) < 38 => (lit(0.5), Value::exact(5, 1)),
        (Family::Number, 1) => (lit(u64::MAX), Value::exact(u64::MAX.into(), 0)),
        (Family::Number, _) => {
            let whole = pick(rng, &[1, -1, 3, 200, i64::MAX]);
            (lit(whole), Value::exact(whole.into(), 0))
        }
        _ => {
            let nanos = pick(rng, &[1, 1_500_000, 3_600_000_000_000]);
            (lit(std::time::Duration::from_nanos(nanos)), Value::Time(nanos.into()))
        }
    };
    (operator, constant, vec![value; rows])
}

fn type_of(from: &Pipeline, expr: &Expr) -> DataType {
    let frame = from.frame(Optimizer::On).select([expr.clone()]).unwrap();
    plain(frame.schema().field(0).data_type()).clone()
}

pub fn assign(pipeline: &mut Pipeline, kind: &str, (column, expr): (usize, Expr), rows: Outcome) {
    let name = COLUMNS[column];
    pipeline.step(format!("{kind} {name} = {expr}"), |own, _| own.assign(name, expr.clone()), rows);
}

/// Half the time in a branch of `when`, where only the rows that take it can fail.
pub fn calculate(pipeline: &mut Pipeline, rng: &mut Rng) {
    let families = [Family::Number, Family::Local, Family::Zoned, Family::Span];
    let Some(left) = pipeline.find(rng, |own| families.contains(&pipeline.family(own))) else {
        return;
    };
    let (operator, right, mut rights) = operation(pipeline, rng, left);
    let mut lefts = pipeline.values(left);
    let mut expr = operator.on_expressions(col(COLUMNS[left]), right);
    let output = type_of(pipeline, &expr);
    if rng.bool() {
        let (condition, holds) = condition(pipeline, rng);
        for row in (0..holds.len()).filter(|&row| holds[row] != Some(true)) {
            (lefts[row], rights[row]) = (Value::Null, Value::Null);
        }
        expr = when(condition).then(expr).otherwise(lit(None::<bool>));
    }
    let results = lefts.iter().zip(&rights).map(|(a, b)| operator.on_values(a, b, &output));
    let column = rng.usize(..COLUMNS.len());
    let mut expected = pipeline.replaced(column, results.collect());
    let is_lost = |operand: &Value| operand.in_type(&output).is_none();
    // The factors of a decimal keep their own scales.
    let keeps_operands = operator == Operator::Multiply && output.is_decimal();
    expected.may_refuse = !keeps_operands && lefts.iter().chain(&rights).any(is_lost);
    // A constant is converted even if there is no row.
    expected.may_refuse |= pipeline.rows.is_empty();
    assign(pipeline, "calculate", (column, expr), expected);
}

pub fn fill_null(pipeline: &mut Pipeline, rng: &mut Rng) {
    let column = rng.usize(..COLUMNS.len());
    let kin = pipeline.find(rng, |other| pipeline.family(other) == pipeline.family(column));
    let (other, others) = match (literal(pipeline, rng, column), kin.unwrap()) {
        (Some((literal, value)), kin) if kin == column => {
            (lit(literal), vec![value; pipeline.rows.len()])
        }
        (_, kin) => (col(COLUMNS[kin]), pipeline.values(kin)),
    };
    let pairs = pipeline.values(column).into_iter().zip(others);
    let filled = pairs.map(|(own, other)| if own.is_null() { other } else { own });
    let expected = pipeline.replaced(column, filled.collect());
    assign(pipeline, "fill_null", (column, col(COLUMNS[column]).fill_null(other)), expected);
}

/// Whether Arrow parses what it writes of a column. It refuses durations, and the year 10000 that
/// the calendar's last hours have in the east.
pub fn parses_again(from: &Pipeline, column: usize) -> bool {
    let last_day = Value::Time(CALENDAR.end() - DAY);
    match from.family(column) {
        Family::Bytes | Family::Span => false,
        Family::Zoned => from.values(column).iter().all(|own| own.is_null() || *own < last_day),
        _ => true,
    }
}

/// A cast to text and back changes nothing.
pub fn through_text(pipeline: &mut Pipeline, rng: &mut Rng) {
    let Some(column) = pipeline.find(rng, |own| parses_again(pipeline, own)) else { return };
    let expr = col(COLUMNS[column]).cast(DataType::Utf8).cast(pipeline.kind(column).clone());
    let expected = pipeline.replaced(column, pipeline.values(column));
    assign(pipeline, "cast", (column, expr), expected);
}

/// The optimizer can then leave out a column, and must rename the filters that follow.
pub fn copy_column(pipeline: &mut Pipeline, rng: &mut Rng) {
    let (from, to) = (rng.usize(..COLUMNS.len()), rng.usize(..COLUMNS.len()));
    let expected = pipeline.replaced(to, pipeline.values(from));
    assign(pipeline, "copy", (to, col(COLUMNS[from])), expected);
}
