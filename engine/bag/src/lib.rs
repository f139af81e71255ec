//! The bag of Shardframe: any Rust items, lazy and partitioned. Use it through the `shardframe` crate.

mod bag;
mod fold;
mod group;
mod items;
mod read;

pub use bag::Bag;
