//! Reads JSON lines.
//!
//! Arrow splits the text into tokens and builds the nested arrays. The types, and the numbers and
//! dates themselves, are found here, since Arrow would round and truncate them.

mod exact;
mod infer;
mod lines;

use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use shardframe_kernels::as_ipc::AsIpc;
use shardframe_kernels::{batch_of, concat_batches};

use crate::blocks::{BLOCK_BYTES, Blocks};
use crate::files::table;
use crate::lines::blocks_of_lines;
use crate::parse::Notation;
use crate::rejects::{self, Mode, Parsed, TextFile};
use crate::saved_schema::saved_fields;
use crate::storage::{File, Found, find};
use crate::{Cause, Format, Location, Opened, Result};
use exact::Exact;
use lines::LineDecoder;

/// How to read JSON lines.
#[derive(Clone, Debug)]
#[must_use]
pub struct JsonLines {
    schema: Option<SchemaRef>,
    day_first: Option<bool>,
    block_bytes: u64,
}

impl Default for JsonLines {
    fn default() -> Self {
        Self { schema: None, day_first: None, block_bytes: BLOCK_BYTES }
    }
}

impl JsonLines {
    /// Reads these columns in these types, which spares a pass over the files.
    pub fn schema(self, schema: &Schema) -> Self {
        Self { schema: Some(Arc::new(schema.clone())), ..self }
    }

    /// Where the schema has a date, whether `01/02/2024` is the first of February.
    pub fn day_first(self, day_first: bool) -> Self {
        Self { day_first: Some(day_first), ..self }
    }

    /// About this many bytes of a file make a partition. By default 16 MiB.
    pub fn block_size(self, bytes: u64) -> Self {
        Self { block_bytes: bytes, ..self }
    }
}

/// Without a schema it reads every line, so that a late float or key is no surprise.
pub fn read_json_lines(location: &Location, options: &JsonLines) -> Result<Opened> {
    let found = find(location, Format::JsonLines)?;
    let schema = settle(&found, options, true)?;
    open(location, found, (schema, options), Mode::Strict)
}

/// The same for the good lines, and for a table of the others.
pub fn read_json_lines_with_rejects(
    location: &Location,
    options: &JsonLines,
) -> Result<(Opened, Opened)> {
    let found = find(location, Format::JsonLines)?;
    let schema = settle(&found, options, false)?;
    rejects::open_both(found, |found, mode| open(location, found, (schema.clone(), options), mode))
}

/// The columns that some files have when they are read with the default options.
pub(crate) fn inferred_schema<'a>(files: impl Iterator<Item = &'a File>) -> Result<SchemaRef> {
    infer::schema(files, BLOCK_BYTES, true)
}

fn settle(found: &Found, options: &JsonLines, is_strict: bool) -> Result<SchemaRef> {
    if let Some(schema) = &options.schema {
        return Ok(schema.clone());
    }
    match saved_fields(found).filter(|fields| fields.iter().all(exact::is_readable)) {
        Some(fields) => Ok(Arc::new(Schema::new(fields))),
        None => infer::schema(found.each(), options.block_bytes, is_strict),
    }
}

fn open(
    location: &Location,
    found: Found,
    (schema, options): (SchemaRef, &JsonLines),
    mode: Mode,
) -> Result<Opened> {
    let settled = ((AsIpc(schema), options.block_bytes), (options.day_first, mode));
    table((Format::JsonLines, location), found, settled, |settled, file| {
        let ((AsIpc(schema), block_bytes), (day_first, mode)) = settled;
        let (bytes, blocks) = blocks_of_lines(file, *block_bytes)?;
        let json = JsonFile { schema: schema.clone(), day_first: *day_first, blocks, bytes };
        Ok(rejects::reader(file, json, *mode))
    })
}

struct JsonFile {
    schema: SchemaRef,
    day_first: Option<bool>,
    blocks: Blocks,
    bytes: u64,
}

impl TextFile for JsonFile {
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

    fn parse(&self, block: usize, columns: &[usize], is_strict: bool) -> Result<Parsed, Cause> {
        let block = self.blocks.read(block, None)?;
        let schema = Arc::new(self.schema.project(columns)?);
        let row = Field::new(exact::ROW, DataType::Struct(schema.fields().clone()), false);
        let decoder = LineDecoder::new(row, Exact(Notation::plain(self.day_first).into()))?;
        let (runs, faults) = decoder.decode(&block.bytes, is_strict);
        let batches = runs
            .iter()
            .map(|rows| batch_of(schema.clone(), rows.as_struct().columns().to_vec(), rows.len()));
        let batches: Vec<RecordBatch> = batches.collect::<Result<_, _>>()?;
        Ok(Parsed { block, good_rows: concat_batches(&schema, &batches)?, faults })
    }
}
