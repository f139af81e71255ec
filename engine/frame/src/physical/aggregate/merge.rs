//! Finishes the groups of some buckets, from what each lane has of them.
//!
//! Rows are streamed into the merger, so a common key takes no memory. A bucket with too many groups
//! is cut again.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array};
use shardframe_graph::Value;
use shardframe_kernels::{Aggregation, Merger};

use super::fold::Sealed;
use crate::physical::Selection;
use crate::spill::{Piece, Result, Sides, Sink, Store, bytes_in, rows_in, runs};

/// For each lane in turn, its groups and then its other rows.
type Bucket<'a> = Vec<Vec<Piece<'a>>>;

pub(super) struct Merge {
    pub aggregation: Arc<Aggregation>,
    pub output: Selection,
    pub is_total: bool,
}

impl Merge {
    pub fn run(&self, store: &Store, lanes: &[&Sealed], range: Range<usize>) -> Result<Value> {
        let mut buckets: Vec<Bucket> = vec![Vec::new(); range.len()];
        for side in lanes.iter().flat_map(|lane| [&lane.groups, &lane.rows]) {
            buckets.iter_mut().zip(side.pieces(range.clone())).for_each(|(to, own)| to.push(own));
        }
        buckets.retain(|bucket| bucket.iter().any(|side| !side.is_empty()));
        if buckets.is_empty() {
            return self.of_merger(store, Merger::new(&self.aggregation));
        }
        let kept: usize = lanes.iter().map(|lane| lane.kept_per_bucket).sum();
        let rows = |bucket: &Bucket| kept + bucket.iter().map(|side| rows_in(side)).sum::<usize>();
        store.partition(&self.output, store.runs(&buckets, rows), |buckets, sink| {
            let bytes = |at: usize| buckets[at].iter().map(|side| bytes_in(side)).sum();
            for run in runs(0..buckets.len(), store.chunk_bytes(), bytes) {
                match run.len() {
                    1 => self.any_bucket(store, lanes, &buckets[run.start], sink)?,
                    _ => self.small_buckets(lanes, &buckets[run], sink)?,
                }
            }
            Ok(())
        })
    }

    /// Gives up once the merger has more than `room`, and says whether it added all.
    fn add(
        merger: &mut Merger,
        lanes: &[&Sealed],
        bucket: &[Vec<Piece>],
        room: usize,
    ) -> Result<bool> {
        for (side, pieces) in bucket.iter().enumerate() {
            for piece in pieces {
                let (batch, rows) = piece.locate()?;
                match side % 2 {
                    0 => merger.add_groups(&lanes[side / 2].partial, &batch, rows)?,
                    _ => merger.add_rows(&batch, rows)?,
                }
                if room < usize::MAX && merger.bytes() > room {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    fn small_buckets(&self, lanes: &[&Sealed], buckets: &[Bucket], sink: &mut Sink) -> Result {
        let mut merger = Merger::new(&self.aggregation);
        for (at, bucket) in buckets.iter().enumerate() {
            Self::add(&mut merger, lanes, bucket, usize::MAX)?;
            merger.end_bucket();
            if at == 0 {
                // Hashing spreads groups evenly, so the first bucket tells how many there will be.
                merger.expect_times(buckets.len());
            }
        }
        self.emit(merger.finish()?, sink)
    }

    fn any_bucket(
        &self,
        store: &Store,
        lanes: &[&Sealed],
        bucket: &Bucket,
        sink: &mut Sink,
    ) -> Result {
        let sides =
            Sides { keys: &|_, batch| Ok(self.aggregation.keys_of(batch)), held: bucket.len() };
        sides.in_parts(store, bucket, &mut |part, is_one_key| {
            let is_small =
                part.iter().map(|side| bytes_in(side)).sum::<usize>() <= store.chunk_bytes();
            let is_large_group = !is_small && (is_one_key || self.is_total);
            let mut merger = match is_large_group {
                true => Merger::of_one_group(&self.aggregation),
                false => Merger::new(&self.aggregation),
            };
            let room =
                if is_small || is_large_group { usize::MAX } else { store.pool.state_bytes() };
            if !Self::add(&mut merger, lanes, part, room)? {
                return Ok(false);
            }
            if is_large_group {
                let rows = || part.iter().skip(1).step_by(2).flatten();
                merger.reread(|visit| {
                    rows().try_for_each(|piece| piece.read().map(|it| visit(&it)))
                })?;
            }
            self.emit(merger.finish()?, sink).map(|()| true)
        })
    }

    /// The partition of all groups that a merger has.
    pub fn of_merger(&self, store: &Store, merger: Merger) -> Result<Value> {
        let (mut sink, mut merged) = (Sink::new(store, &self.output), merger.finish()?);
        if self.is_total && merged[0].is_empty() {
            merged = vec![Arc::new(Int64Array::from(vec![0]))];
            merged.extend(self.aggregation.of_no_rows()?);
        }
        self.emit(merged, &mut sink)?;
        sink.finish()
    }

    /// Every key is there, but of the reductions only the needed ones.
    fn emit(&self, merged: Vec<ArrayRef>, sink: &mut Sink) -> Result {
        let (keys, reduced) = merged.split_at(self.aggregation.keys.fields().len());
        let wanted_keys = self.output.columns.iter().filter_map(|&column| keys.get(column));
        let wanted = wanted_keys.chain(reduced).take(self.output.columns.len());
        sink.push(wanted.cloned().collect(), keys[0].len())
    }
}
