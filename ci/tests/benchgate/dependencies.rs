//! `ab --dep`, and the list of what moved.

use crate::fixture::{Fixture, Run};
use crate::registry::{WORK, write_crate};

fn moved(run: &Run) -> Vec<String> {
    run.moves("moved")
}

#[test]
fn a_direct_or_indirect_crate_moves_alone() {
    let fixture = Fixture::with_registry();
    for (version, millis) in [("1.0.0", 2), ("1.1.0", 20)] {
        fixture.publish(&format!("leaf {version}"), millis, &[]);
        fixture.publish(&format!("middle {version}"), millis, &["leaf = '1'"]);
    }
    fixture.publish("bystander 1.0.0", 0, &[]);
    fixture.depend(0, &["middle = '1.1'", "bystander = '1'"]);
    fixture.publish("bystander 1.0.1", 0, &[]);
    fixture.commit("Depend");
    let before = fixture.state();

    for name in ["middle", "leaf"] {
        let run = fixture.quick("ab", &["--dep", &format!("{name}=1.0.0,1.1")]).exits(1);
        assert_eq!(moved(&run), [format!("{name} 1.0.0 1.1.0")]);
    }
    assert_eq!(fixture.state(), before);
    let report =
        std::fs::read_to_string(fixture.root.join("target/benchgate/report.html")).unwrap();
    assert!(report.contains("leaf 1.0.0 → 1.1.0") && report.contains("with leaf=1.0.0"));

    fixture.quick("ab", &["--dep=leaf=1.0.0,7.0.0"]).exits(2).says("cannot set leaf to 7.0.0");
    fixture.quick("ab", &["--dep=lief=1,2"]).exits(2).says("does not depend on `lief`");
    fixture.quick("ab", &["--dep=leaf=one,two"]).exits(2).says("`one` is no version");
    fixture.quick("ab", &["--dep=benchgate-probe=1,2"]).exits(2).says("path dependency");
    fixture.quick("ab", &["HEAD", "HEAD", "--dep=leaf=1.0,1.1"]).exits(2).says("one revision");
}

#[test]
fn a_family_moves_together_within_and_across_major_versions() {
    let fixture = Fixture::with_registry();
    for (version, millis) in [("1.0.0", 4), ("2.0.0", 4), ("2.1.0", 30)] {
        let core = format!("bow-core = '{version}'");
        fixture.publish(&format!("bow-core {version}"), millis, &[]);
        fixture.publish(&format!("bow {version}"), 0, &[&core]);
        fixture.publish(&format!("floor {version}"), 0, &[&core]);
    }
    fixture.publish("bow-extra 2.1.0", 0, &[]);
    fixture.publish("bow 2.1.0", 0, &["bow-core = '2.1.0'", "bow-extra = '2.1.0'"]);
    fixture.depend(0, &["bow = '2'", "floor = '2'"]);

    let within = fixture.quick("ab", &["--dep=bow=2.0.0,locked"]).exits(1);
    assert!(moved(&within).contains(&"bow-core 2.0.0 2.1.0".to_owned()), "{}", within.stdout);

    let across = fixture.quick("ab", &["--dep=bow=1,2.1.0"]).exits(1);
    let expected =
        ["bow 1.0.0 2.1.0", "bow-core 1.0.0 2.1.0", "bow-extra - 2.1.0", "floor 1.0.0 2.1.0"];
    assert_eq!(moved(&across), expected);
}

#[test]
fn an_indirect_crate_crosses_a_major_version_and_three_values_make_a_matrix() {
    let fixture = Fixture::with_registry();
    for (release, millis) in [("leaf 1.0.0", 10), ("leaf 2.0.0", 40), ("leaf 3.0.0", 2)] {
        fixture.publish(release, millis, &[]);
    }
    fixture.publish("middle 0.5.0", 0, &["leaf = '1'"]);
    fixture.depend(0, &["middle = '0.5'"]);

    let run = fixture.quick("ab", &["--dep=leaf=1,2,3"]).exits(1);
    run.verdict("work [leaf=2]", "regressed");
    run.verdict("work [leaf=3]", "improved");
    assert_eq!(moved(&run), ["leaf 1.0.0 2.0.0", "leaf 1.0.0 3.0.0"]);
}

#[test]
fn a_crate_is_compared_at_a_git_revision() {
    let (fixture, upstream) = (Fixture::with_registry(), Fixture::empty());
    write_crate(&upstream.root, "leaf 1.2.0", 30, &[]);
    let commit = upstream.commit("Slow down");
    fixture.publish("leaf 1.0.0", 3, &[]);
    fixture.publish("middle 0.5.0", 0, &["leaf = '1'"]);
    fixture.depend(0, &["middle = '0.5'"]);

    let versions = format!("--dep=leaf=locked,{}#{commit}", upstream.url());
    let run = fixture.quick("ab", &[&versions]).exits(1);
    run.verdict(WORK, "regressed");
    assert_eq!(moved(&run), ["leaf 1.0.0 1.2.0"]);
    fixture.quick("ab", &["--dep=leaf=locked,git:main"]).exits(2).says("names no repository");
}

#[test]
fn a_lock_file_that_is_not_committed_serves_both_sides() {
    let fixture = Fixture::with_registry();
    fixture.write(".gitignore", "Cargo.lock\n");
    fixture.publish("leaf 1.0.0", 3, &[]);
    fixture.depend(0, &["leaf = '1'"]);
    fixture.commit("Depend");
    fixture.publish("leaf 1.1.0", 300, &[]);

    let run = fixture.quick("ab", &["HEAD"]).exits(0);
    assert!(moved(&run).is_empty() && run.stderr.contains("leaf v1.0.0"), "{}", run.stderr);
    assert!(!run.stderr.contains("Compiling leaf v1.1.0"));
}
