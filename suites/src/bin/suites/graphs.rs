//! `suites graphs`.

use std::num::NonZeroUsize;

use anyhow::Result;
use clap::builder::PossibleValuesParser;
use serde_json::json;
use shardframe::cluster::Cluster;
use suites::graphs::WORKLOADS;

use crate::print_json;
use crate::timing::best_of;

#[derive(clap::Args)]
pub struct Args {
    /// The number of tasks. The array and the bag have 200 elements for each
    #[arg(long, default_value_t = 1_000_000, value_parser = clap::value_parser!(u32).range(1..=20_000_000))]
    size: u32,
    /// Run these workloads [default: all]
    #[arg(long, value_name = "NAMES", value_delimiter = ',',
          value_parser = PossibleValuesParser::new(WORKLOADS.iter().map(|w| w.name)))]
    only: Vec<String>,
    /// Print the best time of this many runs
    #[arg(long, default_value = "5")]
    runs: NonZeroUsize,
    /// Run on the Dask scheduler at this address, which `bag_fold` cannot
    #[arg(long, value_name = "ADDRESS", requires = "only")]
    cluster: Option<String>,
}

impl Args {
    pub fn run(&self) -> Result<()> {
        let _cluster = self.cluster.as_deref().map(Cluster::connect).transpose()?;
        let is_wanted = |name| self.only.is_empty() || self.only.iter().any(|only| only == name);
        for workload in WORKLOADS.iter().filter(|workload| is_wanted(workload.name)) {
            let (best, answer) = best_of(self.runs, || (workload.run)(self.size as usize))?;
            let seconds = best.as_secs_f64();
            print_json(
                &json!({ "workload": workload.name, "seconds": seconds, "answer": answer }),
            )?;
        }
        Ok(())
    }
}
