use std::any::Any;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};

use serde_json::Value as Json;

use crate::remote::{Held, Shipment};
use crate::{Error, MemoryPool, Result, TaskError, Value};

/// What the tasks of one layer do. They all share it, and so its arguments.
pub trait Operation: Any + Send + Sync {
    /// The name that listings and pictures show.
    fn name(&self) -> &str;

    /// What errors call the task at `index`.
    fn key(&self, index: usize) -> String {
        format!("{}[{index}]", self.name())
    }

    /// The arguments as data, or `None` if they only make sense in this process, as a closure does.
    fn arguments(&self) -> Option<Json> {
        None
    }

    /// The arguments that are plain Rust values.
    fn constants(&self) -> Vec<Value> {
        Vec::new()
    }

    /// Runs the task at `index` of the layer. `inputs` are in the order of the layer's links.
    fn run(&self, index: usize, inputs: Vec<Value>) -> Result<Value, TaskError>;

    /// What the scheduler holds in place of a result whose readers come late.
    #[doc(hidden)]
    fn put_away(&self, result: Value, pool: &MemoryPool) -> Result<Value, TaskError> {
        Ok(pool.put_away(result)?)
    }

    #[doc(hidden)]
    fn ship(&self, _index: usize) -> Result<Shipment, TaskError> {
        Err("its operation only exists in this process; use `delayed` of a registered `fn`".into())
    }
}

/// Runs one task, and names it if it fails or panics.
pub(crate) fn call(operation: &dyn Operation, index: usize, inputs: Vec<Value>) -> Result<Value> {
    call_as(|| operation.key(index), operation, index, inputs)
}

pub(crate) fn call_as(
    task: impl Fn() -> String,
    operation: &dyn Operation,
    index: usize,
    inputs: Vec<Value>,
) -> Result<Value> {
    match catch_unwind(AssertUnwindSafe(|| operation.run(index, inputs))) {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(cause)) => Err(Error::TaskFailed { task: task(), cause: cause.into() }),
        Err(panic) => Err(Error::TaskPanicked { task: task(), message: message_of(&*panic) }),
    }
}

/// A codec is a user's code, and must not take a worker with it.
pub(crate) fn caught<T>(call: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|panic| {
        Err(io::Error::other(format!("a codec panicked: {}", message_of(&*panic))))
    })
}

fn message_of(panic: &(dyn Any + Send)) -> String {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("(no message)").to_owned()
}

/// Makes an operation of a closure, which receives a task's index and inputs.
pub fn from_fn<F>(name: &str, run: F) -> impl Operation + use<F>
where
    F: Fn(usize, Vec<Value>) -> Result<Value, TaskError> + Send + Sync + 'static,
{
    Closure { name: name.to_owned(), run }
}

struct Closure<F> {
    name: String,
    run: F,
}

impl<F> Operation for Closure<F>
where
    F: Fn(usize, Vec<Value>) -> Result<Value, TaskError> + Send + Sync + 'static,
{
    fn name(&self) -> &str {
        &self.name
    }

    fn run(&self, index: usize, inputs: Vec<Value>) -> Result<Value, TaskError> {
        (self.run)(index, inputs)
    }
}

/// Results that are already there, in this process or on a cluster.
pub(crate) struct Values {
    pub name: String,
    pub values: Vec<Value>,
}

impl Operation for Values {
    fn name(&self) -> &str {
        &self.name
    }

    fn key(&self, index: usize) -> String {
        if self.values.len() == 1 { self.name.clone() } else { format!("{}[{index}]", self.name) }
    }

    fn constants(&self) -> Vec<Value> {
        self.values.clone()
    }

    fn run(&self, index: usize, _: Vec<Value>) -> Result<Value, TaskError> {
        Ok(Held::resolve(self.values[index].clone())?)
    }

    fn ship(&self, index: usize) -> Result<Shipment, TaskError> {
        Ok(Shipment::Result(self.values[index].clone()))
    }
}
