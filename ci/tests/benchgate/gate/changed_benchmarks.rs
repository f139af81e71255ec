//! No benchmark leaves the comparison unnoticed, and none joins it broken.

use super::{CONFIG, NAP, accept, gate, merge, pull_request};
use crate::fixture::{APPLY, BENCH, Fixture, LIB, Run};

/// A Cargo project on a branch, with a second benchmark.
fn cargo_pull_request() -> Fixture {
    let fixture = Fixture::new();
    fixture.write(CONFIG, "threshold = '100%'\nbudget = '1s'");
    fixture.add_benchmark("table", "bencher.iter(|| fixture::table(1000))");
    fixture.git(&["switch", "--create", "change"]);
    merge(&fixture);
    fixture
}

/// Gives the gate's run before the acceptance.
#[track_caller]
fn blocks_until_accepted(fixture: &Fixture, name: &str) -> Run {
    let blocked = gate(fixture, &[]).exits(3);
    accept(fixture, &[]).exits(0);
    gate(fixture, &[]).exits(0).verdict(name, "accepted");
    blocked
}

#[test]
fn a_removed_or_renamed_benchmark_blocks_until_it_is_accepted() {
    let fixture = cargo_pull_request();
    fixture.edit(BENCH, "\"table\"", "\"tables\"");
    let run = blocks_until_accepted(&fixture, "table");
    run.verdict("table", "missing");
    assert!(run.row("tables", "time")["ratio"].is_number());

    merge(&fixture);
    fixture.edit(
        BENCH,
        "suite.add(\"tables\", |bencher| { bencher.iter(|| fixture::table(1000)) });",
        "",
    );
    blocks_until_accepted(&fixture, "tables");
}

#[test]
fn a_skipped_bench_target_blocks_until_it_is_accepted() {
    let fixture = cargo_pull_request();
    fixture.write("benches/other.rs", "fn main() { let mut s = benchgate_probe::Suite::new(); s.add(\"other\", |b| b.iter(|| fixture::table(1000))); s.run(); }");
    fixture.edit(
        "Cargo.toml",
        "[[bench]]",
        "[[bench]]\nname = 'other'\nharness = false\n[[bench]]",
    );
    merge(&fixture);
    fixture.write("benches/other.rs", "fn main() {}");
    blocks_until_accepted(&fixture, "other");
}

#[test]
fn a_target_that_crashes_on_the_base_hides_no_removal() {
    let fixture = cargo_pull_request();
    let other = "fn main() { assert!(\"x\".is_empty() == std::hint::black_box(true)); let mut s = benchgate_probe::Suite::new(); s.add(\"other\", |b| b.iter(|| fixture::table(1000))); s.run(); }";
    fixture.write("benches/other.rs", other);
    fixture.edit(
        "Cargo.toml",
        "[[bench]]",
        "[[bench]]\nname = 'other'\nharness = false\n[[bench]]",
    );
    merge(&fixture);
    fixture.edit("benches/other.rs", "(true)", "(false)");
    fixture.edit(BENCH, "\"table\"", "\"tables\"");
    gate(&fixture, &[]).exits(3).verdict("table", "missing");
}

#[test]
fn another_input_blocks_until_that_input_is_accepted() {
    let fixture = cargo_pull_request();
    fixture.edit(LIB, "(0..rows)", "(0..rows * 5)");
    blocks_until_accepted(&fixture, APPLY).verdict(APPLY, "workload-changed");
    fixture.edit(LIB, "rows * 5", "rows / 5");
    let reason = gate(&fixture, &[]).exits(3).verdict(APPLY, "workload-changed");
    assert!(reason.contains("another workload was accepted"), "{reason}");
}

#[test]
fn a_renamed_command_blocks_until_it_is_accepted() {
    let fixture = pull_request();
    fixture.edit(CONFIG, "benchmarks.nap", "benchmarks.doze");
    blocks_until_accepted(&fixture, NAP).verdict(NAP, "missing");
}

#[test]
fn another_command_line_is_another_workload() {
    let fixture = pull_request();
    fixture.edit(CONFIG, "sh nap", "sleep 0.1");
    blocks_until_accepted(&fixture, NAP).verdict(NAP, "workload-changed");
}

#[test]
fn an_accepted_answer_is_still_timed() {
    let fixture = cargo_pull_request();
    fixture.edit(LIB, "group.truncate(2)", "group.truncate(1)");
    blocks_until_accepted(&fixture, APPLY).verdict(APPLY, "wrong-answer");
    let slower = "std::thread::sleep(std::time::Duration::from_millis(100));";
    fixture.edit(LIB, "let mut joined", &format!("{slower} let mut joined"));
    gate(&fixture, &[]).exits(1).verdict(APPLY, "regressed");
}

#[test]
fn a_new_benchmark_that_panics_blocks_and_the_change_that_mends_it_passes() {
    let fixture = cargo_pull_request();
    fixture.add_benchmark("new", "bencher.iter(|| panic!(\"out of cheese\"))");
    assert!(gate(&fixture, &[]).exits(3).verdict("new", "failed").contains("out of cheese"));
    accept(&fixture, &[]).exits(2).says("must be mended");

    merge(&fixture);
    fixture.edit(BENCH, "panic!(\"out of cheese\")", "fixture::mended()");
    fixture.edit(LIB, "pub type Row", "pub fn mended() {}\npub type Row");
    assert!(gate(&fixture, &[]).exits(0).verdict("new", "failed").contains("only the base fails"));
}
