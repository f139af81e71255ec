use std::any::{Any, type_name};
use std::fmt;
use std::sync::Arc;

use crate::Error;

/// The result of a task: any Rust value, shared between the tasks that read it.
#[derive(Clone)]
pub struct Value {
    content: Arc<dyn Any + Send + Sync>,
    type_name: &'static str,
}

impl Value {
    /// Wraps a value.
    pub fn new<T: Any + Send + Sync>(content: T) -> Self {
        Self { content: Arc::new(content), type_name: type_name::<T>() }
    }

    /// Borrows the value as the type that it was made from.
    pub fn get<T: Any>(&self) -> Result<&T, Error> {
        self.content.downcast_ref().ok_or_else(|| wrong_type::<T>(self.type_name))
    }

    /// Takes the value, so that a task can change it in place.
    ///
    /// This succeeds in the only task that reads a value, unless the value is also an output.
    pub fn take<T: Any + Send + Sync>(self) -> Result<T, Error> {
        let content = self.content.downcast().map_err(|_| wrong_type::<T>(self.type_name))?;
        Arc::into_inner(content).ok_or(Error::Shared(self.type_name))
    }
}

fn wrong_type<T>(found: &'static str) -> Error {
    Error::WrongType { expected: type_name::<T>(), found }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Value<{}>", self.type_name)
    }
}
