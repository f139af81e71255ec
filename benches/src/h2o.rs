//! The h2o suite as a bench target.

use std::cell::RefCell;
use std::process::ExitCode;

use benchgate_bench::Selection;
use benchgate_probe::Suite;
use shardframe::Table;
use suites::h2o::{Tables, Workload};

use crate::cluster::readings;
use crate::digest::digest;
use crate::series::{Engine, Plan, Series, Stage};
use crate::timing::{exit, or_exit, run_criterion};

const GROUP: &str = "h2o";

/// Serves Benchgate if it started this process, and acts as `cargo bench` expects if not.
pub fn main() -> ExitCode {
    suites::registry().install();
    if benchgate_probe::is_driven() {
        serve(Workload::run);
        return ExitCode::SUCCESS;
    }
    benchgate_bench::run(GROUP, time)
}

/// Offers every workload to Benchgate, computed by `run`.
pub fn serve(run: impl Fn(&Workload, &Tables) -> shardframe::Result<Table>) {
    let plan = plan();
    let mut suite = Suite::new();
    for series in &plan.series {
        let (workload, plan, run) = (&series.workload, &plan, &run);
        suite.add(full_name(series), move |bencher| {
            let stage = or_exit(plan.stage(series));
            let tables = &*stage.tables;
            // From the generator, or a fault of the engine would pass for another workload.
            let mut bencher = bencher.input(|| {
                let generated = |name| or_exit(series.shape.generate(name));
                or_exit(digest(&Vec::from_iter(workload.tables().into_iter().map(generated))))
            });
            if let Some(cluster) = &stage.cluster {
                bencher = bencher.report(|| or_exit(readings(cluster)));
            }
            let check = |answer: &Table| or_exit(digest(answer.batches()));
            match plan.engine {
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

fn time() -> Selection {
    let plan = plan();
    let all = plan.series.iter().map(|series| (series.name.as_str(), series.shape.rows));
    // criterion calls back for every sample, and a cluster must last for all of them.
    let current = RefCell::new(None::<(usize, Stage)>);
    run_criterion(GROUP, &all.collect::<Vec<_>>(), |at, bencher| {
        let (series, mut current) = (&plan.series[at], current.borrow_mut());
        current.take_if(|(staged, _)| *staged != at);
        let (_, stage) = current.get_or_insert_with(|| (at, or_exit(plan.stage(series))));
        let (workload, tables) = (&series.workload, &*stage.tables);
        match plan.engine {
            Engine::Shardframe => bencher.iter(|| or_exit(workload.run(tables))),
            #[cfg(feature = "polars")]
            Engine::Polars => bencher.iter(in_polars(workload, tables)),
        }
    })
}

/// The name that criterion gives it, so that one filter serves both.
fn full_name(series: &Series) -> String {
    format!("{GROUP}/{}", series.name)
}

fn plan() -> Plan {
    Plan::from_env().unwrap_or_else(|error| exit(2, error))
}
