//! The median of each group needs all of its rows, wherever they are. Here are two ways to get it.

use shardframe::arrow::array::record_batch;
use shardframe::testing::{Rows, assert_frame_eq};
use shardframe::{DataFrame, col};

fn medians(frame: &DataFrame) -> shardframe::Result<DataFrame> {
    frame.group_by(["key"])?.agg([col("value").median()])
}

fn main() -> shardframe::Result<()> {
    let rows = record_batch!(
        ("key", Utf8, ["a", "b", "a", "b", "a", "b"]),
        ("value", Int64, [0, 1, 2, 3, 4, 5])
    )?;
    // Both partitions have rows of both keys.
    let frame = DataFrame::from_batch(&rows, 2)?;

    // Directly: the group-by brings each group together, and its median is exact.
    let direct = medians(&frame)?.sort_values(["key"])?;
    let table = direct.compute()?;
    println!("{table}");
    assert_eq!(table.column::<f64>("value")?, [Some(2.0), Some(3.0)]);

    // By hand: after `set_index` no key spans two partitions, so a function may treat each alone.
    let by_hand = frame.set_index("key")?.map_partitions(direct.schema(), |partition| {
        Ok(medians(&DataFrame::from_batch(&partition, 1)?)?.compute()?.to_batch()?)
    })?;
    assert_frame_eq(&by_hand, &direct, Rows::InAnyOrder);
    Ok(())
}
