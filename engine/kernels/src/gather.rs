//! Copies rows by their positions.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, RecordBatch, StringArray, UInt32Array, new_null_array,
};
use arrow::buffer::OffsetBuffer;
use arrow::compute::take;
use arrow::error::ArrowError;

use crate::concat::batch_of;

/// A string up to this long is copied as one block, without a call to `memcpy`.
const SHORT_BYTES: usize = 16;

/// The values at `rows`, and null where `rows` is null.
pub fn gather(array: &dyn Array, rows: &UInt32Array) -> Result<ArrayRef, ArrowError> {
    if array.is_empty() {
        return Ok(new_null_array(array.data_type(), rows.len()));
    }
    match array.as_string_opt() {
        Some(texts) if rows.null_count() == 0 => Ok(Arc::new(gather_texts(texts, rows)?)),
        _ => take(array, rows, None),
    }
}

/// Reads each row's offsets once, and in a loop of their own, so that the cache misses overlap.
fn gather_texts(texts: &StringArray, rows: &UInt32Array) -> Result<StringArray, ArrowError> {
    let (offsets, bytes) = (texts.value_offsets(), texts.value_data());
    let span = |&row: &u32| (offsets[row as usize] as u32, offsets[row as usize + 1] as u32);
    let spans: Vec<_> = rows.values().iter().map(span).collect();
    let total: usize = spans.iter().map(|(start, end)| (end - start) as usize).sum();
    i32::try_from(total).map_err(|_| ArrowError::OffsetOverflowError(total))?;

    let (mut copied, mut ends, mut at) = (vec![0; total + SHORT_BYTES], vec![0; rows.len() + 1], 0);
    for ((start, end), new_end) in spans.into_iter().zip(&mut ends[1..]) {
        let (from, len) = (&bytes[start as usize..], (end - start) as usize);
        match from.first_chunk::<SHORT_BYTES>() {
            Some(block) if len <= SHORT_BYTES => {
                copied[at..at + SHORT_BYTES].copy_from_slice(block)
            }
            _ => copied[at..at + len].copy_from_slice(&from[..len]),
        }
        at += len;
        *new_end = at as i32;
    }
    copied.truncate(total);
    let nulls = texts.nulls().map(|nulls| {
        let is_valid = |at: usize| nulls.is_valid(rows.value(at) as usize);
        arrow::buffer::BooleanBuffer::collect_bool(rows.len(), is_valid).into()
    });
    // SAFETY: `ends` rises from 0 to the length of `copied`, and between each two lies one whole
    // string of a valid array. What a block copies past its string, the next one overwrites.
    Ok(unsafe {
        StringArray::new_unchecked(OffsetBuffer::new_unchecked(ends.into()), copied.into(), nulls)
    })
}

/// The `rows` of a batch, which may have no columns.
pub fn gather_batch(batch: &RecordBatch, rows: &UInt32Array) -> Result<RecordBatch, ArrowError> {
    let columns = batch.columns().iter().map(|column| gather(column, rows));
    batch_of(batch.schema(), columns.collect::<Result<_, _>>()?, rows.len())
}
