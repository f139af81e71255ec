//! One timeseries as an array and as a bag. Computed together, its partitions are made once.

use std::time::Duration;

use serde::Deserialize;
use shardframe::{Collection, compute, datasets, delayed};

/// A row as an item. Columns that it has no field for are ignored.
#[derive(Clone, Deserialize)]
struct Reading {
    name: String,
    x: f64,
}

fn main() -> shardframe::Result<()> {
    let (minute, week) = (Duration::from_secs(60), Duration::from_secs(7 * 86_400));
    let frame = datasets::timeseries("2000-01-01", "2000-01-29", minute, week, 42)?;

    // An array has a chunk for each partition, and broadcasts as NumPy's do.
    let points = frame.select(["x", "y"])?.to_array::<f64>()?;
    let means = points.mean_axes(&[0])?;
    let centred = (&points - &means)?;
    let covariance = centred.transpose()?.dot(&centred)? / points.shape()[0] as f64;
    println!("{points:?}");

    // A bag holds any Rust items, and has the methods of an iterator.
    let readings = frame.to_bag::<Reading>();
    let sum_of_x = readings.fold(0.0, |sum, reading| sum + reading.x, |a, b| a + b);
    let names = readings.filter(|reading| reading.x > 0.0).map(|reading| reading.name);
    let commonest = names.frequencies().top_k_by(3, |a, b| a.1.cmp(&b.1));

    // The two kinds can meet in one task. Their graph has the timeseries in it once.
    let mean_of_x = means.slice(shardframe::ndarray::s![0])?.item()?;
    let gap = delayed(|a: f64, b: f64| (a - b).abs()).call((mean_of_x, sum_of_x / 40_320.0));
    assert_eq!(gap.to_graph()?.layers().filter(|layer| layer.name() == "from_map").count(), 1);

    let (covariance, commonest, gap) = compute((&covariance, &commonest, &gap))?;
    println!("The covariance of x and y:\n{covariance:.4}");
    println!("The commonest names where x > 0: {commonest:?}");
    // Each is uniform from -1 to 1, and so has a variance of a third.
    assert!((covariance[[0, 0]] - 1.0 / 3.0).abs() < 0.01 && covariance[[0, 1]].abs() < 0.01);
    assert!(commonest.len() == 3 && gap < 1e-12);
    Ok(())
}
