//! Joins the rows that have met in one task.
//!
//! The probing side is streamed, and the result leaves in pieces, however much keys multiply it.
//! If the built side is too large for the memory limit, both are cut by key. The rows of one key
//! that are still too many are built a block at a time, and its probing rows are read once for each.

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, RecordBatch, UInt32Array, new_null_array};
use arrow::buffer::BooleanBuffer;
use shardframe_kernels::{JoinTable, Matches, Pairs, convert, gather, plain};

use crate::logical::{How, Join, Origin};
use crate::physical::Selection;
use crate::spill::{Partitioner, Piece, Result, Sides, Sink, Store, bytes_in, read_all, runs};

/// A piece of so many rows is probed without being copied next to others.
const OWN_BATCH_ROWS: usize = 1 << 14;

/// However large the memory limit, the positions of this many pairs are enough to hold at once.
const MAX_PAIRS: usize = 1 << 26;

pub(super) struct Joiner {
    pub join: Arc<Join>,
    pub held: [Selection; 2],
    pub output: Selection,
}

/// Some rows of one side: all of a batch, or those at some positions.
type Taken<'a> = (&'a RecordBatch, Option<&'a UInt32Array>);

impl Joiner {
    pub fn keys(&self, side: usize, batch: &RecordBatch) -> Vec<ArrayRef> {
        self.held[side].of(batch, &self.join.keys[side])
    }

    pub fn partitioner<'a>(self: &Arc<Self>, side: usize, count: usize) -> Partitioner<'a> {
        let own = self.clone();
        Partitioner::by_hash(count, move |batch| {
            Ok(own.join.types.pack(&own.keys(side, batch))?.hashes())
        })
    }

    /// Small pieces are joined into batches of up to `limit` bytes.
    fn batches<'a>(
        &'a self,
        side: usize,
        pieces: &'a [Piece],
        limit: usize,
    ) -> impl ExactSizeIterator<Item = Result<RecordBatch>> + 'a {
        let stands_alone =
            |piece: &Piece| side != self.join.build && piece.rows() >= OWN_BATCH_ROWS;
        let size = |piece: &Piece| if stands_alone(piece) { limit } else { piece.bytes() };
        let runs = runs(0..pieces.len(), limit, |at| size(&pieces[at]));
        runs.into_iter().map(move |run| read_all(&self.held[side].schema, &pieces[run]))
    }

    /// `rows` are those of the built side, and of the probing one.
    pub fn join(&self, store: &Store, rows: &[Vec<Piece>; 2], sink: &mut Sink) -> Result {
        let side = |at: usize| if at == 0 { self.join.build } else { 1 - self.join.build };
        let sides = Sides {
            keys: &|at, batch| Ok(self.join.types.pack(&self.keys(side(at), batch))?),
            held: 1,
        };
        sides.in_parts(store, rows, &mut |part, is_one_key| {
            let (mut build, probe) = (&part[0][..], &part[1]);
            if !is_one_key && bytes_in(build) > store.work_bytes {
                return Ok(false);
            }
            if is_one_key && self.join.how.only_filters() {
                build = &build[..build.len().min(1)];
            }
            self.join_blocks(store, build, probe, sink).map(|()| true)
        })
    }

    fn join_blocks(
        &self,
        store: &Store,
        build: &[Piece],
        probe: &[Piece],
        sink: &mut Sink,
    ) -> Result {
        let side = self.join.build;
        let blocks = self.batches(side, build, store.work_bytes);
        let is_single = blocks.len() == 1;
        // For each batch of the probing side, its rows that any block has matched.
        let mut found: Vec<BooleanBuffer> = Vec::new();
        for block in blocks {
            let block = block?;
            let table = JoinTable::new(self.join.types.clone(), &self.keys(side, &block))?;
            if is_single {
                return self.probe(store, (&table, &block), probe, sink);
            }
            let mut used = self.unused(&block);
            for (at, batch) in self.batches(1 - side, probe, store.chunk_bytes()).enumerate() {
                let batch = batch?;
                let matches = table.probe(&self.keys(1 - side, &batch))?;
                match found.get_mut(at) {
                    Some(earlier) => *earlier = &*earlier | &matches.found(),
                    None => found.push(matches.found()),
                }
                if !self.join.how.only_filters() {
                    self.emit_pairs(store, (matches, false), [&block, &batch], &mut used, sink)?;
                }
            }
            self.emit_unused(&block, &used, sink)?;
        }
        if self.join.how != How::Inner {
            for (batch, found) in self.batches(1 - side, probe, store.chunk_bytes()).zip(found) {
                self.emit_alone(&batch?, found, sink)?;
            }
        }
        Ok(())
    }

    /// With a table of the whole built side.
    pub fn probe(
        &self,
        store: &Store,
        (table, built): (&JoinTable, &RecordBatch),
        probe: &[Piece],
        sink: &mut Sink,
    ) -> Result {
        let (side, mut used) = (1 - self.join.build, self.unused(built));
        for batch in self.batches(side, probe, store.chunk_bytes()) {
            let batch = batch?;
            let matches = table.probe(&self.keys(side, &batch))?;
            if self.join.how.only_filters() {
                self.emit_alone(&batch, matches.found(), sink)?;
            } else {
                let matches = (matches, self.join.how.keeps_unmatched(side));
                self.emit_pairs(store, matches, [built, &batch], &mut used, sink)?;
            }
        }
        self.emit_unused(built, &used, sink)
    }

    /// A flag for each built row, if those without a match are kept.
    fn unused(&self, built: &RecordBatch) -> Vec<bool> {
        vec![false; if self.join.how == How::Outer { built.num_rows() } else { 0 }]
    }

    fn emit_pairs(
        &self,
        store: &Store,
        (matches, keep_unmatched): (Matches, bool),
        [built, batch]: [&RecordBatch; 2],
        used: &mut [bool],
        sink: &mut Sink,
    ) -> Result {
        let limit = (store.chunk_bytes() / (self.output.row_bytes() + 8)).clamp(1, MAX_PAIRS);
        matches.for_each(keep_unmatched, limit, |Pairs { probe, build }| {
            if !used.is_empty() {
                build.iter().flatten().for_each(|row| used[row as usize] = true);
            }
            self.emit(Some((built, Some(&build))), Some((batch, probe.as_ref())), build.len(), sink)
        })
    }

    /// The probing rows that stand without a partner: for a semi join those that have a match,
    /// and otherwise those that have none.
    fn emit_alone(&self, batch: &RecordBatch, found: BooleanBuffer, sink: &mut Sink) -> Result {
        let kept = if self.join.how == How::Semi { found } else { !&found };
        let rows = UInt32Array::from_iter_values(kept.set_indices_u32());
        let taken = (rows.len() < batch.num_rows()).then_some(&rows);
        self.emit(None, Some((batch, taken)), rows.len(), sink)
    }

    fn emit_unused(&self, built: &RecordBatch, used: &[bool], sink: &mut Sink) -> Result {
        let unused: BooleanArray = used.iter().map(|used| Some(!used)).collect();
        let rows = UInt32Array::from_iter_values(unused.values().set_indices_u32());
        self.emit(Some((built, Some(&rows))), None, rows.len(), sink)
    }

    fn emit(
        &self,
        build: Option<Taken>,
        probe: Option<Taken>,
        rows: usize,
        sink: &mut Sink,
    ) -> Result {
        if rows == 0 {
            return Ok(());
        }
        let column = |side: usize, column: usize| {
            let (batch, taken) = if side == self.join.build { build } else { probe }?;
            let array = batch.column(self.held[side].position(column));
            Some(taken.map_or_else(|| Ok(array.clone()), |taken| gather(array, taken)))
        };
        let wanted = self.output.columns.iter().zip(self.output.schema.fields());
        let columns = wanted.map(|(&wanted, field)| {
            let missing = || Ok(new_null_array(field.data_type(), rows));
            match self.join.origins[wanted] {
                Origin::Side(side, at) => Ok(column(side, at).unwrap_or_else(missing)?),
                Origin::Either(at) => {
                    let side = if probe.is_some() { 1 - self.join.build } else { self.join.build };
                    convert(
                        &plain(&column(side, at[side]).unwrap_or_else(missing)?)?,
                        field.data_type(),
                    )
                }
            }
        });
        sink.push(columns.collect::<std::result::Result<_, _>>()?, rows)
    }
}
