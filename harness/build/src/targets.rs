//! Chooses the bench targets that are worth building, and builds them.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use benchgate_system::interrupt;
use cargo_metadata::{Artifact, Package, Target};
use memchr::memmem;
use walkdir::WalkDir;

use crate::cargo::{self, cargo};
use crate::{Recipe, Selection, manifests, wrapper};

pub(crate) const UNKNOWN_HARNESS: &str =
    "this bench target uses none of criterion, divan, libtest and benchgate-probe";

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

/// A bench target, or a library with `#[bench]` functions.
struct Candidate<'a> {
    package: &'a Package,
    target: &'a Target,
    uses_libtest: bool,
    obstacle: Option<String>,
}

pub(crate) fn build(
    source: &Path,
    workspace: &Path,
    target_dir: &Path,
    recipe: &Recipe,
) -> Result<Built> {
    let metadata = cargo::metadata(workspace, ["--no-deps".to_owned()])?;
    let selection = &with_optional_features(&recipe.selection, &metadata.packages);
    let candidates = candidates(&metadata.packages, selection)?;
    let wanted = Vec::from_iter(candidates.iter().filter(|it| it.obstacle.is_none()));

    let mut variables = Vec::from(wrapper::install(source, workspace, target_dir, recipe)?);
    if recipe.align && !wanted.is_empty() {
        variables.push(("CARGO_ENCODED_RUSTFLAGS", cargo::aligned_rustflags(workspace)?.into()));
    }
    if recipe.keep_symbols {
        variables.push(("CARGO_PROFILE_BENCH_STRIP", "debuginfo".into()));
    }
    let artifacts = build_what_builds(&wanted, |targets| {
        let mut command = cargo(workspace, "bench");
        command.arg("--no-run").args(selection.feature_flags()).envs(variables.iter().cloned());
        for Candidate { package, target, .. } in targets {
            command.args(["--package", &package.id.repr]);
            if target.is_bench() {
                command.args(["--bench", &target.name]);
            }
        }
        command.args(targets.iter().any(|it| !it.target.is_bench()).then_some("--lib"));
        cargo::artifacts(&mut command, target_dir)
    })?;

    let describe = |Candidate { package, target, obstacle, .. }: Candidate<'_>| {
        let is_its = |built: &&Artifact| {
            (&built.package_id, &built.target.name) == (&package.id, &target.name)
                && built.target.kind == target.kind
        };
        let executable = artifacts.iter().filter(is_its).find_map(|built| built.executable.clone());
        let executable = executable.map(PathBuf::from).ok_or("it does not compile".to_owned());
        BenchTarget {
            name: format!(
                "{}/{}",
                package.name,
                if target.is_bench() { &target.name } else { "lib" }
            ),
            package_dir: package.manifest_path.with_file_name("").into(),
            executable: obstacle.map_or(executable, Err),
        }
    };
    let binaries = artifacts.iter().filter(|built| built.target.is_bin());
    let binaries = binaries.filter_map(|built| Some(PathBuf::from(built.executable.clone()?)));
    Ok(Built {
        binaries: BTreeSet::from_iter(binaries).into_iter().collect(),
        benches: candidates.into_iter().map(describe).collect(),
    })
}

fn candidates<'a>(members: &'a [Package], selection: &Selection) -> Result<Vec<Candidate<'a>>> {
    let users = harness_users(members);
    let listed = |list: &[String], name: &str| list.is_empty() || list.iter().any(|n| n == name);
    let mut candidates = Vec::new();
    for package in members.iter().filter(|package| listed(&selection.packages, &package.name)) {
        let manifest = package.manifest_path.as_std_path();
        for target in &package.targets {
            let uses_libtest = if target.is_bench() && listed(&selection.benches, &target.name) {
                !manifests::has_own_harness(manifest, &target.name)?
            } else if selection.benches.is_empty() && has_bench_functions(manifest, target)? {
                true
            } else {
                continue;
            };
            let lacking = lacking_features(package, target, selection);
            let obstacle = match uses_libtest || users.contains(package.name.as_str()) {
                true if lacking.is_empty() => None,
                true => Some(format!("it needs --features {}", lacking.join(","))),
                false => Some(UNKNOWN_HARNESS.to_owned()),
            };
            candidates.push(Candidate { package, target, uses_libtest, obstacle });
        }
    }
    Ok(candidates)
}

/// Most libraries have none, and building all their tests to find that out would take long.
fn has_bench_functions(manifest: &Path, target: &Target) -> Result<bool> {
    if !target.is_lib() || !manifests::benches_its_library(manifest)? {
        return Ok(false);
    }
    let files = WalkDir::new(target.src_path.with_file_name("")).into_iter().flatten();
    let mut sources = files.filter(|file| file.path().extension().is_some_and(|it| it == "rs"));
    let has_one = |text: Vec<u8>| memmem::find(&text, b"#[bench]").is_some();
    Ok(sources.any(|file| fs::read(file.path()).is_ok_and(has_one)))
}

/// Stable Rust never compiles `#[bench]`, so such a target may have been broken for years. It must
/// not keep the others from being measured.
fn build_what_builds(
    wanted: &[&Candidate<'_>],
    build: impl Fn(&[&Candidate<'_>]) -> Result<Vec<Artifact>>,
) -> Result<Vec<Artifact>> {
    let those = |test: fn(&Candidate<'_>) -> bool| {
        Vec::from_iter(wanted.iter().copied().filter(|candidate| test(candidate)))
    };
    let build_any = |some: &[_]| if some.is_empty() { Ok(Vec::new()) } else { build(some) };
    // One invocation where possible, so that features are unified and dependencies built once.
    let (benches, mut apart) =
        (those(|it| it.target.is_bench()), those(|it| !it.target.is_bench()));
    let (mut artifacts, mut failure) = match build_any(&benches) {
        Ok(artifacts) => (artifacts, None),
        Err(error) if benches.len() == 1 || benches.iter().all(|it| !it.uses_libtest) => {
            return Err(error);
        }
        Err(error) => {
            interrupt::check()?;
            apart = those(|it| it.uses_libtest);
            (build_any(&those(|it| !it.uses_libtest))?, Some(error))
        }
    };
    for candidate in apart {
        interrupt::check()?;
        match build(&[candidate]) {
            Ok(more) => artifacts.extend(more),
            Err(error) => failure = Some(error),
        }
    }
    match failure {
        Some(error) if artifacts.is_empty() => Err(error),
        _ => Ok(artifacts),
    }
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

/// The members that depend on criterion, divan or the probe, directly or through other members.
fn harness_users(members: &[Package]) -> BTreeSet<&str> {
    // Wrappers such as `codspeed-criterion-compat` hand on the real harness.
    let is_harness = |name: &str| {
        name == "benchgate-probe" || name.contains("criterion") || name.contains("divan")
    };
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
