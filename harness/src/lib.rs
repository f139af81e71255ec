//! A performance-regression harness whose verdicts hold on a noisy machine.
//!
//! Most users want the `benchgate` command, and `benchgate-probe` in their bench
//! targets. This library adds [`cargo_bench`], which gives plain `cargo bench`
//! the same verdicts.
//!
//! A comparison flows one way: `git` resolves revisions, `build` makes
//! executables, `measure` takes samples, `judge` gives verdicts, and `output`
//! prints them and writes the report.

/// `eprintln!` that does not panic once the terminal has gone.
macro_rules! say {
    ($($argument:tt)*) => {{
        use std::io::Write as _;
        let _ = writeln!(std::io::stderr(), $($argument)*);
    }};
}

mod build;
pub mod cargo_bench;
mod commands;
mod exit;
mod git;
mod interrupt;
mod judge;
mod machine;
// Public for this workspace's own trials, and free to change in any release.
#[doc(hidden)]
pub mod measure;
mod output;
mod process;

#[doc(hidden)]
pub use commands::main;
