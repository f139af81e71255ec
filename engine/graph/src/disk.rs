//! The files that hold spilled data.
//!
//! They have no names, so the system removes them however the process ends. Many values share
//! each, which keeps the number of open files low.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use crate::{Settings, lock};

/// A file's space is given back when its last value has been read.
const SEGMENT_BYTES: u64 = 1 << 29;

/// Where one run spills.
pub struct Disk {
    folder: PathBuf,
    current: Mutex<Option<Arc<Mutex<File>>>>,
}

/// Some bytes on disk.
pub struct Extent {
    file: Arc<Mutex<File>>,
    range: Range<u64>,
}

impl Disk {
    /// It makes no file until one is needed.
    pub fn new(settings: &Settings) -> Self {
        let folder = settings.spill_folder.clone().unwrap_or_else(std::env::temp_dir);
        Self { folder, current: Mutex::default() }
    }

    /// Keeps what `write` writes. An error names the folder.
    pub fn keep(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<Extent> {
        self.append(write).map_err(|cause| {
            let message = format!("cannot spill to {}: {cause}", self.folder.display());
            io::Error::new(cause.kind(), message)
        })
    }

    fn append(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<Extent> {
        let mut current = lock(&self.current);
        let shared = match current.take() {
            Some(file) => file,
            None => Arc::new(Mutex::new(tempfile::tempfile_in(&self.folder)?)),
        };
        let mut file = lock(&shared);
        let start = file.seek(SeekFrom::End(0))?;
        let mut writer = BufWriter::with_capacity(1 << 16, &*file);
        write(&mut writer)?;
        writer.into_inner().map_err(io::IntoInnerError::into_error)?;
        let end = file.stream_position()?;
        drop(file);
        *current = (end < SEGMENT_BYTES).then(|| shared.clone());
        Ok(Extent { file: shared, range: start..end })
    }
}

impl Extent {
    /// A range of the bytes, counted from their own start.
    pub fn read(&self, range: Range<u64>) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; (range.end - range.start) as usize];
        let mut file = lock(&self.file);
        file.seek(SeekFrom::Start(self.range.start + range.start))?;
        file.read_exact(&mut bytes)?;
        Ok(bytes)
    }

    pub(crate) fn read_all(&self) -> io::Result<Vec<u8>> {
        self.read(0..self.range.end - self.range.start)
    }
}
