//! Cuts a text file into blocks of whole records.
//!
//! Whether a line break ends a record can depend on all that came before it, so borders are found
//! in order, each when it is first needed. That is much faster than parsing, and overlaps it.

use std::collections::BTreeMap;
use std::io::Read;
use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
use encoding_rs::{DecoderResult, Encoding, UTF_8};

use crate::Cause;
use crate::compression::{Compression, SIGNATURE_BYTES};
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
    compression: Compression,
    encoding: &'static Encoding,
}

impl Text {
    /// A byte order mark overrules `encoding`.
    pub fn open(file: &File, encoding: Option<&'static Encoding>) -> Result<Self, Cause> {
        let signature = file.read(0..file.size.min(SIGNATURE_BYTES))?;
        let name = file.path.to_string_lossy().to_lowercase();
        let compression = Compression::of_file(&name, &signature)?;
        let text = Self { file: file.clone(), compression, encoding: UTF_8 };
        let start = if text.is_plain() { signature } else { text.start(3)?.0 };
        let encoding = Encoding::for_bom(&start).map(|found| found.0).or(encoding).unwrap_or(UTF_8);
        Ok(Self { encoding, ..text })
    }

    /// Only such a file can be read from the middle.
    fn is_plain(&self) -> bool {
        self.compression == Compression::None && self.encoding == UTF_8
    }

    /// Up to `limit` bytes from its start, in UTF-8, and whether that is all of it.
    pub fn start(&self, limit: u64) -> Result<(Bytes, bool), Cause> {
        if self.is_plain() {
            return Ok((self.file.read(0..self.file.size.min(limit))?, self.file.size <= limit));
        }
        let (mut bytes, stream) = (Vec::new(), self.compression.decoder(self.file.reader())?);
        let is_all = (stream.take(limit).read_to_end(&mut bytes)? as u64) < limit;
        if self.encoding != UTF_8 {
            bytes = self.decode(&bytes, is_all)?.into_bytes();
        }
        Ok((bytes.into(), is_all))
    }

    fn decode(&self, bytes: &[u8], is_all: bool) -> Result<String, Cause> {
        let mut decoder = self.encoding.new_decoder_without_bom_handling();
        let size = decoder.max_utf8_buffer_length_without_replacement(bytes.len());
        let mut text = String::with_capacity(size.ok_or("it is too large to decode")?);
        match decoder.decode_to_string_without_replacement(bytes, &mut text, is_all).0 {
            DecoderResult::InputEmpty => Ok(text),
            _ => {
                let (line, name) = (1 + line_breaks(text.as_bytes()), self.encoding.name());
                Err(format!("line {line} has bytes that are not {name}; check the `encoding`")
                    .into())
            }
        }
    }

    /// A guess that errs high.
    pub fn decoded_size(&self) -> u64 {
        self.file.size.saturating_mul(if self.compression == Compression::None { 1 } else { 10 })
    }
}

/// The length of the byte order mark that `text` starts with.
pub(crate) fn mark_len(text: &[u8]) -> usize {
    Encoding::for_bom(text).map_or(0, |(_, len)| len)
}

/// Counts LF, CRLF and CR.
pub(crate) fn line_breaks(text: &[u8]) -> usize {
    let is_alone = |at: &usize| text.get(at + 1) != Some(&b'\n');
    memchr::memchr_iter(b'\n', text).count()
        + memchr::memchr_iter(b'\r', text).filter(is_alone).count()
}

/// The end of the first line that ends after `from`. A CR at the very end may be half of a CRLF.
pub(crate) fn line_end(bytes: &[u8], from: usize) -> Option<usize> {
    let at = from + memchr::memchr2(b'\n', b'\r', &bytes[from..])?;
    Some(at + if bytes[at] == b'\r' && *bytes.get(at + 1)? == b'\n' { 2 } else { 1 })
}

/// The number of line breaks before some positions of a file.
type LineIndex = Arc<Mutex<BTreeMap<u64, usize>>>;

pub(crate) struct Blocks {
    text: Text,
    block_bytes: u64,
    /// Where each block starts, as far as is known.
    starts: Mutex<Vec<u64>>,
    lines: LineIndex,
}

/// Whole records, and where they are.
pub(crate) struct Block {
    pub bytes: Bytes,
    /// The whole text, decoded.
    pub file: File,
    pub start: u64,
    lines: LineIndex,
}

impl Blocks {
    /// The first record is at `start` of the decoded text.
    pub fn new(text: Text, start: u64, block_bytes: u64) -> Result<Self, Cause> {
        if block_bytes == 0 || text.file.size / block_bytes > MAX_BLOCKS {
            return Err(
                format!("blocks of {block_bytes} bytes would be more than {MAX_BLOCKS}").into()
            );
        }
        Ok(Self { text, block_bytes, starts: Mutex::new(vec![start]), lines: Arc::default() })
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
        let (file, lines) = (self.text.file.clone(), self.lines.clone());
        if !self.text.is_plain() {
            let (start, file) = (starts[0], file.holding(self.text.start(u64::MAX)?.0));
            return Ok(Block { bytes: file.read(start..file.size)?, file, start, lines });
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
        Ok(Block { bytes: latest.map_or_else(|| file.read(start..end), Ok)?, file, start, lines })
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
                    let block =
                        Block { bytes, file: file.clone(), start, lines: self.lines.clone() };
                    let line = block.line_of((limit - start) as usize)?;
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
    /// The line of the file, from 1, that has this position of the block.
    pub fn line_of(&self, position: usize) -> Result<usize, Cause> {
        Ok(self.first_line()? + line_breaks(&self.bytes[..position]))
    }

    /// The same for positions that ascend.
    pub fn lines_of(&self, positions: impl Iterator<Item = usize>) -> Result<Vec<usize>, Cause> {
        let (mut lines, mut counted) = (Vec::new(), 0);
        for position in positions {
            let line = lines.last().map_or_else(|| self.first_line(), |&line| Ok(line))?;
            lines.push(line + line_breaks(&self.bytes[counted..position]));
            counted = position;
        }
        Ok(lines)
    }

    /// Only faults need lines, so they are counted on demand, and no part of the file twice.
    fn first_line(&self) -> Result<usize, Cause> {
        let mut known = self.lines.lock().unwrap_or_else(PoisonError::into_inner);
        let nearest = known.range(..=self.start).next_back();
        let (mut at, mut breaks) = nearest.map_or((0, 0), |(&at, &breaks)| (at, breaks));
        while at < self.start {
            let mut bytes = self.file.read(at..self.start.min(at + BLOCK_BYTES))?;
            if bytes.ends_with(b"\r") && at + (bytes.len() as u64) < self.start {
                bytes.truncate(bytes.len() - 1);
            }
            (at, breaks) = (at + bytes.len() as u64, breaks + line_breaks(&bytes));
            known.insert(at, breaks);
        }
        Ok(1 + breaks)
    }
}
