//! Partitions that another collection computes.

use arrow::datatypes::{Schema, SchemaRef};
use shardframe_graph::Layer;

use super::map_partitions::{GENERATED_ROWS, declared_schema};
use super::{Node, Plan, Properties};
use crate::Result;

#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) struct Imported {
    #[serde(skip)]
    pub name: &'static str,
    /// Its values are record batches.
    #[serde(skip, default = "super::no_layer")]
    pub layer: Layer,
    #[serde(with = "shardframe_kernels::as_ipc")]
    pub schema: SchemaRef,
}

impl Plan {
    pub fn imported(name: &'static str, meta: &Schema, layer: Layer) -> Result<Self> {
        let (schema, partitions) = (declared_schema(meta)?, layer.len());
        let properties =
            Properties::new(schema.clone(), partitions, partitions as u64 * GENERATED_ROWS);
        Ok(Self::new(Imported { name, layer, schema }, Vec::new(), properties))
    }
}

impl Node for Imported {
    fn describe(&self) -> String {
        self.name.to_owned()
    }

    fn reads(&self, _: usize, _: &[usize]) -> Vec<usize> {
        Vec::new()
    }
}
