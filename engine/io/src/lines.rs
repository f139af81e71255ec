//! Reads text files line by line.

use crate::blocks::{BLOCK_BYTES, Blocks};
use crate::readers::{Readers, numbered};
use crate::storage::{File, find};
use crate::text::{Text, mark_len};
use crate::{Cause, Format, Location, Result};

/// The lines of some files, in blocks.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Lines {
    files: Readers<Blocks>,
    /// Each as a file, and a block of that.
    blocks: Vec<(usize, usize)>,
}

impl Lines {
    /// In a folder that has files of `format`, the others are left out.
    pub fn open(
        location: &Location,
        format: Option<Format>,
        block_bytes: Option<u64>,
    ) -> Result<Self> {
        let (found, bytes) = (find(location, format)?, block_bytes.unwrap_or(BLOCK_BYTES));
        let (files, opened) = Readers::open(location, found.each(), bytes, |bytes, file| {
            Ok(blocks_of_lines(file, *bytes)?.1)
        })?;
        Ok(Self { files, blocks: numbered(opened.iter().map(|file| file.1.count())) })
    }

    /// The number of blocks.
    pub fn blocks(&self) -> usize {
        self.blocks.len()
    }

    /// Hands over each line of a block, without its ending. An error is given the file and line.
    pub fn read(
        &self,
        block: usize,
        mut visit: impl FnMut(&str) -> Result<(), Cause>,
    ) -> Result<()> {
        let (file, block) = self.blocks[block];
        let (file, blocks) = &*self.files.get(file)?;
        let block = blocks.read(block, None).map_err(|cause| file.cannot_read(cause))?;
        let mut start = 0;
        while start < block.bytes.len() {
            let rest = &block.bytes[start..];
            let len = memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
            let line = str::from_utf8(&rest[..len]).map_err(|_| "it is not UTF-8".into());
            if let Err(cause) = line.and_then(&mut visit) {
                let line = block.line_of(start).map_err(|cause| file.cannot_read(cause))?;
                return Err(file.cannot_read(format!("line {line}: {cause}")));
            }
            start += len + if rest[len..].starts_with(b"\r\n") { 2 } else { 1 };
        }
        Ok(())
    }
}

/// A guess at the size of a file's text, and its blocks.
pub(crate) fn blocks_of_lines(file: &File, block_bytes: u64) -> Result<(u64, Blocks), Cause> {
    let text = Text::open(file, None)?;
    let start = mark_len(&text.start(4)?.0) as u64;
    Ok((text.decoded_size(), Blocks::new(text, start, block_bytes)?))
}
