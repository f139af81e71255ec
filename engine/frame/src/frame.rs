use std::fmt;
use std::path::Path;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{Schema, SchemaRef};
use shardframe_graph::{Graph, LayerId, Scheduler, TaskError};

use crate::expr::Program;
use crate::plan::{Plan, share};
use crate::schema::{self, Columns};
use crate::{Error, Expr, GroupBy, Result, Table};

/// Far above any useful number, and low enough that a mistaken argument fails at once.
const MAX_PARTITIONS: usize = 1_000_000;

/// A lazy table, split by rows into partitions.
///
/// Each method checks its arguments and returns a new frame. Nothing runs until
/// [`compute`](Self::compute) or [`persist`](Self::persist). Cloning is cheap.
#[derive(Clone)]
#[must_use]
pub struct DataFrame {
    pub(crate) plan: Plan,
}

impl DataFrame {
    /// A frame with one partition for each batch, or one empty partition if there are none.
    ///
    /// It reads integer columns once to note their range, and gives the batches of a dictionary
    /// column one dictionary. Both make group-by faster.
    pub fn from_batches(schema: &Schema, batches: &[RecordBatch]) -> Result<Self> {
        Ok(Self { plan: Plan::from_batches(schema, batches)? })
    }

    /// Splits a batch into equal partitions, without copying it.
    pub fn from_batch(batch: &RecordBatch, npartitions: usize) -> Result<Self> {
        if !(1..=MAX_PARTITIONS).contains(&npartitions) {
            let message = format!("npartitions must be 1 to {MAX_PARTITIONS}, not {npartitions}");
            return Err(Error::InvalidArgument(message));
        }
        let parts = (0..npartitions).map(|part| share(batch.num_rows(), npartitions, part));
        let batches: Vec<_> = parts.map(|rows| batch.slice(rows.start, rows.len())).collect();
        Self::from_batches(batch.schema_ref(), &batches)
    }

    /// A Parquet file, with one partition for each row group. Only the footer is read now.
    pub fn read_parquet(path: impl AsRef<Path>) -> Result<Self> {
        Ok(Self { plan: Plan::read_parquet(path.as_ref())? })
    }

    /// The names and types of the columns.
    pub fn schema(&self) -> &SchemaRef {
        &self.plan.schema
    }

    /// The number of partitions, which is at least 1.
    pub fn npartitions(&self) -> usize {
        self.plan.partitions
    }

    /// A frame of these columns or expressions, with the same rows.
    pub fn select(&self, columns: impl IntoIterator<Item = impl Into<Expr>>) -> Result<Self> {
        let own = Columns::of(self.schema());
        let programs = columns.into_iter().map(|column| Program::new(column.into(), &own));
        let plan = self.plan.project("select", programs.collect::<Result<_>>()?);
        schema::distinct(plan.schema.fields().clone(), "give one an alias")?;
        Ok(Self { plan })
    }

    /// Adds a column at the end, or replaces the one of this name where it stands.
    pub fn assign(&self, name: &str, value: impl Into<Expr>) -> Result<Self> {
        let own = Columns::of(self.schema());
        let assigned = Program::new(value.into().alias(name), &own)?;
        let fields = self.schema().fields().iter().enumerate();
        let mut programs: Vec<_> = fields.map(|(at, field)| Program::column(at, field)).collect();
        match own.position(name) {
            Some(position) => programs[position] = assigned,
            None => programs.push(assigned),
        }
        Ok(Self { plan: self.plan.project("assign", programs) })
    }

    /// Keeps the rows where `predicate` is true, and drops those where it is false or null.
    pub fn filter(&self, predicate: impl Into<Expr>) -> Result<Self> {
        let predicate = Program::new(predicate.into(), &Columns::of(self.schema()))?;
        Ok(Self { plan: self.plan.filter(predicate)? })
    }

    /// Runs `function` on each partition, empty ones too.
    ///
    /// `meta` declares the columns that it returns, and each result is checked against that. It
    /// receives every column, so [`select`](Self::select) first to avoid loading the others.
    pub fn map_partitions(
        &self,
        meta: &Schema,
        function: impl Fn(RecordBatch) -> Result<RecordBatch, TaskError> + Send + Sync + 'static,
    ) -> Result<Self> {
        Ok(Self { plan: self.plan.map_partitions(meta, Arc::new(function))? })
    }

    /// Groups the rows by one or more columns.
    pub fn group_by(&self, keys: impl IntoIterator<Item = impl AsRef<str>>) -> Result<GroupBy> {
        GroupBy::new(self, keys)
    }

    /// Runs the plan on all cores.
    pub fn compute(&self) -> Result<Table> {
        self.compute_with(&Scheduler::default())
    }

    /// Runs the plan on a scheduler of your choice. The result is the same on each.
    pub fn compute_with(&self, scheduler: &Scheduler) -> Result<Table> {
        let (graph, partitions) = self.to_graph()?;
        let values = scheduler.run(&graph, &graph.keys(partitions).collect::<Vec<_>>())?;
        let batches = values.iter().map(|value| value.get::<RecordBatch>().cloned());
        Ok(Table::new(self.schema().clone(), batches.collect::<Result<_, _>>()?))
    }

    /// Runs the plan now, and returns a frame that starts from its partitions in memory.
    pub fn persist(&self) -> Result<Self> {
        Self::from_batches(self.schema(), self.compute()?.batches())
    }

    /// The task graph, and the layer whose values are the partitions, as record batches.
    ///
    /// Which layers there are, and their names and arguments, may change in any release.
    pub fn to_graph(&self) -> Result<(Graph, LayerId)> {
        self.plan.lower()
    }
}

impl fmt::Debug for DataFrame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DataFrame[npartitions={}] ", self.npartitions())?;
        let columns = self.schema().fields().iter().map(|field| (field.name(), field.data_type()));
        f.debug_map().entries(columns).finish()
    }
}
