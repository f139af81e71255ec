//! Partitions that are already in memory.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::Schema;
use shardframe_graph::Layer;
use shardframe_graph::remote::at_home;
use shardframe_kernels::Domain;

use super::{Input, Lowering, Outline, Plan, Selection, Step};
use crate::{Error, Result, schema};

#[derive(Clone)]
struct Memory {
    /// For each column, its chunk of each partition.
    columns: Arc<[Vec<ArrayRef>]>,
    rows: Arc<[usize]>,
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
        let outline = Outline::new(schema, rows.len(), rows.iter().sum::<usize>() as u64);
        let outline = Outline { domains: domains.into(), ..outline }.with_lengths(rows.clone());
        Ok(Self::at_home(Memory { columns: columns.into(), rows }, outline))
    }
}

impl Step for Memory {
    fn describe(&self) -> String {
        "from_batches".to_owned()
    }

    fn reads(&self, _: usize, _: &[usize]) -> Vec<usize> {
        Vec::new()
    }

    fn lower(&self, _: &mut Lowering, _: &[Input], output: Selection) -> Result<Layer> {
        let Self { columns, rows } = self.clone();
        let partitions = at_home("from_batches", move |index| {
            let chunks = output.columns.iter().map(|&column| columns[column][index].clone());
            output.partition(chunks.collect(), rows[index])
        });
        Ok(Layer::new(partitions, self.rows.len(), [])?)
    }
}
