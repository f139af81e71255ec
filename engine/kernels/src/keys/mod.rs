//! Turns key columns into group numbers.
//!
//! ```text
//! columns     dictionary    integer     float       string
//!                 |         - minimum   bits          |
//! packed      [ 7 bits  |   17 bits ] [ 64 bits ]   view      the same in every task
//!                 |                       |           | if long, interned
//! grouper         +---------- hash table -+-----------+         one for each task
//! ```
//!
//! A [`KeyLayout`] gives each column as few bits as its domain needs. Packed keys mean the same
//! in every task, so they are what a shuffle moves. Where they are few bits in all, they are the
//! group numbers themselves, and nothing is hashed.

mod coded;
mod column;
mod dictionary;
mod grouper;
mod hash;
mod interner;
mod layout;
mod packed;
mod table;

pub(crate) use coded::CodedKeys;
pub(crate) use dictionary::Dictionary;
pub(crate) use grouper::Grouper;
pub(crate) use hash::rehash;
pub use layout::KeyLayout;
pub use packed::PackedKeys;

/// Groups are numbered from 1. The number 0 is [`NO_GROUP`].
pub(crate) type Group = u32;

/// Rows with a null value are sent here and later dropped, so that no loop tests for nulls.
pub(crate) const NO_GROUP: Group = 0;

/// Rows go through the kernels in blocks whose keys and group numbers stay in the L1 cache.
pub(crate) const BLOCK_ROWS: usize = 2048;

pub(crate) fn blocks(rows: std::ops::Range<usize>) -> impl Iterator<Item = std::ops::Range<usize>> {
    let end = rows.end;
    rows.step_by(BLOCK_ROWS).map(move |start| start..end.min(start + BLOCK_ROWS))
}
