use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use arrow::json::ReaderBuilder;
use serde::Serialize;
use serde::de::DeserializeOwned;
use shardframe_bag::Bag;
use shardframe_graph::{Collection, Data, Value};

use super::row::Rows;
use crate::{DataFrame, Result};

impl DataFrame {
    /// A bag with an item for each row: a struct with the columns' names, a tuple or a map.
    ///
    /// A null needs an `Option`. Dates, times and decimals arrive as text.
    pub fn to_bag<T: DeserializeOwned + Data>(&self) -> Bag<T> {
        Bag::from_layer(
            self.graph().map("to_bag", |_, batch| {
                Ok(Value::new(Rows::of(batch.get()?)?.deserialize::<T>()?))
            }),
        )
    }

    /// A frame with a row for each item, which is a struct or a map. `meta` declares the columns.
    pub fn from_bag<T: Serialize + Data>(bag: &Bag<T>, meta: &Schema) -> Result<Self> {
        let schema = Arc::new(meta.clone());
        let batches = bag.graph().map("to_batch", move |_, items| {
            let mut decoder = ReaderBuilder::new(schema.clone()).build_decoder()?;
            decoder.serialize(items.get::<Vec<T>>()?)?;
            let empty = || RecordBatch::new_empty(schema.clone());
            Ok(Value::new(decoder.flush()?.unwrap_or_else(empty)))
        });
        Self::from_layer("from_bag", meta, batches)
    }
}
