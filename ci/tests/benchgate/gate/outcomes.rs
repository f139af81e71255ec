//! A gate passes only what it has shown to be fine.

use super::{NAP, gate, merge, pull_request, report, sleep_for};
use crate::fixture::Fixture;

/// Makes `nap` count its runs in `$n`, and then do this.
fn on_each_run(fixture: &Fixture, script: &str) {
    let count = "n=0; [ -f runs ] && read n < runs; echo $((n + 1)) > runs";
    fixture.write(NAP, &format!("{count}\n{script}"));
}

#[test]
fn a_pass_says_what_it_ruled_out() {
    let fixture = pull_request();
    fixture.write(NAP, "exec sleep 0.02 # as before");
    let result = gate(&fixture, &[]).exits(0).json();
    assert!(result["decision"]["ruled_out_above"].as_f64().unwrap() <= 1.3);
    assert_eq!(result["method"]["raised_priority"], false);
    let summary = report(&fixture, "summary.md");
    assert!(summary.contains("No gated benchmark is slower by more than"));
    assert!(summary.contains("calls, so a slow call rarer than"));
}

#[test]
fn an_erratic_slowdown_blocks_with_its_real_interval() {
    let fixture = pull_request();
    sleep_for(&fixture, NAP, 0.15);
    merge(&fixture);
    on_each_run(&fixture, "set -- 0.15 0.17 0.3 0.6; shift $((n % 4)); exec sleep $1");
    let run = gate(&fixture, &["--filter=nap", "--threshold=2%"]).exits_with_one_of(&[1, 4]);
    let row = run.row(NAP, "time");
    assert!(row["low"].as_f64().unwrap() > 1.05 && row["ratio"].as_f64().unwrap() > 1.5, "{row}");
}

#[test]
fn a_slowdown_is_not_erased_by_later_noise() {
    let fixture = pull_request();
    // Steadily slower in its first runs, and then all over the place.
    let later = "set -- 0 0 0.2 0; shift $((n % 4)); exec sleep $1";
    on_each_run(&fixture, &format!("[ $n -lt 10 ] && exec sleep 0.06\n{later}"));
    gate(&fixture, &["--filter=nap"]).exits_with_one_of(&[1, 4]);
}

#[test]
fn what_cannot_be_ruled_out_gets_more_time_and_then_exits_with_4() {
    let fixture = pull_request();
    // The same mean as before.
    on_each_run(&fixture, "set -- 0 0 0 0.08; shift $((n % 4)); exec sleep $1");
    let run = gate(&fixture, &["--filter=nap", "--threshold=2%", "--budget=1ms"]).exits(4);
    assert!(run.verdict(NAP, "inconclusive").contains("more than +10.0% is not ruled out"));
    assert!(run.row(NAP, "time")["samples"].as_array().unwrap().len() > 16);
    assert!(report(&fixture, "junit.xml").contains("<failure"));
    assert!(report(&fixture, "report.html").contains("data-outcome=\"inconclusive\""));

    let saved = "target/benchgate/result.json";
    gate(&fixture, &["--merge", saved, "--ceiling=900%"]).exits(0);
    gate(&fixture, &["--merge", saved, "--ceiling=900%", "--strict"]).exits(4);
}

#[test]
fn one_crash_blocks() {
    let fixture = pull_request();
    let flag = fixture.dir.path().join("crashed");
    let once = format!("[ $n = 3 ] && mkdir {flag:?} && kill -s SEGV $$");
    on_each_run(&fixture, &format!("{once}\nexec sleep 0.02"));
    assert!(gate(&fixture, &["--filter=nap"]).exits(3).verdict(NAP, "failed").starts_with("B "));
}

#[test]
fn a_gate_that_ends_in_an_error_leaves_no_older_report() {
    let fixture = pull_request();
    sleep_for(&fixture, NAP, 0.01);
    for mistake in ["--base=nowhere", "--budget=nowhere"] {
        gate(&fixture, &[]).exits(0);
        gate(&fixture, &[mistake]).exits(2);
        for name in ["summary.md", "junit.xml", "report.html", "result.json"] {
            let text = report(&fixture, name);
            assert!(text.contains("nowhere") && !text.contains("No regression"), "{name}");
        }
    }
}
