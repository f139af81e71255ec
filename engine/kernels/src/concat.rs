//! Joins batches end to end, in time linear in their rows however many there are.
//!
//! A slice of a dictionary or view array still refers to its parent's whole dictionary, or to all
//! of its buffers. Arrow's own `concat` may walk those for every piece, which is quadratic when
//! the pieces are the groups of a table.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayData, ArrayRef, AsArray, GenericByteViewArray, RecordBatch, RecordBatchOptions,
    make_array, new_empty_array,
};
use arrow::buffer::Buffer;
use arrow::compute;
use arrow::datatypes::{BinaryViewType, ByteViewType, DataType, SchemaRef, StringViewType};
use arrow::error::ArrowError;
use shardframe_morsels::{self as morsels, MORSEL_ROWS};

use crate::adjacent::{joined_nulls, rejoined};
use crate::types::cast;

/// Fewer rows are copied before another thread has started.
const PARALLEL_ROWS: usize = 2 * MORSEL_ROWS;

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
    let column = |column: usize| {
        let pieces = batches.iter().map(|batch| batch.column(column).as_ref());
        concat(schema.field(column).data_type(), pieces)
    };
    let (all, rows) = (0..schema.fields().len(), batches.iter().map(RecordBatch::num_rows).sum());
    let columns = match rows >= PARALLEL_ROWS {
        true => morsels::try_map(all, column),
        false => all.map(column).collect(),
    };
    batch_of(schema.clone(), columns?, rows)
}

/// The values of `pieces`, which are all of `data_type`, as one array.
pub fn concat<'a>(
    data_type: &DataType,
    pieces: impl Iterator<Item = &'a dyn Array>,
) -> Result<ArrayRef, ArrowError> {
    let pieces: Vec<_> = pieces.filter(|piece| !piece.is_empty()).collect();
    let rows: usize = pieces.iter().map(|piece| piece.len()).sum();
    let has_only_short_views = || pieces.iter().all(|piece| piece.to_data().buffers().len() == 1);
    match (data_type, &pieces[..]) {
        (_, []) => Ok(new_empty_array(data_type)),
        (_, [only]) => Ok(only.slice(0, only.len())),
        (DataType::Dictionary(_, values), _) => concat_dictionaries(data_type, values, &pieces),
        _ if rows >= MORSEL_ROWS
            && let Some(whole) = rejoined(&pieces) =>
        {
            Ok(whole)
        }
        _ if rows >= PARALLEL_ROWS
            && let Some(width) = data_type.primitive_width() =>
        {
            concat_fixed(data_type, (width, rows), &pieces)
        }
        (DataType::Utf8View | DataType::BinaryView, _) if has_only_short_views() => {
            compute::concat(&pieces)
        }
        (DataType::Utf8View, _) => concat_views::<StringViewType>(rows, &pieces),
        (DataType::BinaryView, _) => concat_views::<BinaryViewType>(rows, &pieces),
        _ => compute::concat(&pieces),
    }
}

/// Runs of pieces that have about a morsel of the `rows` each.
fn runs<T>(pieces: &[T], rows: usize) -> std::slice::Chunks<'_, T> {
    pieces.chunks((pieces.len() * MORSEL_ROWS).div_ceil(rows))
}

/// Copies the values, so that the buffers which the pieces were cut from can be freed.
fn concat_views<T: ByteViewType>(
    rows: usize,
    pieces: &[&dyn Array],
) -> Result<ArrayRef, ArrowError> {
    let copied = morsels::map(runs(pieces, rows), |pieces| {
        GenericByteViewArray::<T>::from_iter(pieces.iter().flat_map(|it| it.as_byte_view::<T>()))
    });
    compute::concat(&Vec::from_iter(copied.iter().map(|run| run as &dyn Array)))
}

/// Copies a morsel of pieces at a time.
fn concat_fixed(
    data_type: &DataType,
    (width, rows): (usize, usize),
    pieces: &[&dyn Array],
) -> Result<ArrayRef, ArrowError> {
    // The widest alignment that any type needs.
    let mut values = vec![0_u128; (rows * width).div_ceil(size_of::<u128>())];
    let mut rest: &mut [u8] = bytemuck::cast_slice_mut(&mut values);
    let runs = runs(pieces, rows).map(|pieces| {
        let bytes = pieces.iter().map(|piece| piece.len() * width).sum::<usize>();
        (pieces, rest.split_off_mut(..bytes).expect("the sizes add up"))
    });
    morsels::map(runs, |(pieces, mut to)| {
        for piece in pieces.iter().map(|piece| piece.to_data()) {
            let own = &piece.buffers()[0][piece.offset() * width..][..piece.len() * width];
            to.split_off_mut(..own.len()).expect("the sizes add up").copy_from_slice(own);
        }
    });
    let values = Buffer::from_vec(values).slice_with_length(0, rows * width);
    let data = ArrayData::builder(data_type.clone()).len(rows).add_buffer(values);
    Ok(make_array(data.nulls(joined_nulls(pieces)).build()?))
}

fn concat_dictionaries(
    data_type: &DataType,
    value_type: &DataType,
    pieces: &[&dyn Array],
) -> Result<ArrayRef, ArrowError> {
    let pieces: Vec<_> = pieces.iter().map(|piece| piece.as_any_dictionary()).collect();
    let values = pieces[0].values();
    if pieces.iter().all(|piece| is_same_array(piece.values(), values)) {
        let codes = concat(pieces[0].keys().data_type(), pieces.iter().map(|piece| piece.keys()))?;
        return dictionary_of(&codes, values);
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
