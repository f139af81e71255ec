//! Arrays from what a file's pages hold. Arrow checks these a value at a time, and here one pass does.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, BinaryViewArray, DictionaryArray, MAX_INLINE_VIEW_LEN, StringViewArray,
    UInt32Array,
};

/// The highest bit of each byte that a short view holds after its length.
const INLINE_HIGH_BITS: u128 = 0x8080_8080_8080_8080_8080_8080 << 32;

/// None if a code, even one under a null, is past the values.
pub fn coded(codes: UInt32Array, values: ArrayRef) -> Option<ArrayRef> {
    let size = u32::try_from(values.len()).ok()?;
    let is_past = codes.values().iter().fold(false, |any, &code| any | (code >= size));
    // SAFETY: every code is the position of a value.
    (!is_past).then(|| Arc::new(unsafe { DictionaryArray::new_unchecked(codes, values) }) as _)
}

/// None unless all are UTF-8.
pub fn as_text(bytes: BinaryViewArray) -> Option<StringViewArray> {
    let is_long_or_ascii =
        |view: &u128| *view as u32 > MAX_INLINE_VIEW_LEN || view & INLINE_HIGH_BITS == 0;
    let buffers = bytes.data_buffers();
    let are_dense = buffers.iter().map(|buffer| buffer.len()).sum::<usize>() < 256 * bytes.len();
    if are_dense
        && buffers.iter().all(|it| it.is_ascii())
        && bytes.views().iter().all(is_long_or_ascii)
    {
        // SAFETY: each value lies in its view or in a buffer, and any run of ASCII is UTF-8.
        return Some(unsafe { bytes.to_string_view_unchecked() });
    }
    bytes.to_string_view().ok()
}
