//! Tags rows with their places, and sorts them back there.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch, UInt32Array, UInt64Array};
use arrow::datatypes::UInt64Type;
use serde_json::json;
use shardframe_graph::{Layer, Link, Value};
use shardframe_kernels::Bucketed;

use super::exchange::route;
use super::sort::arranged;
use super::{Input, Lowering, Operator, Selection};
use crate::Result;
use crate::logical::{Arrange, Tag};
use crate::spill::{
    self, Partitioner, Piece, Sink, Sorter, Store, pieces_of, rows_in, with_starts,
};

/// The low bits of a tag, which hold the place in the partition.
const PLACE_BITS: u32 = 40;

/// The tags of so many rows of a partition, after `before` others.
pub(super) fn tags(partition: usize, before: usize, rows: usize) -> ArrayRef {
    let first = ((partition as u64) << PLACE_BITS) + before as u64;
    Arc::new(UInt64Array::from_iter_values(first..first + rows as u64))
}

/// Sends each row to the partition that the tag in a column names.
pub(super) fn by_tag<'a>(column: usize, partitions: usize) -> Partitioner<'a> {
    Partitioner::new(partitions, move |batch| {
        let tags = batch.column(column).as_primitive::<UInt64Type>().values();
        Ok(Bucketed::new(tags.iter().map(|tag| (tag >> PLACE_BITS) as usize), partitions))
    })
}

/// The partition of some rows, in order.
pub(super) fn sorted(
    store: &Store,
    (sorter, pieces): (&Sorter, &[Piece]),
    [held, output]: [&Selection; 2],
) -> spill::Result<Value> {
    let push = |sink: &mut Sink, batch: &RecordBatch, order: Option<&UInt32Array>| {
        sink.push(arranged((held, &output.columns), batch, order)?, batch.num_rows())
    };
    if sorter.is_sorted(store, pieces)? {
        return store.partition(output, store.cut(pieces), |pieces, sink| {
            pieces.iter().try_for_each(|piece| push(sink, &piece.read()?, None))
        });
    }
    let ranges = match store.morsels_of(rows_in(pieces)) {
        1 => None,
        count => Some(sorter.ranges(store, pieces, count)?),
    };
    let buckets =
        ranges.as_ref().map_or(vec![pieces.to_vec()], |(all, count)| all.pieces(0..*count));
    store.partition(output, buckets.into_iter().enumerate().collect(), |(at, pieces), sink| {
        sorter.bucket(store, (at, &pieces), &mut |batch, order| push(sink, batch, order))
    })
}

impl Operator for Tag {
    fn lower(&self, to: &mut Lowering, inputs: &[Input], output: Selection) -> Result<Layer> {
        let is_wanted = output.columns.last() == Some(&self.column);
        let (name, links) =
            (("number_rows", Some(json!({}))), vec![Link::aligned(&inputs[0].layer)]);
        to.layer(name, inputs[0].partitions, links, move |store, partition, inputs| {
            let pieces = pieces_of(&inputs[0])?;
            let morsels = store.cut(&pieces);
            store.partition(&output, with_starts(&morsels), |(mut before, pieces), sink| {
                for piece in pieces {
                    let (mut columns, rows) = (piece.read()?.columns().to_vec(), piece.rows());
                    columns.extend(is_wanted.then(|| tags(partition, before, rows)));
                    before += rows;
                    sink.push(columns, rows)?;
                }
                Ok(())
            })
        })
    }
}

impl Operator for Arrange {
    fn lower(&self, to: &mut Lowering, inputs: &[Input], output: Selection) -> Result<Layer> {
        let (Self { by, home_partitions }, input) = (self.clone(), inputs[0].clone());
        let (position, arguments) =
            (input.held.position(by.keys[0]), json!({ "columns": by.keys }));
        let moved = home_partitions.filter(|_| !input.is_unmoved);
        let (link, reader) = match moved {
            None => (Link::aligned(&input.layer), None),
            Some(partitions) => {
                let home = route(move |_| Ok(by_tag(position, partitions)));
                let (link, reader) =
                    to.exchange(arguments.clone(), (&input, partitions), None, home)?;
                (link, Some(reader))
            }
        };
        let (partitions, held) = (moved.unwrap_or(input.partitions), input.held);
        to.layer(("arrange", Some(arguments)), partitions, vec![link], move |store, at, inputs| {
            let exchanged = reader.as_ref().map(|reader| reader.open(&inputs)).transpose()?;
            let pieces = match &exchanged {
                Some((rows, _)) => rows.pieces(at..at + 1).remove(0),
                None => pieces_of(&inputs[0])?,
            };
            sorted(store, (&held.sorter(&by.order, &by.keys), &pieces), [&held, &output])
        })
    }
}
