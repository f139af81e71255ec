//! Standard output, and the folders that results go to.

use std::fs;
use std::io::{ErrorKind, Write as _};
use std::path::Path;

use anyhow::{Context, Result};

/// Writes to standard output, in colour only to a terminal and not under `NO_COLOR`.
/// A reader that has left, like `head`, is no error.
pub fn print(text: &str) -> Result<()> {
    match writeln!(anstream::stdout(), "{text}") {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(error).context("cannot write to standard output")
        }
        _ => Ok(()),
    }
}

/// Creates a folder of our own that git does not list, even if `target` is not ignored.
pub fn create_ignored_dir(dir: &Path) -> Result<()> {
    fs::create_dir_all(dir)
        .and_then(|()| fs::write(dir.join(".gitignore"), "*\n"))
        .with_context(|| format!("cannot write to {}", dir.display()))
}
