//! The h2o suite against itself, or with one workload slowed.

use std::collections::BTreeMap;
use std::env;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use benchgate_measure::{self as measure, Settings};
use benchgate_stats::decision::decide;
use benchgate_stats::{Comparison, Metric, Subject, Verdict, change};
use benchgate_system::program::{Executables, Kind, Program};
use suites::h2o::WORKLOADS;

use crate::{Conditions, busy};

/// Tells a side which workload to slow down, and by what share: `q3=0.1`.
const SLOWDOWN: &str = "TRIALS_SLOWDOWN";

/// Compare the h2o suite with itself, or with one workload slowed
#[derive(clap::Args)]
pub(crate) struct Args {
    /// How many comparisons of the whole suite to make
    #[arg(long, default_value_t = 10)]
    runs: usize,
    /// Slow this workload down in B; several take turns, one a run
    #[arg(long, value_name = "WORKLOAD", value_delimiter = ',', value_parser = workload_names())]
    slow: Vec<String>,
    /// By how many percent
    #[arg(long, value_name = "PERCENT", default_value_t = 10)]
    by: u16,
    /// Measuring time for each workload
    #[arg(long, default_value = "5s", value_parser = humantime::parse_duration)]
    budget: Duration,
}

fn workload_names() -> clap::builder::PossibleValuesParser {
    clap::builder::PossibleValuesParser::new(WORKLOADS.iter().map(|workload| workload.name))
}

pub(crate) fn run(args: &Args, conditions: &Conditions) -> Result<()> {
    let _busy = busy::start(conditions)?;
    let (mut false_alarms, mut caught) = (0, 0);
    let mut untouched = BTreeMap::<Verdict, usize>::new();
    for run in 0..args.runs {
        let slowed = args.slow.iter().cycle().nth(run);
        let start = Instant::now();
        let settings = conditions.settings(args.budget);
        let comparison = compare(args, slowed, &settings)?;
        let outcome = decide(&comparison.results, &settings.policy).0.outcome;
        let priority = if comparison.method.raised_priority { "raised" } else { "normal" };
        println!(
            "run {} took {:.0?} at {priority} priority, gate: {outcome}",
            run + 1,
            start.elapsed()
        );
        let mut false_alarm = false;
        for row in &comparison.results {
            let is_time = row.metric == Metric::Time;
            if is_time && row.name.rsplit('/').next() == slowed.map(String::as_str) {
                caught += usize::from(row.verdict == Verdict::Regressed);
            } else {
                false_alarm |= row.verdict == Verdict::Regressed;
                *untouched.entry(row.verdict).or_default() += usize::from(is_time);
            }
            if let Some(e) = row.estimate.filter(|_| is_time || row.verdict != Verdict::Unchanged) {
                let [ratio, low, high] = [e.ratio, e.low, e.high].map(change);
                let (a, pairs) = (row.metric.quantity(e.a), row.samples.len());
                let (name, verdict) = (&row.name, row.verdict);
                println!(
                    "  {name:28}{a:>9}{ratio:>7}{low:>8} to{high:>7}{pairs:4} pairs  {verdict}"
                );
            }
        }
        false_alarms += usize::from(false_alarm);
    }

    println!("runs with a false regression: {false_alarms} of {}", args.runs);
    if !args.slow.is_empty() {
        println!("slowdowns of {}% caught: {caught} of {}", args.by, args.runs);
    }
    for (verdict, count) in untouched.into_iter().filter(|&(_, count)| count > 0) {
        println!("untouched workloads whose time was {verdict}: {count}");
    }
    Ok(())
}

fn compare(args: &Args, slowed: Option<&String>, settings: &Settings) -> Result<Comparison> {
    let side = |percent: u16| -> Result<Executables> {
        let slowdown = slowed.map(|name| format!("{name}={}", f64::from(percent) / 100.0));
        let program = Program {
            env: vec![(SLOWDOWN.into(), slowdown.unwrap_or("=0".to_owned()).into())],
            ..Program::new("h2o".to_owned(), Kind::Probe, env::current_exe()?, env::current_dir()?)
        };
        Ok(Executables { subject: Subject::default(), programs: vec![program] })
    };
    measure::compare(&side(0)?, &side(args.by)?, settings)
}

/// The real bench target's benchmarks, with one followed by a spin in proportion to its time.
pub(crate) fn be_a_side() -> Result<()> {
    let setting = env::var(SLOWDOWN)?;
    let (slowed, share) = setting.split_once('=').context("no share to slow down by")?;
    let share: f64 = share.parse()?;
    benches::h2o::serve(|workload, frame| {
        let start = Instant::now();
        let answer = workload.run(frame);
        if workload.name == slowed {
            let total = start.elapsed().mul_f64(1.0 + share);
            while start.elapsed() < total {}
        }
        answer
    });
    Ok(())
}
