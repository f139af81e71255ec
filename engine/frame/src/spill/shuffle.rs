//! Sorts rows into buckets that wait in the pool. Every shuffle within one machine does it here.
//!
//! A reader visits each chunk for each of its buckets. So small batches are first joined into chunks
//! that have some rows for every bucket, or the cost would grow with the square of the partitions.

use std::ops::Range;

use arrow::array::RecordBatch;
use shardframe_kernels::{Bucketed, concat_batches, gather_batch};
use shardframe_morsels::{self as morsels, MORSEL_ROWS};

use super::{Piece, Result, Store, Stored, bytes_in, cut, rows_in};

/// A batch with fewer rows a bucket than the first waits for others. Chunks are aimed at the second.
const ROWS_PER_BUCKET: (usize, usize) = (32, 128);

/// Says which bucket each row goes to.
pub(crate) struct Partitioner<'a> {
    pub count: usize,
    pub bucket: Box<Bucket<'a>>,
}

type Bucket<'a> = dyn Fn(&RecordBatch) -> Result<Bucketed> + Sync + 'a;

impl<'a> Partitioner<'a> {
    pub fn new(
        count: usize,
        bucket: impl Fn(&RecordBatch) -> Result<Bucketed> + Sync + 'a,
    ) -> Self {
        Self { count, bucket: Box::new(bucket) }
    }

    pub fn by_hash(
        count: usize,
        hashes: impl Fn(&RecordBatch) -> Result<Vec<u64>> + Sync + 'a,
    ) -> Self {
        Self::new(count, move |batch| Ok(Bucketed::by_hash(&hashes(batch)?, count)))
    }
}

/// Rows on their way into buckets.
#[derive(Default)]
pub(crate) struct ShuffleWriter {
    /// With whether it is in buckets yet.
    chunks: Vec<(Stored, bool)>,
}

/// Rows by bucket. Within each, they are in the order in which they were written.
#[derive(Default)]
pub(crate) struct Buckets(Vec<Stored>);

impl ShuffleWriter {
    pub fn push(&mut self, store: &Store, pieces: &[Piece], to: &Partitioner) -> Result {
        let is_small = rows_in(pieces) < ROWS_PER_BUCKET.0 * to.count
            && bytes_in(pieces) < store.chunk_bytes() / 2;
        if !is_small {
            self.chunks.extend(store.shuffle(pieces, to)?.0.into_iter().map(|it| (it, true)));
            return Ok(());
        }
        for piece in pieces {
            self.chunks.push((store.keep(piece.read()?)?, false));
        }
        Ok(())
    }

    /// The rows of all writers, in their order.
    pub fn finish(all: Vec<Self>, store: &Store, to: &Partitioner) -> Result<Buckets> {
        let mut runs: Vec<(Vec<Stored>, bool)> = Vec::new();
        for (chunk, is_bucketed) in all.into_iter().flat_map(|writer| writer.chunks) {
            match runs.last_mut() {
                Some((run, kind)) if *kind == is_bucketed => run.push(chunk),
                _ => runs.push((vec![chunk], is_bucketed)),
            }
        }
        let bucketed = morsels::try_map(runs, |(run, is_bucketed)| match is_bucketed {
            true => Ok(run),
            false => {
                let pieces = Vec::from_iter(run.iter().filter_map(Stored::piece));
                store.shuffle(&pieces, to).map(|buckets| buckets.0)
            }
        })?;
        Ok(Buckets(bucketed.into_iter().flatten().collect()))
    }
}

impl Store {
    /// Sorts rows into buckets now, a morsel at a time.
    pub fn shuffle(&self, pieces: &[Piece], to: &Partitioner) -> Result<Buckets> {
        let rows = rows_in(pieces);
        let by_rows = rows.div_ceil(MORSEL_ROWS.max(ROWS_PER_BUCKET.1 * to.count));
        let by_bytes = bytes_in(pieces).div_ceil(self.work_bytes.div_ceil(2));
        let chunks = morsels::try_map(cut(pieces, by_rows.max(by_bytes).min(rows)), |pieces| {
            let mut batches = pieces.iter().map(Piece::read).collect::<Result<Vec<_>>>()?;
            if batches.len() > 1 {
                batches = vec![concat_batches(batches[0].schema_ref(), &batches)?];
            }
            let Bucketed { order, starts } = (to.bucket)(&batches[0])?;
            let sorted = gather_batch(&batches.remove(0), &order)?;
            self.keep_buckets(sorted, &starts)
        })?;
        Ok(Buckets(chunks))
    }
}

impl Buckets {
    /// The rows of each of these buckets.
    pub fn pieces(&self, buckets: Range<usize>) -> Vec<Vec<Piece<'_>>> {
        let mut all = vec![Vec::new(); buckets.len()];
        for (bucket, piece) in self.0.iter().flat_map(|chunk| chunk.pieces(buckets.clone())) {
            all[bucket - buckets.start].push(piece);
        }
        all
    }

    pub fn bytes(&self) -> usize {
        self.0.iter().map(Stored::bytes).sum()
    }
}
