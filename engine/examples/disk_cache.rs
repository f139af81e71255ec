//! Keeps frames on disk between runs: under a name, or around a slow step while you debug.

use std::cell::Cell;
use std::time::Duration;

use shardframe::{DebugCache, DiskCache, col, datasets};

const HOUR: Duration = Duration::from_secs(3600);

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let frame = datasets::timeseries("2000-01-01", "2000-01-11", HOUR, 48 * HOUR, 1)?;
    let frame = frame.categorize(["name"])?;

    // `persist` computes the frame, and gives back a lazy one with the same index and categories.
    let cache = DiskCache::new(folder.path().join("named"));
    let saved = cache.persist("readings", &frame)?;
    println!("{saved}\n{:?}", cache.list()?);
    assert_eq!(saved.divisions(), frame.divisions());
    assert_eq!(saved.categories("name")?.map(|names| names.len()), Some(8));
    assert!(cache.get("readings")?.is_some());
    assert_eq!(cache.clean_up(Duration::ZERO)?, ["readings"]);

    // A debug cache is off until it is enabled. A real program would ask a flag or a variable.
    let debug = DebugCache::new(folder.path().join("debug")).enabled(true);
    let calls = Cell::new(0);
    let readings_above = |limit: f64| {
        debug.step("readings_above", &limit, || {
            calls.set(calls.get() + 1);
            frame.filter(col("x").gt(limit))
        })
    };
    // The second call skips the step, as a later run would.
    assert_eq!(readings_above(0.5)?.len()?, readings_above(0.5)?.len()?);
    assert_eq!(calls.get(), 1);
    // Other arguments miss the cache.
    assert!(readings_above(0.9)?.categories("name")?.is_some());
    assert_eq!(calls.get(), 2);
    Ok(())
}
