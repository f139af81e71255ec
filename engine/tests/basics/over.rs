//! Windows within groups.

use std::time::Duration;

use shardframe::arrow::datatypes::{DataType, TimeUnit};
use shardframe::{DataFrame, Order, Over, Series, col};

use crate::{assert_fails, frame, rows};

/// By time, the group `a` has 20, 10, null, 40.
fn events(partitions: usize) -> DataFrame {
    let events = frame!(partitions;
        ("user", Utf8, [Some("a"), None, Some("a"), Some("a"), None, Some("a")]),
        ("time", Int64, [2, 7, 1, 9, 5, 2]),
        ("x", Int64, [Some(10), Some(1), Some(20), Some(40), Some(2), None]));
    events.assign("time", col("time").cast(DataType::Timestamp(TimeUnit::Second, None))).unwrap()
}

#[track_caller]
fn assert_by_time(window: impl Fn(Over) -> Series, expected: &str) {
    for partitions in 1..=7 {
        let events = events(partitions);
        let values = window(events.over(["user"]).unwrap().order_by(["time"]).unwrap());
        let values = rows(events.assign("y", values).unwrap().select(["y"]));
        assert_eq!(values.join(" "), expected, "in {partitions} partitions");
    }
}

#[test]
fn values_come_from_the_rows_group_and_stay_in_its_place() {
    assert_by_time(|over| over.shift("x", 1), "20 2 null null null 10");
    assert_by_time(|over| over.shift("x", -1), "null null 10 null 1 40");
    assert_by_time(|over| over.diff("x", 1), "-10 -1 null null null null");
    assert_by_time(|over| over.cumsum(col("x") * 2), "60 6 40 140 4 null");
    assert_by_time(|over| over.cummin("x"), "10 1 20 10 2 null");
    assert_by_time(|over| over.cummax("x"), "20 2 20 40 2 null");
    assert_by_time(|over| over.rolling("x", 2).sum(), "30.0 3.0 null null null null");
    let period = Duration::from_secs(2);
    assert_by_time(|over| over.rolling_time("x", period).sum(), "30.0 1.0 20.0 40.0 2.0 30.0");
}

#[test]
fn equal_rows_share_a_rank_but_not_a_number() {
    assert_by_time(|over| over.row_number(), "2 2 1 4 1 3");
    assert_by_time(|over| over.rank(), "2 2 1 4 1 2");
    assert_by_time(|over| over.dense_rank(), "2 2 1 3 1 2");
    let by_x = |over: Over| over.order_by([Order::descending("x")]).unwrap().rank();
    assert_by_time(by_x, "3 2 2 1 1 4");
}

#[test]
fn without_an_order_a_group_has_the_frames() {
    let events = events(4);
    let over = events.over(["user"]).unwrap();
    assert_eq!(rows(over.cumsum("x").to_frame()).join(" "), "10 1 30 70 3 null");
    assert_fails(over.rank().to_frame(), &["rank needs an order"]);
    assert_fails(over.cumsum("user").to_frame(), &["`user`"]);
    assert_fails(events.over(["nobody"]), &["nobody"]);
}

#[test]
fn a_later_filter_does_not_change_the_windows() {
    let events = events(3);
    let numbered = events.assign("n", events.over(["user"]).unwrap().row_number()).unwrap();
    assert_eq!(rows(numbered.filter(col("x").ge(20)).unwrap().select(["n"])), ["2", "3"]);
}
