//! `benchgate.toml`, which is optional. The work tree's serves every revision, and a gate
//! reads its base's too.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use benchgate_build::{Repository, Revision};
use benchgate_stats::Metric;
use benchgate_system::BadInput;
use serde::Deserialize;

use crate::units::{Measurable, Method, Pattern, Percentage, Time};

const FILE: &str = "benchgate.toml";

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Config {
    /// The folder that holds the file.
    #[serde(skip)]
    pub(crate) folder: Option<PathBuf>,
    pub(crate) filter: Option<Pattern>,
    pub(crate) threshold: Option<Percentage>,
    pub(crate) budget: Option<Time>,
    pub(crate) total: Option<Time>,
    pub(crate) metrics: Vec<Measurable>,
    pub(crate) timeout: Option<Time>,
    pub(crate) priority: bool,
    pub(crate) cargo: Cargo,
    pub(crate) commands: Option<Commands>,
    #[serde(rename = "benchmark")]
    pub(crate) rules: Vec<Rule>,
    pub(crate) gate: Gate,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Gate {
    pub(crate) branch: Option<String>,
    pub(crate) tags: Option<Pattern>,
    pub(crate) ceiling: Option<Percentage>,
    pub(crate) strict: bool,
    pub(crate) advisory: Option<Pattern>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Cargo {
    pub(crate) packages: Vec<String>,
    pub(crate) benches: Vec<String>,
    pub(crate) features: Vec<String>,
    pub(crate) all_features: bool,
    pub(crate) no_default_features: bool,
    pub(crate) no_align: bool,
    pub(crate) no_shuffle: bool,
    pub(crate) keep_codegen_units: bool,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Commands {
    pub(crate) build: Option<String>,
    #[serde(default)]
    pub(crate) concurrent: bool,
    pub(crate) benchmarks: BTreeMap<String, String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Rule {
    #[serde(rename = "match")]
    pub(crate) pattern: Pattern,
    pub(crate) time: Option<Percentage>,
    #[serde(alias = "peak_memory")]
    pub(crate) peak_memory: Option<Percentage>,
    #[serde(alias = "cpu_time")]
    pub(crate) cpu_time: Option<Percentage>,
    pub(crate) allocations: Option<Percentage>,
    pub(crate) instructions: Option<Percentage>,
    pub(crate) ceiling: Option<Percentage>,
    pub(crate) method: Option<Method>,
}

impl Rule {
    pub(crate) fn thresholds(&self) -> BTreeMap<Metric, f64> {
        let given = [
            (Metric::Time, self.time),
            (Metric::PeakMemory, self.peak_memory),
            (Metric::cpu_time(), self.cpu_time),
            (Metric::allocations(), self.allocations),
            (Metric::instructions(), self.instructions),
        ];
        given.into_iter().filter_map(|(metric, share)| Some((metric, share?.0))).collect()
    }
}

impl Config {
    /// The nearest file at or above `folder`, within its repository.
    pub(crate) fn find(folder: &Path) -> Result<Self> {
        let Some(folder) = Self::folder_above(folder) else { return Ok(Self::default()) };
        let path = folder.join(FILE);
        let read = || -> Result<Self> { Ok(toml::from_str(&fs::read_to_string(&path)?)?) };
        let config =
            read().map_err(|error| BadInput(format!("cannot read {}: {error}", path.display())))?;
        Ok(Self { folder: Some(folder), ..config })
    }

    /// The folder of that file.
    pub(crate) fn folder_above(folder: &Path) -> Option<PathBuf> {
        let repository = folder.ancestors().position(|dir| dir.join(".git").exists());
        let mut folders = folder.ancestors().take(repository.unwrap_or(0) + 1);
        folders.find(|dir| dir.join(FILE).exists()).map(Path::to_owned)
    }

    /// The file that [`find`](Self::find) would give if a commit were checked out.
    pub(crate) fn at(repository: &Repository, revision: &Revision, folder: &Path) -> Result<Self> {
        let root = repository.root();
        for dir in folder.canonicalize()?.strip_prefix(root)?.ancestors() {
            if let Some(text) = repository.file_at(revision, &dir.join(FILE))? {
                let config = toml::from_str(&text).map_err(|error| {
                    anyhow::anyhow!("its {FILE} is damaged ({})", error.message())
                })?;
                return Ok(Self { folder: Some(root.join(dir)), ..config });
            }
        }
        Ok(Self::default())
    }

    /// Where its commands run, if it has any.
    pub(crate) fn commands_folder(&self) -> Option<&Path> {
        self.folder.as_deref().filter(|folder| self.commands.is_some() && folder.is_dir())
    }
}
