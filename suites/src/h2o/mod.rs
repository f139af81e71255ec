//! The group-by questions of h2oai's db-benchmark, and two workloads in their style.

mod generate;
mod shape;
mod workloads;

use shardframe::arrow::array::RecordBatch;
use shardframe::{DataFrame, Result};

pub use generate::{generate, generate_batch};
pub use shape::{Shape, ShapeError};
pub use workloads::{WORKLOADS, Workload};

/// Small enough that the cores get even shares, and large enough that a task is not overhead.
const PARTITION_ROWS: usize = 125_000;

/// Cuts `batches` into partitions of the size that the suite runs on, without copying them.
fn partitioned(batches: &[RecordBatch]) -> Vec<RecordBatch> {
    let cut = |batch: &RecordBatch| {
        let (batch, rows) = (batch.clone(), batch.num_rows());
        let starts = (0..rows).step_by(PARTITION_ROWS);
        starts.map(move |start| batch.slice(start, PARTITION_ROWS.min(rows - start)))
    };
    batches.iter().flat_map(cut).collect()
}

/// Loads a Parquet file of the group-by table into memory, with the file's own types.
pub fn load(path: &std::path::Path) -> Result<DataFrame> {
    let table = DataFrame::read_parquet(path)?.compute()?;
    DataFrame::from_batches(table.schema(), &partitioned(table.batches()))
}
