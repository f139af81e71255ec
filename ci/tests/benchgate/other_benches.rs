//! Today's benchmarks on yesterday's code.

use std::fs;

use serde_json::Value;

use crate::fixture::{BENCH, Fixture, LIB, Run};
use crate::registry::WORK;

const LATE: &str = "late";

/// Four commits, of which the third makes `rest` slow. No benchmark measures that function.
fn history() -> (Fixture, Vec<String>) {
    let fixture = Fixture::with_registry();
    fixture.publish("elm 1.0.0", 0, &[]);
    fixture.depend(2, &[]);
    let library = fs::read_to_string(fixture.root.join(LIB)).unwrap();
    let commits = [(0, 1), (1, 1), (2, 10), (3, 10)].map(|(number, factor)| {
        let nap = format!("std::thread::sleep(std::time::Duration::from_millis(n * {factor}))");
        fixture.write(LIB, &format!("// {number}\n{library}pub fn rest(n: u64) {{ {nap} }}"));
        fixture.commit("Change")
    });
    (fixture, commits.into())
}

/// A new target for `rest`, with data outside its folder and a crate that old commits lack.
fn add_a_late_benchmark(fixture: &Fixture) {
    let source = r#"fn main() {
        let size = include_str!("../samples/size").parse().unwrap();
        let mut suite = benchgate_probe::Suite::new();
        suite.add("late", |bencher| bencher.iter(|| (elm::work(), fixture::rest(size))));
        suite.run();
    }"#;
    fixture.write("benches/late.rs", source);
    fixture.write("samples/size", "3");
    fixture.edit(
        "Cargo.toml",
        "[dev-dependencies]",
        "[[bench]]\nname = 'late'\nharness = false\n\n[dev-dependencies]\nelm = '1'",
    );
}

fn notes(run: &Run) -> String {
    run.json()["decision"]["notes"].to_string()
}

#[test]
fn a_benchmark_of_the_work_tree_is_compared_and_bisected_on_old_commits() {
    let (fixture, commits) = history();
    add_a_late_benchmark(&fixture);
    fixture.quick("ab", &[&commits[0]]).exits(0).verdict(LATE, "missing");
    let run = fixture.quick("ab", &[&commits[0], "HEAD", "--benches-from=."]).exits(1);
    run.verdict(LATE, "regressed");

    let found = fixture.quick("bisect", &[&commits[0], "HEAD", "--filter=late"]).exits(1);
    assert_eq!(found.json()["commits"], serde_json::json!([commits[2]]));
}

#[test]
fn run_measures_a_new_benchmark_on_old_commits_in_one_series() {
    let (fixture, commits) = history();
    add_a_late_benchmark(&fixture);
    fixture.commit("Add a benchmark");
    fixture.quick("run", &[&format!("{}..{}", commits[0], commits[2])]).exits(0);
    fixture.quick("run", &[]).exits(0);
    let export = Run::of(&mut fixture.benchgate(&["history", "export", "--format=json"])).json();
    let is_slow = |run: &Value| {
        assert_eq!(run["reference"]["commit"], *commits[1]);
        let late = run["results"].as_array().unwrap().iter().find(|it| it["name"] == LATE).unwrap();
        let pairs = late["pairs"].as_array().unwrap();
        pairs.iter().map(|pair| pair[2].as_f64().unwrap().ln()).sum::<f64>() / pairs.len() as f64
            > 0.7
    };
    assert_eq!(
        Vec::from_iter(export["runs"].as_array().unwrap().iter().map(is_slow)),
        [false, true, true]
    );
}

#[test]
fn a_package_of_benchmarks_is_added_to_a_commit_that_lacks_it() {
    let (fixture, commits) = history();
    let manifest = fs::read_to_string(fixture.root.join("Cargo.toml")).unwrap();
    let probe = manifest.lines().find(|line| line.starts_with("benchgate-probe")).unwrap();
    let workspace = "[workspace]\nmembers = ['speed']\npackage.edition = '2024'\n\
        dependencies.fixture = { path = '.', version = '0.2' }";
    fixture.write("Cargo.toml", &format!("{}\n{workspace}", manifest.replace("0.1.0", "0.2.0")));
    let package = format!(
        "package = {{ name = 'speed', edition.workspace = true }}\n\
         bench = [{{ name = 'late', path = 'late.rs', harness = false }}]\n\
         [dependencies]\nfixture.workspace = true\n{probe}"
    );
    fixture.write("speed/Cargo.toml", &package);
    let source = fs::read_to_string(fixture.root.join(BENCH)).unwrap();
    fixture.write(
        "speed/late.rs",
        &source.replace("fixture::work", "|| fixture::rest(3)").replace(WORK, LATE),
    );
    fixture.quick("ab", &[&commits[0], "--benches-from=."]).exits(1).verdict(LATE, "regressed");
}

#[test]
fn a_file_that_the_measured_code_reads_stays_each_sides_own() {
    let fixture = Fixture::sleeping();
    fixture.sleep_for(r#"include_str!("../tables/millis").parse().unwrap()"#);
    fixture.write("tables/millis", "2");
    fixture.commit("Start");
    fixture.write("tables/millis", "30");
    let names = r#"const _: [&str; 2] = ["tables", include_str!("../src/lib.rs")];"#;
    fixture.edit(BENCH, "fn main", &format!("{names}\nfn main"));
    let run = fixture.quick("gate", &[]).exits(1);
    assert!(notes(&run).contains("the base ran the edited ones too"));
}

#[test]
fn the_gate_compares_like_with_like_where_a_benchmark_is_edited() {
    let (fixture, _) = history();
    fixture.edit(BENCH, "fixture::work", "|| fixture::rest(3)");
    fixture.quick("gate", &[]).exits(0);
    fixture.edit(LIB, "n * 10", "n * 30");
    fixture.quick("gate", &[]).exits(1).verdict(WORK, "regressed");
}

#[test]
fn smaller_data_hides_no_slowdown_and_larger_data_is_named() {
    let (fixture, _) = history();
    fixture.edit(
        BENCH,
        "fixture::work",
        r#"|| fixture::rest(include_str!("size").parse().unwrap())"#,
    );
    fixture.write("benches/size", "4");
    fixture.commit("Read the size");
    fixture.write("benches/size", "9");
    let reason = fixture.quick("gate", &[]).exits(1).verdict(WORK, "regressed");
    assert!(reason.contains("only with the edited data"), "{reason}");
    fixture.write("benches/size", "1");
    fixture.edit(LIB, "n * 10", "n * 40");
    fixture.quick("gate", &[]).exits(1).says("The cause is in your uncommitted changes");
}

#[test]
fn a_target_that_the_base_cannot_build_leaves_the_others_alike() {
    let (fixture, _) = history();
    fixture.edit(BENCH, "fixture::work", "|| fixture::rest(4)");
    fixture.commit("Measure the other function");
    add_a_late_benchmark(&fixture);
    fixture.edit("benches/late.rs", "fixture::rest", "fixture::fresh");
    fixture.edit(LIB, "pub fn work", "pub use rest as fresh;\npub fn work");
    fixture.edit(LIB, "n * 10", "n * 40");
    fixture.edit(BENCH, "rest(4)", "rest(1)");
    let run = fixture.quick("gate", &[]).exits(1);
    run.verdict(WORK, "regressed");
    assert!(notes(&run).contains("cannot build fixture/late"));
}

#[test]
fn an_edit_that_the_base_cannot_build_or_run_hides_no_slowdown() {
    let (fixture, _) = history();
    fixture.edit(LIB, "from_millis(2)", "from_millis(30)");
    fixture.edit(BENCH, "fn main() {", r#"fn main() { assert!(std::fs::read_to_string(["src", "lib.rs"].join("/")).unwrap().contains("(30)"));"#);
    fixture.quick("gate", &[]).exits(1).verdict(WORK, "regressed");

    fixture.edit(LIB, "pub fn work", "pub fn fresh() {}\npub fn work");
    fixture.edit(BENCH, "fn main() {", "fn main() { fixture::fresh();");
    let run = fixture.quick("gate", &[]).exits(1);
    assert!(notes(&run).contains("each side ran its own"));
    fixture.quick("ab", &["--benches-from=."]).exits(1).says("each side keeps its own benchmarks");
}

#[test]
fn a_release_that_changed_its_harness_gets_todays_benchmarks() {
    let fixture = Fixture::sleeping();
    let [manifest, bench] =
        ["Cargo.toml", BENCH].map(|it| fs::read_to_string(fixture.root.join(it)).unwrap());
    fixture.edit("Cargo.toml", "harness = false", "");
    fixture.edit("Cargo.toml", "benchgate-probe", "# benchgate-probe");
    fixture.edit("Cargo.toml", "2024", "2015");
    fixture.write(BENCH, "#![feature(test)]\nextern crate fixture;\nextern crate test;\n#[bench] fn old(b: &mut test::Bencher) { b.iter(fixture::work) }");
    fixture.commit("Use libtest");
    fixture.git(&["tag", "v1.0"]);
    fixture.write("Cargo.toml", &manifest);
    fixture.write(BENCH, &bench);
    fixture.sleep_for("30");
    fixture.commit("Use the probe");
    let run = fixture.quick("gate", &["--release"]).exits(1);
    run.verdict(WORK, "regressed");
    assert!(notes(&run).contains("fixture/suite is left out"));
    fixture.quick("gate", &["--base=v1.0"]).exits(3).verdict("old", "missing");
}
