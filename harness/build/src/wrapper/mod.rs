//! Benchgate's executable also stands between Cargo and rustc, and between rustc and the linker.
//!
//! ```text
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

use std::ffi::{OsStr, OsString};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs, io};

use anyhow::{Context, Result};
use git2::{ObjectType, Oid};
use serde::{Deserialize, Serialize};

use crate::Recipe;

/// Holds links to Benchgate's executable, which knows its part from the path that starts it.
const FOLDER: &str = "benchgate-wrappers";
const COMPILER: &str = "compiler";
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
        match path.ends_with(COMPILER) {
            true => compiler::run(args, &settings),
            false => linker::run(&args, &settings),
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

/// The variables that make Cargo use the wrapper, for a build of `source` into `target`.
pub(crate) fn install(
    source: &Path,
    workspace: &Path,
    target: &Path,
    recipe: &Recipe,
) -> Result<[(&'static str, OsString); 2]> {
    clear_if_stale(target, recipe).with_context(|| format!("cannot use {}", target.display()))?;
    let settings = Settings {
        source: source.to_owned(),
        target: target.to_owned(),
        inner: cargo_config2::Config::load_with_cwd(workspace)?.build.rustc_wrapper,
        one_codegen_unit: recipe.one_codegen_unit,
    };
    let compiler = link_to_self(target, COMPILER.as_ref())?;
    Ok([("RUSTC_WRAPPER", compiler.into()), (SETTINGS, serde_json::to_string(&settings)?.into())])
}

/// Cargo does not know what a wrapper does, and would reuse what another one built.
fn clear_if_stale(target: &Path, recipe: &Recipe) -> Result<()> {
    let sources = Oid::hash_object(ObjectType::Blob, hooks::all_sources().as_bytes())?;
    let stamp = format!("{} {sources} {}", env!("CARGO_PKG_VERSION"), recipe.one_codegen_unit);
    let path = target.join(FOLDER).join("stamp");
    if !fs::read_to_string(&path).is_ok_and(|old| old == stamp) {
        remove_folder(target)?;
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

fn remove_folder(path: &Path) -> io::Result<()> {
    match fs::remove_dir_all(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}

fn succeeds(command: &mut Command) -> Result<bool> {
    let status = command.status();
    Ok(status.with_context(|| format!("cannot run {}", command.get_program().display()))?.success())
}
