//! Task graphs, their schedulers, delayed values and futures. Use it through the `shardframe` crate.
//!
//! A [`Layer`] is one [`Operation`] applied many times, with [`Link`]s that say where each of its
//! tasks finds its inputs. A [`Graph`] is the layers that some keys lead to. To run it, the tasks
//! that are not needed are culled, linear chains are fused, and the rest are ordered so that
//! results are released early.
//!
//! ```
//! use shardframe_graph::{Graph, Layer, Link, Value, from_fn};
//!
//! let squares = Layer::new(from_fn("square", |index, _| Ok(Value::new(index * index))), 4, [])?;
//! let sum = from_fn("sum", |_, inputs| {
//!     let mut total = 0;
//!     for input in &inputs {
//!         total += input.get::<usize>()?;
//!     }
//!     Ok(Value::new(total))
//! });
//! let total = Layer::new(sum, 1, [Link::all(&squares)])?;
//!
//! let values = Graph::new(&[total.key(0)])?.run()?;
//! assert_eq!(values[0].get::<usize>()?, &14);
//! # Ok::<(), shardframe_graph::Error>(())
//! ```

mod argument;
mod client;
mod collection;
mod delayed;
mod error;
mod function;
mod graph;
mod inspect;
mod layer;
mod link;
mod memory;
mod operation;
mod raw;
#[doc(hidden)]
pub mod remote;
mod run;
mod settings;
mod value;
mod view;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use argument::{Argument, Arguments};
pub use client::{AsCompleted, Client, Future, Status, as_completed, wait};
pub use collection::{Collection, Collections, compute, persist};
pub use delayed::Delayed;
pub use error::{Error, Result, TaskError};
pub use function::{Function, IntoFunction, delayed, try_delayed};
pub use graph::Graph;
pub use inspect::{LayerInfo, Task};
pub use layer::{Key, Layer, Planned};
pub use link::Link;
pub use memory::{Buffer, Extent, MemoryPool, Reservation};
pub use operation::{Operation, from_fn};
pub use raw::RawGraph;
pub use settings::{Optimization, Scheduler, Settings};
pub use value::{Codec, Data, Value};
#[cfg(feature = "dashboard")]
pub use view::Dashboard;
pub use view::{Observer, Progress, Replay, Span, Trace};

/// No user's code runs under these locks, so a panic elsewhere leaves their data whole.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
