//! Groups a table by nearly unique keys on a Dask cluster, and checks the answer.
//!
//! `cluster [DATA_MB [WORKER_MB]]`, by default 32 MB on two local workers of 1,000 MB. With
//! `SHARDFRAME_CLUSTER` set to a scheduler's address, it runs there.

use std::sync::Arc;

use shardframe::arrow::array::{ArrayRef, Int64Array, RecordBatch};
use shardframe::arrow::datatypes::Int64Type;
use shardframe::cluster::{Cluster, Options, Registry};
use shardframe::{DataFrame, TaskError, col, size};

const PARTITION_MB: i64 = 16;
const PARTITION_ROWS: i64 = PARTITION_MB * 1_000_000 / 32;

/// One row in a hundred repeats the key of a much earlier one. The other columns follow from the key.
fn partition(number: usize) -> Result<RecordBatch, TaskError> {
    let key_of = |row: i64| if row % 100 == 99 { row / 9900 * 100 + row / 100 % 99 } else { row };
    let start = number as i64 * PARTITION_ROWS;
    let keys = Int64Array::from_iter_values((start..start + PARTITION_ROWS).map(key_of));
    let times = |factor| Arc::new(keys.unary::<_, Int64Type>(|key| key * factor)) as ArrayRef;
    Ok(RecordBatch::try_from_iter(
        [("key", 1), ("a", 2), ("b", 3), ("c", 4)].map(|(name, factor)| (name, times(factor))),
    )?)
}

fn main() -> Result<(), TaskError> {
    // Workers start this same executable, and in them this call never returns.
    Registry::new().function(partition).install();

    let argument =
        |at, default| std::env::args().nth(at).map_or(Ok(default), |mb| mb.parse::<u32>());
    let partitions = i64::from(argument(1, 32)?) / PARTITION_MB;
    let local = Options::default().memory_limit(u64::from(argument(2, 1000)?) * 1_000_000);
    let cluster = Cluster::from_env()?.map_or_else(|| local.local(2), Ok)?;
    println!("Dashboard: {}", cluster.dashboard_link().unwrap_or("none"));

    // From here on, it is the program that would run on one machine.
    let frame = DataFrame::from_map(&partition(0)?.schema(), partitions as usize, partition)?;
    let groups =
        frame.group_by(["key"])?.agg([col("a").min(), col("b").max(), col("c").sum(), size()])?;
    let fits = col("a").eq(col("key") * 2)
        & col("b").eq(col("key") * 3)
        & col("c").eq(col("key") * col("size") * 4);
    let totals = groups
        .agg([size().alias("groups"), fits.sum().alias("fit"), col("size").sum()])?
        .compute()?;

    let rows = partitions * PARTITION_ROWS;
    assert_eq!([totals.column("groups")?, totals.column("fit")?], [[Some(rows / 100 * 99)]; 2]);
    assert_eq!(totals.column("size")?, [Some(rows)]);
    println!("{totals}\n{:#?}", cluster.usage()?);
    Ok(())
}
