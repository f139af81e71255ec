//! Copies an executable out of the shared build folder, and tells which harness it has.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use benchgate_measure::Kind;
use benchgate_probe::protocol;
use memchr::memmem;

/// From criterion's `--help`, so it is there only if criterion's arguments are really read.
const CRITERION_MARK: &str = "This executable is a Criterion.rs benchmark.";

/// Copies `built` to `copy`, with each shared path that was compiled into it replaced by its
/// revision's own, which has the same length.
///
/// Otherwise `env!("CARGO_MANIFEST_DIR")` and `env!("CARGO_BIN_EXE_x")` would lead both sides to
/// the files of whichever revision was built last.
pub(crate) fn copy_out(
    built: &Path,
    copy: &Path,
    paths: &[(PathBuf, PathBuf)],
) -> Result<Option<Kind>> {
    let mut bytes = fs::read(built)?;
    // Elsewhere an executable is signed, and would not start once changed.
    for (shared, own) in paths.iter().filter(|_| cfg!(target_os = "linux")) {
        let (shared, own) = (shared.as_os_str().as_bytes(), own.as_os_str().as_bytes());
        for at in Vec::from_iter(memmem::find_iter(&bytes, shared)) {
            bytes[at..at + shared.len()].copy_from_slice(own);
        }
    }
    let write = || {
        fs::create_dir_all(copy.parent().unwrap_or(copy))?;
        fs::write(copy, &bytes)?;
        fs::set_permissions(copy, built.metadata()?.permissions())
    };
    write().with_context(|| format!("cannot write {}", copy.display()))?;

    // Starting an unknown bench target would run its whole benchmark, so look first.
    let marks = [(protocol::ARGUMENT, Kind::Probe), (CRITERION_MARK, Kind::Criterion)];
    let found = marks.into_iter().find(|(mark, _)| memmem::find(&bytes, mark.as_bytes()).is_some());
    Ok(found.map(|(_, kind)| kind))
}
