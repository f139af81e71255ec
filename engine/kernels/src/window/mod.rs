//! Results that depend on the rows before.

mod cumulative;
mod rolling;

pub use cumulative::{Cumulative, cumulative, cumulative_end};
pub use rolling::{Rolled, rolling};
