//! The `benchgate` command: a performance-regression harness whose verdicts hold on a noisy
//! machine. For libraries, see `benchgate-probe` and `benchgate-bench`.

mod accepted;
mod commands;
mod config;
mod matrix;
mod options;
mod policy;
mod project;
mod recorder;
mod search;
mod units;

#[doc(hidden)]
pub use commands::main;
