//! The frame and its methods, by topic.

mod as_of;
mod categories;
mod collection;
mod columns;
mod convert;
mod describe;
mod display;
mod files;
mod index;
mod join_condition;
mod lazy_plan;
mod merge;
mod partitions;
#[cfg(feature = "polars")]
mod polars;
mod resample;
mod reshape;
mod rows;
#[cfg(feature = "sql")]
mod sql;

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{Schema, SchemaRef};
use shardframe_graph::remote::Portable;
use shardframe_graph::{Collection, Graph, Scheduler, TaskError};

pub use as_of::AsOf;
pub(crate) use categories::Distinct;
pub use convert::Number;
use lazy_plan::LazyPlan;
pub use merge::Merge;
pub use resample::Resample;
pub use rows::Order;
#[cfg(feature = "sql")]
pub use sql::Sql;

use crate::aggregate::planned;
use crate::logical::{Plan, Split, erased, share};
use crate::{Aggregate, Error, GroupBy, Result, Settings, Table, lit, physical};

/// Far above any useful number, and low enough that a mistaken argument fails at once.
const MAX_PARTITIONS: usize = 1_000_000;

pub(crate) fn check_npartitions(npartitions: usize) -> Result<()> {
    if (1..=MAX_PARTITIONS).contains(&npartitions) {
        return Ok(());
    }
    let message = format!("npartitions must be 1 to {MAX_PARTITIONS}, not {npartitions}");
    Err(Error::InvalidArgument(message))
}

/// A lazy table, split by rows into partitions.
///
/// Each method checks its arguments and returns a new frame. Nothing runs until
/// [`compute`](Self::compute), or a method that says that it reads the frame. Cloning is cheap.
#[must_use]
pub struct DataFrame {
    pub(crate) plan: LazyPlan,
    pub(crate) settings: Arc<Settings>,
}

impl Clone for DataFrame {
    fn clone(&self) -> Self {
        Self { plan: self.plan.shared(), settings: self.settings.clone() }
    }
}

impl DataFrame {
    pub(crate) fn new(plan: Plan) -> Self {
        Self { plan: LazyPlan::Made(plan), settings: Arc::default() }
    }

    /// Another plan, with the same settings.
    pub(crate) fn with(&self, plan: Plan) -> Self {
        Self { plan: LazyPlan::Made(plan), settings: self.settings.clone() }
    }

    /// One machine spills a large partition in pieces, so there a guess is no reason for more of them.
    pub(crate) fn split(&self) -> Split {
        if self.settings.is_on_cluster() { Split::ByGuess } else { Split::ByCount }
    }

    /// A plan over several frames, with the first settings that are not the default.
    fn combined<'a>(mut frames: impl Iterator<Item = &'a Self>, plan: Plan) -> Self {
        match frames.find(|frame| *frame.settings != Settings::default()) {
            Some(frame) => frame.with(plan),
            None => Self::new(plan),
        }
    }

    /// A frame with one partition for each batch, or one empty partition if there are none.
    ///
    /// It reads integer columns once to note their range, and gives the batches of a dictionary
    /// column one dictionary. Both make group-by faster.
    pub fn from_batches(schema: &Schema, batches: &[RecordBatch]) -> Result<Self> {
        Ok(Self::new(Plan::from_batches(schema, batches)?))
    }

    /// Splits a batch into equal partitions, without copying it.
    pub fn from_batch(batch: &RecordBatch, npartitions: usize) -> Result<Self> {
        check_npartitions(npartitions)?;
        let parts = (0..npartitions).map(|part| share(batch.num_rows(), npartitions, part));
        let batches: Vec<_> = parts.map(|rows| batch.slice(rows.start, rows.len())).collect();
        Self::from_batches(batch.schema_ref(), &batches)
    }

    /// A frame whose partitions `make` gives when they are needed, by their number.
    ///
    /// `meta` declares their columns. It must give the same rows each time that it is called.
    pub fn from_map(
        meta: &Schema,
        npartitions: usize,
        make: impl Fn(usize) -> Result<RecordBatch, TaskError> + Send + Sync + 'static,
    ) -> Result<Self> {
        check_npartitions(npartitions)?;
        Ok(Self::new(Plan::from_map(meta, npartitions, erased(Portable::user(make)))?))
    }

    /// The same frame, to be computed with these settings, as are all that are made from it.
    pub fn with_settings(&self, settings: Settings) -> Self {
        Self { plan: self.plan.shared(), settings: Arc::new(settings) }
    }

    /// The names and types of the columns.
    pub fn schema(&self) -> &SchemaRef {
        &self.plan.schema
    }

    /// The number of partitions, which is at least 1.
    pub fn npartitions(&self) -> usize {
        self.plan.partitions
    }

    /// Runs `function` on each partition, empty ones too.
    ///
    /// `meta` declares the columns that it returns, and each result is checked against that. It
    /// receives every column, so [`select`](Self::select) first to avoid loading the others. The
    /// result has no index.
    pub fn map_partitions(
        &self,
        meta: &Schema,
        function: impl Fn(RecordBatch) -> Result<RecordBatch, TaskError> + Send + Sync + 'static,
    ) -> Result<Self> {
        Ok(self.with(self.plan.map_partitions(meta, erased(Portable::user(function)))?))
    }

    /// Groups the rows by one or more columns.
    pub fn group_by(&self, keys: impl IntoIterator<Item = impl AsRef<str>>) -> Result<GroupBy> {
        GroupBy::new(self, keys)
    }

    /// One row, with each aggregate over the whole frame.
    pub fn agg(&self, aggregates: impl IntoIterator<Item = Aggregate>) -> Result<Self> {
        let (keys, aggregates) = (vec![lit(0).alias("#all")], aggregates.into_iter().collect());
        planned(self, keys, aggregates, |inputs, reductions| inputs.total(reductions))
    }

    /// Runs the plan.
    pub fn compute(&self) -> Result<Table> {
        Ok(self.settings.compute(self)?)
    }

    /// Runs the plan on a scheduler of your choice. The result is the same on each.
    pub fn compute_with(&self, scheduler: &Scheduler) -> Result<Table> {
        self.with_settings(Settings::clone(&self.settings).scheduler(*scheduler)).compute()
    }

    /// Runs the plan now, and returns a frame that starts from its partitions in memory. On a
    /// cluster, that is the memory of the workers.
    pub fn persist(&self) -> Result<Self> {
        Ok(self.settings.persist(self)?)
    }

    /// The task graph, whose outputs are the partitions, as record batches.
    ///
    /// Which layers there are, and their names and arguments, may change in any release.
    pub fn to_graph(&self) -> Result<Graph> {
        Ok(Graph::with_settings(&self.keys(&self.graph()), &self.settings)?)
    }

    /// The plan as it was written, as the optimizer leaves it, and as the operators that would run,
    /// with estimates of their rows. The text is for people to read.
    pub fn explain(&self) -> Result<String> {
        physical::explain(&self.plan, &self.settings)
    }

    /// Runs the plan in this process, and gives its operators with their real rows and times.
    pub fn explain_analyze(&self) -> Result<String> {
        physical::explain_analyze(&self.plan, &self.settings)
    }
}
