//! What is done to the files of a folder, on this machine or in a bucket.

use std::fs;
use std::io::{ErrorKind, Seek, Write};
use std::path::{Path, PathBuf};

use super::File;
use crate::{Cause, STAGING_PREFIX};

/// Deeper than any table's folders, and it ends a loop of links.
const MAX_DEPTH: usize = 32;

#[derive(Clone)]
pub(crate) enum Store {
    Local,
    #[cfg(feature = "s3")]
    S3(std::sync::Arc<super::s3::Bucket>),
}

impl Store {
    /// `None` for a folder.
    pub fn file(&self, path: &Path) -> Result<Option<File>, Cause> {
        match self {
            Self::Local => {
                let metadata = fs::metadata(path)?;
                Ok((!metadata.is_dir()).then(|| File::local(path.into(), &metadata)))
            }
            #[cfg(feature = "s3")]
            Self::S3(bucket) => bucket.file(path),
        }
    }

    /// At least the files down to `depth` levels, or all.
    pub fn list(&self, folder: &Path, depth: Option<usize>) -> Result<Vec<File>, Cause> {
        match self {
            Self::Local => walk(folder, depth),
            #[cfg(feature = "s3")]
            Self::S3(bucket) => bucket.list(folder),
        }
    }

    /// Makes or replaces a small file, in one step.
    pub fn put(&self, path: &Path, contents: Vec<u8>) -> Result<(), Cause> {
        match self {
            Self::Local => {
                let name = format!("{STAGING_PREFIX}{:016x}", fastrand::u64(..));
                let staged = tempfile::TempPath::try_from_path(path.with_file_name(name))?;
                let mut file = fs::File::create_new(&staged)?;
                file.write_all(&contents)?;
                file.sync_all()?;
                Ok(staged.persist(path)?)
            }
            #[cfg(feature = "s3")]
            Self::S3(bucket) => bucket.put(path, std::io::Cursor::new(contents)),
        }
    }

    /// Moves a file of this machine to `path`.
    pub fn move_in(&self, staged: &Path, path: &Path) -> Result<(), Cause> {
        match self {
            Self::Local => {
                fs::create_dir_all(path.parent().unwrap_or(path))?;
                Ok(fs::rename(staged, path)?)
            }
            #[cfg(feature = "s3")]
            Self::S3(_) => {
                self.upload(fs::File::open(staged)?, path)?;
                Ok(fs::remove_file(staged)?)
            }
        }
    }

    /// Copies an open file to `path`, from its start.
    pub fn upload(&self, mut file: fs::File, path: &Path) -> Result<(), Cause> {
        file.rewind()?;
        match self {
            Self::Local => Ok(std::io::copy(&mut file, &mut fs::File::create(path)?).map(drop)?),
            #[cfg(feature = "s3")]
            Self::S3(bucket) => bucket.put(path, file),
        }
    }

    /// One that has gone already is no error.
    pub fn delete(&self, path: &Path) -> Result<(), Cause> {
        match self {
            Self::Local => match fs::remove_file(path) {
                Err(error) if error.kind() != ErrorKind::NotFound => Err(error.into()),
                _ => Ok(()),
            },
            #[cfg(feature = "s3")]
            Self::S3(bucket) => bucket.delete(path),
        }
    }
}

fn walk(folder: &Path, depth: Option<usize>) -> Result<Vec<File>, Cause> {
    let (mut files, mut pending): (_, Vec<(PathBuf, _)>) = (Vec::new(), vec![(folder.into(), 1)]);
    while let Some((folder, level)) = pending.pop() {
        if level > MAX_DEPTH {
            let deepest = folder.display();
            return Err(
                format!("{deepest} is over {MAX_DEPTH} folders deep; do links loop?").into()
            );
        }
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            // A link that leads nowhere counts as a file, and fails only if it is read.
            let metadata = match fs::metadata(entry.path()).or_else(|_| entry.metadata()) {
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                metadata => metadata?,
            };
            if !metadata.is_dir() {
                files.push(File::local(entry.path(), &metadata));
            } else if depth.is_none_or(|depth| level < depth) {
                pending.push((entry.path(), level + 1));
            }
        }
    }
    Ok(files)
}
