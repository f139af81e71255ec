//! A broadcast join whose table would not fit.
//!
//! The probing rows are tagged with their places. Both sides are shuffled by key and joined a bucket at
//! a time, and the results are sorted back by their tags.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field};
use shardframe_graph::Value;
use shardframe_kernels::SortOrder;
use shardframe_morsels as morsels;

use super::Joiner;
use crate::logical::{Join, Origin};
use crate::physical::Selection;
use crate::physical::row_order::{by_tag, sorted, tags};
use crate::spill::{Buckets, Piece, Result, ShuffleWriter, Sink, Store, bytes_in, pieces_of};

/// A bucket that is still too large is cut again.
const MAX_BUCKETS: usize = 256;

/// The position of the tags among the probing side's columns, which is after any other.
const TAG: usize = usize::MAX;

pub(super) struct Overflow {
    /// The same join, with the tags as the last column of its probing side and its result.
    tagged: Arc<Joiner>,
    output: Selection,
    built: Buckets,
    count: usize,
}

fn tag_field() -> Field {
    Field::new("#row", DataType::UInt64, false)
}

impl Overflow {
    pub fn new(joiner: &Joiner, store: &Store, built: &[Piece]) -> Result<Self> {
        let (mut join, mut held) = (Join::clone(&joiner.join), joiner.held.clone());
        let probe = 1 - join.build;
        held[probe] = held[probe].and(TAG, tag_field());
        let output = joiner.output.and(join.origins.len(), tag_field());
        join.origins.push(Origin::Side(probe, TAG));
        let tagged = Arc::new(Joiner { join: Arc::new(join), held, output });

        store.pool.note_work(store.work_bytes);
        let by_bytes = bytes_in(built).div_ceil(store.work_bytes.div_ceil(2));
        let count = by_bytes.max(store.pool.cores()).min(MAX_BUCKETS);
        let built = store.shuffle(built, &tagged.partitioner(1 - probe, count))?;
        Ok(Self { tagged, output: joiner.output.clone(), built, count })
    }

    /// It can only [`restore`](Self::restore).
    pub fn without_rows(&self) -> Self {
        let (tagged, output) = (self.tagged.clone(), self.output.clone());
        Self { tagged, output, built: Buckets::default(), count: self.count }
    }

    /// Tags and shuffles one partition of the probing side.
    pub fn send(&self, store: &Store, partition: usize, pieces: &[Piece]) -> Result<ShuffleWriter> {
        let (side, mut writer, mut before) =
            (1 - self.tagged.join.build, ShuffleWriter::default(), 0);
        for piece in pieces {
            let mut columns = piece.read()?.columns().to_vec();
            columns.push(tags(partition, before, piece.rows()));
            before += piece.rows();
            let batch = self.tagged.held[side].batch(columns, piece.rows())?;
            writer.push(
                store,
                &[Piece::from(&batch)],
                &self.tagged.partitioner(side, self.count),
            )?;
        }
        Ok(writer)
    }

    /// Joins what was sent, and gives the results by their partitions.
    pub fn join(
        &self,
        store: &Store,
        sent: Vec<ShuffleWriter>,
        partitions: usize,
    ) -> Result<Buckets> {
        let by_key = self.tagged.partitioner(1 - self.tagged.join.build, self.count);
        let probing = ShuffleWriter::finish(sent, store, &by_key)?;
        let home = by_tag(self.output.columns.len(), partitions);
        let writers = morsels::try_map(0..self.count, |bucket| -> Result<_> {
            let sides =
                [&self.built, &probing].map(|side| side.pieces(bucket..bucket + 1).remove(0));
            let (mut sink, mut writer) =
                (Sink::new(store, &self.tagged.output), ShuffleWriter::default());
            self.tagged.join(store, &sides, &mut sink)?;
            writer.push(store, &pieces_of(&sink.finish()?)?, &home).map(|()| writer)
        })?;
        ShuffleWriter::finish(writers, store, &home)
    }

    /// The partition of some results.
    pub fn restore(&self, store: &Store, pieces: &[Piece]) -> Result<Value> {
        let (order, held) = (SortOrder::new([(&tag_field(), false)])?, &self.tagged.output);
        let sorter = held.sorter(&order, &[self.tagged.join.origins.len() - 1]);
        sorted(store, (&sorter, pieces), [held, &self.output])
    }
}
