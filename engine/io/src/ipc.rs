//! Reads Arrow IPC: files in runs of batches, and streams whole.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use arrow::ipc::reader::{FileReader, StreamReader};
use shardframe_kernels::concat_batches;

use crate::blocks::BLOCK_BYTES;
use crate::files::{Reader, table};
use crate::storage::{File, find};
use crate::{Cause, Format, Location, Opened, Result};

const FILE_MAGIC: &[u8] = b"ARROW1";

/// Reads the schemas.
pub fn read_ipc(location: &Location) -> Result<Opened> {
    table((Format::Ipc, location), find(location, Format::Ipc)?, (), |(), file| {
        let start = file.read(0..file.size.min(FILE_MAGIC.len() as u64))?;
        let (schema, batches) = if start == FILE_MAGIC {
            let reader = FileReader::try_new(file.reader(), None)?;
            (reader.schema(), Some(reader.num_batches()))
        } else if start.starts_with(&[0xff; 4]) {
            (StreamReader::try_new(file.reader(), None)?.schema(), None)
        } else {
            return Err("it is not an Arrow IPC file or stream".into());
        };
        Ok(Box::new(IpcFile { file: file.clone(), schema, batches }))
    })
}

struct IpcFile {
    file: File,
    schema: SchemaRef,
    /// A stream does not say.
    batches: Option<usize>,
}

impl IpcFile {
    fn batches_per_block(&self) -> usize {
        self.batches.unwrap_or(1).div_ceil(self.file.size.div_ceil(BLOCK_BYTES) as usize).max(1)
    }
}

impl Reader for IpcFile {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn blocks(&self) -> usize {
        self.batches.unwrap_or(1).div_ceil(self.batches_per_block())
    }

    fn rows(&self) -> u64 {
        self.file.size / (2 * self.schema.fields().len().max(1) as u64)
    }

    fn read(&self, block: usize, columns: &[usize]) -> Result<RecordBatch, Cause> {
        let (bytes, wanted) = (self.file.reader(), Some(columns.to_vec()));
        let batches: Result<Vec<_>, _> = if self.batches.is_some() {
            let mut reader = FileReader::try_new(bytes, wanted)?;
            reader.set_index(block * self.batches_per_block())?;
            reader.take(self.batches_per_block()).collect()
        } else {
            StreamReader::try_new(bytes, wanted)?.collect()
        };
        Ok(concat_batches(&Arc::new(self.schema.project(columns)?), &batches?)?)
    }
}
