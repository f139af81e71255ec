use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use shardframe_graph::TaskError;
use shardframe_graph::remote::Portable;
use shardframe_kernels::Function;

use crate::aggregate::planned;
use crate::logical::{JoinSpec, Properties, erased};
use crate::schema::{self, Columns};
use crate::{Aggregate, DataFrame, Error, Expr, How, Order, Result, Series, Strategy, col};

/// A frame whose rows are grouped by some columns.
///
/// Null is a key like any other, and so is NaN. Groups come in no particular order, though in the
/// same one each time a plan runs. A dictionary key comes back with `Int32` codes.
#[derive(Clone, Debug)]
#[must_use]
pub struct GroupBy {
    pub(crate) frame: DataFrame,
    pub(crate) keys: Vec<usize>,
    dropna: bool,
    group_keys: bool,
}

impl GroupBy {
    pub(crate) fn new(
        frame: &DataFrame,
        keys: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self> {
        let keys = Columns::of(frame.schema()).positions(keys)?;
        if keys.is_empty() {
            return Err(Error::InvalidArgument("group_by needs at least one key".to_owned()));
        }
        schema::distinct(frame.plan.key_layout(&keys)?.fields().to_vec(), "list each key once")?;
        Ok(Self { frame: frame.clone(), keys, dropna: false, group_keys: true })
    }

    /// Whether to leave out the rows that have a null in any key. By default they stay.
    pub fn dropna(self, dropna: bool) -> Self {
        Self { dropna, ..self }
    }

    /// Whether [`apply`](Self::apply) puts the keys before each result row. By default it does.
    pub fn group_keys(self, group_keys: bool) -> Self {
        Self { group_keys, ..self }
    }

    /// One row for each group: its keys, then the aggregates.
    pub fn agg(&self, aggregates: impl IntoIterator<Item = Aggregate>) -> Result<DataFrame> {
        let keys = self.keys.iter().map(|&key| col(self.frame.schema().field(key).name()));
        planned(
            &self.frame,
            keys.collect(),
            aggregates.into_iter().collect(),
            |inputs, reductions| {
                let inputs = self.without_null_keys(self.frame.with(inputs), 0..self.keys.len())?;
                inputs.plan.aggregate(self.keys.len(), reductions, self.frame.split())
            },
        )
    }

    /// The `k` whole rows of each group that [`DataFrame::top_k`] would keep. They stay where they stand.
    pub fn top_k(
        &self,
        k: usize,
        by: impl IntoIterator<Item = impl Into<Order>>,
    ) -> Result<DataFrame> {
        let rows = self.without_null_keys(self.frame.clone(), self.keys.iter().copied())?;
        let by = by.into_iter().map(|order| order.into().or_descending());
        rows.filter(rows.over(self.key_names())?.order_by(by)?.row_number().le(k as u64))
    }

    pub(crate) fn key_names(&self) -> Vec<&str> {
        self.keys.iter().map(|&key| self.frame.schema().field(key).name().as_str()).collect()
    }

    /// For each row of the frame, in its place, the aggregate of its group.
    pub fn transform(&self, aggregate: Aggregate) -> Series {
        Series::new(self.spread(aggregate))
    }

    fn spread(&self, aggregate: Aggregate) -> Result<DataFrame> {
        let (frame, keys) = (&self.frame.plan, self.keys.len());
        let name = aggregate.name_in(&self.frame)?;
        let hidden = schema::unused_name(&frame.schema, "aggregate");
        let groups = self.agg([aggregate.alias(&hidden)])?;
        let spec = JoinSpec {
            how: How::Left,
            keys: [(0..keys).collect(), (0..keys).collect()],
            suffix: "",
            strategy: Strategy::Auto,
            nulls_equal: true,
        };
        let joined = frame.keep(self.keys.iter().copied()).tagged().join(&groups.plan, spec)?;
        let restored = self.frame.with(joined.restored(keys, frame.partitions)?);
        let values = restored.select([col(hidden).alias(name)])?.plan;
        let properties =
            Properties { row_identity: frame.row_identity, ..Properties::clone(&values) };
        Ok(self.frame.with(values.with_properties(properties)))
    }

    /// The `n` largest values of each group, largest first, each in a row with the group's keys.
    ///
    /// Nulls are skipped, so a group may have fewer rows or none. NaN is the largest value.
    pub fn nlargest(&self, n: usize, column: impl Into<Expr>) -> Result<DataFrame> {
        self.agg([Aggregate::new(Function::Largest(n), vec![column.into()])])
    }

    /// Calls `function` once for each group, and joins the batches that it returns.
    ///
    /// It receives every column, keys included, with the rows in the frame's order. `meta`
    /// declares the columns that it returns, and each result is checked against that.
    pub fn apply(
        &self,
        meta: &Schema,
        function: impl Fn(RecordBatch) -> Result<RecordBatch, TaskError> + Send + Sync + 'static,
    ) -> Result<DataFrame> {
        let rows = self.without_null_keys(self.frame.clone(), self.keys.iter().copied())?;
        Ok(rows.with(rows.plan.apply(
            &self.keys,
            self.group_keys,
            meta,
            erased(Portable::user(function)),
            rows.split(),
        )?))
    }

    pub(crate) fn without_null_keys(
        &self,
        frame: DataFrame,
        keys: impl Iterator<Item = usize>,
    ) -> Result<DataFrame> {
        if !self.dropna {
            return Ok(frame);
        }
        frame.drop_nulls(keys.map(|key| frame.schema().field(key).name()))
    }
}
