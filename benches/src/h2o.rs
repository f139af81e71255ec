//! The h2o suite as a bench target.

use std::cell::LazyCell;
use std::fmt::Display;
use std::process::ExitCode;
use std::time::Duration;

use benchgate_bench::Selection;
use benchgate_probe::Suite;
use criterion::{Criterion, SamplingMode, Throughput};
use shardframe::{DataFrame, Table};
use suites::h2o::{self, Shape, WORKLOADS, Workload};

use crate::digest::digest;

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
pub fn serve(run: impl Fn(&Workload, &DataFrame) -> shardframe::Result<Table>) {
    let shape = shape();
    // Lazy, since Benchgate may only want the names, and shared by the workloads.
    let frame = LazyCell::new(|| or_exit(h2o::generate(&shape)));
    let input = LazyCell::new(|| or_exit(digest(or_exit(frame.compute()).batches())));
    let mut suite = Suite::new();
    for workload in WORKLOADS {
        suite.add(full_name(workload), |bencher| {
            let frame = &*frame;
            bencher.input(|| (*input).clone()).iter_checked(
                || or_exit(run(workload, frame)),
                |answer| or_exit(digest(answer.batches())),
            );
        });
    }
    suite.run();
}

fn run_criterion() -> Selection {
    let mut criterion = Criterion::default()
        .warm_up_time(WARM_UP)
        .measurement_time(MEASUREMENT)
        .sample_size(SAMPLES)
        .configure_from_args()
        .retain_baseline(ABSENT_BASELINE.to_owned(), false);
    let shape = shape();
    let frame = LazyCell::new(|| or_exit(h2o::generate(&shape)));
    let mut selected = Vec::new();

    let mut group = criterion.benchmark_group(GROUP);
    group.throughput(Throughput::Elements(shape.rows as u64)).sampling_mode(SamplingMode::Flat);
    for workload in WORKLOADS {
        // criterion calls back only for what its filter lets through.
        let mut ran = false;
        group.bench_function(workload.name, |bencher| {
            ran = true;
            let frame = &*frame;
            bencher.iter(|| or_exit(workload.run(frame)));
        });
        selected.extend(ran.then(|| full_name(workload)));
    }
    group.finish();
    criterion.final_summary();

    if selected.len() == WORKLOADS.len() { Selection::All } else { Selection::Only(selected) }
}

/// The name that criterion gives it, so that one filter serves both.
fn full_name(workload: &Workload) -> String {
    format!("{GROUP}/{}", workload.name)
}

fn shape() -> Shape {
    Shape::from_env().unwrap_or_else(|error| exit(2, error))
}

/// Neither harness takes an error from a benchmark, and a panic would bury the message.
fn or_exit<T>(result: Result<T, impl Display>) -> T {
    result.unwrap_or_else(|error| exit(3, error))
}

fn exit(code: i32, error: impl Display) -> ! {
    eprintln!("error: {error}");
    std::process::exit(code)
}
