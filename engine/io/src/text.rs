//! A text file, whatever its compression and encoding, and its line breaks.

use std::io::Read;

use bytes::Bytes;
use encoding_rs::{DecoderResult, Encoding, UTF_8};

use crate::Cause;
use crate::compression::{Compression, SIGNATURE_BYTES};
use crate::storage::File;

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
    pub fn is_plain(&self) -> bool {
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
