//! Sorts rows into buckets that wait in the pool. Every shuffle within one machine does it here.
//!
//! A reader visits each chunk for each of its buckets. So small batches are first joined into chunks
//! that have some rows for every bucket, or the cost would grow with the square of the partitions.
//! Where the memory limit keeps chunks too small for that, rows that are likely to spill take two rounds:
//! into ranges of buckets, and then each range into its own.

use std::ops::Range;

use arrow::array::RecordBatch;
use shardframe_kernels::{Bucketed, gather_batch};
use shardframe_morsels::{self as morsels, MORSEL_ROWS};

use super::{Piece, Result, Store, Stored, bytes_in, cut, read_together, rows_in};

/// A batch with fewer rows a bucket than the first waits for others. Chunks are aimed at the second.
const ROWS_PER_BUCKET: (usize, usize) = (32, 128);

/// A read from disk of less than the first costs more than a second round. That aims at the second.
pub(crate) const PIECE_BYTES: (usize, usize) = (8 << 10, 32 << 10);

/// Fewer buckets are never worth two rounds, and the first makes at least so many ranges.
const MIN_RANGES: usize = 16;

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
    chunks: Vec<(Stored, Round)>,
    may_spill: bool,
}

/// How far a chunk has come.
#[derive(Clone, Copy, PartialEq)]
enum Round {
    Unsorted,
    InRanges,
    InBuckets,
}

/// Rows by bucket. Within each, they are in the order in which they were written.
#[derive(Default)]
pub(crate) struct Buckets(Vec<Stored>);

impl Partitioner<'_> {
    /// How many neighbouring buckets make a range.
    fn range_width(&self, store: &Store) -> usize {
        self.count.div_ceil((store.work_bytes / 2 / PIECE_BYTES.1).max(MIN_RANGES))
    }

    fn by_range(&self, width: usize) -> Partitioner<'_> {
        Partitioner::new(self.count.div_ceil(width), move |batch| {
            let Bucketed { order, starts } = (self.bucket)(batch)?;
            let firsts = starts[..self.count].iter().step_by(width);
            Ok(Bucketed { order, starts: firsts.chain(starts.last()).copied().collect() })
        })
    }
}

impl ShuffleWriter {
    /// For rows that are expected not to fit the pool. The plan says so, or timing would cut them.
    pub fn spilling(may_spill: bool) -> Self {
        Self { chunks: Vec::new(), may_spill }
    }

    pub fn push(&mut self, store: &Store, pieces: &[Piece], to: &Partitioner) -> Result {
        let (bytes, width) = (bytes_in(pieces), to.range_width(store));
        let has_small_pieces = bytes.min(store.work_bytes / 2) / to.count < PIECE_BYTES.0;
        let (chunks, round) = if self.may_spill
            && has_small_pieces
            && width > 1
            && bytes >= store.chunk_bytes() / 8
        {
            (store.shuffle(pieces, &to.by_range(width))?.0, Round::InRanges)
        } else if rows_in(pieces) < ROWS_PER_BUCKET.0 * to.count && bytes < store.chunk_bytes() / 2
        {
            (
                pieces.iter().map(|piece| store.keep(piece.read()?)).collect::<Result<_>>()?,
                Round::Unsorted,
            )
        } else {
            (store.shuffle(pieces, to)?.0, Round::InBuckets)
        };
        self.chunks.extend(chunks.into_iter().map(|chunk| (chunk, round)));
        Ok(())
    }

    /// The rows of all writers, in their order.
    pub fn finish(all: Vec<Self>, store: &Store, to: &Partitioner) -> Result<Buckets> {
        let mut runs: Vec<(Buckets, Round)> = Vec::new();
        for (chunk, round) in all.into_iter().flat_map(|writer| writer.chunks) {
            match runs.last_mut() {
                Some((run, own)) if *own == round => run.0.push(chunk),
                _ => runs.push((Buckets(vec![chunk]), round)),
            }
        }
        let finished = morsels::try_map(runs, |(run, round)| {
            let ranges = match round {
                Round::InBuckets => return Ok(vec![run]),
                Round::InRanges => to.count.div_ceil(to.range_width(store)),
                Round::Unsorted => 1,
            };
            morsels::try_map(0..ranges, |range| store.shuffle(&run.pieces(range..range + 1)[0], to))
        })?;
        Ok(Buckets(finished.into_iter().flatten().flat_map(|buckets| buckets.0).collect()))
    }
}

impl Store {
    /// Sorts rows into buckets now, a morsel at a time.
    pub fn shuffle(&self, pieces: &[Piece], to: &Partitioner) -> Result<Buckets> {
        let rows = rows_in(pieces);
        let by_rows = rows.div_ceil(MORSEL_ROWS.max(ROWS_PER_BUCKET.1 * to.count));
        let by_bytes = bytes_in(pieces).div_ceil(self.work_bytes.div_ceil(2));
        let chunks = morsels::try_map(cut(pieces, by_rows.max(by_bytes).min(rows)), |pieces| {
            let batch = read_together(&pieces)?;
            let Bucketed { order, starts } = (to.bucket)(&batch)?;
            let sorted = gather_batch(&batch, &order)?;
            drop(batch);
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
