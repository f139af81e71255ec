//! A throwaway repository, and the `benchgate` command run in it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

pub const LIB: &str = "src/lib.rs";
pub const BENCH: &str = "benches/suite.rs";
pub const APPLY: &str = "groupby_apply_nlargest";
const JOIN: &str = "joined.extend(function(group));";

pub struct Fixture {
    /// Holds the repository, the cache, and whatever a test keeps outside both.
    pub dir: TempDir,
    pub root: PathBuf,
}

impl Fixture {
    /// A repository with no commit.
    pub fn empty() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let root = dir.path().join("my project");
        fs::create_dir(&root).unwrap();
        let fixture = Self { dir, root };
        fixture.git(&["init", "--initial-branch=main"]);
        fixture
    }

    /// One commit of a Cargo project on `main`. Not even `target` is ignored.
    pub fn new() -> Self {
        let fixture = Self::empty();
        let probe = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("harness/probe");
        let manifest = format!(
            "[package]\nname = \"fixture\"\nversion = \"0.1.0\"\nedition = \"2024\"\n\n\
             [dev-dependencies]\nbenchgate-probe = {{ path = {probe:?} }}\n\n\
             [[bench]]\nname = \"suite\"\nharness = false\n"
        );
        fixture.write("Cargo.toml", &manifest);
        fixture.write(LIB, include_str!("../../fixture/lib.rs"));
        fixture.write(BENCH, include_str!("../../fixture/bench.rs"));
        fixture.commit("Start");
        fixture
    }

    pub fn write(&self, path: &str, text: &str) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn edit(&self, path: &str, from: &str, to: &str) {
        let text = fs::read_to_string(self.root.join(path)).unwrap();
        assert!(text.contains(from), "{path} lacks {from}");
        self.write(path, &text.replace(from, to));
    }

    /// Adds a benchmark whose body is `body`, with `bencher` in scope.
    pub fn add_benchmark(&self, name: &str, body: &str) {
        let added = format!("suite.add({name:?}, |bencher| {{ {body} }});\n    suite.run();");
        self.edit(BENCH, "suite.run();", &added);
    }

    /// Copies everything joined so far for each group, as a careless `concat` does.
    pub fn make_join_quadratic(&self) {
        self.edit(LIB, JOIN, "joined = [joined, function(group)].concat();");
    }

    pub fn git(&self, args: &[&str]) -> String {
        let output = isolated("git", &self.root)
            .args(["-c", "user.name=Test", "-c", "user.email=test@example.invalid"])
            .args(args)
            .output()
            .unwrap();
        assert!(output.status.success(), "git {args:?}: {output:?}");
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    pub fn cargo(&self, args: &[&str]) {
        Run::of(isolated("cargo", &self.root).args(args)).exits(0);
    }

    pub fn url(&self) -> String {
        format!("file://{}", self.root.display()).replace(' ', "%20")
    }

    pub fn commit(&self, message: &str) -> String {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--message", message]);
        self.git(&["rev-parse", "HEAD"])
    }

    pub fn benchgate(&self, args: &[&str]) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_benchgate-under-test"));
        command.args(args);
        command
    }

    /// A program that may start Benchgate.
    pub fn program(&self, name: &str) -> Command {
        let mut command = isolated(name, &self.root);
        command.env("XDG_CACHE_HOME", self.dir.path().join("the cache"));
        command
    }

    /// `benchgate ab`.
    pub fn command(&self, args: &[&str]) -> Command {
        self.benchgate(&[&["ab"], args].concat())
    }

    /// Runs with `--json`, and a threshold that noise does not reach.
    pub fn ab(&self, args: &[&str]) -> Run {
        Run::of(self.command(args).args(QUICK))
    }

    /// Like [`ab`](Self::ab), for any command, and for benchmarks that only sleep.
    pub fn quick(&self, command: &str, args: &[&str]) -> Run {
        Run::of(self.benchgate(&[command]).args(args).args(BRIEF))
    }

    /// All that a comparison must leave alone.
    pub fn state(&self) -> (String, String, Vec<u8>) {
        let status = ["--no-optional-locks", "status", "--porcelain", "-uall"];
        let diff = self.git(&["--no-optional-locks", "diff-index", "--patch", "HEAD"]);
        let index = fs::read(self.root.join(".git/index")).unwrap();
        (self.git(&status), diff, index)
    }
}

pub const QUICK: [&str; 3] = ["--json", "--threshold=30%", "--budget=4s"];

pub const BRIEF: [&str; 3] = ["--json", "--threshold=30%", "--budget=1500ms"];

/// A command that the settings of whoever runs the tests do not reach.
fn isolated(program: &str, folder: &Path) -> Command {
    let mut command = Command::new(program);
    for (key, _) in std::env::vars_os() {
        let name = key.to_string_lossy();
        if name.starts_with("GIT_") || name.ends_with("RUSTFLAGS") || name == "CARGO_TARGET_DIR" {
            command.env_remove(key);
        }
    }
    command.env("GIT_CONFIG_GLOBAL", "/dev/null");
    command.current_dir(folder);
    command
}

pub struct Run {
    code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        Self {
            code: output.status.code(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        self.exits_with_one_of(&[code])
    }

    #[track_caller]
    pub fn exits_with_one_of(self, codes: &[i32]) -> Self {
        let Self { code, stdout, stderr } = &self;
        assert!(
            code.is_some_and(|code| codes.contains(&code)),
            "exit {code:?}\n{stderr}\n{stdout}"
        );
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} in:\n{}", self.stderr);
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    /// A list of moved crates, each as `name from to`.
    pub fn moves(&self, key: &str) -> Vec<String> {
        let words = |moved: &Value| {
            ["name", "from", "to"].map(|key| moved[key].as_str().unwrap_or("-")).join(" ")
        };
        self.json()[key].as_array().unwrap().iter().map(words).collect()
    }

    /// The one row of this benchmark and metric.
    #[track_caller]
    pub fn row(&self, name: &str, metric: &str) -> Value {
        let mut rows = self.json()["results"].as_array().unwrap().clone();
        rows.retain(|row| row["name"] == name && row["metric"] == metric);
        assert_eq!(rows.len(), 1, "{name} {metric} in {}", self.stdout);
        rows.remove(0)
    }

    /// Asserts a benchmark's verdict on time, and gives the reason.
    #[track_caller]
    pub fn verdict(&self, name: &str, expected: &str) -> String {
        let row = self.row(name, "time");
        assert_eq!(row["verdict"], expected, "{row}");
        row["reason"].as_str().unwrap_or_default().to_owned()
    }
}
