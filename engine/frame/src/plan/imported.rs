//! Partitions that another collection computes.

use arrow::array::RecordBatch;
use arrow::datatypes::{Schema, SchemaRef};
use shardframe_graph::{Layer, Link};

use super::map_partitions::{GENERATED_ROWS, declared_schema};
use super::{Input, Lowering, Outline, Plan, Selection, Step};
use crate::{Result, schema};

#[derive(serde::Serialize, serde::Deserialize)]
pub(super) struct Imported {
    #[serde(skip)]
    name: &'static str,
    /// Its values are record batches.
    #[serde(skip, default = "super::lower::no_layer")]
    pub layer: Layer,
    #[serde(with = "shardframe_kernels::as_ipc")]
    schema: SchemaRef,
}

impl Plan {
    pub fn imported(name: &'static str, meta: &Schema, layer: Layer) -> Result<Self> {
        let (schema, partitions) = (declared_schema(meta)?, layer.len());
        let outline = Outline::new(schema.clone(), partitions, partitions as u64 * GENERATED_ROWS);
        Ok(Self::new(Imported { name, layer, schema }, Vec::new(), outline))
    }
}

impl Step for Imported {
    fn describe(&self) -> String {
        self.name.to_owned()
    }

    fn reads(&self, _: usize, _: &[usize]) -> Vec<usize> {
        Vec::new()
    }

    fn lower(&self, to: &mut Lowering, _: &[Input], output: Selection) -> Result<Layer> {
        let (links, schema) = (vec![Link::aligned(&self.layer)], self.schema.clone());
        to.layer((self.name, None), self.layer.len(), links, move |_, index, inputs| {
            let batch: &RecordBatch = inputs[0].get()?;
            schema::check(&schema, batch, || format!("partition {index}"))?;
            output.partition(output.pick(batch.columns()), batch.num_rows())
        })
    }
}
