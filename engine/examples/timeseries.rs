//! A frame knows its structure before anything is computed, and new columns are lazy too.

use std::time::Duration;

use shardframe::{col, datasets};

const SECOND: Duration = Duration::from_secs(1);
const SIX_DAYS: Duration = Duration::from_secs(6 * 86_400);

fn main() -> shardframe::Result<()> {
    // No row exists yet. Printing shows the columns, the divisions and the number of tasks.
    let frame = datasets::timeseries("2000-01-01", "2000-01-31", SECOND, SIX_DAYS, 42)?;
    println!("{frame}\n");
    assert_eq!(frame.npartitions(), 5);
    assert_eq!(frame.divisions().map(|divisions| divisions.len()), Some(6));

    // This only adds a task for each partition.
    let squared = frame.assign("x_squared", col("x").pow(2))?;
    println!("{squared}\n");

    // `head` computes the first partition alone, and `loc` picks partitions by their divisions.
    let head = squared.head(3)?;
    println!("{head}\n");
    assert_eq!(head.column::<f64>("x_squared")?[0], head.column::<f64>("x")?[0].map(|x| x * x));
    assert_eq!(squared.loc("2000-01-08".."2000-01-09")?.npartitions(), 1);

    let rows = squared.len()?;
    println!("{rows} rows");
    assert_eq!(rows, 2_592_000);
    Ok(())
}
