//! Keeps rows between tasks, and cuts them into amounts that a task can work on.
//!
//! A partition is a record batch, or else [`Chunks`], so a skewed or multiplied one never has to be
//! whole. Tasks read either kind as [`Piece`]s, and write through a [`Sink`]. Whether rows wait in memory
//! or on disk is up to the run's pool, and depends on timing. How they are cut never does.

mod by_key;
mod by_order;
mod ipc;
mod piece;
mod shuffle;
mod sink;
mod stored;

use std::sync::Arc;

use shardframe_graph::{MemoryPool, TaskError};
use shardframe_morsels::MORSEL_ROWS;

pub(crate) use by_key::Sides;
pub(crate) use by_order::Sorter;
pub(crate) use piece::{
    Chunks, Piece, bytes_in, cut, pieces_of, pieces_of_all, read_all, read_together, rows_in, runs,
    whole, with_starts, within,
};
pub(crate) use shuffle::{Buckets, PIECE_BYTES, Partitioner, ShuffleWriter};
pub(crate) use sink::Sink;
pub(crate) use stored::Stored;

pub(crate) type Result<T = ()> = std::result::Result<T, TaskError>;

/// A layer with few tasks is cut into this many morsels a core, so that they end at about one time.
const MORSELS_PER_CORE: usize = 3;

/// A source's task holds its rows, their copy for the next step, and a result that waits.
const SOURCE_COPIES: usize = 4;

/// What the tasks of one layer may use.
#[derive(Clone)]
pub(crate) struct Store {
    pub pool: Arc<MemoryPool>,
    /// How many bytes of rows a task should work on at once.
    pub work_bytes: usize,
    /// Into how many morsels a task should cut its work, so that all cores get some.
    pub morsels: usize,
}

impl Store {
    /// For a layer of so many tasks.
    pub fn new(pool: &Arc<MemoryPool>, tasks: usize) -> Self {
        let fills_cores = tasks >= 2 * (pool.cores() - 1);
        let morsels =
            if fills_cores { 1 } else { (MORSELS_PER_CORE * pool.cores()).div_ceil(tasks.max(1)) };
        Self { pool: pool.clone(), work_bytes: pool.work_bytes(), morsels }
    }

    /// How many bytes of rows a task should stream at once.
    pub fn chunk_bytes(&self) -> usize {
        self.work_bytes.div_ceil(4)
    }

    /// Into how many morsels a task should cut so many rows.
    pub fn morsels_of(&self, rows: usize) -> usize {
        self.morsels.min(rows / (MORSEL_ROWS / 2)).max(1)
    }

    /// A task's rows, in morsels.
    pub fn cut<'a>(&self, pieces: &[Piece<'a>]) -> Vec<Vec<Piece<'a>>> {
        cut(pieces, self.morsels_of(rows_in(pieces)))
    }

    /// A task's buckets, in morsels. `rows` is the work that one takes.
    pub fn runs<'a, B>(&self, buckets: &'a [B], rows: impl Fn(&B) -> usize) -> Vec<&'a [B]> {
        let total: usize = buckets.iter().map(&rows).sum();
        let each = total.div_ceil(self.morsels_of(total));
        let runs = runs(0..buckets.len(), each, |at| rows(&buckets[at]));
        runs.into_iter().map(|run| &buckets[run]).collect()
    }

    /// A task has read or made this many bytes of rows at once.
    pub fn note_source(&self, bytes: usize) {
        self.pool.note_task(bytes.saturating_mul(SOURCE_COPIES));
    }

    /// A rough guess at the same.
    pub fn expect_source(&self, bytes: usize) {
        self.pool.expect_task(bytes.saturating_mul(SOURCE_COPIES));
    }
}
