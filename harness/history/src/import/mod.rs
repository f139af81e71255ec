//! Reads the result files of other benchmark tools, each recognised by its content.
//!
//! A reader asks only for the fields that a comparison needs, converts to
//! seconds, bytes and operations a second, and keeps failed and skipped rows.

mod asv;
mod criterion;
mod go;
mod google;
mod hyperfine;
mod jmh;
mod json;
mod libtest;
mod pytest;
mod readings;
pub mod series;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use benchgate_stats::Machine;
use benchgate_stats::imported::Reading;
use regex::Regex;
use walkdir::WalkDir;

/// Several times the largest files seen, those of pytest-benchmark with every round kept.
const MAX_BYTES: u64 = 1 << 30;
const UNKNOWN: &str = "no benchmark results start here. Benchgate reads criterion's folder, the \
    text of libtest and `go test -bench`, and the JSON of Google Benchmark, pytest-benchmark, \
    hyperfine, JMH and asv";

/// What one file, or one criterion folder, holds.
#[derive(Clone, Debug, Default)]
pub struct Results {
    /// The tool that wrote it.
    pub tool: &'static str,
    /// The commit that it names.
    pub commit: Option<String>,
    /// That commit's date, in seconds since 1970.
    pub committed_at: Option<i64>,
    /// Whether the work tree had changes beyond that commit.
    pub dirty: bool,
    /// The computer, if the file names its processor.
    pub machine: Option<Machine>,
    /// The compiler or interpreter, if the file names it.
    pub toolchain: String,
    /// The versions that the tool's own matrix pinned.
    pub pins: BTreeMap<String, String>,
    /// One for each benchmark and metric, in the file's order.
    pub readings: Vec<Reading>,
}

/// A file that cannot be read, and where.
#[derive(Debug, thiserror::Error)]
#[error("{}{}: {problem}", path.display(), line.map_or_else(String::new, |n| format!(", line {n}")))]
pub struct Error {
    path: PathBuf,
    line: Option<usize>,
    problem: String,
}

/// An [`Error`] before it has a path.
struct Flaw {
    line: usize,
    problem: String,
}

/// Reads a file, a criterion folder, or a folder of JSON files such as asv's.
pub fn read(path: &Path) -> Result<Vec<Results>, Error> {
    if !path.is_dir() {
        let results = match criterion::folder_of(path) {
            Some(folder) => criterion::read(&[folder]),
            None => with_text(path, parse),
        };
        return Ok(vec![results?]);
    }
    let mut files = Vec::new();
    for entry in WalkDir::new(path).sort_by_file_name() {
        let entry = entry.map_err(|error| Error::at(path, error))?;
        if entry.path().extension().is_some_and(|extension| extension == "json") {
            files.push(entry.into_path());
        }
    }
    let benchmarks = criterion::newest(path, &files);
    if !benchmarks.is_empty() {
        return Ok(vec![criterion::read(&benchmarks)?]);
    }
    files.retain(|file| !asv::DESCRIPTIONS.iter().any(|name| file.ends_with(name)));
    if files.is_empty() {
        return Err(Error::at(path, "the folder holds no criterion results and no JSON files"));
    }
    files.iter().map(|file| with_text(file, parse)).collect()
}

fn with_text<T>(path: &Path, parse: impl FnOnce(&str) -> Result<T, Flaw>) -> Result<T, Error> {
    let file = File::open(path).map_err(|error| Error::at(path, error))?;
    let mut bytes = Vec::new();
    // A pipe has no size, so the limit holds while reading too.
    let size = file.metadata().map_or(0, |metadata| metadata.len());
    if size <= MAX_BYTES {
        file.take(MAX_BYTES + 1).read_to_end(&mut bytes).map_err(|error| Error::at(path, error))?;
    }
    if size.max(bytes.len() as u64) > MAX_BYTES {
        return Err(Error::at(path, "it is larger than the limit of 1 GiB"));
    }
    parse(&encoding_rs::UTF_8.decode(&bytes).0).map_err(|Flaw { line, problem }| Error {
        path: path.to_owned(),
        line: Some(line),
        problem,
    })
}

fn parse(text: &str) -> Result<Results, Flaw> {
    static JSON: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\s*(\{|\[\s*(\{|\]|$))"));
    static COLOUR: LazyLock<Regex> = LazyLock::new(|| pattern(r"\x1b(\[[0-9;]*m|\(B)"));
    let results = if let Some(output) = go::output_of_events(text)? {
        go::read(&output)?
    } else if JSON.is_match(text) {
        json::read(text)?
    } else {
        let text = COLOUR.replace_all(text, "");
        if go::recognises(&text) {
            go::read(&text)?
        } else if libtest::recognises(&text) {
            libtest::read(&text)?
        } else {
            return Err(Flaw::new(1, UNKNOWN));
        }
    };
    if results.readings.is_empty() {
        return Err(Flaw::new(1, format!("this {} file holds no benchmark", results.tool)));
    }
    Ok(results)
}

fn pattern(fixed: &str) -> Regex {
    Regex::new(fixed).expect("the pattern is valid")
}

impl Error {
    fn at(path: &Path, problem: impl ToString) -> Self {
        Self { path: path.to_owned(), line: None, problem: problem.to_string() }
    }
}

impl Flaw {
    fn new(line: usize, problem: impl Into<String>) -> Self {
        Self { line, problem: problem.into() }
    }

    fn cut_off(line: usize) -> Self {
        Self::new(line, "the file is cut off here")
    }

    /// On the first line of a JSON text that names the benchmark.
    fn about(text: &str, name: &str, problem: &str) -> Self {
        let before = &text[..text.find(&serde_json::json!(name).to_string()).unwrap_or(0)];
        Self::new(before.matches('\n').count() + 1, format!("{name:?} {problem}"))
    }
}
