//! Every workload gives the answer of polars, on each kind of table and at any partition count.

use shardframe::DataFrame;
use suites::h2o::{Shape, Skew, Storage, Tables, Workload, all_workloads, polars};
use suites_oracle::{Expected, to_polars};

fn in_polars(workload: &Workload, tables: &Tables) -> Expected {
    let convert = |frame: &DataFrame| to_polars(&frame.compute().unwrap().to_batch().unwrap());
    let frames = workload.from(Storage::Memory).prepare(tables).unwrap();
    let frames: Vec<_> = frames.iter().map(convert).collect();
    match workload.name {
        "scan_parquet" | "scan_csv" => Expected::in_order(frames[0].clone()),
        "set_index" | "sort" => Expected::in_order(polars::plan(workload, &frames).unwrap()),
        _ => Expected::in_any_order(polars::plan(workload, &frames).unwrap()),
    }
}

fn check(shape: &Shape, partition_counts: &[usize]) {
    let tables = |&count: &usize| Tables::generated(shape).with_partitions(count);
    let tables: Vec<_> = partition_counts.iter().map(tables).collect();
    for workload in all_workloads() {
        let (name, expected) = (workload.name, in_polars(workload, &tables[0]));
        for (tables, partitions) in tables.iter().zip(partition_counts) {
            let answer = workload.run(tables).unwrap();
            assert_eq!(expected.difference(&answer), None, "{name} in {partitions} partitions");
        }
    }
}

#[test]
fn from_parquet_and_csv() {
    let tables = Tables::generated(&Shape { rows: 2000, null_percent: 5, ..small() });
    for workload in all_workloads().filter(|workload| workload.has_peers) {
        let expected = in_polars(workload, &tables);
        for storage in [Storage::Parquet, Storage::Csv] {
            let answer = workload.from(storage).run(&tables).unwrap();
            assert_eq!(expected.difference(&answer), None, "{} from {storage:?}", workload.name);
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
    check(&Shape { rows: 100_000, null_percent: 2, ..Shape::default() }, &[4]);
}

#[test]
fn an_answer_for_another_table_is_told_apart() {
    let [ours, theirs] =
        [1, 2].map(|seed| Tables::generated(&Shape { seed, rows: 1000, ..small() }));
    for workload in all_workloads() {
        let answer = workload.run(&ours).unwrap();
        assert!(in_polars(workload, &theirs).difference(&answer).is_some(), "{}", workload.name);
    }
}

#[test]
fn on_sparse_and_skewed_keys() {
    check(&Shape { sparse: true, null_percent: 5, skew: Skew::Zipf, ..small() }, &[1, 7]);
    check(&Shape { rows: 100_000, sparse: true, skew: Skew::Half, ..Shape::default() }, &[3]);
}
