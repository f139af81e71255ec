//! `benchgate accept`: records a known regression.

use anyhow::{Result, bail};
use benchgate_build::Repository;
use benchgate_stats::timeline::Accepted;
use benchgate_stats::{FORMAT_VERSION, change};
use benchgate_system::{BadInput, Exit, print};

use crate::policy::Blocker;
use crate::units::{Day, Percentage};
use crate::{accepted, project};

/// Record a known regression, so that it no longer blocks the gate
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  benchgate accept --reason 'regex 1.12 is slower' --expires 30d   all that the last gate blocked
  benchgate accept parse --size 40% --reason 'It validates its input now'")]
pub(super) struct Args {
    /// Their exact names [default: all that the last gate blocked]
    benchmarks: Vec<String>,
    /// Why it is accepted
    #[arg(long, value_name = "TEXT", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    reason: String,
    /// How much worse it may be [default: as the last gate measured it]
    #[arg(long, value_name = "PERCENT", requires = "benchmarks")]
    size: Option<Percentage>,
    /// Only this metric, such as peak_memory [default with --size: time]
    #[arg(long, value_name = "NAME")]
    metric: Option<String>,
    /// Its last day, such as 2031-01-31, or a time from now, such as 30d
    #[arg(long, value_name = "DAY", value_parser = Day::ahead)]
    expires: Option<Day>,
}

pub(super) fn run(args: &Args, json: bool) -> Result<Exit> {
    let repository = Repository::discover(&project::current_folder()?)?;
    let commit = repository.resolve("HEAD")?.subject.commit;
    let (chosen, left) = choose(args, &repository)?;
    let entries = Vec::from_iter(chosen.into_iter().map(|blocker| Accepted {
        benchmark: blocker.benchmark,
        metric: blocker.metric,
        size: blocker.size,
        reason: args.reason.clone(),
        expires: args.expires.clone().map(|day| day.0),
        commit: commit.clone(),
    }));
    accepted::append(repository.root(), &entries)?;
    // Entries multiply, so the same blocker must not be accepted twice.
    left.map(|left| Blocker::save(&left, &repository)).transpose()?;

    let line = |e: &Accepted| {
        format!("Accepted {:?}, {} {}\n", e.benchmark, e.metric, change(1.0 + e.size))
    };
    print(&match json {
        true => serde_json::json!({ "format": FORMAT_VERSION, "accepted": entries }).to_string(),
        false => {
            format!("{}Commit {}.", String::from_iter(entries.iter().map(line)), accepted::FILE)
        }
    })?;
    Ok(Exit::Pass)
}

/// What to accept and, if it was taken from the last gate, what that leaves.
fn choose(args: &Args, repository: &Repository) -> Result<(Vec<Blocker>, Option<Vec<Blocker>>)> {
    if let Some(Percentage(size)) = args.size {
        let metric = args.metric.as_deref().unwrap_or("time");
        let given =
            |name: &String| Blocker { benchmark: name.clone(), metric: metric.into(), size };
        return Ok((args.benchmarks.iter().map(given).collect(), None));
    }
    let (chosen, left): (Vec<_>, _) = Blocker::load(repository)?.into_iter().partition(|blocker| {
        (args.benchmarks.is_empty() || args.benchmarks.contains(&blocker.benchmark))
            && args.metric.as_ref().is_none_or(|metric| *metric == blocker.metric)
    });
    let is_absent = |name: &&String| !chosen.iter().any(|blocker| blocker.benchmark == **name);
    if let Some(name) = args.benchmarks.iter().find(is_absent) {
        bail!(BadInput(format!("the last gate did not block {name:?}; give its --size")));
    }
    if chosen.is_empty() {
        bail!(BadInput("the last gate left no regression to accept".into()));
    }
    Ok((chosen, Some(left)))
}
