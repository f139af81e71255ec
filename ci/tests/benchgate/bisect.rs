//! `benchgate bisect`, on a project that is built and measured by commands.

use std::fs;

use crate::fixture::{BRIEF, Fixture, Run};

const CONFIG: &str = r#"
[commands]
build = "sh build.sh"

[commands.benchmarks]
nap = "sh built.sh"
idle = "echo >> $MARKS; sleep 0.01"
"#;
const FAST: &str = "sleep 0.01";
const SLOW: &str = "sleep 0.08";

/// One commit for each script. `broken` does not build.
fn history(scripts: &[&str]) -> (Fixture, Vec<String>) {
    let fixture = Fixture::empty();
    let marks = format!("'{}'", fixture.dir.path().join("marks").display());
    fixture.write("benchgate.toml", &CONFIG.replace("$MARKS", &marks));
    let commits = scripts.iter().enumerate().map(|(number, script)| {
        set_script(&fixture, script);
        fixture.write("number", &number.to_string());
        fixture.commit(&format!("Commit {number}"))
    });
    let commits = commits.collect();
    (fixture, commits)
}

fn set_script(fixture: &Fixture, script: &str) {
    let build = if script == "broken" {
        "exit 1".to_owned()
    } else {
        format!("echo '{script}' > built.sh")
    };
    fixture.write("build.sh", &build);
}

#[track_caller]
fn ends(run: &Run, outcome: &str, commits: &[String]) {
    assert_eq!(run.json()["outcome"], outcome, "{}", run.stderr);
    assert_eq!(run.json()["commits"], serde_json::json!(commits), "{}", run.stderr);
}

#[test]
fn a_speed_up_is_found_on_request() {
    let (fixture, commits) = history(&[SLOW, SLOW, FAST, FAST]);
    ends(&fixture.quick("bisect", &[&commits[0], "HEAD"]).exits(0), "none", &[]);
    let run = fixture.quick("bisect", &[&commits[0], "HEAD", "--faster"]).exits(1);
    ends(&run, "found", &commits[2..3]);
    assert!(run.json()["benchmarks"][0]["ratio"].as_f64().unwrap() < 1.0);
}

#[test]
fn one_of_sixteen_commits_is_named_though_two_do_not_build() {
    let mut scripts = [[FAST; 5].as_slice(), &[SLOW; 11]].concat();
    (scripts[8], scripts[3]) = ("broken", "broken");
    let (fixture, commits) = history(&scripts);
    let run = fixture.quick("bisect", &[&commits[0], "HEAD"]).exits(1);
    ends(&run, "found", &commits[5..6]);
    assert!(run.json()["skipped"].as_array().unwrap().contains(&commits[8].as_str().into()));
    assert_eq!(run.json()["benchmarks"][0]["name"], "nap");
    // Only the ends measure the benchmark that does not differ.
    assert_eq!(run.stderr.matches("] idle: ").count(), 1);
    assert!(run.json()["next"].is_null());
}

#[test]
fn a_flat_range_names_no_commit() {
    let (fixture, commits) = history(&[SLOW, FAST, SLOW]);
    let run = fixture.quick("bisect", &[&commits[0], "HEAD", "--filter=nap"]).exits(0);
    ends(&run, "none", &[]);
    fixture.quick("bisect", &["HEAD", &commits[0]]).exits(2).says("does not come before");
}

#[test]
fn a_timeout_is_slow_and_the_search_stays_logarithmic() {
    let mut scripts = [[FAST; 27].as_slice(), &["sleep 600"; 5]].concat();
    scripts[16] = "broken";
    let (fixture, commits) = history(&scripts);
    let run =
        fixture.quick("bisect", &[&commits[0], "HEAD", "--filter=nap", "--timeout=2s"]).exits(1);
    ends(&run, "found", &commits[27..28]);
    assert!(run.stderr.matches("Building ").count() <= 10, "{}", run.stderr);
}

#[test]
fn a_culprit_among_broken_commits_is_a_range_and_a_broken_end_is_an_error() {
    let (fixture, commits) = history(&[FAST, FAST, "broken", "broken", SLOW, SLOW]);
    let run = fixture.quick("bisect", &[&commits[0], "HEAD", "--filter=nap"]).exits(1);
    ends(&run, "range", &commits[2..5]);
    fixture.quick("bisect", &[&commits[2], "HEAD"]).exits(3).says("`sh build.sh` failed");
}

#[test]
fn the_culprit_is_found_inside_a_merged_branch() {
    let (fixture, commits) = history(&[FAST; 4]);
    fixture.git(&["switch", "--create", "topic", &commits[1]]);
    set_script(&fixture, SLOW);
    let culprit = fixture.commit("Slow down");
    fixture.write("more", "");
    fixture.commit("Go on");
    fixture.git(&["switch", "main"]);
    fixture.git(&["merge", "topic", "--no-edit"]);
    ends(
        &fixture.quick("bisect", &[&commits[0], "HEAD", "--filter=nap"]).exits(1),
        "found",
        &[culprit],
    );
}

#[test]
fn a_killed_search_resumes_where_it_was() {
    let (fixture, commits) = history(&[[FAST; 7].as_slice(), &[SLOW; 2]].concat());
    // The build of the second step kills Benchgate, once.
    let fuse = fixture.dir.path().join("fuse");
    fs::write(&fuse, "").unwrap();
    let build =
        format!("grep -qx 6 number && rm '{}' && kill -9 $PPID; sh build.sh", fuse.display());
    fixture.edit("benchgate.toml", "sh build.sh", &build);
    let args = [&commits[0], "HEAD", "--filter=nap"];
    let killed = Run::of(fixture.benchgate(&["bisect"]).args(args).args(BRIEF));
    assert!(killed.stdout.is_empty() && killed.stderr.contains("Commit 4"), "{}", killed.stderr);

    let resumed = fixture.quick("bisect", &args).exits(1).says("Resuming");
    ends(&resumed, "found", &commits[7..8]);
    assert!(!resumed.stderr.contains("Commit 4") && !resumed.stderr.contains("ends differ"));
    fixture.quick("bisect", &args).exits(1).says("ends differ");
}

#[test]
fn a_hang_before_any_benchmark_is_found() {
    let fixture = Fixture::with_registry();
    let commit = |number| {
        fixture.depend(number, &[]);
        if number == 3 {
            fixture.edit(crate::fixture::BENCH, "let mut", "std::thread::park(); let mut");
        }
        fixture.commit("Change")
    };
    let commits = [1, 2, 3, 4].map(commit);
    let run = fixture.quick("bisect", &[&commits[0], "HEAD", "--timeout=2s"]).exits(1);
    ends(&run, "found", &commits[2..3]);
}
