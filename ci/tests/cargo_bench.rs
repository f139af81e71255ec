//! The `h2o` bench target, given the arguments that `cargo bench` and `cargo test` give it.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::Command;

use suites::h2o::WORKLOADS;
use tempfile::TempDir;

const BUILT: &str = env!("CARGO_BIN_EXE_h2o-under-test");
/// One workload, and as little of criterion as it allows.
const BRIEF: &str = "--bench --exact h2o/q1 --warm-up-time 0.01 --measurement-time 0.05 \
    --nresamples 1001";

/// A project folder with the bench executable where Cargo would put it.
struct Project(TempDir);

impl Project {
    fn new() -> Self {
        // On the executable's own file system, since it is linked and not copied.
        let project = Self(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap());
        fs::create_dir_all(project.path("release/deps")).unwrap();
        fs::hard_link(BUILT, project.path("release/deps/h2o")).unwrap();
        project
    }

    fn path(&self, in_target: &str) -> PathBuf {
        self.0.path().join("target").join(in_target)
    }

    fn baseline(&self, path: &str) -> PathBuf {
        self.path("benchgate/h2o/baselines").join(path)
    }

    /// All that it printed, given that it exits with `code`.
    #[track_caller]
    fn run(&self, args: &str, code: i32) -> String {
        let output = Command::new(self.path("release/deps/h2o"))
            .args(args.split_whitespace())
            .current_dir(self.0.path())
            .env("CRITERION_HOME", self.path("criterion"))
            .env("H2O_ROWS", "2000")
            .output()
            .unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(code), "{text}");
        for criterions_verdict in ["change:", "Performance has", "No change in", "noise threshold"]
        {
            assert!(!text.contains(criterions_verdict), "{text}");
        }
        text
    }

    #[track_caller]
    fn bench(&self, args: &str, code: i32) -> String {
        self.run(&format!("{BRIEF} {args}"), code)
    }

    /// Turns the saved executable into a script, which shows that it is what runs.
    fn replace_saved_executable(&self, script: &str) {
        let real = self.path("script");
        fs::write(&real, format!("#!/bin/sh\n{script}\n")).unwrap();
        fs::set_permissions(&real, fs::Permissions::from_mode(0o755)).unwrap();
        fs::remove_file(self.baseline("base/executable")).unwrap();
        symlink(real, self.baseline("base/executable")).unwrap();
    }
}

#[test]
fn the_first_run_saves_a_baseline_and_the_next_compares_with_it() {
    let project = Project::new();
    let first = project.bench("", 0);
    assert!(first.contains("thrpt:") && first.contains("Saved this build"), "{first}");
    assert!(!project.path("benchgate/h2o/report.html").exists());

    let second = project.bench("", 0);
    assert!(second.contains("A: baseline base") && second.contains("[1/1] h2o/q1: "), "{second}");
    assert!(!second.contains("Saved") && !second.contains("h2o/q10"), "{second}");
    let report = fs::read_to_string(project.path("benchgate/h2o/report.html")).unwrap();
    assert!(report.contains("h2o/q1") && report.contains("<svg"));
}

#[test]
fn the_saved_executable_runs_until_save_baseline_replaces_it() {
    let project = Project::new();
    project.bench("", 0);
    project.replace_saved_executable(&format!("H2O_ROWS=1000 exec '{BUILT}' \"$@\""));
    for _ in 0..2 {
        assert!(project.bench("", 0).contains("A has 1000 rows and B has 2000"));
    }
    project.replace_saved_executable("exit 9");
    assert!(project.bench("", 3).contains("A crashed"));

    project.bench("--save-baseline base", 3);
    assert!(!project.baseline("base/executable").is_symlink());
}

#[test]
fn a_named_baseline_must_have_been_saved() {
    let project = Project::new();
    let refusal = project.bench("--baseline fix/x", 2);
    assert!(refusal.contains("--save-baseline fix/x") && !refusal.contains("thrpt:"));
    assert!(project.bench("--baseline-lenient fix/x", 0).contains("nothing was compared"));

    project.bench("--save-baseline fix/x", 0);
    assert!(project.bench("--baseline fix/x", 0).contains("A: baseline fix/x"));
    assert!(!project.baseline("base").exists());
}

#[test]
fn a_baseline_of_the_first_format_opens_and_one_from_the_future_does_not() {
    let project = Project::new();
    project.bench("", 0);
    let note = project.baseline("base/baseline.json");
    let first = r#"{"format": 1, "subject":
        {"label": "long ago", "commit": null, "summary": null, "dirty": false}}"#;
    fs::write(&note, first).unwrap();
    assert!(project.bench("", 0).contains("A: long ago"));

    fs::write(&note, r#"{"format": 999}"#).unwrap();
    assert!(project.bench("", 2).contains("a newer Benchgate saved it"));
    fs::write(&note, "{").unwrap();
    assert!(project.bench("", 2).contains("Replace it with --save-baseline base"));
    project.bench("--save-baseline base", 0);
}

#[test]
fn criterions_other_modes_work_and_touch_no_baseline() {
    let project = Project::new();
    let listed = project.run("--bench --list", 0);
    assert_eq!(listed.matches(": benchmark").count(), WORKLOADS.len());
    assert_eq!(project.run("", 0).matches("Success").count(), WORKLOADS.len());
    assert_eq!(project.run("--bench --test q[23]", 0).matches("Success").count(), 2);
    assert!(project.run("--bench q2 --profile-time 1", 0).contains("Profiling"));
    project.bench("--discard-baseline", 0);
    project.run("--bench no-such-workload", 0);
    project.run("--bench --no-such-flag", 2);
    assert!(!project.path("benchgate").exists());
}
