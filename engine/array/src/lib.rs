//! The chunked, n-dimensional array of Shardframe. Use it through the `shardframe` crate.

mod array;
mod block;
mod create;
mod element;
mod elementwise;
mod grid;
mod matmul;
mod rechunk;
mod reduce;
mod reshape;
mod slice;

pub use array::Array;
pub use block::{Block, Blocks, to_value};
pub use create::{standard_normal, stream};
pub use element::{Element, Float};
pub use ndarray;
use shardframe_graph::{Error, Result};

fn invalid<T>(message: impl Into<String>) -> Result<T> {
    Err(Error::InvalidArgument(message.into()))
}
