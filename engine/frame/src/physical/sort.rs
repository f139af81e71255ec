//! A stable sort: sample the keys, shuffle the rows into ranges, and sort each range.
//!
//! There are many more ranges than partitions, so that each is sorted within the cache and
//! within a memory limit. A key that is common enough gets a range of its own.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::compute::{filter, is_not_null};
use serde_json::json;
use shardframe_graph::remote::Cbor;
use shardframe_graph::{Layer, Link, TaskError, Value};
use shardframe_kernels::{Sample, SortKey, gather};

use super::exchange::Exchanged;
use super::{Input, Lowering, Operator, Selection};
use crate::logical::{Divisions, Plan, Sort};
use crate::spill::{Piece, Sink, Store, pieces_of, read_all};
use crate::{Result, Settings};

/// With this many samples, a range is rarely more than half as large again as it should be.
const SAMPLES_PER_RANGE: usize = 64;

/// Ranges are aimed at this many rows, or at half of what a task may hold if that is less.
const RANGE_ROWS: f64 = (1 << 17) as f64;

/// Each range is a separate read from every partition.
const MAX_RANGES: f64 = (1 << 14) as f64;

/// The keys between ranges, and the bucket at which each partition starts and the last one ends.
#[derive(serde::Serialize, serde::Deserialize)]
struct Splitters {
    keys: Vec<SortKey>,
    starts: Vec<usize>,
}

/// What is drawn from the keys of one partition.
#[derive(Default, serde::Serialize, serde::Deserialize)]
struct Samples {
    /// It depends on the keys alone, so that partitions meet in the same places whichever other
    /// columns are computed.
    for_borders: Sample,
    /// It is larger if the rows take much of a memory limit.
    for_ranges: Sample,
    /// The number of ranges that the rows should fill.
    ranges: f64,
}

impl Plan {
    /// Reads a column, and finds divisions that cut it into at most `parts` equal shares.
    pub fn find_divisions(
        &self,
        column: usize,
        parts: usize,
        settings: &Settings,
    ) -> Result<Divisions> {
        let empty = Divisions::empty(self.schema.field(column))?;
        let (order, count) = (empty.order.clone(), samples_each(parts, self.partitions));
        let (name, all) = (("sample", settings), 0..self.partitions);
        let samples =
            self.survey(name, (&[column], all), (order, count), |(order, count), _, rows| {
                let mut sample = Sample::default();
                let (pieces, mut before, mut total) = (pieces_of(&rows)?, 0, 0);
                for piece in &pieces {
                    total += piece.rows() - piece.read()?.column(0).logical_null_count();
                }
                for piece in &pieces {
                    let values = piece.read()?.column(0).clone();
                    let keys = [filter(&values, &is_not_null(&values)?)?];
                    order.sample(&keys, (before, total), *count, &mut sample)?;
                    order.sample_ends(&keys, &mut sample)?;
                    before += keys[0].len();
                }
                Ok(sample)
            })?;
        let mut starts = Sample::quantiles(samples.iter(), parts);
        let largest = starts.pop();
        empty.of_starts(starts, largest)
    }
}

fn samples_each(ranges: usize, partitions: usize) -> usize {
    SAMPLES_PER_RANGE * ranges.div_ceil(partitions)
}

impl Sort {
    fn sample(
        &self,
        store: &Store,
        pieces: &[Piece],
        held: &Selection,
        at_least: usize,
    ) -> Result<Samples, TaskError> {
        let rows: usize = pieces.iter().map(Piece::rows).sum();
        let bytes: usize = pieces.iter().map(Piece::bytes).sum();
        let by_rows = rows as f64 / RANGE_ROWS;
        let ranges = by_rows.max(2.0 * bytes as f64 / store.work_bytes as f64);
        let count = |ranges: f64| at_least.max((ranges * SAMPLES_PER_RANGE as f64) as usize);
        let (mut samples, mut before) = (Samples { ranges, ..Samples::default() }, 0);
        for piece in pieces {
            let keys = held.of(&piece.read()?, &self.keys);
            self.order.sample(&keys, (before, rows), count(by_rows), &mut samples.for_borders)?;
            self.order.sample(&keys, (before, rows), count(ranges), &mut samples.for_ranges)?;
            before += piece.rows();
        }
        Ok(samples)
    }

    fn splitters(&self, samples: &[&Samples]) -> Splitters {
        let ranges = samples.iter().map(|own| own.ranges).sum::<f64>().min(MAX_RANGES);
        let each = (ranges.ceil() as usize).div_ceil(self.partitions).max(1);
        let for_ranges = samples.iter().map(|own| &own.for_ranges);
        let mut keys = Sample::quantiles(for_ranges, each * self.partitions);
        let borders: Vec<_> = match &self.divisions {
            Some(divisions) => divisions.borders().to_vec(),
            None => {
                let for_borders = samples.iter().map(|own| &own.for_borders);
                let ends = Sample::quantiles(for_borders, self.partitions);
                ends.into_iter().take(self.partitions).skip(1).collect()
            }
        };
        keys.extend_from_slice(&borders);
        keys.sort_unstable();
        keys.dedup();
        let bucket_of = |border| 2 * keys.partition_point(|key| key < border) + 1;
        let mut starts: Vec<_> = [0].into_iter().chain(borders.iter().map(bucket_of)).collect();
        starts.resize(self.partitions + 1, 2 * keys.len() + 1);
        Splitters { keys, starts }
    }

    fn read(
        &self,
        store: &Store,
        (rows, buckets): (&Exchanged, Range<usize>),
        (held, output): (&Selection, &Selection),
    ) -> Result<Value, TaskError> {
        let mut sink = Sink::new(store, output);
        let mut push = |batch: &RecordBatch, is_sorted: bool| {
            let keys = held.of(batch, &self.keys);
            let order = if is_sorted { None } else { Some(self.order.sort(&keys)?) };
            let sorted = |column: ArrayRef| {
                order.as_ref().map_or(Ok(column.clone()), |o| gather(&column, o))
            };
            if let Some(divisions) = &self.divisions {
                divisions.check_covers(&sorted(keys[0].clone())?)?;
            }
            let columns = held.of(batch, &output.columns).into_iter().map(sorted);
            sink.push(columns.collect::<Result<_, _>>()?, batch.num_rows())
        };
        for bucket in buckets {
            let pieces = rows.pieces(bucket..bucket + 1);
            if bucket % 2 == 1 {
                pieces.iter().try_for_each(|piece| push(&piece.read()?, true))?;
            } else if !pieces.is_empty() {
                push(&read_all(&held.schema, &pieces)?, false)?;
            }
        }
        sink.finish()
    }
}

impl Operator for Sort {
    fn lower(&self, to: &mut Lowering, inputs: &[Input], output: Selection) -> Result<Layer> {
        let (step, input) = (Arc::new(self.clone()), to.hold(&inputs[0])?);
        let arguments = json!({ "by": self.description, "partitions": self.partitions });

        let (sort, held) = (step.clone(), input.held.clone());
        let at_least = samples_each(self.partitions, input.partitions);
        let (name, links) =
            (("sort_sample", Some(arguments.clone())), vec![Link::aligned(&input.layer)]);
        let samples = to.layer(name, input.partitions, links, move |store, _, inputs| {
            Ok(Value::with_codec::<Cbor<_>>(sort.sample(
                store,
                &pieces_of(&inputs[0])?,
                &held,
                at_least,
            )?))
        })?;

        let (sort, name) = (step.clone(), ("sort_splitters", Some(arguments.clone())));
        let splitters = to.layer(name, 1, vec![Link::all(&samples)], move |_, _, samples| {
            let samples = samples.iter().map(Value::get).collect::<Result<Vec<_>, _>>()?;
            Ok(Value::with_codec::<Cbor<_>>(sort.splitters(&samples)))
        })?;

        // On a cluster, all ranges of a partition travel as one bucket.
        let (sort, held, is_coarse) = (step.clone(), input.held.clone(), to.is_on_cluster);
        let (rows, guide) = ((&input, self.partitions), Some(&splitters));
        let (link, reader) = to.exchange(arguments.clone(), rows, guide, move |batch, guide| {
            let splitters: &Splitters = guide[0].get()?;
            let mut ranges = sort.order.bucket(&held.of(batch, &sort.keys), &splitters.keys)?;
            if is_coarse {
                ranges.starts = splitters.starts.iter().map(|&at| ranges.starts[at]).collect();
            }
            Ok(ranges)
        })?;

        let links = vec![link, Link::all(&splitters)];
        to.layer(("sort", Some(arguments)), self.partitions, links, move |store, at, inputs| {
            let (rows, guide) = reader.open(&inputs)?;
            let starts = &guide[0].get::<Splitters>()?.starts;
            let buckets = if is_coarse { 0..1 } else { starts[at]..starts[at + 1] };
            step.read(store, (&rows, buckets), (&input.held, &output))
        })
    }
}
