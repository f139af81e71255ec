//! A dependency's upgrade slows one workload while the code stands still: from the finding to its end.

use serde_json::Value;

use crate::fixture::{Fixture, Run};
use crate::registry::WORK;

const DEPENDENCIES: [&str; 2] = ["ash = '1'", "elm = '1'"];
/// A sleep overshoots on a busy machine, and that should be small beside it.
const MILLIS: u64 = 20;

fn measure(fixture: &Fixture, command: &str, args: &[&str]) -> Run {
    let flags = ["--json", "--threshold=15%", "--budget=2s"];
    Run::of(fixture.benchgate(&[command]).args(args).args(flags))
}

/// Commits the newest releases, and measures them on four nights.
fn upgrade(fixture: &Fixture, version: &str, millis: u64) {
    fixture.publish(&format!("ash {version}"), 0, &[]);
    fixture.publish(&format!("elm {version}"), millis, &[]);
    fixture.depend(0, &DEPENDENCIES);
    fixture.commit("Update");
    four_nights(fixture);
}

fn four_nights(fixture: &Fixture) {
    for _ in 0..4 {
        fixture.quick("run", &["--again"]).exits(0);
    }
}

#[track_caller]
fn the_finding(fixture: &Fixture, code: i32, state: &str) -> Value {
    let run = Run::of(&mut fixture.benchgate(&["detect", "--json", "--threshold=15%"])).exits(code);
    let findings = run.json()["findings"].clone();
    assert_eq!(findings.as_array().unwrap().len(), 1, "{findings}");
    assert_eq!(findings[0]["state"], state, "{findings}");
    findings[0].clone()
}

#[test]
fn an_upgrade_is_found_blocked_blamed_accepted_and_recovers() {
    let fixture = Fixture::with_registry();
    upgrade(&fixture, "1.0.0", MILLIS);
    fixture.git(&["tag", "v1.0.0"]);
    upgrade(&fixture, "1.1.0", MILLIS * 14 / 10);

    let finding = the_finding(&fixture, 1, "open");
    assert_eq!(finding["benchmarks"][0]["name"], WORK);
    assert_eq!(finding["dependencies"][1]["name"], "elm");
    assert_eq!(finding["dependencies"][1]["to"], "1.1.0");
    assert!(finding["next"].as_str().unwrap().starts_with("benchgate blame "));

    measure(&fixture, "gate", &["--release"]).exits(1).verdict(WORK, "regressed");
    let words = shlex::split(finding["next"].as_str().unwrap()).unwrap();
    let mut pasted = fixture.benchgate(&["blame", "--json", "--budget=2s"]);
    let blame = Run::of(pasted.args(&words[2..])).exits(1);
    assert_eq!(blame.moves("culprits"), ["elm 1.0.0 1.1.0"]);

    Run::of(&mut fixture.benchgate(&["accept", "--reason", "elm is slower", "--expires=30d"]))
        .exits(0);
    fixture.commit("Accept");
    let reason = measure(&fixture, "gate", &["--release"]).exits(0).verdict(WORK, "accepted");
    assert!(reason.contains("elm is slower"));
    four_nights(&fixture);
    the_finding(&fixture, 0, "accepted");

    upgrade(&fixture, "1.2.0", MILLIS);
    the_finding(&fixture, 0, "recovered");
}
