//! Runs a user's function on each partition, or to make each.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{Schema, SchemaRef};
use shardframe_graph::{Layer, Link, TaskError};

use super::{BatchFunction, Input, Lowering, Maker, Outline, Plan, Selection, Step};
use crate::spill::whole;
use crate::{Result, schema};

/// The guess at the size of a partition that a user's function makes.
pub(super) const GENERATED_ROWS: u64 = 1 << 20;

pub(super) fn declared_schema(meta: &Schema) -> Result<SchemaRef> {
    schema::distinct(meta.fields().clone(), "rename one in the declared schema")
}

fn checked(schema: &SchemaRef, result: RecordBatch) -> Result<RecordBatch, TaskError> {
    if !Arc::ptr_eq(result.schema_ref(), schema) {
        schema::check(schema, &result, || "the function's result".to_owned())?;
    }
    Ok(result)
}

/// A user's function, with the schema that it promised.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(super) struct Declared {
    #[serde(with = "shardframe_kernels::as_ipc")]
    pub schema: SchemaRef,
    function: BatchFunction,
    /// The number of columns that it is given. Which of them it uses is not known.
    input_width: usize,
}

impl Declared {
    pub fn new(input: &Plan, meta: &Schema, function: BatchFunction) -> Result<Self> {
        Ok(Self { schema: declared_schema(meta)?, function, input_width: input.width() })
    }

    pub fn all_inputs(&self) -> Vec<usize> {
        (0..self.input_width).collect()
    }

    pub fn call(&self, batch: RecordBatch) -> Result<RecordBatch, TaskError> {
        checked(&self.schema, (self.function)(batch)?)
    }
}

#[derive(serde::Serialize, serde::Deserialize)]
struct MapPartitions(Declared);

#[derive(Clone, serde::Serialize, serde::Deserialize)]
struct FromMap {
    #[serde(with = "shardframe_kernels::as_ipc")]
    schema: SchemaRef,
    partitions: usize,
    make: Maker<usize>,
}

impl Plan {
    pub fn map_partitions(&self, meta: &Schema, function: BatchFunction) -> Result<Self> {
        let function = Declared::new(self, meta, function)?;
        let outline = Outline::new(function.schema.clone(), self.partitions, self.rows);
        Ok(self.then(MapPartitions(function), outline))
    }

    pub fn from_map(meta: &Schema, partitions: usize, make: Maker<usize>) -> Result<Self> {
        let schema = declared_schema(meta)?;
        let outline = Outline::new(schema.clone(), partitions, partitions as u64 * GENERATED_ROWS);
        Ok(Self::new(FromMap { schema, partitions, make }, Vec::new(), outline))
    }
}

impl Step for MapPartitions {
    fn describe(&self) -> String {
        "map_partitions".to_owned()
    }

    fn reads(&self, _: usize, _: &[usize]) -> Vec<usize> {
        self.0.all_inputs()
    }

    fn lower(&self, to: &mut Lowering, inputs: &[Input], output: Selection) -> Result<Layer> {
        let (function, Input { layer, held, partitions, .. }) = (self.0.clone(), inputs[0].clone());
        let links = vec![Link::aligned(&layer)];
        to.layer(("map_partitions", None), partitions, links, move |_, _, inputs| {
            let batch = whole(&held.schema, &inputs[0])?;
            let result = function.call(held.batch(batch.columns().to_vec(), batch.num_rows())?)?;
            output.partition(output.pick(result.columns()), result.num_rows())
        })
    }
}

impl Step for FromMap {
    fn describe(&self) -> String {
        "from_map".to_owned()
    }

    fn reads(&self, _: usize, _: &[usize]) -> Vec<usize> {
        Vec::new()
    }

    fn lower(&self, to: &mut Lowering, _: &[Input], output: Selection) -> Result<Layer> {
        let Self { schema, partitions, make } = self.clone();
        to.layer(("from_map", None), partitions, Vec::new(), move |_, index, _| {
            let batch = checked(&schema, make(index)?)?;
            output.partition(output.pick(batch.columns()), batch.num_rows())
        })
    }
}
