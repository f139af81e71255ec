//! Chooses the bench targets that are worth building, and builds them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use cargo_metadata::{Package, Target};

use crate::cargo::{self, cargo};
use crate::{Recipe, Selection, manifests};

pub(crate) const UNKNOWN_HARNESS: &str =
    "this bench target uses neither criterion nor benchgate-probe";

pub(crate) struct BenchTarget {
    /// `package/target`.
    pub(crate) name: String,
    pub(crate) package_dir: PathBuf,
    /// Or why it was not built.
    pub(crate) executable: Result<PathBuf, String>,
}

pub(crate) struct Built {
    pub(crate) benches: Vec<BenchTarget>,
    /// The packages' own programs, which a benchmark may run.
    pub(crate) binaries: Vec<PathBuf>,
}

pub(crate) fn build(workspace: &Path, target_dir: &Path, recipe: &Recipe) -> Result<Built> {
    let metadata = cargo::metadata(workspace, ["--no-deps".to_owned()])?;
    let selection = &with_optional_features(&recipe.selection, &metadata.packages);
    let users = harness_users(&metadata.packages);
    let listed = |list: &[String], name: &str| list.is_empty() || list.iter().any(|n| n == name);

    // One invocation, so that features are unified and dependencies built once.
    let mut command = cargo(workspace, "bench");
    command.arg("--no-run").args(selection.feature_flags());
    let mut candidates = Vec::new();
    for package in metadata.packages.iter().filter(|p| listed(&selection.packages, &p.name)) {
        let benches = package.targets.iter().filter(|target| target.is_bench());
        for target in benches.filter(|target| listed(&selection.benches, &target.name)) {
            let lacking = lacking_features(package, target, selection);
            let obstacle =
                if !manifests::has_own_harness(package.manifest_path.as_ref(), &target.name)? {
                    Some(
                        "this bench target uses libtest's harness, which Benchgate cannot drive"
                            .to_owned(),
                    )
                } else if !users.contains(package.name.as_str()) {
                    Some(UNKNOWN_HARNESS.to_owned())
                } else {
                    (!lacking.is_empty())
                        .then(|| format!("it needs --features {}", lacking.join(",")))
                };
            candidates.push((package, target, obstacle));
        }
    }
    let wanted: Vec<_> = candidates.iter().filter(|(.., obstacle)| obstacle.is_none()).collect();
    let mut artifacts = Vec::new();
    if !wanted.is_empty() {
        for (package, target, _) in wanted {
            command.args(["--package", &package.id.repr, "--bench", &target.name]);
        }
        if recipe.align {
            command.env("CARGO_ENCODED_RUSTFLAGS", cargo::aligned_rustflags(workspace)?);
        }
        if recipe.keep_symbols {
            command.env("CARGO_PROFILE_BENCH_STRIP", "debuginfo");
        }
        artifacts = cargo::artifacts(&mut command, target_dir)?;
    }

    let describe = |(package, target, obstacle): (&Package, &Target, Option<String>)| {
        let built = artifacts.iter().find(|built| {
            built.package_id == package.id
                && built.target.is_bench()
                && built.target.name == target.name
        });
        let executable = built.and_then(|built| Some(built.executable.clone()?.into()));
        BenchTarget {
            name: format!("{}/{}", package.name, target.name),
            package_dir: package.manifest_path.with_file_name("").into(),
            executable: obstacle.map_or(executable.ok_or("Cargo did not build it".into()), Err),
        }
    };
    let binaries = artifacts.iter().filter(|built| built.target.is_bin());
    Ok(Built {
        benches: candidates.into_iter().map(describe).collect(),
        binaries: binaries.filter_map(|built| Some(built.executable.clone()?.into())).collect(),
    })
}

fn with_optional_features(selection: &Selection, members: &[Package]) -> Selection {
    let exists = |feature: &&String| {
        members.iter().any(|member| match feature.split_once('/') {
            None => member.features.contains_key(*feature),
            Some((owner, name)) if *member.name == owner => member.features.contains_key(name),
            Some((owner, _)) => member.dependencies.iter().any(|needed| needed.name == owner),
        })
    };
    let mut selection = selection.clone();
    selection.features.extend(selection.optional_features.iter().filter(exists).cloned());
    selection
}

/// The members that depend on criterion or the probe, directly or through other members.
fn harness_users(members: &[Package]) -> BTreeSet<&str> {
    // Wrappers such as `codspeed-criterion-compat` hand on the real criterion.
    let is_harness = |name: &str| name == "benchgate-probe" || name.contains("criterion");
    let mut users = BTreeSet::new();
    while let Some(user) = members.iter().find(|member| {
        let mut needed = member.dependencies.iter().map(|needed| needed.name.as_str());
        !users.contains(member.name.as_str()) && needed.any(|n| is_harness(n) || users.contains(n))
    }) {
        users.insert(user.name.as_str());
    }
    users
}

/// The target's required features that the selection does not turn on.
fn lacking_features<'a>(
    package: &Package,
    target: &'a Target,
    selection: &Selection,
) -> Vec<&'a str> {
    let own_prefix = format!("{}/", package.name);
    let asked = selection.features.iter().map(|f| f.strip_prefix(&own_prefix).unwrap_or(f));
    let mut open: Vec<_> =
        asked.chain((!selection.no_default_features).then_some("default")).collect();
    let mut enabled = BTreeSet::new();
    while let Some(feature) = open.pop() {
        if enabled.insert(feature) {
            open.extend(package.features.get(feature).into_iter().flatten().map(String::as_str));
            // `dependency/feature` also turns an optional dependency on.
            open.extend(feature.split_once('/').map(|(dependency, _)| dependency));
        }
    }
    let required = target.required_features.iter().map(String::as_str);
    required.filter(|feature| !selection.all_features && !enabled.contains(feature)).collect()
}
