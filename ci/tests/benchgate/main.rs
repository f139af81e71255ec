//! The `benchgate` command on small repositories, with real git and Cargo.
//!
//! These run in parallel on busy machines, so every planted slowdown is large,
//! and none asserts that equal code is `unchanged` at the default threshold.

mod bisect;
mod blame;
mod building;
mod commands;
mod criterion;
mod dependencies;
mod failures;
mod fixture;
mod layouts;
mod profiles;
mod registry;
mod revisions;
mod terminal;
mod verdicts;
