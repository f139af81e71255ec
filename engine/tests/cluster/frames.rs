//! Each query is built twice, and gives on the cluster what it gives in this process.

use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use serde::{Deserialize, Serialize};
use shardframe::arrow::array::{
    ArrayRef, BooleanArray, DictionaryArray, Float64Array, Int64Array, RecordBatch, StringArray,
};
use shardframe::arrow::compute::cast;
use shardframe::arrow::datatypes::DataType;
use shardframe::cluster::{Registry, estimate};
use shardframe::testing::{Rows, assert_frame_eq};
use shardframe::{
    AsOf, DataFrame, Format, How, Keep, Merge, Order, Output, Progress, Reducer, Result, Settings,
    Strategy, TaskError, col, corr, datasets, lit, size, when,
};

use crate::{Outcome, assert_fails, here, tests};

tests![
    queries_agree_at_any_partitioning,
    limits_windows_and_wider_joins_agree,
    a_persisted_frame_knows_its_categories_and_can_be_read_anywhere,
    workers_read_and_write_files,
    time_series_have_windows_and_scalars,
    dictionaries_of_any_type_are_shuffled,
    a_closure_or_a_state_without_a_codec_is_refused,
    the_tasks_of_a_shuffle_grow_as_n_log_n,
];

pub fn register(registry: Registry) -> Registry {
    registry.function(rows_of).function(first_row).function(twice).value::<Digits>()
}

/// Each partition has a dictionary of its own, and some are empty.
pub fn rows_of(partition: usize) -> Result<RecordBatch, TaskError> {
    let mut rng = Rng::with_seed(partition as u64);
    let rows = [60, 0, 25, 1][partition % 4];
    let mut draw = |levels: i64| {
        Vec::from_iter((0..rows).map(|_| Some(rng.i64(0..levels)).filter(|_| rng.u8(..) > 25)))
    };
    let words = |codes: Vec<Option<i64>>, stem: &str| -> ArrayRef {
        Arc::new(StringArray::from_iter(
            codes.into_iter().map(|code| Some(format!("{stem}{}", code?))),
        ))
    };
    let categorical = DataType::Dictionary(Box::new(DataType::Int32), Box::new(DataType::Utf8));
    let floats = draw(1000).into_iter().map(|value| Some(value? as f64 / 8.0));
    let columns: [(_, ArrayRef); 5] = [
        ("key", Arc::new(Int64Array::from(draw(40)))),
        ("kind", cast(&words(draw(7), "kind "), &categorical)?),
        ("text", cast(&words(draw(90), "a rather long text "), &DataType::Utf8View)?),
        ("x", Arc::new(Float64Array::from_iter(floats))),
        ("n", Arc::new(Int64Array::from(draw(9)))),
    ];
    Ok(RecordBatch::try_from_iter_with_nullable(columns.map(|(name, of)| (name, of, true)))?)
}

pub fn table(partitions: usize) -> Result<DataFrame> {
    DataFrame::from_map(&rows_of(0).unwrap().schema(), partitions, rows_of)
}

fn first_row(group: RecordBatch) -> Result<RecordBatch, TaskError> {
    Ok(group.slice(0, group.num_rows().min(1)))
}

fn twice(n: i64) -> i64 {
    2 * n
}

/// Its result depends on the order of the rows.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Digits(Vec<f64>);

impl Reducer for Digits {
    fn add(&mut self, value: f64) {
        self.0.push(value);
    }

    fn merge(&mut self, later: &Self) {
        self.0.extend(&later.0);
    }

    fn finish(&self) -> Option<f64> {
        Some(self.0.iter().fold(0.0, |all, digit| (all * 10.0 + digit) % 9973.0))
    }
}

pub fn shuffle_join(frame: &DataFrame, how: How) -> Result<DataFrame> {
    let right = frame.filter(col("n").eq(3))?.select(["key", "kind", "x"])?;
    frame.merge_with(&right, &Merge::new(["key", "kind"], how).strategy(Strategy::Shuffle))
}

fn summaries(frame: &DataFrame, keys: &[&str]) -> Result<DataFrame> {
    let all = [
        col("x").sum(),
        col("n").mean(),
        col("x").std(),
        col("n").min(),
        col("text").max(),
        col("x").first(),
        col("text").last(),
        col("x").count(),
        corr("x", "n"),
        size(),
    ];
    let named = all.into_iter().enumerate().map(|(at, each)| each.alias(at.to_string()));
    if keys.is_empty() { frame.agg(named) } else { frame.group_by(keys)?.agg(named) }
}

type Query = fn(&DataFrame) -> Result<DataFrame>;

const IN_ANY_ORDER: &[Query] = &[
    |x| summaries(x, &["kind"]),
    |x| summaries(x, &["key", "text"]),
    |x| summaries(x, &[]),
    |x| summaries(&x.filter(col("n").gt(99))?, &[]),
    |x| summaries(&x.categorize(["kind"])?, &["kind"]),
    |x| summaries(&x.set_index("key")?, &["key"]),
    |x| x.group_by(["kind"])?.nlargest(2, "x"),
    |x| x.group_by(["kind"])?.agg([col("x").median(), col("text").nunique()]),
    |x| x.group_by(["key"])?.agg([col("n").reduce(Digits::default())]),
    |x| x.group_by(["text"])?.group_keys(false).apply(x.schema(), first_row),
    |x| shuffle_join(x, How::Outer),
    |x| shuffle_join(&x.categorize(["kind"])?, How::Anti),
    |x| x.merge(&summaries(x, &["kind"])?, ["kind"], How::Left),
];

const IN_ORDER: &[Query] = &[
    |x| x.sort_values([Order::descending("kind"), Order::from("n")]),
    |x| x.set_index("text")?.repartition(3),
    |x| x.categorize(["kind"])?.drop_duplicates(["kind", "n"], Keep::Last),
    |x| x.assign("share", col("x") / x.group_by(["kind"])?.transform(col("x").sum())),
    |x| x.assign("total", x.column("n").cumsum())?.assign("next", x.column("x").shift(-70)),
    |x| x.filter(col("n").is_in([1, 2, 5]) & col("text").str_len().gt(20))?.sample(0.5, 1),
    |x| x.select([when(col("n").gt(4)).then(lit("many")).otherwise(col("n").cast(DataType::Utf8))]),
    |x| DataFrame::concat([x, x])?.describe(),
];

fn queries_agree_at_any_partitioning() -> Outcome {
    // Past 16 partitions, a shuffle has a second stage.
    for partitions in [1, 5, 18] {
        let (there, local) = (table(partitions)?, table(partitions)?.with_settings(here()));
        for (queries, rows) in [(IN_ANY_ORDER, Rows::InAnyOrder), (IN_ORDER, Rows::InOrder)] {
            for query in queries {
                assert_frame_eq(&query(&there)?, &query(&local)?, rows);
            }
        }
        assert_eq!(there.len()?, local.len()?);
        assert_eq!(there.tail(30)?.to_batch()?, local.tail(30)?.to_batch()?);
    }
    Ok(())
}

/// At one partitioning, since their shuffles are those of the queries above.
fn limits_windows_and_wider_joins_agree() -> Outcome {
    let in_any_order: &[Query] = &[
        |x| x.merge_with(x, &Merge::new(["text"], How::Outer).condition(col("n").lt("n_right"))),
        |x| x.cross_join(&x.top_k(2, ["x"])?),
        |x| x.group_by(["n"])?.pivot("kind", col("x").sum() / size()),
    ];
    let in_order: &[Query] = &[
        |x| x.top_k(30, ["n", "kind"]),
        |x| x.group_by(["kind"])?.top_k(2, ["x"]),
        |x| x.assign("step", x.over(["kind"])?.order_by(["key"])?.diff("x", 1)),
        |x| x.merge_asof(&x.filter(col("n").eq(3))?, &AsOf::new("x").by(["kind"])),
        |x| {
            x.assign("word", col("text").split(" "))?.explode("word")?.unpivot(["word"], ["x", "n"])
        },
        |x| x.assign("twice", x.column("n").apply(twice)),
    ];
    let (there, local) = (table(3)?, table(3)?.with_settings(here()));
    for (queries, rows) in [(in_any_order, Rows::InAnyOrder), (in_order, Rows::InOrder)] {
        for query in queries {
            assert_frame_eq(&query(&there)?, &query(&local)?, rows);
        }
    }
    Ok(())
}

fn a_persisted_frame_knows_its_categories_and_can_be_read_anywhere() -> Outcome {
    let (held, local) = (table(18)?.persist()?, table(18)?.with_settings(here()));
    assert_eq!(held.categories("kind")?.map(|known| known.len()), Some(7));
    assert_frame_eq(&held.with_settings(here()), &local, Rows::InOrder);
    for keys in [&["kind", "n"][..], &["text"]] {
        assert_frame_eq(&summaries(&held, keys)?, &summaries(&local, keys)?, Rows::InAnyOrder);
    }
    let in_memory = DataFrame::from_batch(&local.compute()?.to_batch()?, 3)?;
    assert_frame_eq(&in_memory.persist()?.select(["x"])?, &local.select(["x"])?, Rows::InOrder);
    Ok(())
}

fn workers_read_and_write_files() -> Outcome {
    let (folder, frame) = (tempfile::tempdir()?, table(5)?.select(["key", "x"])?);
    let path = |name: &str| folder.path().join(name);
    let in_this_process = Progress::new();
    frame
        .with_settings(Settings::default().observe(in_this_process.clone()))
        .to_parquet(path("parts"))?;
    assert_eq!(in_this_process.counts(), (0, 0));
    frame.to_csv(path("one.csv"))?;
    frame.to_json_lines(path("one.jsonl"))?;
    frame.to_ipc(path("one.arrow"))?;
    let all = [
        DataFrame::read_parquet(path("parts"))?,
        DataFrame::read_csv(path("one.csv"))?,
        DataFrame::read_json_lines(path("one.jsonl"))?,
        DataFrame::read_ipc(path("one.arrow"))?,
    ];
    all.iter().for_each(|read| assert_frame_eq(read, &frame.with_settings(here()), Rows::InOrder));

    assert_eq!(all[0].npartitions(), 5);

    let newcomer = path("parts").join("newcomer.parquet");
    std::fs::copy(path("parts").join("part-00000.parquet"), newcomer)?;
    assert_frame_eq(&all[0], &frame.with_settings(here()), Rows::InOrder);

    // Only the files that a task reads are opened.
    frame.write(path("hive"), &Output::new(Format::Parquet).partition_on(["key"]))?;
    let of_key = |x: &DataFrame| x.filter(col("key").eq(7))?.select(["key", "x"]);
    let sevens = of_key(&DataFrame::read_parquet(path("hive"))?)?;
    std::fs::remove_dir_all(path("hive").join("key=8"))?;
    assert_frame_eq(&sevens, &of_key(&frame.with_settings(here()))?, Rows::InAnyOrder);

    let (text, stale) = (std::fs::read_to_string(path("one.csv"))?, all[1].select(["x"])?);
    for changed in [text.replace('1', "2"), text + "1,2.5\n"] {
        std::fs::write(path("one.csv"), changed)?;
        assert_fails(stale.compute(), &["one.csv", "has changed"]);
    }
    Ok(())
}

fn time_series_have_windows_and_scalars() -> Outcome {
    let hours = |count: u64| Duration::from_secs(3600 * count);
    let there = datasets::timeseries("2000-01-01", "2000-01-09", hours(1), hours(48), 7)?;
    let local = there.with_settings(here());
    let query = |x: &DataFrame| {
        let x = x.loc("2000-01-02".."2000-01-07")?.assign("hour", col("timestamp").hour())?;
        let x = x.assign("smooth", x.column("x").rolling_time(hours(60)).mean())?;
        x.assign("y", col("y") - x.column("y").mean())?
            .resample(hours(24))?
            .agg(["hour", "smooth", "y"].map(|name| col(name).max()))
    };
    assert_frame_eq(&query(&there)?, &query(&local)?, Rows::InOrder);
    let largest = |x: &DataFrame| {
        Ok::<_, shardframe::Error>(x.column("id").max().to_delayed::<i64>()?.compute()?)
    };
    assert_eq!((largest(&there)?, there.delayed_len().compute()?), (largest(&local)?, 192));
    Ok(())
}

fn dictionaries_of_any_type_are_shuffled() -> Outcome {
    let codes = Int64Array::from(vec![1, 0, 1, 0]);
    let flags =
        DictionaryArray::new(codes.clone(), Arc::new(BooleanArray::from(vec![true, false])));
    let columns = [("key", Arc::new(codes) as ArrayRef), ("flag", Arc::new(flags))];
    let frame = DataFrame::from_batch(&RecordBatch::try_from_iter(columns)?, 2)?;
    let flags = frame.sort_values(["key"])?.compute()?.column::<bool>("flag")?;
    assert_eq!(flags, [true, true, false, false].map(Some));
    Ok(())
}

fn a_closure_or_a_state_without_a_codec_is_refused() -> Outcome {
    #[derive(Clone)]
    struct Nothing;
    impl Reducer for Nothing {
        fn add(&mut self, _: f64) {}
        fn merge(&mut self, _: &Self) {}
        fn finish(&self) -> Option<f64> {
            None
        }
    }
    let frame = table(2)?;
    let mapped = frame.map_partitions(frame.schema(), |batch| Ok(batch.slice(0, 0)))?;
    assert_fails(mapped.compute(), &["map_partitions[0]", "a closure in", ".function("]);
    assert_eq!(mapped.with_settings(here()).len()?, 0);
    assert_fails(frame.agg([col("x").reduce(Nothing)])?.compute(), &["Nothing` has no codec"]);
    Ok(())
}

fn the_tasks_of_a_shuffle_grow_as_n_log_n() -> Outcome {
    for partitions in [16, 17, 256, 1000, 4096] {
        let tasks = estimate(&table(partitions)?.sort_values(["key"])?)?.tasks as f64;
        assert!(tasks < 5.5 * partitions as f64 * (partitions as f64).log2(), "{tasks} tasks");
    }
    Ok(())
}
