//! Whatever goes wrong: a clear message, the right code, no process left
//! behind, and the user's uncommitted work intact.

use std::fs;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::fixture::{APPLY, BENCH, Fixture, LIB, QUICK, Run};

/// Far longer than a build of the fixture takes on a loaded machine.
const PATIENCE: Duration = Duration::from_secs(300);
const HANG: &str = "std::thread::sleep(std::time::Duration::from_secs(600))";

/// Code that starts a long-lived child, and notes the child's id and its own.
fn start_family(fixture: &Fixture) -> String {
    let path = fixture.dir.path().join("family");
    format!(
        r#"let child = std::process::Command::new("sleep").arg("600").spawn().unwrap();
           let mut file = std::fs::File::options().create(true).append(true).open({path:?}).unwrap();
           let ids = format!("{{}} {{}} ", std::process::id(), child.id());
           std::io::Write::write_all(&mut file, ids.as_bytes()).unwrap();"#
    )
}

fn family(fixture: &Fixture) -> Vec<String> {
    let ids = fs::read_to_string(fixture.dir.path().join("family")).unwrap_or_default();
    ids.split_whitespace().map(String::from).collect()
}

#[track_caller]
fn wait_until(what: &str, condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < PATIENCE, "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[track_caller]
fn assert_family_is_gone(fixture: &Fixture) {
    let ids = family(fixture);
    assert!(!ids.is_empty());
    wait_until("every process is gone", || {
        let mut ps = Command::new("ps");
        let states = ps.args(["-o", "stat=", "-p", &ids.join(",")]).output();
        // A zombie is dead; in a container, nobody may come to reap it.
        let states = String::from_utf8(states.unwrap().stdout).unwrap();
        states.split_whitespace().all(|state| state.starts_with('Z'))
    });
}

/// Sends a signal to Benchgate alone, once the family has started.
fn interrupt(fixture: &Fixture, signal: &str) -> Run {
    let before = fixture.state();
    let mut command = fixture.command(&QUICK);
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let child = child.unwrap();
    wait_until("the family starts", || !family(fixture).is_empty());
    let kill = format!("kill -s {signal} {}", child.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    let run = Run::from(child.wait_with_output().unwrap());
    assert_family_is_gone(fixture);
    assert_eq!(fixture.state(), before);
    run
}

#[test]
fn a_failed_build_shows_the_compilers_message_and_names_the_side() {
    let fixture = Fixture::new();
    fixture.edit(LIB, "group.truncate(2)", "group.trunkate(2)");
    let before = fixture.state();
    let run = fixture.ab(&[]).exits(3);
    run.says("trunkate").says("cannot build work tree");
    assert_eq!(fixture.state(), before);
}

#[test]
fn a_crash_fails_its_benchmark_and_outranks_a_regression() {
    let fixture = Fixture::new();
    let family = start_family(&fixture);
    fixture.add_benchmark("panics", &format!("{family} bencher.iter(|| 1 + 1)"));
    fixture.add_benchmark("aborts", "bencher.iter(|| 2 + 2)");
    fixture.commit("Add benchmarks");
    fixture.edit(BENCH, "1 + 1", "panic!(\"out of cheese\")");
    fixture.edit(BENCH, "2 + 2", "std::process::abort()");
    fixture.make_join_quadratic();
    let before = fixture.state();

    let run = fixture.ab(&[]).exits(3);
    let reason = run.verdict("panics", "failed");
    assert!(reason.starts_with("B crashed") && reason.contains("out of cheese"), "{reason}");
    assert!(run.verdict("aborts", "failed").contains("SIGABRT"));
    run.verdict(APPLY, "regressed");
    assert_family_is_gone(&fixture);
    assert_eq!(fixture.state(), before);
}

#[test]
fn a_program_that_cannot_list_its_benchmarks_fails() {
    let fixture = Fixture::new();
    fixture.add_benchmark(APPLY, "bencher.iter(|| ())");
    let run = fixture.ab(&[]).exits(3);
    assert!(run.verdict("fixture/suite", "failed").contains("two benchmarks are named"));
}

#[test]
fn a_hang_times_out() {
    let fixture = Fixture::new();
    let family = start_family(&fixture);
    fixture.add_benchmark("hangs", &format!("{family} bencher.iter(|| 1 + 1)"));
    fixture.commit("Add a benchmark");
    fixture.edit(BENCH, "1 + 1", HANG);
    let before = fixture.state();

    let run = fixture.ab(&["--filter=hangs", "--timeout=5s"]).exits(3);
    assert!(run.verdict("hangs", "failed").starts_with("B timed out"));
    assert_family_is_gone(&fixture);
    assert_eq!(fixture.state(), before);
}

#[test]
fn ctrl_c_while_measuring_stops_everything() {
    let fixture = Fixture::new();
    let family = start_family(&fixture);
    fixture.add_benchmark("hangs", &format!("{family} bencher.iter(|| {HANG})"));
    fixture.commit("Add a benchmark");
    fixture.write("draft", "uncommitted work");
    interrupt(&fixture, "INT").exits(130).says("interrupted");
}

#[test]
fn a_benchmark_and_a_build_script_end_with_a_benchgate_that_is_killed() {
    let fixture = Fixture::new();
    let family = start_family(&fixture);
    fixture.add_benchmark("hangs", &format!("{family} bencher.iter(|| {HANG})"));
    fixture.commit("Add a benchmark");
    interrupt(&fixture, "KILL");

    fs::remove_file(fixture.dir.path().join("family")).unwrap();
    fixture.write("build.rs", &format!("fn main() {{ {family} {HANG} }}"));
    interrupt(&fixture, "KILL");
}

#[test]
fn sigterm_while_building_stops_everything_and_the_next_run_works() {
    let fixture = Fixture::new();
    let family = start_family(&fixture);
    fixture.write("build.rs", &format!("fn main() {{ {family} {HANG} }}"));
    interrupt(&fixture, "TERM").exits(143).says("interrupted");

    fs::remove_file(fixture.root.join("build.rs")).unwrap();
    fixture.make_join_quadratic();
    fixture.ab(&[]).exits(1);
}
