//! Checks the answers of Shardframe against polars.
//!
//! It is a package of its own because polars takes minutes to build, and a dev-dependency cannot
//! be optional. Values cross one by one, so neither side's conversion code is trusted.

use polars::prelude as pl;
use polars::prelude::{IntoLazy, NamedFrom};
use shardframe::Table;
use shardframe::arrow::array::{Array, AsArray, RecordBatch};
use shardframe::arrow::compute::cast;
use shardframe::arrow::datatypes::{DataType, Float64Type, Int64Type, UInt64Type};

/// The same rows as a polars frame. Dictionaries become plain columns.
///
/// # Panics
///
/// On a column that is not a number, a boolean or text.
pub fn to_polars(batch: &RecordBatch) -> pl::LazyFrame {
    let fields = batch.schema_ref().fields().iter();
    let columns =
        fields.zip(batch.columns()).map(|(field, array)| series(field.name(), array).into());
    pl::DataFrame::new(batch.num_rows(), columns.collect()).unwrap().lazy()
}

fn series(name: &str, array: &dyn Array) -> pl::Series {
    let as_type = |data_type: &DataType| cast(array, data_type).unwrap();
    let signed = |data_type| {
        let values = Vec::from_iter(as_type(&DataType::Int64).as_primitive::<Int64Type>());
        pl::Series::new(name.into(), values).cast(&data_type).unwrap()
    };
    let float = |data_type| {
        let values = Vec::from_iter(as_type(&DataType::Float64).as_primitive::<Float64Type>());
        pl::Series::new(name.into(), values).cast(&data_type).unwrap()
    };
    match array.data_type() {
        DataType::Dictionary(_, values) => series(name, &as_type(values)),
        DataType::Boolean => pl::Series::new(name.into(), Vec::from_iter(array.as_boolean())),
        DataType::Int8 => signed(pl::DataType::Int8),
        DataType::Int16 => signed(pl::DataType::Int16),
        DataType::Int32 => signed(pl::DataType::Int32),
        DataType::Int64 => signed(pl::DataType::Int64),
        DataType::UInt8 => signed(pl::DataType::UInt8),
        DataType::UInt16 => signed(pl::DataType::UInt16),
        DataType::UInt32 => signed(pl::DataType::UInt32),
        DataType::UInt64 => {
            pl::Series::new(name.into(), Vec::from_iter(array.as_primitive::<UInt64Type>()))
        }
        DataType::Float32 => float(pl::DataType::Float32),
        DataType::Float64 => float(pl::DataType::Float64),
        DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View => pl::Series::new(
            name.into(),
            Vec::from_iter(as_type(&DataType::Utf8).as_string::<i32>()),
        ),
        other => panic!("the oracle has no conversion for {other}"),
    }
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
        let [ours, theirs] =
            [ours, theirs].map(|column| column.cast(&pl::DataType::String).unwrap());
        return ours
            .str()
            .unwrap()
            .iter()
            .zip(theirs.str().unwrap().iter())
            .position(|(a, b)| a != b);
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
