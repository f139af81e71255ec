//! The `benchgate` command: a performance-regression harness whose verdicts hold on a noisy
//! machine. For libraries, see `benchgate-probe` and `benchgate-bench`.

mod commands;

#[doc(hidden)]
pub use commands::main;
