//! Tests with real databases, a real S3 server and other programs' files.
//!
//! Each needs a feature, or a variable that `.ci/services` sets, and says so if it is skipped.

mod pandas_index;
#[cfg(feature = "postgres")]
mod postgres;
#[cfg(feature = "postgres")]
mod postgres_service;
mod python;
mod readers;
#[cfg(feature = "s3")]
mod s3;
#[cfg(feature = "s3")]
mod s3_service;
mod sklearn;
#[cfg(feature = "sqlite")]
mod sqlite;
#[cfg(feature = "sqlite")]
mod sqlite_changes;

use std::io::Write;

use shardframe::{DataFrame, Result};

/// Past the test harness, which hides what a passing test prints.
fn say_skipped(what: &str) {
    let _ = writeln!(std::io::stderr(), "skipped: {what}");
}

fn setting(name: &str, tests: &str) -> Option<String> {
    let value = std::env::var(name).ok();
    if value.is_none() {
        say_skipped(&format!("{tests}, since {name} is not set; see .ci/services"));
    }
    value
}

/// Runs a script of this folder, and gives what it printed.
#[track_caller]
fn run_script(python: &str, script: &str, arguments: &[&str]) -> String {
    let script = format!("{}/tests/outside/{script}", env!("CARGO_MANIFEST_DIR"));
    let mut command = std::process::Command::new(python);
    command.arg(script).args(arguments).env("AWS_EC2_METADATA_DISABLED", "true");
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[cfg(any(feature = "postgres", feature = "s3", feature = "sqlite"))]
#[track_caller]
fn assert_fails<T>(result: Result<T>, parts: &[&str]) {
    let message = result.err().expect("an error").to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{parts:?} are not in: {message}");
}

#[track_caller]
fn rows(frame: Result<DataFrame>) -> Vec<String> {
    let table = frame.unwrap().compute().unwrap();
    let column = |field: &shardframe::arrow::datatypes::FieldRef| {
        table.column::<String>(field.name()).unwrap()
    };
    let columns: Vec<_> = table.schema().fields().iter().map(column).collect();
    let row = |row: usize| {
        Vec::from_iter(columns.iter().map(|c| c[row].as_deref().unwrap_or("null"))).join(" ")
    };
    (0..table.num_rows()).map(row).collect()
}

/// A frame that needs a feature which is off is refused, with the name of the feature.
#[test]
fn features_that_are_off_are_named() {
    let features = [
        ("sqlite", cfg!(feature = "sqlite")),
        ("postgres", cfg!(feature = "postgres")),
        ("s3", cfg!(feature = "s3")),
    ];
    for (feature, _) in features.into_iter().filter(|(_, is_on)| !is_on) {
        say_skipped(&format!("the {feature} tests, which need `--features shardframe/{feature}`"));
    }
    if !cfg!(feature = "s3") {
        assert!(
            DataFrame::read_csv("s3://bucket/t.csv")
                .unwrap_err()
                .to_string()
                .contains("feature `s3`")
        );
    }
    assert!(
        DataFrame::read_csv("gs://bucket/t.csv").unwrap_err().to_string().contains("not gs://")
    );
}
