//! A user's function of each group.

use std::sync::Arc;

use arrow::datatypes::{Schema, SchemaRef};
use shardframe_kernels::KeyLayout;

use super::{BatchFunction, Declared, Node, Plan, Properties, Split};
use crate::{Result, schema};

#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct Apply {
    #[serde(with = "shardframe_kernels::as_ipc")]
    pub input: SchemaRef,
    pub keys: Vec<usize>,
    pub layout: Arc<KeyLayout>,
    pub function: Declared,
    pub with_keys: bool,
    pub partitions: usize,
    /// No group spans two partitions.
    pub is_local: bool,
}

impl Plan {
    pub fn apply(
        &self,
        keys: &[usize],
        with_keys: bool,
        meta: &Schema,
        function: BatchFunction,
        split: Split,
    ) -> Result<Self> {
        let (layout, is_local) = (self.key_layout(keys)?, self.keeps_together(keys));
        let function = Declared::new(self, meta, function)?;
        let key_fields = if with_keys { layout.fields() } else { &[] };
        let fields = key_fields.iter().cloned().map(Arc::new).chain(meta.fields().iter().cloned());
        let fix = "leave the key out of the function's result, or use `group_keys(false)`";
        let schema = schema::distinct(fields.collect::<Vec<_>>(), fix)?;
        let partitions =
            if is_local { self.partitions } else { self.shuffled_partitions(self.rows, split) };
        let (input, keys) = (self.schema.clone(), keys.to_vec());
        let step = Apply { input, keys, layout, function, with_keys, partitions, is_local };
        Ok(self.then(step, Properties::new(schema, partitions, self.rows)))
    }
}

impl Node for Apply {
    fn describe(&self) -> String {
        let keys: Vec<_> = self.layout.fields().iter().map(|key| key.name()).collect();
        format!("apply {keys:?}{}", if self.is_local { " within partitions" } else { "" })
    }

    fn reads(&self, _: usize, _: &[usize]) -> Vec<usize> {
        self.function.all_inputs()
    }
}
