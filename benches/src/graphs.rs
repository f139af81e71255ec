//! The graph suite as a bench target.

use std::process::ExitCode;

use benchgate_probe::{Digest, Suite, Value};
use suites::graphs::{DEFAULT_SIZE, WORKLOADS};

use crate::timing::{or_exit, run_criterion};

const GROUP: &str = "graphs";

/// Serves Benchgate if it started this process, and acts as `cargo bench` expects if not.
pub fn main() -> ExitCode {
    let run = |at: usize| or_exit((WORKLOADS[at].run)(DEFAULT_SIZE));
    if !benchgate_probe::is_driven() {
        let all: Vec<_> = WORKLOADS.iter().map(|workload| (workload.name, DEFAULT_SIZE)).collect();
        let time = || run_criterion(GROUP, &all, |at, bencher| bencher.iter(|| run(at)));
        return benchgate_bench::run(GROUP, time);
    }
    let mut suite = Suite::new();
    for (at, workload) in WORKLOADS.iter().enumerate() {
        suite.add(format!("{GROUP}/{}", workload.name), move |bencher| {
            bencher.input(|| digest(&(DEFAULT_SIZE as i64))).iter_checked(|| run(at), digest);
        });
    }
    suite.run();
    ExitCode::SUCCESS
}

fn digest(number: &i64) -> Digest {
    let mut digest = Digest::new();
    digest.add_row(&[Value::Int((*number).into())]);
    digest
}
