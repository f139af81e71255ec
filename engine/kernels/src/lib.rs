//! Group-by, join, sort, shuffle and window kernels over Arrow record batches.
//!
//! This crate knows nothing of graphs or threads: each function is the body of one task. It is
//! internal to Shardframe, and its interface may change in any release.

mod aggregate;
mod apply;
pub mod as_ipc;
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
mod ranks;
mod shuffle;
mod size;
mod sort;
#[cfg(test)]
mod testing;
mod types;
mod views;
mod window;

pub use aggregate::{Aggregation, Custom, Function, Lane, Partial, Reducer, Reduction, merge};
pub use apply::{Applied, apply, shuffle_by_key};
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
pub use key_set::KeySet;
pub use keys::KeyLayout;
pub use masks::{bits_of, positions_of};
pub use ranks::canonical_floats;
pub use shuffle::{BUCKETS, Bucketed, Shuffled};
pub use size::{bytes_of, compacted};
pub use sort::{Sample, SortKey, SortOrder};
pub use types::{cast, is_text, plain, plain_type};
pub use window::{Cumulative, Rolled, cumulative, rolling};
