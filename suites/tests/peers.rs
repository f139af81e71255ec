//! `suites peers`, with the real peers.

use std::fs;
use std::io::Write;
use std::process::Command;

use shardframe::col;
use suites::h2o::{Name, Shape, Storage, Tables, WORKLOADS};

fn python() -> Option<String> {
    let python = std::env::var("SHARDFRAME_TEST_PYTHON").ok();
    if python.is_none() {
        // Past the test harness, which hides what a passing test prints.
        let _ = writeln!(std::io::stderr(), "skipped: the peers, without SHARDFRAME_TEST_PYTHON");
    }
    python
}

fn peers(python: &str, out: &std::path::Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_suites"));
    command.args(["peers", "--runs=1", "--python", python, "--out"]).arg(out);
    command
}

#[test]
fn every_peer_agrees_on_every_question_and_is_in_the_table_and_the_chart() {
    let (Some(python), out) = (python(), tempfile::tempdir().unwrap()) else { return };
    for (keys, nulls) in [("dense", "0"), ("sparse", "5")] {
        let shape =
            [("H2O_ROWS", "20000"), ("H2O_K", "20"), ("H2O_KEYS", keys), ("H2O_NULLS", nulls)];
        let output = peers(&python, out.path()).envs(shape).output().unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat())
        );
        let table = fs::read_to_string(out.path().join("peers.md")).unwrap();
        assert!(
            table.matches("x |\n").count() == 16 && table.ends_with("All answers agree.\n"),
            "{table}"
        );
        let chart = fs::read_to_string(out.path().join("peers.svg")).unwrap();
        assert_eq!(chart.matches("<circle").count(), 3 * 17);
    }
}

#[test]
fn all_of_tpch_agrees_with_duckdb_to_the_last_digit() {
    let (Some(python), out) = (python(), tempfile::tempdir().unwrap()) else { return };
    let output =
        peers(&python, out.path()).arg("--tpch").env("TPCH_SCALE", "0.02").output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.success() && text.matches("x |\n").count() == 22, "{text}");
}

#[test]
fn an_answer_that_is_a_little_wrong_is_noticed() {
    let (Some(python), folder) = (python(), tempfile::tempdir().unwrap()) else { return };
    let (tables, folder) =
        (Tables::generated(&Shape { rows: 2000, ..Shape::default() }), folder.path());
    let table = tables.get(Name::GroupBy, Storage::Memory).unwrap();
    table.to_parquet(folder.join("groupby.parquet")).unwrap();
    let changes = [("v1", col("v1") + 1), ("v1", col("v1")), ("v3", col("v3") * 1.000_001)];
    for (workload, (name, changed)) in WORKLOADS.iter().zip(changes) {
        let answer = workload.run(&tables).unwrap();
        let answer =
            shardframe::DataFrame::from_batches(answer.schema(), answer.batches()).unwrap();
        let path = folder.join(format!("{}.parquet", workload.name));
        answer.assign(name, changed).unwrap().to_parquet(path).unwrap();
    }
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/python/peers.py");
    let mut command = Command::new(python);
    command.args([script, "DuckDB"]).args([folder; 2]).args(["q1,q2,q3", "1"]);
    assert!(command.status().unwrap().success());
    let report = fs::read(folder.join("DuckDB.json")).unwrap();
    let report: serde_json::Value = serde_json::from_slice(&report).unwrap();
    let differences = [0, 1, 2].map(|at| report["answers"][at]["difference"].as_str());
    assert_eq!(differences, [Some("in id1, v1"), None, Some("in v3")]);
}

#[test]
fn a_missing_python_is_named_before_any_work() {
    let output = peers("no-such-python", "unused".as_ref()).output().unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(
        output.status.code() == Some(2) && message.contains("cannot run no-such-python"),
        "{message}"
    );
}
