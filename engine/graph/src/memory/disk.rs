//! The files that hold spilled data.
//!
//! They have no names, so the system removes them however the process ends. Many values share
//! each, which keeps the number of open files low. Threads that spill at once have a file each.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

use super::machine;
use crate::lock;

/// A file's space is given back when its last value has been dropped.
const FILE_BYTES: u64 = 1 << 29;

/// Where one run spills.
pub(super) struct Disk {
    folder: Option<PathBuf>,
    /// The files that have room and no writer, with their lengths.
    idle: Mutex<Vec<(Weak<File>, u64)>>,
    is_used: AtomicBool,
}

/// Some bytes on disk.
pub struct Extent {
    file: Arc<File>,
    range: Range<u64>,
}

/// Reads or writes at a position of its own, so that any number can use one file at once.
struct Cursor<'a> {
    file: &'a File,
    position: u64,
}

impl Disk {
    /// It makes no file until one is needed.
    pub fn new(folder: Option<PathBuf>) -> Self {
        Self { folder, idle: Mutex::default(), is_used: false.into() }
    }

    pub fn is_used(&self) -> bool {
        self.is_used.load(Relaxed)
    }

    fn folder(&self) -> PathBuf {
        self.folder.clone().unwrap_or_else(machine::spill_folder)
    }

    /// Keeps what `write` writes. An error names the folder.
    pub fn append(
        &self,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<Extent> {
        self.is_used.store(true, Relaxed);
        let append = || {
            let (file, start) = self.file_with_room()?;
            let cursor = Cursor { file: &file, position: start };
            let mut writer = BufWriter::with_capacity(1 << 18, cursor);
            write(&mut writer)?;
            let end = writer.into_inner().map_err(io::IntoInnerError::into_error)?.position;
            lock(&self.idle).extend((end < FILE_BYTES).then(|| (Arc::downgrade(&file), end)));
            Ok(Extent { file, range: start..end })
        };
        append().map_err(|cause: io::Error| {
            let message = format!("cannot spill to {}: {cause}", self.folder().display());
            io::Error::new(cause.kind(), message)
        })
    }

    fn file_with_room(&self) -> io::Result<(Arc<File>, u64)> {
        let mut idle = std::iter::from_fn(|| lock(&self.idle).pop());
        match idle.find_map(|(file, len)| Some((file.upgrade()?, len))) {
            Some(found) => Ok(found),
            None => Ok((Arc::new(tempfile::tempfile_in(self.folder())?), 0)),
        }
    }
}

impl Extent {
    /// A range of the bytes, counted from their own start.
    pub fn read(&self, range: Range<u64>) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; (range.end - range.start) as usize];
        Cursor { file: &self.file, position: self.range.start + range.start }
            .read_exact(&mut bytes)?;
        Ok(bytes)
    }
}

impl Read for Cursor<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        #[cfg(unix)]
        let count = std::os::unix::fs::FileExt::read_at(self.file, buffer, self.position)?;
        #[cfg(windows)]
        let count = std::os::windows::fs::FileExt::seek_read(self.file, buffer, self.position)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Write for Cursor<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        #[cfg(unix)]
        let count = std::os::unix::fs::FileExt::write_at(self.file, bytes, self.position)?;
        #[cfg(windows)]
        let count = std::os::windows::fs::FileExt::seek_write(self.file, bytes, self.position)?;
        self.position += count as u64;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
