//! A stable shuffle: every partition sorts its rows into buckets, and readers take buckets.
//!
//! ```text
//! partitions   [0 1 2 3]  [0 1 2 3]  [0 1 2 3]     stored, in memory or on disk
//!                     \       |       /
//!                         exchanged                one task, so edges grow as n + m
//!                         /       \
//! readers             0..2         2..4            each bucket in the order of the partitions
//! ```

use std::ops::Range;
use std::sync::Arc;

use arrow::array::RecordBatch;
use serde_json::{Value as Json, json};
use shardframe_graph::{Layer, Link, TaskError, Value};
use shardframe_kernels::{Bucketed, gather_batch};

use super::relay::joined;
use super::{Input, Lowering, Selection};
use crate::Result;
use crate::spill::{Piece, Stored, pieces_of, runs};

/// Under a memory limit there are at least this many buckets, in case the size was guessed low,
/// and at most that many, since each is a separate read from every partition.
const LIMITED_BUCKETS: (u64, u64) = (64, 1 << 12);
/// About what a spilled bucket takes beside its rows. All of a partition's must fit a task too.
const BUCKET_OVERHEAD: u64 = 4 << 10;

/// Sorts rows into buckets. It is given the value of the guide too, if there is one.
pub(super) type Bucket =
    dyn Fn(&RecordBatch, &[Value]) -> Result<Bucketed, TaskError> + Send + Sync;

/// How a task finds its rows among its inputs.
pub(super) enum Reader {
    /// All rows are in one value.
    Shared,
    /// On a cluster, it is sent its own bucket in so many pieces.
    Own { held: Selection, pieces: usize },
}

impl Reader {
    /// The rows, and the inputs that follow them.
    pub fn open<'a>(&self, inputs: &'a [Value]) -> Result<(Exchanged<'a>, &'a [Value]), TaskError> {
        Ok(match self {
            Self::Shared => (Exchanged::Shared(inputs[0].get::<Vec<Stored>>()?), &inputs[1..]),
            Self::Own { held, pieces } => {
                (Exchanged::Own(joined(held, &inputs[..*pieces])?), &inputs[*pieces..])
            }
        })
    }
}

/// The rows of all partitions, by bucket, or only those of the reader's one bucket.
pub(super) enum Exchanged<'a> {
    Shared(&'a [Stored]),
    Own(RecordBatch),
}

impl Exchanged<'_> {
    pub fn pieces(&self, buckets: Range<usize>) -> Vec<Piece<'_>> {
        match self {
            Self::Shared(all) => all.iter().filter_map(|one| one.piece(buckets.clone())).collect(),
            Self::Own(rows) => vec![Piece::Batch(rows)],
        }
    }

    /// Cuts `buckets` into runs of at most `limit` bytes, or of one bucket that is larger.
    pub fn runs(&self, buckets: Range<usize>, limit: usize) -> Vec<Range<usize>> {
        runs(buckets, limit, |at| self.pieces(at..at + 1).iter().map(Piece::bytes).sum())
    }
}

impl Lowering {
    /// How many buckets `readers` should have each, so that one bucket of `bytes` fits a task.
    pub(super) fn buckets_per_reader(&self, bytes: u64, readers: usize) -> usize {
        if !self.store.has_limit() {
            return 1;
        }
        let wanted = bytes / self.store.work_bytes.div_ceil(2) as u64;
        let wanted = wanted.min(self.store.work_bytes as u64 / BUCKET_OVERHEAD);
        (wanted.clamp(LIMITED_BUCKETS.0, LIMITED_BUCKETS.1) as usize).div_ceil(readers)
    }

    /// Shuffles an input for so many readers. Gives their link, and the way to read what it brings.
    pub(super) fn exchange(
        &mut self,
        arguments: Json,
        (input, readers): (&Input, usize),
        guide: Option<&Layer>,
        bucket: impl Fn(&RecordBatch, &[Value]) -> Result<Bucketed, TaskError> + Send + Sync + 'static,
    ) -> Result<(Link, Reader)> {
        if self.is_on_cluster {
            return self.relay(arguments, (input, readers), guide, (Arc::new(bucket), None));
        }
        let links = [Link::aligned(&input.layer)].into_iter().chain(guide.map(Link::all)).collect();
        let name = ("shuffle", Some(arguments));
        let sorted = self.layer(name, input.partitions, links, move |store, _, inputs| {
            let mut stored = Vec::new();
            for piece in pieces_of(&inputs[0])?.iter().filter(|piece| piece.rows() > 0) {
                let batch = piece.read()?;
                let Bucketed { order, starts } = bucket(&batch, &inputs[1..])?;
                stored.push(store.keep_buckets(gather_batch(&batch, &order)?, &starts)?);
            }
            Ok(Value::new(stored))
        })?;
        let all = self.layer(
            ("exchange", Some(json!({}))),
            1,
            vec![Link::all(&sorted)],
            |_, _, inputs| {
                let stored = inputs.into_iter().map(Value::take::<Vec<Stored>>);
                let stored = stored.collect::<Result<Vec<_>, _>>()?;
                Ok(Value::new(Vec::from_iter(stored.into_iter().flatten())))
            },
        )?;
        Ok((Link::all(&all), Reader::Shared))
    }
}
