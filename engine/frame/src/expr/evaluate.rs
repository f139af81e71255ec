//! Runs a checked expression on one partition.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Datum, Int8Array, UInt32Array};
use arrow::compute::kernels::concat_elements::concat_elements_dyn;
use arrow::compute::kernels::{boolean, cmp, numeric, zip::zip};
use arrow::compute::take;
use arrow::datatypes::{DataType, Float32Type, Float64Type};
use arrow::error::ArrowError;
use shardframe_graph::TaskError;
use shardframe_kernels::{
    Error, Result, canonical_floats, cast, convert, exact_order, is_text, plain, plain_type,
};

use super::branch::Branches;
use super::program::{Instruction, Program};
use super::typing::Signature;
use super::{Binary, Comparison, Unary, arithmetic, decimal, durations};

/// A column, or one value that stands for every row.
#[derive(Clone)]
pub(super) struct Values {
    pub array: ArrayRef,
    pub is_scalar: bool,
}

impl Datum for Values {
    fn get(&self) -> (&dyn Array, bool) {
        (self.array.as_ref(), self.is_scalar)
    }
}

impl Values {
    pub fn cast(self, to: &DataType) -> Result<Self> {
        Ok(Self { array: cast_rows(&self.array, to)?, ..self })
    }

    pub fn convert(&self, to: &DataType) -> Result<Self> {
        Ok(Self { array: convert(&self.array, to)?, ..*self })
    }

    pub fn broadcast(&self, rows: usize) -> Result<ArrayRef, ArrowError> {
        if self.is_scalar {
            take(&self.array, &UInt32Array::from(vec![0; rows]), None)
        } else {
            Ok(self.array.clone())
        }
    }
}

impl Program {
    /// `column` gives the `rows` values of a column, by its position in the checked schema.
    pub fn evaluate(
        &self,
        rows: usize,
        column: impl Fn(usize) -> ArrayRef,
    ) -> Result<ArrayRef, TaskError> {
        let named = |error| format!("computing `{}`: {error}", self.field().name()).into();
        self.run(rows, column).map_err(named)
    }

    fn run(&self, rows: usize, column: impl Fn(usize) -> ArrayRef) -> Result<ArrayRef> {
        let (mut stack, mut branches) = (Vec::new(), Branches::default());
        let pop = |stack: &mut Vec<Values>| stack.pop().expect("the program was checked");
        for step in &self.steps {
            let values = match step {
                Instruction::Column(position) => {
                    Values { array: column(*position), is_scalar: false }
                }
                Instruction::Literal(value) => Values { array: value.clone(), is_scalar: true },
                Instruction::Unary(operator, types) => {
                    branches.run([pop(&mut stack)], |[input]| {
                        let input = input.cast(&types.working)?;
                        let array = unary(operator, &input.array)?;
                        Values { array, ..input }.cast(&types.output)
                    })?
                }
                Instruction::IsIn(set) => {
                    let input = pop(&mut stack);
                    let found = set.probe(std::slice::from_ref(&input.array))?.found();
                    let array = Arc::new(BooleanArray::new(found, input.array.logical_nulls()));
                    Values { array, ..input }
                }
                Instruction::Then => {
                    let array = pop(&mut stack).broadcast(rows)?;
                    branches.enter(array.as_boolean(), true);
                    Values { array, is_scalar: false }
                }
                Instruction::Otherwise => {
                    branches.leave();
                    branches.enter(stack[stack.len() - 2].array.as_boolean(), false);
                    continue;
                }
                Instruction::Choose(to) => {
                    branches.leave();
                    let (otherwise, then) = (pop(&mut stack), pop(&mut stack));
                    let condition = pop(&mut stack).array;
                    choose(&mut branches, condition.as_boolean(), [then, otherwise], to)?
                }
                Instruction::Binary(Binary::FillNull, types) => {
                    let (right, left) = (pop(&mut stack), pop(&mut stack));
                    let is_present = boolean::is_not_null(&left.broadcast(rows)?)?;
                    choose(&mut branches, &is_present, [left, right], &types.output)?
                }
                Instruction::Binary(operator, types) => {
                    let (right, left) = (pop(&mut stack), pop(&mut stack));
                    branches.run([left, right], |[left, right]| {
                        let is_scalar = left.is_scalar && right.is_scalar;
                        let rows = if is_scalar { 1 } else { rows };
                        let array = binary(*operator, left, right, types, rows)?;
                        Values { array, is_scalar }.cast(&types.output)
                    })?
                }
            };
            stack.push(values);
        }
        Ok(pop(&mut stack).broadcast(rows)?)
    }
}

/// Arrow casts all of a dictionary, and so would fail on a value that no row has.
fn cast_rows(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    match cast(array, to) {
        Err(_) if array.as_any_dictionary_opt().is_some() => Ok(cast(&plain(array)?, to)?),
        result => Ok(result?),
    }
}

/// The rows at which Arrow has made an infinity of a number that is too large for a narrow float.
fn overflowed(array: &ArrayRef, result: &ArrayRef) -> Result<Option<BooleanArray>> {
    if !matches!(plain_type(result.data_type()), DataType::Float16 | DataType::Float32) {
        return Ok(None);
    }
    let narrow = cast_rows(result, &DataType::Float32)?;
    let narrow = narrow.as_primitive::<Float32Type>();
    if !narrow.values().iter().any(|value| value.is_infinite()) {
        return Ok(None);
    }
    let wide = arrow::compute::cast(&plain(array)?, &DataType::Float64)?;
    let pairs = wide.as_primitive::<Float64Type>().iter().zip(narrow);
    Ok(Some(pairs.map(|(wide, narrow)| Some(wide?.is_finite() && narrow?.is_infinite())).collect()))
}

fn cast_in_range(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    let result = cast_rows(array, to)?;
    let rows = overflowed(array, &result)?;
    let Some(row) = rows.and_then(|rows| rows.iter().position(|it| it == Some(true))) else {
        return Ok(result);
    };
    let wide = cast_rows(&array.slice(row, 1), &DataType::Float64)?;
    let value = wide.as_primitive::<Float64Type>().value(0);
    Err(ArrowError::CastError(format!("{value:e} is out of range for {to}")).into())
}

fn cast_or_null(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    let result = arrow::compute::cast(&plain(array)?, to)?;
    Ok(match overflowed(array, &result)? {
        Some(rows) => arrow::compute::nullif(&result, &rows)?,
        None => result,
    })
}

fn choose(
    branches: &mut Branches,
    condition: &BooleanArray,
    [then, otherwise]: [Values; 2],
    to: &DataType,
) -> Result<Values> {
    let mut converted = |values: Values, is_then: bool| {
        branches.enter(condition, is_then);
        let converted = branches.run([values], |[values]| values.convert(to));
        branches.leave();
        converted
    };
    let (then, otherwise) = (converted(then, true)?, converted(otherwise, false)?);
    Ok(Values { array: zip(condition, &then, &otherwise)?, is_scalar: false })
}

fn unary(operator: &Unary, input: &ArrayRef) -> Result<ArrayRef> {
    Ok(match operator {
        Unary::Negate => numeric::neg(input)?,
        Unary::Not => Arc::new(boolean::not(input.as_boolean())?),
        Unary::IsNull => Arc::new(boolean::is_null(input)?),
        Unary::IsNotNull => Arc::new(boolean::is_not_null(input)?),
        Unary::Cast(to) => cast_in_range(input, to)?,
        Unary::TryCast(to) => cast_or_null(input, to)?,
        Unary::Convert(to) => convert(input, to)?,
        Unary::Nested(function) => function.evaluate(input)?,
        Unary::Calendar(function) => function.evaluate(input)?,
        Unary::Math(function) => function.evaluate(input)?,
        Unary::Text(function) => function.evaluate(input)?,
        Unary::Temporal(function) => function.evaluate(input)?,
        Unary::IsIn(_) => unreachable!("it has an instruction of its own"),
    })
}

fn binary(
    operator: Binary,
    left: Values,
    right: Values,
    types: &Signature,
    rows: usize,
) -> Result<ArrayRef> {
    if let Binary::Compare(comparison) = operator {
        return Ok(Arc::new(compare(comparison, &left, &right, &types.working)?));
    }
    if let Some(result) = durations::evaluate(operator, [&left, &right], types)? {
        return Ok(result);
    }
    // These give the nearest float by their nature, so their operands may be rounded too.
    let rounds = matches!(operator, Binary::Divide | Binary::Pow) && types.working.is_floating();
    let prepare = |values: Values, to| if rounds { values.cast(to) } else { values.convert(to) };
    let left = prepare(left, &types.working)?;
    let right = prepare(right, types.right.as_ref().unwrap_or(&types.working))?;
    if let Some(result) = decimal::of_narrow(operator, [&left, &right], &types.output) {
        return Ok(result);
    }
    Ok(match operator {
        Binary::Add if is_text(&types.working) => {
            concat_elements_dyn(&left.broadcast(rows)?, &right.broadcast(rows)?)?
        }
        Binary::Add => decimal::checked(numeric::add(&left, &right)?)?,
        Binary::Subtract => decimal::checked(numeric::sub(&left, &right)?)?,
        Binary::Multiply => decimal::checked(numeric::mul(&left, &right)?)?,
        Binary::Divide => numeric::div(&left, &right)?,
        Binary::Remainder => arithmetic::remainder(&left.broadcast(rows)?, &right.broadcast(rows)?),
        Binary::Pow => arithmetic::pow(&left.broadcast(rows)?, &right)?,
        Binary::And | Binary::Or => {
            let combine =
                if operator == Binary::And { boolean::and_kleene } else { boolean::or_kleene };
            Arc::new(combine(
                left.broadcast(rows)?.as_boolean(),
                right.broadcast(rows)?.as_boolean(),
            )?)
        }
        Binary::Compare(_) | Binary::FillNull => unreachable!("it has a function of its own"),
    })
}

/// It never fails for a value, which lets the optimizer move it.
fn compare(
    comparison: Comparison,
    left: &Values,
    right: &Values,
    common: &DataType,
) -> Result<BooleanArray> {
    let test = match comparison {
        Comparison::Eq => cmp::eq,
        Comparison::Ne => cmp::neq,
        Comparison::Lt => cmp::lt,
        Comparison::Le => cmp::lt_eq,
        Comparison::Gt => cmp::gt,
        Comparison::Ge => cmp::gt_eq,
    };
    let prepare = |values: &Values| {
        // Arrow compares a dictionary's values once each, so that is not unpacked.
        if is_text(common) && plain_type(values.array.data_type()) == common {
            return Ok(values.clone());
        }
        Ok(Values { array: canonical_floats(convert(&values.array, common)?), ..*values })
    };
    Ok(match prepare(left).and_then(|left| Ok((left, prepare(right)?))) {
        Ok((left, right)) => test(&left, &right)?,
        Err(Error::Inexact { .. }) => test(&exact_order(left, right)?, &Int8Array::new_scalar(0))?,
        Err(other) => return Err(other),
    })
}
