//! Copies an executable out of the shared build folder, and tells which harness it has.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use benchgate_probe::{hook, protocol};
use benchgate_system::process;
use benchgate_system::program::Kind;
use memchr::memmem;
use walkdir::WalkDir;

use crate::checkout::relocated;
use crate::{digest, mirror};

/// From criterion's `--help`, so it is there only if criterion's arguments are really read.
const CRITERION_MARK: &str = "This executable is a Criterion.rs benchmark.";
/// How an executable or a library for macOS begins.
const MACH_O: [u8; 4] = [0xCF, 0xFA, 0xED, 0xFE];

pub(crate) struct Copied {
    /// The ways in which it can be driven, with the best first.
    pub(crate) kinds: Vec<Kind>,
    /// Of its bytes as they were built.
    pub(crate) digest: String,
}

/// Copies `built` to `copy`, and [relocates](relocate) it.
pub(crate) fn copy_out(built: &Path, copy: &Path, paths: &[(PathBuf, PathBuf)]) -> Result<Copied> {
    let mut bytes = fs::read(built)?;
    let digest = digest(&bytes);
    write_relocated(&mut bytes, built, copy, paths)?;

    // Starting an unknown bench target would run its whole benchmark, so look first.
    let marks = [
        (protocol::ARGUMENT, Kind::Probe),
        (hook::VARIABLE, Kind::Hooked),
        (CRITERION_MARK, Kind::Criterion),
    ];
    let found = marks.iter().filter(|(mark, _)| memmem::find(&bytes, mark.as_bytes()).is_some());
    Ok(Copied { kinds: found.map(|&(_, kind)| kind).collect(), digest })
}

/// The same for any file, or for all that is in a folder.
pub(crate) fn copy_all(built: &Path, copy: &Path, paths: &[(PathBuf, PathBuf)]) -> Result<()> {
    for entry in WalkDir::new(built) {
        let entry = entry?;
        let (from, kind) = (entry.path(), entry.file_type());
        let to = relocated(from, built, copy).context("it lies elsewhere")?;
        if kind.is_dir() {
            fs::create_dir_all(to)?;
        } else if kind.is_symlink() {
            mirror::copy_file(from, &to)?;
        } else if kind.is_file() {
            write_relocated(&mut fs::read(from)?, from, &to, paths)?;
        }
    }
    Ok(())
}

fn write_relocated(
    bytes: &mut [u8],
    built: &Path,
    copy: &Path,
    paths: &[(PathBuf, PathBuf)],
) -> Result<()> {
    let has_changed = relocate(bytes, paths);
    let write = || -> Result<()> {
        fs::create_dir_all(copy.parent().unwrap_or(copy))?;
        fs::write(copy, &bytes)?;
        fs::set_permissions(copy, built.metadata()?.permissions())?;
        // macOS does not start an executable that has changed since it was signed.
        if cfg!(target_os = "macos") && has_changed && bytes.starts_with(&MACH_O) {
            let mut sign = Command::new("codesign");
            sign.args(["--force", "--sign", "-"]).arg(copy).stderr(Stdio::null());
            ensure!(process::run(&mut sign)?.success(), "codesign failed");
        }
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", copy.display()))
}

/// Replaces each shared path that was compiled in by its revision's own, which has the same length.
/// Gives whether there was any.
///
/// Otherwise `env!("CARGO_MANIFEST_DIR")` and `env!("CARGO_BIN_EXE_x")` would lead both sides to
/// the files of whichever revision was built last.
pub(crate) fn relocate(bytes: &mut [u8], paths: &[(PathBuf, PathBuf)]) -> bool {
    let mut has_changed = false;
    for (shared, own) in paths {
        let (shared, own) = (shared.as_os_str().as_bytes(), own.as_os_str().as_bytes());
        for at in Vec::from_iter(memmem::find_iter(bytes, shared)) {
            bytes[at..at + shared.len()].copy_from_slice(own);
            has_changed = true;
        }
    }
    has_changed
}
