//! Chooses, orders and counts rows.

use arrow::array::RecordBatch;
use arrow::datatypes::Field;
use shardframe_kernels::as_ipc::AsIpc;
use shardframe_kernels::{Keep, common_type, concat_batches, gather_batch};

use crate::expr::Program;
use crate::logical::Plan;
use crate::schema::Columns;
use crate::spill::{pieces_of, rows_in};
use crate::{DataFrame, Error, Expr, Result, Table, col, lit};

/// A column to sort by. A bare name ascends, but in `top_k` it descends.
#[derive(Clone, Debug)]
pub struct Order {
    column: String,
    descending: Option<bool>,
}

impl Order {
    /// Smallest first.
    pub fn ascending(column: impl Into<String>) -> Self {
        Self { column: column.into(), descending: Some(false) }
    }

    /// Largest first. Nulls still come last.
    pub fn descending(column: impl Into<String>) -> Self {
        Self { column: column.into(), descending: Some(true) }
    }

    pub(crate) fn or_descending(self) -> Self {
        Self { descending: self.descending.or(Some(true)), ..self }
    }
}

impl<Name: AsRef<str>> From<Name> for Order {
    fn from(column: Name) -> Self {
        Self { column: column.as_ref().to_owned(), descending: None }
    }
}

impl DataFrame {
    /// Keeps the rows where `predicate` is true, and drops those where it is false or null.
    pub fn filter(&self, predicate: impl Into<Expr>) -> Result<Self> {
        let mut predicate = predicate.into();
        let plan = self.bind([&mut predicate])?;
        let kept = plan.filter(Program::new(predicate, &Columns::of(&plan.schema))?)?;
        let width = self.plan.width();
        Ok(self.with(if kept.width() > width { kept.keep(0..width) } else { kept }))
    }

    /// Drops the rows that have a null in any of these columns. Pass `columns()` for all.
    pub fn drop_nulls(&self, columns: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let present = columns.into_iter().map(|name| col(name.as_ref()).is_not_null());
        present.reduce(|all, next| all & next).map_or(Ok(self.clone()), |all| self.filter(all))
    }

    /// Keeps one row for each combination of values in these columns, where it stood.
    pub fn drop_duplicates(
        &self,
        columns: impl IntoIterator<Item = impl AsRef<str>>,
        keep: Keep,
    ) -> Result<Self> {
        let keys = Columns::of(self.schema()).positions(columns)?;
        if keys.is_empty() {
            return Err(Error::InvalidArgument("drop_duplicates needs a column".to_owned()));
        }
        Ok(self.with(self.plan.distinct(&keys, keep)?))
    }

    /// Keeps each row with the probability `fraction`. The seed and a row's position decide, so
    /// the sample is the same at any partitioning.
    pub fn sample(&self, fraction: f64, seed: u64) -> Result<Self> {
        if !(0.0..=1.0).contains(&fraction) {
            return Err(Error::InvalidArgument(format!(
                "a fraction is from 0 to 1, not {fraction}"
            )));
        }
        self.filter(Expr::from(self.column(1).cumsum()).draw(seed).lt(fraction))
    }

    /// Sorts by one or more columns. Equal rows keep their order, and nulls come last.
    pub fn sort_values(&self, by: impl IntoIterator<Item = impl Into<Order>>) -> Result<Self> {
        let keys = self.sort_keys(by)?;
        match (&keys[..], &self.plan.index) {
            ([], _) => Err(Error::InvalidArgument("sort_values needs a column".to_owned())),
            ([(column, false)], Some(index)) if *column == index.column => Ok(self.clone()),
            _ => Ok(self.with(self.plan.sort(&keys)?)),
        }
    }

    /// The position of each column, and whether it descends.
    pub(crate) fn sort_keys(
        &self,
        by: impl IntoIterator<Item = impl Into<Order>>,
    ) -> Result<Vec<(usize, bool)>> {
        let own = Columns::of(self.schema());
        let key = |it: Order| Ok((own.find(&it.column)?.0, it.descending == Some(true)));
        by.into_iter().map(|order| key(order.into())).collect()
    }

    /// The first `n` rows, in one partition. After a sort, the other rows are never put in order.
    ///
    /// It is lazy, and so cannot stop at the partition that has enough, as [`head`](Self::head) does.
    pub fn limit(&self, n: usize) -> Self {
        self.with(self.plan.limit(n))
    }

    /// The `k` rows with the largest values, largest first, in one partition. Of equal rows the
    /// earlier ones are kept, and nulls come last.
    pub fn top_k(&self, k: usize, by: impl IntoIterator<Item = impl Into<Order>>) -> Result<Self> {
        Ok(self.sort_values(by.into_iter().map(|order| order.into().or_descending()))?.limit(k))
    }

    /// The rows of each frame in turn. Columns are matched by name, and are null where a frame
    /// lacks them. Types that differ are converted exactly, or it is an error. The index stays if
    /// each frame's keys come before those of the next.
    pub fn concat<'a>(frames: impl IntoIterator<Item = &'a Self>) -> Result<Self> {
        let frames: Vec<_> = frames.into_iter().collect();
        if frames.is_empty() {
            return Err(Error::InvalidArgument("concat needs a frame".to_owned()));
        }
        let fields = united_fields(&frames)?;
        let conform = |frame: &&Self| {
            let named = |field: &Field| (field.name().clone(), field.data_type().clone());
            if frame.schema().fields().iter().map(|own| named(own)).eq(fields.iter().map(named)) {
                return Ok(frame.plan.clone());
            }
            let own = Columns::of(frame.schema());
            let column = |field: &Field| match own.find(field.name()) {
                Ok((_, own)) if own.data_type() == field.data_type() => col(field.name()),
                Ok(_) => col(field.name()).convert(field.data_type().clone()),
                Err(_) => lit(None::<bool>).cast(field.data_type().clone()).alias(field.name()),
            };
            Ok(frame.select(fields.iter().map(column))?.plan.clone())
        };
        let plan = Plan::concat(frames.iter().map(conform).collect::<Result<_>>()?)?;
        Ok(Self::combined(frames.into_iter(), plan))
    }

    /// Counts the rows. It reads the frame, but none of its columns that it can do without.
    pub fn len(&self) -> Result<usize> {
        Ok(self.partition_lengths(&[])?.iter().sum())
    }

    /// As they are when these columns are computed.
    pub(super) fn partition_lengths(&self, columns: &[usize]) -> Result<Vec<usize>> {
        if let Some(known) = self.plan.lengths() {
            return Ok(known.to_vec());
        }
        let (task, all) = (("len", &*self.settings), 0..self.npartitions());
        self.plan.survey(task, (columns, all), (), |(), _, partition| {
            Ok(rows_in(&pieces_of(&partition)?))
        })
    }

    /// Whether there are no rows. It reads the frame up to its first one.
    pub fn is_empty(&self) -> Result<bool> {
        Ok(self.select([""; 0])?.head(1)?.num_rows() == 0)
    }

    /// Computes the first `n` rows, from as many partitions as that takes.
    pub fn head(&self, n: usize) -> Result<Table> {
        match self.plan.top(n) {
            Some(top) => self.with(top).end(n, false),
            None => self.end(n, false),
        }
    }

    /// Computes the last `n` rows, from as many partitions as that takes.
    pub fn tail(&self, n: usize) -> Result<Table> {
        self.end(n, true)
    }

    fn end(&self, n: usize, from_end: bool) -> Result<Table> {
        // Each round may repeat a shuffle, so there are few of them.
        const GROWTH: usize = 16;
        let (all, columns) = (self.npartitions(), Vec::from_iter(0..self.plan.width()));
        let (mut found, mut missing, mut seen) = (Vec::new(), n, 0);
        while missing > 0 && seen < all {
            let reach = all.min((seen * GROWTH).max(1));
            let partitions = if from_end { all - reach..all - seen } else { seen..reach };
            let (task, read) = (("head", &*self.settings), (&columns[..], partitions));
            let mut ends = self.plan.survey(
                task,
                read,
                (missing, from_end),
                |&(mut missing, from_end), _, rows| {
                    let (mut pieces, mut taken) = (pieces_of(&rows)?, Vec::new());
                    if from_end {
                        pieces.reverse();
                    }
                    for piece in pieces {
                        if missing > 0 {
                            taken.push(AsIpc(end_of(&piece.read()?, &mut missing, from_end)?));
                        }
                    }
                    Ok(taken)
                },
            )?;
            if from_end {
                ends.reverse();
            }
            for AsIpc(batch) in ends.iter().flatten() {
                found.push(end_of(batch, &mut missing, from_end)?);
            }
            seen = reach;
        }
        if from_end {
            found.reverse();
        }
        Ok(Table::new(self.schema().clone(), vec![concat_batches(self.schema(), &found)?]))
    }
}

/// A copy of up to `missing` rows from one end, which are then no longer missing.
fn end_of(batch: &RecordBatch, missing: &mut usize, from_end: bool) -> Result<RecordBatch> {
    let rows = batch.num_rows().min(*missing);
    *missing -= rows;
    let start = if from_end { batch.num_rows() - rows } else { 0 };
    let positions = arrow::array::UInt32Array::from_iter_values(0..rows as u32);
    Ok(gather_batch(&batch.slice(start, rows), &positions)?)
}

fn united_fields(frames: &[&DataFrame]) -> Result<Vec<Field>> {
    let (mut fields, mut positions) = (Vec::<Field>::new(), std::collections::HashMap::new());
    for field in frames.iter().flat_map(|frame| frame.schema().fields()) {
        let position = *positions.entry(field.name()).or_insert(fields.len());
        let Some(known) = fields.get_mut(position) else {
            fields.push(field.as_ref().clone());
            continue;
        };
        let (ours, theirs) = (known.data_type(), field.data_type());
        let common = common_type(ours, theirs).ok_or_else(|| {
            let name = field.name();
            let message = format!("`{name}` is {ours} in one frame and {theirs} in another");
            Error::WrongType(format!("{message}; cast one of them first"))
        })?;
        known.set_data_type(common);
    }
    Ok(fields)
}
