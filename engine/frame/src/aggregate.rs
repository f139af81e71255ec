//! The aggregates that a group-by computes.

use arrow::datatypes::DataType;
use shardframe_graph::remote::{Coded, Portable};
use shardframe_kernels::{Custom, Function, Reducer, Reduction, plain_type};

use crate::expr::Program;
use crate::plan::Plan;
use crate::schema::Columns;
use crate::{DataFrame, Error, Expr, Result};

/// One value for each group, as in `col("price").mean()`. Nulls are skipped.
///
/// It has the name of its input unless it is given an [`alias`](Self::alias).
#[derive(Clone, Debug)]
#[must_use]
pub struct Aggregate {
    pub(crate) function: Function,
    pub(crate) inputs: Vec<Expr>,
    pub(crate) name: Option<String>,
}

impl Aggregate {
    pub(crate) fn new(function: Function, inputs: Vec<Expr>) -> Self {
        Self { function, inputs, name: None }
    }

    /// Names the result.
    pub fn alias(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }
}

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

/// The plan whose columns are the `keys` and then the inputs of each aggregate, and the aggregates.
pub(crate) fn inputs_of(
    frame: &DataFrame,
    keys: Vec<Expr>,
    aggregates: impl IntoIterator<Item = Aggregate>,
) -> Result<(Plan, Vec<Reduction>)> {
    let mut aggregates: Vec<_> = aggregates.into_iter().collect();
    let plan = frame.bind(aggregates.iter_mut().flat_map(|aggregate| &mut aggregate.inputs))?;
    let columns = Columns::of(&plan.schema);
    let mut programs =
        keys.into_iter().map(|key| Program::new(key, &columns)).collect::<Result<Vec<_>>>()?;
    let mut reductions = Vec::new();
    for Aggregate { function, inputs, name } in aggregates {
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
