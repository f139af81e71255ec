//! Tables too large to make, for planning only: one partition, repeated, whose keys have the range
//! that the whole table's would.

use std::sync::Arc;

use shardframe::arrow::array::{
    ArrayRef, DictionaryArray, Float64Array, Int32Array, Int64Array, RecordBatch, StringArray,
};
use shardframe::{DataFrame, Result};

use super::Name;

/// Text with more distinct values is stored plain, as a cluster does not unify such dictionaries.
const MAX_CATEGORIES: u64 = 1 << 18;

/// The shape of the h2o tables, with K = 100.
pub(super) fn stand_in(name: Name, rows: u64, partition_rows: usize) -> Result<DataFrame> {
    let levels = [rows / 1_000_000, rows / 1000, rows].map(|levels| levels.max(10));
    let (keys, total) = match name {
        Name::GroupBy => (vec![100, 100, (rows / 100).max(1)], rows),
        Name::Small => (levels[..1].to_vec(), levels[0]),
        Name::Medium => (levels[..2].to_vec(), levels[1]),
        Name::X | Name::Big => (levels.to_vec(), rows),
    };
    let len = partition_rows.min(total as usize);
    let (first_text, first_number) = if name == Name::GroupBy { (1, 4) } else { (4, 1) };
    let mut columns = Vec::new();
    for (key, &levels) in keys.iter().enumerate() {
        columns.push((format!("id{}", first_number + key), integers(levels, len)));
        columns.push((format!("id{}", first_text + key), texts(levels, len)?));
    }
    let floats: ArrayRef = Arc::new(Float64Array::from(vec![0.0; len]));
    let values = match name {
        Name::GroupBy => vec![("v1", integers(5, len)), ("v2", integers(15, len)), ("v3", floats)],
        Name::X => vec![("v1", floats)],
        _ => vec![("v2", floats)],
    };
    columns.extend(values.into_iter().map(|(name, column)| (name.to_owned(), column)));
    let batch = RecordBatch::try_from_iter(columns)?;
    DataFrame::from_batches(
        batch.schema_ref(),
        &vec![batch.clone(); total.div_ceil(len as u64) as usize],
    )
}

/// Only the ends of the range occur.
fn integers(levels: u64, len: usize) -> ArrayRef {
    let values = (0..len).map(|row| if row == 0 { levels as i64 } else { 1 });
    match i32::try_from(levels) {
        Ok(_) => Arc::new(Int32Array::from_iter_values(values.map(|value| value as i32))),
        Err(_) => Arc::new(Int64Array::from_iter_values(values)),
    }
}

fn texts(levels: u64, len: usize) -> Result<ArrayRef> {
    if levels > MAX_CATEGORIES {
        return Ok(Arc::new(StringArray::from(vec![""; len])));
    }
    let names = StringArray::from_iter_values((0..levels).map(|level| level.to_string()));
    Ok(Arc::new(DictionaryArray::try_new(Int32Array::from(vec![0; len]), Arc::new(names))?))
}
