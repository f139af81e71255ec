//! Benchgate's executable also stands between Cargo and rustc, and between rustc and the linker.
//!
//! ```text
//! cargo ── wrapper, in place of the benchmark, to see what Cargo gives it
//! cargo ── wrapper ── rustc ── wrapper ── cc
//!          │                   └ keeps a benchmark's objects, so that it can be linked again
//!          ├ compiles criterion, divan and libtest with a hook that serves turns
//!          └ gives the project's own crates one codegen unit
//! ```
//!
//! So the project's manifests and lock file stay as they are, wherever its harness comes from.

mod compiler;
mod hooks;
pub(crate) mod linker;
mod patches;
pub(crate) mod runner;

use std::ffi::{OsStr, OsString};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::targets::Job;
use crate::{digest, mirror};

/// Holds links to Benchgate's executable, which knows its part from the path that starts it.
const FOLDER: &str = "benchgate-wrappers";
const COMPILER: &str = "compiler";
const RUNNER: &str = "runner";
const SETTINGS: &str = "BENCHGATE_WRAPPER";

#[derive(Serialize, Deserialize)]
struct Settings {
    source: PathBuf,
    target: PathBuf,
    /// The user's own wrapper, such as sccache.
    inner: Option<PathBuf>,
    one_codegen_unit: bool,
}

/// Plays a wrapper's part, if Cargo or rustc started this process as one. Any program that builds
/// revisions must call it first.
pub fn serve_as_wrapper() -> Option<ExitCode> {
    let mut args = env::args_os();
    let path = PathBuf::from(args.next()?);
    path.parent()?.ends_with(FOLDER).then_some(())?;
    let args = Vec::from_iter(args);
    let serve = || {
        let settings = serde_json::from_str(&env::var(SETTINGS)?)?;
        match path.file_name().and_then(OsStr::to_str) {
            Some(COMPILER) => compiler::run(args, &settings),
            Some(RUNNER) => runner::run(&args),
            _ => linker::run(&args, &settings),
        }
    };
    Some(match serve() {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: Benchgate's wrapper failed: {error:#}");
            ExitCode::FAILURE
        }
    })
}

/// The variables that make Cargo use the wrapper for this build.
pub(crate) fn install(job: &Job<'_>) -> Result<Vec<(String, OsString)>> {
    let (target, one_codegen_unit) = (job.target, job.options.one_codegen_unit);
    clear_if_stale(target, one_codegen_unit)
        .with_context(|| format!("cannot use {}", target.display()))?;
    let settings = Settings {
        source: job.source.to_owned(),
        target: target.to_owned(),
        inner: job.config.rustc_wrapper.clone(),
        one_codegen_unit,
    };
    // Cargo splits this one at spaces, and the relative path has none.
    let runner = pathdiff::diff_paths(link_to_self(target, RUNNER.as_ref())?, job.workspace);
    let platform = job.config.triple.to_uppercase().replace(['-', '.'], "_");
    Ok(vec![
        ("RUSTC_WRAPPER".to_owned(), link_to_self(target, COMPILER.as_ref())?.into()),
        (format!("CARGO_TARGET_{platform}_RUNNER"), runner.unwrap_or_default().into()),
        (SETTINGS.to_owned(), serde_json::to_string(&settings)?.into()),
    ])
}

/// Cargo does not know what a wrapper does, and would reuse what another one built.
fn clear_if_stale(target: &Path, one_codegen_unit: bool) -> Result<()> {
    let sources = digest(hooks::all_sources());
    let stamp = format!("{} {sources} {one_codegen_unit}", env!("CARGO_PKG_VERSION"));
    let path = target.join(FOLDER).join("stamp");
    if !fs::read_to_string(&path).is_ok_and(|old| old == stamp) {
        mirror::remove(target)?;
        fs::create_dir_all(target.join(FOLDER))?;
        fs::write(path, stamp)?;
    }
    Ok(())
}

fn link_to_self(target: &Path, name: &OsStr) -> Result<PathBuf> {
    let (folder, executable) = (target.join(FOLDER), env::current_exe()?.canonicalize()?);
    let path = folder.join(name);
    if !fs::read_link(&path).is_ok_and(|old| old == executable) {
        // Compilers that run side by side may all be doing this.
        let draft = folder.join(format!("draft-{}", std::process::id()));
        symlink(executable, &draft)?;
        fs::rename(draft, &path)?;
    }
    Ok(path)
}

fn succeeds(command: &mut Command) -> Result<bool> {
    let status = command.status();
    Ok(status.with_context(|| format!("cannot run {}", command.get_program().display()))?.success())
}
