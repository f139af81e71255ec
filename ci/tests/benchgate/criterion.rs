//! Unmodified criterion benchmarks. Each version is built once, since that takes a while.

use crate::fixture::{BENCH, Fixture};

/// A commit, and a work tree that does four times the work and waits four times as long.
fn project(version: &str) -> Fixture {
    let fixture = Fixture::empty();
    let manifest = format!(
        "[package]\nname = 'fixture'\nedition = '2021'\n\n[profile.bench]\nopt-level = 0\n\n\
         [dev-dependencies.criterion]\nversion = '{version}'\ndefault-features = false\n\
         features = ['cargo_bench_support', 'async']\n\n[[bench]]\nname = 'suite'\nharness = false\n"
    );
    fixture.write("Cargo.toml", &manifest);
    fixture.write(BENCH, include_str!("../../fixture/criterion.rs"));
    fixture.commit("Start");
    fixture.write("work", "4");
    fixture.write("wait", "4");
    fixture
}

fn each_way_to_iterate_runs_in_lock_step(fixture: &Fixture) {
    let run = fixture.ab(&["--filter=^method/"]).exits(1);
    for name in ["spins", "threads", "waits", "batched", "custom", "async", "set up once"] {
        let row = run.row(&format!("method/{name}"), "time");
        assert_eq!([&row["verdict"], &row["sampling"]], ["regressed", "lock-step"], "{row}");
    }
    assert_ne!(run.row("method/slower input", "time")["verdict"], "regressed");
    assert!(!fixture.root.join("Cargo.lock").exists());
}

#[test]
fn the_oldest_criterion_is_measured() {
    each_way_to_iterate_runs_in_lock_step(&project("0.3"));
}

#[test]
fn the_newest_criterion_is_measured() {
    let fixture = project("*");
    each_way_to_iterate_runs_in_lock_step(&fixture);

    let turns = fixture.ab(&["--filter=threads", "--method=turns"]).exits(1);
    assert_eq!(turns.row("method/threads", "time")["sampling"], "turns");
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

    let others = fixture.quick("ab", &["--filter=declared|memory|crashes|second"]).exits(3);
    assert_eq!(
        others.verdict("declared/work", "workload-changed"),
        "A declares 1 bytes and B 4 bytes"
    );
    assert!(others.verdict("declared/source", "regressed").contains("by time a unit"));
    assert_eq!(others.row("declared/source", "time")["work"]["unit"], "bytes");
    assert_eq!(others.row("memory", "peak_memory")["verdict"], "regressed");
    others.verdict("second", "regressed");
    assert!(others.verdict("crashes", "failed").contains("out of cheese"));
}
