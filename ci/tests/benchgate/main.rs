//! The `benchgate` command on small repositories, with real git and Cargo.
//!
//! These run in parallel on busy machines, so every planted slowdown is large,
//! and none asserts that equal code is `unchanged` at the default threshold.

mod bisect;
mod blame;
mod building;
mod cargo_setups;
mod checkouts;
mod commands;
mod criterion;
mod dependencies;
mod failures;
mod fixture;
mod gate;
mod harnesses;
mod housekeeping;
mod layouts;
mod other_benches;
mod profiles;
mod recording;
mod registry;
mod reported;
mod revisions;
mod secrets;
mod sides;
mod story;
mod suites;
mod terminal;
mod tutorial;
mod verdicts;
