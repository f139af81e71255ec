//! Hands each group of a batch to a function, and joins the results.

use arrow::array::{ArrayRef, RecordBatch, UInt32Array};
use arrow::datatypes::SchemaRef;

use crate::{Bucketed, Error, KeyLayout, Result, concat_batches, gather_batch, group_rows};

/// The results of a function on some groups.
pub struct Applied {
    /// The results, end to end.
    pub rows: RecordBatch,
    /// For each of those, a row of the group that it came from.
    sources: UInt32Array,
}

impl Applied {
    /// The key of each row, from the key columns that [`apply`] was given.
    pub fn keys(&self, layout: &KeyLayout, keys: &[ArrayRef]) -> Result<Vec<ArrayRef>> {
        let keys = keys.iter().map(|key| crate::gather(key, &self.sources));
        layout.unpack(layout.pack(&keys.collect::<Result<Vec<_>, _>>()?)?)
    }
}

/// Calls `function` with each group of a batch, in which the rows keep their order. It must return
/// batches of the schema `output`.
pub fn apply<E: From<Error>>(
    (layout, keys): (&KeyLayout, &[ArrayRef]),
    batch: &RecordBatch,
    output: &SchemaRef,
    function: impl Fn(RecordBatch) -> Result<RecordBatch, E>,
) -> Result<Applied, E> {
    let Bucketed { order, starts } = group_rows(layout, keys, None)?;
    let sorted = gather_batch(batch, &order).map_err(Error::from)?;
    let (mut results, mut sources) = (Vec::new(), Vec::new());
    for ends in starts.windows(2) {
        let result = function(sorted.slice(ends[0], ends[1] - ends[0]))?;
        sources.extend(std::iter::repeat_n(order.value(ends[0]), result.num_rows()));
        results.push(result);
    }
    let rows = concat_batches(output, &results).map_err(Error::from)?;
    Ok(Applied { rows, sources: sources.into() })
}
