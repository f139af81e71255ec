//! Turns the values of a column into columns.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch, UInt32Array};
use arrow::datatypes::{DataType, Field};
use shardframe_kernels::{cast, concat, plain, plain_type};

use crate::logical::{JoinSpec, Kernel, Task};
use crate::schema::{self, Columns};
use crate::{Aggregate, DataFrame, Error, GroupBy, How, Literal, Result, Strategy};

/// More is a column of ids or of measurements, given by mistake.
const MAX_COLUMNS: usize = 10_000;

impl GroupBy {
    /// One row for each group: its keys, and then a column for each value of `on`, in their order.
    ///
    /// A cell has the aggregate of the group's rows with that value, or null if it has none. To find
    /// the values, it reads `on` now.
    pub fn pivot(&self, on: &str, aggregate: Aggregate) -> Result<DataFrame> {
        let rows = self.without_null_keys(self.frame.clone(), self.keys.iter().copied())?;
        let values = rows.group_by([on])?.agg([])?.sort_values([on])?.head(MAX_COLUMNS + 1)?;
        self.spread_over(on, plain(values.to_batch()?.column(0))?, aggregate)
    }

    /// The same with a column for each of these values, and for no other. Nothing is read now.
    pub fn pivot_to(
        &self,
        on: &str,
        values: impl IntoIterator<Item = impl Into<Literal>>,
        aggregate: Aggregate,
    ) -> Result<DataFrame> {
        let own = plain_type(Columns::of(self.frame.schema()).find(on)?.1.data_type());
        let held = |value: Literal| {
            let refuse = || Error::WrongType(format!("`{on}` is {own}, and cannot hold {value}"));
            value.to_type(own)?.ok_or_else(refuse)
        };
        let values = values.into_iter().map(|it| held(it.into())).collect::<Result<Vec<_>>>()?;
        self.spread_over(on, concat(own, values.iter().map(AsRef::as_ref))?, aggregate)
    }

    fn spread_over(&self, on: &str, values: ArrayRef, aggregate: Aggregate) -> Result<DataFrame> {
        if values.len() > MAX_COLUMNS {
            let message = format!(
                "`{on}` has more than {MAX_COLUMNS} values, each of which would be a column"
            );
            return Err(Error::InvalidArgument(message));
        }
        let (keys, hidden) =
            (self.keys.len(), |purpose| schema::unused_name(self.frame.schema(), purpose));
        let rows = self.without_null_keys(self.frame.clone(), self.keys.iter().copied())?;
        let cells = rows.group_by([&self.key_names()[..], &[on]].concat())?;
        let cells = cells.agg([aggregate.alias(hidden("value"))])?.plan;

        let numbers: ArrayRef = Arc::new(UInt32Array::from_iter_values(0..values.len() as u32));
        let places =
            RecordBatch::try_from_iter([(on, values.clone()), (&*hidden("place"), numbers)])?;
        let (how, strategy) = (How::Left, Strategy::Broadcast);
        let spec =
            JoinSpec { how, keys: [vec![keys], vec![0]], suffix: "", strategy, nulls_equal: true };
        let placed = cells.join(&DataFrame::from_batch(&places, 1)?.plan, spec)?;

        let (names, own) =
            (cast(&values, &DataType::Utf8View)?, cells.schema.field(keys + 1).data_type());
        let field = |name: Option<&str>| Field::new(name.unwrap_or("null"), own.clone(), true);
        let task = Task {
            keys: (0..keys).collect(),
            ordering: None,
            kernel: Kernel::Pivot { columns: values.len() },
            operands: vec![keys + 1, keys + 2],
            copied: (0..keys).collect(),
        };
        Ok(self.frame.with(placed.per_group(
            task,
            names.as_string_view().iter().map(field).collect(),
            self.frame.split(),
        )?))
    }
}
