//! The repository that a command runs in, with its configuration.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, bail};
use benchgate_build::{Build, Repository, Workshop};
use benchgate_measure::Settings;
use benchgate_stats::Comparison;
use benchgate_system::{BadInput, create_ignored_dir, say};

use crate::config::Config;
use crate::options::Options;

pub(crate) struct Project<'a> {
    pub(crate) repository: Repository,
    pub(crate) config: Config,
    options: &'a Options,
    folder: PathBuf,
}

/// What a command needs to build and measure. Other commands in the repository wait while it lives.
pub(crate) struct Lab<'a> {
    pub(crate) workshop: Workshop<'a>,
    pub(crate) settings: Settings,
    /// Where reports go.
    pub(crate) out: PathBuf,
}

pub(crate) fn current_folder() -> Result<PathBuf> {
    env::current_dir().context("cannot read the current folder")
}

impl<'a> Project<'a> {
    pub(crate) fn open(options: &'a Options) -> Result<Self> {
        let folder = match &options.building.manifest_path {
            None => current_folder()?,
            Some(path) if path.is_file() => path.canonicalize()?.with_file_name(""),
            Some(path) => bail!(BadInput(format!("--manifest-path {} is no file", path.display()))),
        };
        let (repository, config) = (Repository::discover(&folder)?, Config::find(&folder)?);
        // Commands run where their file is.
        let folder = config.folder.clone().filter(|_| config.commands.is_some()).unwrap_or(folder);
        Ok(Self { repository, config, options, folder })
    }

    pub(crate) fn lab(&self) -> Result<Lab<'_>> {
        let recipe = self.options.recipe(&self.config);
        if self.options.profile && recipe.commands.is_some() {
            bail!(BadInput("--profile works on Cargo's bench targets, and not on commands".into()));
        }
        let workshop = Workshop::open(&self.repository, &self.folder, recipe)?;
        // Before the builds, so that a bad path does not waste them.
        let out = match &self.options.out {
            Some(dir) => chosen_folder(dir)?,
            None => usual_folder(&workshop).context("choose another folder with --out")?,
        };
        let profiler = self.options.profile.then(|| workshop.profiler()).transpose()?;
        Ok(Lab {
            workshop,
            settings: Settings { profiler, ..self.options.settings(&self.config) },
            out,
        })
    }
}

impl Lab<'_> {
    /// Fails with the cause if none of the builds has anything to measure.
    pub(crate) fn require_benchmarks<'b>(
        &self,
        builds: impl IntoIterator<Item = &'b Build>,
    ) -> Result<()> {
        let selection = &self.workshop.recipe().selection;
        let is_empty =
            |build: &Build| build.contender.programs.is_empty() && build.skipped.is_empty();
        let is_chosen = !(selection.packages.is_empty() && selection.benches.is_empty());
        if is_chosen && builds.into_iter().all(is_empty) {
            bail!(BadInput("no bench target matches --package and --bench".into()));
        }
        Ok(())
    }
}

pub(crate) fn chosen_folder(dir: &Path) -> Result<PathBuf> {
    fs::create_dir_all(dir)
        .map_err(|error| BadInput(format!("cannot use --out {}: {error}", dir.display())))?;
    Ok(dir.to_owned())
}

fn usual_folder(workshop: &Workshop<'_>) -> Result<PathBuf> {
    let target = env::var_os("CARGO_TARGET_DIR").filter(|dir| !dir.is_empty());
    let dir = target
        .map_or_else(|| workshop.project_dir().join("target"), PathBuf::from)
        .join("benchgate");
    create_ignored_dir(&dir)?;
    Ok(dir)
}

pub(crate) fn write_report(comparison: &Comparison, dir: &Path) -> Result<()> {
    let path = dir.join("report.html");
    benchgate_reports::save_html(comparison, &path)?;
    say!("Report: {}", path.display());
    Ok(())
}

/// Says why a comparison is empty, if it is.
pub(crate) fn explain_if_empty(comparison: &Comparison, settings: &Settings) {
    use benchgate_stats::Verdict::Skipped;
    match &settings.filter {
        Some(filter) if comparison.results.is_empty() => {
            say!("error: no benchmark matches --filter '{filter}'")
        }
        _ if comparison.results.iter().all(|row| row.verdict == Skipped) => {
            say!("error: no bench target that uses criterion or benchgate-probe could be measured");
        }
        _ => {}
    }
}
