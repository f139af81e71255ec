//! Chooses the bench targets that are worth building, and builds them.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use benchgate_system::{interrupt, secrets};
use cargo_metadata::{Artifact, Message, Package, Target};
use memchr::memmem;
use walkdir::WalkDir;

use crate::cargo::{self, Cargo, Config};
use crate::wrapper::runner::{self, Run};
use crate::{BuildOptions, Configuration, Selection, manifests, outputs, wrapper};

pub(crate) const UNKNOWN_HARNESS: &str =
    "this bench target uses none of criterion, divan, libtest and benchgate-probe";
/// Aligns every function to 64 bytes. Without it, an edit elsewhere can move a
/// hot loop across a cache line and change its time by 30%.
pub(crate) const ALIGNMENT_FLAGS: [&str; 2] = ["-C", "llvm-args=-align-all-functions=6"];

/// One side's build in the shared folder.
pub(crate) struct Job<'a> {
    pub(crate) cargo: &'a Cargo,
    pub(crate) config: &'a Config,
    pub(crate) configuration: &'a Configuration,
    pub(crate) options: &'a BuildOptions,
    /// The copy of the repository's root.
    pub(crate) source: &'a Path,
    pub(crate) workspace: &'a Path,
    pub(crate) target: &'a Path,
}

pub(crate) struct BenchTarget {
    /// `package/target`.
    pub(crate) name: String,
    /// Or why it was not built.
    pub(crate) run: Result<Run, String>,
}

pub(crate) struct Built {
    pub(crate) benches: Vec<BenchTarget>,
    /// The other files and folders of Cargo's output that a benchmark may use while it runs.
    pub(crate) needed: BTreeSet<PathBuf>,
}

/// A bench target, or a library with `#[bench]` functions.
struct Candidate<'a> {
    package: &'a Package,
    target: &'a Target,
    uses_libtest: bool,
    obstacle: Option<String>,
}

pub(crate) fn build(job: &Job<'_>) -> Result<Built> {
    let members = job.cargo.metadata(job.workspace, ["--no-deps"])?.packages;
    let mut selection = with_optional_features(&job.options.selection, &members);
    selection.features.extend(job.configuration.features.iter().cloned());
    let candidates = candidates(&members, &selection)?;
    let wanted = Vec::from_iter(candidates.iter().filter(|it| it.obstacle.is_none()));

    let notes = tempfile::tempdir()?;
    let mut variables = wrapper::install(job)?;
    variables.push((runner::NOTES.to_owned(), notes.path().into()));
    variables.extend(compiler_variables(job));
    let messages = build_what_builds(&wanted, job.configuration.skips_broken_targets, |targets| {
        let mut command = job.cargo.command(job.workspace, "bench");
        command.args(selection.feature_flags()).envs(variables.iter().cloned());
        command.args(job.configuration.profile.iter().map(|name| format!("--profile={name}")));
        for Candidate { package, target, .. } in targets {
            command.args(["--package", &specification(&package.id.repr)]);
            if target.is_bench() {
                command.args(["--bench", &target.name]);
            }
        }
        command.args(targets.iter().any(|it| !it.target.is_bench()).then_some("--lib"));
        cargo::build(&mut command, job.target)
    })?;

    let describe = |Candidate { package, target, obstacle, .. }: Candidate<'_>| {
        let is_its = |built: &&Artifact| {
            (&built.package_id, &built.target.name) == (&package.id, &target.name)
                && built.target.kind == target.kind
        };
        let mut artifacts = outputs::artifacts(&messages).filter(is_its);
        let kind = if target.is_bench() { &target.name } else { "lib" };
        let name = format!("{}/{kind}", package.name);
        let run = match (obstacle, artifacts.find_map(|built| built.executable.as_ref())) {
            (Some(obstacle), _) => Err(obstacle),
            (None, None) => Err("it does not compile".to_owned()),
            (None, Some(executable)) => {
                let run = Run::of(executable.as_ref(), notes.path()).context(name.clone())?;
                Ok(without_our_variables(run, &variables))
            }
        };
        Ok(BenchTarget { name, run })
    };
    let benches = candidates.into_iter().map(describe).collect::<Result<_>>()?;
    Ok(Built { benches, needed: outputs::needed_at_run_time(&messages, job.target) })
}

fn compiler_variables(job: &Job<'_>) -> Vec<(String, OsString)> {
    // Cargo reads only one source of flags, so ours alone would hide the user's.
    let mut flags = [&job.config.rustflags[..], &job.configuration.rustflags].concat();
    if job.options.align && !flags.iter().any(|flag| flag.contains("-align-all-functions")) {
        flags.extend(ALIGNMENT_FLAGS.map(String::from));
    }
    let mut variables = Vec::new();
    if flags != job.config.rustflags {
        variables.push(("CARGO_ENCODED_RUSTFLAGS".to_owned(), flags.join("\x1f").into()));
    }
    if job.options.keep_symbols {
        let profile = job.configuration.profile().to_uppercase().replace('-', "_");
        variables.push((format!("CARGO_PROFILE_{profile}_STRIP"), "debuginfo".into()));
    }
    variables
}

fn without_our_variables(mut run: Run, ours: &[(String, OsString)]) -> Run {
    let is_ours =
        |key: &OsString| key == cargo::BUILD_DIR || ours.iter().any(|(name, _)| *key == **name);
    run.env.retain(|(key, _)| !is_ours(key));
    for (key, value) in &run.env {
        secrets::note_variable(&key.to_string_lossy(), &value.to_string_lossy());
    }
    run
}

/// What `--package` takes. Before Cargo 1.77, an id was `name 1.0.0 (path+file:///folder)`.
fn specification(id: &str) -> String {
    match id.strip_suffix(')').and_then(|id| id.split_once(" (path+")) {
        Some((release, url)) => format!("{url}#{}", release.replace(' ', ":")),
        None => id.to_owned(),
    }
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
    skips_any: bool,
    build: impl Fn(&[&Candidate<'_>]) -> Result<Vec<Message>>,
) -> Result<Vec<Message>> {
    let may_skip = |candidate: &Candidate<'_>| skips_any || candidate.uses_libtest;
    let those = |test: &dyn Fn(&Candidate<'_>) -> bool| {
        Vec::from_iter(wanted.iter().copied().filter(|candidate| test(candidate)))
    };
    let build_any = |some: &[_]| if some.is_empty() { Ok(Vec::new()) } else { build(some) };
    // One invocation where possible, so that features are unified and dependencies built once.
    let (benches, mut apart) =
        (those(&|it| it.target.is_bench()), those(&|it| !it.target.is_bench()));
    let (mut messages, mut failure) = match build_any(&benches) {
        Ok(messages) => (messages, None),
        Err(error) if benches.len() == 1 || benches.iter().all(|it| !may_skip(it)) => {
            return Err(error);
        }
        Err(error) => {
            interrupt::check()?;
            apart = those(&may_skip);
            (build_any(&those(&|it| !may_skip(it)))?, Some(error))
        }
    };
    for candidate in apart {
        interrupt::check()?;
        match build(&[candidate]) {
            Ok(more) => messages.extend(more),
            Err(error) => failure = Some(error),
        }
    }
    match failure {
        Some(error) if messages.is_empty() => Err(error),
        _ => Ok(messages),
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

#[cfg(test)]
mod tests {
    use super::specification;

    #[test]
    fn the_id_of_an_old_cargo_becomes_a_specification() {
        assert_eq!(specification("app 1.0.0 (path+file:///a%20b)"), "file:///a%20b#app:1.0.0");
        assert_eq!(specification("path+file:///a#app@1.0.0"), "path+file:///a#app@1.0.0");
    }
}
