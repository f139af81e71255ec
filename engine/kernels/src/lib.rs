//! Group-by, join, sort, shuffle and window kernels over Arrow record batches.
//!
//! This crate knows nothing of graphs: each function is the body of one task, which may cut its work
//! into morsels. It is internal to Shardframe, and its interface may change in any release.

mod adjacent;
mod aggregate;
mod apply;
pub mod as_ipc;
mod atomics;
mod categories;
mod concat;
mod convert;
mod decoded;
mod distinct;
mod domain;
mod error;
mod gather;
mod groups;
mod join;
mod key_set;
mod keys;
mod masks;
mod nulls;
mod prefetch;
mod ranks;
mod shuffle;
mod size;
mod sort;
#[cfg(test)]
mod testing;
mod types;
mod views;
mod window;

pub use aggregate::{
    Aggregation, Custom, Function, Lane, Merger, Partial, Reducer, Reduction, Room,
};
pub use apply::{Applied, apply};
pub use categories::{categorical, recode};
pub use concat::{batch_of, concat, concat_batches, dictionary_of, is_same_array};
pub use convert::{
    always_converts, as_decimal, can_convert, common_type, convert, decimal_type_of, exact_order,
    widest_decimal,
};
pub use decoded::{as_text, coded};
pub use distinct::{Keep, distinct_rows};
pub use domain::Domain;
pub use error::{Error, Result};
pub use gather::{gather, gather_batch};
pub use groups::group_rows;
pub use join::{JoinKeys, JoinTable, Matches, Pairs};
pub use key_set::{KeyRange, KeySet, KeySetBuilder};
pub use keys::{KeyLayout, PackedKeys};
pub use masks::{bits_of, positions_of};
pub use ranks::canonical_floats;
pub use shuffle::Bucketed;
pub use size::{bytes_of, compacted, without_slack};
pub use sort::{Sample, SortKey, SortOrder};
pub use types::{cast, is_text, plain, plain_type};
pub use window::{Cumulative, Rolled, cumulative, cumulative_end, rolling};
