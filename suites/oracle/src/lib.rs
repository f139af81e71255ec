//! Checks the answers of Shardframe against polars.
//!
//! It is a package of its own because polars takes minutes to build, and a dev-dependency cannot
//! be optional. Values cross one by one, so neither side's conversion code is trusted.

mod columns;
mod value;

use polars::prelude::{self as pl, ChunkCompareEq, IntoLazy};
use shardframe::Table;
use shardframe::arrow::array::RecordBatch;

pub use columns::{array_of, series_of, values_of, values_of_polars};
pub use value::{DAY, Decimal, Value, exact_range, plain, tick};

/// The same rows as a polars frame. Dictionaries become plain columns.
///
/// # Panics
///
/// On a nested column.
pub fn to_polars(batch: &RecordBatch) -> pl::LazyFrame {
    let fields = batch.schema_ref().fields().iter();
    let columns = fields
        .zip(batch.columns())
        .map(|(field, array)| series_of(field.name(), &values_of(array), field.data_type()).into());
    pl::DataFrame::new(batch.num_rows(), columns.collect()).unwrap().lazy()
}

/// An answer of polars, to hold others against.
pub struct Expected {
    frame: pl::DataFrame,
    is_sorted: bool,
}

impl Expected {
    /// Rows must come in the same order.
    pub fn in_order(answer: pl::LazyFrame) -> Self {
        Self { frame: answer.collect().unwrap(), is_sorted: false }
    }

    /// Rows may come in any order.
    pub fn in_any_order(answer: pl::LazyFrame) -> Self {
        Self { frame: sorted(answer.collect().unwrap()), is_sorted: true }
    }

    /// The first way in which `table` differs: in names, rows, nulls or values.
    ///
    /// Integers may differ in width. Floats agree to 1e-9, or to 1e-4 if they have 32 bits.
    pub fn difference(&self, table: &Table) -> Option<String> {
        let ours = to_polars(&table.to_batch().unwrap()).collect().unwrap();
        let ours = if self.is_sorted { sorted(ours) } else { ours };
        let outline = |frame: &pl::DataFrame| (frame.height(), frame.get_column_names_owned());
        if outline(&ours) != outline(&self.frame) {
            return Some(format!(
                "{:?}, but polars has {:?}",
                outline(&ours),
                outline(&self.frame)
            ));
        }
        ours.columns().iter().zip(self.frame.columns()).find_map(|(ours, theirs)| {
            let name = ours.name();
            let both_integers = ours.dtype().is_integer() && theirs.dtype().is_integer();
            if ours.dtype() != theirs.dtype() && !both_integers {
                return Some(format!("`{name}` is {:?}, not {:?}", ours.dtype(), theirs.dtype()));
            }
            let row = first_difference(ours, theirs)?;
            let [ours, theirs] = [ours, theirs].map(|column| column.get(row).unwrap());
            Some(format!("`{name}` is {ours:?} in row {row}, but polars has {theirs:?}"))
        })
    }
}

fn sorted(frame: pl::DataFrame) -> pl::DataFrame {
    frame.sort(frame.get_column_names_owned(), Default::default()).unwrap()
}

fn first_difference(ours: &pl::Column, theirs: &pl::Column) -> Option<usize> {
    if !ours.dtype().is_float() {
        let differs = ours.not_equal_missing(theirs).unwrap();
        return differs.iter().position(|differs| differs == Some(true));
    }
    let tolerance = if *ours.dtype() == pl::DataType::Float32 { 1e-4 } else { 1e-9 };
    let is_close = |a: f64, b: f64| {
        let scale = a.abs().min(b.abs()).max(1.0);
        a == b || (a.is_nan() && b.is_nan()) || (a - b).abs() < tolerance * scale
    };
    let [ours, theirs] = [ours, theirs].map(|column| column.cast(&pl::DataType::Float64).unwrap());
    ours.f64().unwrap().iter().zip(theirs.f64().unwrap().iter()).position(|pair| match pair {
        (Some(a), Some(b)) => !is_close(a, b),
        (a, b) => a != b,
    })
}

/// The `n` largest values of `column` in each group, a row for each. Nulls are skipped.
pub fn nlargest(frame: pl::LazyFrame, keys: &[&str], n: u32, column: &str) -> pl::LazyFrame {
    let keys: Vec<_> = keys.iter().map(|&key| pl::col(key)).collect();
    let groups = frame.filter(pl::col(column).is_not_null()).group_by(keys);
    let options = pl::ExplodeOptions { empty_as_null: false, keep_nulls: false };
    groups.agg([pl::col(column).top_k(pl::lit(n))]).explode(pl::cols([column]), options)
}
