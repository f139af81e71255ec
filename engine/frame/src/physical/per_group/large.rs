//! Runs a [`Kernel`] on one group that is too large for a task, a chunk at a time.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array, RecordBatch};
use arrow::datatypes::Int64Type;
use shardframe_kernels::{concat_batches, gather_batch};

use super::GroupRun;
use crate::logical::{Kernel, Numbering, Window};
use crate::spill::{Piece, Result, Sink, Store, Stored, bytes_in, cut, read_all, rows_in};

impl GroupRun {
    pub(super) fn large_group(&self, store: &Store, group: &[Piece], sink: &mut Sink) -> Result {
        let mut sorted = Vec::new();
        let pieces = match &self.task.ordering {
            None => group.to_vec(),
            Some(by) => {
                self.held.sorter(&by.order, &by.keys).sort(store, group, &mut |batch, order| {
                    let rows =
                        order.map_or(Ok(batch.clone()), |order| gather_batch(batch, order))?;
                    sorted.push(store.keep(rows)?);
                    Ok(())
                })?;
                sorted.iter().filter_map(Stored::piece).collect()
            }
        };
        let count = bytes_in(&pieces).div_ceil(store.chunk_bytes()).min(rows_in(&pieces));
        let mut chunks = cut(&pieces, count);
        let is_reversed = match self.task.kernel {
            Kernel::Window(window) => window.looks_ahead(),
            Kernel::AsOf { is_forward } => is_forward,
            Kernel::Number(_) | Kernel::Pivot { .. } => false,
        };
        if is_reversed {
            chunks.reverse();
        }
        let batches = chunks.iter().map(|pieces| read_all(&self.held.schema, pieces));
        match self.task.kernel {
            Kernel::Window(window) => self.slide(window, batches, sink),
            Kernel::Number(numbering) => self.number(numbering, batches, sink),
            Kernel::AsOf { is_forward } => self.match_as_of(is_forward, batches, sink),
            // It has one row for each new column.
            Kernel::Pivot { .. } => self.groups(&read_all(&self.held.schema, group)?, sink),
        }
    }

    fn slide(
        &self,
        window: Window,
        batches: impl Iterator<Item = Result<RecordBatch>>,
        sink: &mut Sink,
    ) -> Result {
        let mut carry = None;
        for batch in batches {
            let batch = batch?;
            let operands = batch.project(&self.held.positions(&self.task.operands))?;
            let before = carry.take().unwrap_or_else(|| operands.slice(0, 0));
            self.emit(&batch, None, &[window.values_after(&before, &operands)?], sink)?;
            carry = Some(window.carry(&before, &operands)?);
        }
        Ok(())
    }

    /// Each chunk is numbered after the last row of the one before, which shows whether it begins with a tie.
    fn number(
        &self,
        numbering: Numbering,
        batches: impl Iterator<Item = Result<RecordBatch>>,
        sink: &mut Sink,
    ) -> Result {
        let (mut last_row, mut last_number, mut rows_before) = (None, 0, 0);
        for batch in batches {
            let batch = batch?;
            let rows = Vec::from_iter(last_row.take().into_iter().chain([batch.clone()]));
            let (joined, carried) = (concat_batches(&self.held.schema, &rows)?, rows.len() - 1);
            let numbers = &self.in_order(&joined)?.1[0];
            let numbers = numbers.as_primitive::<Int64Type>().values()[carried..].iter();
            let numbers = Int64Array::from_iter_values(numbers.map(|&own| match numbering {
                _ if carried == 0 => own,
                _ if own == 1 => last_number,
                Numbering::DenseRank => last_number + own - 1,
                Numbering::RowNumber | Numbering::Rank => rows_before + own - 1,
            }));
            (last_number, rows_before) =
                (numbers.value(numbers.len() - 1), rows_before + numbers.len() as i64);
            self.emit(&batch, None, &[Arc::new(numbers) as ArrayRef], sink)?;
            last_row = Some(batch.slice(batch.num_rows() - 1, 1));
        }
        Ok(())
    }

    /// The nearest row of the right side is carried along.
    fn match_as_of(
        &self,
        is_forward: bool,
        batches: impl Iterator<Item = Result<RecordBatch>>,
        sink: &mut Sink,
    ) -> Result {
        let mut nearest = None;
        for batch in batches {
            let mut rows = Vec::from_iter(nearest.take());
            rows.insert(if is_forward { 0 } else { rows.len() }, batch?);
            let joined = concat_batches(&self.held.schema, &rows)?;
            let (sources, computed) = self.in_order(&joined)?;
            self.emit(&joined, sources.as_ref(), &computed, sink)?;
            let tags = joined.column(self.held.position(self.task.operands[0]));
            let mut right_rows = (0..tags.len()).filter(|&row| tags.is_null(row));
            let row = if is_forward { right_rows.next() } else { right_rows.next_back() };
            nearest = row.map(|row| joined.slice(row, 1));
        }
        Ok(())
    }

    /// For rows of one group that are in order.
    fn in_order(&self, batch: &RecordBatch) -> Result<super::kernel::Results> {
        let operands = self.held.of(batch, &self.task.operands);
        self.task.kernel.run(&operands, &[0, batch.num_rows()], self.task.ordering.as_ref())
    }
}
