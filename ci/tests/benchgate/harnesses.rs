//! Unmodified divan and libtest benchmarks.

use crate::fixture::{BENCH, Fixture, LIB, Run};

const MANIFEST: &str =
    "[package]\nname = 'fixture'\nedition = '2021'\n\n[profile.bench]\nopt-level = 0\n\n";

#[test]
fn divan_runs_in_lock_step() {
    let fixture = Fixture::empty();
    let bench = "[dev-dependencies]\ndivan = '0.1'\n\n[[bench]]\nname = 'suite'\nharness = false\n";
    fixture.write("Cargo.toml", &format!("{MANIFEST}{bench}"));
    fixture.write(BENCH, include_str!("../../fixture/divan.rs"));
    fixture.commit("Start");
    fixture.write("wait", "6");

    let run = fixture.ab(&[]).exits(1);
    for name in ["suite::sizes::2", "suite::inner::threads::t=1", "suite::inner::threads::t=2"] {
        run.verdict(name, "regressed");
        assert_eq!(run.row(name, "time")["sampling"], "lock-step");
    }
    for name in ["suite::sizes::1", "suite::inner::slower_input"] {
        assert_ne!(run.row(name, "time")["verdict"], "regressed");
    }
    assert_eq!(run.verdict("suite::inner::idle", "skipped"), "it times nothing");
    assert!(!run.stdout.contains("ignored"));
}

#[test]
fn libtest_runs_on_stable_rust_in_a_bench_target_and_in_a_library() {
    let fixture = Fixture::empty();
    fixture.write("Cargo.toml", MANIFEST);
    let library = "#![cfg_attr(test, feature(test))]
        pub fn nap() { std::thread::sleep(std::time::Duration::from_millis(2)) }
        #[cfg(test)]
        mod tests {
            extern crate test;
            #[test] fn fails() { panic!() }
            #[bench] fn inside(b: &mut test::Bencher) { b.iter(super::nap) }
        }";
    fixture.write(LIB, library);
    let bench = "#![feature(test)]
        extern crate test;
        #[bench] fn outside(b: &mut test::Bencher) { b.bytes = 1; b.iter(|| test::black_box(fixture::nap())) }
        #[bench] #[ignore] fn ignored(_: &mut test::Bencher) { panic!() }";
    fixture.write(BENCH, bench);
    fixture.write("benches/rotten.rs", "#![feature(test)] use fixture::long_gone;");
    fixture.commit("Start");
    fixture.edit(LIB, "millis(2)", "millis(12)");

    let run = fixture.ab(&[]).exits(1);
    run.verdict("outside", "regressed");
    run.verdict("tests::inside", "regressed");
    assert_eq!(run.verdict("fixture/rotten", "skipped"), "it does not compile");
    let listed = Run::of(&mut fixture.command(&["--list"])).exits(0);
    assert_eq!(listed.stdout, "tests::inside\noutside\n");

    fixture.edit(LIB, "pub fn nap()", "pub fn nap(");
    fixture.ab(&[]).exits(3).says("cannot build work tree");
}
