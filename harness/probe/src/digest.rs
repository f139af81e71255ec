//! A fingerprint of a table that ignores the order of its rows.
//!
//! Each row's exact values are hashed, and the hashes are added up. Floats
//! cannot be hashed, since a parallel sum may round differently, so each float
//! column is summed instead. A value is weighted by its row's hash, which ties
//! it to its key: two groups that swap their results change the sum.
//!
//! Digests are compared between builds that are years apart, so the hash is
//! part of the protocol and must never change within a version of it.

use std::fmt;

/// Float columns agree if they differ by less than this share of their
/// magnitude: far above the rounding of a reordered sum, far below a mistake.
const FLOAT_TOLERANCE: f64 = 1e-9;

/// One cell of a row.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value<'a> {
    /// A missing value.
    Null,
    /// An integer of any width.
    Int(i128),
    /// A float, which is compared with a tolerance.
    Float(f64),
    /// Text or other bytes.
    Bytes(&'a [u8]),
}

/// An order-free fingerprint of an input or an answer.
///
/// Where order matters, make the position a column of the row.
#[derive(Clone, Debug, Default)]
pub struct Digest {
    rows: u64,
    hash: u64,
    /// By column, up to the last that held a finite float.
    floats: Vec<FloatSum>,
}

#[derive(Clone, Copy, Debug, Default)]
struct FloatSum {
    sum: f64,
    magnitude: f64,
}

impl Digest {
    /// The digest of no rows.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds one row.
    pub fn add_row(&mut self, row: &[Value<'_>]) {
        let hash = avalanche(row.iter().fold(0, absorb_value));
        self.rows += 1;
        self.hash = self.hash.wrapping_add(hash);
        // From 0.5 to 1, so that every row counts and no product overflows.
        let weight = 0.5 + (hash >> 12) as f64 / (1_u64 << 53) as f64;
        for (column, value) in row.iter().enumerate() {
            if let Value::Float(float) = value
                && float.is_finite()
            {
                if self.floats.len() <= column {
                    self.floats.resize(column + 1, FloatSum::default());
                }
                self.floats[column].sum += weight * float;
                self.floats[column].magnitude += weight * float.abs();
            }
        }
    }

    /// How many rows were added.
    pub fn rows(&self) -> u64 {
        self.rows
    }

    /// Whether both hold the same rows, with floats agreeing to nine digits of
    /// their column's total.
    pub fn agrees_with(&self, other: &Self) -> bool {
        let close = |(a, b): (&FloatSum, &FloatSum)| {
            let magnitude = a.magnitude.max(b.magnitude);
            // Sums that overflowed say nothing.
            magnitude.is_infinite()
                || ((a.sum - b.sum).abs() <= FLOAT_TOLERANCE * magnitude
                    && (a.magnitude - b.magnitude).abs() <= FLOAT_TOLERANCE * magnitude)
        };
        (self.rows, self.hash, self.floats.len()) == (other.rows, other.hash, other.floats.len())
            && self.floats.iter().zip(&other.floats).all(close)
    }

    /// A short text that digests share if they agree, but for a rare float on the edge of rounding.
    #[doc(hidden)]
    pub fn fingerprint(&self) -> String {
        let rounded = self.floats.iter().map(|column| {
            let balance = (column.sum / column.magnitude * 1e4).round() as i64;
            format!("{:.4e}/{balance}", column.magnitude)
        });
        let hash = rounded
            .fold(self.hash, |hash, text| absorb_value(hash, &Value::Bytes(text.as_bytes())));
        format!("{} rows, {hash:016x}", self.rows)
    }

    /// Reads what `Display` wrote.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let mut fields = text.split(',');
        let rows = fields.next()?.parse().ok()?;
        let hash = u64::from_str_radix(fields.next()?, 16).ok()?;
        let floats = fields.map(|field| {
            let (sum, magnitude) = field.split_once('/')?;
            Some(FloatSum { sum: sum.parse().ok()?, magnitude: magnitude.parse().ok()? })
        });
        let floats = floats.collect::<Option<_>>()?;
        Some(Self { rows, hash, floats })
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{},{:x}", self.rows, self.hash)?;
        (self.floats.iter()).try_for_each(|c| write!(f, ",{:e}/{:e}", c.sum, c.magnitude))
    }
}

fn absorb_value(state: u64, value: &Value<'_>) -> u64 {
    match *value {
        Value::Null => absorb(state, 1),
        Value::Int(int) => absorb(absorb(absorb(state, 2), int as u64), (int >> 64) as u64),
        Value::Float(float) if float.is_finite() => absorb(state, 3),
        Value::Float(float) if float.is_nan() => absorb(state, 4),
        Value::Float(infinity) => absorb(state, if infinity > 0.0 { 5 } else { 6 }),
        Value::Bytes(bytes) => {
            let start = absorb(absorb(state, 7), bytes.len() as u64);
            bytes.chunks(8).fold(start, |state, chunk| {
                let word = chunk.iter().fold(0, |word, &b| word << 8 | u64::from(b));
                absorb(state, word)
            })
        }
    }
}

fn absorb(state: u64, word: u64) -> u64 {
    let mixed = (state ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    mixed ^ (mixed >> 29)
}

/// SplitMix64's finaliser, so that sums of similar rows do not cancel.
fn avalanche(mut hash: u64) -> u64 {
    hash = (hash ^ (hash >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    hash = (hash ^ (hash >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    hash ^ (hash >> 31)
}

#[cfg(test)]
mod tests {
    use super::Value::{Bytes, Float, Int, Null};
    use super::*;

    fn of(rows: &[&[Value<'_>]]) -> Digest {
        let mut digest = Digest::new();
        rows.iter().for_each(|row| digest.add_row(row));
        digest
    }

    #[test]
    fn row_order_and_rounding_do_not_matter() {
        let a = of(&[&[Int(1), Float(0.1 + 0.2)], &[Int(2), Float(5.0)]]);
        let b = of(&[&[Int(2), Float(5.0)], &[Int(1), Float(0.3)]]);
        assert!(a.agrees_with(&b));
    }

    #[test]
    fn floats_are_tied_to_their_keys() {
        let a = of(&[&[Int(1), Float(1.0)], &[Int(2), Float(2.0)]]);
        let b = of(&[&[Int(1), Float(2.0)], &[Int(2), Float(1.0)]]);
        assert!(!a.agrees_with(&b));
    }

    #[test]
    fn different_tables_differ() {
        let tables = [
            of(&[]),
            of(&[&[Null]]),
            of(&[&[Int(0)]]),
            of(&[&[Int(0)], &[Int(0)]]),
            of(&[&[Int(1), Int(2)], &[Int(3), Int(4)]]),
            of(&[&[Int(1), Int(4)], &[Int(3), Int(2)]]),
            of(&[&[Float(0.0)]]),
            of(&[&[Float(1.0)]]),
            of(&[&[Float(1.000_001)]]),
            of(&[&[Float(f64::NAN)]]),
            of(&[&[Float(f64::INFINITY)]]),
            of(&[&[Float(f64::NEG_INFINITY)]]),
            of(&[&[Bytes(b"")]]),
            of(&[&[Bytes(b"ab"), Bytes(b"c")]]),
            of(&[&[Bytes(b"a"), Bytes(b"bc")]]),
        ];
        for (i, a) in tables.iter().enumerate() {
            for (j, b) in tables.iter().enumerate() {
                assert_eq!(a.agrees_with(b), i == j, "{i} against {j}");
            }
        }
    }

    #[test]
    fn the_hash_is_the_one_that_older_builds_use() {
        let digest = of(&[&[Int(-7), Bytes(b"more than eight"), Null, Float(2.5)]]);
        assert_eq!(
            digest.to_string(),
            "1,e71d224cd03020f9,0e0/0e0,0e0/0e0,0e0/0e0,2.378485374156512e0/2.378485374156512e0"
        );
        assert!(Digest::parse(&digest.to_string()).is_some_and(|d| d.agrees_with(&digest)));
    }
}
