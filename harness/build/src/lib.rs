//! Turns revisions into executables, away from the user's work tree. It is internal to Benchgate,
//! and free to change in any release.
//!
//! Each repository has a workshop in the user's cache folder:
//!
//! ```text
//! lock                        held for a whole command, so builds never overlap timings
//! trees/common/project-source the one path at which every revision is built
//! trees/common/project-target Cargo's output, shared, so dependencies are compiled once
//! trees/Xa3k9Q/project-source one revision's own files, in which its executables run
//! trees/Xa3k9Q/project-target its executables, copied out before the next build replaces them
//! ```
//!
//! It lies outside the repository because Cargo searches parent folders for
//! configuration and workspaces, and would mix the work tree's into each side.

mod cargo;
mod checkout;
mod dependencies;
mod executable;
mod git;
mod manifests;
mod mirror;
mod profiler;
mod programs;
mod recipe;
mod relinking;
mod targets;
mod workshop;
mod wrapper;

pub use self::checkout::{Build, Checkout};
pub use self::dependencies::{Dependency, Lock, Suspect, Wanted, suspects};
pub use self::git::{Repository, Revision};
pub use self::recipe::{Commands, Recipe, Selection};
pub use self::workshop::{Workshop, workspace_near};
pub use self::wrapper::serve_as_wrapper;
