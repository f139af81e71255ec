//! How much memory rows take, apart from what they share with other rows.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, MAX_INLINE_VIEW_LEN};
use arrow::datatypes::DataType;

/// The lengths of so many views stand for all.
const SAMPLED_VIEWS: usize = 256;

/// About the bytes of these columns' own rows, without reading them all. A dictionary's values are not
/// counted, nor is the rest of a buffer that a column is a slice of.
pub fn bytes_of(columns: &[ArrayRef]) -> usize {
    columns.iter().map(|column| bytes_of_column(column)).sum()
}

fn bytes_of_column(column: &dyn Array) -> usize {
    let nulls = column.nulls().map_or(0, |nulls| nulls.len().div_ceil(8));
    match column.data_type() {
        DataType::Dictionary(..) => bytes_of_column(column.as_any_dictionary().keys()),
        DataType::Utf8View => bytes_of_views(column.as_string_view().views()),
        DataType::BinaryView => bytes_of_views(column.as_binary_view().views()),
        other if let Some(width) = other.primitive_width() => width * column.len() + nulls,
        _ => (column.to_data().get_slice_memory_size())
            .unwrap_or_else(|_| column.get_buffer_memory_size()),
    }
}

pub(crate) fn bytes_of_views(views: &[u128]) -> usize {
    // An odd step, so that rows which alternate are both seen.
    let step = (views.len() / SAMPLED_VIEWS) | 1;
    let lengths = views.iter().step_by(step).map(|&view| view as u32);
    let outside = lengths.filter(|&len| len > MAX_INLINE_VIEW_LEN).map(|len| len as usize);
    size_of_val(views) + step * outside.sum::<usize>()
}

/// The same values, without the bytes of the other rows that views were taken from.
pub fn compacted(column: &ArrayRef) -> ArrayRef {
    match column.data_type() {
        DataType::Utf8View => Arc::new(column.as_string_view().gc()),
        DataType::BinaryView => Arc::new(column.as_binary_view().gc()),
        _ => column.clone(),
    }
}

/// The same, but only where that would free most of the column's memory.
pub fn without_slack(column: &ArrayRef) -> ArrayRef {
    let is_viewed = matches!(column.data_type(), DataType::Utf8View | DataType::BinaryView);
    match is_viewed && column.get_buffer_memory_size() > 2 * bytes_of_column(column) {
        true => compacted(column),
        false => column.clone(),
    }
}
