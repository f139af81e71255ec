//! Lists the rows of each slot of a join's table, a morsel or a range of slots at a time.

use std::sync::atomic::Ordering::Relaxed;

use shardframe_morsels::{self as morsels, MORSEL_ROWS};

use crate::atomics::{from_atomics, zeroed_atomics};
use crate::{Bucketed, Error, Result};

/// Rows are numbered from 1, and 0 is none.
pub(super) struct Lists {
    /// The row of each slot, or where its list starts. Slot 0 is for keys that match nothing.
    pub first: Vec<u32>,
    /// The rows of each key, with a 0 before and after them. Empty if keys are unique.
    pub rows: Vec<u32>,
}

impl Lists {
    /// From the slot of each row, which is below `end`.
    pub fn of(slots: &[u32], end: usize) -> Result<Self> {
        match unique_rows(slots, end) {
            Some(first) => Ok(Self { first, rows: Vec::new() }),
            None => Self::of_repeated(slots, end),
        }
    }

    /// A counting sort, so that a probe reads its rows in one place.
    fn of_repeated(slots: &[u32], end: usize) -> Result<Self> {
        let range_bits =
            end.div_ceil(slots.len().div_ceil(MORSEL_ROWS)).next_power_of_two().ilog2();
        let ranges = end.div_ceil(1 << range_bits);
        let sorted = morsels::map(slots.chunks(MORSEL_ROWS), |slots| {
            Bucketed::new(slots.iter().map(|&slot| slot as usize >> range_bits), ranges)
        });
        // Each list ends in a 0.
        let sizes = Vec::from_iter((0..ranges).map(|range| {
            let rows: usize = sorted.iter().map(|it| it.starts[range + 1] - it.starts[range]).sum();
            rows + rows.min(1 << range_bits)
        }));
        let total =
            u32::try_from(1 + sizes.iter().sum::<usize>()).map_err(|_| Error::TooManyRows)?;
        let (mut first, mut rows) = (vec![0_u32; end], vec![0; total as usize]);

        let (mut rest, mut next) = (&mut rows[1..], 1);
        let parts = first.chunks_mut(1 << range_bits).zip(sizes).map(|(first, size)| {
            next += size as u32;
            (first, rest.split_off_mut(..size).expect("the sizes add up"), next - size as u32)
        });
        morsels::map(parts.enumerate(), |(range, (first, lists, start))| {
            let rows =
                sorted.iter().enumerate().flat_map(|(morsel, Bucketed { order, starts })| {
                    let within = order.values()[starts[range]..starts[range + 1]].iter();
                    within.map(move |&row| morsel * MORSEL_ROWS + row as usize)
                });
            let keyed = rows.filter(|&row| slots[row] != 0);
            let place = |row: usize| slots[row] as usize - (range << range_bits);
            keyed.clone().for_each(|row| first[place(row)] += 1);
            let mut end = start;
            for count in first.iter_mut().filter(|count| **count > 0) {
                end += *count + 1;
                *count = end - 1;
            }
            keyed.rev().for_each(|row| {
                let head = &mut first[place(row)];
                *head -= 1;
                lists[(*head - start) as usize] = row as u32 + 1;
            });
        });
        Ok(Self { first, rows })
    }
}

/// The row of each slot, unless one has several.
fn unique_rows(slots: &[u32], end: usize) -> Option<Vec<u32>> {
    let first = zeroed_atomics(end);
    let place = |(morsel, slots): (usize, &[u32])| {
        let mut placed = 0;
        for (&slot, row) in slots.iter().zip((morsel * MORSEL_ROWS) as u32 + 1..) {
            if slot != 0 {
                if first[slot as usize].load(Relaxed) != 0 {
                    return Err(());
                }
                first[slot as usize].store(row, Relaxed);
                placed += 1;
            }
        }
        Ok(placed)
    };
    let placed: usize =
        morsels::try_map(slots.chunks(MORSEL_ROWS).enumerate(), place).ok()?.iter().sum();
    // Two threads may both have found one slot empty.
    let first = from_atomics(first);
    let filled = |slots: &[u32]| slots.iter().filter(|&&row| row != 0).count();
    let is_unique = slots.len() <= MORSEL_ROWS
        || morsels::map(first.chunks(8 * MORSEL_ROWS), filled).iter().sum::<usize>() == placed;
    is_unique.then_some(first)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_slot_lists_its_rows_in_order() {
        let (mut rng, rows) = (fastrand::Rng::with_seed(1), 2 * MORSEL_ROWS + 99);
        for end in [2, 1000, 3 * rows] {
            let slots = Vec::from_iter((0..rows).map(|_| rng.u32(..end as u32)));
            let mut expected = vec![Vec::new(); end];
            (1..).zip(&slots).for_each(|(row, &slot)| expected[slot as usize].push(row));
            expected[0].clear();
            let Lists { first, rows } = Lists::of(&slots, end).unwrap();
            let list = |&start: &u32| rows[start as usize..].split(|&row| row == 0).next().unwrap();
            assert!(first.iter().map(list).eq(expected));
        }
    }
}
