//! The aggregates that a group-by computes.

use shardframe_kernels::Function;

use crate::Expr;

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
    /// The sum, which is 0 without values. Integers sum to 64 bits, and overflow is an error.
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
}
