//! Joins batches end to end, in time linear in their rows however many there are.
//!
//! A slice of a dictionary or view array still refers to its parent's whole dictionary, or to all
//! of its buffers. Arrow's own `concat` may walk those for every piece, which is quadratic when
//! the pieces are the groups of a table.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BinaryViewArray, RecordBatch, RecordBatchOptions, StringViewArray,
    new_empty_array,
};
use arrow::compute;
use arrow::datatypes::{DataType, SchemaRef};
use arrow::error::ArrowError;

use crate::types::cast;

/// A batch that keeps its number of rows even when it has no columns.
pub fn batch_of(
    schema: SchemaRef,
    columns: Vec<ArrayRef>,
    rows: usize,
) -> Result<RecordBatch, ArrowError> {
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    RecordBatch::try_new_with_options(schema, columns, &options)
}

/// The rows of `batches`, which all have the columns of `schema`, as one batch.
pub fn concat_batches(
    schema: &SchemaRef,
    batches: &[RecordBatch],
) -> Result<RecordBatch, ArrowError> {
    let columns = schema.fields().iter().enumerate().map(|(column, field)| {
        concat(field.data_type(), batches.iter().map(|batch| batch.column(column).as_ref()))
    });
    let rows = batches.iter().map(RecordBatch::num_rows).sum();
    batch_of(schema.clone(), columns.collect::<Result<_, _>>()?, rows)
}

/// The values of `pieces`, which are all of `data_type`, as one array.
pub fn concat<'a>(
    data_type: &DataType,
    pieces: impl Iterator<Item = &'a dyn Array>,
) -> Result<ArrayRef, ArrowError> {
    let pieces: Vec<_> = pieces.filter(|piece| !piece.is_empty()).collect();
    match (data_type, &pieces[..]) {
        (_, []) => Ok(new_empty_array(data_type)),
        (_, [only]) => Ok(only.slice(0, only.len())),
        (DataType::Dictionary(_, values), _) => concat_dictionaries(data_type, values, &pieces),
        (DataType::Utf8View, _) => {
            let values = pieces.iter().flat_map(|piece| piece.as_string_view());
            Ok(Arc::new(values.collect::<StringViewArray>()))
        }
        (DataType::BinaryView, _) => {
            let values = pieces.iter().flat_map(|piece| piece.as_binary_view());
            Ok(Arc::new(values.collect::<BinaryViewArray>()))
        }
        _ => compute::concat(&pieces),
    }
}

fn concat_dictionaries(
    data_type: &DataType,
    value_type: &DataType,
    pieces: &[&dyn Array],
) -> Result<ArrayRef, ArrowError> {
    let pieces: Vec<_> = pieces.iter().map(|piece| piece.as_any_dictionary()).collect();
    let values = pieces[0].values();
    if pieces.iter().all(|piece| is_same_array(piece.values(), values)) {
        let codes: Vec<_> = pieces.iter().map(|piece| piece.keys()).collect();
        return dictionary_of(&compute::concat(&codes)?, values);
    }
    let unpacked = pieces.iter().map(|piece| compute::take(piece.values(), piece.keys(), None));
    let unpacked = unpacked.collect::<Result<Vec<_>, _>>()?;
    cast(&concat(value_type, unpacked.iter().map(AsRef::as_ref))?, data_type)
}

/// Whether two arrays are the same memory, which does not read their values.
pub fn is_same_array(left: &ArrayRef, right: &ArrayRef) -> bool {
    Arc::ptr_eq(left, right) || left.to_data().ptr_eq(&right.to_data())
}

/// The dictionary array whose `codes`, of any integer type, index `values`.
pub fn dictionary_of(codes: &dyn Array, values: &ArrayRef) -> Result<ArrayRef, ArrowError> {
    arrow::array::downcast_integer_array!(
        codes => Ok(Arc::new(arrow::array::DictionaryArray::try_new(codes.clone(), values.clone())?)),
        other => Err(ArrowError::InvalidArgumentError(format!("{other} is no dictionary code")))
    )
}
