//! Writes a partition a batch at a time.

use arrow::array::{ArrayRef, RecordBatch};
use shardframe_graph::{TaskError, Value};
use shardframe_kernels::{bytes_of, concat_batches};

use super::{Chunks, Store, Stored};
use crate::physical::Selection;

/// The result is one batch, unless that would be too large for the memory limit.
pub(crate) struct Sink<'a> {
    store: &'a Store,
    output: &'a Selection,
    pending: Vec<RecordBatch>,
    pending_bytes: usize,
    stored: Vec<Stored>,
}

impl<'a> Sink<'a> {
    pub fn new(store: &'a Store, output: &'a Selection) -> Self {
        Self { store, output, pending: Vec::new(), pending_bytes: 0, stored: Vec::new() }
    }

    /// Adds rows of the selected `columns`.
    pub fn push(&mut self, columns: Vec<ArrayRef>, rows: usize) -> Result<(), TaskError> {
        if rows == 0 {
            return Ok(());
        }
        if self.store.has_limit() {
            let bytes = bytes_of(&columns);
            if !self.pending.is_empty() && self.pending_bytes + bytes > self.store.chunk_bytes() {
                self.store_pending()?;
            }
            self.pending_bytes += bytes;
        }
        self.pending.push(self.output.batch(columns, rows)?);
        Ok(())
    }

    fn take_pending(&mut self) -> Result<RecordBatch, TaskError> {
        self.pending_bytes = 0;
        if self.pending.len() == 1 {
            return Ok(self.pending.remove(0));
        }
        let batch = concat_batches(&self.output.schema, &std::mem::take(&mut self.pending))?;
        self.output.batch(batch.columns().to_vec(), batch.num_rows())
    }

    fn store_pending(&mut self) -> Result<(), TaskError> {
        let batch = self.take_pending()?;
        self.stored.push(self.store.keep(batch)?);
        Ok(())
    }

    pub fn finish(mut self) -> Result<Value, TaskError> {
        if self.stored.is_empty() {
            return Ok(Value::new(self.take_pending()?));
        }
        self.store_pending()?;
        Ok(Value::new(Chunks(self.stored)))
    }
}
