//! A reader for each of some files. The program opens all, and a worker only those that it reads.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use shardframe_wire::{Code, Portable, Wire};

use crate::storage::{File, Pinned};
use crate::{Cause, Location, Result};

/// Opens one file, given the options that all share.
pub(crate) type Open<O, R> = fn(&O, &File) -> Result<R, Cause>;

type Opener<R> = Box<dyn Fn(&File) -> Result<R, Cause> + Send + Sync>;
type Entry<R> = Arc<(File, R)>;
type Known<R> = HashMap<usize, Entry<R>>;

#[derive(serde::Serialize, serde::Deserialize)]
#[serde(bound = "")]
pub(crate) struct Readers<R: 'static> {
    pinned: Pinned,
    open: Portable<Opener<R>>,
    #[serde(skip)]
    known: Mutex<Known<R>>,
}

impl<R> Readers<R> {
    /// Gives the readers too, in the order of `files`.
    pub fn open<'a, O: Wire>(
        location: &Location,
        files: impl Iterator<Item = &'a File> + Clone,
        options: O,
        open: Open<O, R>,
    ) -> Result<(Self, Vec<Entry<R>>)> {
        let open = Portable::new((Code(open), options), |shared| -> Opener<R> {
            Box::new(move |file| shared.0.0(&shared.1, file))
        });
        let pinned = Pinned::new(location, files.clone());
        let readers = Self { pinned, open, known: Mutex::default() };
        let all = files.enumerate().map(|(at, file)| readers.add(at, file.clone()));
        let all = all.collect::<Result<_>>()?;
        Ok((readers, all))
    }

    pub fn get(&self, at: usize) -> Result<Entry<R>> {
        let known = self.known().get(&at).cloned();
        known.map_or_else(|| self.add(at, self.pinned.file(at)?), Ok)
    }

    fn add(&self, at: usize, file: File) -> Result<Entry<R>> {
        let reader = (self.open)(&file).map_err(|cause| file.cannot_read(cause))?;
        Ok(self.known().entry(at).or_insert(Arc::new((file, reader))).clone())
    }

    fn known(&self) -> MutexGuard<'_, Known<R>> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The file of each block, and its number there, from the number of blocks in each file.
pub(crate) fn numbered(counts: impl Iterator<Item = usize>) -> Vec<(usize, usize)> {
    let of_file = |(file, count)| (0..count).map(move |block| (file, block));
    counts.enumerate().flat_map(of_file).collect()
}
