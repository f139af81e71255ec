//! Maps Arrow's many types to the few that the kernels are compiled for.

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::DataType;
use arrow::error::ArrowError;

/// Arrow's cast, where a value that does not fit is an error and never a null.
pub fn cast(array: &dyn Array, to: &DataType) -> Result<ArrayRef, ArrowError> {
    cast_with_options(array, to, &CastOptions { safe: false, ..CastOptions::default() })
}

/// The type of a column's values, whether or not they are kept in a dictionary.
pub fn plain_type(data_type: &DataType) -> &DataType {
    match data_type {
        DataType::Dictionary(_, values) => plain_type(values),
        other => other,
    }
}

/// The values of a column, taken out of their dictionary if they are in one.
pub fn plain(array: &ArrayRef) -> Result<ArrayRef, ArrowError> {
    match array.as_any_dictionary_opt() {
        Some(array) if array.values().is_empty() => {
            Ok(arrow::array::new_null_array(plain_type(array.data_type()), array.len()))
        }
        Some(array) => plain(&arrow::compute::take(array.values(), array.keys(), None)?),
        None => Ok(array.clone()),
    }
}

/// Whether a column holds strings, in any of Arrow's layouts.
pub fn is_text(data_type: &DataType) -> bool {
    matches!(plain_type(data_type), DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View)
}

pub(crate) fn is_bytes(data_type: &DataType) -> bool {
    use DataType::{Binary, BinaryView, LargeBinary};
    is_text(data_type) || matches!(plain_type(data_type), Binary | LargeBinary | BinaryView)
}

/// Whether a column is grouped and compared as [views](crate::views) of bytes.
pub(crate) fn is_viewed(data_type: &DataType) -> bool {
    is_bytes(data_type) || plain_type(data_type).is_decimal()
}

/// Which of `Int32`, `Int64`, `UInt64` and `Float64` holds a column's values, in their order.
pub(crate) fn number_type(data_type: &DataType) -> Option<DataType> {
    use DataType::*;
    match plain_type(data_type) {
        Boolean | Int8 | Int16 | Int32 | UInt8 | UInt16 | Date32 | Time32(_) => Some(Int32),
        Int64 | UInt32 | Date64 | Time64(_) | Timestamp(..) | Duration(_) => Some(Int64),
        UInt64 => Some(UInt64),
        Float32 | Float64 => Some(Float64),
        _ => None,
    }
}
