//! Turns the description of a side into executables, away from the user's work tree. It is
//! internal to Benchgate, and free to change in any release.
//!
//! ```text
//! Side ── check_out ──> Checkout ── build ──> Build
//!         the revision's files, with the      the executables, and all that
//!         side's dependencies and benchmarks  they need to run
//! ```

mod benches;
mod builder;
pub mod cache;
mod cargo;
mod checkout;
mod dependencies;
mod executable;
mod git;
mod manifests;
mod mirror;
mod options;
mod outputs;
mod profiler;
mod programs;
mod relinking;
mod settings;
mod side;
mod targets;
mod wrapper;

pub use self::benches::BenchEdits;
pub use self::builder::{Builder, workspace_near};
pub use self::cargo::Toolchain;
pub use self::checkout::{Build, Checkout};
pub use self::dependencies::{Dependency, Lock, Suspect, Wanted, suspects};
pub use self::git::{Repository, Revision};
pub use self::options::{BuildOptions, Commands, Selection};
pub use self::settings::Setting;
pub use self::side::{Configuration, Side};
pub use self::wrapper::serve_as_wrapper;

/// SHA-256, in hexadecimal.
fn digest(bytes: impl AsRef<[u8]>) -> String {
    use sha2::Digest;
    sha2::Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}
