//! Joins, and the faults that other partitioned engines have had in them.

use std::sync::Arc;

use shardframe::arrow::array::{ArrayRef, DictionaryArray, Int64Array, RecordBatch};
use shardframe::arrow::datatypes::{DataType, Int8Type};
use shardframe::{DataFrame, How, Merge, Settings, Strategy, col, size};

use crate::{assert_fails, frame, rows, sorted_rows};

fn left(partitions: usize) -> DataFrame {
    frame!(partitions; ("k", Int32, [Some(1), Some(2), Some(2), None]), ("v", Utf8, ["a", "b", "c", "d"]))
}

fn right(partitions: usize) -> DataFrame {
    frame!(partitions; ("k", Int64, [Some(2), Some(2), Some(3), None]), ("v", Utf8, ["x", "y", "z", "w"]))
}

#[test]
fn each_kind_gives_its_rows_with_any_strategy_empty_partitions_and_129_of_them() {
    let pairs = ["2 b x", "2 b y", "2 c x", "2 c y"];
    let (only_left, only_right) = (["1 a null", "null d null"], ["3 null z", "null null w"]);
    for (how, mut expected) in [
        (How::Inner, pairs.to_vec()),
        (How::Left, [&pairs[..], &only_left].concat()),
        (How::Right, [&pairs[..], &only_right].concat()),
        (How::Outer, [&pairs[..], &only_left, &only_right].concat()),
        (How::Semi, vec!["2 b", "2 c"]),
        (How::Anti, vec!["1 a", "null d"]),
    ] {
        expected.sort();
        for (ours, theirs) in [(1, 1), (2, 9), (9, 1), (129, 129)] {
            let (left, right) = (left(ours), right(theirs));
            let broadcast = if how == How::Outer { Strategy::Auto } else { Strategy::Broadcast };
            for (strategy, limit) in [(broadcast, 1), (broadcast, 1 << 30), (Strategy::Shuffle, 1)]
            {
                let left = left.with_settings(Settings::default().memory_limit(limit));
                let joined = left.merge_with(&right, &Merge::new(["k"], how).strategy(strategy));
                assert_eq!(sorted_rows(joined), expected, "{how:?} {strategy:?} {ours} {theirs}");
            }
            let left = left.cast([("k", DataType::Int64)]).unwrap().set_index("k").unwrap();
            let joined = left.join(&right.set_index("k").unwrap(), how).unwrap();
            assert_eq!(joined.index(), Some("k"));
            assert_eq!(sorted_rows(Ok(joined)), expected, "{how:?} along divisions");
        }
    }
}

#[test]
fn keys_may_be_several_and_named_differently() {
    let other = frame!(2; ("n", Int32, [2, 2]), ("name", LargeUtf8, ["c", "q"]), ("v", Boolean, [true, false]));
    let merge = Merge::new(["k", "v"], How::Inner).right_on(["n", "name"]).suffix("_2");
    let joined = left(3).merge_with(&other, &merge).unwrap();
    assert_eq!(joined.columns(), ["k", "v", "n", "name", "v_2"]);
    assert_eq!(rows(Ok(joined)), ["2 c 2 c true"]);
    assert_fails(left(1).merge_with(&other, &merge.clone().suffix("")), &["`v`", "suffix"]);
    assert_fails(left(1).merge_with(&other, &merge.right_on(["n"])), &["2 and 1"]);
}

#[test]
fn integer_keys_meet_equal_floats_or_are_refused() {
    let floats = frame!(3; ("k", Float64, [2.0, 1.5, 1.0]));
    let merge = Merge::new(["k"], How::Inner).strategy(Strategy::Shuffle);
    assert_eq!(sorted_rows(left(3).merge_with(&floats, &merge)), ["1 a", "2 b", "2 c"]);
    assert_fails(right(3).merge_with(&floats, &merge), &["Int64", "Float64", "cast"]);
    assert_fails(
        left(1).merge(&right(1), ["k"], How::Inner).unwrap().merge(&floats, ["v"], How::Left),
        &["`v`"],
    );
}

#[test]
fn categories_compare_group_and_join_by_value_whatever_their_codes() {
    let batch = |names: [&'static str; 2]| {
        let names: DictionaryArray<Int8Type> = names.into_iter().collect();
        RecordBatch::try_from_iter([("k", Arc::new(names) as _)]).unwrap()
    };
    let batches = [batch(["a", "b"]), batch(["b", "c"])];
    let unknown =
        DataFrame::from_map(&batches[0].schema(), 2, move |at| Ok(batches[at].clone())).unwrap();
    assert!(unknown.categories("k").unwrap().is_none());
    let folder = tempfile::tempdir().unwrap();
    unknown.to_parquet(folder.path().join("t")).unwrap();
    let other = frame!(2; ("k", Utf8, ["c", "b"]), ("v", Int32, [1, 2]))
        .set_categories("k", ["z", "c", "b"])
        .unwrap();
    for frame in [DataFrame::read_parquet(folder.path().join("t")).unwrap(), unknown] {
        assert_eq!(
            sorted_rows(frame.group_by(["k"]).unwrap().agg([size()])),
            ["a 1", "b 2", "c 1"]
        );
        assert_eq!(rows(frame.filter(col("k").eq(shardframe::lit("b")))), ["b", "b"]);
        for strategy in [Strategy::Shuffle, Strategy::Broadcast] {
            let joined =
                frame.merge_with(&other, &Merge::new(["k"], How::Inner).strategy(strategy));
            assert_eq!(sorted_rows(joined), ["b 2", "b 2", "c 1"]);
        }
    }
}

#[test]
fn a_left_join_on_unique_keys_does_not_copy_the_left_columns() {
    let values = Int64Array::from(vec![5, 6, 7]);
    let batch = RecordBatch::try_from_iter([("k", Arc::new(values.clone()) as _)]).unwrap();
    let other = frame!(1; ("k", Int64, [6, 5]), ("v", Int32, [1, 2]));
    let joined = DataFrame::from_batch(&batch, 1).unwrap().merge(&other, ["k"], How::Left);
    let joined = joined.unwrap().compute().unwrap();
    assert_eq!(
        joined.batches()[0]["k"].to_data().buffers()[0].as_ptr(),
        values.values().inner().as_ptr()
    );
}

#[test]
fn rows_are_in_the_same_partitions_whichever_columns_are_read() -> shardframe::Result<()> {
    let numbers: ArrayRef = Arc::new(Int64Array::from_iter_values(0..1000));
    let batch =
        RecordBatch::try_from_iter(["key", "a", "b", "c"].map(|name| (name, numbers.clone())))?;
    let frame = DataFrame::from_batch(&batch, 4)?;
    // The table has room for the keys of the right side, but not for all of its columns.
    let settings = Settings::default().scheduler(shardframe::Scheduler::Synchronous);
    let left = frame.select(["key"])?.with_settings(settings.memory_limit(12 * 10_000));
    let joined = left.merge(&frame, ["key"], How::Left)?;
    let lengths = |of: &DataFrame| {
        Ok::<_, shardframe::Error>(Vec::from_iter(
            of.compute()?.batches().iter().map(RecordBatch::num_rows),
        ))
    };
    assert_eq!(lengths(&joined.select(["key"])?)?, lengths(&joined)?);
    Ok(())
}
