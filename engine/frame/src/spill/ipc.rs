//! Rows on disk, as one Arrow stream for each bucket. They share the message with the schema.

use std::io::Write;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch};
use arrow::buffer::Buffer;
use arrow::datatypes::{Field, Schema, SchemaRef};
use arrow::ipc::MetadataVersion;
use arrow::ipc::reader::StreamDecoder;
use arrow::ipc::writer::{IpcWriteOptions, StreamWriter};
use shardframe_graph::Extent;
use shardframe_kernels::{batch_of, compacted, dictionary_of};

use super::Result;

/// What it takes to read the buckets back.
pub(crate) struct Encoded {
    schema: SchemaRef,
    /// They stay in memory, since every bucket would repeat them. Only codes are written.
    dictionaries: Vec<Option<ArrayRef>>,
    header: Buffer,
    /// Where each bucket starts in the extent, and the last one ends.
    offsets: Vec<u64>,
}

impl Encoded {
    pub fn write(batch: &RecordBatch, starts: &[usize], to: &mut dyn Write) -> Result<Self> {
        let split = |column: &ArrayRef| match column.as_any_dictionary_opt() {
            Some(array) => (array.keys().slice(0, array.len()), Some(array.values().clone())),
            None => (column.clone(), None),
        };
        let (columns, dictionaries): (Vec<_>, Vec<_>) = batch.columns().iter().map(split).unzip();
        let fields = columns.iter().map(|column| Field::new("", column.data_type().clone(), true));
        let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));

        // Buckets can be a few rows long, and would be mostly padding at the usual 64 bytes.
        let options = IpcWriteOptions::try_new(16, false, MetadataVersion::V5)?;
        let start = || StreamWriter::try_new_with_options(Vec::new(), &schema, options.clone());
        let (mut writer, mut offsets) = (start()?, vec![0]);
        let header = Buffer::from_vec(std::mem::take(writer.get_mut()));
        // A stream has each dictionary once, and a nested column may have one.
        let is_nested = schema.fields().iter().any(|field| field.data_type().is_nested());
        for ends in starts.windows(2) {
            if is_nested {
                writer = start()?;
            }
            writer.get_mut().clear();
            let rows = ends[1] - ends[0];
            let bucket = columns.iter().map(|column| compacted(&column.slice(ends[0], rows)));
            writer.write(&batch_of(schema.clone(), bucket.collect(), rows)?)?;
            to.write_all(writer.get_ref())?;
            offsets.push(offsets[offsets.len() - 1] + writer.get_ref().len() as u64);
        }
        Ok(Self { schema: batch.schema(), dictionaries, header, offsets })
    }

    pub fn read(&self, extent: &Extent, bucket: usize) -> Result<RecordBatch> {
        let mut bytes =
            Buffer::from_vec(extent.read(self.offsets[bucket]..self.offsets[bucket + 1])?);
        let mut decoder = StreamDecoder::new();
        decoder.decode(&mut self.header.clone())?;
        let batch = decoder.decode(&mut bytes)?.ok_or("a spill file is cut short")?;
        let columns = batch.columns().iter().zip(&self.dictionaries).map(|pair| match pair {
            (codes, Some(values)) => dictionary_of(codes, values),
            (column, None) => Ok(column.clone()),
        });
        let columns = columns.collect::<std::result::Result<_, _>>()?;
        Ok(batch_of(self.schema.clone(), columns, batch.num_rows())?)
    }
}
