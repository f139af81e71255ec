//! Runs a suite on your own files.

use std::fs::{self, File};
use std::io::Write;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use clap::builder::PossibleValuesParser;
use clap::{Args, Parser};
use parquet::arrow::ArrowWriter;
use shardframe::{DataFrame, Table};
use suites::h2o::{self, WORKLOADS, Workload};

#[global_allocator]
static ALLOCATOR: suites::Allocator = suites::Allocator;

/// The same as for bad usage, which clap reports.
const BAD_INPUT: u8 = 2;

/// Runs a suite on your own files.
#[derive(Parser)]
#[command(name = "suites", version)]
enum Command {
    /// Time the h2o questions on DIR/groupby.parquet, and print a line of JSON for each
    H2o(H2o),
}

#[derive(Args)]
struct H2o {
    /// The folder that holds groupby.parquet
    dir: PathBuf,
    /// Run these workloads [default: q1 to q10 and assign_pow]
    #[arg(long, value_name = "NAMES", value_delimiter = ',',
          value_parser = PossibleValuesParser::new(WORKLOADS.iter().map(|w| w.name)))]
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
        let table = h2o::load(&self.dir.join("groupby.parquet"))?;
        if let Some(folder) = &self.answers {
            fs::create_dir_all(folder)
                .with_context(|| format!("cannot create {}", folder.display()))?;
        }
        for workload in self.workloads() {
            let question = workload.name;
            let (best, answer) = self.time(workload, &table).context(question)?;
            if let Some(folder) = &self.answers {
                let path = folder.join(format!("{question}.parquet"));
                write(&answer, &path)
                    .with_context(|| format!("cannot write {}", path.display()))?;
            }
            let timing = Timing { question, seconds: best.as_secs_f64(), rows: answer.num_rows() };
            writeln!(std::io::stdout(), "{}", serde_json::to_string(&timing)?)?;
        }
        Ok(())
    }

    fn workloads(&self) -> Vec<&'static Workload> {
        if self.only.is_empty() {
            return WORKLOADS.iter().filter(|workload| workload.has_peers).collect();
        }
        self.only.iter().filter_map(|name| WORKLOADS.iter().find(|w| w.name == name)).collect()
    }

    /// The best time, and the last answer. Each earlier one is freed before the next run.
    fn time(&self, workload: &Workload, table: &DataFrame) -> Result<(Duration, Table)> {
        let run = || {
            let start = Instant::now();
            workload.run(table).map(|answer| (start.elapsed(), answer))
        };
        let mut best = Duration::MAX;
        for _ in 1..self.runs.get() {
            best = best.min(run()?.0);
        }
        let (last, answer) = run()?;
        Ok((best.min(last), answer))
    }
}

fn write(answer: &Table, path: &Path) -> Result<()> {
    let mut writer = ArrowWriter::try_new(File::create(path)?, answer.schema().clone(), None)?;
    for batch in answer.batches() {
        writer.write(batch)?;
    }
    writer.close()?;
    Ok(())
}
