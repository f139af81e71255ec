//! Finds the benchmarks that cannot have changed: their program is the same on both sides, and when
//! each runs once, it opens no file that differs.
//!
//! Asking whether a file exists, or how large it is, leaves no trace. So a benchmark whose two calls
//! take very different times is measured all the same.

use std::collections::BTreeMap;
use std::path::Path;

use benchgate_stats::{Estimate, Metric, Row, Side, Verdict};

use crate::catalogue::Benchmark;
use crate::child::Child;
use crate::differences::Watch;
use crate::lockstep::Worker;
use crate::sampler::{Context, Fault};
use crate::{Kind, Program};

const REASON: &str = "both sides are the same program, and it read no file that differs";
/// Two single calls of the same code are rarely this far apart, as a ratio and in seconds.
const SUSPECT_RATIO: f64 = 1.4;
const SUSPECT_GAP: f64 = 0.002;

/// Takes those out of `benchmarks`, and gives their rows.
pub(crate) fn take(benchmarks: &mut Vec<Benchmark>, context: Context<'_>) -> Vec<Row> {
    let mut by_program = BTreeMap::<_, Vec<_>>::new();
    for benchmark in benchmarks.iter().filter(|it| it.kind != Kind::Criterion) {
        let places = Side::BOTH.map(|side| benchmark.at(side).program);
        by_program.entry(places).or_default().push(benchmark);
    }
    let (mut watch, mut rows) = (None, BTreeMap::new());
    for group in by_program.values() {
        let [a, b] = Side::BOTH.map(|side| context.program(side, group[0]));
        let Some((old, new)) = a.origin.as_ref().zip(b.origin.as_ref()) else { continue };
        if old.digest != new.digest || start_of(a, &old.root) != start_of(b, &new.root) {
            continue;
        }
        // All of a side's programs have the same folders. Whatever goes wrong here, measuring
        // will meet it again and report it.
        if let Ok(watch) =
            watch.get_or_insert_with(|| Watch::differences(&old.folders, &new.folders))
            && let Ok(Some(old)) = run_unless_it_reads(Side::A, group, watch, context)
            && let Ok(Some(new)) = run_unless_it_reads(Side::B, group, watch, context)
        {
            for (benchmark, (a, b)) in group.iter().zip(old.into_iter().zip(new)) {
                let (less, more) = (a.min(b), a.max(b));
                if more < (less * SUSPECT_RATIO).max(less + SUSPECT_GAP) {
                    rows.insert(benchmark.name.clone(), unchanged(benchmark, less, context));
                }
            }
        }
    }
    benchmarks
        .extract_if(.., |it| rows.contains_key(&it.name))
        .map(|it| rows[&it.name].clone())
        .collect()
}

/// How a program is started, apart from the name of its side's folder.
fn start_of(program: &Program, root: &Path) -> String {
    let Program { runner, args, folder, env, .. } = program;
    // Cargo sets this one as soon as there is such a file.
    let env = Vec::from_iter(env.iter().filter(|(key, _)| key != "CARGO_PKG_README"));
    let name = root.file_name().unwrap_or_default().to_string_lossy();
    format!("{runner:?} {args:?} {folder:?} {env:?}").replace(&format!("/{name}/"), "//")
}

/// Each benchmark's time for one call. None if any opens a file that differs.
fn run_unless_it_reads(
    side: Side,
    group: &[&Benchmark],
    watch: &Watch,
    context: Context<'_>,
) -> Result<Option<Vec<f64>>, Fault> {
    // Forgets what another program opened.
    watch.was_read()?;
    let program = context.program(side, group[0]);
    let is_command = program.kind == Kind::Command;
    let mut worker = (!is_command).then(|| Worker::start(side, program, context)).transpose()?;
    let mut seconds = Vec::new();
    for benchmark in group {
        seconds.push(match &mut worker {
            Some(worker) => worker.call_once(benchmark.at(side))?,
            None => {
                let run = Child::spawn(side, &mut program.command(), context)?.finish()?;
                (run.wall - run.queued.unwrap_or_default()).as_secs_f64()
            }
        });
        if watch.was_read()? {
            return Ok(None);
        }
    }
    Worker::dismiss(Vec::from_iter(worker));
    Ok(Some(seconds))
}

fn unchanged(benchmark: &Benchmark, seconds: f64, context: Context<'_>) -> Row {
    let estimate = Estimate {
        ratio: 1.0,
        low: 1.0,
        high: 1.0,
        firm_low: 1.0,
        firm_high: 1.0,
        threshold: context.settings.threshold_of(&benchmark.name, Metric::Time),
        a: seconds,
        b: seconds,
    };
    Row { estimate: Some(estimate), ..Row::unmeasured(&benchmark.name, Verdict::Unchanged, REASON) }
}
