//! Drops duplicates within each partition, and after a shuffle by key.

use std::sync::{Arc, Mutex, PoisonError};

use arrow::array::{ArrayRef, AsArray, BooleanBufferBuilder, RecordBatch, UInt64Array};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::UInt64Type;
use serde_json::json;
use shardframe_graph::{Layer, Link, Value};
use shardframe_kernels::{Keep, distinct_rows, gather, gather_batch, positions_of};
use shardframe_morsels as morsels;

use super::grouped::Grouping;
use super::lower::Rows;
use super::{Input, Lowering, Operator, Selection};
use crate::Result;
use crate::logical::Distinct;
use crate::spill::{
    self, Piece, ShuffleWriter, Sink, Store, bytes_in, cut, pieces_of, read_all, read_together,
    rows_in, with_starts,
};

struct Deduplicator {
    grouping: Grouping,
    keep: Keep,
    held: Selection,
    output: Selection,
}

impl Deduplicator {
    fn rows(&self, batch: &RecordBatch, wanted: &Selection) -> spill::Result<Rows> {
        let rows = distinct_rows(&self.grouping.layout, &self.grouping.keys_of(batch), self.keep)?;
        let columns = self.held.of(batch, &wanted.columns).into_iter().map(|it| gather(&it, &rows));
        Ok((columns.collect::<Result<_, _>>()?, rows.len()))
    }

    /// For rows that hold whole groups, and fit a task.
    fn at_once(&self, pieces: &[Piece], sink: &mut Sink) -> spill::Result {
        let (columns, rows) = self.rows(&read_all(&self.held.schema, pieces)?, &self.output)?;
        sink.push(columns, rows)
    }

    /// Whether each row stays. Only the keys and their positions are shuffled to find that out.
    fn marks(&self, store: &Store, morsels: &[Vec<Piece>]) -> spill::Result<BooleanBuffer> {
        let (layout, count) = (&self.grouping.layout, self.grouping.keys.len());
        let numbered = Grouping { layout: layout.clone(), keys: (0..count).collect() };
        let by_key = numbered.partitioner(store.morsels);
        let writers =
            morsels::try_map(with_starts(morsels), |(start, pieces)| -> spill::Result<_> {
                let batch = read_all(&self.held.schema, pieces)?;
                let keys = self.grouping.keys_of(&batch);
                let rows = distinct_rows(layout, &keys, self.keep)?;
                let positions: UInt64Array = rows.unary(|row| start as u64 + u64::from(row));
                let keys = gather_batch(&batch.project(&self.grouping.keys)?, &rows)?;
                let columns =
                    keys.columns().iter().cloned().chain([Arc::new(positions) as ArrayRef]);
                let thinned =
                    RecordBatch::try_from_iter_with_nullable(columns.map(|it| ("", it, true)))?;
                let mut writer = ShuffleWriter::default();
                writer.push(store, &[Piece::from(&thinned)], &by_key).map(|()| writer)
            })?;
        let buckets = ShuffleWriter::finish(writers, store, &by_key)?;

        let mut marks = BooleanBufferBuilder::new(0);
        marks.append_n(morsels.iter().map(|pieces| rows_in(pieces)).sum(), false);
        let marks = Mutex::new(marks);
        morsels::try_map(buckets.pieces(0..by_key.count), |bucket| {
            numbered.in_parts(store, &bucket, |groups, _| {
                let batch = read_together(groups)?;
                let kept = distinct_rows(layout, &numbered.keys_of(&batch), self.keep)?;
                let positions = gather(batch.column(count), &kept)?;
                let mut marks = marks.lock().unwrap_or_else(PoisonError::into_inner);
                let positions = positions.as_primitive::<UInt64Type>().values();
                positions.iter().for_each(|&row| marks.set_bit(row as usize, true));
                Ok(())
            })
        })?;
        Ok(marks.into_inner().unwrap_or_else(PoisonError::into_inner).finish())
    }

    /// The rows keep their order.
    fn within_partition(&self, store: &Store, pieces: &[Piece]) -> spill::Result<Value> {
        let (rows, fits) = (rows_in(pieces), bytes_in(pieces) <= store.work_bytes);
        let by_bytes = if fits { 1 } else { bytes_in(pieces).div_ceil(store.chunk_bytes()) };
        let morsels = cut(pieces, store.morsels_of(rows).max(by_bytes.min(rows)));
        if morsels.len() == 1 {
            return store.partition(&self.output, morsels, |all, sink| self.at_once(&all, sink));
        }
        let marks = self.marks(store, &morsels)?;
        store.partition(&self.output, with_starts(&morsels), |(start, pieces), sink| {
            let batch = read_all(&self.held.schema, pieces)?;
            let kept = positions_of(&marks.slice(start, batch.num_rows()));
            let columns = self.held.of(&batch, &self.output.columns).into_iter();
            sink.push(columns.map(|it| gather(&it, &kept)).collect::<Result<_, _>>()?, kept.len())
        })
    }
}

impl Operator for Distinct {
    fn lower(&self, to: &mut Lowering, inputs: &[Input], output: Selection) -> Result<Layer> {
        let (input, arguments) = (&inputs[0], json!({ "keys": self.keys, "keep": self.keep }));
        let (name, held) = (("drop_duplicates", Some(arguments)), input.held.clone());
        let grouping = Grouping::new(&self.layout, &self.keys, &held);
        let own = Deduplicator {
            grouping: grouping.clone(),
            keep: self.keep,
            held,
            output: output.clone(),
        };
        if self.is_local {
            let links = vec![Link::aligned(&input.layer)];
            return to.layer(name, input.partitions, links, move |store, _, inputs| {
                own.within_partition(store, &pieces_of(&inputs[0])?)
            });
        }

        // Once before the shuffle too, so that a common key has few rows.
        let own = Arc::new(own);
        let first = own.clone();
        let thin = move |batch: &RecordBatch| first.rows(batch, &first.held);
        let thinned = Input {
            layer: to.map_rows(name.clone(), input, input.held.clone(), thin)?,
            ..input.clone()
        };
        let rows = (&thinned, &grouping, Some(input.partitions));
        to.for_groups(name, rows, output, move |store, bucket, sink| {
            own.grouping.in_parts(store, bucket, |groups, _| own.at_once(groups, sink))
        })
    }
}
