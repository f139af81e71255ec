//! Partitions that are already in memory.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::Schema;
use shardframe_graph::{Graph, LayerId, from_fn};
use shardframe_kernels::Domain;

use super::{Plan, Selection, Source};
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
        let rows = batches.iter().map(RecordBatch::num_rows).collect();
        Ok(Self::start(
            Memory { columns: columns.into(), rows },
            schema,
            domains.into(),
            batches.len(),
        ))
    }
}

impl Source for Memory {
    fn lower(&self, graph: &mut Graph, output: Selection) -> Result<LayerId> {
        let Self { columns, rows } = self.clone();
        let partition = from_fn("from_batches", move |index, _| {
            let chunks = output.columns.iter().map(|&column| columns[column][index].clone());
            output.partition(chunks.collect(), rows[index])
        });
        Ok(graph.add_layer(partition, self.rows.len(), Vec::new())?)
    }
}
