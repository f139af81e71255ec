//! The commands that work on the history, through the real binary.

mod commands;
mod compare;
mod durability;
mod runs;
mod site;
mod status;

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::{Value, json};
use tempfile::TempDir;

const MARKUP: &str =
    r#"=../</title></svg><script>document.title='run'</script><img src=x> "a" & `b` | @c"#;

/// A git repository to run in.
struct Project(TempDir);

impl Project {
    fn new() -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        project.git(&["init", "-q", "-b", "main"]);
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn git(&self, arguments: &[&str]) {
        let mut git = Command::new("git");
        git.args(["-c", "user.name=Test", "-c", "user.email=test@example.org"]).args(arguments);
        assert!(
            git.env("GIT_CONFIG_GLOBAL", "/dev/null")
                .current_dir(&self.0)
                .status()
                .unwrap()
                .success()
        );
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_benchgate"));
        command.args(line.split(' ')).current_dir(&self.0).env_remove("GITHUB_TOKEN");
        command
    }

    /// Standard output, and then standard error.
    #[track_caller]
    fn run(&self, line: &str, code: i32) -> (String, String) {
        let Output { status, stdout, stderr } = self.command(line).output().unwrap();
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(status.code(), Some(code), "{stdout}{stderr}");
        (stdout, stderr)
    }

    #[track_caller]
    fn json(&self, line: &str, code: i32) -> Value {
        serde_json::from_str(&self.run(&format!("{line} --json"), code).0).unwrap()
    }

    /// A hyperfine file with samples close around each time.
    fn write(&self, file: &str, times: &[(&str, f64)]) {
        let row = |&(name, time): &(&str, f64)| json!({ "command": name, "times": ([0.999, 1.0, 1.001, 1.0, 1.0].map(|f| f * time)) });
        fs::write(
            self.path(file),
            json!({ "results": Vec::from_iter(times.iter().map(row)) }).to_string(),
        )
        .unwrap();
    }

    /// Makes a commit, and imports these times as its results.
    fn measure(&self, message: &str, times: &[(&str, f64)]) {
        self.git(&["commit", "-q", "--allow-empty", "-m", message]);
        self.write("times.json", times);
        self.run("import times.json", 0);
    }
}
