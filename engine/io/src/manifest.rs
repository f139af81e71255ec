//! What Shardframe saves in a Parquet footer: that of the one file, or of a folder's first part.
//!
//! It is JSON. Arrays and the schema are Arrow IPC streams in Base64.

use std::collections::HashMap;
use std::path::PathBuf;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::SchemaRef;
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};

use crate::storage::File;
use crate::{Cause, Known};

/// The file in which release 0.1 kept a folder's manifest, in any format.
pub(crate) const MANIFEST: &str = "_shardframe.json";

/// A later release that changes the meaning of anything here raises it, and still reads this one.
const FORMAT_VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
pub(crate) struct Manifest {
    format_version: u64,
    schema: String,
    /// The parts of a folder, each with its size.
    pub files: Vec<(PathBuf, u64)>,
    /// The number of row groups in each partition, if those are kept.
    pub partitions: Vec<usize>,
    index: Option<(String, String)>,
    categories: Vec<(String, String)>,
}

impl Manifest {
    /// Stands for the size of the part that holds the manifest, which is not known yet.
    pub const OWN_SIZE: u64 = u64::MAX;

    pub fn new(schema: &SchemaRef, known: &Known) -> Result<Self, Cause> {
        let named = |(name, values): &(String, ArrayRef)| {
            Ok::<_, Cause>((
                name.clone(),
                encode(&RecordBatch::try_from_iter([("", values.clone())])?)?,
            ))
        };
        Ok(Self {
            format_version: FORMAT_VERSION,
            schema: encode(&RecordBatch::new_empty(schema.clone()))?,
            files: Vec::new(),
            partitions: Vec::new(),
            index: known.index.as_ref().map(named).transpose()?,
            categories: known.categories.iter().map(named).collect::<Result<_, _>>()?,
        })
    }

    pub fn parse(json: &[u8]) -> Result<Self, Cause> {
        let damaged = |error| format!("its manifest is damaged: {error}");
        let json: serde_json::Value = serde_json::from_slice(json).map_err(damaged)?;
        match json["format_version"].as_u64() {
            Some(version) if version > FORMAT_VERSION => Err(format!(
                "it has format version {version}, and this release reads up to {FORMAT_VERSION}; \
                 upgrade Shardframe"
            )
            .into()),
            _ => Ok(serde_json::from_value(json).map_err(damaged)?),
        }
    }

    /// Whether these are the files that it was written for.
    pub fn lists(&self, files: &[(PathBuf, File)]) -> bool {
        let sizes: HashMap<_, _> = self.files.iter().map(|(name, size)| (name, *size)).collect();
        let is_listed = |(name, file): &(PathBuf, File)| {
            sizes.get(name).is_some_and(|size| [file.size, Self::OWN_SIZE].contains(size))
        };
        sizes.len() == files.len() && files.iter().all(is_listed)
    }

    pub fn schema(&self) -> Result<SchemaRef, Cause> {
        Ok(decode(&self.schema)?.schema())
    }

    pub fn known(&self) -> Result<Known, Cause> {
        let named = |(name, values): &(String, String)| {
            let values =
                decode(values)?.columns().first().cloned().ok_or("its manifest is damaged")?;
            Ok::<_, Cause>((name.clone(), values))
        };
        Ok(Known {
            index: self.index.as_ref().map(named).transpose()?,
            categories: self.categories.iter().map(named).collect::<Result<_, _>>()?,
        })
    }
}

fn encode(batch: &RecordBatch) -> Result<String, Cause> {
    let mut writer = StreamWriter::try_new(Vec::new(), batch.schema_ref())?;
    writer.write(batch)?;
    Ok(BASE64_STANDARD.encode(writer.into_inner()?))
}

fn decode(text: &str) -> Result<RecordBatch, Cause> {
    let bytes = BASE64_STANDARD.decode(text)?;
    Ok(StreamReader::try_new(&bytes[..], None)?.next().ok_or("its manifest is damaged")??)
}
