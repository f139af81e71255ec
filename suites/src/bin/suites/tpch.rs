//! `suites tpch`.

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::builder::PossibleValuesParser;
use shardframe::Settings;
use shardframe::cluster::Cluster;
use suites::tpch::{QUERIES, Query};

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
    /// Print the operators of each query, with their rows and times
    #[arg(long, conflicts_with_all = ["answers", "cluster"])]
    explain: bool,
    /// Keep within this many bytes of memory, and spill the rest
    #[arg(long, value_name = "BYTES")]
    memory_limit: Option<u64>,
    /// Run on the Dask scheduler at this address. Python is SHARDFRAME_PYTHON, or else python3
    #[arg(long, value_name = "ADDRESS")]
    cluster: Option<String>,
}

impl Args {
    pub fn run(&self) -> Result<()> {
        let _cluster = self.cluster.as_deref().map(Cluster::connect).transpose()?;
        let settings =
            self.memory_limit.into_iter().fold(Settings::default(), Settings::memory_limit);
        for query in chosen(&self.only)? {
            let plan = || query.plan(&self.dir).map(|plan| plan.with_settings(settings.clone()));
            if self.explain {
                writeln!(std::io::stdout(), "{}:\n{}", query.name, plan()?.explain_analyze()?)?;
                continue;
            }
            let run = || plan()?.compute();
            print_json(&Timing::of(query.name, self.runs, self.answers.as_deref(), run)?)?;
        }
        Ok(())
    }
}

/// Without names, all.
pub fn chosen(names: &[String]) -> Result<Vec<&'static Query>> {
    let find = |name: &String| {
        QUERIES
            .iter()
            .find(|query| query.name == name)
            .with_context(|| format!("TPC-H has no {name}"))
    };
    if names.is_empty() { Ok(QUERIES.iter().collect()) } else { names.iter().map(find).collect() }
}
