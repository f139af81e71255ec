//! Pivots, lists and structs.

use std::sync::Arc;

use shardframe::arrow::array::{ArrayRef, Int32Array, RecordBatch, StructArray};
use shardframe::arrow::datatypes::{DataType, Field};
use shardframe::{DataFrame, col, size};

use crate::{assert_fails, frame, rows, sorted_rows};

fn sales(partitions: usize) -> DataFrame {
    frame!(partitions;
        ("city", Utf8, ["Oslo", "Lima", "Oslo", "Oslo", "Lima"]),
        ("year", Int32, [Some(2025), Some(2024), Some(2024), Some(2025), None]),
        ("units", Int64, [1, 2, 4, 8, 16]))
}

#[test]
fn a_pivot_has_a_column_for_each_value() {
    for partitions in 1..=6 {
        let cities = sales(partitions).group_by(["city"]).unwrap();
        let wide = cities.pivot("year", col("units").sum()).unwrap();
        assert_eq!(wide.columns(), ["city", "2024", "2025", "null"]);
        assert_eq!(sorted_rows(Ok(wide)), ["Lima 2 null 16", "Oslo 4 9 null"]);
        let chosen = cities.pivot_to("year", [2025, 2030], size());
        assert_eq!(sorted_rows(chosen), ["Lima null null", "Oslo 2 null"]);
    }
}

#[test]
fn a_pivot_refuses_a_column_of_ids_and_names_that_clash() {
    let ids: ArrayRef = Arc::new(Int32Array::from_iter_values(0..10_001));
    let batch = RecordBatch::try_from_iter([("a", ids.clone()), ("b", ids)]).unwrap();
    let by_a = DataFrame::from_batch(&batch, 2).unwrap().group_by(["a"]).unwrap();
    assert_fails(by_a.pivot("b", size()), &["`b` has more than 10000 values"]);
    let clash = frame!(1; ("a", Utf8, ["x"]), ("b", Utf8, ["a"])).group_by(["a"]).unwrap();
    assert_fails(clash.pivot("b", size()), &["`a`"]);
}

#[test]
fn unpivot_gives_one_column_after_the_other() {
    let wide = frame!(2; ("k", Utf8, ["a", "b"]), ("x", Int8, [1, 2]), ("y", Int64, [3, 4]));
    assert_eq!(rows(wide.unpivot(["k"], ["x", "y"])), ["a x 1", "b x 2", "a y 3", "b y 4"]);
    assert_fails(wide.unpivot(["x"], ["k", "y"]), &["Utf8", "Int64"]);
}

#[test]
fn text_splits_into_lists_and_lists_into_rows() {
    for partitions in 1..=4 {
        let posts = frame!(partitions; ("id", Int32, [1, 2, 3]), ("tags", Utf8, [Some("a,,é"), None, Some("c")]));
        let lists = posts.assign("tags", col("tags").split(",")).unwrap();
        assert_eq!(rows(lists.explode("tags")), ["1 a", "1 ", "1 é", "2 null", "3 c"]);
        let parts = [
            col("tags").list_len().alias("length"),
            col("tags").list_get(2).alias("third"),
            col("tags").list_get(-1).alias("last"),
        ];
        assert_eq!(rows(lists.select(parts)), ["3 é é", "null null null", "1 null c"]);
        let ids = lists.explode("tags").unwrap().select(["id"]);
        assert_eq!(rows(ids), ["1", "1", "1", "2", "3"]);
        assert_fails(posts.explode("tags"), &["`tags`", "Utf8"]);
    }
}

#[test]
fn a_field_of_a_null_struct_is_null() {
    let fields = vec![Field::new("x", DataType::Int32, false)].into();
    let values: ArrayRef = Arc::new(Int32Array::from(vec![1, 2]));
    let points = StructArray::new(fields, vec![values], Some(vec![true, false].into()));
    let batch = RecordBatch::try_from_iter([("point", Arc::new(points) as ArrayRef)]).unwrap();
    let frame = DataFrame::from_batch(&batch, 2).unwrap();
    assert_eq!(rows(frame.select([col("point").field("x")])), ["1", "null"]);
    assert_fails(frame.select([col("point").field("y")]), &["a struct with that field"]);
}

#[test]
fn aggregates_take_part_in_expressions() {
    let (sales, units) = (sales(3), || col("units"));
    let spread = units().max() - units().min();
    let all = [spread.clone(), (100 * units().sum() / size()).alias("mean"), size()];
    let summary = sales.group_by(["city"]).unwrap().agg(all).unwrap();
    assert_eq!(summary.columns(), ["city", "units", "mean", "size"]);
    assert_eq!(sorted_rows(Ok(summary))[0], "Lima 14 900.0 2");
    assert_eq!(rows(sales.agg([spread.clone().map(|it| it.gt(14))])), ["true"]);
    assert_fails(sales.agg([col("city").max() - size()]), &["the max of `city`", "the size"]);
    let beside = sales.group_by(["city"]).unwrap().transform(spread);
    assert_eq!(rows(beside.to_frame()), ["7", "14", "7", "7", "14"]);
}

#[test]
fn try_cast_and_a_closure_give_null_where_there_is_no_value() {
    let texts = frame!(2; ("s", Utf8, [Some("12"), Some("x"), None, Some("300")]));
    assert_eq!(
        rows(texts.select([col("s").try_cast(DataType::Int8)])),
        ["12", "null", "null", "null"]
    );
    let parsed = texts.column("s").apply(|text: String| i64::from_str_radix(&text, 16).ok());
    assert_eq!(rows(texts.assign("n", parsed)), ["12 18", "x null", "null null", "300 768"]);
    assert_fails(texts.column("s").apply(|n: i64| n).to_frame(), &["`s`", "Utf8"]);
}
