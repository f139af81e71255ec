//! Rows on disk, as one Arrow stream for each bucket. They share the message with the schema.
//!
//! Spill files have no names, so the system removes them however the process ends. Many batches
//! share each, which keeps the number of open files low.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use arrow::array::{ArrayRef, AsArray, RecordBatch};
use arrow::buffer::Buffer;
use arrow::datatypes::{Field, Schema, SchemaRef};
use arrow::ipc::MetadataVersion;
use arrow::ipc::reader::StreamDecoder;
use arrow::ipc::writer::{IpcWriteOptions, StreamWriter};
use shardframe_graph::TaskError;
use shardframe_kernels::{batch_of, compacted, dictionary_of};

/// A file's space is given back when its last batch has been read.
const SEGMENT_BYTES: u64 = 1 << 29;

pub(super) struct Segment(Mutex<File>);

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Segment {
    /// Writes at the end of the `current` segment, and retires that if it is now full.
    fn append(
        streams: &[Vec<u8>],
        folder: &Path,
        current: &Mutex<Option<Arc<Self>>>,
    ) -> io::Result<(Arc<Self>, u64)> {
        let mut current = lock(current);
        let segment = match current.take() {
            Some(segment) => segment,
            None => Arc::new(Self(Mutex::new(tempfile::tempfile_in(folder)?))),
        };
        let mut file = lock(&segment.0);
        let start = file.seek(SeekFrom::End(0))?;
        let mut writer = BufWriter::with_capacity(1 << 16, &*file);
        streams.iter().try_for_each(|stream| writer.write_all(stream))?;
        writer.into_inner().map_err(io::IntoInnerError::into_error)?;
        let end = file.stream_position()?;
        drop(file);
        *current = (end < SEGMENT_BYTES).then(|| segment.clone());
        Ok((segment, start))
    }

    fn read(&self, range: Range<u64>) -> io::Result<Buffer> {
        let mut bytes = vec![0; (range.end - range.start) as usize];
        let mut file = lock(&self.0);
        file.seek(SeekFrom::Start(range.start))?;
        file.read_exact(&mut bytes)?;
        Ok(Buffer::from_vec(bytes))
    }
}

pub(super) struct Spilled {
    schema: SchemaRef,
    /// They stay in memory, since every bucket would repeat them. Only codes are written.
    dictionaries: Vec<Option<ArrayRef>>,
    header: Buffer,
    segment: Arc<Segment>,
    /// Where each bucket starts in the segment, and the last one ends.
    offsets: Vec<u64>,
}

impl Spilled {
    pub fn write(
        batch: &RecordBatch,
        starts: &[usize],
        folder: &Path,
        current: &Mutex<Option<Arc<Segment>>>,
    ) -> Result<Self, TaskError> {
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
        let (segment, start) = Segment::append(&streams, folder, current)?;
        offsets.iter_mut().for_each(|offset| *offset += start);
        Ok(Self {
            schema: batch.schema(),
            dictionaries,
            header: Buffer::from_vec(header),
            segment,
            offsets,
        })
    }

    pub fn read(&self, buckets: Range<usize>) -> Result<Vec<RecordBatch>, TaskError> {
        let read = |bucket: usize| {
            let mut bytes = self.segment.read(self.offsets[bucket]..self.offsets[bucket + 1])?;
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
