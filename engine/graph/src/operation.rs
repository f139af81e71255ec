use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use serde_json::Value as Json;

use crate::{Error, Result, TaskError, Value};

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
}

/// Runs one task, and names it if it fails or panics.
pub(crate) fn call(operation: &dyn Operation, index: usize, inputs: Vec<Value>) -> Result<Value> {
    let task = || operation.key(index);
    match catch_unwind(AssertUnwindSafe(|| operation.run(index, inputs))) {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(cause)) => Err(Error::TaskFailed { task: task(), cause: cause.into() }),
        Err(panic) => Err(Error::TaskPanicked { task: task(), message: message_of(&*panic) }),
    }
}

pub(crate) fn message_of(panic: &(dyn Any + Send)) -> String {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("(no message)").to_owned()
}

/// Makes an operation of a closure, which receives a task's index and inputs.
pub fn from_fn<F>(name: &str, run: F) -> impl Operation + use<F>
where
    F: Fn(usize, Vec<Value>) -> Result<Value, TaskError> + Send + Sync + 'static,
{
    described(name, None, run)
}

/// Like [`from_fn`], with the arguments that the closure stands for.
pub fn described<F>(name: &str, arguments: Option<Json>, run: F) -> impl Operation + use<F>
where
    F: Fn(usize, Vec<Value>) -> Result<Value, TaskError> + Send + Sync + 'static,
{
    Closure { name: name.to_owned(), arguments, run }
}

struct Closure<F> {
    name: String,
    arguments: Option<Json>,
    run: F,
}

impl<F> Operation for Closure<F>
where
    F: Fn(usize, Vec<Value>) -> Result<Value, TaskError> + Send + Sync + 'static,
{
    fn name(&self) -> &str {
        &self.name
    }

    fn arguments(&self) -> Option<Json> {
        self.arguments.clone()
    }

    fn run(&self, index: usize, inputs: Vec<Value>) -> Result<Value, TaskError> {
        (self.run)(index, inputs)
    }
}

/// Results that are already there.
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
        Ok(self.values[index].clone())
    }
}
