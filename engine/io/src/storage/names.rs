//! What the name of a file in a folder says about it.

use std::path::Path;

use crate::Format;
use crate::compression::strip_suffix;

/// Documents, pictures, programs, settings and checksums.
const NO_DATA_EXTENSIONS: &[&str] = &[
    "md", "rst", "pdf", "doc", "docx", "htm", "html", "png", "jpg", "jpeg", "gif", "svg", "py",
    "pyc", "ipynb", "r", "rs", "sh", "sql", "toml", "yaml", "yml", "ini", "cfg", "lock", "crc",
    "md5", "sha1", "sha256", "sha512", "asc", "sig",
];

/// With any extension but that of the format.
const NO_DATA_STEMS: &[&str] = &[
    "readme",
    "license",
    "licence",
    "copying",
    "notice",
    "changelog",
    "makefile",
    "manifest",
    "metadata",
    "schema",
    "thumbs",
    "md5sums",
    "sha256sums",
];

/// They fit any format. Hive and Athena write parts without an extension.
const NEUTRAL_EXTENSIONS: &[&str] = &["", "txt", "dat"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Holds {
    TheFormat,
    Anything,
    /// Such as `b.xlsx` or `a.csv.bak`.
    OtherData,
    NoData,
}

pub(super) fn holds(name: &Path, format: Format) -> Holds {
    let file_name = name.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let bare = strip_suffix(&file_name);
    let (stem, extension) = bare.rsplit_once('.').unwrap_or((bare, ""));
    // Office marks an open file with `~$`, and Hadoop a folder in a bucket with `_$folder$`.
    if bare.starts_with("~$") || bare.ends_with("_$folder$") {
        Holds::NoData
    } else if format.is_name(name) {
        Holds::TheFormat
    } else if NO_DATA_EXTENSIONS.contains(&extension) || NO_DATA_STEMS.contains(&stem) {
        Holds::NoData
    } else if NEUTRAL_EXTENSIONS.contains(&extension) {
        Holds::Anything
    } else {
        Holds::OtherData
    }
}

/// Writers leave marks such as `_SUCCESS` and `.part.crc` among the data.
pub(super) fn is_hidden(name: &Path) -> bool {
    let mut parts = name.iter().map(|part| part.to_string_lossy());
    parts.any(|part| part.starts_with('.') || (part.starts_with('_') && !part.contains('=')))
}

/// Whether a reader of the folder takes rows from it.
pub(crate) fn is_part(name: &Path, format: Format) -> bool {
    !is_hidden(name) && holds(name, format) != Holds::NoData
}

/// The number in a name that Shardframe gives to a part.
pub(crate) fn part_number(name: &Path) -> Option<usize> {
    let rest = name.file_name()?.to_str()?.strip_prefix("part-")?;
    rest[..rest.find(['-', '.'])?].parse().ok()
}

/// Runs of digits compare as numbers, so that `part.2` comes before `part.10`.
pub(crate) fn natural_order(name: &Path) -> Vec<(usize, Vec<u8>)> {
    let runs = name
        .as_os_str()
        .as_encoded_bytes()
        .chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    let key = |run: &[u8]| {
        let digits = &run[run.iter().take_while(|&&byte| byte == b'0').count()..];
        if run[0].is_ascii_digit() {
            (digits.len(), digits.to_vec())
        } else {
            (usize::MAX, run.to_vec())
        }
    };
    runs.map(key).collect()
}
