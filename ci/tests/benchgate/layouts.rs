//! Projects as people really lay them out.

use crate::fixture::{APPLY, BENCH, BRIEF, Fixture, Run};
use crate::registry::{WORK, write_crate};

#[test]
fn a_submodule_is_built_at_each_revisions_own_commit() {
    let (fixture, upstream) = (Fixture::with_registry(), Fixture::empty());
    write_crate(&upstream.root, "part 1.0.0", 5, &[]);
    upstream.commit("Start");
    fixture.git(&[
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "add",
        &upstream.url(),
        "the part",
    ]);
    fixture.depend(0, &["part = { path = 'the part' }"]);
    fixture.commit("Add a submodule");

    fixture.edit("the part/src/lib.rs", "(5)", "(30)");
    fixture.quick("ab", &["HEAD"]).exits(1).verdict(WORK, "regressed");

    fixture.git(&["-C", "the part", "commit", "--all", "--message=Slow down"]);
    fixture.commit("Move the submodule");
    fixture.git(&["rm", "the part"]);
    fixture.quick("ab", &["HEAD", "HEAD~1"]).exits(0).verdict(WORK, "improved");
}

#[test]
fn a_project_in_a_subfolder_reaches_a_path_outside_the_repository() {
    let fixture = Fixture::with_registry();
    write_crate(
        &fixture.dir.path().join("next door"),
        "neighbour 1.0.0",
        5,
        &["far = { path = '../far' }"],
    );
    write_crate(&fixture.dir.path().join("far"), "far 1.0.0", 0, &[]);
    fixture.depend(0, &["neighbour = { path = '../next door' }"]);
    fixture.edit("Cargo.toml", "../next door", "../../next door");
    std::fs::create_dir(fixture.root.join("rust")).unwrap();
    for path in ["Cargo.toml", "Cargo.lock", "src", "benches"] {
        std::fs::rename(fixture.root.join(path), fixture.root.join("rust").join(path)).unwrap();
    }
    fixture.commit("Move into a subfolder");
    fixture.edit("rust/src/lib.rs", "(0)", "(30)");
    let before = fixture.state();
    fixture.quick("ab", &[]).exits(1);
    assert_eq!(fixture.state(), before);

    fixture.write("other/Cargo.toml", "");
    fixture.git(&["add", "other"]);
    fixture.quick("ab", &[]).exits(2).says("--manifest-path");
    fixture.quick("ab", &["--manifest-path=rust/Cargo.toml"]).exits(1);
}

#[test]
fn paths_that_are_compiled_in_lead_to_each_sides_own_files() {
    let fixture = Fixture::new();
    fixture.write("millis", "5");
    let nap = "std::thread::sleep(std::time::Duration::from_millis";
    fixture.write("src/main.rs", &format!("fn main() {{ {nap}(10)) }}"));
    fixture.add_benchmark(
        "own data",
        &format!(
            r#"let path = std::path::PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("millis");
               let millis = std::fs::read_to_string(path).unwrap().parse().unwrap();
               bencher.iter(|| {nap}(millis)))"#
        ),
    );
    let run_it = r#"bencher.iter(|| std::process::Command::new(env!("CARGO_BIN_EXE_fixture")).status().unwrap())"#;
    fixture.add_benchmark("own program", run_it);
    fixture.commit("Add benchmarks");
    fixture.write("millis", "30");
    fixture.edit("src/main.rs", "(10)", "(60)");

    let run = fixture.quick("ab", &["--filter=^own"]).exits(1);
    run.verdict("own data", "regressed");
    run.verdict("own program", "regressed");
}

#[test]
fn cargos_flags_choose_packages_targets_and_features() {
    let fixture = Fixture::new();
    let source = std::fs::read_to_string(fixture.root.join(BENCH)).unwrap();
    fixture.write("benches/gated.rs", &source.replace(APPLY, "gated"));
    fixture.write("benches/nightly.rs", "#![feature(test)]\ncompile_error!(\"broken\");");
    let targets = "[features]\nfull = ['extra']\nextra = []\n\n\
        [[bench]]\nname = 'gated'\nharness = false\nrequired-features = ['extra']\n\n[[bench]]";
    fixture.edit("Cargo.toml", "[[bench]]", targets);
    fixture.commit("Add targets");

    let plain = fixture.quick("ab", &[]).exits(0);
    assert_eq!(plain.verdict("fixture/gated", "skipped"), "it needs --features extra");
    assert_eq!(plain.verdict("fixture/nightly", "skipped"), "it does not compile");

    let chosen =
        fixture.quick("ab", &["-p", "fixture", "--bench=gated", "--features=full"]).exits(0);
    assert!(chosen.json()["results"].as_array().unwrap().iter().all(|row| row["name"] == "gated"));
    Run::of(fixture.command(&BRIEF).arg("--package=absent"))
        .exits(2)
        .says("no bench target matches");
}
