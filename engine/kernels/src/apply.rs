//! Hands each group of a shuffle to a function, and joins the results.

use std::ops::Range;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::compute::take;
use arrow::datatypes::SchemaRef;

use crate::concat::{batch_of, concat, concat_batches};
use crate::keys::{Group, Grouper, KeyLayout, blocks};
use crate::shuffle::{Shuffled, chunks, counting_sort};
use crate::{Error, Result};

/// Shuffles all columns of a batch by those at the positions `keys`.
pub fn shuffle_by_key(
    layout: &KeyLayout,
    keys: &[usize],
    batch: &RecordBatch,
) -> Result<Vec<Shuffled>> {
    let shuffle = |chunk: RecordBatch| {
        let keys: Vec<_> = keys.iter().map(|&key| chunk.column(key).clone()).collect();
        Shuffled::new(&layout.pack(&keys)?, chunk.columns())
    };
    chunks(batch).map(shuffle).collect()
}

/// The results of a function on some groups.
pub struct Applied {
    /// The results, end to end.
    pub rows: RecordBatch,
    grouper: Grouper,
    /// The group that each row came from.
    groups: Vec<Group>,
}

impl Applied {
    /// The key of each row.
    pub fn into_keys(self, layout: &KeyLayout) -> Result<Vec<ArrayRef>> {
        layout.unpack(self.grouper.into_keys(self.groups.iter().copied())?)
    }
}

/// Calls `function` with each group in `buckets`, as a batch of the schema `input` whose rows are
/// in the order of `shuffled`. It must return batches of the schema `output`.
pub fn apply<E: From<Error>>(
    layout: &KeyLayout,
    shuffled: &[&Shuffled],
    buckets: Range<usize>,
    (input, output): (&SchemaRef, &SchemaRef),
    function: impl Fn(RecordBatch) -> Result<RecordBatch, E>,
) -> Result<Applied, E> {
    let join = |results: &[RecordBatch]| concat_batches(output, results).map_err(Error::from);
    let mut grouper = Grouper::new(layout);
    let (mut joined, mut results, mut groups) = (Vec::new(), Vec::new(), Vec::new());
    for bucket in buckets {
        let first = grouper.end() as Group;
        let (rows, starts) = sort_by_group(&mut grouper, shuffled, bucket, input)?;
        for (group, ends) in (first..).zip(starts.windows(2)) {
            let result = function(rows.slice(ends[0], ends[1] - ends[0]))?;
            groups.extend(std::iter::repeat_n(group, result.num_rows()));
            results.push(result);
        }
        // A result may be a slice of the bucket. Joining now lets the bucket go.
        joined.push(join(&results)?);
        results.clear();
    }
    Ok(Applied { rows: join(&joined)?, grouper, groups })
}

/// The rows of a bucket with each group in one run, and where those runs start and end.
fn sort_by_group(
    grouper: &mut Grouper,
    shuffled: &[&Shuffled],
    bucket: usize,
    schema: &SchemaRef,
) -> Result<(RecordBatch, Vec<usize>)> {
    let pieces = shuffled.iter().map(|chunk| (chunk, chunk.rows_of(bucket)));
    let pieces: Vec<_> = pieces.filter(|(_, rows)| !rows.is_empty()).collect();
    if pieces.iter().map(|(_, rows)| rows.len()).sum::<usize>() > u32::MAX as usize {
        return Err(Error::GroupTooLarge);
    }

    grouper.forget();
    let first = grouper.end();
    let (mut groups, mut block) = (Vec::new(), Vec::new());
    for (chunk, rows) in &pieces {
        for rows in blocks(rows.clone()) {
            grouper.assign(&chunk.keys, rows, &mut block)?;
            groups.extend_from_slice(&block);
        }
    }
    let bins = groups.iter().map(|&group| group as usize - first);
    let (order, starts) = counting_sort(bins, grouper.end() - first);

    let columns = schema.fields().iter().enumerate().map(|(column, field)| {
        let slices =
            pieces.iter().map(|(chunk, rows)| chunk.columns[column].slice(rows.start, rows.len()));
        let slices: Vec<_> = slices.collect();
        take(&concat(field.data_type(), slices.iter().map(AsRef::as_ref))?, &order, None)
    });
    let columns = columns.collect::<Result<_, _>>()?;
    Ok((batch_of(schema.clone(), columns, groups.len())?, starts))
}
