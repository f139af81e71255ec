use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use shardframe_graph::TaskError;
use shardframe_kernels::{Function, Reduction};

use crate::expr::Program;
use crate::schema::{self, Columns};
use crate::{Aggregate, DataFrame, Error, Expr, Result, col};

/// A frame whose rows are grouped by some columns.
///
/// Null is a key like any other, and so is NaN. Groups come in no particular order, though in the
/// same one each time a plan runs. A dictionary key comes back with `Int32` codes.
#[derive(Clone, Debug)]
#[must_use]
pub struct GroupBy {
    frame: DataFrame,
    keys: Vec<usize>,
    dropna: bool,
    group_keys: bool,
}

impl GroupBy {
    pub(crate) fn new(
        frame: &DataFrame,
        keys: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self> {
        let columns = Columns::of(frame.schema());
        let keys = keys.into_iter().map(|key| Ok(columns.find(key.as_ref())?.0));
        let keys: Vec<_> = keys.collect::<Result<_>>()?;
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
        let frame = self.rows()?;
        let columns = Columns::of(frame.schema());
        let keys = self.keys.iter().map(|&key| Program::column(key, frame.schema().field(key)));
        let mut programs: Vec<_> = keys.collect();
        let mut reductions = Vec::new();
        for Aggregate { function, inputs, name } in aggregates {
            let mut fields = Vec::new();
            for input in inputs {
                let program = Program::new(input, &columns)?;
                fields.push(program.field().clone());
                programs.push(program);
            }
            let name = name.as_ref().or(fields.first().map(|field| field.name()));
            let reduction =
                Reduction::new(name.map_or(function.name(), |name| name), function, &fields);
            reductions.push(reduction.map_err(Error::from_kernel)?);
        }
        let inputs = frame.plan.project("group_by_inputs", programs);
        Ok(DataFrame { plan: inputs.aggregate(self.keys.len(), reductions)? })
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
        let plan =
            self.rows()?.plan.apply(&self.keys, self.group_keys, meta, Arc::new(function))?;
        Ok(DataFrame { plan })
    }

    fn rows(&self) -> Result<DataFrame> {
        let keys = self.keys.iter().filter(|_| self.dropna);
        let present = keys.map(|&key| col(self.frame.schema().field(key).name()).is_not_null());
        match present.reduce(|all, next| all & next) {
            Some(all_present) => self.frame.filter(all_present),
            None => Ok(self.frame.clone()),
        }
    }
}
