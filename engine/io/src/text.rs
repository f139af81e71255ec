//! Cuts a text file into blocks of whole records.
//!
//! Whether a line break ends a record can depend on all that came before it, so borders are found
//! in order, each when it is first needed. That is much faster than parsing, and overlaps it.

use std::io::{BufRead, Read};
use std::sync::{Mutex, PoisonError};

use bytes::Bytes;
use encoding_rs::{Encoding, UTF_8};
use flate2::bufread::MultiGzDecoder;

use crate::Cause;
use crate::storage::File;

/// The default size of a block.
pub(crate) const BLOCK_BYTES: u64 = 16 << 20;

/// How far past its nominal end a block is read at first.
const OVERHANG_BYTES: u64 = 1 << 16;

/// No row is this long. It stops an unclosed quote from swallowing a large file.
const MAX_RECORD_BYTES: u64 = 1 << 28;

/// More blocks than this in one file come from a mistaken block size.
const MAX_BLOCKS: u64 = 1_000_000;

/// A text file that may be compressed, or in another encoding than UTF-8.
#[derive(Clone)]
pub(crate) struct Text {
    pub file: File,
    is_gzip: bool,
    encoding: &'static Encoding,
}

impl Text {
    /// A byte order mark overrules `encoding`.
    pub fn open(file: &File, encoding: Option<&'static Encoding>) -> Result<Self, Cause> {
        let start = file.read(0..file.size.min(3))?;
        let encoding = Encoding::for_bom(&start).map(|found| found.0).or(encoding).unwrap_or(UTF_8);
        Ok(Self { file: file.clone(), is_gzip: start.starts_with(&[0x1f, 0x8b]), encoding })
    }

    /// Only such a file can be read from the middle.
    fn is_plain(&self) -> bool {
        !self.is_gzip && self.encoding == UTF_8
    }

    /// Up to `limit` bytes from its start, in UTF-8, and whether that is all of it.
    pub fn start(&self, limit: u64) -> Result<(Bytes, bool), Cause> {
        if self.is_plain() {
            return Ok((self.file.read(0..self.file.size.min(limit))?, self.file.size <= limit));
        }
        let (mut bytes, file) = (Vec::new(), self.file.reader());
        let stream: Box<dyn Read> =
            if self.is_gzip { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
        let is_all = (stream.take(limit).read_to_end(&mut bytes)? as u64) < limit;
        if self.encoding != UTF_8 {
            bytes = self.encoding.decode(&bytes).0.into_owned().into();
        }
        Ok((bytes.into(), is_all))
    }

    /// A guess that errs high.
    pub fn decoded_size(&self) -> u64 {
        self.file.size.saturating_mul(if self.is_gzip { 10 } else { 1 })
    }
}

/// The length of the byte order mark that `text` starts with.
pub(crate) fn mark_len(text: &[u8]) -> usize {
    Encoding::for_bom(text).map_or(0, |(_, len)| len)
}

pub(crate) struct Blocks {
    text: Text,
    block_bytes: u64,
    /// Where each block starts, as far as is known.
    starts: Mutex<Vec<u64>>,
}

/// Whole records, and where they are.
pub(crate) struct Block {
    pub bytes: Bytes,
    file: File,
    start: u64,
}

impl Blocks {
    /// The first record is at `start` of the decoded text.
    pub fn new(text: Text, start: u64, block_bytes: u64) -> Result<Self, Cause> {
        if block_bytes == 0 || text.file.size / block_bytes > MAX_BLOCKS {
            return Err(
                format!("blocks of {block_bytes} bytes would be more than {MAX_BLOCKS}").into()
            );
        }
        Ok(Self { text, block_bytes, starts: Mutex::new(vec![start]) })
    }

    pub fn count(&self) -> usize {
        if self.text.is_plain() {
            self.text.file.size.div_ceil(self.block_bytes).max(1) as usize
        } else {
            1
        }
    }

    /// `record_end` is given bytes that start with a record, and a position. It finds the end of
    /// the first record that ends after there.
    pub fn read(
        &self,
        block: usize,
        record_end: impl Fn(&[u8], usize) -> Option<usize>,
    ) -> Result<Block, Cause> {
        let mut starts = self.starts.lock().unwrap_or_else(PoisonError::into_inner);
        let file = self.text.file.clone();
        if !self.text.is_plain() {
            let (start, file) = (starts[0], file.holding(self.text.start(u64::MAX)?.0));
            return Ok(Block { bytes: file.read(start..file.size)?, file, start });
        }
        let mut latest = None;
        while starts.len() < block + 2 {
            let start = starts[starts.len() - 1];
            let bytes = self.find(
                start,
                (starts.len() as u64).saturating_mul(self.block_bytes),
                &record_end,
            )?;
            starts.push(start + bytes.len() as u64);
            latest = Some(bytes);
        }
        let (start, end) = (starts[block], starts[block + 1]);
        drop(starts);
        Ok(Block { bytes: latest.map_or_else(|| file.read(start..end), Ok)?, file, start })
    }

    /// The records that start from `start` on and before `limit`.
    fn find(
        &self,
        start: u64,
        limit: u64,
        record_end: impl Fn(&[u8], usize) -> Option<usize>,
    ) -> Result<Bytes, Cause> {
        let (file, mut overhang) = (&self.text.file, OVERHANG_BYTES);
        if limit <= start || limit >= file.size {
            return file.read(start..if limit >= file.size { file.size } else { start });
        }
        loop {
            let end = file.size.min(limit + overhang);
            let bytes = file.read(start..end)?;
            match record_end(&bytes, (limit - start - 1) as usize) {
                Some(end) => return Ok(bytes.slice(..end)),
                None if end == file.size => return Ok(bytes),
                None if overhang < MAX_RECORD_BYTES => overhang *= 16,
                None => {
                    let line = Block { bytes, file: file.clone(), start }
                        .line_of((limit - start) as usize);
                    return Err(format!(
                        "the row at line {line} is over 256 MiB; is a quote left open?"
                    )
                    .into());
                }
            }
        }
    }
}

impl Block {
    /// The line of the file, from 1, that has this position of the block. Only errors need it.
    pub fn line_of(&self, position: usize) -> usize {
        let mut before = self.file.reader().take(self.start + position as u64);
        let (mut feeds, mut returns) = (0, 0);
        while let Some(bytes) = before.fill_buf().ok().filter(|bytes| !bytes.is_empty()) {
            feeds += memchr::memchr_iter(b'\n', bytes).count();
            returns += memchr::memchr_iter(b'\r', bytes).count();
            let len = bytes.len();
            before.consume(len);
        }
        1 + if feeds > 0 { feeds } else { returns }
    }
}
