//! All that may differ between the two sides of a comparison.

use crate::{Revision, Toolchain, Wanted};

/// The description of one build.
#[derive(Clone, Debug)]
pub struct Side {
    /// Its code.
    pub revision: Revision,
    /// How that is built and run.
    pub configuration: Configuration,
}

/// By default, a revision is built as `cargo bench` would build it.
#[derive(Clone, Debug, Default)]
pub struct Configuration {
    /// Whether all dependencies are first updated, as far as the manifests allow.
    pub update: bool,
    /// Dependencies to set, by name.
    pub dependencies: Vec<(String, Wanted)>,
    /// In place of the one that the revision pins.
    pub toolchain: Option<Toolchain>,
    /// In place of Cargo's profile `bench`.
    pub profile: Option<String>,
    /// Beside those that all sides get.
    pub features: Vec<String>,
    /// They follow the project's own, and so overrule them.
    pub rustflags: Vec<String>,
    /// Variables for the benchmarks, and not for their build.
    pub env: Vec<(String, String)>,
    /// Where the benchmarks come from, in place of the revision itself.
    pub benches_from: Option<Revision>,
    /// Whether a bench target that does not compile is skipped, as long as another does.
    pub skips_broken_targets: bool,
}

impl From<Revision> for Side {
    fn from(revision: Revision) -> Self {
        Self { revision, configuration: Configuration::default() }
    }
}

impl Configuration {
    pub(crate) fn profile(&self) -> &str {
        self.profile.as_deref().unwrap_or("bench")
    }

    /// A flag that asks for something which only Cargo can do.
    pub fn cargo_only_flag(&self) -> Option<&'static str> {
        let flags = [
            ("--toolchain", self.toolchain.is_some()),
            ("--cargo-profile", self.profile.is_some()),
            ("--feature-set", !self.features.is_empty()),
            ("--rustflags", !self.rustflags.is_empty()),
            ("--benches-from", self.benches_from.is_some()),
        ];
        flags.into_iter().find_map(|(flag, is_given)| is_given.then_some(flag))
    }
}
