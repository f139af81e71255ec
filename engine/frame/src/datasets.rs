//! Generated frames, for examples and tests.

use std::sync::Arc;
use std::time::Duration;

use arrow::array::{
    ArrayRef, AsArray, Float64Array, Int64Array, RecordBatch, StringArray,
    TimestampMicrosecondArray,
};
use arrow::datatypes::{DataType, Field, Schema, TimeUnit, TimestampMicrosecondType};

use crate::expr::{draw, ticks};
use crate::frame::check_npartitions;
use crate::plan::{Divisions, Index, Outline, Plan};
use crate::{DataFrame, Error, Literal, Result};

const TIME: DataType = DataType::Timestamp(TimeUnit::Microsecond, None);
const NAMES: [&str; 8] = ["alder", "birch", "cedar", "elm", "fir", "hazel", "larch", "oak"];

/// One row every `frequency`, from `start` up to but not including `end`, made when it is needed.
///
/// The index is `timestamp`. `name` is one of eight words, `id` an integer from 900 to 1099, and
/// `x` and `y` are floats from -1 to 1. The seed decides them, whatever the partitions are.
pub fn timeseries(
    start: impl Into<Literal>,
    end: impl Into<Literal>,
    frequency: Duration,
    partition_frequency: Duration,
    seed: u64,
) -> Result<DataFrame> {
    let (start, end) = (microseconds(&start.into())?, microseconds(&end.into())?);
    let (step, width) = (ticks(frequency, &TIME)?, ticks(partition_frequency, &TIME)?);
    if end <= start {
        return Err(Error::InvalidArgument("a timeseries must end after it starts".to_owned()));
    }
    let partitions = end.abs_diff(start).div_ceil(width.unsigned_abs()) as usize;
    check_npartitions(partitions)?;
    let border = move |at: usize| start.saturating_add(width.saturating_mul(at as i64)).min(end);
    let first_row = move |at| border(at).abs_diff(start).div_ceil(step.unsigned_abs());

    let types = [TIME, DataType::Utf8, DataType::Int64, DataType::Float64, DataType::Float64];
    let fields = ["timestamp", "name", "id", "x", "y"].into_iter().zip(types);
    let schema =
        Arc::new(Schema::new(Vec::from_iter(fields.map(|(n, t)| Field::new(n, t, false)))));
    let borders: ArrayRef =
        Arc::new(TimestampMicrosecondArray::from_iter_values((0..=partitions).map(border)));
    let divisions = Arc::new(Divisions::empty(schema.field(0))?.of_values(&borders)?);

    let plan = Plan::from_map(&schema.clone(), partitions, move |at| {
        let rows = first_row(at)..first_row(at + 1);
        let shares = |column: u64| rows.clone().map(move |row| draw(seed, row * 4 + column));
        let times = rows.clone().map(|row| start + row as i64 * step);
        let names = shares(0).map(|share| NAMES[(share * NAMES.len() as f64) as usize]);
        let columns: Vec<ArrayRef> = vec![
            Arc::new(TimestampMicrosecondArray::from_iter_values(times)),
            Arc::new(StringArray::from_iter_values(names)),
            Arc::new(Int64Array::from_iter_values(
                shares(1).map(|share| 900 + (share * 200.0) as i64),
            )),
            Arc::new(Float64Array::from_iter_values(shares(2).map(|share| share * 2.0 - 1.0))),
            Arc::new(Float64Array::from_iter_values(shares(3).map(|share| share * 2.0 - 1.0))),
        ];
        Ok(RecordBatch::try_new(schema.clone(), columns)?)
    })?;
    let (index, rows) = (Some(Index { column: 0, divisions }), first_row(partitions));
    let lengths = (0..partitions).map(|at| (first_row(at + 1) - first_row(at)) as usize).collect();
    let outline = Outline { index, rows, ..(*plan).clone() }.with_lengths(lengths);
    Ok(DataFrame::new(plan.with_outline(outline)))
}

fn microseconds(time: &Literal) -> Result<i64> {
    let value = time
        .to_type(&TIME)
        .and_then(|time| time.as_primitive::<TimestampMicrosecondType>().iter().next().flatten());
    value
        .ok_or_else(|| Error::InvalidArgument(format!("{time} is not a time, like \"2000-01-31\"")))
}
