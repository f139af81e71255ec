//! What a graph needs to run on a cluster. The transport is in the crate `shardframe-cluster`.
//!
//! ```text
//! Graph --cull, fuse--> Submission --Remote--> a worker: recipes --> operations --> run_steps
//!   ^                                              |
//!   +------------------ Held <---------------------+   a result stays there until it is fetched
//! ```
//!
//! This module is internal to Shardframe, and may change in any release.

mod codecs;
mod held;
mod operation;
mod parts;
mod submission;

use std::fmt;
use std::sync::{Arc, Mutex};

pub use codecs::{Cbor, Coded, Encoded, Needs, decode, register_codec};
pub(crate) use codecs::{as_bytes, check_codec};
pub use held::{Ending, Held, fetch_all};
pub use operation::{Operations, Shipment, at_home, portable, run_step};
pub use parts::Parts;
pub use shardframe_wire::{Code, Portable, Recipe, Wire, register};
pub use submission::{Step, Submission, Submitted, Work, count_tasks};
pub(crate) use submission::{hold, submit};

pub use crate::function::own_function;
use crate::{Result, Value, lock};

/// A connection to a cluster. Results are known by their [`Ending::id`].
pub trait Remote: Send + Sync {
    /// Starts the tasks, and later ends each output's [`Ending`].
    fn submit(&self, submission: Submission) -> Result<()>;

    /// Brings results here.
    fn fetch(&self, results: &[u64]) -> Result<Vec<Value>>;

    /// This process no longer needs a result. Tasks that read it still get it.
    fn release(&self, result: u64);

    /// Stops the task of a result, and all that read it.
    fn cancel(&self, result: u64);

    /// The address of its dashboard.
    fn dashboard_link(&self) -> Option<&str>;
}

static CONNECTED: Mutex<Vec<Arc<dyn Remote>>> = Mutex::new(Vec::new());

/// From now on, what does not ask for a scheduler runs on `remote`.
pub fn make_default(remote: Arc<dyn Remote>) {
    lock(&CONNECTED).push(remote);
}

/// Undoes [`make_default`].
pub fn forget_default(remote: &dyn Remote) {
    lock(&CONNECTED).retain(|other| !std::ptr::addr_eq(Arc::as_ptr(other), remote));
}

/// Where a graph runs.
#[derive(Clone)]
pub(crate) enum Site {
    Here,
    Cluster(Arc<dyn Remote>),
    /// It is only laid out as for a cluster.
    OnPaper,
}

impl Site {
    /// The latest cluster that is still connected.
    pub fn by_default() -> Self {
        lock(&CONNECTED).last().cloned().map_or(Self::Here, Self::Cluster)
    }

    pub fn remote(&self) -> Option<&Arc<dyn Remote>> {
        match self {
            Self::Cluster(remote) => Some(remote),
            _ => None,
        }
    }
}

impl PartialEq for Site {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Cluster(ours), Self::Cluster(theirs)) => Arc::ptr_eq(ours, theirs),
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }
}

impl Eq for Site {}

impl fmt::Debug for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Here { "Here" } else { "Cluster" })
    }
}
