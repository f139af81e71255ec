//! A user's function of each partition, or one that makes each.

use arrow::datatypes::{Schema, SchemaRef};

use super::{BatchFunction, Maker, Node, Plan, Properties};
use crate::{Result, schema};

/// The guess at the size of a partition that a user's function makes.
pub(crate) const GENERATED_ROWS: u64 = 1 << 20;

pub(crate) fn declared_schema(meta: &Schema) -> Result<SchemaRef> {
    schema::distinct(meta.fields().clone(), "rename one in the declared schema")
}

/// A user's function, with the schema that it promised.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct Declared {
    #[serde(with = "shardframe_kernels::as_ipc")]
    pub schema: SchemaRef,
    pub function: BatchFunction,
    /// The number of columns that it is given. Which of them it uses is not known.
    pub input_width: usize,
}

impl Declared {
    pub fn new(input: &Plan, meta: &Schema, function: BatchFunction) -> Result<Self> {
        Ok(Self { schema: declared_schema(meta)?, function, input_width: input.width() })
    }

    pub fn all_inputs(&self) -> Vec<usize> {
        (0..self.input_width).collect()
    }
}

#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) struct MapPartitions(pub Declared);

#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct FromMap {
    #[serde(with = "shardframe_kernels::as_ipc")]
    pub schema: SchemaRef,
    pub partitions: usize,
    pub make: Maker<usize>,
}

impl Plan {
    pub fn map_partitions(&self, meta: &Schema, function: BatchFunction) -> Result<Self> {
        let function = Declared::new(self, meta, function)?;
        let properties = Properties::new(function.schema.clone(), self.partitions, self.rows);
        Ok(self.then(MapPartitions(function), properties))
    }

    pub fn from_map(meta: &Schema, partitions: usize, make: Maker<usize>) -> Result<Self> {
        let schema = declared_schema(meta)?;
        let properties =
            Properties::new(schema.clone(), partitions, partitions as u64 * GENERATED_ROWS);
        Ok(Self::new(FromMap { schema, partitions, make }, Vec::new(), properties))
    }
}

impl Node for MapPartitions {
    fn describe(&self) -> String {
        "map_partitions".to_owned()
    }

    fn reads(&self, _: usize, _: &[usize]) -> Vec<usize> {
        self.0.all_inputs()
    }
}

impl Node for FromMap {
    fn describe(&self) -> String {
        "from_map".to_owned()
    }

    fn reads(&self, _: usize, _: &[usize]) -> Vec<usize> {
        Vec::new()
    }
}
