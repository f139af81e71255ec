//! Parquet's hybrid of run lengths and packed bits, which holds dictionary codes and nulls.
//!
//! ```text
//! header, as a varint      even: half of it is a length, and one value follows
//!                          odd:  half of it counts groups of eight values, which follow as bits
//! ```

/// Some of the values of a page.
#[derive(Clone, Copy)]
pub(super) struct Wanted<'a> {
    pub count: u32,
    /// Ascending, and counted from `first`. None for all.
    pub rows: Option<&'a [u32]>,
    pub first: u32,
}

/// Adds the wanted values to `out`. None if the bytes are damaged.
pub(super) fn decode(
    mut bytes: &[u8],
    width: u32,
    wanted: Wanted,
    out: &mut Vec<u32>,
) -> Option<()> {
    let Wanted { count, mut rows, first } = wanted;
    let (mut start, end, bits) =
        (first, first.checked_add(count)?, Some(width as usize).filter(|&it| it <= 32)?);
    let mut all = Vec::new();
    while start < end && rows.is_none_or(|rows| !rows.is_empty()) {
        let header = varint(&mut bytes)?;
        let (is_packed, half) = (header & 1 == 1, (header >> 1) as usize);
        let len = (if is_packed { 8 * half } else { half }).min((end - start) as usize);
        let own = rows.as_mut().map(|rows| {
            let within =
                rows[..len.min(rows.len())].partition_point(|&row| row < start + len as u32);
            rows.split_off(..within).unwrap_or_default()
        });
        let stored = if is_packed { half * bits } else { bits.div_ceil(8) };
        if bytes.len() < if is_packed { (len * bits).div_ceil(8) } else { stored } {
            return None;
        }
        match own {
            _ if !is_packed => {
                out.resize(out.len() + own.map_or(len, <[u32]>::len), value_at(bytes, bits, 0));
            }
            Some(own) if own.len() < len / 2 => {
                out.extend(own.iter().map(|&row| value_at(bytes, bits, (row - start) as usize)));
            }
            Some(own) if own.len() < len => {
                all.clear();
                unpack(bytes, bits, len, &mut all);
                out.extend(own.iter().map(|&row| all[(row - start) as usize]));
            }
            _ => unpack(bytes, bits, len, out),
        }
        bytes = bytes.get(stored..).unwrap_or_default();
        start += len as u32;
    }
    Some(())
}

/// Whether the first `count` values are all 1, in one run.
pub(super) fn is_all_ones(mut bytes: &[u8], count: u32) -> bool {
    varint(&mut bytes).is_some_and(|it| it & 1 == 0 && it >> 1 >= count)
        && bytes.first() == Some(&1)
}

fn varint(bytes: &mut &[u8]) -> Option<u32> {
    let mut value = 0;
    for shift in (0..32).step_by(7) {
        let byte = *bytes.split_off_first()?;
        value |= u32::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}

#[inline(always)]
fn value_at(bytes: &[u8], bits: usize, at: usize) -> u32 {
    let start = at * bits / 8;
    let word = match bytes.get(start..start + 8) {
        Some(word) => u64::from_le_bytes(word.try_into().expect("it has eight bytes")),
        None => last_word(bytes, start),
    };
    (word >> (at * bits % 8) & ((1 << bits) - 1)) as u32
}

#[cold]
fn last_word(bytes: &[u8], start: usize) -> u64 {
    let rest = bytes.get(start..).unwrap_or_default();
    rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
}

fn unpack(bytes: &[u8], bits: usize, len: usize, out: &mut Vec<u32>) {
    /// With a constant width, a group's shifts are constants and its bounds are checked once.
    fn groups<const BITS: usize>(bytes: &[u8], out: &mut [[u32; 8]]) {
        for (group, values) in out.iter_mut().enumerate() {
            let own = &bytes[group * BITS..][..BITS + 8];
            *values = std::array::from_fn(|at| value_at(own, BITS, at));
        }
    }
    let (before, whole) = (out.len(), (len / 8).min(bytes.len().saturating_sub(8) / bits.max(1)));
    out.resize(before + 8 * whole, 0);
    let room = out[before..].as_chunks_mut().0;
    macro_rules! by_width {
        ($($bits:literal)*) => {
            match bits {
                $($bits => groups::<$bits>(bytes, room),)*
                _ => room.as_flattened_mut().iter_mut().enumerate().for_each(|(at, it)| *it = value_at(bytes, bits, at)),
            }
        };
    }
    by_width!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18);
    out.extend((8 * whole..len).map(|at| value_at(bytes, bits, at)));
}
