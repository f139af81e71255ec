//! A user's closure on each group.

use std::sync::Arc;

use shardframe::arrow::array::{Int64Array, RecordBatch, record_batch};
use shardframe::arrow::datatypes::{DataType, Field, Schema};
use shardframe::{DataFrame, GroupBy, TaskError};

use crate::{assert_fails, sorted_rows, text_of};

fn grouped(npartitions: usize) -> GroupBy {
    let batch = record_batch!(
        ("k", Utf8, [Some("a"), Some("b"), None, Some("a"), Some("b"), Some("a")]),
        ("v", Int64, [5, 4, 3, 2, 1, 0])
    );
    DataFrame::from_batch(&batch.unwrap(), npartitions).unwrap().group_by(["k"]).unwrap()
}

fn meta(name: &str, data_type: DataType) -> Schema {
    Schema::new(vec![Field::new(name, data_type, true)])
}

fn describe(group: RecordBatch) -> Result<RecordBatch, TaskError> {
    Ok(record_batch!(("seen", Utf8, [text_of(&group).join(", ")]))?)
}

#[test]
fn each_group_arrives_once_whole_and_in_order() {
    for npartitions in [1, 2, 6, 9] {
        assert_eq!(
            sorted_rows(grouped(npartitions).apply(&meta("seen", DataType::Utf8), describe)),
            ["a a 5, a 2, a 0", "b b 4, b 1", "null null 3"]
        );
    }
}

#[test]
fn keys_and_null_groups_can_be_left_out() {
    let plain = grouped(3).group_keys(false).dropna(true);
    let seen = sorted_rows(plain.apply(&meta("seen", DataType::Utf8), describe));
    assert_eq!(seen, ["a 5, a 2, a 0", "b 4, b 1"]);
}

#[test]
fn a_group_may_give_no_rows_or_many() {
    let all_but_first = |g: RecordBatch| Ok(g.slice(1, g.num_rows() - 1).project(&[1])?);
    let applied = grouped(2).apply(&meta("v", DataType::Int64), all_but_first);
    assert_eq!(sorted_rows(applied), ["a 0", "a 2", "b 1"]);
}

#[test]
fn a_clash_a_mismatch_and_a_panic_are_errors() {
    assert_fails(grouped(2).apply(&meta("k", DataType::Utf8), describe), &["group_keys(false)"]);
    let mistyped = grouped(2).apply(&meta("seen", DataType::Int8), describe).unwrap();
    assert_fails(mistyped.compute(), &["seen", "Int8", "Utf8"]);
    let panicking = grouped(2).apply(&meta("v", DataType::Int64), |_| panic!("bad group"));
    assert_fails(panicking.unwrap().compute(), &["apply[", "bad group"]);
}

#[test]
fn many_groups_each_keep_their_own_key() {
    const GROUPS: i64 = 20_000;
    let keys = Arc::new(Int64Array::from_iter_values((0..2 * GROUPS).map(|row| row % GROUPS)));
    let batch = RecordBatch::try_from_iter([("k", keys.clone() as _), ("v", keys as _)]).unwrap();
    let grouped = DataFrame::from_batch(&batch, 5).unwrap().group_by(["k"]).unwrap();
    let applied = grouped.apply(&meta("v", DataType::Int64), |group| Ok(group.project(&[1])?));
    let joined = applied.unwrap().compute().unwrap().to_batch().unwrap();
    assert_eq!(joined.num_rows(), batch.num_rows());
    assert_eq!(&joined["k"], &joined["v"]);
}
