//! Partitions that are already in memory.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::Schema;
use shardframe_kernels::Domain;

use super::{Node, Plan, Properties};
use crate::{Error, Result, schema};

#[derive(Clone)]
pub(crate) struct Memory {
    /// For each column, its chunk of each partition.
    pub columns: Arc<[Vec<ArrayRef>]>,
    pub rows: Arc<[usize]>,
}

impl Plan {
    /// Notes the domain of each column, which later makes short keys.
    pub fn from_batches(declared: &Schema, batches: &[RecordBatch]) -> Result<Self> {
        let schema = schema::distinct(declared.fields().clone(), "rename one in the schema")?;
        let empty = [RecordBatch::new_empty(schema.clone())];
        let batches = if batches.is_empty() { &empty } else { batches };
        for (index, batch) in batches.iter().enumerate() {
            schema::check(&schema, batch, || format!("batch {index}"))?;
        }

        let (mut columns, mut domains) = (Vec::new(), Vec::new());
        for (column, field) in schema.fields().iter().enumerate() {
            let mut chunks: Vec<_> =
                batches.iter().map(|batch| batch.column(column).clone()).collect();
            domains
                .push(Domain::settle(field.data_type(), &mut chunks).map_err(Error::from_kernel)?);
            columns.push(chunks);
        }
        let rows: Arc<[_]> = batches.iter().map(RecordBatch::num_rows).collect();
        let properties = Properties::new(schema, rows.len(), rows.iter().sum::<usize>() as u64);
        let properties =
            Properties { domains: domains.into(), ..properties }.with_lengths(rows.clone());
        Ok(Self::new(Memory { columns: columns.into(), rows }, Vec::new(), properties))
    }
}

impl Node for Memory {
    fn describe(&self) -> String {
        "from_batches".to_owned()
    }

    fn reads(&self, _: usize, _: &[usize]) -> Vec<usize> {
        Vec::new()
    }
}
