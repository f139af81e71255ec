//! Feeds a lane, and shuffles the rows that it leaves and the groups that it ends with.

use std::sync::Arc;

use shardframe_graph::Reservation;
use shardframe_kernels::{Aggregation, Lane, Partial, Reduction, Room};
use shardframe_morsels as morsels;

use crate::spill::{Buckets, Partitioner, Piece, Result, ShuffleWriter, Store};

pub(super) struct Fold {
    pub aggregation: Arc<Aggregation>,
    pub room: Room,
    pub buckets: usize,
}

pub(super) struct Folding {
    lane: Lane,
    rows_taken: usize,
    passed_on: ShuffleWriter,
    reservation: Option<Reservation>,
}

/// What a lane hands to the merge.
pub(super) struct Sealed {
    pub partial: Partial,
    pub groups: Buckets,
    /// They came after all that it aggregated.
    pub rows: Buckets,
    /// How many values the groups of a bucket keep, on average.
    pub kept_per_bucket: usize,
    _reservation: Option<Reservation>,
}

impl Sealed {
    pub fn bytes(&self) -> usize {
        self.groups.bytes() + self.rows.bytes()
    }
}

impl Fold {
    pub fn start(&self) -> Folding {
        let lane = Lane::new(self.aggregation.clone(), self.room);
        Folding { lane, rows_taken: 0, passed_on: ShuffleWriter::default(), reservation: None }
    }

    fn by_key(&self) -> Partitioner<'_> {
        Partitioner::by_hash(self.buckets, |packed| Ok(self.aggregation.keys_of(packed).hashes()))
    }

    pub fn add(&self, store: &Store, state: &mut Folding, pieces: &[Piece]) -> Result {
        for piece in pieces {
            let batch = piece.read()?;
            let taken = state.lane.add(&batch)?;
            state.rows_taken += taken;
            for rows in morsels::ranges(batch.num_rows() - taken) {
                let packed = self.aggregation.pack(&batch.slice(taken + rows.start, rows.len()))?;
                state.passed_on.push(store, &[Piece::from(&packed)], &self.by_key())?;
            }
        }
        state.reservation = Some(store.pool.claim(state.lane.bytes()));
        Ok(())
    }

    pub fn seal(&self, store: &Store, state: Folding) -> Result<Sealed> {
        let (partial, groups) = state.lane.finish()?;
        let keeps_all = self.aggregation.reductions.iter().any(Reduction::keeps_all_values);
        Ok(Sealed {
            partial,
            groups: store
                .shuffle(&Vec::from_iter(groups.as_ref().map(Piece::from)), &self.by_key())?,
            rows: ShuffleWriter::finish(vec![state.passed_on], store, &self.by_key())?,
            kept_per_bucket: if keeps_all { state.rows_taken / self.buckets } else { 0 },
            _reservation: state.reservation,
        })
    }
}
