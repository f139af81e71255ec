//! A client runs tasks as they are submitted, and hands back futures of their results.
//!
//! With `--features dashboard` it prints the link of a page that shows them as they run.

use std::sync::Arc;
use std::time::{Duration, Instant};

use shardframe::arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use shardframe::{Client, DataFrame, Progress, col};

fn square(x: i64) -> i64 {
    x * x
}

fn negate(x: i64) -> i64 {
    -x
}

fn sum(all: Vec<i64>) -> i64 {
    all.iter().sum()
}

/// Stands for a call to a slow service.
fn look_up(id: i64) -> (i64, String) {
    std::thread::sleep(Duration::from_millis(500));
    (id, format!("region {}", id % 4))
}

fn main() -> shardframe::Result<()> {
    let client = Client::new(4)?.observe(Progress::new());
    #[cfg(feature = "dashboard")]
    let client = client.with_dashboard()?;
    if let Some(link) = client.dashboard_link() {
        println!("Dashboard: {link}");
    }

    // Futures are arguments to later tasks, so nothing comes back here until it is asked for.
    // The squares are moved into `map`, and each is freed once it has been negated.
    let squares = client.map(square, 0..10_000);
    let negated = client.map(negate, squares);
    let total = client.submit(sum, negated).result()?;
    assert_eq!(total, -333_283_335_000);

    // Tasks that mostly wait need no core. One after another, these would take over eight minutes.
    let start = Instant::now();
    let found = client.gather(&client.io().retries(2).map(look_up, 0..1000))?;
    let waited = start.elapsed();

    let (ids, regions): (Vec<_>, Vec<_>) = found.into_iter().unzip();
    let batch = RecordBatch::try_from_iter([
        ("id", Arc::new(Int64Array::from(ids)) as ArrayRef),
        ("region", Arc::new(StringArray::from(regions))),
    ])?;
    let counts =
        DataFrame::from_batch(&batch, 4)?.group_by(["region"])?.agg([col("id").count()])?;
    let counts = counts.sort_values(["region"])?.compute()?;
    assert_eq!(counts.column::<i64>("id")?, [Some(250); 4]);

    // The progress bar ends with the client that it observes.
    drop(client);
    println!("The sum is {total}. 1,000 lookups took {waited:.1?}:\n{counts}");
    Ok(())
}
