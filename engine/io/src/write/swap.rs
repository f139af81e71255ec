//! Puts a staged folder in the place of another, on this machine.

use std::path::Path;
use std::{fs, io};

use tempfile::TempDir;

use crate::Cause;

/// Moves `staged` to `path`. What was there is deleted with `staging`, which is beside it.
pub(super) fn swap(staging: TempDir, staged: &Path, path: &Path) -> Result<(), Cause> {
    swap_with(staging, staged, path, |from, to| fs::rename(from, to))
}

fn swap_with(
    staging: TempDir,
    staged: &Path,
    path: &Path,
    mut rename: impl FnMut(&Path, &Path) -> io::Result<()>,
) -> Result<(), Cause> {
    if !path.exists() {
        return Ok(rename(staged, path)?);
    }
    let old = staging.path().join("old");
    fs::set_permissions(staged, fs::metadata(path)?.permissions())?;
    rename(path, &old)?;
    let Err(error) = rename(staged, path) else { return Ok(()) };
    let Err(second) = rename(&old, path) else { return Err(error.into()) };
    let _kept = staging.keep();
    let old = old.display();
    Err(format!(
        "{error}, and the old folder could not be put back ({second}); it is kept in {old}"
    )
    .into())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The message of a swap whose renames fail at these turns, and the folder that it ran in.
    fn fail_at(turns: &[usize]) -> (String, TempDir) {
        let parent = tempfile::tempdir().unwrap();
        let staging = tempfile::tempdir_in(&parent).unwrap();
        let (staged, path) = (staging.path().join("new"), parent.path().join("sales"));
        for (folder, rows) in [(&staged, "new rows"), (&path, "old rows")] {
            fs::create_dir(folder).unwrap();
            fs::write(folder.join("part"), rows).unwrap();
        }
        let mut turn = 0;
        let outcome = swap_with(staging, &staged, &path, |from, to| {
            turn += 1;
            if turns.contains(&turn) { Err(io::Error::other("no")) } else { fs::rename(from, to) }
        });
        (outcome.unwrap_err().to_string(), parent)
    }

    #[test]
    fn the_old_folder_stays_or_is_put_back() {
        for turn in [1, 2] {
            let (_, parent) = fail_at(&[turn]);
            assert_eq!(fs::read_to_string(parent.path().join("sales/part")).unwrap(), "old rows");
            assert_eq!(fs::read_dir(&parent).unwrap().count(), 1);
        }
    }

    #[test]
    fn an_old_folder_that_cannot_be_put_back_is_kept_and_named() {
        let (message, _parent) = fail_at(&[2, 3]);
        let kept = Path::new(message.split_once("it is kept in ").unwrap().1);
        assert_eq!(fs::read_to_string(kept.join("part")).unwrap(), "old rows");
    }
}
