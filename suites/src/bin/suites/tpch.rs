//! `suites tpch`.

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::builder::PossibleValuesParser;
use shardframe::cluster::Cluster;
use suites::tpch::{QUERIES, Query};

use crate::print_json;
use crate::timing::RunArgs;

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
    #[arg(long, conflicts_with_all = ["answers", "cluster", "trace"])]
    explain: bool,
    #[command(flatten)]
    how: RunArgs,
    /// Run on the Dask scheduler at this address. Python is SHARDFRAME_PYTHON, or else python3
    #[arg(long, value_name = "ADDRESS")]
    cluster: Option<String>,
}

impl Args {
    pub fn run(&self) -> Result<()> {
        let _cluster = self.cluster.as_deref().map(Cluster::connect).transpose()?;
        for query in chosen(&self.only)? {
            let plan = || query.plan(&self.dir);
            if self.explain {
                let operators = plan()?.with_settings(self.how.settings()).explain_analyze()?;
                writeln!(std::io::stdout(), "{}:\n{operators}", query.name)?;
                continue;
            }
            print_json(&self.how.time((query.name, self.runs, self.answers.as_deref()), plan)?)?;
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
