//! A change cannot loosen the terms that it is held to.

use super::{CONFIG, NAP, gate, pull_request, report, sleep_for};

/// Edits `benchgate.toml` in a change that is slower, and looks for this in the summary.
#[track_caller]
fn is_overruled(from: &str, to: &str, note: &str) {
    let fixture = pull_request();
    sleep_for(&fixture, NAP, 0.06);
    fixture.edit(CONFIG, from, to);
    fixture.commit("Slower");
    gate(&fixture, &[]).exits(1).verdict(NAP, "regressed");
    let summary = report(&fixture, "summary.md");
    assert!(summary.contains(note), "{summary}");
}

#[test]
fn a_higher_threshold_is_overruled() {
    is_overruled("30%", "900%", "raises threshold from 30% to 900%");
}

#[test]
fn a_rule_is_overruled() {
    is_overruled(
        "budget",
        "benchmark = [{ match = 'nap', time = '900%' }]\nbudget",
        "rules for nap",
    );
}

#[test]
fn a_filter_is_overruled() {
    is_overruled("budget", "filter = 'rest'\nbudget", "sets filter");
}

#[test]
fn an_advisory_pattern_is_overruled() {
    is_overruled("budget", "gate.advisory = 'nap'\nbudget", "sets gate.advisory");
}

#[test]
fn another_branch_is_overruled() {
    is_overruled("budget", "gate.branch = 'change'\nbudget", "sets gate.branch");
}

#[test]
fn a_deleted_command_still_runs() {
    is_overruled("commands.benchmarks.nap = 'sh nap'", "", "deletes the command nap");
}

#[test]
fn a_change_that_only_loosens_passes() {
    let fixture = pull_request();
    fixture.edit(CONFIG, "'30%'", "'50%'\nfilter = 'rest'\ngate.ceiling = '80%'");
    let run = gate(&fixture, &[]).exits(0);
    assert_eq!(run.row(NAP, "time")["threshold"], 0.3);
    assert!(report(&fixture, "summary.md").contains("raises gate.ceiling from 10% to 80%"));
}
