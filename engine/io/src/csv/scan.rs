//! Finds the bytes that give CSV its structure, 64 at a time.
//!
//! Most fields are so short that a search for the end of each would cost more than the field.

const CHUNK: usize = 64;

/// Multiplying by this moves the lowest bit of each of eight bytes into the highest byte.
const GATHER_BITS: u64 = 0x0102_0408_1020_4080;

/// The positions of some bytes in a text, in order.
pub(super) struct Positions<'a, const N: usize> {
    bytes: &'a [u8],
    wanted: [u8; N],
    /// Where the current chunk starts.
    base: usize,
    /// A bit for each of its positions that is yet to be given.
    found: u64,
}

impl<'a, const N: usize> Positions<'a, N> {
    #[inline(always)]
    pub fn new(bytes: &'a [u8], from: usize, wanted: [u8; N]) -> Self {
        Self { bytes, wanted, base: from, found: matches(&bytes[from..], wanted) }
    }
}

impl<const N: usize> Iterator for Positions<'_, N> {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        while self.found == 0 {
            self.base += CHUNK;
            self.found = matches(self.bytes.get(self.base..)?, self.wanted);
        }
        let position = self.base + self.found.trailing_zeros() as usize;
        self.found &= self.found - 1;
        Some(position)
    }
}

#[inline(always)]
fn matches<const N: usize>(bytes: &[u8], wanted: [u8; N]) -> u64 {
    let Some(chunk) = bytes.first_chunk::<CHUNK>() else { return matches_at_end(bytes, wanted) };
    // The compiler compares 16 bytes at once here.
    let mut flags = [0; CHUNK];
    for (flag, byte) in flags.iter_mut().zip(chunk) {
        *flag = u8::from(wanted.iter().fold(false, |is_found, other| is_found | (byte == other)));
    }
    let mut found = 0;
    for (at, eight) in flags.as_chunks::<8>().0.iter().enumerate() {
        found |= (u64::from_le_bytes(*eight).wrapping_mul(GATHER_BITS) >> 56) << (8 * at);
    }
    found
}

#[cold]
fn matches_at_end<const N: usize>(bytes: &[u8], wanted: [u8; N]) -> u64 {
    bytes.iter().rfold(0, |found, byte| found << 1 | u64::from(wanted.contains(byte)))
}
