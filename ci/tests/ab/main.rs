//! `benchgate ab` on a small repository, with real git and Cargo.
//!
//! These run in parallel on busy machines, so every planted slowdown is large,
//! and none asserts that equal code is `unchanged` at the default threshold.

mod building;
mod failures;
mod fixture;
mod revisions;
mod verdicts;
