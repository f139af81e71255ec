//! Tests with real databases, a real S3 server and other programs' files.
//!
//! Each needs a feature, or a variable that `.ci/services` sets, and says so if it is skipped.

#[cfg(feature = "postgres")]
mod postgres;
mod python;
#[cfg(feature = "s3")]
mod s3;
mod sklearn;
#[cfg(feature = "sqlite")]
mod sqlite;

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
