//! `benchgate calibrate`: what this machine can resolve.

use std::time::{Duration, Instant};

use anyhow::Result;
use benchgate_measure::Settings;
use benchgate_stats::judge::Judge;
use benchgate_stats::{FORMAT_VERSION, Metric, Row, Sampling, Verdict, percent};
use benchgate_system::program::Executables;
use benchgate_system::{Exit, print};
use serde::Serialize;

use crate::config::Config;
use crate::options::Options;
use crate::project::{self, Project};

/// Compare a build with itself, to see what this machine can resolve and what budget that needs
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  benchgate calibrate                   every benchmark of the work tree
  benchgate calibrate --threshold 1%    the budget that 1% needs here
  benchgate calibrate --cmd './run.sh'

Run it on the machine, and under the load, that your comparisons will meet.")]
pub(super) struct Args {
    /// The revision to build [default: the work tree]
    revision: Option<String>,
    /// A shell command to measure, in place of a revision
    #[arg(long, value_name = "COMMAND", conflicts_with_all = ["revision", "profile"])]
    cmd: Option<String>,
    #[command(flatten)]
    options: Options,
}

#[derive(Serialize)]
struct Calibration<'a> {
    name: &'a str,
    sampling: Option<Sampling>,
    pairs: usize,
    /// The smallest change that this budget tells from noise.
    resolution: f64,
    threshold: f64,
    /// What it takes to tell a change of the threshold's size from noise.
    budget_seconds: f64,
}

pub(super) fn run(args: &Args, json: bool) -> Result<Exit> {
    if let Some(line) = &args.cmd {
        let folder = project::current_folder()?;
        let settings = Settings { filter: None, ..args.options.settings(&Config::find(&folder)?) };
        return calibrate(&super::ab::command(line, &folder), settings, json);
    }
    let project = Project::open(&args.options)?;
    let revision = project.repository.resolve_or_work_tree(args.revision.as_deref())?;
    let runner = project.runner()?;
    let build = runner.builder.build_side(&revision.into())?;
    runner.require_benchmarks([&build])?;
    calibrate(&build.executables, runner.settings.clone(), json)
}

fn calibrate(side: &Executables, settings: Settings, json: bool) -> Result<Exit> {
    let settings = Settings { spend_budget: true, profiler: None, ..settings };
    let start = Instant::now();
    let comparison = benchgate_measure::compare(side, side, &settings)?;
    let is_timed = |row: &&Row| row.metric == Metric::Time && row.estimate.is_some();
    let timed: Vec<_> = comparison.results.iter().filter(is_timed).collect();
    // Slow benchmarks overrun the budget to reach the fewest pairs.
    let spent = settings.budget.max(start.elapsed() / timed.len().max(1) as u32);
    let rows = timed.iter().filter_map(|row| calibration(row, timed.len(), spent, &settings));
    let rows: Vec<_> = rows.collect();
    let failed =
        Vec::from_iter(comparison.results.iter().filter(|row| row.verdict <= Verdict::Failed));

    print(&match json {
        true => serde_json::json!({
            "format": FORMAT_VERSION,
            "machine": comparison.machine,
            "benchmarks": rows,
            "failed": failed,
        })
        .to_string(),
        false => text(&rows, &failed, &settings),
    })?;
    project::explain_if_empty(&comparison, &settings);
    Ok(if rows.is_empty() || !failed.is_empty() { Exit::CouldNotMeasure } else { Exit::Pass })
}

fn calibration<'a>(
    row: &'a Row,
    suite: usize,
    spent: Duration,
    settings: &Settings,
) -> Option<Calibration<'a>> {
    let threshold = settings.threshold_of(&row.name, Metric::Time);
    let power = Judge::new(Metric::Time, threshold, suite).power(&row.samples)?;
    let pairs = row.samples.len();
    Some(Calibration {
        name: &row.name,
        sampling: row.sampling,
        pairs,
        resolution: power.resolution,
        threshold,
        budget_seconds: (spent.as_secs_f64() * power.pairs_needed / pairs as f64).ceil(),
    })
}

fn text(rows: &[Calibration<'_>], failed: &[&Row], settings: &Settings) -> String {
    let time = |seconds: f64| format!("{seconds}s");
    let heading =
        ["benchmark", "method", "pairs", "resolves", "threshold", "needs"].map(String::from);
    let cells = rows.iter().map(|row| {
        [
            row.name.to_owned(),
            row.sampling.map(|sampling| sampling.to_string()).unwrap_or_default(),
            row.pairs.to_string(),
            percent(row.resolution),
            percent(row.threshold),
            time(row.budget_seconds),
        ]
    });
    let mut lines =
        vec![benchgate_reports::columns(&Vec::from_iter([heading].into_iter().chain(cells)))];
    lines.extend(
        failed
            .iter()
            .map(|row| format!("{}: {}", row.name, row.reason.as_deref().unwrap_or_default())),
    );
    let worst = |of: fn(&Calibration<'_>) -> f64| rows.iter().map(of).reduce(f64::max);
    if let Some((resolution, needed)) =
        worst(|row| row.resolution).zip(worst(|row| row.budget_seconds))
    {
        lines.push(format!(
            "With a budget of {:?}, this machine tells a change of {} from noise in every benchmark.\n\
             For their thresholds, use --budget {}.",
            settings.budget,
            percent(resolution),
            time(needed)
        ));
    }
    lines.join("\n")
}
