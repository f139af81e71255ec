//! Lets another process find the files that this one found, whatever has joined them since.

use std::path::PathBuf;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::{Address, CHANGED, File, Location, Store, Version};
use crate::{Cause, Result};

/// Some files of a location, each in one version.
#[derive(Serialize, Deserialize)]
pub(crate) struct Pinned {
    address: Address,
    files: Vec<Pin>,
    since: SystemTime,
}

#[derive(Serialize, Deserialize)]
struct Pin {
    path: PathBuf,
    size: u64,
    modified: Option<SystemTime>,
    tag: Option<String>,
}

impl Pinned {
    pub fn new<'a>(location: &Location, files: impl Iterator<Item = &'a File>) -> Self {
        let pin = |file: &File| {
            let (modified, tag) = match &file.version {
                Version::Local(modified) => (*modified, None),
                #[cfg(feature = "s3")]
                Version::S3(_, tag) => (None, tag.clone()),
                Version::Decoded(_) => (None, None),
            };
            Pin { path: file.path.clone(), size: file.size, modified, tag }
        };
        Self {
            address: Address::new(location, None),
            files: files.map(pin).collect(),
            since: SystemTime::now(),
        }
    }

    pub fn file(&self, at: usize) -> Result<File> {
        let pin = &self.files[at];
        match self.address.store().map_err(|cause| self.address.location().cannot_read(cause))? {
            Store::Local => {
                self.local(pin).map_err(|cause| Location::new(&pin.path).cannot_read(cause))
            }
            #[cfg(feature = "s3")]
            Store::S3(bucket) => {
                let version = Version::S3(bucket.clone(), pin.tag.clone());
                Ok(File { path: pin.path.clone(), size: pin.size, version })
            }
        }
    }

    /// A copy on another machine has a time of its own, and counts if it was there before the pin.
    fn local(&self, pin: &Pin) -> Result<File, Cause> {
        let unseen = |cause| format!("{cause}; each worker must have it at this path");
        let metadata = std::fs::metadata(&pin.path).map_err(unseen)?;
        let modified = metadata.modified().ok();
        if metadata.len() != pin.size || (modified != pin.modified && modified > Some(self.since)) {
            return Err(format!("{CHANGED}, or this worker has another copy of it").into());
        }
        Ok(File::local(pin.path.clone(), &metadata))
    }
}
