//! Group-by and shuffle kernels over Arrow record batches.
//!
//! This crate knows nothing of graphs or threads: each function is the body of one task. It is
//! internal to Shardframe, and its interface may change in any release.

mod aggregate;
mod apply;
mod concat;
mod domain;
mod error;
mod keys;
mod nulls;
mod ranks;
mod shuffle;
mod types;

pub use aggregate::{Aggregation, Function, Lane, Partial, Reduction, merge};
pub use apply::{Applied, apply, shuffle_by_key};
pub use concat::{batch_of, concat_batches};
pub use domain::Domain;
pub use error::{Error, Result};
pub use keys::KeyLayout;
pub use ranks::canonical_floats;
pub use shuffle::{BUCKETS, Shuffled};
pub use types::{cast, is_text, plain_type};
