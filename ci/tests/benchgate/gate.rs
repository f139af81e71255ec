//! `benchgate gate` and `benchgate accept`.

use std::fs;

use crate::fixture::{Fixture, Run};

const NAP: &str = "nap";
const ACCEPTED: &str = "benchgate-accepted.toml";

/// One commit on `main`, and a branch.
fn pull_request() -> Fixture {
    let fixture = Fixture::empty();
    fixture.write("benchgate.toml", "commands.benchmarks.nap = 'sh nap'");
    fixture.write("nap", "sleep 0.02");
    fixture.commit("Start");
    fixture.git(&["switch", "--create", "change"]);
    fixture
}

fn accept(fixture: &Fixture, args: &[&str]) -> Run {
    Run::of(fixture.benchgate(&["accept", "--reason", "It \"checks\"\nnow"]).args(args))
}

#[test]
fn an_accepted_regression_passes_until_it_grows_or_is_in_the_base() {
    let fixture = pull_request();
    accept(&fixture, &[]).exits(2).says("run `benchgate gate` first");
    fixture.write("nap", "sleep 0.06");
    fixture.quick("gate", &[]).exits(1).says("Measuring again");
    let report = |name| fs::read_to_string(fixture.root.join("target/benchgate").join(name));
    assert!(report("summary.md").unwrap().contains("**regressed**"));
    assert!(report("junit.xml").unwrap().contains("<failure"));

    accept(&fixture, &["other"]).exits(2).says("did not block \"other\"");
    accept(&fixture, &[]).exits(0);
    accept(&fixture, &[]).exits(2).says("no regression to accept");
    let merged = fixture.commit("Check");
    assert!(fixture.quick("gate", &[]).exits(0).verdict(NAP, "accepted").contains("\"checks\""));

    fixture.write("nap", "sleep 0.2");
    assert!(fixture.quick("gate", &[]).exits(1).verdict(NAP, "regressed").starts_with("only "));
    fixture.write("nap", "sleep 0.14");
    fixture.quick("gate", &["--base", &merged]).exits(1).verdict(NAP, "regressed");
}

#[test]
fn a_slowdown_that_does_not_come_again_does_not_block() {
    let fixture = pull_request();
    // The flag goes when the gate announces its second measurement.
    let (flag, log) = (fixture.dir.path().join("busy"), fixture.dir.path().join("log"));
    fs::write(&flag, "").unwrap();
    let script = format!("grep -q again {log:?} && rm -f {flag:?}; test -f {flag:?} && sleep 0.2");
    fixture.write("nap", &format!("{script}\ntrue"));
    let mut gate = fixture.benchgate(&["gate", "--no-priority", "--json", "--budget=2s"]);
    let run = Run::of(gate.stderr(fs::File::create(&log).unwrap())).exits(0);
    assert!(!flag.exists());
    assert_ne!(run.row(NAP, "time")["verdict"], "regressed");
}

#[test]
fn an_expired_acceptance_blocks_and_an_advisory_benchmark_does_not() {
    let fixture = pull_request();
    fixture.write("nap", "sleep 0.06");
    let entry =
        "[[accepted]]\nbenchmark = 'nap'\nsize = '900%'\nreason = 'r'\nexpires = 2020-01-31";
    fixture.write(ACCEPTED, entry);
    assert!(fixture.quick("gate", &[]).exits(1).verdict(NAP, "regressed").contains("expired"));

    fixture.edit("benchgate.toml", "commands", "gate.advisory = '^nap$'\ncommands");
    assert!(fixture.quick("gate", &[]).exits(0).verdict(NAP, "accepted").contains("advisory"));
}

#[test]
fn a_release_is_compared_with_the_tag_before_it() {
    let fixture = pull_request();
    fixture.quick("gate", &["--release"]).exits(2).says("no release tag");
    fixture.git(&["tag", "v1.0.0"]);
    for (seconds, tag) in [("0.04", "v1.1.0-rc.1"), ("0.06", "v1.1.0")] {
        fixture.write("nap", &format!("sleep {seconds}"));
        fixture.commit("A little slower");
        fixture.git(&["tag", tag]);
    }
    assert_eq!(fixture.quick("gate", &["--release"]).exits(1).json()["a"]["label"], "v1.0.0");
}

#[test]
fn a_damaged_list_is_named_and_left_as_it_is() {
    let fixture = pull_request();
    fixture.write(ACCEPTED, "# ours\n[[accepted]]\nsize = 40\n");
    fixture.quick("gate", &[]).exits(2).says(ACCEPTED).says("line 3");
    accept(&fixture, &[NAP, "--size=5%"]).exits(2).says(ACCEPTED);
    assert!(fs::read_to_string(fixture.root.join(ACCEPTED)).unwrap().ends_with("size = 40\n"));
}
