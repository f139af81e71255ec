//! The index, divisions, partitions and sorting.

use std::time::Duration;

use shardframe::{DataFrame, How, Order, col, datasets, size};

use crate::{assert_fails, counted, frame, partitions, rows};

const DAY: Duration = Duration::from_secs(86_400);

fn numbers(partitions: usize) -> DataFrame {
    frame!(partitions; ("k", Int32, [Some(5), Some(1), None, Some(7), Some(3), Some(5), Some(9)]))
}

fn indexed() -> DataFrame {
    numbers(3).set_index_with("k", [0, 4, 7, 9]).unwrap()
}

fn divisions(frame: &DataFrame) -> String {
    let values = frame.divisions().unwrap().clone();
    let batch = shardframe::arrow::array::RecordBatch::try_from_iter([("", values)]).unwrap();
    crate::text_of(&batch).join(" ")
}

#[test]
fn partitions_lie_between_their_divisions_with_nulls_last() {
    assert_eq!(partitions(Ok(indexed())), ["1,3", "5,5", "7,9,null"]);
    assert_eq!(divisions(&indexed()), "0 4 7 9");
    assert_fails(numbers(2).set_index_with("k", [2, 9]).unwrap().compute(), &["has 1", "2 to 9"]);
    assert_fails(numbers(2).set_index_with("k", [0, 4, 4, 9]), &["ascend"]);
    assert_fails(numbers(2).set_index_with("k", [0.5, 9.0]), &["0.5", "Int32"]);
}

#[test]
fn one_key_never_spans_two_partitions_and_no_row_is_lost() {
    let letters =
        frame!(8; ("k", Utf8, ["A", "A", "A", "A", "A", "A", "A", "A", "A", "B", "B", "B", "C"]));
    for indexed in [letters.set_index_sorted("k"), letters.set_index("k")] {
        assert_eq!(partitions(indexed)[0], ["A"; 9].join(","));
    }
    assert_eq!(letters.set_index_sorted("k").unwrap().len().unwrap(), 13);
    let split = frame!(2; ("k", Int32, [1, 1, 1, 2])).set_index_sorted("k");
    assert_eq!(partitions(split), ["1,1,1,2"]);
}

#[test]
fn a_claim_that_rows_are_sorted_is_checked_within_and_between_partitions() {
    for (count, place) in [(1, "row 2 of partition 0"), (2, "row 0 of partition 1")] {
        let frame = frame!(count; ("k", Int32, [1, 3, 2, 4]));
        assert_fails(frame.set_index_sorted("k"), &["`k` is not sorted: 2", place]);
    }
}

#[test]
fn a_frame_without_keys_has_an_index_too() {
    let nulls = numbers(3).filter(col("k").is_null()).unwrap().set_index("k").unwrap();
    assert_eq!(
        (divisions(&nulls), rows(Ok(nulls.clone()))),
        ("null null".into(), vec!["null".into()])
    );
    assert!(rows(nulls.loc(1..)).is_empty());
    assert_eq!(nulls.join(&indexed(), How::Outer).unwrap().len().unwrap(), 8);
}

#[test]
fn loc_reads_only_the_partitions_that_it_needs() {
    let (frame, loads) = counted(&indexed());
    let frame = frame.set_index_sorted("k").unwrap();
    loads();
    assert_eq!((rows(frame.loc(5..7)), loads()), (vec!["5".to_owned(); 2], 1));
    assert_eq!(partitions(indexed().loc(3..=7)), ["3", "5,5", "7"]);
    assert_eq!(divisions(&indexed().loc(3..=7).unwrap()), "3 4 7 7");
    assert_eq!(rows(indexed().loc(6..)), ["7", "9"]);
    assert!(rows(indexed().loc(20..30)).is_empty() && rows(indexed().loc(..0)).is_empty());
    assert_fails(indexed().reset_index().loc(1..2), &["set_index"]);
}

#[test]
fn repartition_keeps_the_order_and_the_index() {
    assert_eq!(partitions(numbers(2).repartition(4)), ["5,1", "null,7", "3,5", "9"]);
    assert_eq!(partitions(numbers(7).repartition_by_size(16)).join(","), "5,1,null,7,3,5,9");
    assert_eq!(numbers(1).repartition_by_size(8).unwrap().npartitions(), 4);
    assert_eq!(divisions(&indexed().repartition(2).unwrap()), "0 7 9");
    assert_eq!(partitions(indexed().repartition(50)), ["1", "3", "5,5", "7", "9,null"]);
    assert_eq!(
        partitions(indexed().repartition_by_divisions([0, 2, 6, 99])),
        ["1", "3,5,5", "7,9,null"]
    );
    assert_fails(indexed().repartition_by_divisions([2, 9]), &["cover", "0 to 9"]);
    assert_eq!(rows(indexed().get_partition(1)), ["5", "5"]);
}

#[test]
fn known_divisions_spare_a_group_by_and_a_join_their_shuffles() {
    let (frame, loads) = counted(&indexed());
    let frame = frame.set_index_sorted("k").unwrap();
    let grouped = frame.group_by(["k"]).unwrap().agg([size()]).unwrap();
    for (local, expected) in [(grouped, 1), (frame.join(&frame, How::Inner).unwrap(), 4)] {
        loads();
        assert_eq!((local.get_partition(1).unwrap().len().unwrap(), loads()), (expected, 1));
    }
}

#[test]
fn sorting_is_stable_in_both_directions() {
    let frame = frame!(3; ("k", Float64, [Some(0.0), Some(f64::NAN), None, Some(-0.0), Some(2.0)]), ("at", Int32, [0, 1, 2, 3, 4]));
    assert_eq!(rows(frame.sort_values(["k"]).unwrap().select(["at"])), ["0", "3", "4", "1", "2"]);
    let descending = frame.sort_values([Order::descending("k")]).unwrap();
    assert_eq!(rows(descending.select(["at"])), ["1", "4", "0", "3", "2"]);
}

#[test]
fn a_timeseries_prints_its_structure_and_is_the_same_in_any_partitions() {
    let series =
        |days| datasets::timeseries("2000-01-01", "2000-01-04", DAY / 8, DAY * days, 7).unwrap();
    assert_eq!(rows(Ok(series(1))), rows(Ok(series(2))));
    assert_eq!(series(2).loc("2000-01-02".."2000-01-03").unwrap().len().unwrap(), 8);
    let expected = "\
timestamp            x
Timestamp(µs)        Float64
2000-01-01T00:00:00  ...
2000-01-03T00:00:00  ...
2000-01-04T00:00:00  ...
npartitions=2, index=timestamp, tasks=6";
    assert_eq!(series(2).select(["timestamp", "x"]).unwrap().to_string(), expected);
}

#[test]
fn periods_and_windows_of_time_cross_partitions() {
    let series = datasets::timeseries("2000-01-01", "2000-01-04", DAY / 2, DAY / 4, 1).unwrap();
    let counts = series.resample(DAY * 2).unwrap().agg([size()]).unwrap();
    assert_eq!(counts.index(), Some("timestamp"));
    assert_eq!(rows(Ok(counts)), ["1999-12-31T00:00:00 2", "2000-01-02T00:00:00 4"]);
    let sums = series.column(1).rolling_time(DAY * 3 / 2).sum().compute::<f64>().unwrap();
    assert_eq!(sums, [1.0, 2.0, 3.0, 3.0, 3.0, 3.0].map(Some));
    let later = datasets::timeseries("2000-02-01", "2000-02-02", DAY, DAY, 1).unwrap();
    assert_eq!(DataFrame::concat([&series, &later]).unwrap().index(), Some("timestamp"));
    assert_eq!(DataFrame::concat([&later, &series]).unwrap().index(), None);
}
