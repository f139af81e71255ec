//! Finds the files that a location means.

use std::fs;
use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};

use super::{File, Location, Store};
use crate::manifest::{MANIFEST, Manifest};
use crate::write::is_part_name;
use crate::{Cause, Format, Result};

/// Deeper than any table's folders, and it ends a loop of links.
const MAX_DEPTH: usize = 32;

pub(crate) struct Found {
    /// In order, each with its path below the folder or the fixed start of the glob.
    pub files: Vec<(PathBuf, File)>,
    /// If Shardframe wrote exactly these files.
    pub manifest: Option<Manifest>,
}

impl Found {
    pub fn each(&self) -> impl Iterator<Item = &File> + Clone {
        self.files.iter().map(|(_, file)| file)
    }
}

/// In a folder that has files of `format`, the others are left out.
pub(crate) fn find(location: &Location, format: impl Into<Option<Format>>) -> Result<Found> {
    let format = format.into();
    let found = location.open().and_then(|(store, path)| find_in(&store, &path, format));
    match found.map_err(|cause| location.cannot_read(cause))? {
        Found { files, manifest: None } if files.is_empty() => {
            Err(location.cannot_read("there is no such file, nor any in such a folder or glob"))
        }
        found => Ok(found),
    }
}

fn find_in(store: &Store, path: &Path, format: Option<Format>) -> Result<Found, Cause> {
    let is_pattern = |part: &Path| part.to_string_lossy().contains(['*', '?', '[']);
    let exists = |part: &Path| matches!(store, Store::Local) && part.exists();
    let folder = path.ancestors().find(|part| !is_pattern(part) || exists(part)).unwrap_or(path);
    if let Some(file) = if folder == path { store.file(path)? } else { None } {
        return Ok(Found { files: vec![(PathBuf::new(), file)], manifest: None });
    }
    let pattern = path.strip_prefix(folder)?.to_string_lossy();
    let depth = if pattern.is_empty() || pattern.contains("**") {
        MAX_DEPTH
    } else {
        pattern.split('/').count()
    };
    let mut files = Vec::new();
    for file in store.list(folder, depth)? {
        files.push((file.path.strip_prefix(folder)?.to_owned(), file));
    }

    let manifest = files.iter().find(|(name, _)| name == Path::new(MANIFEST));
    let manifest =
        manifest.map(|(_, file)| Manifest::parse(&file.read(0..file.size)?)).transpose()?;
    files.retain(|(name, _)| !is_hidden(name));
    if let Some(manifest) = &manifest {
        // In a bucket, the parts of a write that is under way or was replaced lie beside the others.
        let listed: std::collections::HashSet<_> =
            manifest.files.iter().map(|(name, _)| name).collect();
        files.retain(|(name, _)| {
            matches!(store, Store::Local) || !is_part_name(name) || listed.contains(name)
        });
    }
    if !pattern.is_empty() {
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        let pattern = Pattern::new(&pattern)?;
        files.retain(|(name, _)| pattern.matches_path_with(name, options));
    } else if let Some(format) = format
        && files.iter().any(|(name, _)| format.is_name(name))
    {
        files.retain(|(name, _)| format.is_name(name));
    }
    files.sort_by_cached_key(|(name, _)| (natural_order(name), name.clone()));
    let manifest = manifest.filter(|manifest| pattern.is_empty() && manifest.lists(&files));
    Ok(Found { files, manifest })
}

/// Writers leave marks such as `_SUCCESS` and `.part.crc` among the data.
fn is_hidden(name: &Path) -> bool {
    let mut parts = name.iter().map(|part| part.to_string_lossy());
    parts.any(|part| part.starts_with('.') || (part.starts_with('_') && !part.contains('=')))
}

/// Runs of digits compare as numbers, so that `part.2` comes before `part.10`.
fn natural_order(name: &Path) -> Vec<(usize, Vec<u8>)> {
    let runs = name
        .as_os_str()
        .as_encoded_bytes()
        .chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    let key = |run: &[u8]| {
        let digits = &run[run.iter().take_while(|&&byte| byte == b'0').count()..];
        if run[0].is_ascii_digit() {
            (digits.len(), digits.to_vec())
        } else {
            (usize::MAX, run.to_vec())
        }
    };
    runs.map(key).collect()
}

impl Store {
    fn file(&self, path: &Path) -> Result<Option<File>, Cause> {
        match self {
            Self::Local => {
                let metadata = fs::metadata(path)?;
                Ok((!metadata.is_dir()).then(|| File::local(path.into(), &metadata)))
            }
            #[cfg(feature = "s3")]
            Self::S3(bucket) => bucket.file(path),
        }
    }

    fn list(&self, folder: &Path, depth: usize) -> Result<Vec<File>, Cause> {
        match self {
            Self::Local => walk(folder, depth),
            #[cfg(feature = "s3")]
            Self::S3(bucket) => bucket.list(folder),
        }
    }
}

/// The files in a folder on this machine, down to `depth` levels.
pub(crate) fn walk(folder: &Path, depth: usize) -> Result<Vec<File>, Cause> {
    let (mut files, mut pending) = (Vec::new(), vec![(folder.to_owned(), depth)]);
    while let Some((folder, depth)) = pending.pop() {
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            // A link that leads nowhere counts as a file, and fails only if it is read.
            let metadata = fs::metadata(entry.path()).or_else(|_| entry.metadata())?;
            if !metadata.is_dir() {
                files.push(File::local(entry.path(), &metadata));
            } else if depth > 1 {
                pending.push((entry.path(), depth - 1));
            }
        }
    }
    Ok(files)
}
