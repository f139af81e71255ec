//! Makes the tables with the `tpchgen` crate.

use std::fmt::Display;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result};
use shardframe::arrow::datatypes::DataType;
use shardframe::{Csv, DataFrame};
use tpchgen::csv::*;
use tpchgen::distribution::Distributions;
use tpchgen::generators::*;
use tpchgen::text::TextPool;

const SCALE: &str = "TPCH_SCALE";
const DEFAULT_SCALE: f64 = 0.1;

/// Comments are cut from this much text. The specification's 300 MB take seconds to make.
const TEXT_BYTES: i32 = 1 << 20;

/// About 100,000 rows of `lineitem`, as in a row group of `tpchgen-cli`.
const BLOCK_BYTES: u64 = 12 << 20;

/// The scale that `TPCH_SCALE` gives. At 1, `lineitem` has six million rows.
pub fn scale_from_env() -> Result<f64> {
    let Ok(text) = std::env::var(SCALE) else { return Ok(DEFAULT_SCALE) };
    let scale = text.parse().ok().filter(|scale| (0.01..=1000.0).contains(scale));
    scale.with_context(|| format!("{SCALE} must be a number from 0.01 to 1000, not `{text}`"))
}

/// Writes the eight Parquet files into a folder.
pub fn generate(scale: f64, folder: &Path) -> Result<()> {
    let lists = Distributions::static_default();
    let text = &TextPool::new(TEXT_BYTES, lists);
    macro_rules! table {
        ($name:literal, $csv:ident, $rows:expr) => {
            write(&folder.join($name), $csv::header(), $rows.iter().map($csv::new))?
        };
    }
    macro_rules! rows {
        ($generator:ident $(, $size:expr)*) => {
            $generator::new_with_distributions_and_text_pool($($size,)* lists, text)
        };
    }
    table!("region", RegionCsv, rows!(RegionGenerator));
    table!("nation", NationCsv, rows!(NationGenerator));
    table!("part", PartCsv, rows!(PartGenerator, scale, 1, 1));
    table!("supplier", SupplierCsv, rows!(SupplierGenerator, scale, 1, 1));
    table!("partsupp", PartSuppCsv, PartSuppGenerator::new_with_text_pool(scale, 1, 1, text));
    table!("customer", CustomerCsv, rows!(CustomerGenerator, scale, 1, 1));
    table!("orders", OrderCsv, rows!(OrderGenerator, scale, 1, 1));
    table!("lineitem", LineItemCsv, rows!(LineItemGenerator, scale, 1, 1));
    Ok(())
}

fn write(stem: &Path, header: &str, rows: impl Iterator<Item = impl Display>) -> Result<()> {
    let path = stem.with_extension("csv");
    let mut file = BufWriter::new(File::create(&path)?);
    writeln!(file, "{header}")?;
    for row in rows {
        writeln!(file, "{row}")?;
    }
    file.flush()?;
    let options = Csv::default().header(true).block_size(BLOCK_BYTES);
    let options =
        header.split(',').fold(options, |options, name| options.dtype(name, type_of(name)));
    DataFrame::read_csv_with(&path, &options)?.to_parquet(stem.with_extension("parquet"))?;
    Ok(std::fs::remove_file(path)?)
}

fn type_of(column: &str) -> DataType {
    let ends_with = |ends: &[&str]| ends.iter().any(|end| column.ends_with(end));
    match column {
        _ if ends_with(&["key"]) => DataType::Int64,
        _ if ends_with(&["date"]) => DataType::Date32,
        _ if ends_with(&["size", "availqty", "shippriority", "linenumber"]) => DataType::Int32,
        _ if ends_with(&["price", "cost", "acctbal", "quantity", "discount", "tax"]) => {
            DataType::Decimal128(15, 2)
        }
        _ => DataType::Utf8View,
    }
}
