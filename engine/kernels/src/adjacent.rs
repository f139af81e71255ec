//! Joins neighbouring slices of one array without copying their values.
//!
//! A partition is cut into morsels, and many operators only hand most of their columns on.

use std::panic::AssertUnwindSafe;
use std::ptr::NonNull;
use std::sync::Arc;

use arrow::array::{Array, ArrayData, ArrayRef, NullBufferBuilder, make_array};
use arrow::buffer::{Buffer, NullBuffer};
use arrow::datatypes::DataType;

/// `None` unless each of `pieces`, which are of one type, starts where the one before it ends.
pub(crate) fn rejoined(pieces: &[&dyn Array]) -> Option<ArrayRef> {
    let data_type = pieces.first()?.data_type();
    let width = match data_type {
        DataType::Utf8 | DataType::Binary => size_of::<i32>(),
        DataType::LargeUtf8 | DataType::LargeBinary => size_of::<i64>(),
        DataType::Utf8View | DataType::BinaryView => size_of::<u128>(),
        other => other.primitive_width()?,
    };
    // The first buffer has an entry for each row. Strings have another, with their bytes.
    let (first, mut rows, mut bytes) = (pieces[0].to_data(), 0, 0);
    let start = &first.buffers()[0];
    for piece in pieces.iter().map(|piece| piece.to_data()) {
        let (own, shared) = piece.buffers().split_first()?;
        let follows = own.data_ptr() == start.data_ptr()
            && own.ptr_offset() == start.ptr_offset() + rows * width;
        let shares_bytes = shared.len() == first.buffers().len() - 1
            && shared.iter().zip(&first.buffers()[1..]).all(|(a, b)| a.ptr_eq(b));
        if !(follows && shares_bytes && piece.offset() == 0) {
            return None;
        }
        (bytes, rows) = (rows * width + own.len(), rows + piece.len());
    }
    let owners = Vec::from_iter(pieces.iter().map(|piece| piece.to_data().buffers()[0].clone()));
    let pointer = NonNull::new(start.as_ptr().cast_mut())?;
    // SAFETY: these bytes are those of the pieces' buffers, which lie end to end in one allocation.
    // `owners` keeps them alive and shared, so nothing writes to them.
    let all = unsafe {
        Buffer::from_custom_allocation(pointer, bytes, Arc::new(AssertUnwindSafe(owners)))
    };
    let buffers = [all].into_iter().chain(first.buffers()[1..].iter().cloned()).collect();
    let data = ArrayData::builder(data_type.clone()).len(rows).buffers(buffers);
    // SAFETY: each row has the entry, the bytes and the null that it had in its valid piece.
    Some(make_array(unsafe { data.nulls(joined_nulls(pieces)).build_unchecked() }))
}

pub(crate) fn joined_nulls(pieces: &[&dyn Array]) -> Option<NullBuffer> {
    let mut nulls = NullBufferBuilder::new(pieces.iter().map(|piece| piece.len()).sum());
    for piece in pieces {
        match piece.nulls() {
            Some(own) => nulls.append_buffer(own),
            None => nulls.append_n_non_nulls(piece.len()),
        }
    }
    nulls.finish()
}

#[cfg(test)]
mod tests {
    use arrow::array::Int64Array;

    use super::*;
    use crate::cast;

    #[test]
    fn only_slices_that_follow_each_other_are_joined_in_place() {
        let numbers = Int64Array::from_iter((0..99).map(|n| (n % 7 > 0).then_some(n << (n % 50))));
        for data_type in [DataType::Int64, DataType::Utf8, DataType::LargeUtf8, DataType::Utf8View]
        {
            let whole = cast(&numbers, &data_type).unwrap();
            let [a, b, c] = [(3, 10), (13, 1), (14, 60)].map(|(at, len)| whole.slice(at, len));
            let joined = rejoined(&[&a, &b, &c]).unwrap();
            joined.to_data().validate_full().unwrap();
            assert_eq!(&joined, &whole.slice(3, 71));
            assert_eq!(joined.to_data().buffers()[0].as_ptr(), a.to_data().buffers()[0].as_ptr());
            assert!(rejoined(&[&a, &c]).is_none() && rejoined(&[&b, &a]).is_none());
        }
    }
}
