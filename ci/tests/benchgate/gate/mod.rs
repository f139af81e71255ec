//! `benchgate gate` and `benchgate accept`.

mod accepting;
mod bases;
mod changed_benchmarks;
mod loosening;
mod outcomes;
mod shards;

use std::fs;

use crate::fixture::{Fixture, Run};

const NAP: &str = "nap";
const CONFIG: &str = "benchgate.toml";
const ACCEPTED: &str = "benchgate-accepted.toml";

/// One commit on `main`, and a branch. The benchmarks `nap` and `rest` each sleep for 20 ms.
fn pull_request() -> Fixture {
    let fixture = Fixture::empty();
    let commands = "commands.benchmarks.nap = 'sh nap'\ncommands.benchmarks.rest = 'sh rest'\n";
    fixture.write(CONFIG, &format!("threshold = '30%'\nbudget = '1s'\n{commands}"));
    sleep_for(&fixture, NAP, 0.02);
    sleep_for(&fixture, "rest", 0.02);
    fixture.commit("Start");
    fixture.git(&["switch", "--create", "change"]);
    fixture
}

/// With no child process, the time that a busy machine takes from it is known and taken off.
fn sleep_for(fixture: &Fixture, script: &str, seconds: f64) {
    fixture.write(script, &format!("exec sleep {seconds}"));
}

/// With the settings of the project's own file.
fn gate(fixture: &Fixture, args: &[&str]) -> Run {
    Run::of(fixture.benchgate(&["gate", "--json"]).args(args))
}

fn accept(fixture: &Fixture, args: &[&str]) -> Run {
    Run::of(fixture.benchgate(&["accept", "--reason", "It \"checks\"\nnow"]).args(args))
}

fn read(fixture: &Fixture, path: &str) -> String {
    fs::read_to_string(fixture.root.join(path)).unwrap()
}

fn report(fixture: &Fixture, name: &str) -> String {
    read(fixture, &format!("target/benchgate/{name}"))
}

/// Commits the change, merges it, and starts the next one.
fn merge(fixture: &Fixture) -> String {
    let commit = fixture.commit("Merge");
    fixture.git(&["branch", "--force", "main"]);
    commit
}
