//! `suites peers`: each engine in turn, in a process of its own, on the same files.

mod chart;
mod table;

use std::fs;
use std::io::Write;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use suites::h2o::{Shape, Storage, Tables, Workload, all_workloads};
use suites::tpch;

use crate::h2o::{chosen, time};
use crate::timing::Timing;

const SCRIPT: &str = include_str!("../../../../python/peers.py");
const PEERS: [&str; 3] = ["Polars", "DuckDB", "DataFusion"];

/// As Benchgate's for a wrong answer.
const ANSWERS_DIFFER: u8 = 3;

#[derive(clap::Args)]
pub struct Args {
    /// A folder of tables, as for `h2o` or `tpch` [default: tables generated as the variables say]
    dir: Option<PathBuf>,
    /// Run TPC-H, and not the h2o questions
    #[arg(long)]
    tpch: bool,
    /// Run these questions [default: all]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    only: Vec<String>,
    /// Take the best time of this many runs
    #[arg(long, default_value = "3")]
    runs: NonZeroUsize,
    /// A Python that has polars, duckdb, datafusion and pyarrow
    #[arg(long, value_name = "PATH", default_value = "python3")]
    python: PathBuf,
    /// Where peers.md and peers.svg go
    #[arg(long, value_name = "DIR", default_value = "target/peers")]
    out: PathBuf,
}

/// What the script writes for one engine.
#[derive(serde::Deserialize)]
struct Peer {
    name: String,
    version: String,
    /// In the order of the questions.
    answers: Vec<Answer>,
}

#[derive(serde::Deserialize)]
struct Answer {
    seconds: f64,
    /// How its rows differ from ours.
    difference: Option<String>,
}

impl Args {
    pub fn run(&self) -> Result<ExitCode> {
        self.python(&[])
            .context("install them with `pip install polars duckdb datafusion pyarrow`")?;
        fs::create_dir_all(&self.out)
            .with_context(|| format!("cannot make {}", self.out.display()))?;
        let scratch = tempfile::tempdir()?;
        let (dir, answers) =
            (self.dir.as_deref().unwrap_or(scratch.path()), scratch.path().join("answers"));
        let time = if self.tpch { Self::time_tpch } else { Self::time_h2o };
        let ours = time(self, dir, &answers)?;
        let questions = Vec::from_iter(ours.iter().map(|timing| timing.question)).join(",");
        let mut peers = Vec::new();
        for name in PEERS {
            eprintln!("Timing {name}");
            let runs = self.runs.to_string();
            let arguments = [name.as_ref(), dir, &answers, questions.as_ref(), runs.as_ref()];
            self.python(&arguments).context(name)?;
            peers.push(serde_json::from_slice(&fs::read(answers.join(format!("{name}.json")))?)?);
        }

        let table =
            table::markdown(&ours, &peers, if self.tpch { table::TPCH } else { table::H2O });
        write!(std::io::stdout(), "{table}")?;
        for (name, contents) in [("peers.md", table), ("peers.svg", chart::svg(&ours, &peers)?)] {
            let path = self.out.join(name);
            fs::write(&path, contents)
                .with_context(|| format!("cannot write {}", path.display()))?;
            eprintln!("Wrote {}", path.display());
        }
        let agree = peers.iter().flat_map(|peer| &peer.answers).all(|a| a.difference.is_none());
        Ok(if agree { ExitCode::SUCCESS } else { ANSWERS_DIFFER.into() })
    }

    fn time_h2o(&self, dir: &Path, answers: &Path) -> Result<Vec<Timing>> {
        for name in &self.only {
            ensure!(
                all_workloads().any(|it| it.has_peers && it.name == name),
                "no peer answers {name}"
            );
        }
        let workloads = chosen(&self.only);
        if self.dir.is_none() {
            generate(&workloads, dir)?;
        }
        eprintln!("Timing Shardframe");
        let tables = Tables::in_folder(dir);
        workloads.iter().map(|workload| time(workload, &tables, self.runs, Some(answers))).collect()
    }

    /// It leaves each query's SQL beside its answer.
    fn time_tpch(&self, dir: &Path, answers: &Path) -> Result<Vec<Timing>> {
        let queries = crate::tpch::chosen(&self.only)?;
        if self.dir.is_none() {
            tpch::generate(tpch::scale_from_env()?, dir)?;
        }
        eprintln!("Timing Shardframe");
        let time = |query: &tpch::Query| {
            let timing = Timing::of(query.name, self.runs, Some(answers), || query.run(dir))?;
            fs::write(answers.join(format!("{}.sql", query.name)), query.sql())?;
            Ok(timing)
        };
        queries.into_iter().map(time).collect()
    }

    /// Without arguments the script only imports the engines.
    fn python(&self, arguments: &[&Path]) -> Result<()> {
        let (mut command, python) = (Command::new(&self.python), self.python.display());
        // -P keeps a file in the current folder from standing in for a module.
        command.args(["-P", "-c", SCRIPT]).args(arguments).stdout(std::io::stderr());
        let status = command.status().with_context(|| format!("cannot run {python}"))?;
        ensure!(status.success(), "{python} could not run the peers ({status})");
        Ok(())
    }
}

fn generate(workloads: &[&Workload], dir: &Path) -> Result<()> {
    let shape = Shape::from_env()?;
    eprintln!("Generating tables of {} rows", shape.rows);
    let tables = Tables::generated(&shape);
    for name in workloads.iter().flat_map(|workload| workload.tables()) {
        let path = dir.join(name.file_name(Storage::Parquet));
        if !path.exists() {
            tables.get(name, Storage::Memory)?.to_parquet(path)?;
        }
    }
    Ok(())
}
