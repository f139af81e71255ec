//! `suites tpch`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use clap::builder::PossibleValuesParser;
use shardframe::cluster::Cluster;
use suites::tpch::QUERIES;

use crate::print_json;
use crate::timing::Timing;

#[derive(clap::Args)]
pub struct Args {
    /// The folder that `tpchgen-cli parquet` wrote
    dir: PathBuf,
    /// Run these queries [default: q1 to q22]
    #[arg(long, value_name = "NAMES", value_delimiter = ',',
          value_parser = PossibleValuesParser::new(QUERIES.iter().map(|query| query.name)))]
    only: Vec<String>,
    /// Print the best time of this many runs
    #[arg(long, default_value = "3")]
    runs: NonZeroUsize,
    /// Write each answer to OUT/NAME.parquet
    #[arg(long, value_name = "OUT")]
    answers: Option<PathBuf>,
    /// Run on the Dask scheduler at this address. Python is SHARDFRAME_PYTHON, or else python3
    #[arg(long, value_name = "ADDRESS")]
    cluster: Option<String>,
}

impl Args {
    pub fn run(&self) -> Result<()> {
        let _cluster = self.cluster.as_deref().map(Cluster::connect).transpose()?;
        let is_chosen = |name| self.only.is_empty() || self.only.iter().any(|only| only == name);
        for query in QUERIES.iter().filter(|query| is_chosen(query.name)) {
            let run = || query.run(&self.dir);
            print_json(&Timing::of(query.name, self.runs, self.answers.as_deref(), run)?)?;
        }
        Ok(())
    }
}
