//! Rows that wait for their reader, in the pool's memory or on disk.

use std::ops::Range;

use arrow::array::RecordBatch;
use shardframe_graph::{Buffer, Extent, Reservation, Value};
use shardframe_kernels::{batch_of, bytes_of, without_slack};

use super::ipc::Encoded;
use super::{Chunks, Piece, Result, Store};

/// What is known of each bucket that has rows.
const INDEX_BYTES: usize = 3 * size_of::<usize>();

/// Rows in the order of their buckets, each of which can be read alone.
pub(crate) struct Stored {
    /// Those that have rows, ascending.
    buckets: Vec<usize>,
    /// The first row of each of them, and then the number of rows.
    starts: Vec<usize>,
    bytes: usize,
    place: Place,
}

enum Place {
    /// Without a reservation, it is about to be read.
    Memory(RecordBatch, Option<Reservation>),
    Disk(Extent, Encoded, #[expect(dead_code, reason = "it acts when dropped")] Reservation),
}

impl Store {
    /// Keeps a batch as one bucket.
    pub fn keep(&self, batch: RecordBatch) -> Result<Stored> {
        let rows = batch.num_rows();
        self.keep_buckets(batch, &[0, rows])
    }

    /// `starts` has the first row of each bucket, and then the number of rows.
    pub fn keep_buckets(&self, mut batch: RecordBatch, starts: &[usize]) -> Result<Stored> {
        if self.pool.is_filling() {
            let columns = batch.columns().iter().map(without_slack).collect();
            batch = batch_of(batch.schema(), columns, batch.num_rows())?;
        }
        let (buckets, starts) = filled(starts);
        let (bytes, mut encoded) = (bytes_of(batch.columns()), None);
        let buffer = self.pool.keep(batch, bytes + INDEX_BYTES * buckets.len(), |batch, to| {
            encoded = Some(Encoded::write(batch, &starts, to).map_err(std::io::Error::other)?);
            Ok(())
        })?;
        let place = match buffer {
            Buffer::Memory(batch, reservation) => Place::Memory(batch, Some(reservation)),
            Buffer::Disk(extent) => {
                let index = self.pool.claim(INDEX_BYTES * buckets.len());
                Place::Disk(extent, encoded.expect("it was written"), index)
            }
        };
        Ok(Stored { buckets, starts, bytes, place })
    }

    /// The same partition, counted by the pool. Any other value stays as it is.
    pub fn put_away(&self, value: Value) -> Result<Value> {
        let chunks = match (value.is::<RecordBatch>(), value.is::<Chunks>()) {
            (true, _) => vec![Stored::uncounted(value.into_owned()?)],
            (_, true) if !value.is_shared() => value.take::<Chunks>()?.0,
            _ => return Ok(value),
        };
        let counted = chunks.into_iter().map(|chunk| match chunk.place {
            Place::Memory(batch, None) => self.keep(batch),
            _ => Ok(chunk),
        });
        Ok(Value::new(Chunks(counted.collect::<Result<_>>()?)))
    }
}

/// The buckets that have rows, and their starts.
fn filled(starts: &[usize]) -> (Vec<usize>, Vec<usize>) {
    let filled = starts.windows(2).enumerate().filter(|(_, ends)| ends[0] < ends[1]);
    let (buckets, mut own): (Vec<_>, Vec<_>) = filled.map(|(at, ends)| (at, ends[0])).unzip();
    own.extend(starts.last());
    (buckets, own)
}

impl Stored {
    /// One bucket, which is about to be read.
    pub fn uncounted(batch: RecordBatch) -> Self {
        let (buckets, starts) = filled(&[0, batch.num_rows()]);
        Self {
            buckets,
            starts,
            bytes: bytes_of(batch.columns()),
            place: Place::Memory(batch, None),
        }
    }

    /// The rows of each of some buckets that has any.
    pub fn pieces(&self, buckets: Range<usize>) -> impl Iterator<Item = (usize, Piece<'_>)> {
        let first = self.buckets.partition_point(|&bucket| bucket < buckets.start);
        let wanted = self.buckets.iter().enumerate().skip(first);
        let row_bytes = self.bytes as f64 / self.starts[self.buckets.len()] as f64;
        wanted.take_while(move |(_, bucket)| **bucket < buckets.end).map(move |(at, &bucket)| {
            let rows = self.starts[at]..self.starts[at + 1];
            let piece = match &self.place {
                Place::Memory(batch, _) => Piece::in_memory(batch, rows, row_bytes),
                Place::Disk(extent, encoded, _) => {
                    Piece::on_disk((extent, encoded, at), rows.len(), row_bytes)
                }
            };
            (bucket, piece)
        })
    }

    /// The rows of one that is a single bucket, if there are any.
    pub fn piece(&self) -> Option<Piece<'_>> {
        self.pieces(0..1).next().map(|(_, piece)| piece)
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }
}
