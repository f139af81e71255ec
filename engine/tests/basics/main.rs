//! Frames, through the public interface.
//!
//! Answers on random tables are checked against polars, in the `oracle` package.

mod apply;
mod caches;
mod calendar;
mod conversions;
mod csv;
mod csv_blocks;
mod csv_layout;
mod csv_values;
mod cutting;
mod decimals;
mod everyday;
mod files;
mod folders;
mod group_by;
mod index;
mod join_kinds;
mod join_plans;
mod joins;
mod json_lines;
mod limits;
mod loops;
mod messages;
mod old_releases;
mod optimizer;
mod over;
mod parquet_file;
mod parquet_metadata;
mod planning;
mod reshape;
mod rewrites;
mod scans;
mod text_files;
mod write_modes;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use shardframe::arrow::array::RecordBatch;
use shardframe::arrow::util::display::{ArrayFormatter, FormatOptions};
use shardframe::{DataFrame, Result};

/// A frame in so many partitions, of columns as `record_batch!` takes them.
macro_rules! frame {
    ($partitions:expr; $($column:tt),+) => {{
        let batch = shardframe::arrow::array::record_batch!($($column),+).unwrap();
        shardframe::DataFrame::from_batch(&batch, $partitions).unwrap()
    }};
}
pub(crate) use frame;

/// The same rows, and the number of partitions that have been loaded of them.
fn counted(frame: &DataFrame) -> (DataFrame, impl Fn() -> usize + use<>) {
    let (table, loads) = (frame.compute().unwrap(), Arc::new(AtomicUsize::new(0)));
    let counter = loads.clone();
    let frame = DataFrame::from_map(frame.schema(), frame.npartitions(), move |partition| {
        counter.fetch_add(1, Ordering::Relaxed);
        Ok(table.batches()[partition].clone())
    });
    (frame.unwrap(), move || loads.swap(0, Ordering::Relaxed))
}

/// The rows of each partition, joined by commas.
#[track_caller]
fn partitions(frame: Result<DataFrame>) -> Vec<String> {
    frame
        .unwrap()
        .compute()
        .unwrap()
        .batches()
        .iter()
        .map(|batch| text_of(batch).join(","))
        .collect()
}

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
