//! Checks an expression against a schema.

use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::{DataType, Field};
use shardframe_graph::remote::{Portable, Recipe};
use shardframe_kernels::as_ipc::{self, AsIpc};
use shardframe_kernels::{JoinKeys, JoinTable, concat, plain_type};

use super::typing::{self, Operand, Signature};
use super::{Binary, Comparison, Expr, Literal, MAX_TERMS, Term, Unary, col};
use crate::schema::Columns;
use crate::{Error, Result};

/// An expression whose columns exist and whose types fit.
#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) struct Program {
    /// Only the planner reads it.
    #[serde(skip, default = "no_source")]
    source: Expr,
    pub(super) steps: Vec<Instruction>,
    #[serde(with = "as_ipc")]
    field: Field,
}

#[derive(serde::Serialize, serde::Deserialize)]
pub(super) enum Instruction {
    Column(usize),
    Literal(#[serde(with = "as_ipc")] ArrayRef),
    Unary(Unary, Signature),
    Binary(Binary, Signature),
    Choose(#[serde(with = "as_ipc")] DataType),
    IsIn(Portable<JoinTable>),
}

fn no_source() -> Expr {
    Expr { terms: Vec::new() }
}

/// An entry of the stack while checking.
struct Checked {
    operand: Operand,
    /// Its alias, or else the name of its leftmost column.
    name: Option<String>,
    is_computed: bool,
}

impl Checked {
    fn computed(signature: &Signature, name: Option<String>) -> Self {
        let operand = Operand { data_type: signature.output.clone(), literal: None };
        Self { operand, name, is_computed: true }
    }

    fn describe(&self) -> String {
        let data_type = &self.operand.data_type;
        match &self.name {
            Some(name) if self.is_computed => format!("an expression of `{name}` ({data_type})"),
            Some(name) => format!("`{name}` ({data_type})"),
            None => format!("a literal ({data_type})"),
        }
    }
}

impl Program {
    pub fn new(source: Expr, columns: &Columns) -> Result<Self> {
        let (mut stack, mut steps) = (Vec::new(), Vec::new());
        let mut last_column = None;
        for term in &source.terms {
            let checked = match term {
                Term::Column(name) => {
                    let (position, field) = columns.find(name)?;
                    steps.push(Instruction::Column(position));
                    last_column = Some(field);
                    let operand = Operand { data_type: field.data_type().clone(), literal: None };
                    Checked { operand, name: Some(name.clone()), is_computed: false }
                }
                Term::Literal(literal) => {
                    let value = literal.to_array();
                    steps.push(Instruction::Literal(value.clone()));
                    let operand =
                        Operand { data_type: value.data_type().clone(), literal: Some(value) };
                    Checked { operand, name: None, is_computed: false }
                }
                Term::Alias(name) => Checked { name: Some(name.clone()), ..pop(&mut stack)? },
                Term::Lazy(_) => unreachable!("a series is bound before it is checked"),
                Term::Choose => {
                    let (otherwise, then) = (pop(&mut stack)?, pop(&mut stack)?);
                    check_choice(&pop(&mut stack)?, then, otherwise, &mut steps)?
                }
                Term::Unary(operator) => check_unary(operator, pop(&mut stack)?, &mut steps)?,
                Term::Binary(operator) => {
                    let right = pop(&mut stack)?;
                    check_binary(*operator, pop(&mut stack)?, right, &mut steps)?
                }
            };
            stack.push(checked);
        }
        let result = pop(&mut stack)?;
        let name = result.name.unwrap_or_else(|| "literal".to_owned());
        let field = match last_column {
            Some(field) if !result.is_computed => field.clone().with_name(name),
            _ => Field::new(name, result.operand.data_type, true),
        };
        Ok(Self { source, steps, field })
    }

    /// Passes the column at `position` through.
    pub fn column(position: usize, field: &Field) -> Self {
        let steps = vec![Instruction::Column(position)];
        Self { source: col(field.name()), steps, field: field.clone() }
    }

    pub fn source(&self) -> &Expr {
        &self.source
    }

    pub fn field(&self) -> &Field {
        &self.field
    }

    /// The column that it passes through, if that is all it does.
    pub fn as_column(&self) -> Option<usize> {
        match self.steps[..] {
            [Instruction::Column(position)] => Some(position),
            _ => None,
        }
    }

    pub fn reads(&self) -> impl Iterator<Item = usize> {
        self.steps.iter().filter_map(|step| match step {
            Instruction::Column(position) => Some(*position),
            _ => None,
        })
    }
}

/// Only an expression that was emptied for its size lacks an operand.
fn pop(stack: &mut Vec<Checked>) -> Result<Checked> {
    stack.pop().ok_or_else(|| {
        Error::InvalidArgument(format!(
            "an expression has more than {MAX_TERMS} terms; assign a part of it to a column"
        ))
    })
}

fn check_unary(operator: &Unary, input: Checked, steps: &mut Vec<Instruction>) -> Result<Checked> {
    let signature = typing::unary(operator, &input.operand.data_type).ok_or_else(|| {
        Error::WrongType(match operator {
            Unary::Cast(to) => format!("{} cannot be cast to {to}", input.describe()),
            Unary::Not => format!("`!` takes {}, not {}", DataType::Boolean, input.describe()),
            Unary::Math(function) => {
                format!("{function:?} takes a number, not {}", input.describe())
            }
            Unary::Text(function) => format!("{function:?} takes text, not {}", input.describe()),
            Unary::Temporal(function) => {
                format!("{function:?} takes a date or a time, not {}", input.describe())
            }
            _ => format!("{} cannot be negated", input.describe()),
        })
    })?;
    match operator {
        Unary::Text(function) => function.check()?,
        Unary::Temporal(function) => function.check(&signature.working)?,
        _ => {}
    }
    steps.push(match operator {
        Unary::IsIn(values) => Instruction::IsIn(set_of(values, &input)?),
        _ => Instruction::Unary(operator.clone(), signature.clone()),
    });
    Ok(Checked::computed(&signature, input.name))
}

/// A value that the input's type cannot hold is left out, since nothing equals it.
fn set_of(values: &[Literal], input: &Checked) -> Result<Portable<JoinTable>> {
    let data_type = plain_type(&input.operand.data_type);
    let refuse = |value: &dyn std::fmt::Display| {
        Error::WrongType(format!("`is_in` cannot look for {value} in {}", input.describe()))
    };
    let mut held = Vec::new();
    for value in values {
        match value.to_type(data_type) {
            Some(value) => held.push(value),
            None if value.to_array().data_type().is_numeric() && data_type.is_numeric() => {}
            None => return Err(refuse(value)),
        }
    }
    let keys = JoinKeys::new(&[Field::new("", data_type.clone(), true)], false);
    let held = concat(data_type, held.iter().map(AsRef::as_ref))?;
    let keys = Arc::new(keys.map_err(|_| refuse(&"values"))?);
    let set =
        JoinTable::new(keys.clone(), std::slice::from_ref(&held)).map_err(Error::from_kernel)?;
    let again =
        Recipe::new((keys, AsIpc(held)), |(keys, held)| Ok(JoinTable::new(keys, &[held.0])?));
    Ok(Portable::with(set, again))
}

fn check_choice(
    condition: &Checked,
    then: Checked,
    otherwise: Checked,
    steps: &mut Vec<Instruction>,
) -> Result<Checked> {
    if condition.operand.data_type != DataType::Boolean {
        return Err(Error::WrongType(format!(
            "`when` takes Boolean, not {}",
            condition.describe()
        )));
    }
    let signature = typing::binary(Binary::FillNull, &then.operand, &otherwise.operand);
    let signature = signature.ok_or_else(|| {
        let (then, otherwise) = (then.describe(), otherwise.describe());
        Error::WrongType(format!("`when` cannot choose between {then} and {otherwise}"))
    })?;
    steps.push(Instruction::Choose(signature.output.clone()));
    Ok(Checked::computed(&signature, then.name.or(otherwise.name)))
}

fn check_binary(
    operator: Binary,
    left: Checked,
    right: Checked,
    steps: &mut Vec<Instruction>,
) -> Result<Checked> {
    let signature = typing::binary(operator, &left.operand, &right.operand).ok_or_else(|| {
        let (name, left, right) = (name_of(operator), left.describe(), right.describe());
        Error::WrongType(format!("`{name}` does not take {left} and {right}"))
    })?;
    let checked = Checked::computed(&signature, left.name.or(right.name));
    steps.push(Instruction::Binary(operator, signature));
    Ok(checked)
}

pub(super) fn name_of(operator: Binary) -> &'static str {
    match operator {
        Binary::Add => "+",
        Binary::Subtract => "-",
        Binary::Multiply => "*",
        Binary::Divide => "/",
        Binary::Remainder => "%",
        Binary::Pow => "pow",
        Binary::Compare(Comparison::Eq) => "eq",
        Binary::Compare(Comparison::Ne) => "ne",
        Binary::Compare(Comparison::Lt) => "lt",
        Binary::Compare(Comparison::Le) => "le",
        Binary::Compare(Comparison::Gt) => "gt",
        Binary::Compare(Comparison::Ge) => "ge",
        Binary::And => "&",
        Binary::Or => "|",
        Binary::FillNull => "fill_null",
    }
}
