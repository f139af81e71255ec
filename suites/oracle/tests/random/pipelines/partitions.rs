//! Steps that change partitions, or whose result depends on them.

use fastrand::Rng;
use shardframe::DataFrame;
use shardframe::arrow::array::RecordBatch;

use super::pipeline::{COLUMNS, Optimizer, Outcome, Pipeline, assert_same_rows, rows_of};
use crate::tables::{Family, pick};

pub fn repartition(pipeline: &mut Pipeline, rng: &mut Rng) {
    pipeline.fix_order();
    let same = Outcome::new(pipeline.rows.clone(), pipeline.is_ordered);
    let (count, bytes) = (rng.usize(1..8), pick(rng, &[300, 3000]));
    let text = pipeline.find(rng, |column| pipeline.family(column) == Family::Text);
    match (rng.usize(..6), text.map(|column| COLUMNS[column])) {
        (0, _) => {
            let by_size = |frame: &DataFrame, _| frame.repartition_by_size(bytes);
            pipeline.step(format!("repartition_by_size {bytes}"), by_size, same);
        }
        (1, _) => pipeline.step("persist".to_owned(), |frame, _| frame.persist(), same),
        (2, Some(text)) => {
            pipeline.step(format!("categorize {text}"), |frame, _| frame.categorize([text]), same);
        }
        _ => pipeline.step(format!("repartition {count}"), |own, _| own.repartition(count), same),
    }
}

pub fn get_partition(pipeline: &mut Pipeline, rng: &mut Rng) {
    pipeline.fix_order();
    let mut partitions = pipeline.check();
    let at = rng.usize(..partitions.len());
    let expected = Outcome::new(partitions.swap_remove(at), true);
    pipeline.step(format!("get_partition {at}"), |frame, _| frame.get_partition(at), expected);
}

/// Keeps the first half of each partition.
pub fn map_partitions(pipeline: &mut Pipeline, _: &mut Rng) {
    pipeline.fix_order();
    let halves = pipeline.check().into_iter().flat_map(|mut rows| {
        rows.truncate(rows.len().div_ceil(2));
        rows
    });
    let half = |batch: RecordBatch| Ok(batch.slice(0, batch.num_rows().div_ceil(2)));
    pipeline.step(
        "map_partitions".to_owned(),
        |frame, _| frame.map_partitions(frame.schema(), half),
        Outcome::new(halves.collect(), true),
    );
}

/// They compute only some partitions, and `len` none of the columns.
pub fn head_or_tail(pipeline: &mut Pipeline, rng: &mut Rng) {
    pipeline.learn_order();
    pipeline.history.push("head_or_tail".to_owned());
    let (frame, rows) = (pipeline.frame(Optimizer::On), &pipeline.rows[..]);
    let count = rng.usize(..=rows.len());
    let (found, expected) = match rng.bool() {
        true => (frame.head(count), &rows[..count]),
        false => (frame.tail(count), &rows[rows.len() - count..]),
    };
    assert_same_rows(&rows_of(&found.unwrap().to_batch().unwrap()), expected, "at one end");
    assert_eq!(frame.len().unwrap(), rows.len());
}
