//! The `benchgate` command: a performance-regression harness whose verdicts hold on a noisy
//! machine. For libraries, see `benchgate-probe` and `benchgate-bench`.

mod accepted;
mod commands;
mod config;
mod gate;
mod matrix;
mod options;
mod project;
mod recorder;
mod report_folder;
mod search;
mod units;

#[doc(hidden)]
pub use commands::{command_line, main};
