//! Whatever `cargo bench` can run is measured, and each side sees only its own files.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::fixture::{BRIEF, Fixture, LIB, Run};
use crate::registry::WORK;

const CARGO_CONFIG: &str = ".cargo/config.toml";

/// Commits a project whose benchmark sleeps for these milliseconds, in 2 and then in 30.
#[track_caller]
fn is_caught(fixture: &Fixture, millis: &str, set: impl Fn(u64)) -> Run {
    fixture.sleep_for(millis);
    for value in [2, 30] {
        set(value);
        fixture.commit("Change");
    }
    let run = fixture.quick("ab", &["HEAD~1", "HEAD"]).exits(1);
    assert!(run.row(WORK, "time")["a"].as_f64().unwrap() < 0.03, "{}", run.stdout);
    run
}

#[test]
fn each_side_reads_what_its_own_build_script_wrote() {
    for folder in [r#"env!("OUT_DIR")"#, r#"std::env::var("OUT_DIR").unwrap()"#] {
        let fixture = Fixture::sleeping();
        let read = format!(r#"std::fs::read_to_string(format!("{{}}/millis", {folder}))"#);
        is_caught(&fixture, &format!("{read}.unwrap().parse().unwrap()"), |millis| {
            let path = r#"std::env::var("OUT_DIR").unwrap() + "/millis""#;
            let script = format!(r#"fn main() {{ std::fs::write({path}, "{millis}").unwrap() }}"#);
            fixture.write("build.rs", &script);
        });
    }
}

#[test]
fn a_benchmark_gets_the_variables_of_cargo_bench() {
    let fixture = Fixture::sleeping();
    let millis = r#"{
        let variable = |name| std::env::var(name).unwrap();
        assert_eq!(variable("CARGO_PKG_NAME"), "fixture");
        assert_eq!(variable("HERE"), variable("CARGO_MANIFEST_DIR") + "/src");
        variable("MILLIS").parse().unwrap()
    }"#;
    is_caught(&fixture, millis, |millis| {
        let config =
            format!("[env]\nMILLIS = '{millis}'\nHERE = {{ value = 'src', relative = true }}");
        fixture.write(CARGO_CONFIG, &config);
    });
}

#[test]
fn a_benchmark_is_started_by_its_sides_runner() {
    let fixture = Fixture::sleeping();
    fixture.write("benches/plain.rs", "#![feature(test)]\nextern crate test;\n#[bench] fn plain(b: &mut test::Bencher) { b.iter(fixture::work) }");
    fixture.write(CARGO_CONFIG, "target.'cfg(all())'.runner = 'tools/run'");
    let run =
        is_caught(&fixture, r#"std::env::var("MILLIS").unwrap().parse().unwrap()"#, |millis| {
            fixture.write("tools/run", &format!("#!/bin/sh\nMILLIS={millis} \"$@\"\nexit $?"));
            let executable = fs::Permissions::from_mode(0o755);
            fs::set_permissions(fixture.root.join("tools/run"), executable).unwrap();
        });
    run.verdict("plain", "regressed");
}

#[test]
fn each_side_loads_its_own_shared_library() {
    let fixture = Fixture::sleeping();
    let script = r#"fn main() {
        let out = std::env::var("OUT_DIR").unwrap();
        let library = format!("{out}/libmillis{}", std::env::consts::DLL_SUFFIX);
        let mut cc = std::process::Command::new("cc");
        assert!(cc.args(["-shared", "-fPIC", "millis.c", "-o", &library]).status().unwrap().success());
        println!("cargo::rustc-link-search=native={out}\ncargo::rustc-link-lib=dylib=millis");
    }"#;
    fixture.write("build.rs", script);
    let call = r#"{ unsafe extern "C" { safe fn millis() -> u64; } millis() }"#;
    is_caught(&fixture, call, |millis| {
        fixture.write("millis.c", &format!("unsigned long millis(void) {{ return {millis}; }}"));
    });
}

#[test]
fn a_build_script_that_asks_git_hears_of_its_own_revision() {
    let fixture = Fixture::sleeping();
    let script = r#"fn main() {
        let git = std::process::Command::new("git").args(["describe", "--tags", "--dirty=0"]).output().unwrap();
        assert!(git.status.success(), "{git:?}");
        println!("cargo::rustc-env=TAG={}", String::from_utf8(git.stdout).unwrap());
        println!("cargo::rerun-if-changed=.git/HEAD\ncargo::rerun-if-changed=notes");
    }"#;
    fixture.write("build.rs", script);
    fixture.sleep_for(r#"env!("TAG").parse().unwrap()"#);
    for tag in ["2", "8"] {
        fixture.write("notes", tag);
        fixture.commit("Release");
        fixture.git(&["tag", "--annotate", "--message=Release", tag]);
    }
    fixture.quick("ab", &["2", "8"]).exits(1);
    fixture.write("notes", "edited");
    let seconds = fixture.quick("ab", &["8"]).exits(1).row(WORK, "time")["b"].clone();
    assert!(seconds.as_f64().unwrap() > 0.08, "{seconds}");
}

#[test]
fn flags_in_an_included_file_are_kept() {
    let fixture = Fixture::sleeping();
    fixture.write(CARGO_CONFIG, "include = ['flags.toml']");
    is_caught(&fixture, r#"if cfg!(millis = "30") { 30 } else { 2 }"#, |millis| {
        fixture.write(
            ".cargo/flags.toml",
            &format!("build.rustflags = ['--cfg=millis=\"{millis}\"']"),
        );
    });
}

#[test]
fn configuration_above_the_repository_holds_for_both_sides() {
    let mut fixture = Fixture::with_registry();
    fixture.publish("elm 1.0.0", 0, &[]);
    fixture.depend(0, &["elm = '1'"]);
    fs::remove_dir_all(fixture.root.join(".cargo")).unwrap();
    let above = "source.crates-io.replace-with = 'here'\nsource.here.directory = '../registry'\n\
        env = { ABOVE = '1', MILLIS = '100' }";
    fixture.write("../company/.cargo/config.toml", above);
    let moved = fixture.dir.path().join("company/project");
    fs::rename(std::mem::replace(&mut fixture.root, moved.clone()), moved).unwrap();
    let millis =
        r#"{ elm::work(); env!("ABOVE").len() as u64 * env!("MILLIS").parse::<u64>().unwrap() }"#;
    is_caught(&fixture, millis, |millis| {
        fixture.write(CARGO_CONFIG, &format!("env.MILLIS = '{millis}'"));
    });
}

#[test]
fn a_project_without_a_lock_file_is_resolved_once() {
    let fixture = Fixture::with_registry();
    fixture.publish("elm 1.0.0", 2, &[]);
    fixture.depend(0, &["elm = '1'"]);
    fs::remove_file(fixture.root.join("Cargo.lock")).unwrap();
    fixture.commit("Depend");
    let seconds = || {
        let run = Run::of(fixture.command(&BRIEF).args(["HEAD", "HEAD"])).exits(0);
        run.row(WORK, "time")["a"].as_f64().unwrap()
    };
    seconds();
    fixture.publish("elm 1.1.0", 60, &[]);
    assert!(seconds() < 0.06);
    Run::of(&mut fixture.benchgate(&["clean"])).exits(0);
    assert!(seconds() > 0.06);
    assert!(fixture.root.join(LIB).exists() && !fixture.root.join("Cargo.lock").exists());
}
