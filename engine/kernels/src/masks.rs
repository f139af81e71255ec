//! Masks of the rows that pass a test.

use arrow::array::UInt32Array;
use arrow::buffer::{BooleanBuffer, Buffer};

/// Whether each value passes.
#[inline]
pub fn bits_of<T: Copy>(values: &[T], passes: impl Fn(T) -> bool) -> BooleanBuffer {
    /// Moves the lowest bit of each of a word's bytes into its highest byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let byte_of = |values: &[T]| {
        let mut flags = [0; 8];
        flags.iter_mut().zip(values).for_each(|(flag, &value)| *flag = u8::from(passes(value)));
        (u64::from_le_bytes(flags).wrapping_mul(GATHER) >> 56) as u8
    };
    let (whole, rest) = values.as_chunks::<8>();
    let mut bytes = Vec::with_capacity(whole.len() + 1);
    bytes.extend(whole.iter().map(|values| byte_of(values)));
    bytes.push(byte_of(rest));
    BooleanBuffer::new(Buffer::from_vec(bytes), 0, values.len())
}

/// The rows whose bits are set.
pub fn positions_of(mask: &BooleanBuffer) -> UInt32Array {
    let mut positions = Vec::with_capacity(mask.count_set_bits());
    for (mut word, first) in mask.bit_chunks().iter_padded().zip((0_u32..).step_by(64)) {
        if word == u64::MAX {
            positions.extend(first..first + 64);
            continue;
        }
        positions.extend((0..word.count_ones()).map(|_| {
            let position = first + word.trailing_zeros();
            word &= word - 1;
            position
        }));
    }
    positions.into()
}
