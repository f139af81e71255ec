//! Strings to and from Arrow's views, in which a short value is one 128-bit number.
//!
//! Arrow's casts copy each value with a call to `memcpy`. For the common layout, these move a
//! fixed number of bytes and mask the rest, which is several times as fast on short keys.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayData, ArrayRef, AsArray, BinaryViewArray, BinaryViewBuilder, MAX_INLINE_VIEW_LEN,
    StringArray, make_array, make_view,
};
use arrow::buffer::{MutableBuffer, OffsetBuffer};
use arrow::datatypes::DataType;
use arrow::error::ArrowError;

use crate::gather::copy_exactly;
use crate::prefetch::{prefetch_after, stream_with};
use crate::types::{cast, is_text, plain_type};

const SIGN: u8 = 0x80;

const INLINE: usize = MAX_INLINE_VIEW_LEN as usize;

/// For each length, the bits of that many bytes within a view.
const MASKS: [u128; 16] = {
    let (mut masks, mut len) = ([0; 16], 0);
    while len <= INLINE {
        masks[len] = ((1 << (8 * len)) - 1) << 32;
        len += 1;
    }
    masks
};

/// Strings, bytes or decimals, of any layout, as views that are in the order of the values.
pub(crate) fn to_views(array: &dyn Array) -> Result<BinaryViewArray, ArrowError> {
    Ok(match array.as_string_opt() {
        Some(texts) => views_of(texts),
        None if plain_type(array.data_type()).is_decimal() => {
            decimal_views(&cast(array, plain_type(array.data_type()))?)
        }
        None if is_text(array.data_type()) => {
            cast(array, &DataType::Utf8View)?.as_string_view().clone().to_binary_view()
        }
        None => cast(array, &DataType::BinaryView)?.as_binary_view().clone(),
    })
}

/// Each has its highest byte first, and its sign flipped.
fn decimal_views(decimals: &dyn Array) -> BinaryViewArray {
    let (data, width) = (decimals.to_data(), decimals.data_type().primitive_width().unwrap_or(0));
    let stored = data.buffers()[0][data.offset() * width..].chunks_exact(width).take(data.len());
    let (mut views, mut bytes) = (BinaryViewBuilder::with_capacity(data.len()), vec![0; width]);
    for (row, stored) in stored.enumerate() {
        bytes.copy_from_slice(stored);
        bytes.reverse();
        bytes[0] ^= SIGN;
        views.append_option(data.is_valid(row).then_some(&bytes));
    }
    views.finish()
}

fn decimals_of(views: &BinaryViewArray, to: &DataType) -> Result<ArrayRef, ArrowError> {
    let width = to.primitive_width().unwrap_or(0);
    let mut stored = MutableBuffer::from_len_zeroed(views.len() * width);
    for (stored, bytes) in stored.chunks_exact_mut(width).zip(views) {
        if let Some(bytes) = bytes {
            stored.copy_from_slice(bytes);
            stored[0] ^= SIGN;
            stored.reverse();
        }
    }
    let data = ArrayData::builder(to.clone()).len(views.len()).add_buffer(stored.into());
    Ok(make_array(data.nulls(views.nulls().cloned()).build()?))
}

fn views_of(texts: &StringArray) -> BinaryViewArray {
    let (offsets, bytes) = (texts.value_offsets(), texts.value_data());
    let view = move |(&start, &end): (&i32, &i32)| {
        let (start, len) = (start as u32 as usize, (end - start) as u32 as usize);
        prefetch_after(bytes.as_ptr().wrapping_add(start));
        if start + 16 > bytes.len() {
            return make_view(&bytes[start..start + len], 0, start as u32);
        }
        let block = u128::from_le_bytes(bytes[start..start + 16].try_into().expect("16 bytes"));
        if len > INLINE {
            return (start as u128) << 96 | u128::from(block as u32) << 32 | len as u128;
        }
        (block << 32) & MASKS[len] | len as u128
    };
    let spans = || offsets.iter().zip(&offsets[1..]);
    let mut has_long = false;
    stream_with(
        offsets,
        &offsets[1..],
        #[inline(always)]
        |starts, ends| {
            has_long |= starts
                .iter()
                .zip(ends)
                .fold(false, |any, (start, end)| any | (end - start > INLINE as i32));
        },
    );
    let has_room = offsets[texts.len()] as usize + 16 <= bytes.len();
    let short_view = |(&start, &end): (&i32, &i32)| {
        prefetch_after(bytes.as_ptr().wrapping_add(start as u32 as usize));
        // SAFETY: offsets rise, and there are 16 bytes after the last.
        let block = unsafe {
            bytes.as_ptr().add(start as u32 as usize).cast::<[u64; 2]>().read_unaligned()
        };
        let (len, [low, high]) = ((end - start) as usize % MASKS.len(), block.map(u64::from_le));
        (u128::from(low << 32) | u128::from(low >> 32 | high << 32) << 64) & MASKS[len]
            | len as u128
    };
    let views: Vec<_> = if has_room && !has_long {
        spans().map(short_view).collect()
    } else {
        spans().map(view).collect()
    };
    let buffers = Arc::from_iter(has_long.then(|| texts.values().clone()));
    // SAFETY: a short view is its length and then its bytes, padded with zeros. A long one is its
    // length, its first four bytes, and its start in the only buffer. Each row of the nulls has one.
    unsafe { BinaryViewArray::new_unchecked(views.into(), buffers, texts.nulls().cloned()) }
}

/// Undoes [`to_views`].
pub(crate) fn from_views(views: BinaryViewArray, to: &DataType) -> Result<ArrayRef, ArrowError> {
    let plain = match plain_type(to) {
        DataType::Utf8 => Arc::new(strings_of(&views)?),
        plain if is_text(plain) => cast(&views.to_string_view()?, plain)?,
        plain if plain.is_decimal() => decimals_of(&views, plain)?,
        plain => cast(&views, plain)?,
    };
    cast(&plain, to)
}

fn strings_of(views: &BinaryViewArray) -> Result<StringArray, ArrowError> {
    let total: usize = views.lengths().map(|len| len as usize).sum();
    i32::try_from(total).map_err(|_| ArrowError::OffsetOverflowError(total))?;
    let (mut bytes, mut ends, mut at) = (vec![0; total + INLINE], vec![0; views.len() + 1], 0);
    for (row, (&view, end)) in views.views().iter().zip(&mut ends[1..]).enumerate() {
        let len = view as u32 as usize;
        if len <= INLINE {
            bytes[at..at + INLINE].copy_from_slice(&view.to_le_bytes()[4..]);
        } else {
            copy_exactly(views.value(row), &mut bytes[at..]);
        }
        at += len;
        *end = at as i32;
    }
    bytes.truncate(total);
    StringArray::try_new(OffsetBuffer::new(ends.into()), bytes.into(), views.nulls().cloned())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::random_texts;

    #[test]
    fn both_ways_agree_with_arrows_casts() {
        for seed in 0..500 {
            let texts = random_texts(&mut fastrand::Rng::with_seed(seed));
            let views = to_views(&texts).unwrap();
            views.to_data().validate_full().unwrap();
            let plain = cast(&texts, &DataType::BinaryView).unwrap();
            assert!(views.iter().eq(plain.as_binary_view()), "seed {seed}");
            assert_eq!(
                from_views(views, &DataType::Utf8).unwrap().as_string(),
                &texts,
                "seed {seed}"
            );
        }
    }
}
