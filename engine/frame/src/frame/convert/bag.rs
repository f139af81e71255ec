use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::{DataType, Field, Schema};
use arrow::error::ArrowError;
use arrow::json::ReaderBuilder;
use serde::Serialize;
use serde::de::DeserializeOwned;
use shardframe_bag::Bag;
use shardframe_graph::{Collection, Data};
use shardframe_io::parse_exactly;
use shardframe_kernels::as_ipc::AsIpc;
use shardframe_kernels::{batch_of, cast, plain_type};

use super::row::Rows;
use crate::{DataFrame, Result};

impl DataFrame {
    /// A bag with an item for each row: a struct with the columns' names, a tuple or a map.
    ///
    /// A null needs an `Option`. Dates, times and decimals arrive as text.
    pub fn to_bag<T: DeserializeOwned + Data>(&self) -> Bag<T> {
        Bag::from_layer(
            self.graph().map_with("to_bag", (), |(), _, batch| {
                Ok(Rows::of(batch.get()?)?.deserialize::<T>()?)
            }),
        )
    }

    /// A frame with a row for each item, which is a struct or a map. `meta` declares the columns.
    ///
    /// Other fields are left out, and a column that an item has no field for is null. A value
    /// that an integer, a decimal, a date or a time cannot hold is an error.
    pub fn from_bag<T: Serialize + Data>(bag: &Bag<T>, meta: &Schema) -> Result<Self> {
        // Arrow's decoder knows no dictionaries, and would cut a value short to fit its type.
        let decoded = meta.fields().iter().map(|field| {
            let plain = plain_type(field.data_type());
            Field::clone(field).with_data_type(if plain.is_integer() || is_parsed(plain) {
                DataType::Utf8
            } else {
                plain.clone()
            })
        });
        let schemas =
            [Schema::new(Vec::from_iter(decoded)), meta.clone()].map(|s| AsIpc(Arc::new(s)));
        let batches = bag.graph().map_with(
            "to_batch",
            schemas,
            |[AsIpc(decoded), AsIpc(schema)], _, items| {
                let mut decoder = ReaderBuilder::new(decoded.clone())
                    .with_coerce_primitive(true)
                    .build_decoder()?;
                decoder.serialize(items.get::<Vec<T>>()?)?;
                let batch =
                    decoder.flush()?.unwrap_or_else(|| RecordBatch::new_empty(decoded.clone()));
                let columns = batch.columns().iter().zip(schema.fields()).map(|(column, field)| {
                    typed(column, field.data_type())
                        .map_err(|cause| format!("in `{}`: {cause}", field.name()))
                });
                Ok(batch_of(schema.clone(), columns.collect::<Result<_, _>>()?, batch.num_rows())?)
            },
        );
        Self::from_layer("from_bag", meta, batches)
    }
}

fn is_parsed(plain: &DataType) -> bool {
    plain.is_decimal() || (plain.is_temporal() && !matches!(plain, DataType::Interval(_)))
}

fn typed(decoded: &ArrayRef, to: &DataType) -> Result<ArrayRef, ArrowError> {
    match plain_type(to) {
        plain if is_parsed(plain) => cast(&parse_exactly(decoded.as_string(), plain)?, to),
        _ => cast(decoded, to),
    }
}
