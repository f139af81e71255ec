//! Checks another collection's batches, and picks their columns.

use arrow::array::RecordBatch;
use shardframe_graph::{Layer, Link};
use shardframe_kernels::bytes_of;

use super::{Input, Lowering, Operator, Selection};
use crate::logical::Imported;
use crate::{Result, schema};

impl Operator for Imported {
    fn lower(&self, to: &mut Lowering, _: &[Input], output: Selection) -> Result<Layer> {
        let (links, schema) = (vec![Link::aligned(&self.layer)], self.schema.clone());
        to.layer((self.name, None), self.layer.len(), links, move |store, index, inputs| {
            let batch: &RecordBatch = inputs[0].get()?;
            schema::check(&schema, batch, || format!("partition {index}"))?;
            store.note_source(bytes_of(batch.columns()));
            output.partition(output.pick(batch.columns()), batch.num_rows())
        })
    }
}
