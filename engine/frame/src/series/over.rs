//! Windows that keep to a group.

use std::time::Duration;

use arrow::datatypes::{DataType, Field};

use super::{Rolling, Series};
use crate::logical::{Kernel, Numbering, Plan, Properties, Task, Window};
use crate::{DataFrame, Error, Expr, Order, Result};

/// The rows of a frame in groups, each in an order, from [`DataFrame::over`].
///
/// Each method gives a series with a value for every row, in that row's place. So the frame need not
/// be sorted, and is not changed.
#[derive(Clone, Debug)]
#[must_use]
pub struct Over {
    frame: DataFrame,
    keys: Vec<usize>,
    /// Each column, and whether it descends.
    order: Vec<(usize, bool)>,
}

impl DataFrame {
    /// Windows within the groups of these keys, as SQL's `over (partition by …)`. Null is a key too.
    pub fn over(&self, keys: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Over> {
        Ok(Over { frame: self.clone(), keys: self.group_by(keys)?.keys, order: Vec::new() })
    }
}

macro_rules! windows {
    ($($method:ident($($name:ident: $type:ty),*) -> $result:ty;)*) => {$(
        #[doc = concat!("[`Series::", stringify!($method), "`] of a value, within each group.")]
        pub fn $method(&self, value: impl Into<Expr>, $($name: $type),*) -> $result {
            Series { over: Some(self.clone()), ..self.frame.column(value) }.$method($($name),*)
        }
    )*};
}

impl Over {
    /// Orders each group as [`DataFrame::sort_values`] would. By default it has the frame's order.
    pub fn order_by(self, by: impl IntoIterator<Item = impl Into<Order>>) -> Result<Self> {
        let order = self.frame.sort_keys(by)?;
        self.frame.plan.ordering(&order)?;
        Ok(Self { order, ..self })
    }

    windows! {
        shift(periods: i64) -> Series;
        diff(periods: i64) -> Series;
        cumsum() -> Series;
        cummin() -> Series;
        cummax() -> Series;
        rolling(rows: usize) -> Rolling;
        rolling_time(period: Duration) -> Rolling;
    }

    /// Each row's place in its group, from 1, as `Int64`.
    pub fn row_number(&self) -> Series {
        self.numbered(Numbering::RowNumber, "row_number")
    }

    /// The same, but rows that are equal in the order share the first of their places: 1, 1, 3.
    pub fn rank(&self) -> Series {
        self.numbered(Numbering::Rank, "rank")
    }

    /// The same without gaps: 1, 1, 2.
    pub fn dense_rank(&self) -> Series {
        self.numbered(Numbering::DenseRank, "dense_rank")
    }

    fn numbered(&self, numbering: Numbering, name: &str) -> Series {
        let plan = || {
            if self.order.is_empty() && numbering != Numbering::RowNumber {
                return Err(Error::InvalidArgument(format!(
                    "{name} needs an order; call order_by first"
                )));
            }
            let rows = self.keys_and_order();
            let operands = Vec::from_iter(self.keys.len()..rows.width());
            self.planned(
                &rows,
                Kernel::Number(numbering),
                operands,
                Field::new(name, DataType::Int64, true),
            )
        };
        let series = Series::new(plan().map(|plan| self.frame.with(plan)));
        Series { origin: Some(self.frame.clone()), ..series }
    }

    /// The column by which a window over time reaches back, if the groups have an order of their own.
    pub(super) fn time_column(&self) -> Option<Result<usize>> {
        let &(column, descends) = self.order.first()?;
        let problem = "rolling_time needs groups that are ordered by a rising time";
        Some(if descends { Err(Error::InvalidArgument(problem.to_owned())) } else { Ok(column) })
    }

    /// `operands` has the same rows as the frame.
    pub(super) fn window(&self, operands: &Plan, window: Window) -> Result<Plan> {
        let mut rows = self.keys_and_order();
        let first = rows.width();
        for at in 0..operands.width() {
            rows = rows.zip(&operands.keep([at]), "#operand", false);
        }
        let result = operands.schema.field(0).clone().with_nullable(true);
        self.planned(&rows, Kernel::Window(window), (first..rows.width()).collect(), result)
    }

    fn keys_and_order(&self) -> Plan {
        self.frame.plan.keep(self.keys.iter().copied().chain(self.order.iter().map(|it| it.0)))
    }

    /// `rows` starts with the keys and the columns of the order.
    fn planned(
        &self,
        rows: &Plan,
        kernel: Kernel,
        operands: Vec<usize>,
        result: Field,
    ) -> Result<Plan> {
        let (frame, keys) = (&self.frame.plan, self.keys.len());
        let order = Vec::from_iter((keys..).zip(self.order.iter().map(|it| it.1)));
        let ordering = (!order.is_empty()).then(|| rows.ordering(&order)).transpose()?;
        let task = Task {
            keys: (0..keys).collect(),
            ordering,
            kernel,
            operands,
            copied: vec![rows.width()],
        };
        let values = rows
            .tagged()
            .per_group(task, vec![result], self.frame.split())?
            .restored(0, frame.partitions)?
            .keep([1]);
        Ok(values
            .with_properties(Properties { row_identity: frame.row_identity, ..(*values).clone() }))
    }
}
