//! A folder's schema, for columns whose files do not hold their types: those of CSV and JSON, and
//! those in the names of hive folders.
//!
//! Polars refuses a folder that has any other kind of file, hidden or not, unless that is empty.
//! So the schema is in the names of empty files, as JSON that is deflated, put into Base64 and cut
//! into pieces: `_schema-shardframe<write>.<number>.<piece>`.
//!
//! Text that has been edited or added to need not fit the schema. So each write of text also leaves
//! an empty `_bytes-shardframe<write>.<count>`, and the counts add up to the size of the parts.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::datatypes::{Field, Schema, SchemaRef};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use flate2::read::ZlibDecoder;
use flate2::write::ZlibEncoder;
use shardframe_kernels::plain_type;

use crate::storage::{File, Found, is_part};
use crate::{Cause, Format, hive};

const PREFIX: &str = "_schema-shardframe";
const COUNT_PREFIX: &str = "_bytes-shardframe";

/// With the rest, it fits the 143 bytes that encrypting file systems allow for a name.
const PIECE_BYTES: usize = 100;

pub(crate) fn is_name(name: &Path) -> bool {
    name.to_string_lossy().starts_with(PREFIX)
}

pub(crate) fn count_name(bytes: u64, mark: &str) -> PathBuf {
    format!("_bytes{mark}.{bytes}").into()
}

/// The bytes that a file of this name accounts for.
pub(crate) fn count_in(name: &Path) -> Option<u64> {
    name.to_str()?.strip_prefix(COUNT_PREFIX)?.split_once('.')?.1.parse().ok()
}

/// The bytes of the parts among `files`, less those that the counts among them account for.
pub(crate) fn unaccounted_bytes<'a>(
    files: impl Iterator<Item = &'a (PathBuf, File)>,
    format: Format,
) -> u64 {
    files.fold(0, |bytes, (name, file)| match count_in(name) {
        Some(count) => bytes.wrapping_sub(count),
        None if is_part(name, format) => bytes.wrapping_add(file.size),
        None => bytes,
    })
}

/// The files that hold `schema`, for the write that has this mark.
pub(crate) fn names(schema: &Schema, mark: &str) -> Result<Vec<PathBuf>, Cause> {
    let columns = schema.fields().iter().map(|field| (field.name(), field.data_type().to_string()));
    let mut encoder = ZlibEncoder::new(Vec::new(), flate2::Compression::best());
    encoder.write_all(&serde_json::to_vec(&Vec::from_iter(columns))?)?;
    let text = BASE64_URL_SAFE_NO_PAD.encode(encoder.finish()?);
    let pieces = text.as_bytes().chunks(PIECE_BYTES).map(String::from_utf8_lossy).enumerate();
    Ok(pieces.map(|(number, piece)| format!("_schema{mark}.{number}.{piece}").into()).collect())
}

/// `None` if these names hold no whole schema, as after a copy of some of the files.
pub(crate) fn parse<'a>(names: impl Iterator<Item = &'a Path>) -> Option<SchemaRef> {
    // Two first appends at once leave a schema each.
    let mut writes = BTreeMap::<_, BTreeMap<usize, _>>::new();
    for name in names.filter(|name| is_name(name)) {
        let (write, rest) = name.to_str()?.split_once('.')?;
        let (number, piece) = rest.split_once('.')?;
        writes.entry(write).or_default().insert(number.parse().ok()?, piece);
    }
    let text: String = writes.pop_first()?.1.into_values().collect();
    let (deflated, mut json) = (BASE64_URL_SAFE_NO_PAD.decode(text).ok()?, Vec::new());
    ZlibDecoder::new(&deflated[..]).read_to_end(&mut json).ok()?;
    let columns: Vec<(String, String)> = serde_json::from_slice(&json).ok()?;
    let field =
        |(name, data_type): (_, String)| Some(Field::new(name, data_type.parse().ok()?, true));
    Some(Arc::new(Schema::new(columns.into_iter().map(field).collect::<Option<Vec<_>>>()?)))
}

/// The columns that are in the files of a folder of text, if Shardframe wrote it.
pub(crate) fn saved_fields(found: &Found) -> Option<Vec<Field>> {
    let schema = found.schema.as_ref()?;
    let in_folder_names = hive::columns(found.files.iter().map(|(name, _)| &**name), Some(schema));
    let fields = schema.fields().iter();
    let in_files = fields.filter(|f| in_folder_names.iter().all(|(name, _)| name != f.name()));
    Some(in_files.map(|f| Field::new(f.name(), plain_type(f.data_type()).clone(), true)).collect())
}
