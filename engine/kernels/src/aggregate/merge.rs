//! The second stage: finishes the groups of some buckets.

use std::ops::Range;

use arrow::array::ArrayRef;
use arrow::datatypes::UInt32Type;

use super::state::State;
use super::{Aggregation, Partial, values};
use crate::keys::{Group, Grouper, blocks};
use crate::{Result, Shuffled};

/// Buckets differ a little in their number of groups, and running out of room copies the state.
const ROOM_TO_SPARE: f64 = 1.05;

/// The key columns, then the reductions, of the groups in `buckets`.
///
/// `partials` are in the order of their lanes, which is the order in which floats are added.
/// Each comes with the rows that were taken from its lane.
pub fn merge(
    aggregation: &Aggregation,
    partials: &[(&Partial, &[Shuffled])],
    buckets: Range<usize>,
) -> Result<Vec<ArrayRef>> {
    let mut grouper = Grouper::new(&aggregation.keys);
    let mut state = State::new(aggregation);
    let mut groups = Vec::new();
    for bucket in buckets.clone() {
        grouper.forget();
        for (partial, taken) in partials {
            if let Some(aggregated) = &partial.groups {
                for rows in blocks(aggregated.rows_of(bucket)) {
                    grouper.assign(&aggregated.keys, rows.clone(), &mut groups)?;
                    state.grow(grouper.end());
                    let from = values::<UInt32Type>(&aggregated.columns[0], rows);
                    state.merge(&groups, &partial.state, from);
                }
            }
            for chunk in taken.iter().chain(&partial.rows) {
                for rows in blocks(chunk.rows_of(bucket)) {
                    grouper.assign(&chunk.keys, rows.clone(), &mut groups)?;
                    state.grow(grouper.end());
                    state.update(&groups, &chunk.columns, rows);
                }
            }
        }
        if bucket == buckets.start {
            // Hashing spreads groups evenly, so the first bucket tells how many there will be.
            let expected = ((grouper.end() * buckets.len()) as f64 * ROOM_TO_SPARE) as usize;
            grouper.reserve(expected - grouper.end());
            state.grow(expected);
        }
    }

    let all = 1..grouper.end() as Group;
    let (reduced, repeats) = state.finish(aggregation, grouper.end())?;
    let keys = match &repeats {
        None => grouper.into_keys(all)?,
        Some(repeats) => {
            let repeated = all.zip(repeats).flat_map(|(group, &n)| std::iter::repeat_n(group, n));
            grouper.into_keys(repeated)?
        }
    };
    let mut columns = aggregation.keys.unpack(keys)?;
    columns.extend(reduced);
    Ok(columns)
}
