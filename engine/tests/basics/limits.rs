//! `limit` and `top_k`, of a frame and of each group.

use shardframe::arrow::array::{ArrayRef, Int64Array, RecordBatch};
use shardframe::{DataFrame, Order, col};

use crate::{counted, frame, rows};

fn scores(partitions: usize) -> DataFrame {
    frame!(partitions;
        ("team", Utf8, ["a", "b", "a", "b", "a", "c"]),
        ("score", Int32, [Some(3), None, Some(9), Some(3), Some(3), None]))
}

#[test]
fn the_largest_rows_come_first_and_of_equal_ones_the_earliest() {
    for partitions in 1..=7 {
        let scores = scores(partitions);
        assert_eq!(rows(Ok(scores.limit(3))), ["a 3", "b null", "a 9"]);
        assert!(rows(Ok(scores.limit(0))).is_empty());
        assert_eq!(rows(scores.top_k(3, ["score"])), ["a 9", "a 3", "b 3"]);
        assert_eq!(rows(scores.top_k(2, [Order::ascending("score")])), ["a 3", "b 3"]);
        assert_eq!(rows(scores.top_k(usize::MAX, ["score"]))[3..], ["a 3", "b null", "c null"]);
        let best = scores.group_by(["team"]).unwrap().top_k(2, ["score"]);
        assert_eq!(rows(best), ["a 3", "b null", "a 9", "b 3", "c null"]);
    }
}

#[test]
fn a_filter_after_a_limit_stays_after_it() {
    let of_b = col("team").eq(shardframe::lit("b"));
    assert_eq!(rows(scores(3).limit(3).filter(of_b.clone())), ["b null"]);
    assert_eq!(rows(scores(3).top_k(2, ["score"]).unwrap().filter(of_b)), [""; 0]);
}

#[test]
fn the_head_of_a_sort_reads_its_input_once() {
    let (scores, loads) = counted(&scores(4));
    let sorted = scores.sort_values(["score"]).unwrap().select(["team"]).unwrap();
    let teams = sorted.head(4).unwrap().column::<String>("team").unwrap();
    assert_eq!(Vec::from_iter(teams.into_iter().flatten()), ["a", "b", "a", "a"]);
    assert_eq!(loads(), 4);
}

#[test]
fn top_k_is_the_start_of_the_whole_sort() {
    let mut rng = fastrand::Rng::with_seed(17);
    for _ in 0..40 {
        let (length, levels) = (rng.usize(0..300), rng.i64(1..40));
        let columns = ["a", "b", "c"].map(|name| {
            let values = (0..length).map(|_| Some(rng.i64(0..levels)).filter(|_| rng.u8(..) > 30));
            (name, std::sync::Arc::new(Int64Array::from_iter(values)) as ArrayRef, true)
        });
        let batch = RecordBatch::try_from_iter_with_nullable(columns).unwrap();
        let frame = DataFrame::from_batch(&batch, rng.usize(1..20)).unwrap();
        let (order, k) = ([Order::descending("a"), Order::ascending("b")], rng.usize(0..60));
        let mut expected = rows(frame.sort_values(order.clone()));
        expected.truncate(k);
        assert_eq!(rows(frame.top_k(k, order)), expected);
    }
}
