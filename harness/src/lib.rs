//! The `benchgate` command: a performance-regression harness whose verdicts hold on a noisy
//! machine. For libraries, see `benchgate-probe` and `benchgate-bench`.

mod commands;
mod config;
mod matrix;
mod options;
mod project;
mod search;
mod units;

#[doc(hidden)]
pub use commands::main;
