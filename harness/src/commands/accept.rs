//! `benchgate accept`: records a known regression, or an intended change of a benchmark.

use anyhow::{Context, Result, bail};
use benchgate_build::Repository;
use benchgate_measure::exactly;
use benchgate_stats::decision::{Accepted, Decided, Difference, Outcome};
use benchgate_stats::{FORMAT_VERSION, Metric, Row, change};
use benchgate_system::{BadInput, Exit, print, say};

use crate::gate::base::Base;
use crate::gate::last::LastGate;
use crate::project::{self, Project};
use crate::units::{Change, Day, Percentage};
use crate::{accepted, gate};

/// Record a known regression or an intended change, so that it no longer blocks the gate
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  benchgate accept --reason 'regex 1.12 is slower' --expires 30d   all that the last gate blocked
  benchgate accept parse --size 40% --reason 'It validates its input now'
  benchgate accept parse --change removed --reason 'It is called parse/small now'")]
pub(super) struct Args {
    /// Their exact names [default: all that the last gate blocked]
    benchmarks: Vec<String>,
    /// Why it is accepted
    #[arg(long, value_name = "TEXT", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    reason: String,
    /// How much worse it may be [default: as a close measurement finds it]
    #[arg(long, value_name = "PERCENT", requires = "benchmarks")]
    size: Option<Percentage>,
    /// How the benchmark itself has changed [default: as the last gate found it]
    #[arg(long, value_name = "KIND", requires = "benchmarks", conflicts_with_all = ["size", "metric"])]
    change: Option<Change>,
    /// Only this metric, such as peak_memory [default with --size: time]
    #[arg(long, value_name = "NAME")]
    metric: Option<String>,
    /// Its last day, such as 2031-01-31, or a time from now, such as 30d
    #[arg(long, value_name = "DAY", value_parser = Day::ahead)]
    expires: Option<Day>,
}

pub(super) fn run(args: &Args, json: bool) -> Result<Exit> {
    let repository = Repository::discover(&project::current_folder()?)?;
    let common = Accepted {
        metric: args.metric.clone().unwrap_or_else(|| Metric::Time.name().to_owned()),
        size: args.size.map_or(0.0, |share| share.0),
        change: args.change.map(Into::into),
        reason: args.reason.clone(),
        expires: args.expires.clone().map(|day| day.0),
        commit: repository.resolve("HEAD")?.subject.commit,
        ..Accepted::default()
    };
    let entries = if args.size.is_some() || args.change.is_some() {
        let given = |name: &String| Accepted { benchmark: name.clone(), ..common.clone() };
        let entries = Vec::from_iter(args.benchmarks.iter().map(given));
        accepted::append(repository.root(), &entries)?;
        warn_of_unknown_names(&entries, &repository);
        entries
    } else {
        accept_last_gate(args, &common, &repository)?
    };

    let line = |entry: &Accepted| match entry.change {
        Some(kind) => format!("Accepted {:?}, change: {kind}\n", entry.benchmark),
        None => {
            let size = change(1.0 + entry.size);
            format!("Accepted {:?}, {} {size}\n", entry.benchmark, entry.metric)
        }
    };
    print(&match json {
        true => serde_json::json!({ "format": FORMAT_VERSION, "accepted": entries }).to_string(),
        false => {
            format!("{}Commit {}.", String::from_iter(entries.iter().map(line)), accepted::FILE)
        }
    })?;
    Ok(Exit::Pass)
}

/// An entry may be for a benchmark that no gate here has measured, so this is no error.
fn warn_of_unknown_names(entries: &[Accepted], repository: &Repository) {
    let Ok(last) = LastGate::load(repository) else { return };
    for Accepted { benchmark, metric, .. } in entries {
        let mut rows = last.result.comparison.results.iter();
        if !rows.any(|row| row.name == *benchmark && row.metric.name() == metric) {
            say!("warning: the last gate has no {metric} of {benchmark:?}; check the spelling");
        }
    }
}

/// Records what the last gate blocked, and gives the new entries.
fn accept_last_gate(args: &Args, common: &Accepted, git: &Repository) -> Result<Vec<Accepted>> {
    let mut last = LastGate::load(git)?;
    let is_blocked = |name: &&String| blocked(&last.result, args).any(|row| row.name == **name);
    if let Some(name) = args.benchmarks.iter().find(|name| !is_blocked(name)) {
        bail!(BadInput(format!("the last gate did not block {name:?}; give its --size")));
    }
    let changed = |row: &Row| {
        let change = Some(Difference::of(row).filter(|_| row.outcome == Outcome::Failure)?);
        let (benchmark, to) = (row.name.clone(), row.fingerprint.clone());
        Some(Accepted { benchmark, change, to, ..common.clone() })
    };
    let mut entries = Vec::from_iter(blocked(&last.result, args).filter_map(changed));
    // Once a new answer is accepted, its time may block.
    last.result = with_accepted(last.result, &entries);
    let slower = blocked(&last.result, args).filter(|row| row.outcome != Outcome::Failure);
    let slowdowns = measure_closely(&Vec::from_iter(slower), &last, common)?;
    last.result = with_accepted(last.result, &slowdowns);
    entries.extend(slowdowns);

    for row in blocked(&last.result, args).filter(|row| row.outcome == Outcome::Failure) {
        say!("warning: {} cannot be accepted, and must be mended: {}", row.name, row.verdict);
    }
    if entries.is_empty() {
        bail!(BadInput("the last gate left no regression to accept".into()));
    }
    accepted::append(git.root(), &entries)?;
    // Entries multiply, so the same slowdown must not be accepted twice.
    let is_entered = |row: &Row| {
        entries.iter().any(|entry| entry.benchmark == row.name && entry.metric == row.metric.name())
    };
    last.result.comparison.results.retain(|row| !is_entered(row));
    last.save(git)?;
    Ok(entries)
}

fn blocked<'a>(result: &'a Decided, args: &'a Args) -> impl Iterator<Item = &'a Row> {
    result.comparison.results.iter().filter(|row| {
        row.outcome != Outcome::Pass
            && (args.benchmarks.is_empty() || args.benchmarks.contains(&row.name))
            && args.metric.as_ref().is_none_or(|metric| metric == row.metric.name())
    })
}

fn with_accepted(Decided { comparison, mut policy, .. }: Decided, entries: &[Accepted]) -> Decided {
    policy.gate.get_or_insert_default().accepted.extend_from_slice(entries);
    Decided::new(comparison, policy)
}

/// A gate stops as soon as it can block, when the size is still vague. So these rows are measured
/// again, for their whole budget.
fn measure_closely(rows: &[&Row], last: &LastGate, common: &Accepted) -> Result<Vec<Accepted>> {
    let Some(base) = last.result.comparison.a.commit.as_deref().filter(|_| !rows.is_empty()) else {
        return Ok(Vec::new());
    };
    let again = || BadInput("the last gate cannot be repeated; run `benchgate gate` again".into());
    let flags = super::gate_args(&last.arguments).with_context(again)?.flags;
    std::env::set_current_dir(&last.folder).with_context(again)?;
    let project = Project::open(&flags.options)?;
    let base = Base::at(project.repository.resolve(base)?);
    say!("Measuring closely what is to be accepted");
    let close = gate::run(&project, &flags, base, Some(exactly(rows.iter().map(|r| &r.name))?))?;

    let mut entries = Vec::new();
    for row in rows {
        let (name, metric) = (&row.name, row.metric);
        let found = close.comparison.results.iter().find(|r| (&r.name, r.metric) == (name, metric));
        let Some((now, then)) = found.and_then(|found| found.estimate).zip(row.estimate) else {
            let why = found.and_then(|found| found.reason.as_deref()).unwrap_or("it is gone");
            bail!("{name} could not be measured again: {why}");
        };
        if now.firm_low > then.firm_high * (1.0 + then.threshold) {
            let (now, then) = (change(now.ratio), change(then.ratio));
            bail!(BadInput(format!(
                "{name} is at {now} now, and the last gate blocked {then}; run `benchgate gate` again"
            )));
        }
        let accepted = close.policy.allowance(name, metric).map_or(1.0, |it| it.accepted);
        if now.low <= accepted {
            let (low, high) = (change(now.low), change(now.high));
            say!("{name} shows no further slowdown to accept: its {metric} is at {low} to {high}");
            continue;
        }
        // The margin is for the next measurement's noise, and is never a change that matters.
        let ratio = now.high.min(now.ratio * (1.0 + now.threshold));
        let size = ((ratio / accepted - 1.0) * 1e3).ceil() / 1e3;
        let (benchmark, metric) = (name.clone(), metric.name().to_owned());
        entries.push(Accepted { benchmark, metric, size, ..common.clone() });
    }
    Ok(entries)
}
