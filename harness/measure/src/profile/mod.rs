//! Finds where the time of a changed benchmark went, in runs of its own after the timing.

mod recorder;
mod stacks;

use std::path::Path;
use std::time::{Duration, Instant};

use benchgate_probe::protocol::Request;
use benchgate_stats::{Estimate, Metric, Profile, Row, Side, Verdict};
use benchgate_system::interrupt::Interrupted;
use benchgate_system::say;

use self::recorder::{Recorder, Share};
use crate::Kind;
use crate::catalogue::Benchmark;
use crate::criterion::{self, Session};
use crate::lockstep::Worker;
use crate::sampler::{Context, Fault, in_random_order};
use crate::settings::pattern_of;

/// About 500 samples at the usual tick of 250 Hz, which places a share to within 2 points.
const RECORDING: Duration = Duration::from_secs(2);
/// A change that touches more benchmarks than this has one cause, which these will show.
const MOST_PROFILES: usize = 8;

/// Profiles the benchmarks that changed most, or else the one that came closest to it.
pub(crate) fn of_changes(
    context: Context<'_>,
    benchmarks: &[Benchmark],
    results: &[Row],
) -> Result<Vec<Profile>, Interrupted> {
    let Some(library) = &context.settings.profiler else { return Ok(Vec::new()) };
    let timed = results.iter().filter(|row| row.metric == Metric::Time);
    let mut rows: Vec<_> = timed.filter_map(|row| Some((row, row.estimate?))).collect();
    let size = |estimate: &Estimate| estimate.ratio.ln().abs();
    rows.sort_by(|a, b| a.0.verdict.cmp(&b.0.verdict).then(size(&b.1).total_cmp(&size(&a.1))));
    let changed = rows.partition_point(|(row, _)| row.verdict <= Verdict::Improved);

    let mut profiles = Vec::new();
    for (row, estimate) in rows.into_iter().take(changed.clamp(1, MOST_PROFILES)) {
        let Some(benchmark) = benchmarks.iter().find(|b| b.name == row.name) else { continue };
        say!("Profiling {}", row.name);
        match in_random_order(|side| record(side, benchmark, library, context)) {
            Ok(shares) => {
                // The judged times are far more exact than those of one profiled run.
                let seconds = [estimate.a, estimate.a * estimate.ratio];
                profiles.push(stacks::compare(&row.name, &shares, seconds));
            }
            Err(Fault::Interrupted(interrupted)) => return Err(interrupted),
            Err(fault) => say!("warning: there is no profile of {}: {fault}", row.name),
        }
    }
    Ok(profiles)
}

fn record(
    side: Side,
    benchmark: &Benchmark,
    library: &Path,
    context: Context<'_>,
) -> Result<Vec<Share>, Fault> {
    let recorder = Recorder::new(library, context.settings.timeout)?;
    let program = recorder.loaded_into(context.program(side, benchmark));
    match program.kind {
        Kind::Probe | Kind::Hooked => {
            let mut worker = Worker::start(side, &program, context)?;
            worker.enter(benchmark.at(side))?;
            recorder.record(|| {
                let (start, mut batch) = (Instant::now(), 1);
                while start.elapsed() < RECORDING {
                    worker.ask(Request::Time(batch))?;
                    batch *= if start.elapsed() < RECORDING / 16 { 2 } else { 1 };
                }
                Ok(())
            })
        }
        Kind::Criterion => {
            let filter = pattern_of([&benchmark.at(side).offer.name]);
            let mut command = criterion::command(&program, &filter);
            command.args(["--warm-up-time=0.1", "--sample-size=10"]);
            command.arg(format!("--measurement-time={}", RECORDING.as_secs_f64()));
            let mut session = Session::start(side, &mut command, context)?;
            session.begin()?;
            recorder.record(|| session.complete().map(drop))
        }
        Kind::Command => {
            Err(Fault::Failed("only Cargo's bench targets can be profiled".to_owned()))
        }
    }
}
