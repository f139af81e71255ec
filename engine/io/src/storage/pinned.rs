//! Lets another process find the same files.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::PathBuf;

use super::{Access, Found, Location, find};
use crate::{Format, Result};

/// A location, with what was found there.
#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) struct Pinned {
    /// A worker has a working folder of its own.
    absolute: PathBuf,
    options: (Option<String>, Option<String>, Option<Access>),
    format: Option<Format>,
    /// Of the names and sizes. A copy on another machine has other times.
    digest: u64,
    /// Workers keep what they have opened by its recipe, and must not reuse it for a later reading.
    reading: u64,
}

fn digest_of(found: &Found) -> u64 {
    let files = Vec::from_iter(found.files.iter().map(|(name, file)| (name, file.size)));
    BuildHasherDefault::<DefaultHasher>::new().hash_one(files)
}

impl Pinned {
    /// Finds the files, as [`find`] does.
    pub fn new(location: &Location, format: Option<Format>) -> Result<(Self, Found)> {
        let (found, Location { path, endpoint, region, access }) =
            (find(location, format)?, location.clone());
        let is_address = path.to_str().is_some_and(|path| path.contains("://"));
        let absolute = if is_address { Ok(path) } else { std::path::absolute(path) };
        let absolute = absolute.map_err(|cause| location.cannot_read(cause))?;
        let (options, digest) = ((endpoint, region, access), digest_of(&found));
        Ok((Self { absolute, options, format, digest, reading: fastrand::u64(..) }, found))
    }

    /// Finds them again, and fails if they are not the same.
    pub fn find(self) -> Result<(Location, Found)> {
        let (endpoint, region, access) = self.options;
        let location = Location { path: self.absolute, endpoint, region, access };
        let found = find(&location, self.format)?;
        if digest_of(&found) != self.digest {
            return Err(
                location.cannot_read("this worker sees other files there than the program did")
            );
        }
        Ok((location, found))
    }
}
