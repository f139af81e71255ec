//! The program behind the assets of `definitions.py`. Each run of it makes one of them.

mod futures_sum;
mod model;
mod pipes;
mod samples;

use std::path::PathBuf;

use anyhow::Result;
use dagster_pipes_rust::PipesMetadataValue;
use serde::Deserialize;
use shardframe::cluster::{Cluster, Registry};

use crate::pipes::Pipes;

/// What an asset asks for in its extras.
#[derive(Deserialize)]
#[serde(tag = "step", rename_all = "snake_case", deny_unknown_fields)]
enum Step {
    FuturesSum { count: u32 },
    Data { rows: usize, chunk_rows: usize, out: PathBuf },
    Split { data: PathBuf, test_share: f64, train: PathBuf, test: PathBuf },
    Model { train: PathBuf, max_steps: usize, out: PathBuf },
    Score { model: PathBuf, test: PathBuf },
}

fn main() -> Result<()> {
    // Workers start this same executable, and never get past here.
    Registry::new()
        .function(futures_sum::square)
        .function(futures_sum::negate)
        .function(futures_sum::sum)
        .install();

    let mut pipes = Pipes::open()?;
    // Without this, the step's log would have only the exit code.
    materialize(&mut pipes).inspect_err(|error| pipes.log_error(error))
}

fn materialize(pipes: &mut Pipes) -> Result<()> {
    let step = pipes.extras()?;
    let cluster = Cluster::from_env()?;
    let dashboard = cluster.as_ref().and_then(Cluster::dashboard_link);
    if let Some(link) = dashboard {
        pipes.log(&format!("Dashboard: {link}"))?;
    }

    let mut metadata = match step {
        Step::FuturesSum { count } => futures_sum::run(count)?,
        Step::Data { rows, chunk_rows, out } => samples::generate(rows, chunk_rows, &out)?,
        Step::Split { data, test_share, train, test } => {
            samples::split(&data, test_share, &train, &test)?
        }
        Step::Model { train, max_steps, out } => model::search(pipes, &train, max_steps, &out)?,
        Step::Score { model, test } => model::evaluate(&model, &test)?,
    };
    metadata.extend(dashboard.map(|link| ("dashboard", PipesMetadataValue::from_url(link.into()))));
    pipes.report(metadata)
}
