//! The h2o suite as a bench target.

use std::fmt::Display;
use std::process::ExitCode;
use std::time::Duration;

use benchgate_bench::Selection;
use benchgate_probe::Suite;
use criterion::{Criterion, SamplingMode, Throughput};
use shardframe::Table;
use suites::h2o::{Storage, Tables, Workload};

use crate::digest::digest;
use crate::series::{Engine, Plan, Series};

const GROUP: &str = "h2o";
/// criterion compares with whichever baseline it is pointed at, so it is pointed at none.
const ABSENT_BASELINE: &str = "never-saved";
// criterion only gives the absolute times here, so it gets about half of its usual 8 s.
const WARM_UP: Duration = Duration::from_secs(1);
const MEASUREMENT: Duration = Duration::from_secs(3);
/// Few enough that iterations of 150 ms still fit the measurement time.
const SAMPLES: usize = 20;

/// Serves Benchgate if it started this process, and acts as `cargo bench` expects if not.
pub fn main() -> ExitCode {
    if benchgate_probe::is_driven() {
        serve(Workload::run);
        return ExitCode::SUCCESS;
    }
    benchgate_bench::run(GROUP, run_criterion)
}

/// Offers every workload to Benchgate, computed by `run`.
pub fn serve(run: impl Fn(&Workload, &Tables) -> shardframe::Result<Table>) {
    let plan = plan();
    let mut suite = Suite::new();
    for series in &plan.series {
        let (workload, tables, run, engine) =
            (&series.workload, plan.tables_of(series), &run, plan.engine);
        suite.add(full_name(series), move |bencher| {
            or_exit(workload.prepare(tables));
            let bencher = bencher.input(|| {
                let frames = or_exit(workload.from(Storage::Memory).prepare(tables));
                let batches =
                    frames.iter().flat_map(|frame| or_exit(frame.compute()).batches().to_vec());
                or_exit(digest(&batches.collect::<Vec<_>>()))
            });
            let check = |answer: &Table| or_exit(digest(answer.batches()));
            match engine {
                Engine::Shardframe => {
                    bencher.iter_checked(|| or_exit(run(workload, tables)), check)
                }
                #[cfg(feature = "polars")]
                Engine::Polars => bencher.iter_checked(in_polars(workload, tables), |answer| {
                    check(&or_exit(
                        shardframe::DataFrame::from_polars(answer, 1).and_then(|f| f.compute()),
                    ))
                }),
            }
        });
    }
    suite.run();
}

/// Converts the tables now, and gives what computes the answer.
#[cfg(feature = "polars")]
fn in_polars(
    workload: &Workload,
    tables: &Tables,
) -> impl Fn() -> shardframe::polars::prelude::DataFrame {
    use shardframe::polars::prelude::IntoLazy;
    let convert = |frame: &shardframe::DataFrame| {
        let mut table = or_exit(frame.compute().and_then(|table| table.to_polars()));
        table.rechunk_mut();
        table.lazy()
    };
    let frames: Vec<_> = or_exit(workload.prepare(tables)).iter().map(convert).collect();
    move || {
        or_exit(
            or_exit(
                suites::h2o::polars::plan(workload, &frames).ok_or("polars has no such workload"),
            )
            .collect(),
        )
    }
}

fn run_criterion() -> Selection {
    let mut criterion = Criterion::default()
        .warm_up_time(WARM_UP)
        .measurement_time(MEASUREMENT)
        .sample_size(SAMPLES)
        .configure_from_args()
        .retain_baseline(ABSENT_BASELINE.to_owned(), false);
    let plan = plan();
    let mut selected = Vec::new();

    let mut group = criterion.benchmark_group(GROUP);
    group.sampling_mode(SamplingMode::Flat);
    for series in &plan.series {
        let (workload, tables) = (&series.workload, plan.tables_of(series));
        // criterion calls back only for what its filter lets through.
        let mut ran = false;
        group.throughput(Throughput::Elements(series.rows as u64));
        group.bench_function(&series.name, |bencher| {
            ran = true;
            or_exit(workload.prepare(tables));
            match plan.engine {
                Engine::Shardframe => bencher.iter(|| or_exit(workload.run(tables))),
                #[cfg(feature = "polars")]
                Engine::Polars => bencher.iter(in_polars(workload, tables)),
            }
        });
        selected.extend(ran.then(|| full_name(series)));
    }
    group.finish();
    criterion.final_summary();

    if selected.len() == plan.series.len() { Selection::All } else { Selection::Only(selected) }
}

/// The name that criterion gives it, so that one filter serves both.
fn full_name(series: &Series) -> String {
    format!("{GROUP}/{}", series.name)
}

fn plan() -> Plan {
    Plan::from_env().unwrap_or_else(|error| exit(2, error))
}

/// Neither harness takes an error from a benchmark, and a panic would bury the message.
fn or_exit<T>(result: Result<T, impl Display>) -> T {
    result.unwrap_or_else(|error| exit(3, error))
}

fn exit(code: i32, error: impl Display) -> ! {
    eprintln!("error: {error}");
    std::process::exit(code)
}
