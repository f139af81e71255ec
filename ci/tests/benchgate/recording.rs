//! `benchgate run`.

use serde_json::Value;

use crate::fixture::{BENCH, Fixture, LIB, Run};

fn run(fixture: &Fixture, args: &[&str], code: i32) -> [u64; 2] {
    let mut command = fixture.benchgate(&["run", "--json", "--budget=200ms"]);
    let tally = Run::of(command.args(args)).exits(code).json();
    ["measured", "skipped"].map(|key| tally[key].as_u64().unwrap())
}

fn stored(fixture: &Fixture) -> Vec<Value> {
    let export = Run::of(&mut fixture.benchgate(&["history", "export", "--format=json"])).exits(0);
    export.json()["runs"].as_array().unwrap().clone()
}

/// Five commits, of which the third does not build.
fn five_commits() -> (Fixture, Vec<String>) {
    let fixture = Fixture::empty();
    fixture.write("benchgate.toml", "[commands]\nbuild = 'sh build'\nbenchmarks.nothing = 'true'");
    let commit = |number| {
        fixture.write("build", &format!("test {number} != 2"));
        fixture.commit(&format!("Change {number}"))
    };
    let commits = (0..5).map(commit).collect();
    (fixture, commits)
}

#[test]
fn it_skips_what_it_has_steps_over_a_broken_commit_and_keeps_its_reference() {
    let (fixture, commits) = five_commits();
    assert_eq!(run(&fixture, &["..HEAD", "--every=2"], 0), [3, 0]);
    assert_eq!(run(&fixture, &["..HEAD"], 3), [1, 3]);
    assert_eq!(run(&fixture, &["--again"], 0), [1, 0]);
    let runs = stored(&fixture);
    let measured = Vec::from_iter(runs.iter().map(|run| run["commit"]["id"].as_str().unwrap()));
    assert_eq!(measured, [1, 3, 4, 0, 4].map(|number| &commits[number]));
    assert!(runs.iter().all(|run| run["reference"]["commit"] == *commits[1]));
}

#[test]
fn an_import_between_two_runs_leaves_the_reference_and_uncommitted_results_stay_apart() {
    let (fixture, commits) = five_commits();
    run(&fixture, &["HEAD~1"], 0);
    let result =
        r#"{"commit_info": {"dirty": DIRTY}, "benchmarks": [{"name": "a", "stats": {"mean": 1}}]}"#;
    for dirty in ["false", "true"] {
        fixture.write("../results.json", &result.replace("DIRTY", dirty));
        Run::of(&mut fixture.benchgate(&["import", "../results.json"])).exits(0);
    }
    run(&fixture, &["--again"], 0);
    let runs = stored(&fixture);
    assert_eq!(runs[3]["reference"]["commit"], *commits[3]);
    assert!(runs[3]["results"][0]["workload"].is_null());
    assert_eq!([1, 2].map(|at| runs[at]["settings"]["dirty"].as_str()), [None, Some("true")]);
}

#[test]
fn tags_are_measured_in_each_cell_of_a_matrix() {
    let (fixture, commits) = five_commits();
    fixture.quick("run", &["--tags", "^v"]).exits(2).says("no matching tag");
    fixture.git(&["tag", "v1", &commits[0]]);
    fixture.git(&["tag", "v2", &commits[3]]);
    assert_eq!(run(&fixture, &["--tags", "^v", "--env", "N=1,2"], 0), [4, 0]);
    assert_eq!(run(&fixture, &["--tags", "^v", "--env", "N=2,3"], 0), [2, 2]);
}

#[test]
fn it_prints_its_figures_and_a_finding_under_a_setting_is_reproduced_by_its_command() {
    let fixture = Fixture::empty();
    fixture.write("benchgate.toml", "[commands]\nbenchmarks.nap = 'exec sh nap'");
    let commit = |number| {
        let seconds = if number < 2 { "0.01" } else { "${NAP:-0.01}" };
        fixture.write("nap", &format!("# {number}\nexec sleep {seconds}"));
        fixture.commit(&format!("Change {number}"))
    };
    let commits = Vec::from_iter((0..5).map(commit));
    let measured = fixture.quick("run", &["..HEAD", "--env", "NAP=0.04"]).exits(0);
    measured
        .says(&format!("{:.10} against the reference {:.10}", commits[4], commits[0]))
        .says(" ms ");

    let found =
        Run::of(&mut fixture.benchgate(&["detect", "--json", "--threshold=25%"])).exits(1).json();
    let words = shlex::split(found["findings"][0]["next"].as_str().unwrap()).unwrap();
    let mut pasted = fixture.benchgate(&["bisect", "--json", "--budget=1s"]);
    assert_eq!(Run::of(pasted.args(&words[2..])).exits(1).json()["commits"][0], *commits[2]);
}

#[test]
fn a_benchmark_that_the_reference_cannot_take_makes_its_build_the_reference() {
    let fixture = Fixture::with_registry();
    fixture.depend(1, &[]);
    let first = fixture.commit("One benchmark");
    fixture.add_benchmark("fresh", "bencher.iter(fixture::fresh)");
    fixture.edit(LIB, "pub fn work", "pub use work as fresh;\npub fn work");
    let second = fixture.commit("Two");
    fixture.edit(BENCH, "fn main", "// Nothing new.\nfn main");
    fixture.commit("Still two");
    assert_eq!(run(&fixture, &["HEAD~3.."], 0), [3, 0]);

    let outline = |run: &Value| {
        let names = run["results"].as_array().unwrap().iter().map(|result| &result["name"]);
        let names = Vec::from_iter(names.map(|name| name.as_str().unwrap()));
        format!("{} {}", run["reference"]["commit"].as_str().unwrap(), names.join(","))
    };
    let expected =
        [(&first, "work"), (&first, "work"), (&second, "fresh"), (&second, "work,fresh")];
    let expected = expected.map(|(reference, names)| format!("{reference} {names}"));
    assert_eq!(Vec::from_iter(stored(&fixture).iter().map(outline)), expected);
}

#[test]
fn an_update_is_measured_against_the_versions_that_the_reference_had() {
    let fixture = Fixture::with_registry();
    fixture.publish("elm 1.0.0", 0, &[]);
    fixture.depend(0, &["elm = '1'"]);
    fixture.commit("Depend");
    fixture.publish("elm 1.1.0", 5, &[]);
    assert_eq!(run(&fixture, &["--update"], 0), [1, 0]);
    assert_eq!(run(&fixture, &["--update"], 0), [0, 1]);
    fixture.publish("elm 1.2.0", 50, &[]);
    assert_eq!(run(&fixture, &["--update"], 0), [1, 0]);

    let last = stored(&fixture).pop().unwrap();
    assert_eq!(last["dependencies"]["elm"][0], "1.2.0");
    let reference_seconds = last["results"][0]["pairs"][0][0].as_f64().unwrap();
    assert!((0.005..0.05).contains(&reference_seconds), "{last}");
}
