//! Runs a checked expression on one partition.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Datum, UInt32Array};
use arrow::compute::kernels::concat_elements::concat_elements_dyn;
use arrow::compute::kernels::{boolean, cmp, numeric, zip::zip};
use arrow::compute::take;
use arrow::datatypes::DataType;
use arrow::error::ArrowError;
use shardframe_graph::TaskError;
use shardframe_kernels::{canonical_floats, cast, is_text, plain_type};

use super::program::{Instruction, Program};
use super::typing::Signature;
use super::{Binary, Comparison, Unary, arithmetic};

type Result<T> = std::result::Result<T, ArrowError>;

/// A column, or one value that stands for every row.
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
    fn cast(self, to: &DataType) -> Result<Self> {
        Ok(Self { array: cast(&self.array, to)?, ..self })
    }

    pub fn broadcast(&self, rows: usize) -> Result<ArrayRef> {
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
    ) -> std::result::Result<ArrayRef, TaskError> {
        let named = |error| format!("computing `{}`: {error}", self.field().name()).into();
        self.run(rows, column).map_err(named)
    }

    fn run(&self, rows: usize, column: impl Fn(usize) -> ArrayRef) -> Result<ArrayRef> {
        let mut stack = Vec::new();
        let pop = |stack: &mut Vec<Values>| stack.pop().expect("the program was checked");
        for step in &self.steps {
            let values = match step {
                Instruction::Column(position) => {
                    Values { array: column(*position), is_scalar: false }
                }
                Instruction::Literal(value) => Values { array: value.clone(), is_scalar: true },
                Instruction::Unary(operator, types) => {
                    let input = pop(&mut stack).cast(&types.working)?;
                    Values { array: unary(operator, &input.array)?, ..input }.cast(&types.output)?
                }
                Instruction::IsIn(set) => {
                    let input = pop(&mut stack);
                    let matches = set.probe(std::slice::from_ref(&input.array));
                    let found = matches.map_err(|e| ArrowError::ExternalError(e.into()))?.found();
                    let array = Arc::new(BooleanArray::new(found, input.array.logical_nulls()));
                    Values { array, ..input }
                }
                Instruction::Choose(to) => {
                    let (otherwise, then) = (pop(&mut stack).cast(to)?, pop(&mut stack).cast(to)?);
                    let condition = pop(&mut stack).broadcast(rows)?;
                    Values {
                        array: zip(condition.as_boolean(), &then, &otherwise)?,
                        is_scalar: false,
                    }
                }
                Instruction::Binary(operator, types) => {
                    let (right, left) = (pop(&mut stack), pop(&mut stack));
                    let is_scalar = left.is_scalar && right.is_scalar;
                    let rows = if is_scalar { 1 } else { rows };
                    let array = binary(*operator, left, right, types, rows)?;
                    Values { array, is_scalar }.cast(&types.output)?
                }
            };
            stack.push(values);
        }
        pop(&mut stack).broadcast(rows)
    }
}

fn unary(operator: &Unary, input: &ArrayRef) -> Result<ArrayRef> {
    Ok(match operator {
        Unary::Negate => numeric::neg(input)?,
        Unary::Not => Arc::new(boolean::not(input.as_boolean())?),
        Unary::IsNull => Arc::new(boolean::is_null(input)?),
        Unary::IsNotNull => Arc::new(boolean::is_not_null(input)?),
        Unary::Cast(to) => cast(input, to)?,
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
    let prepare = |values: Values, working: &DataType| match operator {
        // Arrow compares a dictionary's values once each, so that is not unpacked.
        Binary::Compare(_)
            if is_text(working) && plain_type(values.array.data_type()) == working =>
        {
            Ok(values)
        }
        Binary::Compare(_) => values
            .cast(working)
            .map(|values| Values { array: canonical_floats(values.array), ..values }),
        _ => values.cast(working),
    };
    let left = prepare(left, &types.working)?;
    let right = prepare(right, types.right.as_ref().unwrap_or(&types.working))?;
    Ok(match operator {
        Binary::Add if is_text(&types.working) => {
            concat_elements_dyn(&left.broadcast(rows)?, &right.broadcast(rows)?)?
        }
        Binary::Add => numeric::add(&left, &right)?,
        Binary::Subtract => numeric::sub(&left, &right)?,
        Binary::Multiply => numeric::mul(&left, &right)?,
        Binary::Divide => numeric::div(&left, &right)?,
        Binary::Remainder => arithmetic::remainder(&left.broadcast(rows)?, &right.broadcast(rows)?),
        Binary::Pow => arithmetic::pow(&left.broadcast(rows)?, &right)?,
        Binary::Compare(comparison) => Arc::new(match comparison {
            Comparison::Eq => cmp::eq(&left, &right)?,
            Comparison::Ne => cmp::neq(&left, &right)?,
            Comparison::Lt => cmp::lt(&left, &right)?,
            Comparison::Le => cmp::lt_eq(&left, &right)?,
            Comparison::Gt => cmp::gt(&left, &right)?,
            Comparison::Ge => cmp::gt_eq(&left, &right)?,
        }),
        Binary::And | Binary::Or => {
            let combine =
                if operator == Binary::And { boolean::and_kleene } else { boolean::or_kleene };
            Arc::new(combine(
                left.broadcast(rows)?.as_boolean(),
                right.broadcast(rows)?.as_boolean(),
            )?)
        }
        Binary::FillNull => {
            let left = left.broadcast(rows)?;
            zip(&boolean::is_not_null(&left)?, &left, &right)?
        }
    })
}
