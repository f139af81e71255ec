//! The index of a table that pandas wrote, which it describes in the schema's metadata.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use serde::Deserialize;
use shardframe_kernels::batch_of;

use crate::Cause;
use crate::files::{Part, Reader};
use crate::parquet::ChunkCache;

#[derive(Deserialize)]
struct Metadata {
    index_columns: Vec<Level>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Level {
    Stored(String),
    /// Evenly spaced integers, which are in no column.
    Range {
        name: serde_json::Value,
        start: i64,
        stop: i64,
        step: i64,
    },
}

/// An index of several levels has no counterpart here, and its columns are all stored.
fn only_level(schema: &Schema) -> Option<Level> {
    let metadata: Metadata = serde_json::from_str(schema.metadata().get("pandas")?).ok()?;
    let [level] = metadata.index_columns.try_into().ok()?;
    Some(level)
}

/// A range without a name only numbers the rows.
fn range_name(name: serde_json::Value) -> Option<String> {
    match name {
        serde_json::Value::Null => None,
        serde_json::Value::String(name) => Some(name),
        other => Some(other.to_string()),
    }
}

/// The column that was the index.
pub(crate) fn index_of(schema: &Schema) -> Option<String> {
    let name = match only_level(schema)? {
        Level::Stored(name) => name,
        Level::Range { name, .. } => range_name(name)?,
    };
    schema.index_of(&name).is_ok().then_some(name)
}

/// Adds a named range as the last column, where pandas stores any other index.
pub(crate) fn with_range_index(file: Box<dyn Reader>) -> Result<Box<dyn Reader>, Cause> {
    let Some(Level::Range { name, start, stop, step }) = only_level(file.schema()) else {
        return Ok(file);
    };
    let Some(mut name) = range_name(name).filter(|_| step != 0) else { return Ok(file) };
    if file.schema().index_of(&name).is_ok() {
        // As pandas names a stored index whose own name is taken.
        name = "__index_level_0__".to_owned();
    }
    let (mut first_rows, mut rows) = (Vec::new(), 0);
    for block in 0..file.blocks() {
        first_rows.push(rows);
        rows += file.read(block, &[])?.num_rows() as i128;
    }
    // Programs copy the metadata into files with other rows, where the range means nothing.
    let (start, stop, step) = (i128::from(start), i128::from(stop), i128::from(step));
    if rows != ((stop - start + step - step.signum()) / step).max(0) {
        return Ok(file);
    }
    let mut fields = file.schema().fields().to_vec();
    let stored = serde_json::json!({ "index_columns": [name] }).to_string();
    fields.push(Arc::new(Field::new(name, DataType::Int64, true)));
    let schema = Arc::new(Schema::new(fields).with_metadata([("pandas", stored)]));
    let starts = first_rows.into_iter().map(|row| start + row * step).collect();
    Ok(Box::new(WithRange { file, schema, starts, step }))
}

struct WithRange {
    file: Box<dyn Reader>,
    schema: SchemaRef,
    /// The first value of each block.
    starts: Vec<i128>,
    step: i128,
}

impl WithRange {
    fn is_stored(&self, column: usize) -> bool {
        column < self.file.schema().fields().len()
    }
}

impl Reader for WithRange {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn blocks(&self) -> usize {
        self.file.blocks()
    }

    fn rows(&self) -> u64 {
        self.file.rows()
    }

    fn read(&self, block: usize, columns: &[usize]) -> Result<RecordBatch, Cause> {
        self.read_part(block, columns, None)
    }

    fn read_part(
        &self,
        block: usize,
        columns: &[usize],
        part: Option<Part>,
    ) -> Result<RecordBatch, Cause> {
        let first = part.as_ref().map_or(0, |part| part.rows.start);
        let stored = columns.partition_point(|&column| self.is_stored(column));
        let batch = self.file.read_part(block, &columns[..stored], part)?;
        let mut arrays = batch.columns().to_vec();
        if stored < columns.len() {
            let value =
                |row: usize| (self.starts[block] + (first + row) as i128 * self.step) as i64;
            arrays.push(Arc::new(Int64Array::from_iter_values((0..batch.num_rows()).map(value))));
        }
        Ok(batch_of(self.schema.project(columns)?.into(), arrays, batch.num_rows())?)
    }

    fn decode(
        &self,
        block: usize,
        column: usize,
        rows: Option<&[u32]>,
        cache: Option<&ChunkCache>,
    ) -> Option<ArrayRef> {
        self.is_stored(column).then(|| self.file.decode(block, column, rows, cache))?
    }

    fn ranges(&self, column: usize) -> Option<[ArrayRef; 2]> {
        self.is_stored(column).then(|| self.file.ranges(column))?
    }
}
