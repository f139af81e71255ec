//! The `benchgate` command: a performance-regression harness whose verdicts hold on a noisy
//! machine. For libraries, see `benchgate-probe` and `benchgate-bench`.

mod accepted;
mod benches;
mod commands;
mod config;
mod gate;
#[doc(hidden)]
pub mod github;
mod matrix;
mod options;
mod project;
mod recorder;
mod report_folder;
mod search;
mod units;
mod variant;

#[doc(hidden)]
pub use commands::{command_line, main};
