//! TPC-H as a bench target.

use std::cell::LazyCell;
use std::process::ExitCode;

use benchgate_probe::{Digest, Suite, Value};
use shardframe::Table;
use suites::tpch::{QUERIES, generate, scale_from_env};

use crate::digest::digest;
use crate::timing::{exit, or_exit, run_criterion};

const GROUP: &str = "tpch";

/// The rows of `lineitem` at scale 1, roughly.
const ROWS: f64 = 6e6;

/// Serves Benchgate if it started this process, and acts as `cargo bench` expects if not.
pub fn main() -> ExitCode {
    let scale = scale_from_env().unwrap_or_else(|error| exit(2, error));
    let tables = LazyCell::new(|| {
        let folder = or_exit(tempfile::tempdir());
        or_exit(generate(scale, folder.path()));
        folder
    });
    let tables = &tables;
    if !benchgate_probe::is_driven() {
        let all = Vec::from_iter(QUERIES.iter().map(|query| (query.name, (scale * ROWS) as usize)));
        let time = || {
            run_criterion(GROUP, &all, |at, bencher| {
                let folder = tables.path();
                bencher.iter(|| or_exit(QUERIES[at].run(folder)));
            })
        };
        return benchgate_bench::run(GROUP, time);
    }
    let mut suite = Suite::new();
    for query in QUERIES {
        suite.add(format!("{GROUP}/{}", query.name), move |bencher| {
            let (folder, mut input) = (tables.path(), Digest::new());
            input.add_row(&[Value::Float(scale)]);
            let check = |answer: &Table| or_exit(digest(answer.batches()));
            bencher.input(|| input.clone()).iter_checked(|| or_exit(query.run(folder)), check);
        });
    }
    suite.run();
    ExitCode::SUCCESS
}
