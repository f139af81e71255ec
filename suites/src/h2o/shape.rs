//! The settings of the generated table.

use std::ops::RangeInclusive;

/// Keys are 32-bit integers, and the whole table is held in memory.
const MAX_ROWS: u64 = 1_900_000_000;

/// The size and kind of a generated table. Equal shapes give equal tables.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    /// The number of rows.
    pub rows: usize,
    /// `id1`, `id2`, `id4` and `id5` have `k` distinct values. `id3` and `id6` have `rows / k`.
    pub k: usize,
    /// This share of each key column's distinct values is null, and of each value column's rows.
    pub null_percent: u8,
    /// Whether the rows are sorted by `id1` to `id6`.
    pub sorted: bool,
    /// Whether integer keys are spread over 64 bits, and text keys are plain strings.
    pub sparse: bool,
    /// How the rows of the group-by table are shared among each column's keys.
    pub skew: Skew,
    /// Seeds the random numbers.
    pub seed: u64,
}

/// How often each key occurs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Skew {
    /// All about equally often.
    None,
    /// One has half of the rows.
    Half,
    /// The n-th about 1 / n times as often as the first.
    Zipf,
}

impl Default for Shape {
    fn default() -> Self {
        Self {
            rows: 1_000_000,
            k: 100,
            null_percent: 0,
            sorted: false,
            sparse: false,
            skew: Skew::None,
            seed: 1,
        }
    }
}

/// A setting that cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{name} must be {allowed}, not `{value}`")]
pub struct ShapeError {
    name: &'static str,
    value: String,
    allowed: String,
}

impl Shape {
    /// The default, changed by the `H2O_*` variables.
    pub fn from_env() -> Result<Self, ShapeError> {
        Self::from_settings(|name| Some(std::env::var_os(name)?.to_string_lossy().into_owned()))
    }

    fn from_settings(setting: impl Fn(&str) -> Option<String>) -> Result<Self, ShapeError> {
        let number = |name, default: u64, range: RangeInclusive<u64>| match setting(name) {
            Some(value) if !value.is_empty() => {
                whole_number(&value).filter(|number| range.contains(number)).ok_or_else(|| {
                    let allowed =
                        format!("a whole number from {} to {}", range.start(), range.end());
                    ShapeError { name, value, allowed }
                })
            }
            _ => Ok(default),
        };
        // The position among `words`, of which the first is the default.
        let word = |name, words: &[&str]| match setting(name) {
            Some(value) if !value.is_empty() => (words.iter().position(|word| *word == value))
                .ok_or(ShapeError { name, value, allowed: format!("one of {}", words.join(", ")) }),
            _ => Ok(0),
        };
        let default = Self::default();
        Ok(Self {
            rows: number("H2O_ROWS", default.rows as u64, 1..=MAX_ROWS)? as usize,
            k: number("H2O_K", default.k as u64, 1..=MAX_ROWS)? as usize,
            null_percent: number("H2O_NULLS", default.null_percent.into(), 0..=100)? as u8,
            sorted: number("H2O_SORTED", default.sorted.into(), 0..=1)? == 1,
            sparse: word("H2O_KEYS", &["dense", "sparse"])? == 1,
            skew: [Skew::None, Skew::Half, Skew::Zipf]
                [word("H2O_SKEW", &["none", "half", "zipf"])?],
            seed: number("H2O_SEED", default.seed, 0..=u32::MAX.into())?,
        })
    }
}

/// Takes `1e7` as well as `10000000`.
fn whole_number(text: &str) -> Option<u64> {
    let number: f64 = text.trim().parse().ok()?;
    (number >= 0.0 && number.fract() == 0.0).then_some(number as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shape_with(name: &str, value: &str) -> Result<Shape, ShapeError> {
        Shape::from_settings(|asked| (asked == name).then(|| value.to_owned()))
    }

    #[test]
    fn one_setting_changes_one_field() {
        let default = Shape::default;
        for (name, value, shape) in [
            ("H2O_ROWS", "1e7", Shape { rows: 10_000_000, ..default() }),
            ("H2O_ROWS", "", default()),
            ("H2O_K", "2", Shape { k: 2, ..default() }),
            ("H2O_NULLS", "5", Shape { null_percent: 5, ..default() }),
            ("H2O_SORTED", "1", Shape { sorted: true, ..default() }),
            ("H2O_KEYS", "sparse", Shape { sparse: true, ..default() }),
            ("H2O_SKEW", "zipf", Shape { skew: Skew::Zipf, ..default() }),
            ("H2O_SEED", "9", Shape { seed: 9, ..default() }),
        ] {
            assert_eq!(shape_with(name, value).unwrap(), shape);
        }
    }

    #[test]
    fn a_bad_setting_is_named_with_its_range() {
        for value in ["0", "-5", "1.5", "many", "1e30", "NaN", "inf"] {
            assert_eq!(
                shape_with("H2O_ROWS", value).unwrap_err().to_string(),
                format!("H2O_ROWS must be a whole number from 1 to 1900000000, not `{value}`")
            );
        }
    }
}
