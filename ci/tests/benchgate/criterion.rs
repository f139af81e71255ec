//! Unmodified criterion benchmarks. Each version is built once, since that takes a while.

use crate::fixture::{BENCH, Fixture};

/// A commit, and a work tree that does four times the work and waits four times as long.
fn project(version: &str) -> Fixture {
    let fixture = Fixture::empty();
    let manifest = format!(
        "[package]\nname = 'fixture'\nedition = '2021'\n\n[profile.bench]\nopt-level = 0\n\n\
         [dev-dependencies.criterion]\nversion = '{version}'\ndefault-features = false\n\
         features = ['cargo_bench_support']\n\n[[bench]]\nname = 'suite'\nharness = false\n"
    );
    fixture.write("Cargo.toml", &manifest);
    fixture.write(BENCH, include_str!("../../fixture/criterion.rs"));
    fixture.commit("Start");
    fixture.write("work", "4");
    fixture.write("wait", "4");
    fixture
}

fn each_method_catches_its_slowdown(fixture: &Fixture) {
    let run = fixture.ab(&["--filter=^method/"]).exits(1);
    for name in ["method/spins", "method/threads", "method/waits"] {
        run.verdict(name, "regressed");
    }
    for name in ["method/threads", "method/waits"] {
        assert_eq!(run.row(name, "time")["sampling"], "turns");
    }
    assert!(!fixture.root.join("Cargo.lock").exists());
}

#[test]
fn the_oldest_criterion_is_measured() {
    each_method_catches_its_slowdown(&project("0.4"));
}

#[test]
fn the_newest_criterion_is_measured() {
    let fixture = project("*");
    each_method_catches_its_slowdown(&fixture);

    let shared = fixture.ab(&["--filter=spins|waits", "--method=shared-cpu"]).exits(1);
    for name in ["method/spins", "method/waits"] {
        let row = shared.row(name, "time");
        assert_eq!([&row["verdict"], &row["sampling"]], ["regressed", "shared-cpu"]);
    }

    let names = fixture.quick("ab", &["--filter=^name/"]).exits(1);
    let long = "n".repeat(120);
    for (slower, same) in
        [(format!("{long}b"), format!("{long}a")), ("a/b".into(), "A_B (.*)".into())]
    {
        names.verdict(&format!("name/{slower}"), "regressed");
        assert_ne!(names.row(&format!("name/{same}"), "time")["verdict"], "regressed");
    }

    let others = fixture.quick("ab", &["--filter=declared|memory|crashes"]).exits(3);
    assert_eq!(
        others.verdict("declared/work", "workload-changed"),
        "A declares 1 bytes and B 4 bytes"
    );
    assert!(others.verdict("declared/source", "regressed").contains("by time a unit"));
    assert_eq!(others.row("memory", "peak_memory")["verdict"], "regressed");
    assert!(others.verdict("crashes", "failed").contains("out of cheese"));
}
