//! `benchgate blame`.

use crate::fixture::{Fixture, LIB, Run};
use crate::registry::write_crate;

const SIX: [&str; 6] =
    ["ash = '1'", "birch = '1'", "cedar = '1'", "elm = '1'", "fir = '1'", "oak = '1'"];

/// Two commits, between which all six crates moved, and these became slow.
fn six_crates_move(slow: &[&str], own_millis: u64) -> Fixture {
    let fixture = Fixture::with_registry();
    for (version, own_millis) in [("1.0.0", 6), ("1.1.0", own_millis)] {
        for name in SIX.map(|line| line.split(' ').next().unwrap()) {
            let is_slow = version == "1.1.0" && slow.contains(&name);
            fixture.publish(&format!("{name} {version}"), if is_slow { 30 } else { 0 }, &[]);
        }
        fixture.depend(own_millis, &SIX);
        fixture.commit("Update");
    }
    fixture
}

#[track_caller]
fn blames(fixture: &Fixture, cause: &str, culprits: &[&str]) -> Run {
    let run = fixture.quick("blame", &["HEAD~1", "HEAD"]).exits(1);
    let mut named = run.moves("culprits");
    named.sort();
    assert_eq!(named, culprits, "{}", run.stderr);
    assert_eq!([&run.json()["outcome"], &run.json()["cause"]], ["found", cause]);
    run
}

#[test]
fn one_of_six_crates_is_named_in_few_builds_and_bisect_leads_there() {
    let fixture = six_crates_move(&["elm"], 6);
    let run = blames(&fixture, "dependency", &["elm 1.0.0 1.1.0"]);
    assert_eq!(run.json()["pinning_restores"], true);
    // The ends, all crates, three halvings and the pin.
    assert!(run.stderr.matches("Building ").count() <= 7, "{}", run.stderr);

    let next = fixture.quick("bisect", &["HEAD~1", "HEAD"]).exits(1).json()["next"].clone();
    assert!(next.as_str().unwrap().starts_with("benchgate blame "));

    assert_eq!(run.json()["pins"][0], "cargo update elm@1.1.0 --precise 1.0.0");
    fixture.git(&["checkout", "HEAD~1", "Cargo.lock"]);
    let updated = fixture.quick("blame", &["HEAD~1", "--update"]).exits(1);
    assert_eq!(updated.moves("culprits"), ["elm 1.0.0 1.1.0"]);
    assert_eq!(fixture.quick("blame", &["HEAD~1"]).exits(0).json()["outcome"], "none");
}

#[test]
fn two_culprits_are_both_named() {
    blames(
        &six_crates_move(&["birch", "oak"], 6),
        "dependency",
        &["birch 1.0.0 1.1.0", "oak 1.0.0 1.1.0"],
    );
}

#[test]
fn the_projects_own_code_is_told_from_its_dependencies() {
    blames(&six_crates_move(&[], 40), "code", &[]);
    let both = blames(&six_crates_move(&["ash"], 40), "both", &["ash 1.0.0 1.1.0"]);
    assert_eq!(both.json()["pinning_restores"], false);
}

#[test]
fn crates_that_pin_each_other_are_named_together_and_a_mere_user_is_not() {
    let fixture = Fixture::with_registry();
    for (version, millis) in [("1.0.0", 0), ("1.1.0", 30)] {
        fixture.publish(&format!("macros {version}"), millis, &[]);
        fixture.publish(&format!("facade {version}"), 0, &[&format!("macros = '={version}'")]);
        fixture.publish(&format!("user {version}"), 0, &[&format!("facade = '{version}'")]);
        fixture.depend(6, &["user = '1'"]);
        fixture.commit("Update");
    }
    blames(&fixture, "dependency", &["facade 1.0.0 1.1.0", "macros 1.0.0 1.1.0"]);
}

#[test]
fn a_crate_whose_new_version_the_code_needs_is_tried_on_the_old_code() {
    let fixture = six_crates_move(&["fir"], 6);
    fixture.edit(
        "../registry/fir 1.1.0/src/lib.rs",
        "pub fn work",
        "pub fn fresh() {}\npub fn work",
    );
    fixture.edit(LIB, "fir::work();", "fir::work(); fir::fresh();");
    fixture.git(&["commit", "--all", "--amend", "--no-edit"]);
    let run = blames(&fixture, "dependency", &["fir 1.0.0 1.1.0"]);
    assert!(run.json()["pinning_restores"].is_null());
}

#[test]
fn a_git_dependency_is_named_by_its_commits() {
    let (fixture, upstream) = (Fixture::with_registry(), Fixture::empty());
    let commits = [(0, "ash 1.0.0"), (30, "ash 1.1.0")].map(|(millis, bystander)| {
        fixture.publish(bystander, 0, &[]);
        write_crate(&upstream.root, "vine 0.1.0", millis, &[]);
        let commit = upstream.commit("Change");
        fixture.depend(6, &["ash = '1'", &format!("vine = {{ git = '{}' }}", upstream.url())]);
        fixture.commit("Update");
        commit
    });
    blames(
        &fixture,
        "dependency",
        &[&format!("vine 0.1.0#{:.10} 0.1.0#{:.10}", commits[0], commits[1])],
    );
}

#[test]
fn the_code_is_not_blamed_when_it_crashes_with_the_old_versions() {
    let fixture = six_crates_move(&["fir"], 6);
    for (version, is_new) in [("1.0.0", false), ("1.1.0", true)] {
        let path = format!("../registry/fir {version}/src/lib.rs");
        fixture.edit(&path, "pub fn", &format!("pub const IS_NEW: bool = {is_new};\npub fn"));
    }
    fixture.edit(LIB, "fir::work();", "fir::work(); assert!(fir::IS_NEW);");
    fixture.git(&["commit", "--all", "--amend", "--no-edit"]);
    let blame = fixture.quick("blame", &["HEAD~1", "HEAD"]).json();
    assert!(blame["outcome"] == "inconclusive" && blame["cause"].is_null(), "{blame}");
}
