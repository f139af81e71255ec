//! The aggregates that a group-by computes.

use std::ops;

use arrow::datatypes::DataType;
use shardframe_graph::remote::{Coded, Portable};
use shardframe_kernels::{Custom, Function, Reducer, Reduction, plain_type};

use crate::expr::Program;
use crate::logical::Plan;
use crate::schema::Columns;
use crate::{DataFrame, Error, Expr, Literal, Result, col, lit};

/// Starts the name under which an expression reads the result of a reduction.
const HIDDEN: &str = "#reduction";

/// One value for each group, as in `col("price").mean()`. Nulls are skipped.
///
/// Aggregates take the operators `+ - * / %`, with each other and with numbers, as in
/// `col("price").sum() / size()`. The result has the name of the first input unless it is given an
/// [`alias`](Self::alias).
#[derive(Clone, Debug)]
#[must_use]
pub struct Aggregate {
    /// Never empty.
    parts: Vec<Part>,
    /// What is computed from their results. None for one part as it is.
    result: Option<Expr>,
    name: Option<String>,
}

/// One reduction of some expressions.
#[derive(Clone, Debug)]
struct Part {
    function: Function,
    inputs: Vec<Expr>,
}

impl Part {
    /// For a message, as in "the max of `price`".
    fn as_written(&self) -> String {
        let input = self.inputs.first().map(|input| format!(" of {}", input.as_written()));
        format!("the {}{}", self.function.name(), input.unwrap_or_default())
    }
}

impl Aggregate {
    pub(crate) fn new(function: Function, inputs: Vec<Expr>) -> Self {
        Self { parts: vec![Part { function, inputs }], result: None, name: None }
    }

    /// Names the result.
    pub fn alias(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Applies any function of [`Expr`] to the result, as in `col("x").var().map(Expr::sqrt)`.
    pub fn map(self, function: impl FnOnce(Expr) -> Expr) -> Self {
        Self { result: Some(function(self.result_after(0))), ..self }
    }

    /// The same with another aggregate, as in `first.map_with(last, Expr::lt)`.
    pub fn map_with(self, other: Self, function: impl FnOnce(Expr, Expr) -> Expr) -> Self {
        let result = function(self.result_after(0), other.result_after(self.parts.len()));
        Self { parts: [self.parts, other.parts].concat(), result: Some(result), name: self.name }
    }

    /// Its result, where so many other parts come before its own.
    fn result_after(&self, before: usize) -> Expr {
        let hidden = |part: usize| format!("{HIDDEN}{}", before + part);
        let Some(result) = self.result.clone() else { return col(hidden(0)) };
        result.with_columns(|name| Some(hidden(name.strip_prefix(HIDDEN)?.parse().ok()?)))
    }

    /// The name of its column.
    pub(crate) fn name_in(&self, frame: &DataFrame) -> Result<String> {
        let first = [(self.parts[0].clone(), self.name.clone())];
        Ok(inputs_of(frame, Vec::new(), first.into())?.1[0].output().name().clone())
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident),*) => {$(
        impl ops::$trait for Aggregate {
            type Output = Self;

            fn $method(self, right: Self) -> Self {
                self.map_with(right, |left, right| left.$method(right))
            }
        }

        impl<Number: Into<Literal>> ops::$trait<Number> for Aggregate {
            type Output = Self;

            fn $method(self, right: Number) -> Self {
                self.map(|left| left.$method(lit(right)))
            }
        }

        // With a second type of integer, the compiler could not tell that of a bare `100`.
        operators!($trait $method: i64, f64);
    )*};
    ($trait:ident $method:ident: $($number:ty),*) => {$(
        impl ops::$trait<Aggregate> for $number {
            type Output = Aggregate;

            fn $method(self, right: Aggregate) -> Aggregate {
                right.map(|right| lit(self).$method(right))
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul, Div div, Rem rem);

/// The number of rows, nulls included, as `Int64`. Its name is `size`.
pub fn size() -> Aggregate {
    Aggregate::new(Function::Size, Vec::new())
}

/// Pearson's correlation over the rows where both are present. NaN if either does not vary there.
pub fn corr(x: impl Into<Expr>, y: impl Into<Expr>) -> Aggregate {
    Aggregate::new(Function::Corr, vec![x.into(), y.into()])
}

macro_rules! aggregates {
    ($($(#[$doc:meta])* $method:ident $function:ident;)*) => {
        impl Expr {$(
            $(#[$doc])*
            pub fn $method(self) -> Aggregate {
                Aggregate::new(Function::$function, vec![self])
            }
        )*}
    };
}

aggregates! {
    /// The sum, which is 0 without values. Integers sum to 64 bits and decimals to 38 digits, and
    /// overflow is an error.
    sum Sum;
    /// The arithmetic mean, or null without values.
    mean Mean;
    /// The number of values that are not null, as `Int64`.
    count Count;
    /// The smallest value. It is NaN only if all are.
    min Min;
    /// The largest value. It is NaN only if all are.
    max Max;
    /// The sample variance, or null for fewer than two values.
    var Var;
    /// The sample standard deviation, or null for fewer than two values.
    std Std;
    /// The exact median. NaN counts as the largest value.
    median Median;
    /// The first value that is not null, in the frame's order.
    first First;
    /// The last value that is not null, in the frame's order.
    last Last;
    /// The number of distinct values other than null, as `Int64`.
    nunique NUnique;
}

impl Expr {
    /// The exact quantile at `share`, from 0 to 1, on the line between the two nearest values.
    pub fn quantile(self, share: f64) -> Aggregate {
        Aggregate::new(Function::Quantile(share), vec![self])
    }

    /// An aggregate of your own, as `Float64`. Each group starts from a clone of `empty`.
    pub fn reduce(self, empty: impl Reducer) -> Aggregate {
        let custom = Portable::new(Coded(empty), |empty| Custom::new(empty.0.clone()));
        Aggregate::new(Function::Custom(custom), vec![self])
    }
}

/// For an operation that does not take its `input`, which is a name or an expression.
pub(crate) fn refusal(operation: &str, input: &str, data_type: &DataType) -> Error {
    let fix = match plain_type(data_type) {
        DataType::Duration(unit) => {
            let unit = format!("{unit:?}").to_lowercase();
            format!("; cast the duration to Int64, which counts {unit}s")
        }
        _ => String::new(),
    };
    Error::WrongType(format!("{operation} does not take {input}, which is {data_type}{fix}"))
}

/// Plans some aggregates. `reduce` gets a plan of the `keys` and then the inputs of each reduction.
/// It gives any keys that stay, and then the results.
pub(crate) fn planned(
    frame: &DataFrame,
    keys: Vec<Expr>,
    aggregates: Vec<Aggregate>,
    reduce: impl FnOnce(Plan, Vec<Reduction>) -> Result<Plan>,
) -> Result<DataFrame> {
    let are_plain = aggregates.iter().all(|aggregate| aggregate.result.is_none());
    let (mut parts, mut results) = (Vec::new(), Vec::new());
    for aggregate in aggregates {
        if !are_plain {
            results.push(aggregate.result_after(parts.len()).alias(aggregate.name_in(frame)?));
        }
        for part in aggregate.parts {
            let name = if are_plain {
                aggregate.name.clone()
            } else {
                Some(format!("{HIDDEN}{}", parts.len()))
            };
            parts.push((part, name));
        }
    }
    let written = Vec::from_iter(parts.iter().map(|(part, _)| part.as_written()));
    let (inputs, reductions) = inputs_of(frame, keys, parts)?;
    let reduced = frame.with(reduce(inputs, reductions)?);
    if are_plain {
        return Ok(reduced);
    }
    let keys = reduced.columns().into_iter().take(reduced.plan.width() - written.len()).map(col);
    reduced.select(keys.chain(results)).map_err(|error| match error {
        Error::WrongType(message) => {
            let shown = |text: String, (at, part)| text.replace(&format!("`{HIDDEN}{at}`"), part);
            Error::WrongType(written.iter().map(String::as_str).enumerate().fold(message, shown))
        }
        Error::UnknownColumn { name, .. } => {
            Error::InvalidArgument(format!("`{name}` is neither a key nor inside an aggregate"))
        }
        other => other,
    })
}

fn inputs_of(
    frame: &DataFrame,
    keys: Vec<Expr>,
    mut parts: Vec<(Part, Option<String>)>,
) -> Result<(Plan, Vec<Reduction>)> {
    let plan = frame.bind(parts.iter_mut().flat_map(|(part, _)| &mut part.inputs))?;
    let columns = Columns::of(&plan.schema);
    let mut programs =
        keys.into_iter().map(|key| Program::new(key, &columns)).collect::<Result<Vec<_>>>()?;
    let mut reductions = Vec::new();
    for (Part { function, inputs }, name) in parts {
        if let Function::Quantile(share) = function
            && !(0.0..=1.0).contains(&share)
        {
            return Err(Error::InvalidArgument(format!("a quantile is from 0 to 1, not {share}")));
        }
        let mut fields = Vec::new();
        for input in inputs {
            let program = Program::new(input, &columns)?;
            let field = program.field();
            if !function.takes(field.data_type()) {
                let written = match program.as_column() {
                    Some(column) => plan.column_as_written(column),
                    None => program.source().as_written(),
                };
                return Err(refusal(function.name(), &written, field.data_type()));
            }
            fields.push(field.clone());
            programs.push(program);
        }
        let name = name.as_ref().or(fields.first().map(|field| field.name()));
        let reduction =
            Reduction::new(name.map_or(function.name(), |name| name), function, &fields);
        reductions.push(reduction.map_err(Error::from_kernel)?);
    }
    Ok((plan.project("group_by_inputs", programs), reductions))
}
