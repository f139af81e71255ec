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

use arrow::array::RecordBatch;
use serde_json::{Value as Json, json};
use shardframe_graph::{Layer, Link, TaskError, Value};
use shardframe_kernels::{Bucketed, gather_batch};

use super::{Input, Lowering};
use crate::Result;
use crate::spill::{Piece, Stored, pieces_of, runs};

/// Under a memory limit there are at least this many buckets, in case the size was guessed low,
/// and at most that many, since each is a separate read from every partition.
const LIMITED_BUCKETS: (u64, u64) = (64, 1 << 12);
/// About what a spilled bucket takes beside its rows. All of a partition's must fit a task too.
const BUCKET_OVERHEAD: u64 = 4 << 10;

/// The rows of all partitions, by bucket.
pub(super) struct Exchanged(Vec<Stored>);

impl Exchanged {
    pub fn pieces(&self, buckets: Range<usize>) -> Vec<Piece<'_>> {
        self.0.iter().filter_map(|stored| stored.piece(buckets.clone())).collect()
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

    /// A layer of one task, whose value is [`Exchanged`].
    ///
    /// `bucket` receives the value of `guide` too, if there is one.
    pub(super) fn exchange(
        &mut self,
        arguments: Json,
        input: &Input,
        guide: Option<&Layer>,
        bucket: impl Fn(&RecordBatch, &[Value]) -> Result<Bucketed, TaskError> + Send + Sync + 'static,
    ) -> Result<Layer> {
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
        self.layer(("exchange", Some(json!({}))), 1, vec![Link::all(&sorted)], |_, _, inputs| {
            let stored = inputs.into_iter().map(Value::take::<Vec<Stored>>);
            let stored = stored.collect::<Result<Vec<_>, _>>()?;
            Ok(Value::new(Exchanged(stored.into_iter().flatten().collect())))
        })
    }
}
