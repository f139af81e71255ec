//! The compression of a text file: known by its first bytes when read, and by its name when written.

use std::fs::File;
use std::io::{self, BufRead, BufWriter, Read, Write};

use crate::Cause;

/// So many bytes at the start of a file show its compression.
pub(crate) const SIGNATURE_BYTES: u64 = 10;

const SUFFIXES: [(&str, Compression); 6] = [
    (".gz", Compression::Gzip),
    (".gzip", Compression::Gzip),
    (".zst", Compression::Zstd),
    (".zstd", Compression::Zstd),
    (".bz2", Compression::Bzip2),
    (".xz", Compression::Xz),
];

const REFUSED_SUFFIXES: [&str; 11] =
    [".zip", ".7z", ".lz4", ".snappy", ".sz", ".br", ".deflate", ".zz", ".lzma", ".lzo", ".z"];

const REFUSED_SIGNATURES: [(&[u8], &str); 5] = [
    (b"PK\x03\x04", "a zip archive or a spreadsheet"),
    (b"7z\xbc\xaf\x27\x1c", "a 7z archive"),
    (b"\x04\x22\x4d\x18", "compressed with lz4"),
    (b"\xff\x06\0\0sNaPpY", "compressed with snappy"),
    (b"\x1f\x9d", "compressed with Unix compress"),
];

const KNOWN: &str = "text may be compressed with gzip, zstd, bzip2 or xz";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Compression {
    None,
    Gzip,
    Zstd,
    Bzip2,
    Xz,
}

/// A name in lower case, without the suffix of any compression, known or refused.
pub(crate) fn strip_suffix(name: &str) -> &str {
    let mut suffixes = SUFFIXES.iter().map(|(suffix, _)| suffix).chain(&REFUSED_SUFFIXES);
    suffixes.find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name)
}

impl Compression {
    /// What a name in lower case asks for.
    pub fn of_name(name: &str) -> Result<Self, Cause> {
        if let Some(suffix) = REFUSED_SUFFIXES.iter().find(|suffix| name.ends_with(**suffix)) {
            return Err(format!("{suffix} files are not supported; {KNOWN}").into());
        }
        let found = SUFFIXES.iter().find(|(suffix, _)| name.ends_with(suffix));
        Ok(found.map_or(Self::None, |(_, compression)| *compression))
    }

    /// What a file with this name and these first bytes has.
    pub fn of_file(name: &str, start: &[u8]) -> Result<Self, Cause> {
        match start {
            [0x1f, 0x8b, ..] => return Ok(Self::Gzip),
            // The second is a skippable frame, with which pzstd starts.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                return Ok(Self::Zstd);
            }
            [b'B', b'Z', b'h', _, block @ ..] if block == b"1AY&SY" || block == b"\x17rE8P\x90" => {
                return Ok(Self::Bzip2);
            }
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => return Ok(Self::Xz),
            _ => {}
        }
        if let Some((_, what)) = REFUSED_SIGNATURES.iter().find(|(s, _)| start.starts_with(s)) {
            return Err(format!("it is {what}, so unpack it first; {KNOWN}").into());
        }
        // Some have no signature. A browser may also have unpacked a file and kept its name.
        Self::of_name(name).map(|_| Self::None)
    }

    /// Reads on through streams that were joined end to end.
    pub fn decoder<'a>(self, file: impl BufRead + 'a) -> io::Result<Box<dyn Read + 'a>> {
        Ok(match self {
            Self::None => Box::new(file),
            Self::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(file)),
            Self::Zstd => Box::new(zstd::Decoder::with_buffer(file)?),
            Self::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(file)),
            Self::Xz => Box::new(lzma_rust2::XzReader::new(file, true)),
        })
    }

    pub fn encoder(self, file: File) -> io::Result<Box<dyn Compressor>> {
        Ok(match self {
            Self::None => Box::new(BufWriter::new(file)),
            Self::Gzip => Box::new(flate2::write::GzEncoder::new(file, Default::default())),
            Self::Zstd => {
                let mut encoder = zstd::Encoder::new(file, zstd::DEFAULT_COMPRESSION_LEVEL)?;
                encoder.include_checksum(true)?;
                Box::new(encoder)
            }
            Self::Bzip2 => Box::new(bzip2::write::BzEncoder::new(file, Default::default())),
            Self::Xz => Box::new(lzma_rust2::XzWriter::new(file, Default::default())?),
        })
    }
}

/// A stream that is whole only once it is closed.
pub(crate) trait Compressor: Write + Send {
    fn close(self: Box<Self>) -> io::Result<()>;
}

impl Compressor for BufWriter<File> {
    fn close(mut self: Box<Self>) -> io::Result<()> {
        self.flush()
    }
}

macro_rules! closed_by_finish {
    ($($encoder:ty),+) => {$(
        impl Compressor for $encoder {
            fn close(self: Box<Self>) -> io::Result<()> {
                self.finish().map(drop)
            }
        }
    )+};
}

closed_by_finish!(
    flate2::write::GzEncoder<File>,
    zstd::Encoder<'static, File>,
    bzip2::write::BzEncoder<File>,
    lzma_rust2::XzWriter<File>
);
