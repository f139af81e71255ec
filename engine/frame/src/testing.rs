//! Helps to test code that works on frames.

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::{DataType, Float64Type};
use arrow::util::display::{ArrayFormatter, FormatOptions};
use shardframe_kernels::{SortOrder, cast, gather_batch, is_text, plain, plain_type};

use crate::{DataFrame, Error, Result};

/// One partition, a few, some that are likely to be empty, and more than a shuffle has outputs.
const PARTITION_COUNTS: [usize; 6] = [1, 2, 3, 7, 16, 129];

/// Whether the order of rows matters to a comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rows {
    /// It does.
    InOrder,
    /// It does not, as after a group-by or a join.
    InAnyOrder,
}

/// Computes two frames, and panics with their first difference.
///
/// They must have the same names, types and values. Floats agree to 1e-9, or 1e-4 if they have
/// 32 bits, and NaN equals NaN. Partitions, the index and the layout of text do not count.
#[track_caller]
pub fn assert_frame_eq(left: &DataFrame, right: &DataFrame, rows: Rows) {
    let compare = || difference(&left.compute()?.to_batch()?, &right.compute()?.to_batch()?, rows);
    match compare() {
        Ok(None) => {}
        Ok(Some(difference)) => panic!("the frames differ: {difference}"),
        Err(error) => panic!("cannot compare the frames: {error}"),
    }
}

/// Runs `function` on the rows of `frame` in 1 to 129 partitions, and panics if the results
/// differ. It finds a `map_partitions` that takes a partition for a whole group, for one.
#[track_caller]
pub fn assert_same_at_any_partitioning(
    frame: &DataFrame,
    rows: Rows,
    function: impl Fn(DataFrame) -> Result<DataFrame>,
) {
    let compare = || {
        let batch = frame.compute()?.to_batch()?;
        let run = |count| {
            let mut input = frame.with(DataFrame::from_batch(&batch, count)?.plan.clone());
            if let Some(index) = frame.index() {
                input = input.set_index_sorted(index)?;
            }
            function(input)?.compute()?.to_batch()
        };
        let expected = run(PARTITION_COUNTS[0])?;
        for count in &PARTITION_COUNTS[1..] {
            if let Some(difference) = difference(&expected, &run(*count)?, rows)? {
                return Ok(Some((count, difference)));
            }
        }
        Ok::<_, Error>(None)
    };
    match compare() {
        Ok(None) => {}
        Ok(Some((count, difference))) => panic!("1 partition and {count} differ: {difference}"),
        Err(error) => panic!("cannot run the function: {error}"),
    }
}

fn difference(left: &RecordBatch, right: &RecordBatch, rows: Rows) -> Result<Option<String>> {
    let properties = |batch: &RecordBatch| {
        let column = |field: &arrow::datatypes::FieldRef| match plain_type(field.data_type()) {
            text if is_text(text) => format!("`{}` (text)", field.name()),
            other => format!("`{}` ({other})", field.name()),
        };
        let columns: Vec<_> = batch.schema_ref().fields().iter().map(column).collect();
        format!("{} rows of {}", batch.num_rows(), columns.join(", "))
    };
    if properties(left) != properties(right) {
        return Ok(Some(format!("{}, against {}", properties(left), properties(right))));
    }
    let (left, right) = (arranged(left, rows)?, arranged(right, rows)?);
    let options = FormatOptions::new().with_null("null");
    for (column, field) in left.schema_ref().fields().iter().enumerate() {
        let (ours, theirs) = (left.column(column), right.column(column));
        if let Some(row) = first_difference(&plain(ours)?, &plain(theirs)?)? {
            let text = |values| {
                ArrayFormatter::try_new(values, &options).map(|v| v.value(row).to_string())
            };
            let (name, ours, theirs) = (field.name(), text(ours)?, text(theirs)?);
            return Ok(Some(format!("in row {row}, `{name}` is {ours}, against {theirs}")));
        }
    }
    Ok(None)
}

/// Floats are the last keys, since they may differ a little.
fn arranged(batch: &RecordBatch, rows: Rows) -> Result<RecordBatch> {
    let mut keys: Vec<_> = batch.schema_ref().fields().iter().zip(batch.columns()).collect();
    keys.retain(|(field, _)| !plain_type(field.data_type()).is_nested());
    keys.sort_by_key(|(field, _)| plain_type(field.data_type()).is_floating());
    if rows == Rows::InOrder || keys.is_empty() {
        return Ok(batch.clone());
    }
    let columns: Vec<_> = keys.iter().map(|(_, column)| ArrayRef::clone(column)).collect();
    let order = SortOrder::new(keys.iter().map(|(field, _)| (field.as_ref(), false)));
    let order = order.and_then(|order| order.sort(&columns)).map_err(Error::from_kernel)?;
    Ok(gather_batch(batch, &order)?)
}

fn first_difference(ours: &ArrayRef, theirs: &ArrayRef) -> Result<Option<usize>> {
    if !ours.data_type().is_floating() {
        let theirs = cast(theirs, ours.data_type())?;
        let differs = |&row: &usize| *ours.slice(row, 1) != *theirs.slice(row, 1);
        return Ok(if **ours == *theirs { None } else { (0..ours.len()).find(differs) });
    }
    let tolerance = if *ours.data_type() == DataType::Float64 { 1e-9 } else { 1e-4 };
    let (ours, theirs) = (cast(ours, &DataType::Float64)?, cast(theirs, &DataType::Float64)?);
    let mut pairs =
        ours.as_primitive::<Float64Type>().iter().zip(theirs.as_primitive::<Float64Type>());
    Ok(pairs.position(|pair| match pair {
        (Some(a), Some(b)) => {
            let scale = a.abs().min(b.abs()).max(1.0);
            !(a == b || (a.is_nan() && b.is_nan()) || (a - b).abs() < tolerance * scale)
        }
        (a, b) => a != b,
    }))
}
