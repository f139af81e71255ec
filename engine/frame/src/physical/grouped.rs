//! Brings the rows of each key together, for the operators that work on whole groups.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use serde_json::{Value as Json, json};
use shardframe_graph::{Layer, Link, TaskError};
use shardframe_kernels::{KeyLayout, PackedKeys};

use super::exchange::route;
use super::{Input, Lowering, Selection};
use crate::Result;
use crate::spill::{self, Partitioner, Piece, Sides, Sink, Store, bytes_in, pieces_of, rows_in};

/// The rows of a bucket should fit the cache while they are sorted into groups.
const BUCKET_ROWS: u64 = 1 << 16;

/// The keys of an input.
#[derive(Clone)]
pub(super) struct Grouping {
    pub layout: Arc<KeyLayout>,
    /// Positions in the input's batches.
    pub keys: Vec<usize>,
}

impl Grouping {
    pub fn new(layout: &Arc<KeyLayout>, keys: &[usize], held: &Selection) -> Self {
        Self { layout: layout.clone(), keys: held.positions(keys) }
    }

    pub fn keys_of(&self, batch: &RecordBatch) -> Vec<ArrayRef> {
        self.keys.iter().map(|&key| batch.column(key).clone()).collect()
    }

    fn pack(&self, batch: &RecordBatch) -> spill::Result<PackedKeys> {
        Ok(self.layout.pack(&self.keys_of(batch))?)
    }

    pub fn partitioner<'a>(&self, count: usize) -> Partitioner<'a> {
        let own = self.clone();
        Partitioner::by_hash(count, move |batch| Ok(own.pack(batch)?.hashes()))
    }

    /// Hands over whole groups. They fit a task, unless they are one group, which it then says.
    pub fn in_parts(
        &self,
        store: &Store,
        pieces: &[Piece],
        mut visit: impl FnMut(&[Piece], bool) -> spill::Result,
    ) -> spill::Result {
        let sides = Sides { keys: &|_, batch| self.pack(batch), held: 1 };
        sides.in_parts(store, &[pieces.to_vec()], &mut |rows, is_one_key| {
            let fits = bytes_in(&rows[0]) <= store.work_bytes;
            if !rows[0].is_empty() && (fits || is_one_key) {
                visit(&rows[0], !fits)?;
            }
            Ok(fits || is_one_key)
        })
    }
}

impl Lowering {
    /// Adds a layer that calls `run` with buckets of whole groups. Without `partitions` to shuffle
    /// them to, no group spans two partitions.
    pub(super) fn for_groups(
        &mut self,
        name: (&'static str, Option<Json>),
        (input, grouping, partitions): (&Input, &Grouping, Option<usize>),
        output: Selection,
        run: impl Fn(&Store, &[Piece], &mut Sink) -> Result<(), TaskError> + Send + Sync + 'static,
    ) -> Result<Layer> {
        let grouping = grouping.clone();
        let of_buckets = move |store: &Store, buckets: &[Vec<Piece>]| {
            store.partition(&output, store.runs(buckets, |it| rows_in(it)), |buckets, sink| {
                buckets.iter().try_for_each(|pieces| run(store, pieces, sink))
            })
        };
        let Some(partitions) = partitions else {
            let links = vec![Link::aligned(&input.layer)];
            return self.layer(name, input.partitions, links, move |store, _, inputs| {
                let pieces = pieces_of(&inputs[0])?;
                match store.morsels_of(rows_in(&pieces)) {
                    1 => of_buckets(store, &[pieces]),
                    count => {
                        let buckets = store.shuffle(&pieces, &grouping.partitioner(count))?;
                        of_buckets(store, &buckets.pieces(0..count))
                    }
                }
            });
        };
        let each = self.buckets_per_reader((input.rows / BUCKET_ROWS, input.bytes()), partitions);
        let arguments = json!({ "keys": grouping.keys });
        let by_key = route(move |_| Ok(grouping.partitioner(each * partitions)));
        let (link, reader) = self.exchange(arguments, (input, partitions), None, by_key)?;
        self.layer(name, partitions, vec![link], move |store, at, inputs| {
            of_buckets(store, &reader.open(&inputs)?.0.pieces(at * each..(at + 1) * each))
        })
    }
}
