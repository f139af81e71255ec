//! Runs two sets of programs against each other until each verdict is clear. It is internal to
//! Benchgate, and free to change in any release.
//!
//! `catalogue` matches the sides' benchmarks by name. Each kind of program has a sampler, which
//! `scheduler` asks for samples until each benchmark's `trial` has enough.

mod answers;
mod catalogue;
mod child;
mod commands;
mod cpu;
mod criterion;
mod differences;
mod instructions;
mod layout;
mod lockstep;
mod machine;
mod profile;
mod progress;
mod readings;
mod sampler;
mod scheduler;
mod series;
mod settings;
mod shared_cpu;
mod trial;
mod unmatched;
mod untouched;

use std::cell::Cell;
use std::collections::{HashMap, HashSet};
use std::time::SystemTime;

use benchgate_stats::judge::BuildLuck;
use benchgate_stats::{Comparison, Method, Metric, Row, Side, Subject, Verdict, change};
use benchgate_system::program::{Executables, Kind, Program};
use benchgate_system::{interrupt, secrets};

use self::catalogue::Plan;
use self::cpu::Priority;
pub use self::machine::describe as this_machine;
use self::sampler::Context;
pub use self::settings::{Rule, Settings, Total, exactly};

/// The names of the benchmarks that the settings select. A program that cannot list its own is an error.
pub fn list(side: &Executables, settings: &Settings) -> anyhow::Result<Vec<String>> {
    let (priority, seed) = (&Priority::new(false), &Cell::default());
    let context = Context { programs: [&[], &side.programs], settings, priority, seed };
    let rows = catalogue::plan(context)?.unmeasured;
    if let Some(row) = rows.iter().find(|row| row.verdict == Verdict::Failed) {
        let reason = secrets::mask(row.reason.as_deref().unwrap_or_default());
        anyhow::bail!("cannot list the benchmarks of {}: {reason}", row.name);
    }
    Ok(rows.into_iter().map(|row| row.name).collect())
}

/// Compares B with A, showing progress on standard error. A benchmark that
/// crashes or hangs is a `failed` row, not an error.
pub fn compare(
    a: &Executables,
    b: &Executables,
    settings: &Settings,
) -> anyhow::Result<Comparison> {
    let (priority, seed) = (&Priority::new(settings.raise_priority), &Cell::default());
    let context = Context { programs: [&a.programs, &b.programs], settings, priority, seed };
    let Plan { mut benchmarks, unmeasured, in_b, shard } = catalogue::plan(context)?;
    instructions::require_a_counter(&benchmarks, settings)?;
    let suite = shard.as_ref().map_or(benchmarks.len(), |shard| shard.suite.len());
    let suite = suite * settings.comparisons;

    let works =
        HashMap::<_, _>::from_iter(benchmarks.iter().map(|it| (it.name.clone(), it.work())));
    let mut results = Vec::new();
    // Whoever asks for other metrics wants their values.
    if settings.skip_untouched && settings.metrics.is_empty() {
        results = untouched::take(&mut benchmarks, context);
        interrupt::check()?;
    }
    let mut measured = scheduler::run(&benchmarks, suite, context)?;
    let timed = HashSet::<&str>::from_iter(
        measured.iter().filter(|row| row.estimate.is_some()).map(|row| &*row.name),
    );
    let timed = Vec::from_iter(benchmarks.iter().filter(|it| timed.contains(&*it.name)));
    let counted = instructions::count(&timed, suite, context)?;
    add_and_explain(&mut measured, counted);
    results.extend(measured);
    for row in results.iter_mut().filter(|row| row.metric == Metric::Time) {
        row.work.clone_from(&works[&row.name]);
    }
    results.extend(unmeasured);
    if settings.is_gate() {
        unmatched::try_out(&mut results, &in_b, context)?;
    }
    for reason in results.iter_mut().filter_map(|row| row.reason.as_mut()) {
        *reason = secrets::mask(reason);
    }

    let [a, b] = [a, b]
        .map(|side| Subject { label: secrets::mask(&side.subject.label), ..side.subject.clone() });
    let is_shuffled = |it| Side::BOTH.iter().all(|&side| context.program(side, it).link.is_some());
    let is_unshuffled = |it| layout::luck(it, context) == BuildLuck::LinkOrder;
    Ok(Comparison {
        date: Some(humantime::format_rfc3339_seconds(SystemTime::now()).to_string()),
        machine: machine::describe(),
        method: Method {
            budget_seconds: settings.budget.as_secs_f64(),
            total_seconds: settings.total.limit().map(|total| total.as_secs_f64()),
            shuffled: benchmarks.iter().any(is_shuffled),
            unshuffled: benchmarks.iter().any(is_unshuffled),
            raised_priority: priority.is_raised(),
            ..Method::default()
        },
        profiles: profile::of_changes(context, &benchmarks, &results)?,
        shard,
        ..Comparison::new(a, b, results)
    })
}

/// Puts further rows with their benchmarks', and says beside a changed time what the other metrics did.
fn add_and_explain(rows: &mut Vec<Row>, more: Vec<Row>) {
    let names = rows.iter().map(|row| row.name.clone());
    let places = HashMap::<_, _>::from_iter(names.zip(0..));
    rows.extend(more);
    rows.sort_by_key(|row| places[&row.name]);
    for benchmark in rows.chunk_by_mut(|a, b| a.name == b.name) {
        let [time, others @ ..] = benchmark else { continue };
        let has_changed = matches!(time.verdict, Verdict::Regressed | Verdict::Improved);
        for other in others.iter().filter(|it| has_changed && it.metric != Metric::PeakMemory) {
            match (other.verdict, other.estimate) {
                (Verdict::Unchanged, _) => {
                    time.add_reason(&format!("with the same {}", other.metric))
                }
                (_, Some(it)) => time.add_reason(&format!("{} {}", other.metric, change(it.ratio))),
                (_, None) => {}
            }
        }
    }
}
