//! The folder that a command's reports go to. It never holds those of an earlier run.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use anyhow::{Context, Result};
use benchgate_build::{Repository, workspace_near};
use benchgate_stats::decision::{Decided, Policy};
use benchgate_stats::{Comparison, FORMAT_VERSION, Row, Subject, Verdict};
use benchgate_system::{BadInput, create_ignored_dir, say, secrets};

use crate::config::Config;
use crate::options::Options;
use crate::project;

const HTML: &str = "report.html";
const SUMMARY: &str = "summary.md";
const JUNIT: &str = "junit.xml";
const JSON: &str = "result.json";
/// What `compare` calls its summary.
pub(crate) const MARKDOWN: &str = "report.md";

pub(crate) struct ReportFolder {
    dir: PathBuf,
    /// Files that the command reads, which are neither removed nor replaced.
    inputs: Vec<PathBuf>,
}

impl ReportFolder {
    /// Call it first, so that no failure leaves an older report, and a bad path wastes no build.
    pub(crate) fn clear(options: &Options, inputs: &[PathBuf]) -> Result<Self> {
        match &options.out {
            Some(dir) => Self::clear_at(dir, inputs),
            None => {
                let dir = usual_folder(options)?;
                create_ignored_dir(&dir).context("choose another folder with --out")?;
                Self::clear_at(&dir, inputs)
            }
        }
    }

    pub(crate) fn clear_at(dir: &Path, inputs: &[PathBuf]) -> Result<Self> {
        let clear = || -> io::Result<Self> {
            fs::create_dir_all(dir)?;
            let inputs = inputs.iter().filter_map(|path| path.canonicalize().ok()).collect();
            let folder = Self { dir: dir.to_owned(), inputs };
            let names = [HTML, SUMMARY, JUNIT, JSON, MARKDOWN];
            for path in names.into_iter().filter_map(|name| folder.path(name)) {
                match fs::remove_file(path) {
                    Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                    removed => removed?,
                }
            }
            Ok(folder)
        };
        let unusable = |error| BadInput(format!("cannot use --out {}: {error}", dir.display()));
        Ok(clear().map_err(unusable)?)
    }

    pub(crate) fn write_html(&self, result: &Decided) -> Result<()> {
        self.write(HTML, benchgate_reports::html(result)?)?;
        say!("Report: {}", self.dir.join(HTML).display());
        Ok(())
    }

    /// Markdown under this name, and JUnit.
    pub(crate) fn write_for_ci(&self, markdown: &str, result: &Decided) -> Result<()> {
        self.write(markdown, benchgate_reports::markdown(result))?;
        self.write(JUNIT, benchgate_reports::junit(result)?)
    }

    pub(crate) fn write_all(&self, result: &Decided) -> Result<()> {
        self.write(JSON, serde_json::to_string(result)?)?;
        self.write_for_ci(SUMMARY, result)?;
        self.write_html(result)
    }

    /// Writes reports that say why there is no result, so that a comment on a request is replaced too.
    pub(crate) fn write_error(&self, error: &anyhow::Error) {
        let side = Subject { label: "not measured".to_owned(), ..Subject::default() };
        let row = Row::unmeasured("benchgate", Verdict::Failed, message(error));
        let result =
            Decided::new(Comparison::new(side.clone(), side, vec![row]), Policy::default());
        let write = || {
            self.write(JSON, error_json(error))?;
            self.write_for_ci(SUMMARY, &result)?;
            self.write(HTML, benchgate_reports::html(&result)?)
        };
        // The first error is the one to report, and the older files are gone.
        let _ = write();
    }

    fn path(&self, name: &str) -> Option<PathBuf> {
        let path = self.dir.join(name);
        (!path.canonicalize().is_ok_and(|path| self.inputs.contains(&path))).then_some(path)
    }

    fn write(&self, name: &str, text: String) -> Result<()> {
        let Some(path) = self.path(name) else { return Ok(()) };
        fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))
    }
}

/// What `--json` prints for a command that failed.
pub(crate) fn error_json(error: &anyhow::Error) -> String {
    serde_json::json!({ "format": FORMAT_VERSION, "error": message(error), "results": [] })
        .to_string()
}

fn message(error: &anyhow::Error) -> String {
    secrets::mask(&format!("{error:#}"))
}

/// It must be found even when `benchgate.toml` cannot be read.
fn usual_folder(options: &Options) -> Result<PathBuf> {
    let start = project::start_folder(options)?;
    let repository = Repository::discover(&start)?;
    if let Some(target) = env::var_os("CARGO_TARGET_DIR").filter(|dir| !dir.is_empty()) {
        return Ok(Path::new(&target).join("benchgate"));
    }
    let commands_folder = match Config::find(&start) {
        Ok(config) => config.commands_folder().map(Path::to_owned),
        Err(_) => Config::folder_above(&start).filter(|dir| dir.join("target/benchgate").is_dir()),
    };
    let project = commands_folder.unwrap_or_else(|| workspace_near(&repository, &start));
    Ok(project.join("target/benchgate"))
}
