//! How every bench target runs criterion, and ends on an error.

use std::fmt::Display;
use std::time::Duration;

use benchgate_bench::Selection;
use criterion::{Bencher, Criterion, SamplingMode, Throughput};

/// criterion compares with whichever baseline it is pointed at, so it is pointed at none.
const ABSENT_BASELINE: &str = "never-saved";
// criterion only gives the absolute times here, so it gets about a third of its usual 8 s.
const WARM_UP: Duration = Duration::from_millis(500);
const MEASUREMENT: Duration = Duration::from_secs(2);
/// Few enough that iterations of 100 ms still fit the measurement time.
const SAMPLES: usize = 20;

/// Times each of `all`, a name with a number of elements, by its position there.
pub(crate) fn run_criterion(
    group_name: &str,
    all: &[(&str, usize)],
    time: impl Fn(usize, &mut Bencher),
) -> Selection {
    let mut criterion = Criterion::default()
        .warm_up_time(WARM_UP)
        .measurement_time(MEASUREMENT)
        .sample_size(SAMPLES)
        .configure_from_args()
        .retain_baseline(ABSENT_BASELINE.to_owned(), false);
    let mut selected = Vec::new();

    let mut group = criterion.benchmark_group(group_name);
    group.sampling_mode(SamplingMode::Flat);
    for (at, &(name, elements)) in all.iter().enumerate() {
        // criterion calls back only for what its filter lets through.
        let mut ran = false;
        group.throughput(Throughput::Elements(elements as u64));
        group.bench_function(name, |bencher| {
            ran = true;
            time(at, bencher);
        });
        selected.extend(ran.then(|| format!("{group_name}/{name}")));
    }
    group.finish();
    criterion.final_summary();

    if selected.len() == all.len() { Selection::All } else { Selection::Only(selected) }
}

/// Neither harness takes an error from a benchmark, and a panic would bury the message.
pub(crate) fn or_exit<T>(result: Result<T, impl Display>) -> T {
    result.unwrap_or_else(|error| exit(3, error))
}

pub(crate) fn exit(code: i32, error: impl Display) -> ! {
    eprintln!("error: {error}");
    std::process::exit(code)
}
