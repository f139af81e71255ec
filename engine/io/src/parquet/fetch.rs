//! Fetches column chunks with one request each.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use bytes::{Buf, Bytes};
use parquet::errors::ParquetError;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::{ChunkReader, Length};

use crate::Cause;
use crate::storage::File;

/// The chunks that the morsels of one row group have fetched, by where they start.
#[derive(Default)]
pub(crate) struct ChunkCache(Mutex<HashMap<u64, Arc<Mutex<Option<Bytes>>>>>);

impl ChunkCache {
    fn get(&self, start: u64, fetch: impl Fn() -> Result<Bytes, Cause>) -> Result<Bytes, Cause> {
        let slot =
            self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(start).or_default().clone();
        let mut slot = slot.lock().unwrap_or_else(PoisonError::into_inner);
        let bytes = slot.take().map_or_else(fetch, Ok)?;
        Ok(slot.insert(bytes).clone())
    }
}

/// A file of which some ranges are already here, each from one request.
pub(super) struct Fetched {
    file: File,
    /// By where they start.
    ranges: Vec<(u64, Bytes)>,
}

impl Fetched {
    pub fn nothing_of(file: &File) -> Self {
        Self { file: file.clone(), ranges: Vec::new() }
    }

    pub fn chunks<'a>(
        (file, cache): (&File, Option<&ChunkCache>),
        chunks: impl IntoIterator<Item = &'a ColumnChunkMetaData>,
    ) -> Result<Self, Cause> {
        let mut ranges = Vec::new();
        for (start, len) in chunks.into_iter().map(ColumnChunkMetaData::byte_range) {
            let fetch = || file.read(start..start.saturating_add(len));
            ranges.push((start, cache.map_or_else(fetch, |cache| cache.get(start, fetch))?));
        }
        ranges.sort_by_key(|(start, _)| *start);
        Ok(Self { file: file.clone(), ranges })
    }

    fn held_from(&self, start: u64) -> Option<Bytes> {
        let (from, bytes) =
            self.ranges[..self.ranges.partition_point(|(from, _)| *from <= start)].last()?;
        (start - from < bytes.len() as u64).then(|| bytes.slice((start - from) as usize..))
    }
}

impl Length for Fetched {
    fn len(&self) -> u64 {
        self.file.size
    }
}

impl ChunkReader for Fetched {
    type T = bytes::buf::Reader<Bytes>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        let rest = || self.file.read(start..self.file.size).map_err(ParquetError::External);
        Ok(self.held_from(start).map_or_else(rest, Ok)?.reader())
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        match self.held_from(start).filter(|held| held.len() >= length) {
            Some(held) => Ok(held.slice(..length)),
            None => self
                .file
                .read(start..start.saturating_add(length as u64))
                .map_err(ParquetError::External),
        }
    }
}
