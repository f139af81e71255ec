//! Checks an expression against a schema.

use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::{DataType, Field};
use shardframe_graph::remote::{Portable, Recipe};
use shardframe_kernels::as_ipc::{self, AsIpc};
use shardframe_kernels::{JoinKeys, JoinTable, can_convert, concat, convert, is_text, plain_type};

use super::coerce::{adapted, as_narrow_decimal};
use super::typing::{self, Signature};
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
    /// Follows the condition of a `when`.
    Then,
    /// Follows its first value.
    Otherwise,
    Choose(#[serde(with = "as_ipc")] DataType),
    IsIn(Portable<JoinTable>),
}

fn no_source() -> Expr {
    Expr { terms: Vec::new() }
}

/// An entry of the stack while checking.
struct Checked {
    data_type: DataType,
    /// Its position among the instructions, if it is a bare literal.
    literal: Option<usize>,
    /// Its alias, or else the name of its leftmost column.
    name: Option<String>,
    is_computed: bool,
}

impl Checked {
    fn computed(signature: &Signature, name: Option<String>) -> Self {
        Self { data_type: signature.output.clone(), literal: None, name, is_computed: true }
    }

    fn plain_type(&self) -> &DataType {
        plain_type(&self.data_type)
    }

    /// If this is a literal and `other` is none, fits it to the type of that.
    fn adapt(&mut self, operator: Binary, other: &Self, steps: &mut [Instruction]) -> Result<()> {
        let (Some(position), None) = (self.literal, other.literal) else { return Ok(()) };
        if let Instruction::Literal(value) = &mut steps[position] {
            *value = match operator {
                // The scales of factors add up, so a literal keeps its own.
                Binary::Multiply if other.plain_type().is_decimal() => as_narrow_decimal(value),
                _ => adapted(value, other.plain_type())?,
            };
            self.data_type = value.data_type().clone();
        }
        Ok(())
    }

    fn describe(&self) -> String {
        let data_type = &self.data_type;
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
        let branch_starts = branch_starts(&source.terms);
        for (at, term) in source.terms.iter().enumerate() {
            steps.extend(branch_starts[at].map(|is_then| match is_then {
                true => Instruction::Then,
                false => Instruction::Otherwise,
            }));
            let checked = match term {
                Term::Column(name) => {
                    let (position, field) = columns.find(name).map_err(|error| match error {
                        Error::UnknownColumn { name, available }
                            if may_be_text(&source.terms, &branch_starts, at, stack.last()) =>
                        {
                            Error::UnknownOperand { name, available }
                        }
                        other => other,
                    })?;
                    steps.push(Instruction::Column(position));
                    last_column = Some(field);
                    let (data_type, name) = (field.data_type().clone(), Some(name.clone()));
                    Checked { data_type, literal: None, name, is_computed: false }
                }
                Term::Literal(literal) => {
                    let value = literal.to_array()?;
                    let (data_type, literal) = (value.data_type().clone(), Some(steps.len()));
                    steps.push(Instruction::Literal(value));
                    Checked { data_type, literal, name: None, is_computed: false }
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
            _ => Field::new(name, result.data_type, true),
        };
        Ok(Self { source, steps, field })
    }

    /// For what was an operand of `&`, and so may be null or in a dictionary. It gives Booleans.
    pub fn condition(source: Expr, columns: &Columns) -> Result<Self> {
        let bare = Self::new(source.clone(), columns)?;
        let is_plain = *bare.field.data_type() == DataType::Boolean;
        if is_plain { Ok(bare) } else { Self::new(source & true, columns) }
    }

    /// Passes the column at `position` through.
    pub fn column(position: usize, field: &Field) -> Self {
        let steps = vec![Instruction::Column(position)];
        Self { source: col(field.name()), steps, field: field.clone() }
    }

    /// The same on columns at other positions.
    pub fn renumbered(mut self, position: impl Fn(usize) -> usize) -> Self {
        for step in &mut self.steps {
            if let Instruction::Column(at) = step {
                *at = position(*at);
            }
        }
        self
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

/// For each term, whether a `then` (true) or an `otherwise` (false) starts with it.
fn branch_starts(terms: &[Term]) -> Vec<Option<bool>> {
    let (mut branches, mut starts) = (vec![None; terms.len()], Vec::new());
    for (at, term) in terms.iter().enumerate() {
        let first_operand = starts.len() - term.operands();
        if let (Term::Choose, &[_, then, otherwise]) = (term, &starts[first_operand..]) {
            (branches[then], branches[otherwise]) = (Some(true), Some(false));
        }
        let start = starts.get(first_operand).copied().unwrap_or(at);
        starts.truncate(first_operand);
        starts.push(start);
    }
    branches
}

/// Whether the name at `at` stands where text is usual: as a whole branch of `when`, or on the
/// right of text or of a time.
fn may_be_text(
    terms: &[Term],
    branch_starts: &[Option<bool>],
    at: usize,
    left: Option<&Checked>,
) -> bool {
    match terms.get(at + 1) {
        Some(Term::Binary(_)) => {
            left.is_some_and(|left| is_text(&left.data_type) || left.plain_type().is_temporal())
        }
        Some(Term::Choose) => true,
        Some(_) => branch_starts[at] == Some(true) && branch_starts[at + 1] == Some(false),
        None => false,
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
    let signature = typing::unary(operator, &input.data_type).ok_or_else(|| {
        Error::WrongType(match operator {
            Unary::Cast(to) | Unary::TryCast(to) | Unary::Convert(to) => {
                format!("{} cannot be cast to {to}", input.describe())
            }
            Unary::Not => format!("`!` takes {}, not {}", DataType::Boolean, input.describe()),
            Unary::Math(function) => {
                format!("{function:?} takes a number, not {}", input.describe())
            }
            Unary::Text(function) => format!("{function:?} takes text, not {}", input.describe()),
            Unary::Temporal(function) => {
                format!("{function:?} takes a date or a time, not {}", input.describe())
            }
            Unary::Calendar(function) => {
                format!("{function:?} takes {}, not {}", function.operand(), input.describe())
            }
            Unary::Nested(function) => {
                format!("{function:?} takes {}, not {}", function.operand(), input.describe())
            }
            _ => format!("{} cannot be negated", input.describe()),
        })
    })?;
    match operator {
        Unary::Text(function) => function.check()?,
        Unary::Temporal(function) => function.check(&signature.working)?,
        Unary::Calendar(function) => function.check(&signature.working)?,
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
    let data_type = input.plain_type();
    let refuse = |value: &dyn std::fmt::Display| {
        Error::WrongType(format!("`is_in` cannot look for {value} in {}", input.describe()))
    };
    let mut held = Vec::new();
    for value in values {
        let array = adapted(&value.to_array()?, data_type)?;
        if !can_convert(array.data_type(), data_type) {
            return Err(refuse(value));
        }
        held.extend(convert(&array, data_type).ok());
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
    mut then: Checked,
    mut otherwise: Checked,
    steps: &mut Vec<Instruction>,
) -> Result<Checked> {
    if condition.data_type != DataType::Boolean {
        return Err(Error::WrongType(format!(
            "`when` takes Boolean, not {}",
            condition.describe()
        )));
    }
    let signature = signature_of(Binary::FillNull, [&mut then, &mut otherwise], steps)?;
    let signature = signature.ok_or_else(|| {
        let (then, otherwise) = (then.describe(), otherwise.describe());
        Error::WrongType(format!("`when` cannot choose between {then} and {otherwise}"))
    })?;
    steps.push(Instruction::Choose(signature.output.clone()));
    Ok(Checked::computed(&signature, then.name.or(otherwise.name)))
}

fn check_binary(
    operator: Binary,
    mut left: Checked,
    mut right: Checked,
    steps: &mut Vec<Instruction>,
) -> Result<Checked> {
    let signature = signature_of(operator, [&mut left, &mut right], steps)?.ok_or_else(|| {
        let (name, left, right) = (name_of(operator), left.describe(), right.describe());
        Error::WrongType(format!("`{name}` does not take {left} and {right}"))
    })?;
    let checked = Checked::computed(&signature, left.name.or(right.name));
    steps.push(Instruction::Binary(operator, signature));
    Ok(checked)
}

fn signature_of(
    operator: Binary,
    [left, right]: [&mut Checked; 2],
    steps: &mut [Instruction],
) -> Result<Option<Signature>> {
    left.adapt(operator, right, steps)?;
    right.adapt(operator, left, steps)?;
    Ok(typing::binary(operator, left.plain_type(), right.plain_type()))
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
