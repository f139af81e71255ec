//! Every workload gives the answer of polars, on each kind of table and at any partition count.

use polars::prelude::{LazyFrame, col, len, pearson_corr};
use shardframe::DataFrame;
use suites::h2o::{Shape, WORKLOADS, generate_batch};
use suites_oracle::{Expected, nlargest, to_polars};

fn in_polars(workload: &str, x: LazyFrame) -> LazyFrame {
    let by = |keys: &[&str]| x.clone().group_by(keys.iter().map(|&k| col(k)).collect::<Vec<_>>());
    let values = ["v1", "v2", "v3"].map(col);
    match workload {
        "q1" => by(&["id1"]).agg([col("v1").sum()]),
        "q2" => by(&["id1", "id2"]).agg([col("v1").sum()]),
        "q3" => by(&["id3"]).agg([col("v1").sum(), col("v3").mean()]),
        "q4" => by(&["id4"]).agg(values.map(|value| value.mean())),
        "q5" => by(&["id6"]).agg(values.map(|value| value.sum())),
        "q6" => {
            by(&["id4", "id5"]).agg([col("v3").median().alias("m"), col("v3").std(1).alias("s")])
        }
        "q7" => by(&["id3"]).agg([(col("v1").max() - col("v2").min()).alias("r")]),
        "q8" | "groupby_apply_nlargest" => nlargest(x, &["id6"], 2, "v3"),
        "q9" => by(&["id2", "id4"]).agg([pearson_corr(col("v1"), col("v2")).pow(2).alias("r2")]),
        "q10" => {
            by(&["id1", "id2", "id3", "id4", "id5", "id6"]).agg([col("v3").sum(), len().alias("n")])
        }
        "assign_pow" => x.with_column(col("v3").pow(2)),
        other => panic!("{other} has no counterpart in polars"),
    }
}

fn check(shape: &Shape, partition_counts: &[usize]) {
    let batch = generate_batch(shape).unwrap();
    for workload in WORKLOADS {
        let expected = Expected::in_any_order(in_polars(workload.name, to_polars(&batch)));
        for &partitions in partition_counts {
            let answer = workload.run(&DataFrame::from_batch(&batch, partitions).unwrap()).unwrap();
            let name = workload.name;
            assert_eq!(expected.difference(&answer), None, "{name} in {partitions} partitions");
        }
    }
}

fn small() -> Shape {
    Shape { rows: 10_000, k: 20, ..Shape::default() }
}

#[test]
fn on_the_default_kind_of_table() {
    check(&small(), &[1, 2, 3, 16, 129]);
}

#[test]
fn with_nulls() {
    check(&Shape { null_percent: 20, ..small() }, &[1, 2, 7]);
}

#[test]
fn on_sorted_rows() {
    check(&Shape { sorted: true, null_percent: 5, ..small() }, &[1, 2, 7]);
}

#[test]
fn with_two_rows_a_group() {
    check(&Shape { k: 2, ..small() }, &[1, 2, 7]);
}

#[test]
fn with_more_partitions_than_rows() {
    check(&Shape { rows: 9, k: 3, ..small() }, &[20]);
}

#[test]
fn with_enough_unique_keys_to_be_shuffled() {
    check(&Shape { rows: 100_000, null_percent: 2, ..Shape::default() }, &[1, 4]);
}

#[test]
fn an_answer_for_another_table_is_told_apart() {
    let [ours, theirs] = [1, 2].map(|seed| generate_batch(&Shape { seed, ..small() }).unwrap());
    for workload in WORKLOADS {
        let expected = Expected::in_any_order(in_polars(workload.name, to_polars(&theirs)));
        let answer = workload.run(&DataFrame::from_batch(&ours, 2).unwrap()).unwrap();
        assert!(expected.difference(&answer).is_some(), "{}", workload.name);
    }
}
