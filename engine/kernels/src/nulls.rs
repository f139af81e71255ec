//! Visits nulls, so that the loops over values can ignore them.

use std::ops::Range;

use arrow::buffer::NullBuffer;
use arrow::util::bit_chunk_iterator::BitChunks;

/// The null buffer of an array that really has a null.
pub(crate) fn if_any(nulls: Option<&NullBuffer>) -> Option<&NullBuffer> {
    nulls.filter(|nulls| nulls.null_count() > 0)
}

/// Calls `visit` with the position within `rows` of each null there.
pub(crate) fn for_each_null(nulls: &NullBuffer, rows: Range<usize>, mut visit: impl FnMut(usize)) {
    let chunks = BitChunks::new(nulls.validity(), nulls.offset() + rows.start, rows.len());
    let last = chunks.remainder_bits() | (u64::MAX << chunks.remainder_len());
    for (chunk, valid) in chunks.iter().chain([last]).enumerate() {
        let mut missing = !valid;
        while missing != 0 {
            visit(chunk * 64 + missing.trailing_zeros() as usize);
            missing &= missing - 1;
        }
    }
}
