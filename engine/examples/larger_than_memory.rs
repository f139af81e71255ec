//! Groups, joins and sorts more rows than the memory limit holds, and checks the answers.
//!
//! `larger_than_memory [DATA_MB [LIMIT_MB [group_by|skewed|join|sort [THREADS]]]]`, by default 16 MB
//! under 4. A limit of 0 leaves the default one.

use std::sync::Arc;

use shardframe::arrow::array::{ArrayRef, AsArray, Int64Array, RecordBatch};
use shardframe::arrow::datatypes::Int64Type;
use shardframe::{DataFrame, How, Result, Scheduler, Settings, col, size, when};

const ROW_BYTES: i64 = 32;

/// A prime, so that multiplying by it shuffles the numbers below any count that it does not divide.
const SCRAMBLE: i128 = 2_654_435_761;

/// Each of `0..rows` is once in `key`, in no order. The other columns follow from it.
fn table(rows: i64, partition_rows: i64, settings: &Settings) -> Result<DataFrame> {
    let make = move |partition: usize| {
        let start = partition as i64 * partition_rows;
        let scramble = |row| (i128::from(row) * SCRAMBLE % i128::from(rows)) as i64;
        let keys =
            Int64Array::from_iter_values((start..rows.min(start + partition_rows)).map(scramble));
        let column = |of: fn(i64) -> i64| Arc::new(keys.unary::<_, Int64Type>(of)) as ArrayRef;
        let columns = [column(|k| k), column(|k| k % 1000), column(|k| k * 3), column(|k| -k)];
        RecordBatch::try_from_iter(["key", "a", "b", "c"].into_iter().zip(columns))
    };
    let partitions = rows.unsigned_abs().div_ceil(partition_rows.unsigned_abs()) as usize;
    let frame = DataFrame::from_map(&make(0)?.schema(), partitions, move |at| Ok(make(at)?))?;
    Ok(frame.with_settings(settings.clone()))
}

/// Counts all rows, and those in which every column still fits its key.
fn check(frame: &DataFrame, fits: shardframe::Expr, rows: i64) -> Result<()> {
    let totals = frame.agg([size(), fits.sum().alias("fitting")])?.compute()?;
    assert_eq!([totals.column("size")?, totals.column("fitting")?], [[Some(rows)]; 2]);
    Ok(())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let bytes = |at: usize, default| arguments.get(at).map_or(Ok(default), |mb| mb.parse::<i64>());
    let (rows, limit) = (bytes(0, 16)? * 1_000_000 / ROW_BYTES, bytes(1, 4)? * 1_000_000);
    let is_wanted = |name: &str| arguments.get(2).is_none_or(|only| only == name);

    let mut settings = Settings::default();
    if limit > 0 {
        settings = settings.memory_limit(limit.unsigned_abs());
    }
    if let Some(threads) = arguments.get(3) {
        settings = settings.scheduler(Scheduler::Threaded(threads.parse()?));
    }
    // A partition must be well below the limit, since a task holds a few copies of it.
    let partition_rows = (if limit > 0 { limit / 32 } else { 16_000_000 } / ROW_BYTES).max(1);
    let frame = table(rows, partition_rows, &settings)?;
    let fits = |key: &str| {
        col("a").eq(col(key) % 1000) & col("b").eq(col(key) * 3) & col("c").eq(-col(key))
    };

    if is_wanted("group_by") {
        // The first hundredth of the keys come twice, as two groups fall together.
        let merged = frame.assign("group", col("key") % (rows - rows / 100))?;
        let groups = merged.group_by(["group"])?.agg([
            col("a").count().alias("n"),
            col("b").min(),
            col("c").max(),
        ])?;
        let is_double = col("group").lt(rows / 100);
        let fits = col("n").eq(2).eq(is_double)
            & col("b").eq(col("group") * 3)
            & col("c").eq(-col("group"));
        check(&groups, fits, rows - rows / 100)?;
        println!("group_by: {} groups", rows - rows / 100);
    }
    if is_wanted("skewed") {
        // One group has nine rows in ten, and each other row is a group of its own.
        let skewed =
            frame.assign("group", when((col("key") % 10).eq(0)).then("key").otherwise(-1))?;
        let groups = skewed.group_by(["group"])?.agg([
            size().alias("n"),
            col("b").max(),
            col("a").median(),
        ])?;
        let rare = (rows + 9) / 10;
        let is_common = col("n").eq(rows - rare) & (col("a") - 500).abs().le(1);
        let is_rare =
            col("n").eq(1) & col("b").eq(col("group") * 3) & col("a").eq(col("group") % 1000);
        check(&groups, is_common | is_rare, rare + 1)?;
        println!("skewed: {} groups", rare + 1);
    }
    if is_wanted("join") {
        let half = table(rows / 2, partition_rows, &settings)?;
        let joined =
            half.merge(&table(rows / 2, partition_rows, &settings)?, ["key"], How::Inner)?;
        let same = ["a", "b", "c"].map(|name| col(name).eq(format!("{name}_right")));
        check(&joined, same.into_iter().fold(fits("key"), |all, next| all & next), rows / 2)?;
        println!("join: {0} rows with {0}", rows / 2);
    }
    if is_wanted("sort") {
        // Each partition must count up by one, and is then reduced to its ends.
        let sorted = frame.sort_values(["key"])?.filter(fits("key"))?;
        let runs = sorted.select(["key"])?;
        let ends = runs.map_partitions(runs.schema(), |partition| {
            let keys = partition["key"].as_primitive::<Int64Type>().values();
            assert!(keys.windows(2).all(|pair| pair[0] + 1 == pair[1]));
            let ends =
                Int64Array::from_iter_values(keys.first().into_iter().chain(keys.last()).copied());
            Ok(RecordBatch::try_new(partition.schema(), vec![Arc::new(ends)])?)
        })?;
        let ends: Vec<i64> = ends.column("key").compute()?.into_iter().flatten().collect();
        assert_eq!([ends[0], ends[ends.len() - 1]], [0, rows - 1]);
        assert!(ends[1..].chunks_exact(2).all(|border| border[0] + 1 == border[1]));
        println!("sort: {rows} rows");
    }
    Ok(())
}
