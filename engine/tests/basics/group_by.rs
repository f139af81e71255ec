//! The corners of aggregation, and the paths that only large inputs take.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::Arc;

use shardframe::arrow::array::{
    ArrayRef, Date32Array, DictionaryArray, Float64Array, Int64Array, RecordBatch, StringArray,
    record_batch,
};
use shardframe::arrow::datatypes::Int8Type;
use shardframe::{Aggregate, DataFrame, Result, Scheduler, col, corr, size};

use crate::{assert_fails, sorted_rows};

fn by_key<const N: usize>(
    batch: &RecordBatch,
    npartitions: usize,
    aggregates: [Aggregate; N],
) -> Result<DataFrame> {
    DataFrame::from_batch(batch, npartitions)?.group_by(["k"])?.agg(aggregates)
}

fn table(keys: ArrayRef, values: ArrayRef) -> RecordBatch {
    RecordBatch::try_from_iter_with_nullable([("k", keys, true), ("v", values, true)]).unwrap()
}

#[test]
fn equal_values_have_a_deviation_of_exactly_zero() {
    let batch = record_batch!(("k", Int32, vec![1; 10]), ("v", Float64, vec![0.011; 10])).unwrap();
    for npartitions in [1, 2, 3, 10] {
        assert_eq!(sorted_rows(by_key(&batch, npartitions, [col("v").std()])), ["1 0.0"]);
    }
}

#[test]
fn nulls_are_skipped_and_nan_is_a_value() {
    let batch = record_batch!(
        ("k", Int32, [Some(1), Some(1), Some(1), Some(1), Some(2), None]),
        ("v", Float64, [Some(f64::NAN), Some(1.0), None, Some(3.0), None, Some(f64::NAN)])
    );
    let v = || col("v");
    let aggregates = [
        v().sum().alias("sum"),
        v().min().alias("min"),
        v().max().alias("max"),
        v().median().alias("median"),
        v().count().alias("count"),
        size(),
    ];
    assert_eq!(
        sorted_rows(by_key(&batch.unwrap(), 4, aggregates)),
        ["1 NaN 1.0 3.0 3.0 3 4", "2 0.0 null null null 0 1", "null NaN NaN NaN NaN 1 1"]
    );
}

#[test]
fn a_sum_overflows_only_if_its_total_does_at_any_partitioning() {
    let fits = record_batch!(("k", Int32, [1, 1, 1]), ("v", Int64, [i64::MAX, 5, -6])).unwrap();
    let overflows = fits.slice(0, 2);
    for npartitions in 1..=3 {
        let total = sorted_rows(by_key(&fits, npartitions, [col("v").sum()]));
        assert_eq!(total, [format!("1 {}", i64::MAX - 1)]);
        let frame = by_key(&overflows, npartitions, [col("v").sum()]).unwrap();
        assert_fails(frame.compute(), &["`v`", "64 bits"]);
    }
}

#[test]
fn partitions_with_different_dictionaries_group_by_value() {
    let part = |keys: [&str; 3]| {
        let keys: DictionaryArray<Int8Type> = keys.into_iter().collect();
        table(Arc::new(keys), Arc::new(Int64Array::from(vec![1, 10, 100])))
    };
    let batches = [part(["a", "b", "a"]), part(["c", "a", "b"])];
    let frame = DataFrame::from_batches(&batches[0].schema(), &batches).unwrap();
    // Loading unifies dictionaries, so a closure hands out the original ones again.
    let originals = frame.map_partitions(&batches[0].schema(), move |_| Ok(part(["c", "a", "b"])));
    let sums =
        |frame: &DataFrame| sorted_rows(frame.group_by(["k"]).unwrap().agg([col("v").sum()]));
    assert_eq!(sums(&frame), ["a 111", "b 110", "c 1"]);
    assert_eq!(sums(&originals.unwrap()), ["a 20", "b 200", "c 2"]);
}

#[test]
fn dates_are_keys_and_values() {
    let days = Arc::new(Date32Array::from(vec![0, 365, 0]));
    let batch = table(days, Arc::new(Date32Array::from(vec![3, 2, 1])));
    assert_eq!(
        sorted_rows(by_key(&batch, 2, [col("v").min()])),
        ["1970-01-01 1970-01-02", "1971-01-01 1970-01-03"]
    );
}

#[test]
fn nearly_unique_keys_take_the_shuffle_and_lose_nothing() {
    const ROWS: usize = 100_000;
    let mut rng = fastrand::Rng::with_seed(1);
    let keys: Vec<_> = (0..ROWS).map(|_| format!("key {}", rng.u32(..700_000))).collect();
    let values: Vec<_> = (0..ROWS).map(|_| f64::from(rng.u16(..))).collect();
    let mut groups = BTreeMap::<&str, Vec<f64>>::new();
    keys.iter().zip(&values).for_each(|(key, &value)| groups.entry(key).or_default().push(value));
    groups.values_mut().for_each(|group| group.sort_by(f64::total_cmp));

    let keys = StringArray::from_iter_values(&keys);
    let batch = table(Arc::new(keys), Arc::new(Float64Array::from(values)));
    let summaries = groups.iter().map(|(key, v)| {
        let median = v[(v.len() - 1) / 2].midpoint(v[v.len() / 2]);
        format!("{key} {:?} {median:?}", v.iter().sum::<f64>())
    });
    let found = sorted_rows(by_key(&batch, 4, [col("v").sum(), col("v").median().alias("m")]));
    assert!(found.iter().cloned().eq(summaries));

    let largest = groups.iter().map(|(key, v)| format!("{key} {:?}", v[v.len() - 1]));
    let grouped = DataFrame::from_batch(&batch, 4).unwrap().group_by(["k"]).unwrap();
    assert!(sorted_rows(grouped.nlargest(1, "v")).into_iter().eq(largest));
}

#[test]
fn many_long_keys_that_come_late_are_grouped_as_by_a_plain_map() {
    // First few keys, whose values fill segments, and then so many that rows go in large steps.
    let (mut rng, rows) = (fastrand::Rng::with_seed(1), 400_000);
    let levels = |row| if row < rows / 3 { 50 } else { 20_000 };
    let keys = (0..rows).map(|row| format!("a key that is long, {}", rng.u32(..levels(row))));
    let keys = Vec::from_iter(keys);
    let values = Vec::from_iter((0..rows).map(|_| Some(rng.i64(0..99)).filter(|v| *v > 5)));
    let mut plain = BTreeMap::<&str, Vec<i64>>::new();
    keys.iter().zip(&values).for_each(|(key, value)| plain.entry(key).or_default().extend(value));
    let expected = plain.into_iter().map(|(key, mut values)| {
        values.sort_unstable();
        let (sum, least) = (values.iter().sum::<i64>(), values.first().copied());
        values.dedup();
        format!(
            "{key} {sum} {} {}",
            least.map_or("null".into(), |v| format!("{v}.0")),
            values.len()
        )
    });
    let mut expected = Vec::from_iter(expected);
    expected.sort();

    let batch =
        table(Arc::new(StringArray::from(keys.clone())), Arc::new(Int64Array::from(values)));
    for npartitions in [1, 3] {
        let all =
            [col("v").sum(), col("v").quantile(0.0).alias("q"), col("v").nunique().alias("n")];
        assert!(sorted_rows(by_key(&batch, npartitions, all)) == expected);
    }
}

#[test]
fn every_scheduler_gives_the_same_bits_in_the_same_order() {
    let mut rng = fastrand::Rng::with_seed(2);
    let keys: Int64Array = (0..20_000).map(|_| rng.i64(0..500) << 40).collect();
    let values: Float64Array = (0..20_000).map(|_| rng.f64() * 1e6).collect();
    let batch = table(Arc::new(keys), Arc::new(values));
    let aggregates =
        [col("v").sum(), col("v").var().alias("var"), corr("v", col("v") % 7).alias("corr")];
    let frame = by_key(&batch, 17, aggregates).unwrap();
    let expected = frame.compute_with(&Scheduler::Synchronous).unwrap();
    for threads in [1, 2, 7].map(|threads| NonZeroUsize::new(threads).unwrap()) {
        let found = frame.compute_with(&Scheduler::Threaded(threads)).unwrap();
        assert_eq!(found.batches(), expected.batches());
    }
}
