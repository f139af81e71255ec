use arrow::array::RecordBatch;
use shardframe_graph::remote::own_function;
use shardframe_graph::{Data, Delayed, try_delayed};

use super::Lazy;
use crate::{DataFrame, Expr, Native, Result, Table};

/// One lazy value, such as the mean of a [`Series`](crate::Series).
///
/// It can stand in any expression, which then runs in the same graph.
#[derive(Clone, Debug)]
#[must_use]
pub struct Scalar {
    pub(super) lazy: Lazy,
}

impl Scalar {
    /// From a frame of one row and one column.
    pub(crate) fn new(frame: Result<DataFrame>) -> Self {
        Self { lazy: Lazy::new(frame, true) }
    }

    /// Applies any function of [`Expr`], as in `variance.map(|value| value.sqrt())`.
    pub fn map(&self, function: impl FnOnce(Expr) -> Expr) -> Self {
        Self { lazy: self.lazy.map(function) }
    }

    /// A frame of one row and one column.
    pub fn to_frame(&self) -> Result<DataFrame> {
        self.lazy.frame().cloned()
    }

    /// The value as a [`Delayed`], to be computed with other collections. `None` is null.
    pub fn to_delayed<T: Native + Data>(&self) -> Result<Delayed<Option<T>>> {
        let (frame, name) = self.lazy.named()?;
        let value = own_function(name.to_owned(), |name| {
            move |batch: RecordBatch| {
                Table::new(batch.schema(), vec![batch])
                    .column(&name)
                    .map(|mut all| all.pop().flatten())
            }
        });
        Ok(try_delayed(value).named("scalar").call(&frame.repartition(1)?.to_delayed()[0]))
    }

    /// Runs the plan. `None` is null.
    pub fn compute<T: Native>(&self) -> Result<Option<T>> {
        Ok(self.lazy.values()?.pop().flatten())
    }
}
