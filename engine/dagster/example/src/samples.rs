//! Samples in files: a folder holds their features and their labels, with a row group a chunk.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use dagster_pipes_rust::PipesMetadataValue;
use shardframe::DataFrame;
use shardframe::ml::{Classification, Samples, make_classification, train_test_split};
use shardframe::ndarray::s;

use crate::pipes::{self, Metadata};

const FEATURES: &str = "features.parquet";
const LABELS: &str = "labels.parquet";

pub fn generate(rows: usize, chunk_rows: usize, out: &Path) -> Result<Metadata> {
    let samples = make_classification(rows, chunk_rows, &Classification::default())?;
    write(&samples, out)?;
    Ok(Metadata::from([("dagster/row_count", row_count(&samples)), ("path", pipes::path(out))]))
}

pub fn split(data: &Path, test_share: f64, train_out: &Path, test_out: &Path) -> Result<Metadata> {
    let (train, test) = train_test_split(&read(data)?, test_share, 0)?;
    write(&train, train_out)?;
    write(&test, test_out)?;
    Ok(Metadata::from([
        ("train_rows", row_count(&train)),
        ("train_path", pipes::path(train_out)),
        ("test_rows", row_count(&test)),
        ("test_path", pipes::path(test_out)),
    ]))
}

pub fn read(folder: &Path) -> Result<Samples<i64>> {
    let features = DataFrame::read_parquet(folder.join(FEATURES))?.to_array()?;
    let labels = DataFrame::read_parquet(folder.join(LABELS))?.to_array()?;
    Ok(Samples::new(&features, &labels.slice(s![.., 0])?)?)
}

pub fn row_count(samples: &Samples<i64>) -> PipesMetadataValue {
    pipes::count(samples.y().shape()[0])
}

fn write(samples: &Samples<i64>, folder: &Path) -> Result<()> {
    fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    let names = (0..samples.x().shape()[1]).map(|feature| format!("x{feature}"));
    DataFrame::from_array(samples.x(), names)?.to_parquet(folder.join(FEATURES))?;
    Ok(DataFrame::from_array(samples.y(), ["label"])?.to_parquet(folder.join(LABELS))?)
}
