//! What all sides of a command have in common.

use std::collections::BTreeMap;
use std::path::PathBuf;

/// What to build of each side, and how.
#[derive(Clone, Debug, Default)]
pub struct BuildOptions {
    /// The commands of a project that is not measured through Cargo.
    pub commands: Option<Commands>,
    /// Those of a gate's base, if it has its own.
    pub base_commands: Option<Commands>,
    /// Which of Cargo's bench targets.
    pub selection: Selection,
    /// Whether to align every function to 64 bytes.
    pub align: bool,
    /// Whether to link each pair of processes anew, in another order.
    pub shuffle: bool,
    /// Whether the project's own crates get one codegen unit, where their profile names no number.
    pub one_codegen_unit: bool,
    /// Whether to keep the names of functions, even if the project's profile strips them.
    pub keep_symbols: bool,
}

/// Shell lines, run in a revision's own tree.
#[derive(Clone, Debug)]
pub struct Commands {
    /// Where they run, relative to the repository's root, if that is not the project's folder.
    pub folder: Option<PathBuf>,
    /// Runs once for each revision.
    pub build: Option<String>,
    /// By name.
    pub benchmarks: BTreeMap<String, String>,
}

/// Cargo's usual flags. An empty list selects everything.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// `--package`.
    pub packages: Vec<String>,
    /// `--bench`.
    pub benches: Vec<String>,
    /// `--features`, one name each.
    pub features: Vec<String>,
    /// Features to turn on in the revisions that have them.
    pub optional_features: Vec<String>,
    /// `--all-features`.
    pub all_features: bool,
    /// `--no-default-features`.
    pub no_default_features: bool,
}

impl Selection {
    pub(crate) fn feature_flags(&self) -> impl Iterator<Item = String> {
        let switches = [
            ("--all-features", self.all_features),
            ("--no-default-features", self.no_default_features),
        ];
        let switches = switches.into_iter().filter(|(_, on)| *on).map(|(flag, _)| flag.to_owned());
        switches.chain(self.features.iter().map(|feature| format!("--features={feature}")))
    }
}
