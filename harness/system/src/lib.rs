//! Benchgate's dealings with the operating system. It is internal to Benchgate, and free to
//! change in any release.

pub mod accounts;
mod exit;
pub mod interrupt;
mod output;
pub mod process;
pub mod program;
pub mod secrets;
mod watchdog;

pub use exit::{BadInput, Exit};
pub use output::{create_ignored_dir, print};

/// `eprintln!` that masks secrets, and does not panic once the terminal has gone.
#[macro_export]
macro_rules! say {
    ($($argument:tt)*) => {{
        use std::io::Write as _;
        let _ = writeln!(std::io::stderr(), "{}", $crate::secrets::mask(&format!($($argument)*)));
    }};
}
