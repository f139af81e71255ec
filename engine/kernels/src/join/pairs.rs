//! Turns the result of a probe into the rows of a join.

use arrow::array::UInt32Array;
use arrow::buffer::{BooleanBuffer, NullBuffer};

use crate::nulls::if_any;

/// The rows of a table that each probing row matches.
pub struct Matches<'a> {
    pub(super) first: Vec<u32>,
    pub(super) lists: &'a [u32],
}

/// Some rows of a join, as positions in its two sides.
pub struct Pairs {
    /// `None` stands for every probing row, once and in order.
    pub probe: Option<UInt32Array>,
    /// Null for a probing row without a match.
    pub build: UInt32Array,
}

impl Matches<'_> {
    /// Whether each probing row has a match.
    pub fn found(&self) -> BooleanBuffer {
        BooleanBuffer::collect_bool(self.first.len(), |row| self.first[row] != 0)
    }

    /// Hands over all pairs in the order of the probing rows. Where keys repeat, which can
    /// multiply the rows, it hands over at most `limit` at a time.
    pub fn for_each<E>(
        self,
        keep_unmatched: bool,
        limit: usize,
        mut visit: impl FnMut(Pairs) -> Result<(), E>,
    ) -> Result<(), E> {
        if self.lists.is_empty() {
            return visit(unique_pairs(self.first, keep_unmatched));
        }
        let (mut probe, mut build) = (Vec::new(), Vec::new());
        let mut flush = |probe: &mut Vec<u32>, build: &mut Vec<u32>| {
            let probe = Some(std::mem::take(probe).into());
            visit(Pairs { probe, build: positions(std::mem::take(build)) })
        };
        for (row, start) in self.first.into_iter().enumerate() {
            let mut at = start as usize;
            if at == 0 && !keep_unmatched {
                continue;
            }
            loop {
                probe.push(row as u32);
                build.push(self.lists[at]);
                if probe.len() >= limit {
                    flush(&mut probe, &mut build)?;
                }
                at += 1;
                if start == 0 || self.lists[at] == 0 {
                    break;
                }
            }
        }
        flush(&mut probe, &mut build)
    }
}

fn unique_pairs(mut first: Vec<u32>, keep_unmatched: bool) -> Pairs {
    if keep_unmatched || !first.contains(&0) {
        return Pairs { probe: None, build: positions(first) };
    }
    // Every row is written, and only a match moves on, so there is no branch to mispredict.
    let (mut probe, mut kept) = (vec![0; first.len()], 0);
    for row in 0..first.len() {
        let matched = first[row];
        probe[kept] = row as u32;
        first[kept] = matched.wrapping_sub(1);
        kept += usize::from(matched != 0);
    }
    probe.truncate(kept);
    first.truncate(kept);
    Pairs { probe: Some(probe.into()), build: first.into() }
}

/// From rows that are numbered from 1.
fn positions(mut rows: Vec<u32>) -> UInt32Array {
    let found = NullBuffer::new(BooleanBuffer::collect_bool(rows.len(), |at| rows[at] != 0));
    rows.iter_mut().for_each(|row| *row = row.saturating_sub(1));
    UInt32Array::new(rows.into(), if_any(Some(&found)).cloned())
}
