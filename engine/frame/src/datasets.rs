//! Generated frames, for examples and tests.

use std::sync::Arc;
use std::time::Duration;

use arrow::array::{
    ArrayRef, AsArray, Float64Array, Int64Array, RecordBatch, StringArray,
    TimestampMicrosecondArray,
};
use arrow::datatypes::{DataType, Field, Schema, TimeUnit, TimestampMicrosecondType};
use shardframe_graph::remote::Portable;

use crate::expr::{draw, ticks};
use crate::frame::check_npartitions;
use crate::logical::{Divisions, Index, Plan, Properties, erased};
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
    let series = Timeseries { start, end, step, width, seed };
    let borders = (0..=partitions).map(|at| series.border(at));
    let borders: ArrayRef = Arc::new(TimestampMicrosecondArray::from_iter_values(borders));
    let divisions = Arc::new(Divisions::empty(schema().field(0))?.of_values(&borders)?);

    let make = Portable::new(series, |series| move |at| Ok(series.partition(at)?));
    let plan = Plan::from_map(&schema(), partitions, erased(make))?;
    let first_row = |at| series.first_row(at);
    let (index, rows) = (Some(Index { column: 0, divisions }), first_row(partitions));
    let lengths = (0..partitions).map(|at| (first_row(at + 1) - first_row(at)) as usize).collect();
    let properties = Properties { index, rows, ..(*plan).clone() }.with_lengths(lengths);
    Ok(DataFrame::new(plan.with_properties(properties)))
}

fn schema() -> Schema {
    let types = [TIME, DataType::Utf8, DataType::Int64, DataType::Float64, DataType::Float64];
    let fields = ["timestamp", "name", "id", "x", "y"].into_iter().zip(types);
    Schema::new(Vec::from_iter(fields.map(|(name, kind)| Field::new(name, kind, false))))
}

/// Times are in microseconds. `width` is that of a partition.
#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
struct Timeseries {
    start: i64,
    end: i64,
    step: i64,
    width: i64,
    seed: u64,
}

impl Timeseries {
    fn border(self, at: usize) -> i64 {
        self.start.saturating_add(self.width.saturating_mul(at as i64)).min(self.end)
    }

    fn first_row(self, at: usize) -> u64 {
        self.border(at).abs_diff(self.start).div_ceil(self.step.unsigned_abs())
    }

    fn partition(self, at: usize) -> Result<RecordBatch> {
        let rows = self.first_row(at)..self.first_row(at + 1);
        let shares = |column: u64| rows.clone().map(move |row| draw(self.seed, row * 4 + column));
        let times = rows.clone().map(|row| self.start + row as i64 * self.step);
        let names = shares(0).map(|share| NAMES[(share * NAMES.len() as f64) as usize]);
        let ids = shares(1).map(|share| 900 + (share * 200.0) as i64);
        let columns: Vec<ArrayRef> = vec![
            Arc::new(TimestampMicrosecondArray::from_iter_values(times)),
            Arc::new(StringArray::from_iter_values(names)),
            Arc::new(Int64Array::from_iter_values(ids)),
            Arc::new(Float64Array::from_iter_values(shares(2).map(|share| share * 2.0 - 1.0))),
            Arc::new(Float64Array::from_iter_values(shares(3).map(|share| share * 2.0 - 1.0))),
        ];
        Ok(RecordBatch::try_new(Arc::new(schema()), columns)?)
    }
}

fn microseconds(time: &Literal) -> Result<i64> {
    let value = time
        .to_type(&TIME)?
        .and_then(|time| time.as_primitive::<TimestampMicrosecondType>().iter().next().flatten());
    value
        .ok_or_else(|| Error::InvalidArgument(format!("{time} is not a time, like \"2000-01-31\"")))
}
