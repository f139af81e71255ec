//! What a run keeps. Serialised, these types are the files of the history's
//! branch and the JSON export, so a field can be added but never changed.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use benchgate_stats::{Machine, Metric, Sample};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// Each resolved dependency with its versions, of which a build can hold several.
pub type Dependencies = BTreeMap<String, BTreeSet<String>>;
/// A cell of a matrix. Runs are compared only with runs that have the same.
pub type Settings = BTreeMap<String, String>;

/// Benchmarks of one build, measured in one go and stored all or nothing.
///
/// A suite can be stored as several runs, one after each benchmark for instance.
/// They make one point of the history as long as no benchmark repeats.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    /// Milliseconds since 1970.
    pub measured_at_ms: i64,
    /// What took the samples: `benchgate`, or the tool whose file was imported.
    pub tool: String,
    /// None for results that were imported outside a repository.
    pub commit: Option<Commit>,
    /// The compiler's version.
    pub toolchain: String,
    /// Every resolved version.
    pub dependencies: Dependencies,
    /// The cell of the matrix.
    pub settings: Settings,
    /// The computer, in full.
    pub machine: Machine,
    /// Its [class](crate::machine_class), or a name that the user gave it.
    pub machine_class: String,
    /// Side A of the paired samples.
    pub reference: Option<Build>,
    /// At most one for each benchmark and metric.
    pub results: Vec<Measurement>,
}

/// A commit, with enough to recognise it after a rebase and to show it once it is gone.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Commit {
    /// Its full id.
    pub id: String,
    /// As `git patch-id`. None for a merge or an empty commit.
    pub patch_id: Option<String>,
    /// The first line of its message.
    pub summary: String,
    /// Seconds since 1970. A rebase keeps it.
    pub authored_at: i64,
    /// Seconds since 1970.
    pub committed_at: i64,
}

/// What makes an executable what it is, within one cell of the matrix.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Build {
    /// The commit's full id.
    pub commit: String,
    /// The compiler's version.
    pub toolchain: String,
    /// Every resolved version.
    pub dependencies: Dependencies,
}

/// One metric of one benchmark.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Measurement {
    /// The benchmark.
    pub name: String,
    /// What was measured.
    #[serde(with = "described")]
    pub metric: Metric,
    /// Any text that changes when the benchmark's work does, such as its input's digest.
    pub workload: Option<String>,
    /// The samples, or why there are none.
    #[serde(flatten)]
    pub outcome: Outcome,
}

/// What came of measuring.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// Values in the metric's unit.
    Samples(Vec<f64>),
    /// Samples against the run's reference, which is their side A.
    Pairs(#[serde(with = "triples")] Vec<Sample>),
    /// It crashed, hung or did not build.
    Failed(String),
    /// It was not run.
    Skipped(String),
}

impl Run {
    /// The [`tool`](Self::tool) of a run that was not imported.
    pub const OWN_TOOL: &str = benchgate_stats::reproduce::OWN_TOOL;

    /// An empty run on this machine, dated now.
    pub fn new(tool: &str, commit: Option<Commit>, machine: Machine) -> Self {
        Self {
            measured_at_ms: now_ms(),
            tool: tool.to_owned(),
            commit,
            toolchain: String::new(),
            dependencies: Dependencies::new(),
            settings: Settings::new(),
            machine_class: crate::machine_class(&machine),
            machine,
            reference: None,
            results: Vec::new(),
        }
    }

    /// Leaves out when and on which host, so that a file imported again has the same id.
    pub(crate) fn id(&self) -> String {
        let commit = self.commit.as_ref().map(|commit| &commit.id);
        let build = (commit, &self.toolchain, &self.dependencies, &self.reference);
        digest(&(build, &self.settings, &self.machine_class, &self.results))
    }

    /// What would make it unreadable later, if anything.
    pub(crate) fn flaw(&self) -> Option<String> {
        let mut seen = HashSet::new();
        self.results.iter().find_map(|result| {
            let usable = |s: &Sample| (s.a + s.b + s.ratio).is_finite() && s.ratio > 0.0;
            let flaw = match &result.outcome {
                _ if !seen.insert((&result.name, result.metric)) => "appears twice",
                Outcome::Samples(values) if values.is_empty() => "has no samples",
                Outcome::Pairs(pairs) if pairs.is_empty() => "has no samples",
                Outcome::Pairs(_) if self.reference.is_none() => "has pairs but no reference",
                Outcome::Samples(values) if !values.iter().all(|v| v.is_finite()) => {
                    "is not finite"
                }
                Outcome::Pairs(pairs) if !pairs.iter().all(usable) => "has a pair with no ratio",
                _ => return None,
            };
            Some(format!("the {} of {:?} {flaw}", result.metric, result.name))
        })
    }
}

impl Commit {
    /// Whether this is `other`, rebased. The same patch is not enough: under another message and
    /// date it is another commit, and a later copy of this one is a backport.
    pub(crate) fn is_rebase_of(&self, other: &Self) -> bool {
        (self.patch_id.is_some() && self.patch_id == other.patch_id)
            && self.committed_at >= other.committed_at
            && (self.authored_at == other.authored_at || self.summary == other.summary)
    }
}

/// A benchmark's new name, from a moment on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Rename {
    pub(crate) at_ms: i64,
    pub(crate) from: String,
    pub(crate) to: String,
}

/// What a benchmark is called after all the renames, which are in order of time.
pub(crate) fn current_name<'a>(name: &'a str, renames: &'a [Rename]) -> &'a str {
    renames.iter().fold(name, |name, rename| if rename.from == name { &rename.to } else { name })
}

pub(crate) fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("every key is a string")
}

/// 128 bits of SHA-256, in hexadecimal.
pub(crate) fn digest(value: &impl Serialize) -> String {
    Sha256::digest(json(value))[..16].iter().map(|byte| format!("{byte:02x}")).collect()
}

pub(crate) fn now_ms() -> i64 {
    Timestamp::now().as_millisecond()
}

/// As in `2026-01-31T22:05:00Z`.
pub(crate) fn timestamp(ms: i64) -> String {
    let time = Timestamp::from_millisecond(ms.max(0)).unwrap_or(Timestamp::MAX);
    format!("{time:.0}")
}

pub(crate) fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    Some(values.get(values.len() / 2)?.midpoint(values[(values.len() - 1) / 2]))
}

mod described {
    use super::*;

    #[derive(Serialize, Deserialize)]
    struct Described<T> {
        name: T,
        unit: T,
        higher_is_better: bool,
    }

    pub(super) fn serialize<S: serde::Serializer>(m: &Metric, to: S) -> Result<S::Ok, S::Error> {
        let higher_is_better = m.higher_is_better();
        Described { name: m.name(), unit: m.unit(), higher_is_better }.serialize(to)
    }

    pub(super) fn deserialize<'a, D: serde::Deserializer<'a>>(from: D) -> Result<Metric, D::Error> {
        let m = Described::<String>::deserialize(from)?;
        Ok(Metric::new(&m.name, &m.unit, m.higher_is_better))
    }
}

/// `[a, b, ratio]`.
mod triples {
    use super::*;

    pub(super) fn serialize<S: serde::Serializer>(s: &[Sample], to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(s.iter().map(|sample| [sample.a, sample.b, sample.ratio]))
    }

    pub(super) fn deserialize<'a, D: serde::Deserializer<'a>>(
        from: D,
    ) -> Result<Vec<Sample>, D::Error> {
        let triples = Vec::<[f64; 3]>::deserialize(from)?;
        Ok(triples.into_iter().map(|[a, b, ratio]| Sample { a, b, ratio }).collect())
    }
}
