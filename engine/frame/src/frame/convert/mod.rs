//! Frames to and from the other collections.

mod array;
mod bag;
mod row;

pub use array::Number;
