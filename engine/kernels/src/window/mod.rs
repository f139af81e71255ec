//! Results that depend on the rows before.

mod cumulative;
mod rolling;

pub use cumulative::{Cumulative, cumulative};
pub use rolling::{Rolled, rolling};
