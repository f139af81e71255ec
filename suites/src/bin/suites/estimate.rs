//! `suites estimate`.

use anyhow::{Context, Result, ensure};
use serde_json::json;
use shardframe::cluster::estimate;
use suites::h2o::Tables;

use crate::h2o::chosen;
use crate::print_json;

/// Planning reads every partition's keys, and lists every task.
const MAX_ROWS: f64 = 1e11;
const MAX_PARTITIONS: f64 = 1e5;

#[derive(clap::Args)]
pub struct Args {
    /// The rows of the large tables
    #[arg(long, default_value = "1e10")]
    rows: f64,
    /// The rows of a partition
    #[arg(long, default_value = "5e6")]
    partition_rows: f64,
    /// A broadcast join sends its small side to each of them
    #[arg(long, default_value = "100")]
    workers: u64,
}

impl Args {
    pub fn run(&self) -> Result<()> {
        let Self { rows, partition_rows, workers } = *self;
        ensure!((1.0..=MAX_ROWS).contains(&rows), "--rows must be 1 to {MAX_ROWS:e}");
        let least = (rows / MAX_PARTITIONS).max(1.0);
        ensure!((least..=1e8).contains(&partition_rows), "--partition-rows must be {least} to 1e8");
        let tables = Tables::stand_ins(rows as u64, partition_rows as usize);
        for workload in chosen(&[]) {
            let cost = estimate(&workload.plan(&tables)?).context(workload.name)?;
            print_json(&json!({
                "question": workload.name,
                "tasks": cost.tasks,
                "shuffled_bytes": cost.shuffled_bytes,
                "broadcast_bytes": cost.broadcast_bytes.saturating_mul(workers),
            }))?;
        }
        Ok(())
    }
}
