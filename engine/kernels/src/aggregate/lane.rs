//! The first stage: folds a run of partitions into one state.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, UInt32Array};
use shardframe_morsels::MORSEL_ROWS;

use super::backlog::Backlog;
use super::state::State;
use super::{Aggregation, packed_batch};
use crate::Result;
use crate::keys::{BLOCK_ROWS, CodedKeys, Group, Grouper, PackedKeys, blocks};

/// Past this, an array indexed by key has left the cache, and buckets are faster.
const MAX_DIRECT_GROUPS: u64 = 1 << 21;

/// An array this short is cheap to set up, however few rows there are.
const ALWAYS_DIRECT_GROUPS: u64 = 1 << 10;

/// A lane stops aggregating at this many groups if this share of its rows began one. The first
/// pair sees unique keys early; 95% in 32,000 rows suggests over 300,000 groups. The second is
/// where the table leaves the cache, which only pays if the rows shrink threefold.
const GIVE_UP_AT: [(usize, f64); 2] = [(1 << 15, 0.95), (1 << 18, 0.3)];

/// The table and the accumulators of so many groups no longer fit the cache together.
const CROWDED_GROUPS: usize = 1 << 14;

/// Each of them then gets this many rows at once, and has the cache to itself meanwhile.
const CROWDED_ROWS: usize = 1 << 17;

/// Inputs are cast so many at a time where they can then stay in the cache, beside a small state.
const CAST_ROWS: usize = 4 * BLOCK_ROWS;

/// What a lane may hold.
#[derive(Clone, Copy)]
pub struct Room {
    /// It stops aggregating at about this size, whether or not that pays.
    pub bytes: usize,
    /// An array indexed by key may have this many entries.
    pub direct_groups: u64,
}

/// The state of one run of partitions.
pub struct Lane {
    aggregation: Arc<Aggregation>,
    room: Room,
    /// Chosen at the first row.
    numbering: Option<Numbering>,
    state: State,
    rows_seen: usize,
    /// The number of rows at which it next looks whether to go on. So batches have no say in that.
    next_look: usize,
}

enum Numbering {
    /// A group's number is its packed key, plus one.
    Direct,
    /// The same, for so many groups that rows wait to be added in a better order.
    Deferred(Backlog),
    Hashed(Grouper),
}

/// The accumulators of a lane that has ended.
pub struct Partial(pub(super) State);

impl Room {
    /// For about so many rows, with no limit on memory.
    pub fn for_rows(rows: u64) -> Self {
        Self {
            bytes: usize::MAX,
            direct_groups: rows.clamp(ALWAYS_DIRECT_GROUPS, MAX_DIRECT_GROUPS),
        }
    }
}

impl Lane {
    /// The room decides how groups are numbered, and so their order. It comes from the plan, so
    /// that a filter which the optimizer moves cannot change that.
    pub fn new(aggregation: Arc<Aggregation>, room: Room) -> Self {
        let state = State::new(&aggregation);
        Self { aggregation, room, numbering: None, state, rows_seen: 0, next_look: 0 }
    }

    /// About the memory that it holds.
    pub fn bytes(&self) -> usize {
        match &self.numbering {
            Some(Numbering::Hashed(grouper)) => self.state.bytes() + grouper.bytes(),
            _ => self.state.bytes(),
        }
    }

    /// Adds the next rows, and says how many of them it took. Once it has left one, it takes no more.
    pub fn add(&mut self, batch: &RecordBatch) -> Result<usize> {
        if self.numbering.is_none() && batch.num_rows() > 0 {
            self.choose_numbering();
        }
        let (keys, before) = (&batch.columns()[..self.aggregation.key_count()], self.rows_seen);
        let is_hashed = matches!(self.numbering, Some(Numbering::Hashed(_)));
        let mut coded = is_hashed.then(|| CodedKeys::new(keys)).flatten();
        let is_direct = matches!(self.numbering, Some(Numbering::Direct));
        let is_small = is_direct && self.state.sizes.len() < CROWDED_GROUPS;
        let step = if is_small && self.aggregation.casts_inputs_of(batch) {
            CAST_ROWS
        } else {
            MORSEL_ROWS
        };
        for start in (0..batch.num_rows()).step_by(step) {
            let rows = start..batch.num_rows().min(start + step);
            if self.next_step().is_none() {
                break;
            }
            let morsel = batch.slice(rows.start, rows.len());
            let (keys, inputs) = self.aggregation.keys_and_inputs(&morsel)?;
            match is_hashed {
                true => {
                    self.add_hashed(keys, coded.as_mut().map(|it| (it, rows.start)), &inputs)?
                }
                false => self.add_direct(keys, &inputs)?,
            }
        }
        Ok(self.rows_seen - before)
    }

    fn choose_numbering(&mut self) {
        self.numbering = Some(match self.aggregation.keys.max_groups() {
            Some(groups) if groups <= self.room.direct_groups => {
                self.state.grow(groups as usize + 1);
                Backlog::for_groups(groups as usize + 1)
                    .map_or(Numbering::Direct, Numbering::Deferred)
            }
            _ => Numbering::Hashed(Grouper::new(&self.aggregation.keys)),
        });
    }

    /// How many rows it takes before it looks again, if it takes any.
    fn next_step(&mut self) -> Option<usize> {
        if self.rows_seen >= self.next_look {
            let hashed_groups = match &self.numbering {
                Some(Numbering::Hashed(grouper)) => grouper.end(),
                _ => 0,
            };
            let (rows, free) = (self.rows_seen, self.room.bytes.checked_sub(self.bytes())?);
            let is_wasted = |&(at, share): &(usize, f64)| {
                hashed_groups >= at && hashed_groups as f64 > share * rows as f64
            };
            if GIVE_UP_AT.iter().any(is_wasted) {
                return None;
            }
            // While new groups are still common, they are counted after each block.
            let is_crowded = hashed_groups >= CROWDED_GROUPS && rows >= 4 * hashed_groups;
            let has_room = || free / CROWDED_ROWS > self.bytes() / hashed_groups;
            self.next_look =
                rows + if is_crowded && has_room() { CROWDED_ROWS } else { BLOCK_ROWS };
        }
        Some(self.next_look - self.rows_seen)
    }

    fn add_direct(&mut self, keys: &[ArrayRef], inputs: &[ArrayRef]) -> Result<()> {
        let (layout, len, mut groups) = (self.aggregation.keys.clone(), keys[0].len(), Vec::new());
        let keys = layout.prepare(keys)?;
        if let Some(Numbering::Deferred(backlog)) = &mut self.numbering {
            keys.assign_direct(0..len, &mut groups);
            self.rows_seen += len;
            return backlog.add(groups, inputs, &mut self.state);
        }
        for rows in blocks(0..len) {
            keys.assign_direct(rows.clone(), &mut groups);
            self.state.update(&groups, inputs, rows);
        }
        self.rows_seen += len;
        Ok(())
    }

    /// `coded` comes with the position of these rows in it.
    fn add_hashed(
        &mut self,
        keys: &[ArrayRef],
        mut coded: Option<(&mut CodedKeys, usize)>,
        inputs: &[ArrayRef],
    ) -> Result<()> {
        let (layout, len) = (self.aggregation.keys.clone(), keys[0].len());
        let keys = if coded.is_some() { Vec::new() } else { layout.with_plain_texts(keys)? };
        let (mut rows, mut groups, mut block) = (0..0, Vec::new(), Vec::new());
        while rows.end < len
            && let Some(step) = self.next_step()
            && let Some(Numbering::Hashed(grouper)) = &mut self.numbering
        {
            rows = rows.end..len.min(rows.end + step);
            match &mut coded {
                Some((coded, first)) => {
                    let within = *first + rows.start..*first + rows.end;
                    coded.assign((&layout, grouper), within, &mut groups)?;
                }
                // Keys are packed a few at a time, so that they stay in the cache.
                None => {
                    groups.clear();
                    for rows in blocks(rows.clone()) {
                        let keys =
                            Vec::from_iter(keys.iter().map(|it| it.slice(rows.start, rows.len())));
                        grouper.assign(&layout.pack(&keys)?, 0..rows.len(), &mut block)?;
                        groups.extend_from_slice(&block);
                    }
                }
            }
            self.rows_seen += rows.len();
            self.state.grow(grouper.end());
            self.state.update(&groups, inputs, rows.clone());
        }
        Ok(())
    }

    /// Ends the lane. Its groups, if it has had rows, are their packed keys and then their numbers.
    pub fn finish(mut self) -> Result<(Partial, Option<RecordBatch>)> {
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
        let groups = keys.map(|keys| packed_batch(keys, vec![groups])).transpose()?;
        Ok((Partial(self.state), groups))
    }
}
