//! Each side runs its own code, built the way its owner would build it.

use std::fs;

use crate::fixture::{APPLY, BENCH, Fixture, LIB, QUICK, Run};

/// Adds a benchmark that leaves a file named by `expression` in a folder.
fn add_witness(fixture: &Fixture, expression: &str) {
    let folder = fixture.dir.path().join("witness");
    let body = format!(
        "std::fs::create_dir_all({folder:?}).unwrap();
         std::fs::write(std::path::Path::new({folder:?}).join({expression}), \"\").unwrap();
         bencher.iter(|| fixture::table(1000))"
    );
    fixture.add_benchmark("witness", &body);
}

/// What the witnesses have left since the last call.
fn testimony(fixture: &Fixture) -> Vec<String> {
    let folder = fixture.dir.path().join("witness");
    let entries = fs::read_dir(&folder).unwrap();
    let mut names: Vec<_> =
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    fs::remove_dir_all(folder).unwrap();
    names.sort();
    names
}

#[test]
fn each_side_runs_its_own_code_in_its_own_tree() {
    let fixture = Fixture::new();
    add_witness(
        &fixture,
        r#"format!("{} {}", fixture::CODE, std::fs::read_to_string("data").unwrap())"#,
    );
    fixture.edit(LIB, "pub type Row", "pub const CODE: u8 = 0;\npub type Row");
    // Edits of equal length, made within a second: nothing but content tells them apart.
    let commits = [1, 2, 3].map(|n| {
        fixture.edit(LIB, &format!("u8 = {}", n - 1), &format!("u8 = {n}"));
        fixture.write("data", &n.to_string());
        fixture.commit("Count")
    });
    for (a, b, expected) in [(2, 0, ["1 1", "3 3"]), (1, 2, ["2 2", "3 3"])] {
        fixture.ab(&[&commits[a], &commits[b], "--filter=witness"]).exits(0);
        assert_eq!(testimony(&fixture), expected);
    }
}

#[test]
fn unchanged_crates_are_compiled_once() {
    let fixture = Fixture::new();
    fixture.make_join_quadratic();
    let run = fixture.ab(&[]).exits(1);
    let compilations = |name| run.stderr.matches(&format!("Compiling {name} ")).count();
    assert_eq!(["benchgate-probe", "fixture"].map(compilations), [1, 2]);
}

#[test]
fn alignment_is_added_to_the_users_own_flags() {
    let fixture = Fixture::new();
    let script = r#"fn main() {
        let flags = std::env::var("CARGO_ENCODED_RUSTFLAGS").unwrap().replace('\x1f', " ");
        println!("cargo::rustc-env=FLAGS={flags}");
    }"#;
    fixture.write("build.rs", script);
    fixture.write(".cargo/config.toml", "build.rustflags = ['--cfg=configured']");
    add_witness(&fixture, r#"env!("FLAGS")"#);
    fixture.commit("Add flags");
    let aligned = |own| [format!("{own} -C llvm-args=-align-all-functions=6")];

    let run = fixture.ab(&["--filter=witness"]).exits(0);
    assert_eq!(testimony(&fixture), aligned("--cfg=configured"));
    assert_eq!(run.json()["method"]["added_rustflags"][0], "-C");

    let mut command = fixture.command(&QUICK);
    Run::of(command.arg("--filter=witness").env("RUSTFLAGS", "--cfg=set")).exits(0);
    assert_eq!(testimony(&fixture), aligned("--cfg=set"));

    fixture.ab(&["--filter=witness", "--no-align"]).exits(0);
    assert_eq!(testimony(&fixture), ["--cfg=configured"]);
}

#[test]
fn other_code_moves_a_hot_loop_only_by_whole_cache_lines() {
    let fixture = Fixture::new();
    fixture.write(LIB, include_str!("../../fixture/hot_loop.rs"));
    fixture.write(BENCH, "fn main() { let mut suite = benchgate_probe::Suite::new(); fixture::begin(); suite.run(); }");
    add_witness(&fixture, "(fixture::count as *const () as usize % 64).to_string()");
    fixture.edit(BENCH, "table(1000)", "keys()");
    fixture.commit("Add a hot loop");
    let offsets = |flags: &[&str]| {
        for code in ["black_box(1_u64);", "black_box(2_u64); black_box(3_u64);"] {
            fixture.edit(
                LIB,
                "begin() {",
                &format!("begin() {{ {{ use std::hint::black_box; {code} }}"),
            );
            fixture.quick("ab", flags).exits(0);
        }
        testimony(&fixture)
    };
    assert_eq!(offsets(&[]), ["0"]);
    assert!(offsets(&["--no-align"]).len() > 1);
}

#[test]
fn a_workspace_in_a_subfolder_has_all_its_bench_targets_found() {
    let fixture = Fixture::new();
    let source = fs::read_to_string(fixture.root.join(BENCH)).unwrap();
    fixture.write("benches/twin.rs", &source);
    fixture.write("benches/plain.rs", "fn main() { panic!(\"must not be run\") }");
    let targets = "[[bench]]\nname = \"twin\"\nharness = false\n\n\
        [[bench]]\nname = \"plain\"\nharness = false\n\n[[bench]]";
    fixture.edit("Cargo.toml", "[[bench]]", targets);
    fixture.write("rust/Cargo.toml", "[workspace]\nmembers = [\"member\"]\n");
    fs::create_dir(fixture.root.join("rust/member")).unwrap();
    for path in ["Cargo.toml", "src", "benches"] {
        let moved = fixture.root.join("rust/member").join(path);
        fs::rename(fixture.root.join(path), moved).unwrap();
    }
    fixture.commit("Move into a workspace");

    let folder = fixture.root.join("rust/member");
    let run = Run::of(fixture.command(&QUICK).current_dir(folder)).exits(0);
    for target in ["suite", "twin"] {
        assert!(run.row(&format!("fixture/{target}/{APPLY}"), "time")["ratio"].is_number());
    }
    assert!(run.verdict("fixture/plain", "skipped").contains("benchgate-probe"));
}

#[test]
fn a_project_without_a_known_harness_is_told_so() {
    let fixture = Fixture::new();
    fixture.write(BENCH, "fn main() {}");
    fixture.commit("Drop the probe");
    let run = fixture.ab(&[]).exits(3);
    run.says("no bench target that uses criterion, divan, libtest or benchgate-probe");
}

#[test]
fn two_comparisons_at_once_do_not_mix_their_builds() {
    let fixture = Fixture::new();
    fixture.make_join_quadratic();
    fixture.commit("Slow down");
    std::thread::scope(|scope| {
        scope.spawn(|| fixture.ab(&["HEAD~1", "HEAD"]).verdict(APPLY, "regressed"));
        fixture.ab(&["HEAD", "HEAD~1"]).verdict(APPLY, "improved");
    });
}
