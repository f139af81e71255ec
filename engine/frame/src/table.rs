use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use shardframe_kernels::concat_batches;

use crate::schema::Columns;
use crate::{Native, Result};

/// A computed frame: one Arrow record batch for each partition.
#[derive(Clone, Debug)]
pub struct Table {
    schema: SchemaRef,
    batches: Vec<RecordBatch>,
}

impl Table {
    pub(crate) fn new(schema: SchemaRef, batches: Vec<RecordBatch>) -> Self {
        Self { schema, batches }
    }

    /// The schema of every batch.
    pub fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    /// The partitions in order. Some may be empty.
    pub fn batches(&self) -> &[RecordBatch] {
        &self.batches
    }

    /// The number of rows in all batches.
    pub fn num_rows(&self) -> usize {
        self.batches.iter().map(RecordBatch::num_rows).sum()
    }

    /// The values of a column in order, as Rust values.
    pub fn column<T: Native>(&self, name: &str) -> Result<Vec<Option<T>>> {
        let (position, field) = Columns::of(&self.schema).find(name)?;
        let mut values = Vec::with_capacity(self.num_rows());
        for batch in &self.batches {
            values.extend(crate::native::values(field, batch.column(position))?);
        }
        Ok(values)
    }

    /// Copies all rows into one batch.
    pub fn to_batch(&self) -> Result<RecordBatch> {
        Ok(concat_batches(&self.schema, &self.batches)?)
    }
}
