//! A stable sort: sample the keys, shuffle the rows into ranges, and sort each range.
//!
//! There are many more ranges than partitions, so that each is sorted within the cache and
//! within the memory limit. A key that is common enough gets a range of its own.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, UInt32Array};
use arrow::compute::{filter, is_not_null};
use serde_json::json;
use shardframe_graph::remote::Cbor;
use shardframe_graph::{Layer, Link, TaskError, Value};
use shardframe_kernels::{Sample, SortKey, gather};
use shardframe_morsels::MORSEL_ROWS;

use super::exchange::route;
use super::{Input, Lowering, Operator, Selection};
use crate::logical::{Divisions, Plan, Sort};
use crate::spill::{Partitioner, Piece, Sorter, Store, bytes_in, pieces_of, rows_in};
use crate::{Result, Settings};

/// Each range is a separate read from every chunk. Those of a larger sort are cut again.
const MAX_RANGES: f64 = (1 << 14) as f64;

/// The keys between ranges, and the bucket at which each partition starts and the last one ends.
#[derive(serde::Serialize, serde::Deserialize)]
struct Splitters {
    keys: Vec<SortKey>,
    starts: Vec<usize>,
}

/// What is drawn from the keys of one partition.
#[derive(serde::Serialize, serde::Deserialize)]
struct Samples {
    /// It depends on the keys alone, so that partitions meet in the same places whichever other
    /// columns are computed.
    for_borders: Sample,
    /// A larger one, if the rows take much of the memory limit.
    for_ranges: Option<Sample>,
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
    Sorter::samples_for(ranges.div_ceil(partitions) as f64)
}

/// The columns of a batch that are wanted, in an order or as they are.
pub(super) fn arranged(
    (held, wanted): (&Selection, &[usize]),
    batch: &RecordBatch,
    order: Option<&UInt32Array>,
) -> Result<Vec<ArrayRef>, TaskError> {
    let arrange = |column: ArrayRef| order.map_or(Ok(column.clone()), |it| gather(&column, it));
    Ok(held.of(batch, wanted).into_iter().map(arrange).collect::<Result<_, _>>()?)
}

struct SortRun {
    sort: Sort,
    held: Selection,
    output: Selection,
}

impl SortRun {
    fn sorter(&self) -> Sorter<'_> {
        self.held.sorter(&self.sort.order, &self.sort.keys)
    }

    fn sample(
        &self,
        store: &Store,
        pieces: &[Piece],
        at_least: usize,
    ) -> Result<Samples, TaskError> {
        let by_rows = rows_in(pieces) as f64 / MORSEL_ROWS as f64;
        let ranges = by_rows.max(2.0 * bytes_in(pieces) as f64 / store.work_bytes as f64);
        let [few, many] = [by_rows, ranges].map(|it| at_least.max(Sorter::samples_for(it)));
        let [for_borders, more] =
            self.sorter().sample(pieces, [few, if many > few { many } else { 0 }])?;
        Ok(Samples { for_borders, for_ranges: (many > few).then_some(more), ranges })
    }

    fn splitters(&self, samples: &[&Samples]) -> Splitters {
        let partitions = self.sort.partitions;
        let ranges = samples.iter().map(|own| own.ranges).sum::<f64>().min(MAX_RANGES);
        let mut keys = match (ranges.ceil() as usize).div_ceil(partitions) {
            0 | 1 => Vec::new(),
            each => {
                let larger =
                    samples.iter().map(|it| it.for_ranges.as_ref().unwrap_or(&it.for_borders));
                Sample::quantiles(larger, each * partitions)
            }
        };
        let borders: Vec<_> = match &self.sort.divisions {
            Some(divisions) => divisions.borders().to_vec(),
            None => {
                let ends = Sample::quantiles(samples.iter().map(|it| &it.for_borders), partitions);
                ends.into_iter().take(partitions).skip(1).collect()
            }
        };
        keys.extend_from_slice(&borders);
        keys.sort_unstable();
        keys.dedup();
        let bucket_of = |border| 2 * keys.partition_point(|key| key < border) + 1;
        let mut starts: Vec<_> = [0].into_iter().chain(borders.iter().map(bucket_of)).collect();
        starts.resize(partitions + 1, 2 * keys.len() + 1);
        Splitters { keys, starts }
    }

    /// The partition of some buckets, each with its number.
    fn read(&self, store: &Store, buckets: &[(usize, Vec<Piece>)]) -> Result<Value, TaskError> {
        let (sorter, runs) = (self.sorter(), store.runs(buckets, |(_, pieces)| rows_in(pieces)));
        store.partition(&self.output, runs, |buckets, sink| {
            let mut push = |batch: &RecordBatch, order: Option<&UInt32Array>| {
                if let Some(divisions) = &self.sort.divisions {
                    divisions
                        .check_covers(&arranged((&self.held, &self.sort.keys), batch, order)?[0])?;
                }
                sink.push(
                    arranged((&self.held, &self.output.columns), batch, order)?,
                    batch.num_rows(),
                )
            };
            buckets
                .iter()
                .try_for_each(|(at, pieces)| sorter.bucket(store, (*at, pieces), &mut push))
        })
    }
}

impl Operator for Sort {
    fn lower(&self, to: &mut Lowering, inputs: &[Input], output: Selection) -> Result<Layer> {
        let (input, partitions) = (&inputs[0], self.partitions);
        let run = Arc::new(SortRun { sort: self.clone(), held: input.held.clone(), output });
        let arguments = json!({ "by": self.description, "partitions": partitions });

        let (sort, at_least) = (run.clone(), samples_each(partitions, input.partitions));
        let (name, links) =
            (("sort_sample", Some(arguments.clone())), vec![Link::aligned(&input.layer)]);
        let samples = to.layer(name, input.partitions, links, move |store, _, inputs| {
            Ok(Value::with_codec::<Cbor<_>>(sort.sample(
                store,
                &pieces_of(&inputs[0])?,
                at_least,
            )?))
        })?;

        let (sort, name) = (run.clone(), ("sort_splitters", Some(arguments.clone())));
        let splitters = to.layer(name, 1, vec![Link::all(&samples)], move |_, _, samples| {
            let samples = samples.iter().map(Value::get).collect::<Result<Vec<_>, _>>()?;
            Ok(Value::with_codec::<Cbor<_>>(sort.splitters(&samples)))
        })?;

        // On a cluster, all ranges of a partition travel as one bucket.
        let (sort, is_coarse) = (run.clone(), to.is_on_cluster);
        let by_range = route(move |guide| {
            let (Splitters { keys, starts }, sort) = (guide[0].get()?, sort.clone());
            Ok(Partitioner::new(
                if is_coarse { partitions } else { 2 * keys.len() + 1 },
                move |batch| {
                    let mut ranges = sort.sort.order.bucket(&sort.sorter().keys_of(batch), keys)?;
                    if is_coarse {
                        ranges.starts = starts.iter().map(|&at| ranges.starts[at]).collect();
                    }
                    Ok(ranges)
                },
            ))
        });
        let (link, reader) =
            to.exchange(arguments.clone(), (input, partitions), Some(&splitters), by_range)?;

        let links = vec![link, Link::all(&splitters)];
        to.layer(("sort", Some(arguments)), partitions, links, move |store, at, inputs| {
            let (rows, guide) = reader.open(&inputs)?;
            let starts = &guide[0].get::<Splitters>()?.starts;
            let buckets = if is_coarse { 0..1 } else { starts[at]..starts[at + 1] };
            run.read(store, &Vec::from_iter(buckets.clone().zip(rows.pieces(buckets))))
        })
    }
}
