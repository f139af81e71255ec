//! A window's values for some rows, and what it carries from them to the next.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, UInt32Array};
use arrow::datatypes::{DataType, Float64Type, Int64Type};
use shardframe_graph::TaskError;
use shardframe_kernels::{self as kernels, concat_batches, gather_batch};

use crate::logical::{Extent, Window};

impl Window {
    /// Then the carry goes from later rows to earlier ones.
    pub(in crate::physical) fn looks_ahead(self) -> bool {
        matches!(self, Self::Shift(periods) if periods < 0)
    }

    /// In the order of the frame.
    fn joined(self, carry: &RecordBatch, rows: &RecordBatch) -> Result<RecordBatch, TaskError> {
        let both = if self.looks_ahead() { [rows, carry] } else { [carry, rows] };
        Ok(concat_batches(rows.schema_ref(), &both.map(RecordBatch::clone))?)
    }

    /// The carry after `rows`. It is a copy, so that it does not keep them alive.
    pub(in crate::physical) fn carry(
        self,
        carry: &RecordBatch,
        rows: &RecordBatch,
    ) -> Result<RecordBatch, TaskError> {
        if let Self::Cumulative(function) = self {
            let total = kernels::cumulative_end(&[carry.column(0), rows.column(0)], function)?;
            return Ok(RecordBatch::try_new(rows.schema(), vec![total])?);
        }
        let rows = self.joined(carry, rows)?;
        let kept = self.reach(&rows)?.map(|row| row as u32);
        Ok(gather_batch(&rows, &UInt32Array::from_iter_values(kept))?)
    }

    /// Which of `rows` a shift or a rolling window carries on.
    pub(super) fn reach(self, rows: &RecordBatch) -> Result<Range<usize>, TaskError> {
        let len = rows.num_rows();
        match (self.reach_by_count(len), self) {
            (Some(reach), _) => Ok(reach),
            (None, Self::Rolling { extent, .. }) => {
                Ok(starts(extent, rows, &[0, len])?.last().map_or(0, |row| *row)..len)
            }
            (None, _) => unreachable!("it carries a total"),
        }
    }

    /// The same, where the number of rows decides it.
    pub(super) fn reach_by_count(self, len: usize) -> Option<Range<usize>> {
        let last = |count: usize| len.saturating_sub(count)..len;
        match self {
            Self::Shift(periods) if periods < 0 => {
                Some(0..len.min(periods.unsigned_abs() as usize))
            }
            Self::Shift(periods) => Some(last(periods as usize)),
            Self::Rolling { extent: Extent::Rows(count), .. } => Some(last(count)),
            Self::Rolling { .. } | Self::Cumulative(_) => None,
        }
    }

    /// A value for each of `rows`.
    pub(in crate::physical) fn values_after(
        self,
        carry: &RecordBatch,
        rows: &RecordBatch,
    ) -> Result<ArrayRef, TaskError> {
        let joined = self.joined(carry, rows)?;
        let start = if self.looks_ahead() { 0 } else { carry.num_rows() };
        Ok(self.values(&joined, &[0, joined.num_rows()])?.slice(start, rows.num_rows()))
    }

    /// No window reaches across `borders`, which rise from 0 to the number of rows.
    pub(in crate::physical) fn values(
        self,
        rows: &RecordBatch,
        borders: &[usize],
    ) -> Result<ArrayRef, TaskError> {
        let values = rows.column(0);
        Ok(match self {
            Self::Shift(periods) => {
                let sources = borders.windows(2).flat_map(|ends| {
                    let run = ends[0] as i64..ends[1] as i64;
                    let source = move |row: i64| row.checked_sub(periods);
                    run.clone()
                        .map(move |row| Some(source(row).filter(|at| run.contains(at))? as u32))
                });
                kernels::gather(values, &sources.collect())?
            }
            Self::Cumulative(function) => kernels::cumulative(values, borders, function)?,
            Self::Rolling { extent, min_count, function } => {
                let (values, starts) =
                    (values.as_primitive::<Float64Type>(), starts(extent, rows, borders)?);
                Arc::new(kernels::rolling(values, starts.into_iter(), min_count, function))
            }
        })
    }
}

/// The first row of each row's window.
fn starts(extent: Extent, rows: &RecordBatch, borders: &[usize]) -> Result<Vec<usize>, TaskError> {
    let with_first =
        borders.windows(2).flat_map(|ends| (ends[0]..ends[1]).map(|row| (row, ends[0])));
    let ticks = match extent {
        Extent::Rows(count) => {
            return Ok(with_first
                .map(|(row, first)| (row + 1).saturating_sub(count).max(first))
                .collect());
        }
        Extent::Ticks(ticks) => ticks,
    };
    if rows.column(1).logical_null_count() > 0 {
        return Err(
            "a window over time needs an index or an order without nulls; use drop_nulls first"
                .into(),
        );
    }
    let times = kernels::cast(rows.column(1), &DataType::Int64)?;
    let (times, mut start) = (times.as_primitive::<Int64Type>().values(), 0);
    let start_of = |(row, first): (usize, usize)| {
        start = first.max(start);
        while times[row].abs_diff(times[start]) >= ticks.unsigned_abs() {
            start += 1;
        }
        start
    };
    Ok(with_first.map(start_of).collect())
}
