//! Rows on disk, as one Arrow stream for each bucket. They share the message with the schema.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch};
use arrow::buffer::Buffer;
use arrow::datatypes::{Field, Schema, SchemaRef};
use arrow::ipc::MetadataVersion;
use arrow::ipc::reader::StreamDecoder;
use arrow::ipc::writer::{IpcWriteOptions, StreamWriter};
use shardframe_graph::{Disk, Extent, TaskError};
use shardframe_kernels::{batch_of, compacted, dictionary_of};

pub(super) struct Spilled {
    schema: SchemaRef,
    /// They stay in memory, since every bucket would repeat them. Only codes are written.
    dictionaries: Vec<Option<ArrayRef>>,
    header: Buffer,
    extent: Extent,
    /// Where each bucket starts in the extent, and the last one ends.
    offsets: Vec<u64>,
}

impl Spilled {
    pub fn write(batch: &RecordBatch, starts: &[usize], disk: &Disk) -> Result<Self, TaskError> {
        let split = |column: &ArrayRef| match column.as_any_dictionary_opt() {
            Some(array) => (array.keys().slice(0, array.len()), Some(array.values().clone())),
            None => (column.clone(), None),
        };
        let (columns, dictionaries): (Vec<_>, Vec<_>) = batch.columns().iter().map(split).unzip();
        let fields = columns.iter().map(|column| Field::new("", column.data_type().clone(), true));
        let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));

        // Buckets can be a few rows long, and would be mostly padding at the usual 64 bytes.
        let options = IpcWriteOptions::try_new(8, false, MetadataVersion::V5)?;
        let (mut header, mut streams, mut offsets) = (Vec::new(), Vec::new(), vec![0]);
        for ends in starts.windows(2) {
            let rows = ends[1] - ends[0];
            let bucket = columns.iter().map(|column| compacted(&column.slice(ends[0], rows)));
            let mut writer =
                StreamWriter::try_new_with_options(Vec::new(), &schema, options.clone())?;
            header = std::mem::take(writer.get_mut());
            writer.write(&batch_of(schema.clone(), bucket.collect(), rows)?)?;
            let mut stream = writer.into_inner()?;
            stream.shrink_to_fit();
            offsets.push(offsets[streams.len()] + stream.len() as u64);
            streams.push(stream);
        }
        let extent = disk.keep(|to| streams.iter().try_for_each(|stream| to.write_all(stream)))?;
        Ok(Self {
            schema: batch.schema(),
            dictionaries,
            header: Buffer::from_vec(header),
            extent,
            offsets,
        })
    }

    pub fn read(&self, buckets: Range<usize>) -> Result<Vec<RecordBatch>, TaskError> {
        let read = |bucket: usize| {
            let mut bytes =
                Buffer::from_vec(self.extent.read(self.offsets[bucket]..self.offsets[bucket + 1])?);
            let mut decoder = StreamDecoder::new();
            decoder.decode(&mut self.header.clone())?;
            let batch = decoder.decode(&mut bytes)?.ok_or("a spill file is cut short")?;
            let columns = batch.columns().iter().zip(&self.dictionaries).map(|pair| match pair {
                (codes, Some(values)) => dictionary_of(codes, values),
                (column, None) => Ok(column.clone()),
            });
            Ok(batch_of(self.schema.clone(), columns.collect::<Result<_, _>>()?, batch.num_rows())?)
        };
        buckets.map(read).collect()
    }
}
