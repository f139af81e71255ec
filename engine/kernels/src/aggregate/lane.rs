//! The first stage: folds a run of partitions into one state.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, UInt32Array};

use super::Aggregation;
use super::backlog::Backlog;
use super::function::prepare;
use super::state::State;
use crate::Result;
use crate::keys::{BLOCK_ROWS, Group, Grouper, PackedKeys, blocks};
use crate::shuffle::{Shuffled, chunks};

/// Past this, an array indexed by key has left the cache, and buckets are faster.
const MAX_DIRECT_GROUPS: u64 = 1 << 21;

/// An array this short is cheap to set up, however few rows there are.
const ALWAYS_DIRECT_GROUPS: u64 = 1 << 10;

/// A lane stops aggregating at this many groups if this share of its rows began one. The first
/// pair sees unique keys early; 95% in 32,000 rows suggests over 300,000 groups. The second is
/// where the table leaves the cache, which only pays if the rows shrink fourfold.
const GIVE_UP_AT: [(usize, f64); 2] = [(1 << 15, 0.95), (1 << 18, 0.25)];

/// The table and the accumulators of so many groups no longer fit the cache together.
const CROWDED_GROUPS: usize = 1 << 14;

/// Each of them then gets this many rows at once, and has the cache to itself meanwhile.
const CROWDED_ROWS: usize = 1 << 17;

/// The state of one run of partitions.
pub struct Lane {
    aggregation: Arc<Aggregation>,
    expected_rows: u64,
    /// Chosen at the first row.
    numbering: Option<Numbering>,
    state: State,
    rows_seen: usize,
    max_groups: usize,
    passed_on: Vec<Shuffled>,
}

enum Numbering {
    /// A group's number is its packed key, plus one.
    Direct,
    /// The same, for so many groups that rows wait to be added in a better order.
    Deferred(Backlog),
    Hashed(Grouper),
}

/// What a lane hands to the second stage.
pub struct Partial {
    /// The keys of the aggregated groups, with one column: their numbers in `state`.
    pub(super) groups: Option<Shuffled>,
    pub(super) state: State,
    /// The later rows, which were not aggregated.
    pub(super) rows: Vec<Shuffled>,
}

impl Lane {
    /// The guess at its rows decides how groups are numbered, and so their order. It comes from
    /// the plan, so that a filter which the optimizer moves cannot change that.
    pub fn new(aggregation: Arc<Aggregation>, expected_rows: u64) -> Self {
        let state = State::new(&aggregation);
        Self {
            aggregation,
            expected_rows,
            numbering: None,
            state,
            rows_seen: 0,
            max_groups: usize::MAX,
            passed_on: Vec::new(),
        }
    }

    /// Stops aggregating at about this many groups, whether or not it pays.
    pub fn with_max_groups(self, max_groups: usize) -> Self {
        Self { max_groups, ..self }
    }

    /// Hands over the rows that were passed on so far, so that they can be kept elsewhere.
    pub fn take_passed_on(&mut self) -> Vec<Shuffled> {
        std::mem::take(&mut self.passed_on)
    }

    /// Adds the next partition.
    pub fn add(&mut self, batch: &RecordBatch) -> Result<()> {
        if self.numbering.is_none() && batch.num_rows() > 0 {
            self.choose_numbering();
        }
        for chunk in chunks(batch) {
            let (keys, inputs) = chunk.columns().split_at(self.aggregation.keys.fields().len());
            let types = self.aggregation.reductions.iter().flat_map(|r| &r.working_types);
            let inputs = inputs.iter().zip(types).map(|(input, to)| prepare(input, to));
            self.add_chunk(keys, &inputs.collect::<Result<Vec<_>>>()?)?;
        }
        Ok(())
    }

    fn choose_numbering(&mut self) {
        let limit = self.expected_rows.clamp(ALWAYS_DIRECT_GROUPS, MAX_DIRECT_GROUPS);
        self.numbering = Some(match self.aggregation.keys.max_groups() {
            Some(groups) if groups <= limit.min(self.max_groups as u64) => {
                self.state.grow(groups as usize + 1);
                Backlog::for_groups(groups as usize + 1)
                    .map_or(Numbering::Direct, Numbering::Deferred)
            }
            _ => Numbering::Hashed(Grouper::new(&self.aggregation.keys)),
        });
    }

    fn add_chunk(&mut self, keys: &[ArrayRef], inputs: &[ArrayRef]) -> Result<()> {
        let (layout, len) = (&self.aggregation.keys, keys[0].len());
        let mut groups = Vec::new();
        if let Some(Numbering::Deferred(backlog)) = &mut self.numbering {
            layout.prepare(keys)?.assign_direct(0..len, &mut groups);
            return backlog.add(groups, inputs, &mut self.state);
        }
        let Some(Numbering::Hashed(grouper)) = &mut self.numbering else {
            let keys = layout.prepare(keys)?;
            for rows in blocks(0..len) {
                keys.assign_direct(rows.clone(), &mut groups);
                self.state.update(&groups, inputs, rows);
            }
            return Ok(());
        };

        // Keys are packed a few at a time, so that they stay in the cache.
        let keys = layout.without_text_dictionaries(keys)?;
        let slices = |columns: &[ArrayRef], rows: &Range<usize>| {
            Vec::from_iter(columns.iter().map(|column| column.slice(rows.start, rows.len())))
        };
        let mut rows = 0..0;
        while rows.end < len {
            let step = rows_at_once(grouper.end(), self.rows_seen, self.max_groups);
            rows = rows.end..len.min(rows.end + step);
            if grouper.end() > self.max_groups || !aggregating_pays(grouper.end(), self.rows_seen) {
                let [keys, inputs] = [&keys, inputs].map(|all| slices(all, &(rows.start..len)));
                self.passed_on.push(Shuffled::new(&layout.pack(&keys)?, &inputs)?);
                break;
            }
            self.rows_seen += rows.len();
            grouper.assign(&layout.pack(&slices(&keys, &rows))?, 0..rows.len(), &mut groups)?;
            self.state.grow(grouper.end());
            self.state.update(&groups, inputs, rows.clone());
        }
        Ok(())
    }

    /// Ends the lane.
    pub fn finish(mut self) -> Result<Partial> {
        if let Some(Numbering::Deferred(backlog)) = &mut self.numbering {
            backlog.work_off(&mut self.state);
        }
        self.state.seal();
        let numbered = self.state.sizes.iter().zip(0..);
        let groups: Vec<Group> = numbered.filter(|(size, _)| **size > 0).map(|(_, g)| g).collect();
        let keys = match self.numbering {
            None => None,
            Some(Numbering::Hashed(grouper)) => Some(grouper.into_keys(groups.iter().copied())?),
            Some(Numbering::Direct | Numbering::Deferred(_)) => {
                let words: Vec<_> = groups.iter().map(|&group| u64::from(group - 1)).collect();
                Some(PackedKeys { words: vec![words.into()], texts: Vec::new() })
            }
        };
        let groups: ArrayRef = Arc::new(UInt32Array::from(groups));
        let groups = keys.map(|keys| Shuffled::new(&keys, &[groups])).transpose()?;
        Ok(Partial { groups, state: self.state, rows: self.passed_on })
    }
}

/// While new groups are still common, they are counted after each block.
fn rows_at_once(groups: usize, rows: usize, max_groups: usize) -> usize {
    let is_settled = rows >= 4 * groups && groups + CROWDED_ROWS <= max_groups;
    if groups >= CROWDED_GROUPS && is_settled { CROWDED_ROWS } else { BLOCK_ROWS }
}

/// Once false it stays false, as neither number moves again. So a lane's aggregated rows all
/// come before those that it passes on.
fn aggregating_pays(groups: usize, rows: usize) -> bool {
    !GIVE_UP_AT.iter().any(|&(at, share)| groups >= at && groups as f64 > share * rows as f64)
}
