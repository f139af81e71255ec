//! Runs a suite on your own files.

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use clap::builder::PossibleValuesParser;
use clap::{Args, Parser};
use shardframe::Table;
use suites::h2o::{Tables, Workload, all_workloads};

#[global_allocator]
static ALLOCATOR: suites::Allocator = suites::Allocator;

/// The same as for bad usage, which clap reports.
const BAD_INPUT: u8 = 2;

/// Runs a suite on your own files.
#[derive(Parser)]
#[command(name = "suites", version)]
enum Command {
    /// Time the h2o questions on the Parquet files in DIR, and print a line of JSON for each
    H2o(H2o),
}

#[derive(Args)]
struct H2o {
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
}

#[derive(serde::Serialize)]
struct Timing {
    question: &'static str,
    seconds: f64,
    rows: usize,
}

fn main() -> ExitCode {
    let Command::H2o(command) = Command::parse();
    match command.run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(BAD_INPUT)
        }
    }
}

impl H2o {
    fn run(&self) -> Result<()> {
        let tables = Tables::in_folder(&self.dir);
        for workload in self.workloads() {
            let question = workload.name;
            let (best, answer) = self.time(workload, &tables).context(question)?;
            if let Some(folder) = &self.answers {
                let answer =
                    shardframe::DataFrame::from_batches(answer.schema(), answer.batches())?;
                answer.to_parquet(folder.join(format!("{question}.parquet")))?;
            }
            let timing = Timing { question, seconds: best.as_secs_f64(), rows: answer.num_rows() };
            writeln!(std::io::stdout(), "{}", serde_json::to_string(&timing)?)?;
        }
        Ok(())
    }

    fn workloads(&self) -> Vec<&'static Workload> {
        if self.only.is_empty() {
            return all_workloads().filter(|workload| workload.has_peers).collect();
        }
        self.only.iter().filter_map(|name| all_workloads().find(|w| w.name == name)).collect()
    }

    /// The best time, and the last answer. Each earlier one is freed before the next run.
    fn time(&self, workload: &Workload, tables: &Tables) -> Result<(Duration, Table)> {
        workload.prepare(tables)?;
        let run = || {
            let start = Instant::now();
            workload.run(tables).map(|answer| (start.elapsed(), answer))
        };
        let mut best = Duration::MAX;
        for _ in 1..self.runs.get() {
            best = best.min(run()?.0);
        }
        let (last, answer) = run()?;
        Ok((best.min(last), answer))
    }
}
