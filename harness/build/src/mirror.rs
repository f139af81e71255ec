//! Makes one folder equal to another, touching only what differs.
//!
//! Cargo rebuilds a crate when a source file is newer than its last build. So a
//! changed file must get the present time, even when going back to an older
//! commit, and an unchanged file must keep its time, or nothing is reused.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::{fs, io};

pub(super) fn mirror(from: &Path, to: &Path) -> io::Result<()> {
    // Cargo sees only the time of a link's target, so a link that now leads to
    // another old file would look unchanged. That is rare: start afresh.
    if retargets_a_link(from, to)? {
        fs::remove_dir_all(to)?;
    }
    update(from, to)
}

/// Removes a file, a link or a folder, if there is one.
pub(crate) fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}

/// Copies a file or a link to where there is none, and gives it the present time.
pub(crate) fn copy_file(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to.with_file_name(""))?;
    if from.is_symlink() {
        return symlink(fs::read_link(from)?, to);
    }
    // Not `fs::copy`, which keeps the source's time on macOS.
    let (mut source, mut copy) = (fs::File::open(from)?, fs::File::create_new(to)?);
    io::copy(&mut source, &mut copy)?;
    copy.set_permissions(source.metadata()?.permissions())
}

/// Whether writing here could reach the user's own files.
pub(crate) fn is_behind_a_link(path: &Path) -> bool {
    path.ancestors().skip(1).any(Path::is_symlink)
}

fn update(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(to)? {
        let entry = entry?;
        let (source, copy) = (from.join(entry.file_name()), entry.path());
        if !is_current(&source, &copy)? {
            remove(&copy)?;
        }
    }
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (source, copy) = (entry.path(), to.join(entry.file_name()));
        if entry.file_type()?.is_dir() {
            update(&source, &copy)?;
        } else if copy.symlink_metadata().is_err() {
            copy_file(&source, &copy)?;
        }
    }
    Ok(())
}

fn retargets_a_link(from: &Path, to: &Path) -> io::Result<bool> {
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (source, copy) = (entry.path(), to.join(entry.file_name()));
        let kind = entry.file_type()?;
        let exists = copy.symlink_metadata().is_ok();
        if exists && kind.is_symlink() && !is_current(&source, &copy)?
            || exists && kind.is_dir() && retargets_a_link(&source, &copy)?
        {
            return Ok(true);
        }
    }
    Ok(false)
}

fn is_current(source: &Path, copy: &Path) -> io::Result<bool> {
    let (Ok(wanted), present) = (source.symlink_metadata(), copy.symlink_metadata()?) else {
        return Ok(false);
    };
    let executable = |metadata: &fs::Metadata| metadata.permissions().mode() & 0o100 != 0;
    Ok(if wanted.file_type() != present.file_type() {
        false
    } else if wanted.is_symlink() {
        fs::read_link(source)? == fs::read_link(copy)?
    } else {
        wanted.is_dir()
            || (wanted.len() == present.len()
                && executable(&wanted) == executable(&present)
                && fs::read(source)? == fs::read(copy)?)
    })
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;

    fn write_long_ago(path: &Path, text: &str) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
        let file = fs::File::open(path).unwrap();
        file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    }

    fn is_fresh(path: &Path) -> bool {
        path.metadata().unwrap().modified().unwrap() > SystemTime::UNIX_EPOCH
    }

    #[test]
    fn only_changed_files_get_a_fresh_time() {
        let dir = tempfile::tempdir().unwrap();
        let (from, to) = (dir.path().join("from"), dir.path().join("to"));
        for (path, text) in [("src/same", "1"), ("src/edited", "2"), ("swap/in", "3")] {
            write_long_ago(&from.join(path), text);
        }
        for (path, text) in
            [("src/same", "1"), ("src/edited", "9"), ("swap", "a file"), ("gone/deep", "4")]
        {
            write_long_ago(&to.join(path), text);
        }
        mirror(&from, &to).unwrap();
        assert!(!is_fresh(&to.join("src/same")));
        assert!(is_fresh(&to.join("src/edited")));
        assert_eq!(fs::read_to_string(to.join("src/edited")).unwrap(), "2");
        assert_eq!(fs::read_to_string(to.join("swap/in")).unwrap(), "3");
        assert!(!to.join("gone").exists());
    }

    #[test]
    fn a_link_turned_to_an_old_file_looks_fresh() {
        let dir = tempfile::tempdir().unwrap();
        let (from, to) = (dir.path().join("from"), dir.path().join("to"));
        for (root, target) in [(&from, "new.rs"), (&to, "old.rs")] {
            write_long_ago(&root.join("src/old.rs"), "1");
            write_long_ago(&root.join("src/new.rs"), "2");
            symlink(target, root.join("src/lib.rs")).unwrap();
        }
        mirror(&from, &to).unwrap();
        assert_eq!(fs::read_to_string(to.join("src/lib.rs")).unwrap(), "2");
        assert!(is_fresh(&to.join("src/lib.rs")));
    }
}
