//! Task graphs and their schedulers.
//!
//! A [`Graph`] is a list of layers. A layer is one [`Operation`] applied many times, with
//! [`Link`]s that say where each of its tasks finds its inputs. To run some keys, a
//! [`Scheduler`] culls the tasks they do not need, fuses linear chains, and orders the rest so
//! that results are released early.
//!
//! ```
//! use shardframe_graph::{Graph, Link, Scheduler, Value, from_fn};
//!
//! let mut graph = Graph::new();
//! let square = from_fn("square", |index, _| Ok(Value::new(index * index)));
//! let squares = graph.add_layer(square, 4, vec![])?;
//! let sum = from_fn("sum", |_, inputs| {
//!     let mut total = 0;
//!     for input in &inputs {
//!         total += input.get::<usize>()?;
//!     }
//!     Ok(Value::new(total))
//! });
//! let total = graph.add_layer(sum, 1, vec![Link::All(squares)])?;
//!
//! let values = Scheduler::default().run(&graph, &[total.key(0)])?;
//! assert_eq!(values[0].get::<usize>()?, &14);
//! # Ok::<(), shardframe_graph::Error>(())
//! ```

mod cull;
mod error;
mod fuse;
mod graph;
mod operation;
mod order;
mod pace;
mod scheduler;
mod value;

pub use error::{Error, TaskError};
pub use graph::{Graph, Key, LayerId, Link, Task};
pub use operation::{Operation, from_fn};
pub use scheduler::Scheduler;
pub use value::Value;
