//! The repository that a command runs in, with its configuration.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use benchgate_build::{Build, BuildOptions, Builder, Repository, Revision};
use benchgate_measure::Settings;
use benchgate_stats::Comparison;
use benchgate_system::{BadInput, say};

use crate::config::Config;
use crate::options::Options;

pub(crate) struct Project<'a> {
    pub(crate) repository: Repository,
    pub(crate) config: Config,
    options: &'a Options,
    folder: PathBuf,
}

/// What a command needs to build and measure. Other commands in the repository wait while it lives.
pub(crate) struct Runner<'a> {
    pub(crate) builder: Builder<'a>,
    pub(crate) settings: Settings,
}

pub(crate) fn current_folder() -> Result<PathBuf> {
    env::current_dir().context("cannot read the current folder")
}

/// Where the search for a repository, a configuration and a project begins.
pub(crate) fn start_folder(options: &Options) -> Result<PathBuf> {
    match &options.building.manifest_path {
        None => current_folder(),
        Some(path) if path.is_file() => Ok(path.canonicalize()?.with_file_name("")),
        Some(path) => bail!(BadInput(format!("--manifest-path {} is no file", path.display()))),
    }
}

impl<'a> Project<'a> {
    pub(crate) fn open(options: &'a Options) -> Result<Self> {
        let folder = start_folder(options)?;
        let (repository, config) = (Repository::discover(&folder)?, Config::find(&folder)?);
        Ok(Self { repository, config, options, folder })
    }

    /// The configuration that a commit had.
    pub(crate) fn config_at(&self, revision: &Revision) -> Result<Config> {
        Config::at(&self.repository, revision, &self.folder)
    }

    pub(crate) fn runner(&self) -> Result<Runner<'_>> {
        let (options, config) = (self.options, &self.config);
        self.runner_for(
            options.build_options(config),
            options.settings(config),
            config.commands_folder(),
        )
    }

    /// If `building` has commands, they run in `commands_folder`.
    pub(crate) fn runner_for(
        &self,
        building: BuildOptions,
        settings: Settings,
        commands_folder: Option<&Path>,
    ) -> Result<Runner<'_>> {
        if self.options.profile && building.commands.is_some() {
            bail!(BadInput("--profile works on Cargo's bench targets, and not on commands".into()));
        }
        let folder =
            commands_folder.filter(|_| building.commands.is_some()).unwrap_or(&self.folder);
        let builder = Builder::open(&self.repository, folder, building)?;
        let profiler = self.options.profile.then(|| builder.profiler()).transpose()?;
        Ok(Runner { builder, settings: Settings { profiler, ..settings } })
    }
}

impl Runner<'_> {
    /// Fails with the cause if none of the builds has anything to measure.
    pub(crate) fn require_benchmarks<'b>(
        &self,
        builds: impl IntoIterator<Item = &'b Build>,
    ) -> Result<()> {
        let selection = &self.builder.options().selection;
        let is_empty =
            |build: &Build| build.executables.programs.is_empty() && build.skipped.is_empty();
        let is_chosen = !(selection.packages.is_empty() && selection.benches.is_empty());
        if is_chosen && builds.into_iter().all(is_empty) {
            bail!(BadInput("no bench target matches --package and --bench".into()));
        }
        Ok(())
    }
}

/// Says why a comparison is empty, if it is.
pub(crate) fn explain_if_empty(comparison: &Comparison, settings: &Settings) {
    use benchgate_stats::Verdict::Skipped;
    match &settings.filter {
        _ if comparison.shard.as_ref().is_some_and(|shard| !shard.suite.is_empty()) => {}
        Some(filter) if comparison.results.is_empty() => {
            say!("error: no benchmark matches --filter '{filter}'")
        }
        _ if comparison.results.iter().all(|row| row.verdict == Skipped && row.side.is_none()) => {
            say!(
                "error: no bench target that uses criterion, divan, libtest or benchgate-probe could be measured"
            );
        }
        _ => {}
    }
}
