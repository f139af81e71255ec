//! A frame among other collections, and as delayed values.

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use shardframe_graph::remote::Held;
use shardframe_graph::{self as graph, Collection, Delayed, Key, Layer, Value};

use super::check_npartitions;
use crate::logical::{Plan, Properties};
use crate::{DataFrame, Error, Result, Table};

impl Collection for DataFrame {
    type Output = Table;

    fn graph(&self) -> Layer {
        self.plan.to_layer(&self.settings)
    }

    fn finish(&self, results: Vec<Value>) -> graph::Result<Table> {
        let batches = results.into_iter().map(Value::into_owned).collect::<graph::Result<_>>()?;
        Ok(Table::new(self.schema().clone(), batches))
    }

    fn with_results(&self, results: Vec<Value>) -> graph::Result<Self> {
        if results.first().is_some_and(|result| result.get::<Held>().is_ok()) {
            let (plan, has_new_categories) = self.plan.held(results).map_err(Error::into_graph)?;
            // Once more, so that the partitions are recoded now and not in every query.
            let held = self.with(plan);
            return if has_new_categories { self.settings.persist(&held) } else { Ok(held) };
        }
        let plan = Plan::from_batches(self.schema(), self.finish(results)?.batches());
        let (plan, index) = (plan.map_err(Error::into_graph)?, self.plan.index.clone());
        Ok(self.with(plan.with_properties(Properties { index, ..(*plan).clone() })))
    }

    fn keys_to_hold(&self) -> Option<Vec<Key>> {
        self.plan.keys_to_hold(&self.graph()).ok()
    }
}

impl DataFrame {
    /// Each partition as a delayed record batch.
    pub fn to_delayed(&self) -> Vec<Delayed<RecordBatch>> {
        self.graph().keys().map(Delayed::from_key).collect()
    }

    /// A frame with a partition for each delayed batch. `meta` declares their columns.
    pub fn from_delayed<'a>(
        meta: &Schema,
        partitions: impl IntoIterator<Item = &'a Delayed<RecordBatch>>,
    ) -> Result<Self> {
        let keys = partitions.into_iter().map(|partition| partition.key().clone());
        Self::from_layer("from_delayed", meta, Layer::of_keys("partition", keys))
    }

    /// From a layer of record batches.
    pub(super) fn from_layer(name: &'static str, meta: &Schema, layer: Layer) -> Result<Self> {
        if layer.is_empty() {
            return Self::from_batches(meta, &[]);
        }
        check_npartitions(layer.len())?;
        let settings = layer.settings();
        Ok(Self::new(Plan::imported(name, meta, layer)?).with_settings(settings))
    }

    /// The number of rows, still lazy. [`len`](Self::len) counts them now.
    pub fn delayed_len(&self) -> Delayed<usize> {
        let partitions = self.with(self.plan.keep([])).graph();
        let counts =
            partitions.map_with("len", (), |(), _, rows| Ok(rows.get::<RecordBatch>()?.num_rows()));
        let total = counts.reduce_with("sum", (), |(), _, counts| {
            Ok(counts.into_iter().map(Value::into_owned::<usize>).sum::<graph::Result<usize>>()?)
        });
        Delayed::from_key(total.key(0))
    }
}
