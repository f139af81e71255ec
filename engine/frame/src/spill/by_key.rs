//! Cuts rows that are too many for a task into parts that each hold whole keys.
//!
//! The rows are hashed anew until each part fits. No hash can cut a common key, so each round sets
//! the commonest apart, and the operator then streams it.

use std::collections::HashMap;

use arrow::array::RecordBatch;
use shardframe_kernels::{Bucketed, PackedKeys};

use super::{Partitioner, Piece, Result, Store, bytes_in};

/// A round makes this many parts at least, since it copies all rows, and at most.
const PARTS: (usize, usize) = (8, 128);

/// The commonest key is looked for among so many rows.
const SAMPLED_ROWS: usize = 1 << 10;

/// Rows of one or more kinds that have the same keys, such as the sides of a join.
pub(crate) struct Sides<'a> {
    /// The keys of a batch of a side.
    pub keys: &'a (dyn Fn(usize, &RecordBatch) -> Result<PackedKeys> + Sync),
    /// The number of sides, from the first on, that must fit. The others are streamed.
    pub held: usize,
}

/// Is given the rows of each side, and whether all have one key. Gives false if they are too many,
/// which those of one key never are.
type Attempt<'a> = dyn FnMut(&[Vec<Piece>], bool) -> Result<bool> + 'a;

impl Sides<'_> {
    /// Hands all rows to `attempt`, in smaller parts whenever it refuses. They keep their order.
    pub fn in_parts(&self, store: &Store, rows: &[Vec<Piece>], attempt: &mut Attempt) -> Result {
        self.at_level(store, rows, attempt, 0)
    }

    fn at_level(
        &self,
        store: &Store,
        rows: &[Vec<Piece>],
        attempt: &mut Attempt,
        level: u32,
    ) -> Result {
        if attempt(rows, false)? {
            return Ok(());
        }
        let common = &self.commonest_key(rows)?;
        let bytes: usize = rows[..self.held].iter().map(|side| bytes_in(side)).sum();
        let count = (bytes / store.chunk_bytes()).clamp(PARTS.0, PARTS.1);
        let shuffled = rows.iter().enumerate().map(|(side, pieces)| {
            let parts = Partitioner::new(count + 1, move |batch| {
                let keys = (self.keys)(side, batch)?;
                Ok(Bucketed::by_rehash(&keys.hashes(), &keys.equal_to(common), level, count))
            });
            store.shuffle(pieces, &parts)
        });
        let shuffled = shuffled.collect::<Result<Vec<_>>>()?;
        for part in 0..=count {
            let rows = Vec::from_iter(shuffled.iter().flat_map(|side| side.pieces(part..part + 1)));
            if part == count {
                attempt(&rows, true)?;
            } else if rows.iter().any(|side| !side.is_empty()) {
                self.at_level(store, &rows, attempt, level + 1)?;
            }
        }
        Ok(())
    }

    /// Of some rows from the middle of the largest side.
    fn commonest_key(&self, rows: &[Vec<Piece>]) -> Result<PackedKeys> {
        let sides = rows[..self.held].iter().enumerate().filter(|(_, side)| !side.is_empty());
        let (side, pieces) =
            sides.max_by_key(|(_, side)| bytes_in(side)).ok_or("there are no rows")?;
        let piece = &pieces[pieces.len() / 2];
        let sample = piece.slice(0..piece.rows().min(SAMPLED_ROWS)).read()?;
        let (hashes, mut counts) = ((self.keys)(side, &sample)?.hashes(), HashMap::new());
        hashes.iter().for_each(|hash| *counts.entry(hash).or_insert(0) += 1);
        let row = (0..hashes.len()).max_by_key(|&row| counts[&hashes[row]]).unwrap_or(0);
        (self.keys)(side, &sample.slice(row, 1))
    }
}
