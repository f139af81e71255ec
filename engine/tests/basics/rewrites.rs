//! No rewrite changes the rows of an answer, their order or their partitions.

use std::sync::Arc;

use shardframe::arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use shardframe::arrow::datatypes::DataType::Int64;
use shardframe::{DataFrame, Result, Settings, col, lit, size, when};

use crate::{assert_fails, frame, partitions, rows};

/// The partitions, which are the same with the optimizer and without.
#[track_caller]
fn either_way(frame: Result<DataFrame>, settings: Settings) -> Vec<String> {
    let frame = frame.unwrap();
    let [on, off] =
        [true, false].map(|on| partitions(Ok(frame.with_settings(settings.clone().optimize(on)))));
    assert!(on == off, "the optimizer changes the answer of\n{}", frame.explain().unwrap());
    on
}

/// So many distinct keys `k` in no order, with long text beside them.
fn shuffled(rows: i64, partitions: usize) -> DataFrame {
    let keys = Int64Array::from_iter_values((0..rows).map(|row| row * 7919 % rows));
    let texts = StringArray::from_iter_values((0..rows).map(|row| format!("{row:0100}")));
    let columns = [("k", Arc::new(keys) as ArrayRef), ("text", Arc::new(texts))];
    DataFrame::from_batch(&RecordBatch::try_from_iter(columns).unwrap(), partitions).unwrap()
}

#[test]
fn a_filter_does_not_move_the_borders_of_a_sort() {
    let sorted = frame!(2; ("x", Int64, [4, 3, 2, 1])).sort_values(["x"]).unwrap();
    let large = |frame: Result<DataFrame>| frame?.filter(col("x").gt(2));
    let plain = Settings::default;
    assert_eq!(either_way(large(sorted.get_partition(0)), plain()), [""]);
    assert_eq!(either_way(large(Ok(sorted.clone())).unwrap().get_partition(0), plain()), [""]);
    assert_eq!(either_way(large(Ok(sorted)), plain()), ["", "3,4"]);
}

#[test]
fn unused_columns_do_not_move_the_borders_of_a_sort_under_a_memory_limit() {
    let keys = shuffled(5000, 3).sort_values(["k"]).unwrap().select(["k"]);
    assert_eq!(either_way(keys, Settings::default().memory_limit(50_000)).len(), 3);
}

#[test]
fn the_order_of_groups_does_not_depend_on_a_later_filter_or_selection() {
    let groups = shuffled(5000, 1).group_by(["k"]).unwrap();
    let few = groups.agg([size()]).unwrap().filter(col("k").lt(900));
    assert_eq!(either_way(few, Settings::default())[0].split(',').count(), 900);

    let keys = groups.agg([col("k").median().alias("middle")]).unwrap().select(["k"]);
    let found = either_way(keys, Settings::default().memory_limit(1 << 30));
    assert_eq!(found[0].split(',').count(), 5000);
}

#[test]
fn a_branch_that_is_not_taken_cannot_fail() {
    let frame = frame!(1;
        ("s", Utf8, [Some("none"), Some("12"), None]),
        ("n", Int64, [i64::MAX, 1, -1])
    );
    let (number, is_number) = (|| col("s").cast(Int64), || col("s").ne(lit("none")));
    let categories = frame.categorize(["s"]).unwrap();
    for (expr, expected) in [
        (when(is_number()).then(number()).otherwise(0), "0 12 0"),
        (when(!is_number()).then(0).otherwise(number()), "0 12 null"),
        (when(!is_number()).then(0).when(number().gt(5)).then(1).otherwise(2), "0 1 2"),
        (when(is_number()).then(when(true).then(number()).otherwise(1)).otherwise(0), "0 12 0"),
        (when(col("n").lt(5)).then(col("n").fill_null(i64::MAX) + 1).otherwise(7), "7 2 0"),
        (when(col("n").eq(1)).then(lit(2).pow("n")).otherwise(0), "0 2 0"),
        (when(col("n").eq(0)).then(lit("none").cast(Int64)).otherwise(0), "0 0 0"),
    ] {
        for frame in [&frame, &categories] {
            assert_eq!(rows(frame.select([expr.clone()])).join(" "), expected, "{expr}");
        }
    }
    let taken = frame.select([when(col("n").gt(0)).then(number()).otherwise(0)]).unwrap();
    assert_fails(taken.compute(), &["none", "Int64"]);
    let after = frame.select([when(false).then(0).otherwise(1) + number()]).unwrap();
    assert_fails(after.compute(), &["none", "Int64"]);
}
