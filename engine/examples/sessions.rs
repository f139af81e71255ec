//! Cuts events into sessions, prices them as of their time, and writes each user's best sessions.

use std::time::Duration;

use shardframe::datasets::timeseries;
use shardframe::{AsOf, DataFrame, Format, Order, Output, col, when};

const MINUTE: Duration = Duration::from_secs(60);

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let events = timeseries("2024-01-01", "2024-02-01", MINUTE, 9000 * MINUTE, 1)?;
    let events = events.rename([("id", "user"), ("name", "item")])?;
    let prices = timeseries("2024-01-01", "2024-02-01", 10 * MINUTE, 9000 * MINUTE, 2)?;
    let prices = prices.assign("price", col("x").abs())?.rename([("name", "item")])?;

    // A pause of more than half an hour starts a user's next session.
    let by_user = events.over(["user"])?.order_by(["timestamp"])?;
    let events = events.assign("pause", by_user.diff("timestamp", 1))?;
    let starts = when(col("pause").le(30 * MINUTE)).then(0).otherwise(1);
    let by_user = events.over(["user"])?.order_by(["timestamp"])?;
    let events = events.assign("session", by_user.cumsum(starts))?;

    let priced = events.merge_asof(&prices, &AsOf::new("timestamp").by(["item"]))?;
    let sessions = priced.group_by(["user", "session"])?.agg([col("price").sum()])?;
    let by_value = sessions.over(["user"])?.order_by([Order::descending("price")])?;
    let best = sessions.assign("place", by_value.row_number())?.filter(col("place").le(3))?;
    let wide = best.group_by(["user"])?.pivot("place", col("price").first())?;

    let folder = tempfile::tempdir()?;
    let by_cohort = Output::new(Format::Parquet).partition_on(["cohort"]);
    wide.assign("cohort", col("user") % 4)?.write(folder.path().join("best"), &by_cohort)?;

    let stored = DataFrame::read_parquet(folder.path().join("best"))?;
    println!("{}", stored.head(5)?);
    assert_eq!(stored.filter(col("1").ge("2") & col("2").ge("3"))?.len()?, 200);
    Ok(())
}
