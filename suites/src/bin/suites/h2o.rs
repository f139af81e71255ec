//! `suites h2o`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::builder::PossibleValuesParser;
use shardframe::cluster::{Cluster, WorkerUsage};
use suites::h2o::{Tables, Workload, all_workloads};

use crate::print_json;
use crate::timing::{RunArgs, Timing};

#[derive(clap::Args)]
pub struct Args {
    /// The folder that holds groupby.parquet, and for the joins x, small, medium and big.parquet
    dir: PathBuf,
    /// Run these workloads [default: q1 to q10, assign_pow and j1 to j5]
    #[arg(long, value_name = "NAMES", value_delimiter = ',',
          value_parser = PossibleValuesParser::new(all_workloads().map(|w| w.name)))]
    only: Vec<String>,
    /// Print the best time of this many runs
    #[arg(long, default_value = "5")]
    runs: NonZeroUsize,
    /// Write each answer to OUT/NAME.parquet
    #[arg(long, value_name = "OUT")]
    answers: Option<PathBuf>,
    #[command(flatten)]
    how: RunArgs,
    /// Run on the Dask scheduler at this address. Python is SHARDFRAME_PYTHON, or else python3
    #[arg(long, value_name = "ADDRESS")]
    cluster: Option<String>,
}

impl Args {
    pub fn run(&self) -> Result<()> {
        let cluster = self.cluster.as_deref().map(Cluster::connect).transpose()?;
        let tables = Tables::in_folder(&self.dir);
        for workload in chosen(&self.only) {
            workload.prepare(&tables).context(workload.name)?;
            let question = (workload.name, self.runs, self.answers.as_deref());
            print_json(&self.how.time(question, || workload.plan(&tables))?)?;
        }
        if let Some(cluster) = &cluster {
            for WorkerUsage { address, tasks, peak_memory_bytes, .. } in cluster.usage()?.workers {
                eprintln!(
                    "{address} ran {tasks} tasks, in at most {} MiB",
                    peak_memory_bytes >> 20
                );
            }
        }
        Ok(())
    }
}

/// Without names, those that other engines answer too.
pub fn chosen(names: &[String]) -> Vec<&'static Workload> {
    if names.is_empty() {
        return all_workloads().filter(|workload| workload.has_peers).collect();
    }
    names.iter().filter_map(|name| all_workloads().find(|w| w.name == name)).collect()
}

pub fn time(
    workload: &Workload,
    tables: &Tables,
    runs: NonZeroUsize,
    answers: Option<&Path>,
) -> Result<Timing> {
    workload.prepare(tables).context(workload.name)?;
    Timing::of(workload.name, runs, answers, || workload.run(tables))
}
