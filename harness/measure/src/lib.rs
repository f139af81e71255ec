//! Runs two sets of programs against each other until each verdict is clear. It is internal to
//! Benchgate, and free to change in any release.
//!
//! `catalogue` matches the sides' benchmarks by name. Each kind of program has a sampler, which
//! `runner` asks for samples until each benchmark's `trial` has enough.

mod answers;
mod catalogue;
mod child;
mod commands;
mod criterion;
mod lockstep;
mod machine;
mod profile;
mod program;
mod progress;
mod readings;
mod runner;
mod sampler;
mod scheduling;
mod settings;
mod shared_cpu;
mod trial;
mod unmatched;

use benchgate_stats::{Comparison, Method, Subject};
use benchgate_system::secrets;

use self::catalogue::Plan;
use self::commands::Commands;
use self::criterion::Criterion;
use self::lockstep::LockStep;
pub use self::machine::describe as this_machine;
pub use self::program::{Kind, Program};
use self::runner::Runner;
use self::sampler::Context;
use self::scheduling::Priority;
pub use self::settings::{Rule, Settings, exactly};

/// One side of a comparison.
#[derive(Clone, Debug, Default)]
pub struct Contender {
    /// What it was built from.
    pub subject: Subject,
    /// Its programs.
    pub programs: Vec<Program>,
}

/// Compares B with A, showing progress on standard error. A benchmark that
/// crashes or hangs is a `failed` row, not an error.
pub fn compare(a: &Contender, b: &Contender, settings: &Settings) -> anyhow::Result<Comparison> {
    let priority = Priority::new(settings.raise_priority);
    let context = Context { programs: [&a.programs, &b.programs], settings, priority: &priority };
    let Plan { benchmarks, unmeasured, in_b, shard } = catalogue::plan(context)?;

    let of_kind = |kind| Vec::from_iter(benchmarks.iter().filter(|b| b.kind == kind));
    let suite = shard.as_ref().map_or(benchmarks.len(), |shard| shard.suite.len());
    let mut runner = Runner::new(benchmarks.len(), suite, settings);
    let mut results = runner.run(&mut LockStep::new(context), &of_kind(Kind::Probe))?;
    results.extend(runner.run(&mut Criterion::new(context), &of_kind(Kind::Criterion))?);
    results.extend(runner.run(&mut Commands::new(context), &of_kind(Kind::Command))?);
    results.extend(unmeasured);
    drop(runner);
    if settings.is_gate() {
        unmatched::try_out(&mut results, &in_b, context)?;
    }
    for reason in results.iter_mut().filter_map(|row| row.reason.as_mut()) {
        *reason = secrets::mask(reason);
    }

    let [a, b] = [a, b]
        .map(|side| Subject { label: secrets::mask(&side.subject.label), ..side.subject.clone() });
    Ok(Comparison {
        machine: machine::describe(),
        method: Method {
            budget_seconds: settings.budget.as_secs_f64(),
            raised_priority: priority.is_raised(),
            ..Method::default()
        },
        profiles: profile::of_changes(context, &benchmarks, &results)?,
        shard,
        ..Comparison::new(a, b, results)
    })
}
