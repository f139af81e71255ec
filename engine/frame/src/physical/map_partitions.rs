//! Calls a user's function for each partition, and checks its result.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use shardframe_graph::{Layer, Link, TaskError};
use shardframe_kernels::bytes_of;

use super::{Input, Lowering, Operator, Selection};
use crate::logical::{Declared, FromMap, GENERATED_ROWS, MapPartitions, row_bytes};
use crate::spill::{Store, whole};
use crate::{Result, schema};

fn checked(schema: &SchemaRef, result: RecordBatch) -> Result<RecordBatch, TaskError> {
    if !Arc::ptr_eq(result.schema_ref(), schema) {
        schema::check(schema, &result, || "the function's result".to_owned())?;
    }
    Ok(result)
}

impl Declared {
    pub(super) fn call(&self, batch: RecordBatch) -> Result<RecordBatch, TaskError> {
        checked(&self.schema, (self.function)(batch)?)
    }
}

impl Operator for MapPartitions {
    fn lower(&self, to: &mut Lowering, inputs: &[Input], output: Selection) -> Result<Layer> {
        let (function, Input { layer, held, partitions, .. }) = (self.0.clone(), inputs[0].clone());
        let links = vec![Link::aligned(&layer)];
        to.layer(("map_partitions", None), partitions, links, move |store, _, inputs| {
            let batch = whole(&held.schema, &inputs[0])?;
            let result = function.call(held.batch(batch.columns().to_vec(), batch.num_rows())?)?;
            store.note_source(bytes_of(batch.columns()).max(bytes_of(result.columns())));
            output.partition(output.pick(result.columns()), result.num_rows())
        })
    }
}

impl Operator for FromMap {
    fn lower(&self, to: &mut Lowering, _: &[Input], output: Selection) -> Result<Layer> {
        let Self { schema, partitions, make } = self.clone();
        Store::new(&to.pool, partitions)
            .expect_source(GENERATED_ROWS as usize * row_bytes(&schema));
        to.layer(("from_map", None), partitions, Vec::new(), move |store, index, _| {
            let batch = checked(&schema, make(index)?)?;
            store.note_source(bytes_of(batch.columns()));
            output.partition(output.pick(batch.columns()), batch.num_rows())
        })
    }
}
