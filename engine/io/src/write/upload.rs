//! The parts of a folder on their way into a bucket.

use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use arrow::datatypes::SchemaRef;

use super::Output;
use crate::manifest::{MANIFEST, Manifest};
use crate::storage::s3::Bucket;
use crate::{Cause, Known};

pub(super) struct Upload {
    bucket: Arc<Bucket>,
    folder: PathBuf,
    /// What goes once the new manifest is there.
    replaced: Vec<PathBuf>,
    /// What goes if it never is.
    added: Mutex<Vec<PathBuf>>,
}

impl Upload {
    pub fn start(
        bucket: &Arc<Bucket>,
        folder: &Path,
        output: &Output,
        schema: &SchemaRef,
    ) -> Result<Self, Cause> {
        let files = bucket.list(folder)?;
        let names = files.iter().filter_map(|file| file.path.strip_prefix(folder).ok());
        output.check_replaces(names.clone())?;
        let (manifest, replaced): (Vec<_>, _) =
            names.map(Path::to_owned).partition(|name| name == Path::new(MANIFEST));
        let upload = Self {
            bucket: bucket.clone(),
            folder: folder.into(),
            replaced,
            added: Mutex::default(),
        };
        if manifest.is_empty() {
            // It lists no part, which hides them all from readers until the real one comes.
            let mut pending = Manifest::new(schema, &Known::default())?;
            pending.files.push(("unfinished".into(), 0));
            upload.put(Path::new(MANIFEST), Cursor::new(serde_json::to_vec(&pending)?))?;
        }
        Ok(upload)
    }

    fn added(&self) -> MutexGuard<'_, Vec<PathBuf>> {
        self.added.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn put(&self, name: &Path, contents: impl Read + Send + 'static) -> Result<(), Cause> {
        self.bucket.put(&self.folder.join(name), contents)?;
        self.added().push(name.into());
        Ok(())
    }

    pub fn commit(&self, manifest: Vec<u8>) -> Result<(), Cause> {
        // The manifest may arrive even if its answer does not, so from here on the parts stay.
        self.added().clear();
        self.bucket.put(&self.folder.join(MANIFEST), Cursor::new(manifest))?;
        self.replaced.iter().try_for_each(|name| self.bucket.delete(&self.folder.join(name)))
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        // The manifest is last, and stays if a part does.
        let _ = self
            .added()
            .iter()
            .rev()
            .try_for_each(|name| self.bucket.delete(&self.folder.join(name)));
    }
}
