use crate::{TaskError, Value};

/// What the tasks of one layer do. They all share it, and so its arguments.
pub trait Operation: Send + Sync + 'static {
    /// The name that errors and listings show.
    fn name(&self) -> &str;

    /// The arguments as data, or `None` if they only make sense in this process, as a closure does.
    fn arguments(&self) -> Option<serde_json::Value> {
        None
    }

    /// Runs the task at `index` of the layer. `inputs` are in the order of the layer's links.
    fn run(&self, index: usize, inputs: Vec<Value>) -> Result<Value, TaskError>;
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
