//! Reads JSON lines.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{Schema, SchemaRef};
use arrow::error::ArrowError;
use arrow::json::ReaderBuilder;
use arrow::json::reader::infer_json_schema_from_iterator;
use indexmap::{IndexMap, IndexSet};
use serde_json::Value;
use shardframe_kernels::as_ipc::AsIpc;
use shardframe_kernels::{batch_of, concat_batches};

use crate::files::{Reader, table};
use crate::lines::{blocks_of_lines, line_end};
use crate::storage::{File, find};
use crate::text::{BLOCK_BYTES, Block, Blocks};
use crate::{Cause, Format, Location, Opened, Result};

/// How to read JSON lines.
#[derive(Clone, Debug)]
#[must_use]
pub struct JsonLines {
    schema: Option<SchemaRef>,
    block_bytes: u64,
}

impl Default for JsonLines {
    fn default() -> Self {
        Self { schema: None, block_bytes: BLOCK_BYTES }
    }
}

impl JsonLines {
    /// Reads these columns in these types, which spares a pass over the files.
    pub fn schema(self, schema: &Schema) -> Self {
        Self { schema: Some(Arc::new(schema.clone())), ..self }
    }

    /// About this many bytes of a file make a partition. By default 16 MiB.
    pub fn block_size(self, bytes: u64) -> Self {
        Self { block_bytes: bytes, ..self }
    }
}

/// Without a schema it reads every line, so that a late float or key is no surprise.
pub fn read_json_lines(location: &Location, options: &JsonLines) -> Result<Opened> {
    let (found, block_bytes) = (find(location, Format::JsonLines)?, options.block_bytes);
    let schema = match &options.schema {
        Some(schema) => schema.clone(),
        None => infer(location, found.each(), |file: &File| blocks_of_lines(file, block_bytes))?,
    };
    let settled = (AsIpc(schema), block_bytes);
    table((Format::JsonLines, location), found, settled, |(AsIpc(schema), block_bytes), file| {
        let (bytes, blocks) = blocks_of_lines(file, *block_bytes)?;
        Ok(Box::new(JsonFile { schema: schema.clone(), blocks, bytes }))
    })
}

/// The lines that are not blank, each with its position.
fn lines(block: &Block) -> impl Iterator<Item = (usize, &[u8])> {
    let lines = block.bytes.split_inclusive(|&byte| byte == b'\n');
    let placed = lines.scan(0, |end, line| Some((std::mem::replace(end, *end + line.len()), line)));
    placed.filter(|(_, line)| !line.trim_ascii().is_empty())
}

fn objects(block: &Block, names: &mut IndexSet<String>) -> Result<Vec<Value>, Cause> {
    let object = |(position, line)| {
        let object: IndexMap<String, Value> = serde_json::from_slice(line).map_err(|error| {
            format!("line {} is not one JSON object: {error}", block.line_of(position))
        })?;
        for name in object.keys() {
            if !names.contains(name) {
                names.insert(name.clone());
            }
        }
        Ok(Value::Object(object.into_iter().collect()))
    };
    lines(block).map(object).collect()
}

fn infer<'a>(
    location: &Location,
    files: impl Iterator<Item = &'a File>,
    blocks_of: impl Fn(&File) -> Result<(u64, Blocks), Cause>,
) -> Result<SchemaRef> {
    let files = files.map(|file| Ok((file, blocks_of(file).map_err(|e| file.cannot_read(e))?.1)));
    let files = files.collect::<Result<Vec<_>>>()?;
    let (mut names, mut failure) = (IndexSet::new(), None);
    let all = files
        .iter()
        .flat_map(|(file, blocks)| (0..blocks.count()).map(move |at| (file, blocks, at)));
    let values = all.map_while(|(file, blocks, at)| {
        let read = blocks.read(at, line_end).and_then(|block| objects(&block, &mut names));
        read.map_err(|cause| failure = Some(file.cannot_read(cause))).ok()
    });
    let schema = infer_json_schema_from_iterator(values.flatten().map(Ok));
    let mut fields =
        failure.map_or(schema.map_err(|e| location.cannot_read(e)), Err)?.fields().to_vec();
    fields.sort_by_key(|field| names.get_index_of(field.name()));
    Ok(Arc::new(Schema::new(fields)))
}

struct JsonFile {
    schema: SchemaRef,
    blocks: Blocks,
    bytes: u64,
}

fn parse(bytes: &[u8], schema: &SchemaRef) -> Result<RecordBatch, ArrowError> {
    let reader = ReaderBuilder::new(schema.clone()).with_coerce_primitive(true).build(bytes)?;
    concat_batches(schema, &reader.collect::<Result<Vec<_>, _>>()?)
}

impl Reader for JsonFile {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn blocks(&self) -> usize {
        self.blocks.count()
    }

    fn rows(&self) -> u64 {
        // The shortest member is `"a":1,`.
        self.bytes / (6 * self.schema.fields().len().max(1) as u64)
    }

    fn read(&self, block: usize, columns: &[usize]) -> Result<RecordBatch, Cause> {
        let (block, schema) =
            (self.blocks.read(block, line_end)?, Arc::new(self.schema.project(columns)?));
        if columns.is_empty() {
            return Ok(batch_of(schema, Vec::new(), lines(&block).count())?);
        }
        parse(&block.bytes, &schema).map_err(|error| {
            match lines(&block)
                .find_map(|(position, line)| Some((position, parse(line, &schema).err()?)))
            {
                Some((position, error)) => {
                    format!("line {}: {error}", block.line_of(position)).into()
                }
                None => error.into(),
            }
        })
    }
}
