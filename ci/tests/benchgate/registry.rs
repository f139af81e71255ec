//! A project whose dependencies come from a folder that stands in for crates.io.

use std::fs;
use std::path::Path;

use crate::fixture::{BENCH, Fixture, LIB};

/// The name of its one benchmark.
pub const WORK: &str = "work";

/// Each crate's `work` sleeps for its own milliseconds, then calls that of its dependencies.
fn library(millis: u64, dependencies: &[&str]) -> String {
    let names = dependencies.iter().filter_map(|line| line.split(' ').next());
    let calls: String = names.map(|name| format!("{}::work();", name.replace('-', "_"))).collect();
    format!(
        "pub fn work() {{ std::thread::sleep(std::time::Duration::from_millis({millis})); {calls} }}\n"
    )
}

/// `release` is a name and a version, and `dependencies` are lines of a manifest.
pub fn write_crate(dir: &Path, release: &str, millis: u64, dependencies: &[&str]) {
    let (name, version) = release.split_once(' ').unwrap();
    let manifest = format!(
        "[package]\nname = {name:?}\nversion = {version:?}\nedition = '2021'\n[dependencies]\n{}\n",
        dependencies.join("\n")
    );
    fs::create_dir_all(dir.join("src")).unwrap();
    fs::write(dir.join("Cargo.toml"), manifest).unwrap();
    fs::write(dir.join(LIB), library(millis, dependencies)).unwrap();
}

impl Fixture {
    pub fn with_registry() -> Self {
        let fixture = Self::new();
        let folder = fixture.dir.path().join("registry");
        let config =
            format!("source.crates-io.replace-with = 'here'\nsource.here.directory = {folder:?}\n");
        fixture.write(".cargo/config.toml", &config);
        let bench = format!(
            "fn main() {{
                let mut suite = benchgate_probe::Suite::new();
                suite.add({WORK:?}, |bencher| bencher.iter(fixture::work));
                suite.run();
            }}"
        );
        fixture.write(BENCH, &bench);
        fixture.edit("Cargo.toml", "[[bench]]", "[profile.bench]\nopt-level = 0\n\n[[bench]]");
        fixture
    }

    /// With no dependencies, and a benchmark that sleeps for 2 ms.
    pub fn sleeping() -> Self {
        let fixture = Self::with_registry();
        fs::remove_dir_all(fixture.root.join(".cargo")).unwrap();
        fixture.sleep_for("2");
        fixture
    }

    /// Makes the project's `work` sleep for the milliseconds of this expression.
    pub fn sleep_for(&self, millis: &str) {
        let nap = format!("std::thread::sleep(std::time::Duration::from_millis({millis}))");
        self.write(LIB, &format!("#![allow(unexpected_cfgs)]\npub fn work() {{ {nap} }}\n"));
    }

    pub fn publish(&self, release: &str, millis: u64, dependencies: &[&str]) {
        let dir = self.dir.path().join("registry").join(release);
        write_crate(&dir, release, millis, dependencies);
        fs::write(dir.join(".cargo-checksum.json"), r#"{"files": {}}"#).unwrap();
    }

    /// Sets the project's own time and dependencies, and locks their newest versions.
    pub fn depend(&self, millis: u64, dependencies: &[&str]) {
        let manifest = fs::read_to_string(self.root.join("Cargo.toml")).unwrap();
        let head = manifest.split("\n[dependencies]").next().unwrap();
        self.write("Cargo.toml", &format!("{head}\n[dependencies]\n{}\n", dependencies.join("\n")));
        self.write(LIB, &library(millis, dependencies));
        self.cargo(&["update"]);
    }
}
