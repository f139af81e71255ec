//! Tests on real Dask clusters. They need `SHARDFRAME_TEST_PYTHON`, which `.ci/services` sets.
//!
//! A cluster is the default of the whole process, so they run one after another.

mod collections;
mod executables;
mod faults;
mod frames;
mod networks;
mod secrets;
mod servers;
#[cfg(all(feature = "postgres", feature = "s3", feature = "sqlite"))]
mod stores;

use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};
use shardframe::cluster::{Cluster, Options, Registry};
use shardframe::{Scheduler, Settings};

type Outcome = Result<(), Box<dyn std::error::Error>>;
type Test = (&'static str, fn() -> Outcome);

/// The named functions of a module, as tests.
#[macro_export]
macro_rules! tests {
    ($($test:ident),* $(,)?) => { pub const TESTS: &[$crate::Test] = &[$((stringify!($test), $test)),*]; };
}

fn python() -> Option<String> {
    std::env::var("SHARDFRAME_TEST_PYTHON").ok()
}

fn options() -> Options {
    Options::default().python(python().unwrap_or_default())
}

fn here() -> Settings {
    Settings::default().scheduler(Scheduler::default())
}

#[track_caller]
fn assert_fails<T, E: ToString>(outcome: Result<T, E>, parts: &[&str]) {
    let message = outcome.err().expect("it should have failed").to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
}

/// Starting one takes seconds, so the tests that do it no harm share it.
fn on_one_local_cluster(tests: &[Test]) -> Outcome {
    let cluster: Cluster = options().local(2)?;
    for (name, test) in tests {
        test().map_err(|error| format!("{name}: {error}"))?;
    }
    let usage = cluster.usage()?;
    assert!(usage.workers.len() == 2 && usage.workers.iter().all(|worker| worker.tasks > 0));
    assert!(!usage.compute.is_zero());
    Ok(())
}

fn main() -> ExitCode {
    if std::env::var_os(faults::STUCK).is_some() {
        std::thread::sleep(std::time::Duration::MAX);
    }
    let registries = [collections::register, faults::register, frames::register, secrets::register];
    registries.iter().fold(Registry::new(), |registry, add| add(registry)).install();
    match std::env::args().nth(1).as_deref() {
        Some(faults::WAIT_FOR_EVER) => faults::wait_for_ever().unwrap(),
        Some(networks::JOIN_ACROSS_NAMESPACES) => networks::join_across_namespaces().unwrap(),
        _ => return run_tests(),
    }
    ExitCode::SUCCESS
}

fn run_tests() -> ExitCode {
    let shared: &[Test] = &[
        ("frames_are_as_on_one_machine", || on_one_local_cluster(frames::TESTS)),
        ("other_collections_are_as_on_one_machine", || on_one_local_cluster(collections::TESTS)),
        #[cfg(all(feature = "postgres", feature = "s3", feature = "sqlite"))]
        ("workers_read_stores", || on_one_local_cluster(stores::TESTS)),
    ];
    if python().is_none() {
        eprintln!("skipped: the cluster tests, since SHARDFRAME_TEST_PYTHON is not set");
    }
    let tests = [shared, executables::TESTS, faults::TESTS, networks::TESTS, secrets::TESTS]
        .concat()
        .into_iter();
    let trials = tests.map(|(name, test)| {
        Trial::test(name, move || Ok(test()?)).with_ignored_flag(python().is_none())
    });
    let arguments = Arguments { test_threads: Some(1), ..Arguments::from_args() };
    libtest_mimic::run(&arguments, trials.collect()).exit_code()
}
