//! Reads the short numbers that fill most files, eight digits at a time and with few branches.
//!
//! These functions give `None` for whatever is not plainly theirs, which is then read in full.

use super::records::Field;

const ONES: u64 = u64::MAX / 255;
const POWERS_OF_TEN: [u32; 9] =
    [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];

/// Eight bytes from `start` on, the first one lowest, with each digit as its value.
#[inline(always)]
fn word_at(text: &[u8], start: usize) -> Option<u64> {
    Some(u64::from_le_bytes(*text.get(start..)?.first_chunk()?) ^ (ONES * u64::from(b'0')))
}

/// How many of its bytes are digits, before the first that is none.
#[inline(always)]
fn digit_count(word: u64) -> usize {
    let above_nine = (word | word.wrapping_add(ONES * 6)) & (ONES * 0xf0);
    above_nine.trailing_zeros() as usize / 8
}

/// The number that its first `len` bytes spell, for 1 to 8 digits.
#[inline(always)]
fn value(word: u64, len: usize) -> u64 {
    let digits = word << (64 - 8 * len);
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    fours.wrapping_mul(10_000 << 32 | 1) >> 32
}

/// Whether the field is negative, and where its digits start.
#[inline(always)]
fn sign(text: &[u8], field: Field) -> (bool, usize) {
    let is_negative = text.get(field.start) == Some(&b'-');
    (is_negative, field.start + usize::from(is_negative))
}

#[inline(always)]
fn has_leading_zero(word: u64, len: usize) -> bool {
    (word as u8 == 0) & (len > 1)
}

/// `head` followed by the 1 to 8 digits from `start` to `end`.
#[inline(always)]
fn extended(head: u64, text: &[u8], start: usize, end: usize) -> Option<(u64, u32)> {
    let (word, len) = (word_at(text, start)?, end.wrapping_sub(start));
    if len.wrapping_sub(1) >= digit_count(word) {
        return None;
    }
    let power = POWERS_OF_TEN[len];
    Some((head * u64::from(power) + value(word, len), power))
}

/// An integer of up to 16 digits.
#[inline(always)]
pub(super) fn integer(text: &[u8], field: Field) -> Option<i64> {
    let (is_negative, start) = sign(text, field);
    let (word, len) = (word_at(text, start)?, field.end.wrapping_sub(start));
    if has_leading_zero(word, len) {
        return None;
    }
    let magnitude = match digit_count(word) {
        count if len.wrapping_sub(1) < count => value(word, len),
        8 => extended(value(word, 8), text, start + 8, field.end)?.0,
        _ => return None,
    } as i64;
    Some(if is_negative { -magnitude } else { magnitude })
}

/// A number of up to 7 digits before `point` and 8 after. Its digits and the power of ten are
/// both exact as floats, so their quotient is the nearest float.
#[inline(always)]
pub(super) fn float(text: &[u8], field: Field, point: u8) -> Option<f64> {
    let (is_negative, start) = sign(text, field);
    let word = word_at(text, start)?;
    let len = digit_count(word);
    if !(1..8).contains(&len) || has_leading_zero(word, len) {
        return None;
    }
    let (digits, power) = match start + len {
        end if end == field.end => (value(word, len), 1),
        end if text[end] == point => extended(value(word, len), text, end + 1, field.end)?,
        _ => return None,
    };
    let magnitude = digits as i64 as f64 / f64::from(power);
    Some(if is_negative { -magnitude } else { magnitude })
}
