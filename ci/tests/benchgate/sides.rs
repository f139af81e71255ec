//! Toolchains, profiles, features and flags as the sides of a comparison.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use crate::fixture::{BRIEF, Fixture, Run};
use crate::registry::WORK;

/// Its benchmark is slow where this condition of `cfg!` holds.
fn slow_if(condition: &str) -> Fixture {
    let fixture = Fixture::sleeping();
    fixture.edit("Cargo.toml", "[[bench]]", "[features]\nslow = []\n\n[[bench]]");
    fixture.sleep_for(&format!("if cfg!({condition}) {{ 30 }} else {{ 2 }}"));
    fixture.commit("Start");
    fixture
}

/// The real toolchain under another version, whose compiler sets `cfg(slow)`.
fn slow_toolchain(fixture: &Fixture) -> PathBuf {
    let sysroot = Run::of(Command::new("rustc").arg("--print=sysroot")).stdout;
    let (real, folder) = (PathBuf::from(sysroot.trim()), fixture.dir.path().join("toolchain"));
    let rustc = real.join("bin/rustc");
    let script = format!(
        "#!/bin/sh\ncase $1 in --version | -vV) {rustc:?} $1 | sed '1s/$/ (slow)/'; exit ;; esac\n\
         exec {rustc:?} \"$@\" --cfg=slow"
    );
    fixture.write("../toolchain/bin/rustc", &script);
    fs::set_permissions(folder.join("bin/rustc"), fs::Permissions::from_mode(0o755)).unwrap();
    std::os::unix::fs::symlink(real.join("bin/cargo"), folder.join("bin/cargo")).unwrap();
    std::os::unix::fs::symlink(real.join("lib"), folder.join("lib")).unwrap();
    folder
}

#[test]
fn features_flags_and_profiles_are_axes() {
    let fixture = slow_if(r#"any(feature = "slow", slow, debug_assertions)"#);
    for (flags, moved) in [
        (&["--feature-set", "", "--feature-set", "slow"][..], "features default slow"),
        (&["--rustflags", "", "--rustflags", "--cfg slow"], "rustflags default --cfg slow"),
        (&["--cargo-profile", "bench,dev"], "profile bench dev"),
    ] {
        assert_eq!(fixture.quick("ab", flags).exits(1).moves("moved")[0], moved);
    }
    let matrix = fixture.quick("ab", &["--cargo-profile=release,dev", "--env=N=1,2"]).exits(1);
    matrix.verdict("work [cargo-profile=dev N=2]", "regressed");
    fixture.quick("gate", &["--cargo-profile=bench,dev"]).exits(2).says("one value");
}

#[test]
fn two_toolchains_are_compared_and_blamed() {
    let fixture = slow_if("slow");
    let slow = slow_toolchain(&fixture);
    let real = fs::read_link(slow.join("lib")).unwrap().with_file_name("");
    let both = format!("--toolchain={},{}", real.display(), slow.display());
    assert!(fixture.quick("ab", &[&both]).exits(1).moves("moved")[0].ends_with("(slow)"));
    assert_eq!(fixture.quick("blame", &["HEAD", &both]).exits(1).json()["cause"], "toolchain");
    fixture
        .quick("ab", &["--toolchain=absent,other"])
        .exits(2)
        .says("rustup toolchain install absent");
}

#[test]
fn under_cargo_each_revision_gets_the_toolchain_that_it_pins() {
    let fixture = slow_if("slow");
    let slow = slow_toolchain(&fixture);
    fixture.write("rust-toolchain.toml", &format!("toolchain.path = {slow:?}"));
    fixture.commit("Pin a toolchain");
    let subcommand = fixture.dir.path().join("toolchain/cargo-subcommands");
    let script =
        format!("#!/bin/sh\nshift\nexec {:?} \"$@\"", env!("CARGO_BIN_EXE_benchgate-under-test"));
    fixture.write("../toolchain/cargo-subcommands/cargo-under-test", &script);
    let executable = fs::Permissions::from_mode(0o755);
    fs::set_permissions(subcommand.join("cargo-under-test"), executable).unwrap();

    let mut cargo = fixture.program("cargo");
    cargo.env("PATH", format!("{}:{}", subcommand.display(), std::env::var("PATH").unwrap()));
    cargo.env_remove("RUSTUP_TOOLCHAIN").args(["under-test", "blame", "HEAD~1"]).args(BRIEF);
    assert_eq!(Run::of(&mut cargo).exits(1).json()["cause"], "toolchain");
}

#[test]
fn blame_names_the_profile_among_three_crates_and_a_crate_beside_the_profile() {
    for (is_the_profile, cause, culprit) in [
        (true, "profile", "profile.debug-assertions default true"),
        (false, "dependency", "elm 1.0.0 1.1.0"),
    ] {
        let fixture = Fixture::with_registry();
        for version in ["1.0.0", "1.1.0"] {
            for name in ["ash", "elm", "oak"] {
                let is_slow = !is_the_profile && (name, version) == ("elm", "1.1.0");
                fixture.publish(&format!("{name} {version}"), if is_slow { 30 } else { 0 }, &[]);
            }
            fixture.depend(0, &["ash = '1'", "elm = '1'", "oak = '1'"]);
            let own =
                format!("if cfg!(debug_assertions) && {is_the_profile} {{ 36 }} else {{ 6 }}");
            fixture.sleep_for(&format!("{{ elm::work(); {own} }}"));
            if version == "1.1.0" {
                fixture.edit(
                    "Cargo.toml",
                    "opt-level = 0",
                    "opt-level = 0\ndebug-assertions = true",
                );
            }
            fixture.commit("Update");
        }
        let run = fixture.quick("blame", &["HEAD~1", "HEAD"]).exits(1);
        assert_eq!(run.json()["cause"], cause);
        assert_eq!(run.moves("culprits"), [culprit]);
    }
}

#[test]
fn the_history_keeps_each_description_apart_and_bisect_takes_one() {
    let fixture = slow_if("false");
    fixture.sleep_for(r#"if cfg!(feature = "slow") { 30 } else { 2 }"#);
    let culprit = fixture.commit("Slow one feature down");
    let found = fixture.quick("bisect", &["HEAD~1", "HEAD", "--feature-set=slow"]).exits(1);
    assert_eq!(found.json()["commits"][0], culprit);

    fixture.quick("run", &["--feature-set=", "--feature-set=slow"]).exits(0);
    let export = Run::of(&mut fixture.benchgate(&["history", "export", "--format=json"])).json();
    let slow = &export["runs"][1];
    assert_eq!(slow["settings"]["feature-set"], "slow");
    assert_eq!(slow["results"][0]["name"], WORK);
    assert!(slow["results"][0]["pairs"][0][1].as_f64().unwrap() > 0.03);
}
