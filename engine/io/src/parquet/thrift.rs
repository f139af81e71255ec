//! Hides the private fields of a footer, whose numbers the format has since given to others.
//!
//! Dremio, for one, put a list into field 15 of a column's metadata, which is now the length of a
//! Bloom filter. Thrift skips a field of an unexpected type, but the `parquet` crate goes by the
//! number alone. So this walks the compact protocol, and gives such a field an unknown number.

const I32: u8 = 5;
const I64: u8 = 6;
const STRUCT: u8 = 12;

/// The fields that lead from the footer through a row group and a chunk to a column's metadata.
const COLUMN_METADATA: [u64; 3] = [4, 1, 3];

/// The fields that the format added to it late, with their types.
const LATE_FIELDS: [(u64, u8); 4] = [(14, I64), (15, I32), (16, STRUCT), (17, STRUCT)];

/// A footer's own values nest about ten deep.
const MAX_DEPTH: usize = 64;

/// `None` if it is no Thrift struct.
pub(super) fn without_private_fields(footer: &[u8]) -> Option<Vec<u8>> {
    let mut walk = Walk { bytes: footer.to_vec(), at: 0, path: Vec::new() };
    walk.skip(STRUCT, 0)?;
    Some(walk.bytes)
}

struct Walk {
    bytes: Vec<u8>,
    at: usize,
    /// The numbers of the fields that it is inside.
    path: Vec<u64>,
}

impl Walk {
    fn byte(&mut self) -> Option<u8> {
        let byte = *self.bytes.get(self.at)?;
        self.at += 1;
        Some(byte)
    }

    fn varint(&mut self) -> Option<u64> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(value);
            }
        }
        None
    }

    fn skip_bytes(&mut self, count: u64) -> Option<()> {
        let end = self.at.checked_add(count.try_into().ok()?)?;
        (end <= self.bytes.len()).then(|| self.at = end)
    }

    fn skip(&mut self, kind: u8, depth: usize) -> Option<()> {
        match kind {
            _ if depth > MAX_DEPTH => None,
            // Booleans in a list, and bytes.
            1..=3 => self.skip_bytes(1),
            // Integers.
            4..=6 => self.varint().map(drop),
            // Doubles.
            7 => self.skip_bytes(8),
            // Strings.
            8 => self.varint().and_then(|len| self.skip_bytes(len)),
            // Lists and sets.
            9 | 10 => {
                let header = self.byte()?;
                let len = if header >> 4 == 15 { self.varint()? } else { u64::from(header >> 4) };
                (0..len).try_for_each(|_| self.skip(header & 15, depth + 1))
            }
            STRUCT => self.skip_fields(depth),
            _ => None,
        }
    }

    /// A field's header has its type, and by how much its number exceeds the one before.
    fn skip_fields(&mut self, depth: usize) -> Option<()> {
        let mut number = 0_u64;
        while let header @ 1.. = self.byte()? {
            let (step, kind) = (header >> 4, header & 15);
            number = if step == 0 { self.varint()? >> 1 } else { number + u64::from(step) };
            let is_private = LATE_FIELDS.iter().any(|&(late, own)| late == number && own != kind);
            if is_private && step != 0 && self.path == COLUMN_METADATA {
                self.bytes[self.at - 1] = 0xf0 | kind;
            }
            // The type of a boolean field is its value.
            if kind > 2 {
                self.path.push(number);
                self.skip(kind, depth + 1)?;
                self.path.pop();
            }
        }
        Some(())
    }
}
