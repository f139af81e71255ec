//! Copies an executable out of the shared build folder, and tells which harness it has.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use benchgate_measure::Kind;
use benchgate_probe::{hook, protocol};
use git2::{ObjectType, Oid};
use memchr::memmem;

/// From criterion's `--help`, so it is there only if criterion's arguments are really read.
const CRITERION_MARK: &str = "This executable is a Criterion.rs benchmark.";

pub(crate) struct Copied {
    /// The ways in which it can be driven, with the best first.
    pub(crate) kinds: Vec<Kind>,
    /// Of its bytes as they were built.
    pub(crate) digest: String,
}

/// Copies `built` to `copy`, and [relocates](relocate) it.
pub(crate) fn copy_out(built: &Path, copy: &Path, paths: &[(PathBuf, PathBuf)]) -> Result<Copied> {
    let mut bytes = fs::read(built)?;
    let digest = Oid::hash_object(ObjectType::Blob, &bytes)?.to_string();
    relocate(&mut bytes, paths);
    let write = || {
        fs::create_dir_all(copy.parent().unwrap_or(copy))?;
        fs::write(copy, &bytes)?;
        fs::set_permissions(copy, built.metadata()?.permissions())
    };
    write().with_context(|| format!("cannot write {}", copy.display()))?;

    // Starting an unknown bench target would run its whole benchmark, so look first.
    let marks = [
        (protocol::ARGUMENT, Kind::Probe),
        (hook::VARIABLE, Kind::Hooked),
        (CRITERION_MARK, Kind::Criterion),
    ];
    let found = marks.iter().filter(|(mark, _)| memmem::find(&bytes, mark.as_bytes()).is_some());
    Ok(Copied { kinds: found.map(|&(_, kind)| kind).collect(), digest })
}

/// Replaces each shared path that was compiled in by its revision's own, which has the same length.
/// Gives whether there was any.
///
/// Otherwise `env!("CARGO_MANIFEST_DIR")` and `env!("CARGO_BIN_EXE_x")` would lead both sides to
/// the files of whichever revision was built last.
pub(crate) fn relocate(bytes: &mut [u8], paths: &[(PathBuf, PathBuf)]) -> bool {
    let mut has_changed = false;
    // Elsewhere an executable is signed, and would not start once changed.
    for (shared, own) in paths.iter().filter(|_| cfg!(target_os = "linux")) {
        let (shared, own) = (shared.as_os_str().as_bytes(), own.as_os_str().as_bytes());
        for at in Vec::from_iter(memmem::find_iter(bytes, shared)) {
            bytes[at..at + shared.len()].copy_from_slice(own);
            has_changed = true;
        }
    }
    has_changed
}
