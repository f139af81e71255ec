//! How much memory rows take, apart from what they share with other rows.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, MAX_INLINE_VIEW_LEN};
use arrow::datatypes::DataType;

/// The bytes of these columns' own rows. A dictionary's values are not counted, nor is the rest of
/// a buffer that a column is a slice of.
pub fn bytes_of(columns: &[ArrayRef]) -> usize {
    let of_views = |views: &[u128]| {
        let lengths = views.iter().map(|&view| view as u32);
        let outside = lengths.filter(|&len| len > MAX_INLINE_VIEW_LEN).map(|len| len as usize);
        size_of_val(views) + outside.sum::<usize>()
    };
    let of_buffers = |array: &dyn Array| {
        array.to_data().get_slice_memory_size().unwrap_or_else(|_| array.get_buffer_memory_size())
    };
    let of_column = |column: &ArrayRef| match column.data_type() {
        DataType::Dictionary(..) => of_buffers(column.as_any_dictionary().keys()),
        DataType::Utf8View => of_views(column.as_string_view().views()),
        DataType::BinaryView => of_views(column.as_binary_view().views()),
        _ => of_buffers(column),
    };
    columns.iter().map(of_column).sum()
}

/// The same values, without the bytes of the other rows that views were taken from.
pub fn compacted(column: &ArrayRef) -> ArrayRef {
    match column.data_type() {
        DataType::Utf8View => Arc::new(column.as_string_view().gc()),
        DataType::BinaryView => Arc::new(column.as_binary_view().gc()),
        _ => column.clone(),
    }
}
