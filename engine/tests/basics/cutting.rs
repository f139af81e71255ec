//! Morsels and a short memory cut the work in other places, and change no answer.

use std::num::NonZeroUsize;
use std::sync::Arc;

use fastrand::Rng;
use shardframe::arrow::array::{
    ArrayRef, BooleanArray, Float64Array, Int64Array, RecordBatch, StringArray,
};
use shardframe::testing::{Rows, assert_frame_eq};
use shardframe::{
    AsOf, DataFrame, How, Keep, Merge, Result, Scheduler, Settings, Strategy, col, size,
};

use crate::partitions;

/// `hot` is 0 in nine rows of ten. `many` has a value for every few rows.
fn table(rows: usize) -> RecordBatch {
    let mut rng = Rng::with_seed(1);
    let mut draw = |of: &dyn Fn(&mut Rng) -> i64| {
        Int64Array::from_iter((0..rows).map(|_| Some(of(&mut rng)).filter(|_| rng.u8(..) > 3)))
    };
    let hot = draw(&|rng| if rng.u8(..10) > 0 { 0 } else { rng.i64(..) });
    let (many, small) =
        (draw(&|rng| rng.i64(0..rows as i64 / 3) << 33), draw(&|rng| rng.i64(-40..40)));
    let text =
        small.iter().map(|n| Some(format!("{}{}", "long ".repeat(n?.rem_euclid(5) as usize), n?)));
    let columns: [(_, ArrayRef); 7] = [
        ("row", Arc::new(Int64Array::from_iter_values(0..rows as i64))),
        ("text", Arc::new(StringArray::from_iter(text))),
        ("flag", Arc::new(BooleanArray::from_iter(small.iter().map(|n| Some(n? % 3 == 0))))),
        (
            "x",
            Arc::new(Float64Array::from_iter(
                many.iter().map(|n| Some((n? % 1001 - 300) as f64 / 7.0)),
            )),
        ),
        ("hot", Arc::new(hot)),
        ("many", Arc::new(many)),
        ("small", Arc::new(small)),
    ];
    RecordBatch::try_from_iter_with_nullable(columns.map(|(name, of)| (name, of, true))).unwrap()
}

type Query = (Rows, fn(&DataFrame) -> Result<DataFrame>);

fn assert_agree(plain: &DataFrame, cut: &DataFrame, queries: &[Query]) {
    for (at, (rows, query)) in queries.iter().enumerate() {
        println!("query {at}");
        assert_frame_eq(&query(cut).unwrap(), &query(plain).unwrap(), *rows);
    }
}

fn for_cores(cores: usize) -> Settings {
    let [cores, threads] = [cores, 4].map(|count| NonZeroUsize::new(count).unwrap());
    Settings::default().plan_for_cores(cores).scheduler(Scheduler::Threaded(threads))
}

fn windows(x: &DataFrame) -> Result<DataFrame> {
    let (n, floats) = (x.column("small"), x.column("x"));
    let x = x.select(["row"])?.assign("a", n.cumsum())?.assign("b", floats.cumsum())?;
    x.assign("c", n.shift(-3))?.assign("d", floats.rolling(5).max())
}

#[test]
fn one_partition_in_morsels_gives_what_it_gives_whole() {
    let plain = DataFrame::from_batch(&table(270_000), 1).unwrap().with_settings(for_cores(1));
    assert_agree(
        &plain,
        &plain.with_settings(for_cores(32)),
        &[
            (Rows::InOrder, |x| x.assign("y", col("x") * 2.0)),
            (Rows::InOrder, |x| x.select(["small", "row"])?.sort_values(["small"])),
            (Rows::InOrder, |x| x.drop_duplicates(["many"], Keep::Last)?.select(["row"])),
            (Rows::InOrder, |x| x.top_k(9, ["small"])),
            (Rows::InOrder, windows),
            (Rows::InOrder, |x| x.select(["row"])?.assign("n", x.over(["many"])?.row_number())),
            (Rows::InAnyOrder, |x| {
                x.group_by(["text"])?.agg([col("x").median(), col("row").first()])
            }),
            (Rows::InOrder, |x| {
                x.select(["many"])?.merge(&x.select(["many", "row"])?, ["many"], How::Left)
            }),
        ],
    );
}

#[test]
fn windows_reach_across_morsels_and_partitions() -> Result<()> {
    let (second, rows) = (std::time::Duration::from_secs(1), 8640);
    for partition_seconds in [7_000, 86_400] {
        let (step, each) = (10 * second, partition_seconds * second);
        let frame = shardframe::datasets::timeseries("2000-01-01", "2000-01-02", step, each, 1)?;
        let ones = frame.with_settings(for_cores(2).memory_limit(400_000)).column(1);
        let counts = Vec::from_iter((1..=rows).map(|row| Some(f64::from(row.min(3000)))));
        assert_eq!(ones.rolling_time(3000 * step).sum().compute::<f64>()?, counts);
        assert_eq!(ones.rolling(3000).min_periods(1).sum().compute::<f64>()?, counts);
        for periods in [3000, -3000, i64::MAX, i64::MIN] {
            let source = |row: i32| i64::from(row).checked_sub(periods);
            let moved =
                (1..=rows).map(|row| source(row).filter(|at| (1..=rows.into()).contains(at)));
            assert_eq!(ones.cumsum().shift(periods).compute::<i64>()?, Vec::from_iter(moved));
        }
    }
    Ok(())
}

#[test]
fn one_row_group_in_morsels_gives_what_it_gives_whole() -> Result<()> {
    let (folder, rows) = (tempfile::tempdir().unwrap(), table(270_000));
    let path = folder.path().join("t.parquet");
    let plain = DataFrame::from_batch(&rows, 1)?.select(["text", "flag", "small", "row"])?;
    plain.to_parquet(&path)?;
    assert_agree(
        &plain,
        &DataFrame::read_parquet(path)?.with_settings(for_cores(32)),
        &[
            (Rows::InOrder, |x| Ok(x.clone())),
            (Rows::InOrder, |x| x.filter(col("flag") & col("small").gt(9))),
            // These keys keep the dictionaries of their pages.
            (Rows::InAnyOrder, |x| x.group_by(["text", "small"])?.agg([size(), col("row").last()])),
        ],
    );
    Ok(())
}

#[test]
fn groups_and_partitions_that_are_larger_than_a_task_give_what_they_give_whole() {
    let rows = table(6000);
    for count in [1, 7] {
        let plain = DataFrame::from_batch(&rows, count).unwrap();
        assert_agree(
            &plain,
            &plain.with_settings(for_cores(2).memory_limit(600_000)),
            &[
                (Rows::InOrder, windows),
                (Rows::InOrder, |x| x.sort_values(["hot", "text"])),
                (Rows::InOrder, |x| x.drop_duplicates(["many", "flag"], Keep::First)),
                (Rows::InOrder, |x| {
                    x.agg([col("x").quantile(0.37), col("small").median(), col("many").nunique()])
                }),
                (Rows::InAnyOrder, |x| {
                    let of_all = [
                        col("x").quantile(0.9),
                        col("small").nunique(),
                        col("row").first(),
                        col("text").max(),
                    ];
                    x.group_by(["hot"])?.agg(of_all)
                }),
                (Rows::InOrder, |x| {
                    let (by_row, by_value) =
                        (x.over(["hot"])?, x.over(["hot"])?.order_by(["small"])?);
                    let x = x.assign("a", by_value.rank())?.assign("b", by_value.dense_rank())?;
                    let x =
                        x.assign("c", by_value.row_number())?.assign("d", by_value.cumsum("x"))?;
                    x.assign("e", by_row.shift("text", -2))?
                        .assign("f", by_row.rolling("x", 3).min())
                }),
                (Rows::InOrder, |x| {
                    x.merge_asof(&x.filter(col("flag"))?, &AsOf::new("many").by(["hot"]))
                }),
                (Rows::InOrder, |x| {
                    x.merge_asof(&x.filter(col("flag"))?, &AsOf::new("many").by(["hot"]).forward())
                }),
                (Rows::InAnyOrder, |x| {
                    let by_shuffle = Merge::new(["hot"], How::Outer).strategy(Strategy::Shuffle);
                    x.filter(col("row").lt(3))?.merge_with(x, &by_shuffle)
                }),
            ],
        );
    }
}

#[test]
fn a_broadcast_join_that_overflows_keeps_each_row_in_its_place() -> Result<()> {
    let frame = DataFrame::from_batch(&table(3000), 5)?.select(["many", "text", "row"])?;
    // The plan takes this side to be as small as the one row that it was made from.
    let (all, first) = (frame.compute()?.to_batch()?, frame.limit(1));
    let surprise = first.map_partitions(frame.schema(), move |_| Ok(all.clone()))?;
    let tight = frame.with_settings(Settings::default().memory_limit(400_000));
    for how in [How::Inner, How::Left, How::Semi, How::Anti] {
        for right in [&frame, &surprise] {
            let expected = partitions(frame.merge(right, ["many"], how));
            assert!(partitions(tight.merge(right, ["many"], how)) == expected, "{how:?}");
        }
    }
    Ok(())
}
