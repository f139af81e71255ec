//! A user's function of one value.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{Field, Schema};
use shardframe_graph::remote::Portable;

use super::Series;
use crate::col;
use crate::logical::{BatchFunction, Properties};
use crate::native::sealed::Sealed;
use crate::native::{self, Native};

const RESULT: &str = "result";

/// What the function of [`Series::apply`] may return: a [`Native`] value, or an `Option` of one.
pub trait Returned {
    /// Decides the column's type.
    type Value: Native;

    /// `None` is null.
    fn into_option(self) -> Option<Self::Value>;
}

impl<T: Native> Returned for T {
    type Value = T;

    fn into_option(self) -> Option<T> {
        Some(self)
    }
}

impl<T: Native> Returned for Option<T> {
    type Value = T;

    fn into_option(self) -> Self {
        self
    }
}

fn schema_of<R: Returned>() -> Schema {
    Schema::new(vec![Field::new(RESULT, R::Value::TYPE, true)])
}

impl Series {
    /// Calls a function of your own on each value, as in `names.apply(|name: String| name.len() as i64)`.
    ///
    /// A null stays null. On a cluster, the function must be in the registry.
    pub fn apply<A: Native + 'static, R: Returned + 'static>(
        &self,
        function: impl Fn(A) -> R + Send + Sync + 'static,
    ) -> Self {
        let on_batches: BatchFunction = Portable::user(function).map(|function| {
            Arc::new(move |batch: RecordBatch| {
                let values = native::values::<A>(batch.schema_ref().field(0), batch.column(0))?;
                let results = values.into_iter().map(|value| function(value?).into_option());
                Ok(RecordBatch::try_new(
                    Arc::new(schema_of::<R>()),
                    vec![R::Value::array(results)],
                )?)
            })
        });
        self.derive(|frame, name| {
            native::check::<A>(frame.schema().field(0))?;
            let results = frame.plan.map_partitions(&schema_of::<R>(), on_batches)?;
            let properties =
                Properties { row_identity: frame.plan.row_identity, ..(*results).clone() };
            frame.with(results.with_properties(properties)).select([col(RESULT).alias(name)])
        })
    }
}
