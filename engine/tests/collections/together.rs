//! Collections of different kinds in one graph, and one that the engine does not know.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use serde::{Deserialize, Serialize};
use shardframe::arrow::array::{Int64Array, RecordBatch, record_batch};
use shardframe::graph::{self, Layer, Value};
use shardframe::ndarray::array;
use shardframe::testing::{Rows, assert_frame_eq};
use shardframe::{
    Array, Bag, Client, Collection, DataFrame, Result, Settings, col, compute, persist,
};

use crate::assert_fails;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Sale {
    city: String,
    units: Option<i32>,
    price: f64,
}

fn sales(partitions: usize) -> DataFrame {
    let sales = record_batch!(
        ("city", Utf8, ["Oslo", "Lima", "Oslo", "Pune"]),
        ("units", Int32, [Some(1), None, Some(3), Some(4)]),
        ("price", Float64, [0.5, 1.5, 2.5, f64::INFINITY])
    );
    DataFrame::from_batch(&sales.unwrap(), partitions).unwrap()
}

/// The sales in three partitions, and how many have been loaded since it was last asked.
fn counted_sales() -> (DataFrame, impl Fn() -> usize) {
    let (table, loads) = (sales(3).compute().unwrap(), Arc::new(AtomicUsize::new(0)));
    let counter = loads.clone();
    let frame = DataFrame::from_map(&table.schema().clone(), 3, move |partition| {
        counter.fetch_add(1, SeqCst);
        Ok(table.batches()[partition].clone())
    });
    (frame.unwrap(), move || loads.swap(0, SeqCst))
}

#[test]
fn collections_of_every_kind_share_their_loads_on_every_scheduler() -> Result<()> {
    let (frame, loads) = counted_sales();
    let prices = frame.select(["price"])?.to_array::<f64>()?.min()?.item()?;
    assert_eq!(loads(), 3, "the rows are counted");
    let bag = frame.to_bag::<Sale>().filter(|sale| sale.city == "Oslo");
    let both = DataFrame::concat([&frame, &DataFrame::from_bag(&bag, frame.schema())?])?;
    let totals = both.group_by(["city"])?.agg([col("units").sum()])?.sort_values(["city"])?;
    let (half, most) = (frame.delayed_len() / 2, frame.column("units").max().to_delayed::<i64>()?);
    assert_eq!(loads(), 0);

    for settings in [Settings::default(), Settings::default().memory_limit(100).optimize(false)] {
        let (totals, bag, least, half, most) =
            settings.compute((&totals, &bag, &prices, &half, &most))?;
        assert_eq!(totals.column::<i64>("units")?, [0, 8, 4].map(Some));
        assert_eq!((bag.len(), least, half, most, loads()), (2, 0.5, 2, Some(4), 3));
    }
    assert_eq!((both.len()?, loads()), (6, 3));
    let client = Client::default();
    assert_eq!((client.compute(&totals)?.result()?.num_rows(), loads()), (3, 3));

    let (totals, bag, prices) = persist((&totals, &bag, &prices))?;
    assert_eq!((totals.len()?, bag.count().compute()?, prices.compute()?, loads()), (3, 2, 0.5, 3));
    Ok(())
}

#[test]
fn a_frame_comes_back_from_a_bag_delayed_partitions_and_an_array() -> Result<()> {
    for frame in [sales(1), sales(3).categorize(["city"])?, sales(7)] {
        let from_bag = DataFrame::from_bag(&frame.to_bag::<Sale>(), frame.schema())?;
        assert_frame_eq(&from_bag, &frame, Rows::InOrder);
        let from_delayed = DataFrame::from_delayed(frame.schema(), &frame.to_delayed())?;
        assert_frame_eq(&from_delayed, &frame, Rows::InOrder);

        let numbers = frame.filter(col("price").lt(3))?.select(["price", "units"])?;
        let matrix =
            numbers.to_array::<f64>()?.map(|x| if x.is_nan() { -1.0 } else { x }).persist()?;
        assert_eq!(matrix.compute()?, array![[0.5, 1.0], [1.5, -1.0], [2.5, 3.0]].into_dyn());
        let back = DataFrame::from_array(&matrix.rechunk(&[2, 1])?, ["a", "b"])?;
        assert_eq!(back.to_bag::<(f64, f64)>().compute()?, [(0.5, 1.0), (1.5, -1.0), (2.5, 3.0)]);
    }
    let vector = DataFrame::from_array(&Array::arange(0..3, 2)?, ["n"])?;
    assert_eq!(vector.column("n").compute::<i64>()?, [0, 1, 2].map(Some));
    Ok(())
}

#[test]
fn a_wide_frame_that_is_sorted_under_a_limit_becomes_an_array() -> Result<()> {
    let (rows, width, mut rng) = (6000, 20, fastrand::Rng::with_seed(1));
    let mut keys = Vec::from_iter(0..rows as i64);
    rng.shuffle(&mut keys);
    let keys = Arc::new(Int64Array::from(keys));
    let columns = (0..width).map(|at| (at.to_string(), keys.clone() as _));
    let frame = DataFrame::from_batch(&RecordBatch::try_from_iter(columns)?, 3)?;
    let sorted =
        frame.with_settings(Settings::default().memory_limit(1 << 18)).sort_values(["0"])?;
    let matrix = sorted.to_array::<i64>()?.compute()?;
    assert!(matrix.into_iter().eq((0..rows * width).map(|at| (at / width) as i64)));
    Ok(())
}

#[test]
fn what_does_not_convert_is_named() -> Result<()> {
    let frame = sales(2);
    assert_fails(frame.to_array::<f64>(), "cannot hold `city`");
    assert_fails(frame.select(["price"])?.to_array::<i64>(), "cannot hold `price`");
    assert_fails(frame.select(["units"])?.to_array::<i64>()?.compute(), "`units` has a null");
    assert_fails(frame.to_bag::<(String, i32, f64)>().compute(), "`units` has a null, which needs");
    assert_fails(frame.to_bag::<(u8, u8, u8)>().compute(), "in `city`");
    assert_fails(frame.drop(["city"])?.to_bag::<Sale>().compute(), "missing field `city`");
    assert_fails(
        DataFrame::from_array(&Array::arange(0..3, 2)?, ["a", "b"]),
        "does not make 2 columns",
    );
    let whole_prices = frame.select([col("units").alias("price")])?;
    let cut_short = DataFrame::from_bag(&frame.to_bag::<Sale>(), whole_prices.schema())?;
    assert_fails(cut_short.compute(), "in `price`");
    let narrow = DataFrame::from_delayed(frame.select(["city"])?.schema(), &frame.to_delayed())?;
    assert_fails(narrow.compute(), "does not match the declared schema");
    Ok(())
}

#[test]
fn a_frames_settings_reach_what_is_made_from_it_and_back() -> Result<()> {
    let progress = shardframe::Progress::new();
    let frame = sales(2).with_settings(Settings::default().observe(progress.clone()));
    DataFrame::from_bag(&frame.to_bag::<Sale>(), frame.schema())?.compute()?;
    assert_eq!(progress.counts(), (12, 12));
    Ok(())
}

/// A lazy set of words. It leaves its lists as they are until it is optimised.
struct Vocabulary(Layer);

impl Collection for Vocabulary {
    type Output = BTreeSet<String>;

    fn graph(&self) -> Layer {
        self.0.clone()
    }

    fn optimize(&self, lists: Layer) -> graph::Result<Layer> {
        Ok(lists.reduce("union", |lists| Ok(Value::new(Vec::from_iter(words_of(lists)?)))))
    }

    fn finish(&self, lists: Vec<Value>) -> graph::Result<Self::Output> {
        words_of(lists)
    }

    fn with_results(&self, lists: Vec<Value>) -> graph::Result<Self> {
        Ok(Self(Layer::of_values("words", lists)))
    }
}

fn words_of(lists: Vec<Value>) -> graph::Result<BTreeSet<String>> {
    let lists = lists.into_iter().map(Value::into_owned::<Vec<String>>);
    Ok(lists.collect::<graph::Result<Vec<_>>>()?.into_iter().flatten().collect())
}

#[test]
fn a_collection_of_another_crate_is_optimised_computed_and_persisted_with_the_others() -> Result<()>
{
    let (frame, loads) = counted_sales();
    let cities: Bag<String> = frame.to_bag::<Sale>().map(|sale| sale.city);
    let (words, expected) = (Vocabulary(cities.graph()), ["Lima", "Oslo", "Pune"]);
    let (found, table) = compute((&words, &frame))?;
    assert!(found.iter().eq(expected) && table.num_rows() == 4 && loads() == 3);
    assert_eq!(words.to_graph()?.outputs()[0].to_string(), "union[0]");
    assert_eq!(Settings::default().optimize(false).persist(&words)?.0.len(), 3);

    let kept = persist(&words)?;
    loads();
    assert!(compute(&kept)?.iter().eq(expected) && loads() == 0);
    Ok(())
}
