//! Random columns, and random ways to partition them.

use std::sync::Arc;

use fastrand::Rng;
use shardframe::DataFrame;
use shardframe::arrow::array::{
    ArrayRef, BooleanArray, Float64Array, Int64Array, RecordBatch, StringArray, UInt64Array,
};
use shardframe::arrow::compute::{cast, nullif};
use shardframe::arrow::datatypes::DataType::{self, *};

pub const INTEGERS: [DataType; 8] = [Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64];
pub const FLOATS: [DataType; 2] = [Float32, Float64];

pub fn texts() -> [DataType; 5] {
    let dictionary = |codes, values| Dictionary(Box::new(codes), Box::new(values));
    [Utf8, LargeUtf8, Utf8View, dictionary(Int32, Utf8), dictionary(UInt32, LargeUtf8)]
}

pub fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

#[derive(Clone, Copy, PartialEq)]
pub enum Values {
    /// Small enough that no sum or product overflows.
    Small,
    /// Also NaN, the infinities and both zeros.
    Special,
    /// Also the ends of each integer type, and all that lies between.
    Extreme,
}

/// About `distinct` values, and nulls at random.
pub fn column(
    rng: &mut Rng,
    kind: &DataType,
    rows: usize,
    distinct: usize,
    values: Values,
) -> ArrayRef {
    let pool = pool(rng, kind, distinct, values);
    let draws: UInt64Array = (0..rows).map(|_| rng.u64(..distinct as u64)).collect();
    let array = shardframe::arrow::compute::take(&pool, &draws, None).unwrap();
    let share = pick(rng, &[0.0, 0.0, 0.1, 0.6]);
    // `nullif` leaves the values under the nulls, which a kernel must not read.
    let missing: BooleanArray = (0..rows).map(|_| Some(rng.f64() < share)).collect();
    nullif(&cast(&array, kind).unwrap(), &missing).unwrap()
}

fn pool(rng: &mut Rng, kind: &DataType, len: usize, values: Values) -> ArrayRef {
    let unused_bits = 64 - 8 * kind.primitive_width().unwrap_or(8);
    let mut bits = |ends: [u64; 2]| if rng.bool() { pick(rng, &ends) } else { rng.u64(..) };
    match kind {
        Boolean => Arc::new(BooleanArray::from_iter((0..len).map(|_| Some(rng.bool())))),
        Float32 | Float64 => Arc::new(Float64Array::from_iter_values((0..len).map(|_| {
            let special = [0.0, -0.0, f64::NAN, -f64::NAN, f64::INFINITY, f64::NEG_INFINITY];
            let is_special = values != Values::Small && rng.usize(..5) == 0;
            if is_special { pick(rng, &special) } else { f64::from(rng.i32(-999..999)) / 8.0 }
        }))),
        _ if kind.is_signed_integer() && values == Values::Extreme => {
            let ends = [i64::MIN as u64, i64::MAX as u64];
            Arc::new(Int64Array::from_iter_values(
                (0..len).map(|_| bits(ends) as i64 >> unused_bits),
            ))
        }
        _ if kind.is_integer() && values == Values::Extreme => Arc::new(
            UInt64Array::from_iter_values((0..len).map(|_| bits([0, u64::MAX]) >> unused_bits)),
        ),
        _ if kind.is_integer() => {
            let lowest = if kind.is_signed_integer() { -9 } else { 0 };
            Arc::new(Int64Array::from_iter_values((0..len).map(|_| rng.i64(lowest..10))))
        }
        _ => Arc::new(StringArray::from_iter_values((0..len).map(|n| {
            // Up to 12 bytes lie inside a view. The longer ones share their first bytes.
            let prefix = pick(rng, &["", "é", "eleven byte", "a prefix that they all share"]);
            if n == 0 { String::new() } else { format!("{prefix}{}", rng.usize(..len)) }
        }))),
    }
}

/// Uneven partitions, some empty, each with dictionaries of its own. Half the time the frame
/// does not know its columns' ranges, as when it is read from a file.
pub fn partition(rng: &mut Rng, batch: &RecordBatch) -> DataFrame {
    let count = rng.usize(1..=6);
    partition_into(rng, batch, count)
}

pub fn partition_into(rng: &mut Rng, batch: &RecordBatch, count: usize) -> DataFrame {
    let mut cuts: Vec<_> = (1..count).map(|_| rng.usize(..=batch.num_rows())).collect();
    cuts.extend([0, batch.num_rows()]);
    cuts.sort_unstable();
    let parts = cuts.windows(2).map(|cut| own_dictionaries(&batch.slice(cut[0], cut[1] - cut[0])));
    let frame = DataFrame::from_batches(batch.schema_ref(), &parts.collect::<Vec<_>>()).unwrap();
    if rng.bool() {
        return frame;
    }
    frame.map_partitions(batch.schema_ref(), |batch| Ok(own_dictionaries(&batch))).unwrap()
}

fn own_dictionaries(batch: &RecordBatch) -> RecordBatch {
    let columns = batch.columns().iter().map(|column| match column.data_type() {
        kind @ Dictionary(_, values) => cast(&cast(column, values).unwrap(), kind).unwrap(),
        _ => column.clone(),
    });
    RecordBatch::try_new(batch.schema(), columns.collect()).unwrap()
}
