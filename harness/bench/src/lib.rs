//! Gives `cargo bench` verdicts that can be believed.
//!
//! criterion compares today's timings with those of another day, and so reports
//! the machine's changes as the code's. Here a baseline is the bench executable
//! itself, and a later run compares the old and the new in lock-step.
//!
//! The bench target serves the probe when `benchgate_probe::is_driven()`, and
//! calls [`run`] otherwise.

mod baseline;
mod commit;
mod flags;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result};
use benchgate_measure::{self as measure, Settings, exactly};
use benchgate_stats::decision::{Decided, Outcome, Policy};
use benchgate_stats::{Subject, Verdict};
use benchgate_system::program::{Executables, Kind, Program};
use benchgate_system::{self as output, BadInput, Exit, interrupt, say};
use regex::Regex;

use self::baseline::Baseline;
use self::flags::Action;

/// Keeps a dozen benchmarks within a minute. `benchgate ab` takes any budget.
const BUDGET: Duration = Duration::from_secs(5);

/// A baseline cannot be linked again, and the luck of two builds hides a smaller change.
const THRESHOLD: f64 = 0.05;

/// The benchmarks that the command line's filter let through.
#[derive(Clone, Debug)]
pub enum Selection {
    /// All of them, so that one that only the baseline has is listed as missing.
    All,
    /// Those with exactly these names.
    Only(Vec<String>),
}

/// Calls `criterion`, then compares this executable with its saved baseline, or
/// saves it as one, as the command line asks.
///
/// `target` names the bench target, and keeps its baselines apart from others'.
/// `criterion` must keep criterion's own comparison quiet, by pointing it at a
/// baseline that does not exist.
///
/// As with criterion, a regression is printed but is not a failure. The code is
/// 2 for bad usage, and 3 for a crash, a hang or a wrong answer.
pub fn run(target: &str, criterion: impl FnOnce() -> Selection) -> ExitCode {
    let exit = try_run(target, criterion).unwrap_or_else(|error| Exit::reporting(&error));
    exit.into()
}

fn try_run(target: &str, criterion: impl FnOnce() -> Selection) -> Result<Exit> {
    let args = env::args_os().skip(1);
    let args: Vec<_> = args.map(|arg| arg.to_string_lossy().into()).collect();
    let Some(request) = flags::parse(&args)? else {
        criterion();
        return Ok(Exit::Pass);
    };
    let (name, action) = (&request.baseline, request.action);
    let executable = env::current_exe().context("cannot find this executable")?;
    let home = target_dir(&executable).join("benchgate");
    let dir = home.join(target);
    let baseline = Baseline::named(&dir.join("baselines"), name);
    let report = dir.join("report.html");
    // An older report must not pass for this run's. Mostly there is none.
    let _ = fs::remove_file(&report);

    // Before criterion, so that a mistyped name costs no time.
    let saved = match (baseline.load(), action) {
        (Err(_), Action::Replace) => None,
        (Ok(None), Action::FailIfAbsent) => {
            let fix = format!("save one with `cargo bench -- --save-baseline {name}`");
            return Err(BadInput(format!("there is no baseline `{name}`; {fix}")).into());
        }
        (loaded, _) => loaded?,
    };
    let subject = commit::under_this_build();
    let filter = match criterion() {
        Selection::All => None,
        Selection::Only(names) if names.is_empty() => return Ok(Exit::Pass),
        Selection::Only(names) => Some(exactly(&names)?),
    };

    interrupt::watch()?;
    output::create_ignored_dir(&home)?;
    let save = action == Action::Replace || (action == Action::SaveIfAbsent && saved.is_none());
    let mut exit = Exit::Pass;
    if let Some(saved) = saved {
        let old = executables(target, saved, baseline.executable())?;
        let new = executables(target, subject.clone(), executable.clone())?;
        let Decided { comparison, decision, .. } = compare(old, new, filter, &report)?;
        // Replacing the baseline is how a user accepts a new answer.
        if decision.outcome == Outcome::Failure && (!save || comparison.has(Verdict::Failed)) {
            exit = decision.outcome.into();
        }
    } else if !save {
        say!("There is no baseline `{name}`, so nothing was compared.");
    }
    if save {
        baseline.save(&executable, subject)?;
        say!("Saved this build as the baseline `{name}`, for later runs to compare with.");
    }
    Ok(exit)
}

fn compare(
    old: Executables,
    new: Executables,
    filter: Option<Regex>,
    report: &Path,
) -> Result<Decided> {
    let settings = Settings { filter, budget: BUDGET, threshold: THRESHOLD, ..Settings::default() };
    let policy = Policy { may_compare_nothing: true, ..Policy::default() };
    let result = Decided::new(measure::compare(&old, &new, &settings)?, policy);
    output::print(&benchgate_reports::table(&result))?;
    fs::write(report, benchgate_reports::html(&result)?)
        .with_context(|| format!("cannot write {}", report.display()))?;
    say!("Report: {}", report.display());
    Ok(result)
}

fn executables(target: &str, subject: Subject, executable: PathBuf) -> Result<Executables> {
    let folder = env::current_dir().context("cannot read the current folder")?;
    let programs = vec![Program::new(target.to_owned(), Kind::Probe, executable, folder)];
    Ok(Executables { subject, programs })
}

/// Cargo puts a bench executable in `target/release/deps`.
fn target_dir(executable: &Path) -> &Path {
    executable.ancestors().take(4).last().unwrap_or(executable)
}
