//! Counts the instructions of an iteration, with the processor's counters or else with Valgrind.
//!
//! The count barely depends on the machine, so one pair of processes serves a whole program.

use std::fs;

use anyhow::Result;
use benchgate_probe::protocol::Request;
use benchgate_stats::judge::BuildLuck;
use benchgate_stats::judge::MIN_PAIRS;
use benchgate_stats::{Metric, Row, Sample, Sampling, Side, Verdict};
use benchgate_system::{BadInput, say};
use tempfile::TempDir;

use self::hardware::Counter;
use crate::catalogue::Benchmark;
use crate::lockstep::Worker;
use crate::sampler::{Context, Fault, in_random_order};
use crate::series::Series;
use crate::{Kind, Program, Settings};

/// Makes the few thousand instructions that frame a turn count for little.
const SHORTEST_TURN: u64 = 5_000_000;
/// Valgrind runs a program up to this many times slower.
const SLOWDOWN: u32 = 50;

/// Fails if they are asked for and cannot be counted, before any time is spent.
pub(crate) fn require_a_counter(benchmarks: &[Benchmark], settings: &Settings) -> Result<()> {
    let has_valgrind = || std::process::Command::new("valgrind").arg("--version").output().is_ok();
    let is_wanted = benchmarks.iter().any(|it| settings.measures(&it.name, Metric::instructions()));
    if is_wanted && Counter::of(0).is_err() && !has_valgrind() {
        let fix = "this machine has no hardware counters for `instructions`; install Valgrind";
        return Err(BadInput(fix.into()).into());
    }
    Ok(())
}

/// A row for each of these benchmarks that is to have one.
pub(crate) fn count(
    benchmarks: &[&Benchmark],
    suite: usize,
    context: Context<'_>,
) -> Result<Vec<Row>> {
    let metric = Metric::instructions();
    let settings = &Settings {
        timeout: context.settings.timeout.saturating_mul(SLOWDOWN),
        ..context.settings.clone()
    };
    let context = Context { settings, ..context };
    let (mut rows, mut live) = (Vec::new(), None);
    for benchmark in benchmarks.iter().filter(|it| settings.measures(&it.name, metric)) {
        let name = benchmark.name.as_str();
        if !matches!(benchmark.kind, Kind::Probe | Kind::Hooked) {
            let reason = "instructions are counted only in lock-step";
            rows.push(Row { metric, ..Row::unmeasured(name, Verdict::Skipped, reason) });
            continue;
        }
        say!("Counting the instructions of {name}");
        let programs = Side::BOTH.map(|side| benchmark.at(side).program);
        let mut series = Series::new(name, metric, settings, suite, BuildLuck::None);
        let mut count = || {
            let mut pair = match live.take() {
                Some((running, pair)) if running == programs => pair,
                _ => in_random_order(|side| {
                    Counted::start(side, context.program(side, benchmark), context)
                })?,
            };
            samples(&mut pair, benchmark)?.into_iter().for_each(|it| _ = series.add(Some(it)));
            live = Some((programs, pair));
            Ok::<_, Fault>(())
        };
        match count() {
            Ok(()) => rows.extend(series.row(name, Some(Sampling::LockStep))),
            Err(fault) => {
                let explains = !settings.gates(name, metric);
                rows.push(Row { metric, explains, ..fault.into_row(name)? });
            }
        }
    }
    Ok(rows)
}

fn samples(pair: &mut [Counted<'_>; 2], benchmark: &Benchmark) -> Result<Vec<Sample>, Fault> {
    in_random_order(|side| pair[side as usize].worker.enter(benchmark.at(side)))?;
    let mut turn = |calls| in_random_order(|side| pair[side as usize].turn(calls));
    // The first turn also warms up.
    turn(1)?;
    let mut calls = 1;
    while calls < SHORTEST_TURN && turn(calls)?.iter().all(|&count| count < SHORTEST_TURN) {
        calls *= 4;
    }
    let sample = |_| Ok(Sample::of(turn(calls)?.map(|count| count as f64 / calls as f64), 1.0));
    let samples = (0..MIN_PAIRS).map(sample).collect();
    in_random_order(|side| pair[side as usize].worker.leave())?;
    samples
}

struct Counted<'a> {
    worker: Worker<'a>,
    source: Source,
}

enum Source {
    Hardware(Counter),
    /// Callgrind writes a file here after each turn.
    Valgrind(TempDir),
}

impl<'a> Counted<'a> {
    fn start(side: Side, program: &Program, context: Context<'a>) -> Result<Self, Fault> {
        if Counter::of(0).is_ok() {
            let worker = Worker::spawn(side, program, context)?;
            // Before it has started any thread.
            let source = Source::Hardware(Counter::of(worker.id())?);
            return Ok(Self { worker: worker.greeted()?, source });
        }
        let folder = tempfile::tempdir()?;
        let output = format!("--callgrind-out-file={}/turn", folder.path().display());
        let flags = [
            "--quiet",
            "--tool=callgrind",
            &output,
            "--zero-before=*start_benchgate_turn*",
            "--dump-before=*stop_benchgate_turn*",
        ];
        let mut program = program.clone();
        program.runner.extend(["valgrind"].into_iter().chain(flags).map(Into::into));
        Ok(Self {
            worker: Worker::start(side, &program, context)?,
            source: Source::Valgrind(folder),
        })
    }

    fn turn(&mut self, calls: u64) -> Result<u64, Fault> {
        let folder = match &mut self.source {
            Source::Valgrind(folder) => folder.path(),
            Source::Hardware(counter) => {
                let before = counter.read()?;
                self.worker.ask(Request::Time(calls))?;
                return Ok(counter.read()? - before);
            }
        };
        self.worker.ask(Request::Time(calls))?;
        let mut count = None;
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            // The file without a number is for the end of the program.
            if path.extension().is_some() {
                let dump = fs::read_to_string(&path)?;
                count = dump
                    .lines()
                    .find_map(|line| line.strip_prefix("totals: ")?.trim().parse().ok());
                fs::remove_file(path)?;
            }
        }
        let cause =
            "Valgrind saw no turn; the program needs its symbols, and a current benchgate-probe";
        count.ok_or_else(|| Fault::Failed(cause.to_owned()))
    }
}

#[cfg(target_os = "linux")]
mod hardware {
    use std::io;

    use perf_event::Builder;
    use perf_event::events::Hardware;

    pub(super) struct Counter(perf_event::Counter);

    impl Counter {
        /// Of a process and the threads that it starts, outside the kernel. Zero is this process.
        pub(super) fn of(process: libc::pid_t) -> io::Result<Self> {
            let mut builder = Builder::new().kind(Hardware::INSTRUCTIONS).observe_pid(process);
            builder.inherit(true);
            let mut counter = builder.build()?;
            counter.enable()?;
            Ok(Self(counter))
        }

        pub(super) fn read(&mut self) -> io::Result<u64> {
            self.0.read()
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod hardware {
    use std::io;

    pub(super) enum Counter {}

    impl Counter {
        pub(super) fn of(_: libc::pid_t) -> io::Result<Self> {
            Err(io::ErrorKind::Unsupported.into())
        }

        pub(super) fn read(&mut self) -> io::Result<u64> {
            match *self {}
        }
    }
}
