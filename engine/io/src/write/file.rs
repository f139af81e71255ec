//! A frame as one file.

use std::fs;
use std::path::PathBuf;

use arrow::datatypes::SchemaRef;
use tempfile::TempDir;

use super::encoder::Encoder;
use super::{Batches, Mode, Output, staging_for};
use crate::manifest::Manifest;
use crate::storage::Store;
use crate::{Cause, Known, Location, Result};

/// A file that is being written. If it is dropped, nothing is left of it.
pub struct FileWrite {
    location: Location,
    store: Store,
    path: PathBuf,
    staged: PathBuf,
    encoder: Encoder,
    manifest: Manifest,
    row_groups: usize,
    _staging: TempDir,
}

impl FileWrite {
    /// Starts it, under another name.
    pub fn new(
        location: &Location,
        output: &Output,
        schema: &SchemaRef,
        known: Known,
    ) -> Result<Self> {
        let start = || {
            if matches!(output.mode, Mode::Append | Mode::OverwritePartitions) {
                return Err("one file can only be replaced; to add rows, write a folder, whose \
                            name has no extension"
                    .into());
            }
            let (store, path) = location.open()?;
            let staging = staging_for(&store, &path)?;
            let staged = staging.path().join(path.file_name().ok_or("it has no name")?);
            let encoder = Encoder::create(
                (fs::File::create_new(&staged)?, &staged),
                output.format,
                schema,
                &known,
            )?;
            let (location, manifest) = (location.clone(), Manifest::new(schema, &known)?);
            Ok::<_, Cause>(Self {
                location,
                store,
                path,
                staged,
                encoder,
                manifest,
                row_groups: 0,
                _staging: staging,
            })
        };
        start().map_err(|cause| location.cannot_write(cause))
    }

    /// Adds the next partition.
    pub fn add_partition(&mut self, batches: &mut Batches) -> Result<()> {
        let add = || {
            for batch in batches {
                self.encoder.write(&batch?)?;
            }
            self.encoder.end_row_group()
        };
        let row_groups = add().map_err(|cause| self.location.cannot_write(cause))?;
        self.manifest
            .partitions
            .push(row_groups - std::mem::replace(&mut self.row_groups, row_groups));
        Ok(())
    }

    /// Puts it in its place.
    pub fn commit(self) -> Result<()> {
        let commit = || {
            self.encoder.finish(Some(&self.manifest))?;
            match &self.store {
                Store::Local => {
                    // The file that it replaces may have been private.
                    if let Ok(old) = fs::metadata(&self.path) {
                        fs::set_permissions(&self.staged, old.permissions())?;
                    }
                    Ok::<_, Cause>(fs::rename(&self.staged, &self.path)?)
                }
                #[cfg(feature = "s3")]
                Store::S3(bucket) => bucket.put(&self.path, fs::File::open(&self.staged)?),
            }
        };
        commit().map_err(|cause| self.location.cannot_write(cause))
    }
}
