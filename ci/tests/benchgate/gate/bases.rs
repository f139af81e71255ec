//! What the work tree is compared with.

use super::{CONFIG, NAP, gate, merge, pull_request, report, sleep_for};
use crate::fixture::Run;

#[test]
fn the_main_branch_is_compared_with_the_commit_before() {
    let fixture = pull_request();
    fixture.git(&["switch", "main"]);
    let first = fixture.git(&["rev-parse", "HEAD"]);
    gate(&fixture, &[]).exits(0);
    assert!(report(&fixture, "summary.md").contains("There was no base"));
    sleep_for(&fixture, NAP, 0.06);
    fixture.commit("Slower");
    assert_eq!(gate(&fixture, &["--filter=nap"]).exits(1).json()["a"]["commit"], first);
}

#[test]
fn a_branch_whose_only_change_is_an_untracked_file_has_its_merge_base() {
    let fixture = pull_request();
    fixture.write(NAP, "[ -f slow ] && . ./slow; exec sleep 0.02");
    let base = merge(&fixture);
    sleep_for(&fixture, "slow", 0.08);
    assert_eq!(gate(&fixture, &["--filter=nap"]).exits(1).json()["a"]["commit"], base);
}

#[test]
fn a_change_that_mends_the_build_is_held_to_the_last_commit_that_built() {
    let fixture = pull_request();
    fixture.edit(CONFIG, "budget", "commands.build = 'sh build'\nbudget");
    fixture.write("build", "true");
    let sound = merge(&fixture);
    fixture.write("build", "false");
    merge(&fixture);
    fixture.write("build", "true # mended");
    assert_eq!(gate(&fixture, &[]).exits(0).json()["a"]["commit"], sound);
    sleep_for(&fixture, NAP, 0.08);
    gate(&fixture, &[]).exits(1);
}

#[test]
fn commands_that_move_to_another_folder_are_compared() {
    let fixture = pull_request();
    fixture.write("perf/nap", "exec sleep 0.08");
    fixture.git(&["mv", CONFIG, "rest", "perf"]);
    fixture.git(&["rm", NAP]);
    let mut moved = fixture.benchgate(&["gate", "--json"]);
    Run::of(moved.current_dir(fixture.root.join("perf"))).exits(1).verdict(NAP, "regressed");
}

#[test]
fn a_release_is_compared_with_the_tag_before_it() {
    let fixture = pull_request();
    fixture.git(&["tag", "v1.0.0"]);
    for (seconds, tag) in [(0.04, "v1.1.0-rc.1"), (0.06, "v1.1.0")] {
        sleep_for(&fixture, NAP, seconds);
        fixture.commit("A little slower");
        fixture.git(&["tag", tag]);
    }
    assert_eq!(gate(&fixture, &["--release"]).exits(1).json()["a"]["label"], "v1.0.0");
}

#[test]
fn a_first_release_passes_if_it_works() {
    let fixture = pull_request();
    gate(&fixture, &["--release"]).exits(0);
    assert!(report(&fixture, "summary.md").contains("There was no base"));
    fixture.write(NAP, "exit 1");
    gate(&fixture, &["--release"]).exits(3).verdict(NAP, "failed");
}

#[test]
fn a_base_that_only_the_remote_has_is_found() {
    let fixture = pull_request();
    let base = fixture.git(&["rev-parse", "HEAD"]);
    fixture.git(&["remote", "add", "origin", &fixture.url()]);
    fixture.git(&["update-ref", "refs/remotes/origin/develop", &base]);
    sleep_for(&fixture, NAP, 0.06);
    fixture.commit("Slower");
    let run = gate(&fixture, &["--base=develop", "--filter=nap"]).exits(1);
    assert_eq!(run.json()["a"]["commit"], base);
}

#[test]
fn a_shallow_clone_is_refused_rather_than_passed() {
    let fixture = pull_request();
    sleep_for(&fixture, NAP, 0.06);
    merge(&fixture);
    let clone = fixture.dir.path().join("clone");
    fixture.git(&["clone", "--depth=1", "--branch=main", &fixture.url(), clone.to_str().unwrap()]);
    for args in [&["gate"][..], &["gate", "--release"]] {
        Run::of(fixture.benchgate(args).current_dir(&clone)).exits(2).says("shallow");
    }
}

#[test]
fn ab_has_the_same_base_as_the_gate() {
    let fixture = pull_request();
    fixture.edit(CONFIG, "budget", "gate.branch = 'develop'\nbudget");
    let base = fixture.commit("Develop elsewhere");
    fixture.git(&["branch", "develop"]);
    sleep_for(&fixture, NAP, 0.06);
    fixture.commit("Slower");
    for command in ["ab", "gate"] {
        assert_eq!(fixture.quick(command, &["--filter=nap"]).exits(1).json()["a"]["commit"], base);
    }
}
