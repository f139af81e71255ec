//! Shifts, running totals and rolling windows, across the borders of partitions.
//!
//! ```text
//! partitions    0        1        2
//!               | \      | \      |
//! carry         |  c0 ---|- c1 ---|      the rows that later partitions still need
//!               |    \   |    \   |
//! result        0      - 1      - 2      computed on carry + partition, without the carry
//! ```
//!
//! A carry can draw on any number of partitions, so short and empty ones do no harm.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, UInt32Array};
use arrow::datatypes::{DataType, Float64Type, Int64Type};
use serde_json::json;
use shardframe_graph::{Layer, Link, TaskError, Value};
use shardframe_kernels::{self as kernels, concat_batches, gather_batch};

use super::{Input, Lowering, Operator, Selection};
use crate::Result;
use crate::logical::{Extent, Window};
use crate::spill::whole;

impl Window {
    fn looks_ahead(self) -> bool {
        matches!(self, Self::Shift(periods) if periods < 0)
    }

    /// The carry, if there is one, and the partition, in the order of the frame.
    fn joined(self, held: &Selection, inputs: &[Value]) -> Result<(RecordBatch, usize), TaskError> {
        let mut batches = vec![whole(&held.schema, &inputs[0])?];
        let rows = batches[0].num_rows();
        if let Some(carry) = inputs.get(1) {
            batches.insert(usize::from(self.looks_ahead()), carry.get::<RecordBatch>()?.clone());
        }
        Ok((concat_batches(&held.schema, &batches)?, rows))
    }

    /// A copy, so that it does not keep the partition alive.
    fn carry(self, rows: &RecordBatch) -> Result<RecordBatch, TaskError> {
        let len = rows.num_rows();
        let last = |count: usize| len.saturating_sub(count)..len;
        let kept = match self {
            Self::Shift(periods) if periods < 0 => 0..len.min(periods.unsigned_abs() as usize),
            Self::Shift(periods) => last(periods as usize),
            Self::Rolling { extent, .. } => {
                starts(extent, rows, &[0, len])?.last().map_or(0, |row| *row)..len
            }
            Self::Cumulative(_) => {
                let totals = self.values(rows, &[0, len])?;
                let latest = (0..len).rev().find(|&row| totals.is_valid(row)).map(|row| row as u32);
                let totals = RecordBatch::try_new(rows.schema(), vec![totals])?;
                return Ok(gather_batch(&totals, &UInt32Array::from_iter_values(latest))?);
            }
        };
        Ok(gather_batch(rows, &UInt32Array::from_iter_values(kept.map(|row| row as u32)))?)
    }

    /// No window reaches across `borders`, which rise from 0 to the number of rows.
    pub(super) fn values(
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

impl Operator for Window {
    fn lower(&self, to: &mut Lowering, inputs: &[Input], output: Selection) -> Result<Layer> {
        let (window, Input { layer, held, partitions, .. }) = (*self, to.hold(&inputs[0])?);
        // The turn of a partition in the chain of carries, and the reverse.
        let turn = move |at: usize| if window.looks_ahead() { partitions - 1 - at } else { at };
        let links = vec![Link::picked(&layer, move |at| [turn(at)]), Link::previous(1)];
        let (name, columns) = (("window_carry", Some(json!(window))), held.clone());
        let carries = to.layer(name, partitions - 1, links, move |_, _, inputs| {
            Ok(Value::new(window.carry(&window.joined(&columns, &inputs)?.0)?))
        })?;

        let links =
            vec![Link::aligned(&layer), Link::picked(&carries, move |at| turn(at).checked_sub(1))];
        to.layer(("window", Some(json!(window))), partitions, links, move |_, _, inputs| {
            let (joined, rows) = window.joined(&held, &inputs)?;
            let start = if window.looks_ahead() { 0 } else { joined.num_rows() - rows };
            let values = window.values(&joined, &[0, joined.num_rows()])?;
            output.partition(output.pick(&[values.slice(start, rows)]), rows)
        })
    }
}
