//! Summaries of a sliding window, in constant time a row.
//!
//! Subtracting the value that leaves would keep the rounding error of a large one, and a NaN,
//! forever. So the window is two stacks: the older rows hold the summary of themselves and all
//! later ones in that stack, and the newer rows share one. Summaries are only ever merged.

use arrow::array::{Array, Float64Array};

use crate::aggregate::Moments;

/// What is computed of a window. All skip nulls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Rolled {
    /// The sum.
    Sum,
    /// The arithmetic mean.
    Mean,
    /// The smallest value. NaN only if all are.
    Min,
    /// The largest value. NaN only if all are.
    Max,
    /// The sample standard deviation.
    Std,
}

/// The result for each row, whose window starts at the row that `starts` gives and ends with
/// itself. Starts never move back. A window with fewer than `min_count` values gives null.
pub fn rolling(
    values: &Float64Array,
    starts: impl Iterator<Item = usize>,
    min_count: usize,
    function: Rolled,
) -> Float64Array {
    let sum = |(_, a), (_, b)| a + b;
    let same = std::convert::identity;
    let window = Window { values, min_count: min_count.max(1) };
    match function {
        Rolled::Sum => window.slide(starts, same, sum, |(_, sum)| Some(sum)),
        Rolled::Mean => window.slide(starts, same, sum, |(n, sum)| Some(sum / n as f64)),
        Rolled::Min => window.slide(starts, same, |a, b| a.1.min(b.1), |(_, min)| Some(min)),
        Rolled::Max => window.slide(starts, same, |a, b| a.1.max(b.1), |(_, max)| Some(max)),
        Rolled::Std => {
            let one = |value| {
                let mut moments = Moments::default();
                moments.add(value, 1.0);
                moments
            };
            let merge = |(n, mut a): (usize, Moments), (m, b): (usize, Moments)| {
                a.merge(n as f64, &b, m as f64);
                a
            };
            let std = |(n, m): (usize, Moments)| (n > 1).then(|| m.squares / (n - 1) as f64);
            window.slide(starts, one, merge, |summary| std(summary).map(f64::sqrt))
        }
    }
}

struct Window<'a> {
    values: &'a Float64Array,
    min_count: usize,
}

impl Window<'_> {
    /// A summary goes with the number of its values.
    fn slide<S: Copy>(
        &self,
        starts: impl Iterator<Item = usize>,
        one: impl Fn(f64) -> S,
        merge: impl Fn((usize, S), (usize, S)) -> S,
        finish: impl Fn((usize, S)) -> Option<f64>,
    ) -> Float64Array {
        let of_row = |row| self.values.is_valid(row).then(|| (1, one(self.values.value(row))));
        let both = |a: Option<(usize, S)>, b: Option<(usize, S)>| match (a, b) {
            (Some(a), Some(b)) => Some((a.0 + b.0, merge(a, b))),
            _ => a.or(b),
        };
        // `older[i]` covers the last `i + 1` rows before `border`, and `newer` those from it on.
        let (mut older, mut newer, mut border) = (Vec::new(), None, 0);
        let results = starts.enumerate().map(|(row, start)| {
            newer = both(newer, of_row(row));
            if start > border {
                older.clear();
                for row in (start..=row).rev() {
                    older.push(both(of_row(row), older.last().copied().flatten()));
                }
                (newer, border) = (None, row + 1);
            }
            let before_border = (border - start).checked_sub(1).and_then(|at| older[at]);
            both(before_border, newer).filter(|(n, _)| *n >= self.min_count).and_then(&finish)
        });
        results.collect()
    }
}
