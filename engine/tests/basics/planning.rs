//! What a plan knows and refuses before anything runs, and what it leaves out.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use shardframe::arrow::array::{RecordBatch, record_batch};
use shardframe::arrow::datatypes::{DataType, Field, Schema};
use shardframe::{DataFrame, col, lit};

use crate::{assert_fails, rows};

fn sales() -> DataFrame {
    let batch = record_batch!(
        ("city", Utf8, ["Oslo", "Lima", "Oslo"]),
        ("units", Int32, [Some(1), None, Some(i32::MAX)]),
        ("price", Float64, [0.5, 1.5, 2.5])
    );
    DataFrame::from_batch(&batch.unwrap(), 2).unwrap()
}

#[test]
fn nothing_runs_until_compute_and_nothing_again_after_persist() {
    let calls = Arc::new(AtomicUsize::new(0));
    let counter = calls.clone();
    let counted = sales().map_partitions(sales().schema(), move |batch| {
        counter.fetch_add(1, Ordering::Relaxed);
        Ok(batch)
    });
    let frame = counted.unwrap().assign("half", col("units") / 2).unwrap();
    assert_eq!(frame.schema().field(3).data_type(), &DataType::Float64);
    assert_eq!((frame.npartitions(), calls.load(Ordering::Relaxed)), (2, 0));

    let persisted = frame.persist().unwrap();
    assert_eq!(rows(persisted.select(["half"])), ["0.5", "null", "1073741823.5"]);
    assert_eq!(calls.load(Ordering::Relaxed), 2);
}

#[test]
fn an_unknown_column_is_named_when_the_plan_is_made() {
    let (frame, named) = (sales(), ["`prize`", "`price`"]);
    assert_fails(frame.select(["prize"]), &named);
    assert_fails(frame.assign("x", col("prize") + 1), &named);
    assert_fails(frame.filter(col("prize").gt(1)), &named);
    assert_fails(frame.group_by(["prize"]), &named);
    assert_fails(frame.group_by(["city"]).unwrap().agg([col("prize").sum()]), &named);
    assert_fails(frame.group_by(["city"]).unwrap().nlargest(1, "prize"), &named);
}

#[test]
fn a_wrong_type_is_named_when_the_plan_is_made() {
    let frame = sales();
    assert_fails(frame.assign("x", col("city") * 2), &["city", "Utf8"]);
    assert_fails(frame.filter(col("price").gt(lit("cheap"))), &["price"]);
    assert_fails(frame.filter(col("units")), &["units", "Int32"]);
    assert_fails(frame.group_by(["units"]).unwrap().agg([col("city").mean()]), &["city", "Utf8"]);
}

#[test]
fn two_columns_cannot_share_a_name() {
    assert_fails(sales().select([col("price"), col("price") * 2]), &["`price`", "alias"]);
    let grouped = sales().group_by(["city"]).unwrap();
    assert_fails(grouped.agg([col("price").min(), col("price").max()]), &["`price`", "alias"]);
}

#[test]
fn a_closures_result_is_checked_against_its_declared_schema() {
    let meta = Schema::new(vec![Field::new("price", DataType::Int64, true)]);
    let frame = sales().select(["price"]).unwrap().map_partitions(&meta, Ok).unwrap();
    assert_fails(frame.compute(), &["price", "Int64", "Float64"]);
}

#[test]
fn a_failing_or_panicking_closure_names_its_task() {
    let run = |function: fn(RecordBatch) -> _| {
        sales().map_partitions(sales().schema(), function).unwrap().compute()
    };
    assert_fails(run(|_| Err("no stock".into())), &["map_partitions[", "failed: no stock"]);
    assert_fails(run(|_| panic!("no stock")), &["map_partitions[", "panicked: no stock"]);
}

#[test]
fn an_unused_column_is_never_computed() {
    let overflowing = sales().assign("more", col("units") + 1).unwrap();
    assert_fails(overflowing.compute(), &["verflow"]);
    assert_eq!(rows(overflowing.select(["city"])), ["Oslo", "Lima", "Oslo"]);
}

#[test]
fn long_plans_and_deep_expressions_do_not_overflow_the_stack() {
    let step = |frame: DataFrame, _| frame.assign("price", col("price") + 1).unwrap();
    assert_eq!(rows((0..20_000).fold(sales(), step).select(["price"]))[0], "20000.5");
    let deep = (0..20_000).fold(col("price"), |sum, _| sum + 1);
    assert_eq!(rows(sales().select([deep]))[0], "20000.5");
}

#[test]
fn sizes_past_the_limits_are_refused_at_once() {
    let doubled = (0..200).fold(col("price"), |sum, _| sum.clone() + sum);
    assert_fails(sales().select([doubled]), &["100000"]);
    let batch = sales().compute().unwrap().to_batch().unwrap();
    for npartitions in [0, usize::MAX] {
        assert_fails(DataFrame::from_batch(&batch, npartitions), &["npartitions"]);
    }
}
