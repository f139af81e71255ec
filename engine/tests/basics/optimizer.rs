//! What the optimizer saves, and what it must leave alone.

use shardframe::{DataFrame, How, Settings, col, lit, size};

use crate::{counted, frame, rows, sorted_rows};

fn optimized(frame: &DataFrame) -> String {
    let plans = frame.explain().unwrap();
    plans.split_once("Optimized:\n").unwrap().1.split_once("Physical:\n").unwrap().0.to_owned()
}

#[test]
fn a_filter_sinks_to_the_scan_which_skips_row_groups_and_columns() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("t.parquet");
    frame!(3; ("k", Int32, [1, 2, 3, 4, 5, 6]), ("v", Utf8, ["a", "b", "c", "d", "e", "f"]), ("w", Int32, [0, 0, 0, 0, 0, 0]))
        .to_parquet(&path)
        .unwrap();
    let names = frame!(1; ("v", Utf8, ["d", "e"]), ("name", Utf8, ["dee", "ee"]));
    let joined = DataFrame::read_parquet(&path).unwrap().rename([("k", "n")]).unwrap().merge(
        &names,
        ["v"],
        How::Inner,
    );
    let wanted = joined
        .unwrap()
        .filter(col("n").gt(4) & col("name").ne(lit("x")))
        .unwrap()
        .select(["name"])
        .unwrap();
    let plan = optimized(&wanted);
    let lines: Vec<_> = plan.lines().map(str::trim).collect();
    assert!(lines[0].ends_with("skipping 2 of 3 row groups: [0, 1], where `k`.gt(4)"), "{plan}");
    assert_eq!(lines[1], "npartitions=3, about 2 rows: `v`");
    assert_eq!(rows(Ok(wanted)), ["ee"]);
}

#[test]
fn statistics_never_hide_a_nan_or_a_null() {
    let folder = tempfile::tempdir().unwrap();
    let frame = frame!(3; ("x", Float64, [Some(1.0), Some(f64::NAN), Some(-0.0), None, Some(9.0), Some(8.0)]));
    frame.to_parquet(folder.path().join("t")).unwrap();
    let read = DataFrame::read_parquet(folder.path().join("t")).unwrap();
    let x = || col("x");
    for test in [
        x().gt(5),
        x().ne(1),
        x().eq(0),
        x().eq(f64::NAN),
        lit(5).lt(x()) | x().is_null(),
        !x().lt(2),
        x().is_in([8, 0]),
    ] {
        assert_eq!(rows(read.filter(test.clone())), rows(frame.filter(test.clone())), "{test}");
    }
}

#[test]
fn work_that_is_shared_or_written_twice_runs_once() {
    let (frame, loads) = counted(&frame!(4; ("k", Int32, [1, 1, 2, 3])));
    let sizes = || frame.group_by(["k"]).unwrap().agg([size()]).unwrap();
    let joined = sizes().merge(&sizes(), ["k"], How::Inner).unwrap();
    assert_eq!(optimized(&joined).matches("group_by [").count(), 1);
    assert_eq!(
        (sorted_rows(Ok(joined)), loads()),
        (["1 2 2", "2 1 1", "3 1 1"].map(String::from).into(), 4)
    );
}

#[test]
fn a_filter_stays_above_what_it_would_change() {
    let left = frame!(2; ("k", Int32, [1, 2, 3]), ("v", Int32, [1, 2, i32::MAX]));
    let right = frame!(2; ("k", Int32, [1, 2]), ("w", Int32, [5, 6]));
    let running = left.assign("sum", left.column("k").cumsum()).unwrap();
    for (frame, expected) in [
        (
            left.merge(&right, ["k"], How::Left).unwrap().filter(col("w").is_null()),
            "3 2147483647 null",
        ),
        (left.merge(&right, ["k"], How::Inner).unwrap().filter((col("v") + 1).gt(2)), "2 2 6"),
        (running.filter(col("k").eq(2)), "2 2 3"),
        (left.agg([size()]).unwrap().filter(true), "3"),
    ] {
        let plain = frame.as_ref().unwrap().with_settings(Settings::default().optimize(false));
        assert_eq!([rows(frame), rows(Ok(plain))], [[expected]; 2]);
    }
}
