//! Joins with a condition, as-of joins and cross joins, against nested loops.

use std::sync::Arc;

use fastrand::Rng;
use shardframe::arrow::array::{ArrayRef, Int64Array, RecordBatch};
use shardframe::{AsOf, DataFrame, How, Merge, col, lit};

use crate::{assert_fails, frame, rows, sorted_rows};

/// A key, a time, and the row's number.
type Row = [Option<i64>; 3];

fn random(rng: &mut Rng) -> (Vec<Row>, DataFrame) {
    let length = rng.i64(0..25);
    let mut draw = |levels| Some(rng.i64(0..levels)).filter(|_| rng.u8(..) > 30);
    let rows = Vec::from_iter((0..length).map(|id| [draw(4), draw(8), Some(id)]));
    let frame = frame_of(&rows, rng.usize(1..6));
    (rows, frame)
}

fn frame_of(rows: &[Row], partitions: usize) -> DataFrame {
    let columns = ["key", "time", "id"].into_iter().enumerate().map(|(at, name)| {
        let values = Int64Array::from_iter(rows.iter().map(|row| row[at]));
        (name, Arc::new(values) as ArrayRef, true)
    });
    let batch = RecordBatch::try_from_iter_with_nullable(columns).unwrap();
    DataFrame::from_batch(&batch, partitions).unwrap()
}

fn text(values: &[&[Option<i64>]]) -> String {
    let shown = |value: Option<i64>| value.map_or("null".to_owned(), |it| it.to_string());
    Vec::from_iter(values.concat().into_iter().map(shown)).join(" ")
}

fn have_one_key(a: &Row, b: &Row) -> bool {
    a[0].is_some() && a[0] == b[0]
}

fn nested_loops(
    left: &[Row],
    right: &[Row],
    how: How,
    meet: impl Fn(&Row, &Row) -> bool,
) -> Vec<String> {
    let mut joined = Vec::new();
    for a in left {
        let pairs = right.iter().filter(|b| meet(a, b)).map(|b| text(&[a, &b[1..]]));
        let pairs = Vec::from_iter(pairs);
        match (how, pairs.is_empty()) {
            (How::Semi, false) | (How::Anti, true) => joined.push(text(&[a])),
            (How::Semi | How::Anti, _) => {}
            (How::Left | How::Outer, true) => joined.push(text(&[a, &[None; 2]])),
            _ => joined.extend(pairs),
        }
    }
    if matches!(how, How::Right | How::Outer) {
        let alone = right.iter().filter(|b| !left.iter().any(|a| meet(a, b)));
        joined.extend(alone.map(|b| text(&[&b[..1], &[None; 2], &b[1..]])));
    }
    joined.sort();
    joined
}

#[test]
fn a_condition_decides_which_rows_are_unmatched() {
    type Holds = fn(&Row, &Row) -> bool;
    let conditions: [(_, Holds); 3] = [
        (col("time").lt("time_right"), |a, b| a[1].is_some() && a[1] < b[1]),
        (col("time_right").gt(3), |_, b| b[1] > Some(3)),
        (col("time").gt(3), |a, _| a[1] > Some(3)),
    ];
    let mut rng = Rng::with_seed(3);
    for _ in 0..8 {
        let ((a, left), (b, right)) = (random(&mut rng), random(&mut rng));
        for how in [How::Inner, How::Left, How::Right, How::Outer, How::Semi, How::Anti] {
            for (condition, holds) in &conditions {
                let merge = Merge::new(["key"], how).condition(condition.clone());
                let expected = nested_loops(&a, &b, how, |a, b| have_one_key(a, b) && holds(a, b));
                assert_eq!(sorted_rows(left.merge_with(&right, &merge)), expected, "{merge:?}");
            }
        }
    }
}

#[test]
fn an_as_of_join_takes_the_nearest_row_on_one_side() {
    let mut rng = Rng::with_seed(4);
    for round in 0..40 {
        let ((a, left), (b, right)) = (random(&mut rng), random(&mut rng));
        let (is_forward, has_key) = (round % 2 == 0, round % 4 < 2);
        let as_of = AsOf::new("time").by(has_key.then_some("key"));
        let as_of = if is_forward { as_of.forward() } else { as_of };
        let expected = a.iter().map(|a| {
            let can_match =
                |b: &&Row| a[1].is_some() && b[1].is_some() && (!has_key || have_one_key(a, b));
            let candidates = b.iter().filter(can_match);
            let nearest = if is_forward {
                candidates.filter(|b| b[1] >= a[1]).min_by_key(|b| b[1])
            } else {
                candidates.filter(|b| b[1] <= a[1]).max_by_key(|b| b[1])
            };
            text(&[a, &[nearest.and_then(|b| b[2])]])
        });
        let joined = left.merge_asof(&right, &as_of).unwrap();
        let actual = rows(joined.select(["key", "time", "id", "id_right"]));
        assert_eq!(actual, Vec::from_iter(expected), "{as_of:?}");
    }
}

#[test]
fn integer_keys_match_however_wide_their_gaps_are() {
    let mut rng = Rng::with_seed(5);
    for gap in [1, 700, 1 << 40] {
        let mut side = |_| {
            let mut row =
                |id| [Some(rng.i64(-20..20) * gap).filter(|_| rng.u8(..) > 20), None, Some(id)];
            let rows = Vec::from_iter((0..300).map(&mut row));
            (frame_of(&rows, 1), rows)
        };
        let [(left, a), (right, b)] = [0, 1].map(&mut side);
        let expected = nested_loops(&a, &b, How::Outer, have_one_key);
        assert_eq!(sorted_rows(left.merge(&right, ["key"], How::Outer)), expected);
    }
}

#[test]
fn a_cross_join_has_every_pair() {
    let (sizes, colours) = (frame!(3; ("x", Int32, [1, 2])), frame!(2; ("x", Utf8, ["r", "g"])));
    assert_eq!(sorted_rows(sizes.cross_join(&colours)), ["1 g", "1 r", "2 g", "2 r"]);
    assert!(rows(sizes.cross_join(&colours.filter(col("x").eq(lit("b"))).unwrap())).is_empty());
}

#[test]
fn mistakes_are_named_when_the_plan_is_made() {
    let (numbers, words) = (frame!(1; ("t", Int32, [1])), frame!(1; ("t", Utf8, ["a"])));
    let merge = Merge::new(["t"], How::Left);
    assert_fails(numbers.merge_with(&numbers, &merge.clone().condition(col("u").gt(1))), &["`u`"]);
    assert_fails(numbers.merge_with(&numbers, &merge.condition(col("t"))), &["Int32"]);
    assert_fails(numbers.merge_asof(&words, &AsOf::new("t")), &["`t`", "Int32", "Utf8"]);
    assert_fails(numbers.merge_asof(&numbers, &AsOf::new("when")), &["`when`"]);
}
