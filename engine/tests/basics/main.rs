//! Frames, expressions and group-by, through the public interface.
//!
//! Answers on random tables are checked against polars, in the `oracle` package.

mod apply;
mod group_by;
mod parquet_file;
mod planning;

use shardframe::arrow::array::RecordBatch;
use shardframe::arrow::util::display::{ArrayFormatter, FormatOptions};
use shardframe::{DataFrame, Result};

/// The rows as text, in the frame's order.
#[track_caller]
fn rows(frame: Result<DataFrame>) -> Vec<String> {
    text_of(&frame.unwrap().compute().unwrap().to_batch().unwrap())
}

#[track_caller]
fn sorted_rows(frame: Result<DataFrame>) -> Vec<String> {
    let mut rows = rows(frame);
    rows.sort();
    rows
}

fn text_of(batch: &RecordBatch) -> Vec<String> {
    let options = FormatOptions::new().with_null("null");
    let columns = batch.columns().iter().map(|column| ArrayFormatter::try_new(column, &options));
    let columns: Vec<_> = columns.map(Result::unwrap).collect();
    let row = |row| columns.iter().map(|c| c.value(row).to_string()).collect::<Vec<_>>().join(" ");
    (0..batch.num_rows()).map(row).collect()
}

#[track_caller]
fn assert_fails<T>(result: Result<T>, parts: &[&str]) {
    let message = result.err().expect("an error").to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{parts:?} are not in: {message}");
}
