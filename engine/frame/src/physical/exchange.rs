//! A stable shuffle: every partition sorts its rows into buckets, and readers take buckets.
//!
//! ```text
//! partitions   [0 1 2 3]  [0 1 2 3]  [0 1 2 3]     in memory or on disk
//!                     \       |       /
//!                         exchanged                one task, so edges grow as n + m
//!                         /       \
//! readers             0..2         2..4            each bucket in the order of the partitions
//! ```
//!
//! On a cluster a [relay](super::relay) takes the middle's place. Readers do not know which it was.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::RecordBatch;
use serde_json::{Value as Json, json};
use shardframe_graph::{Layer, Link, TaskError, Value};

use super::relay::joined;
use super::{Input, Lowering, Selection};
use crate::Result;
use crate::spill::{Buckets, PIECE_BYTES, Partitioner, Piece, ShuffleWriter, Store, pieces_of};

/// The most buckets that are made to fit memory or the cache, and the fewest that memory may bound
/// them to. A bucket that is still too large is cut again by its reader.
const BUCKETS: (u64, u64) = (32, 1 << 10);

/// Makes the partitioner, given the value of the guide if there is one.
pub(super) type Route =
    dyn for<'a> Fn(&'a [Value]) -> Result<Partitioner<'a>, TaskError> + Send + Sync;

/// Tells the compiler what kind of closure this is.
pub(super) fn route(
    make: impl for<'a> Fn(&'a [Value]) -> Result<Partitioner<'a>, TaskError> + Send + Sync + 'static,
) -> Arc<Route> {
    Arc::new(make)
}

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
            Self::Shared => (Exchanged::Shared(inputs[0].get()?), &inputs[1..]),
            Self::Own { held, pieces } => {
                (Exchanged::Own(joined(held, &inputs[..*pieces])?), &inputs[*pieces..])
            }
        })
    }
}

/// The rows of all partitions, by bucket, or only those of the reader's one bucket.
pub(super) enum Exchanged<'a> {
    Shared(&'a Buckets),
    Own(RecordBatch),
}

impl Exchanged<'_> {
    /// The rows of each of the reader's buckets.
    pub fn pieces(&self, buckets: Range<usize>) -> Vec<Vec<Piece<'_>>> {
        match self {
            Self::Shared(all) => all.pieces(buckets),
            Self::Own(rows) => vec![Vec::from_iter((rows.num_rows() > 0).then(|| rows.into()))],
        }
    }
}

impl Lowering {
    /// How many buckets `readers` should have each, so that there are `wanted` in all, that one bucket
    /// of `bytes` fits a task, and that all cores get some.
    pub(super) fn buckets_per_reader(&self, (wanted, bytes): (u64, u64), readers: usize) -> usize {
        if self.is_on_cluster {
            return 1;
        }
        let store = Store::new(&self.pool, readers);
        let chunk_bytes = store.work_bytes.div_ceil(2);
        let most = ((chunk_bytes / PIECE_BYTES.0) as u64).clamp(BUCKETS.0, BUCKETS.1);
        let all = wanted.max(bytes.div_ceil(chunk_bytes as u64)).min(most);
        (all as usize).div_ceil(readers).max(store.morsels)
    }

    /// Shuffles an input for so many readers. Gives their link, and the way to read what it brings.
    pub(super) fn exchange(
        &mut self,
        arguments: Json,
        (input, readers): (&Input, usize),
        guide: Option<&Layer>,
        route: Arc<Route>,
    ) -> Result<(Link, Reader)> {
        if self.is_on_cluster {
            return self.relay(arguments, (input, readers), guide, (route, None));
        }
        let links = [Link::aligned(&input.layer)].into_iter().chain(guide.map(Link::all)).collect();
        let (name, shared) = (("shuffle", Some(arguments)), route.clone());
        let may_spill = !self.pool.has_room_for(input.bytes());
        let written = self.layer(name, input.partitions, links, move |store, _, inputs| {
            let mut writer = ShuffleWriter::spilling(may_spill);
            writer.push(store, &pieces_of(&inputs[0])?, &shared(&inputs[1..])?)?;
            Ok(Value::new(writer))
        })?;
        let links = [Link::all(&written)].into_iter().chain(guide.map(Link::all)).collect();
        let (name, partitions) = (("exchange", Some(json!({}))), input.partitions);
        let all = self.layer(name, 1, links, move |store, _, mut inputs| {
            let guide = inputs.split_off(partitions);
            let writers = inputs.into_iter().map(Value::take).collect::<Result<_, _>>()?;
            let buckets = ShuffleWriter::finish(writers, store, &route(&guide)?)?;
            store.pool.note_work(buckets.bytes() / readers);
            Ok(Value::new(buckets))
        })?;
        Ok((Link::all(&all), Reader::Shared))
    }
}
