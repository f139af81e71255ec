//! An acceptance allows the slowdown that was accepted, and no more.

use super::{ACCEPTED, CONFIG, NAP, accept, gate, merge, pull_request, read, report, sleep_for};
use crate::fixture::Fixture;

#[test]
fn an_accepted_regression_passes_until_it_grows_or_is_in_the_base() {
    let fixture = pull_request();
    accept(&fixture, &[]).exits(2).says("run `benchgate gate` first");
    sleep_for(&fixture, NAP, 0.06);
    gate(&fixture, &[]).exits(1).says("benchgate accept");
    assert!(report(&fixture, "summary.md").contains("**regressed**"));
    assert!(report(&fixture, "junit.xml").contains("<failure"));

    accept(&fixture, &["other"]).exits(2).says("did not block \"other\"");
    accept(&fixture, &[]).exits(0);
    accept(&fixture, &[]).exits(2).says("no regression to accept");
    let merged = fixture.commit("Check");
    assert!(gate(&fixture, &[]).exits(0).verdict(NAP, "accepted").contains("\"checks\""));

    sleep_for(&fixture, NAP, 0.2);
    assert!(gate(&fixture, &[]).exits(1).verdict(NAP, "regressed").starts_with("only "));
    sleep_for(&fixture, NAP, 0.14);
    gate(&fixture, &["--base", &merged]).exits(1).verdict(NAP, "regressed");
}

#[test]
fn the_size_is_measured_closely_before_it_is_accepted() {
    let fixture = pull_request();
    // Slowest while the gate looks, so that its estimate is far too high.
    let flag = fixture.dir.path().join("settled");
    fixture.write(NAP, &format!("[ -f {flag:?} ] && exec sleep 0.06; exec sleep 0.12"));
    gate(&fixture, &["--filter=nap"]).exits(1);
    std::fs::write(&flag, "").unwrap();
    accept(&fixture, &[]).exits(0).says("Measuring closely");
    gate(&fixture, &["--filter=nap"]).exits(0).verdict(NAP, "accepted");
    sleep_for(&fixture, NAP, 0.12);
    gate(&fixture, &["--filter=nap"]).exits(1);
}

#[test]
fn a_spent_acceptance_stays_spent_however_it_is_edited() {
    let fixture = pull_request();
    accept(&fixture, &[NAP, "--size=350%"]).exits(0);
    merge(&fixture);
    sleep_for(&fixture, NAP, 0.06);
    fixture.edit(ACCEPTED, "350%", "340%");
    gate(&fixture, &["--filter=nap"]).exits(1).verdict(NAP, "regressed");
    assert!(report(&fixture, "summary.md").contains("was edited after it was merged"));
}

#[test]
fn an_expired_acceptance_blocks_and_an_advisory_benchmark_does_not() {
    let fixture = pull_request();
    sleep_for(&fixture, NAP, 0.06);
    let entry =
        "[[accepted]]\nbenchmark = 'nap'\nsize = '900%'\nreason = 'r'\nexpires = 2020-01-31";
    fixture.write(ACCEPTED, entry);
    assert!(gate(&fixture, &[]).exits(1).verdict(NAP, "regressed").contains("expired"));

    fixture.edit(CONFIG, "budget", "gate.advisory = '^nap$'\nbudget");
    merge(&fixture);
    sleep_for(&fixture, NAP, 0.18);
    assert!(gate(&fixture, &[]).exits(0).verdict(NAP, "accepted").contains("advisory"));
}

#[test]
fn a_damaged_list_is_named_and_left_as_it_is() {
    let fixture = pull_request();
    fixture.write(ACCEPTED, "# ours\n[[accepted]]\nsize = 40\n");
    gate(&fixture, &[]).exits(2).says(ACCEPTED).says("line 3");
    accept(&fixture, &[NAP, "--size=5%"]).exits(2).says(ACCEPTED);
    assert!(read(&fixture, ACCEPTED).ends_with("size = 40\n"));
}

#[test]
fn the_files_of_version_one_keep_their_meaning() {
    let fixture = Fixture::empty();
    fixture.write(CONFIG, include_str!("../../../fixture/version-1/benchgate.toml"));
    sleep_for(&fixture, NAP, 0.02);
    fixture.commit("Start");
    fixture.git(&["switch", "--create", "change"]);
    sleep_for(&fixture, NAP, 0.06);
    gate(&fixture, &[]).exits(1);
    let list = include_str!("../../../fixture/version-1/benchgate-accepted.toml");
    fixture.write(ACCEPTED, list);
    assert!(gate(&fixture, &[]).exits(0).verdict(NAP, "accepted").contains("It validates"));
    accept(&fixture, &["gone", "--change=removed"]).exits(0);
    assert!(read(&fixture, ACCEPTED).starts_with(list));
}
