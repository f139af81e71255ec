//! Writes a partition a batch at a time, from one thread or from a morsel each.

use arrow::array::{ArrayRef, RecordBatch};
use shardframe_graph::Value;
use shardframe_kernels::bytes_of;
use shardframe_morsels as morsels;

use super::{Chunks, Result, Store, Stored};
use crate::physical::Selection;

/// The result is one batch, unless that would be too large for the memory limit.
pub(crate) struct Sink<'a> {
    store: &'a Store,
    output: &'a Selection,
    pending: Vec<RecordBatch>,
    pending_bytes: usize,
    stored: Vec<Stored>,
}

impl Store {
    /// The partition of what `run` writes for each morsel in turn.
    pub fn partition<M: Send>(
        &self,
        output: &Selection,
        morsels: Vec<M>,
        run: impl Fn(M, &mut Sink) -> Result + Sync,
    ) -> Result<Value> {
        let written = |morsel| {
            let mut sink = Sink::new(self, output);
            run(morsel, &mut sink).map(|()| sink)
        };
        let morsels = match <[M; 1]>::try_from(morsels) {
            Ok([only]) => return written(only)?.finish(),
            Err(several) => several,
        };
        let share = self.work_bytes / morsels.len().max(1);
        let chunks = morsels::try_map(morsels, |morsel| {
            let mut sink = written(morsel)?;
            if sink.pending_bytes > share {
                sink.store_pending()?;
            }
            sink.into_chunks()
        })?;
        Ok(Value::new(Chunks(chunks.into_iter().flatten().collect())))
    }
}

impl<'a> Sink<'a> {
    pub fn new(store: &'a Store, output: &'a Selection) -> Self {
        Self { store, output, pending: Vec::new(), pending_bytes: 0, stored: Vec::new() }
    }

    /// Adds rows of the selected `columns`.
    pub fn push(&mut self, columns: Vec<ArrayRef>, rows: usize) -> Result {
        if rows == 0 {
            return Ok(());
        }
        let bytes = bytes_of(&columns);
        if !self.pending.is_empty() && self.pending_bytes + bytes > self.store.chunk_bytes() {
            self.store_pending()?;
        }
        self.pending_bytes += bytes;
        self.pending.push(self.output.batch(columns, rows)?);
        Ok(())
    }

    fn take_pending(&mut self) -> Result<RecordBatch> {
        self.pending_bytes = 0;
        match self.pending.len() {
            1 => Ok(self.pending.remove(0)),
            _ => self.output.concat(&std::mem::take(&mut self.pending)),
        }
    }

    fn store_pending(&mut self) -> Result {
        let batch = self.take_pending()?;
        self.stored.push(self.store.keep(batch)?);
        Ok(())
    }

    fn into_chunks(mut self) -> Result<Vec<Stored>> {
        match (self.stored.is_empty(), self.pending.is_empty()) {
            (_, true) => {}
            (true, _) => self.stored = vec![Stored::uncounted(self.take_pending()?)],
            (false, _) => self.store_pending()?,
        }
        Ok(self.stored)
    }

    pub fn finish(mut self) -> Result<Value> {
        Ok(match self.stored.is_empty() {
            true => Value::new(self.take_pending()?),
            false => Value::new(Chunks(self.into_chunks()?)),
        })
    }
}
