//! As much of GitHub and GitLab as the templates use. What they do not know is a panic.

pub mod actions;
pub mod expression;
pub mod pipelines;
pub mod server;

use std::fs;
use std::path::Path;
use std::process::Command;

use serde::Deserialize;
use serde_json::Value;

/// The top of Benchgate's source.
pub fn source() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// Each document of a file of that source.
pub fn yaml(path: &str) -> Vec<Value> {
    let text = fs::read_to_string(source().join(path)).unwrap();
    let documents = serde_norway::Deserializer::from_str(&text);
    documents.map(|document| Value::deserialize(document).unwrap()).collect()
}

/// With the times of its files, as an archive keeps them.
pub fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    assert!(Command::new("cp").arg("-a").arg(from.join(".")).arg(to).status().unwrap().success());
}

pub fn empty_folder(path: &Path) {
    if path.exists() {
        fs::remove_dir_all(path).unwrap();
    }
    fs::create_dir_all(path).unwrap();
}

/// How a job ended.
#[derive(Debug, Default)]
pub struct Job {
    /// Of its first step that failed.
    pub code: i32,
    pub log: String,
}

impl Job {
    /// Runs a step, and gives its exit code.
    pub fn step(&mut self, command: &mut Command) -> i32 {
        let output = command.output().unwrap();
        self.log += &String::from_utf8_lossy(&[output.stdout, output.stderr].concat());
        output.status.code().unwrap()
    }

    #[track_caller]
    pub fn exits(&self, code: i32) -> &Self {
        assert_eq!(self.code, code, "{}", self.log);
        self
    }

    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(self.log.contains(text), "no {text:?} in:\n{}", self.log);
        self
    }
}
