//! Shifts and rolling windows, whose carry is the rows that they reach back to.
//!
//! A carry is a partition like any other, so it may be on disk. Each morsel reads only what it needs.

use std::ops::Range;

use arrow::array::{ArrayRef, RecordBatch, UInt32Array};
use shardframe_graph::Value;
use shardframe_kernels::{gather, gather_batch};

use super::{Carrier, morsel_count};
use crate::logical::{Window, share};
use crate::physical::Selection;
use crate::spill::{Piece, Result, Sink, Store, bytes_in, pieces_of, read_all, rows_in, within};

/// The start of a window over time is looked for among so many rows, and then twice as many.
const FIRST_SEARCH_ROWS: usize = 1 << 10;

pub(super) struct Sliding {
    pub window: Window,
    pub held: Selection,
}

impl Sliding {
    /// The rows of both in the order of the frame, and which are the partition's.
    fn joined<'a>(
        &self,
        carry: Option<&'a Value>,
        partition: &'a Value,
    ) -> Result<(Vec<Piece<'a>>, Range<usize>)> {
        let (carry, own) = (carry.map_or(Ok(Vec::new()), pieces_of)?, pieces_of(partition)?);
        let (carried, rows) = (rows_in(&carry), rows_in(&own));
        Ok(match self.window.looks_ahead() {
            true => ([own, carry].concat(), 0..rows),
            false => ([carry, own].concat(), carried..carried + rows),
        })
    }

    fn read(&self, all: &[Piece], rows: Range<usize>) -> Result<RecordBatch> {
        read_all(&self.held.schema, &within(all, rows))
    }

    /// The rows before `end` that those after it may need. A window that looks ahead needs the first.
    fn reach(&self, all: &[Piece], end: usize) -> Result<Range<usize>> {
        if let Some(reach) = self.window.reach_by_count(end) {
            return Ok(reach);
        }
        let mut searched = FIRST_SEARCH_ROWS;
        loop {
            let rows = self.read(all, end.saturating_sub(searched)..end)?;
            let found = self.window.reach(&rows)?.len();
            if found < searched {
                return Ok(end - found..end);
            }
            searched *= 2;
        }
    }

    /// Cuts `rows` into at least `count` parts, and so that each has about a chunk of bytes.
    fn chunks(store: &Store, all: &[Piece], rows: Range<usize>, count: usize) -> Vec<Range<usize>> {
        let bytes = bytes_in(all) as f64 * rows.len() as f64 / rows_in(all).max(1) as f64;
        parts(rows, count.max((bytes as usize).div_ceil(store.chunk_bytes())))
    }

    fn shifted(&self, all: &[Piece], rows: Range<usize>, periods: i64) -> Result<ArrayRef> {
        let total = rows_in(all);
        let source = |row: usize| row as i128 - i128::from(periods);
        let nearest = |row: usize| source(row).clamp(0, total as i128 - 1) as usize;
        // It has a row even if all values are null, so that they keep the column's categories.
        let read = nearest(rows.start)..nearest(rows.end - 1) + 1;
        let position = |row: usize| {
            let at = usize::try_from(source(row)).ok().filter(|&at| at < total)?;
            Some((at - read.start) as u32)
        };
        Ok(gather(self.read(all, read.clone())?.column(0), &rows.map(position).collect())?)
    }

    fn rolled(&self, all: &[Piece], rows: Range<usize>) -> Result<ArrayRef> {
        let first = self.reach(all, rows.start)?.start;
        let values =
            self.window.values(&self.read(all, first..rows.end)?, &[0, rows.end - first])?;
        Ok(values.slice(rows.start - first, rows.len()))
    }
}

/// None is empty.
fn parts(rows: Range<usize>, count: usize) -> Vec<Range<usize>> {
    let count = count.max(1).min(rows.len());
    let parts = (0..count).map(|part| share(rows.len(), count, part));
    parts.map(|part| rows.start + part.start..rows.start + part.end).collect()
}

impl Carrier for Sliding {
    fn tail(&self, store: &Store, partition: Value) -> Result<Value> {
        self.carry(store, None, &partition)
    }

    /// It is a copy, so that it does not keep the partitions alive.
    fn carry(&self, store: &Store, carry: Option<&Value>, tail: &Value) -> Result<Value> {
        let (all, _) = self.joined(carry, tail)?;
        let mut sink = Sink::new(store, &self.held);
        for rows in Self::chunks(store, &all, self.reach(&all, rows_in(&all))?, 1) {
            let each = UInt32Array::from_iter_values(0..rows.len() as u32);
            let copy = gather_batch(&self.read(&all, rows)?, &each)?;
            sink.push(copy.columns().to_vec(), copy.num_rows())?;
        }
        sink.finish()
    }

    fn values(
        &self,
        store: &Store,
        (carry, partition): (Option<&Value>, &Value),
        output: &Selection,
    ) -> Result<Value> {
        let (all, own) = self.joined(carry, partition)?;
        let count = morsel_count(store, own.len());
        let morsels = match self.window {
            Window::Shift(_) => Self::chunks(store, &all, own, count),
            // Each morsel goes through its reach again, so it should be no shorter than that.
            _ => parts(own.clone(), count.min(own.len() / self.reach(&all, own.end)?.len().max(1))),
        };
        if morsels.is_empty() {
            return Sink::new(store, output).finish();
        }
        store.partition(output, morsels, |rows, sink| {
            let values = match self.window {
                Window::Shift(periods) => self.shifted(&all, rows.clone(), periods)?,
                _ => self.rolled(&all, rows.clone())?,
            };
            sink.push(output.pick(&[values]), rows.len())
        })
    }
}
