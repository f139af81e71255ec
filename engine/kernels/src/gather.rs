//! Copies rows by their positions.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, RecordBatch, StringArray, UInt32Array, new_null_array,
};
use arrow::buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use arrow::compute::take;
use arrow::error::ArrowError;

use crate::concat::batch_of;
use crate::nulls::{for_each_null, if_any};
use crate::prefetch::{prefetch, prefetch_after};

/// A string up to this long is copied as one block, without a call to `memcpy`.
const SHORT_BYTES: usize = 16;

/// Offsets are 32 bits wide, and must still be after the room to spare has been used.
const MAX_BYTES: usize = i32::MAX as usize - 2 * SHORT_BYTES;

/// A column this small is read from the cache, in whatever order.
const CACHED_BYTES: usize = 1 << 19;

/// How early a string that lies anywhere is prefetched.
const AHEAD_ROWS: usize = 48;

/// The values at `rows`, and null where `rows` is null.
pub fn gather(array: &dyn Array, rows: &UInt32Array) -> Result<ArrayRef, ArrowError> {
    if array.is_empty() {
        return Ok(new_null_array(array.data_type(), rows.len()));
    }
    match array.as_string_opt() {
        Some(texts) => Ok(Arc::new(gather_texts(texts, rows)?)),
        None => take(array, rows, None),
    }
}

fn gather_texts(texts: &StringArray, rows: &UInt32Array) -> Result<StringArray, ArrowError> {
    let (offsets, bytes, last) = (texts.value_offsets(), texts.value_data(), texts.len() - 1);
    let spans = rows.values().iter().map(move |&row| {
        // Any number may lie under a null.
        let row = last.min(row as usize);
        (offsets[row] as u32, (offsets[row + 1] - offsets[row]) as u32)
    });
    let own_bytes = (offsets[last + 1] - offsets[0]) as usize;
    let is_cached = own_bytes + 4 * last < CACHED_BYTES || rows.values().is_sorted();
    let is_plain = is_cached && rows.null_count() == 0;
    let (copied, ends) =
        if let Some(short) = is_plain.then(|| copy_short(texts, rows.values())).flatten() {
            short
        } else if is_plain {
            let guess = own_bytes.div_ceil(texts.len()).saturating_mul(rows.len());
            copy_spans(bytes, spans, guess.min(SHORT_BYTES * rows.len() + own_bytes))?
        } else {
            // The offsets are read in a loop of their own, so that their cache misses overlap.
            let mut spans: Vec<_> = spans.collect();
            if let Some(missing) = if_any(rows.nulls()) {
                for_each_null(missing, 0..rows.len(), |at| spans[at].1 = 0);
            }
            let total = spans.iter().map(|&(_, len)| len as usize).sum();
            let prefetched = spans.iter().enumerate().map(|(at, &span)| {
                let later = spans.get(at + AHEAD_ROWS);
                later.and_then(|&(start, _)| bytes.get(start as usize)).map(prefetch);
                span
            });
            copy_spans(bytes, prefetched, total)?
        };

    let own = if_any(texts.nulls()).map(|nulls| {
        let is_valid = |at: usize| nulls.is_valid(last.min(rows.values()[at] as usize));
        NullBuffer::new(BooleanBuffer::collect_bool(rows.len(), is_valid))
    });
    let nulls = NullBuffer::union(own.as_ref(), if_any(rows.nulls()));
    // SAFETY: `ends` rises from 0 to the length of `copied`, and between each two lies nothing, or
    // one whole string of a valid array. What a block copies past its string, the next overwrites.
    Ok(unsafe {
        StringArray::new_unchecked(OffsetBuffer::new_unchecked(ends.into()), copied.into(), nulls)
    })
}

/// What [`copy_spans`] gives, without its tests, if all `texts` are short and that is soon seen.
#[inline(never)]
fn copy_short(texts: &StringArray, rows: &[u32]) -> Option<(Vec<u8>, Vec<i32>)> {
    let (offsets, bytes, last) = (texts.value_offsets(), texts.value_data(), texts.len() - 1);
    let lengths = (texts.len() <= 2 * rows.len()).then(|| offsets.iter().zip(&offsets[1..]))?;
    let longest = lengths.fold(0, |longest, (start, end)| longest.max(end - start)) as usize;
    let most =
        Some(longest * rows.len()).filter(|&most| longest <= SHORT_BYTES && most <= MAX_BYTES)?;
    // In a tiny column, most strings are too near the end to be read as a block.
    let padded = (bytes.len() <= rows.len()).then(|| [bytes, &[0; SHORT_BYTES]].concat());
    let bytes = padded.as_deref().unwrap_or(bytes);
    let (mut copied, mut ends) =
        (Vec::<u8>::with_capacity(most + SHORT_BYTES), Vec::with_capacity(rows.len() + 1));
    let (to, mut at) = (copied.as_mut_ptr(), 0);
    ends.push(0);
    ends.extend(rows.iter().map(move |&row| {
        let row = last.min(row as usize);
        // SAFETY: there is an offset after the last row, and each string lies within `bytes`. No more than
        // `most` bytes have been written, which leaves room for a block.
        unsafe {
            let (start, end) =
                (*offsets.get_unchecked(row) as usize, *offsets.get_unchecked(row + 1) as usize);
            prefetch_after(bytes.as_ptr().add(start));
            prefetch_after(to.add(at));
            if start + SHORT_BYTES <= bytes.len() {
                let block = bytes.as_ptr().add(start).cast::<u128>().read_unaligned();
                to.add(at).cast::<u128>().write_unaligned(block);
            } else {
                std::hint::cold_path();
                to.add(at).copy_from_nonoverlapping(bytes.as_ptr().add(start), end - start);
            }
            at += end - start;
        }
        at as i32
    }));
    // SAFETY: the strings have been written end to end, up to the last offset.
    unsafe { copied.set_len(ends[rows.len()] as usize) };
    if copied.len() < most / 2 {
        copied.shrink_to_fit();
    }
    Some((copied, ends))
}

/// The bytes of each start and length, end to end, and the offsets there.
#[inline(never)]
fn copy_spans(
    bytes: &[u8],
    spans: impl ExactSizeIterator<Item = (u32, u32)>,
    expected_bytes: usize,
) -> Result<(Vec<u8>, Vec<i32>), ArrowError> {
    let mut copied = vec![0; expected_bytes.min(MAX_BYTES) + SHORT_BYTES];
    let (mut ends, mut room, mut at) = (vec![0; spans.len() + 1], copied.as_mut_slice(), 0);
    for ((start, len), end) in spans.zip(&mut ends[1..]) {
        let (start, len) = (start as usize, len as usize);
        if len <= SHORT_BYTES
            && start + SHORT_BYTES <= bytes.len()
            && at + SHORT_BYTES <= room.len()
        {
            room[at..at + SHORT_BYTES].copy_from_slice(&bytes[start..start + SHORT_BYTES]);
        } else {
            if at + len > MAX_BYTES {
                return Err(ArrowError::OffsetOverflowError(at + len));
            }
            if at + len + SHORT_BYTES > room.len() {
                copied.resize(((at + len) / 2 * 3).min(MAX_BYTES) + 2 * SHORT_BYTES, 0);
                room = copied.as_mut_slice();
            }
            copy_exactly(&bytes[start..start + len], &mut room[at..]);
        }
        at += len;
        *end = at as i32;
    }
    copied.truncate(at);
    Ok((copied, ends))
}

/// Inlined, it would be merged with the copy of a fixed size, and make that a call too.
#[inline(never)]
pub(crate) fn copy_exactly(from: &[u8], to: &mut [u8]) {
    to[..from.len()].copy_from_slice(from);
}

/// The `rows` of a batch, which may have no columns.
pub fn gather_batch(batch: &RecordBatch, rows: &UInt32Array) -> Result<RecordBatch, ArrowError> {
    let columns = batch.columns().iter().map(|column| gather(column, rows));
    batch_of(batch.schema(), columns.collect::<Result<_, _>>()?, rows.len())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::random_texts;

    #[test]
    fn strings_are_gathered_as_arrow_takes_them() {
        for seed in 0..500 {
            let rng = &mut fastrand::Rng::with_seed(seed);
            let (texts, null_share) = (random_texts(rng), rng.f64() - 0.5);
            let row = |rng: &mut fastrand::Rng| {
                rng.choice(0..texts.len() as u32).filter(|_| rng.f64() > null_share)
            };
            let rows: UInt32Array = (0..rng.usize(..80)).map(|_| row(rng)).collect();
            let gathered = gather(&texts, &rows).unwrap();
            gathered.to_data().validate_full().unwrap();
            let plain: StringArray =
                rows.iter().map(|row| texts.iter().nth(row? as usize)?).collect();
            assert_eq!(gathered.as_string(), &plain, "seed {seed}");
        }
    }
}
