//! Random columns, for holding each fast path to a plain one.

use arrow::array::{Array, StringArray};
use fastrand::Rng;

/// A slice of an array with nulls, and with lengths on both sides of each fast path's limit.
pub fn random_texts(rng: &mut Rng) -> StringArray {
    let (longest, null_share) = (rng.usize(..24), rng.f64() - 0.5);
    let text = |rng: &mut Rng| -> String {
        (0..rng.usize(..=longest)).map(|_| ['a', 'b', '\0', 'é'][rng.usize(..4)]).collect()
    };
    let whole: StringArray =
        (0..rng.usize(..60)).map(|_| (rng.f64() > null_share).then(|| text(rng))).collect();
    let start = rng.usize(..=whole.len());
    whole.slice(start, rng.usize(..=whole.len() - start))
}
