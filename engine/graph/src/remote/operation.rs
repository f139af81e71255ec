//! Operations that a worker can make again.

use std::any::Any;
use std::marker::PhantomData;
use std::sync::Arc;

use shardframe_wire::{Code, Recipe, Wire};

use super::{Needs, Step};
use crate::operation::call_as;
use crate::{Layer, Link, Operation, Result, TaskError, Value};

/// What one recipe makes. The layers of a step of a frame's plan share theirs.
pub type Operations = Vec<Arc<dyn Operation>>;

/// How a task gets to a cluster.
pub enum Shipment {
    /// As one of the operations of a recipe. All tasks of its layer then do.
    Recipe(Recipe<Operations>, usize),
    /// As its result, since it has no inputs.
    Result(Value),
    /// As the positions of the [`Parts`](super::Parts) that it takes from its input.
    Picks(Vec<usize>),
}

type Run<A, Inputs, T> = fn(&A, usize, Inputs) -> Result<T, TaskError>;

/// An operation of a closure that captures nothing, and is given `arguments` instead.
///
/// It may return a [`Value`] that has its own codec. Any other type needs a registered one.
pub fn portable<A: Wire, T: Any + Send + Sync>(
    name: &str,
    arguments: A,
    run: Run<A, Vec<Value>, T>,
) -> impl Operation + Clone + use<A, T> {
    Plain(Arc::new((name.to_owned(), Code(run), arguments, Needs(PhantomData))))
}

type Shared<A, T> = Arc<(String, Code<Run<A, Vec<Value>, T>>, A, Needs<T>)>;

struct Plain<A, T>(Shared<A, T>);

impl<A, T> Clone for Plain<A, T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<A: Wire, T: Any + Send + Sync> Operation for Plain<A, T> {
    fn name(&self) -> &str {
        &self.0.0
    }

    fn run(&self, index: usize, inputs: Vec<Value>) -> Result<Value, TaskError> {
        let (_, Code(run), arguments, _) = &*self.0;
        let mut result = Some(run(arguments, index, inputs)?);
        let value = (&mut result as &mut dyn Any).downcast_mut().and_then(Option::<Value>::take);
        Ok(value.or_else(|| result.map(Value::new)).expect("it is one or the other"))
    }

    fn ship(&self, _: usize) -> Result<Shipment, TaskError> {
        let make = |shared| Ok(vec![Arc::new(Self(shared)) as Arc<dyn Operation>]);
        Ok(Shipment::Recipe(Recipe::new(self.0.clone(), make), 0))
    }
}

/// An operation without inputs, which hands out data of this process. A cluster is sent its results.
pub fn at_home<F>(name: &'static str, give: F) -> impl Operation
where
    F: Fn(usize) -> Result<Value, TaskError> + Send + Sync + 'static,
{
    AtHome(name, give)
}

struct AtHome<F>(&'static str, F);

impl<F: Fn(usize) -> Result<Value, TaskError> + Send + Sync + 'static> Operation for AtHome<F> {
    fn name(&self) -> &str {
        self.0
    }

    fn run(&self, index: usize, _: Vec<Value>) -> Result<Value, TaskError> {
        self.1(index)
    }

    fn ship(&self, index: usize) -> Result<Shipment, TaskError> {
        self.1(index).map(Shipment::Result)
    }
}

impl Layer {
    /// [`map`](Self::map), in the manner of [`portable`].
    #[doc(hidden)]
    pub fn map_with<A: Wire, T: Any + Send + Sync>(
        &self,
        name: &str,
        arguments: A,
        run: Run<A, Value, T>,
    ) -> Self {
        let operation = portable(name, (Code(run), arguments), |(run, with), at, mut inputs| {
            run.0(with, at, inputs.remove(0))
        });
        Self::fitting(operation, self.len(), [Link::aligned(self)])
    }

    /// [`reduce`](Self::reduce), in the manner of [`portable`].
    #[doc(hidden)]
    pub fn reduce_with<A: Wire, T: Any + Send + Sync>(
        &self,
        name: &str,
        arguments: A,
        combine: Run<A, Vec<Value>, T>,
    ) -> Self {
        let operation = portable(name, arguments, combine);
        self.in_a_tree(|| operation.clone())
    }
}

/// Runs a step on a worker, with what its recipe made.
pub fn run_step(step: &Step, operations: &Operations, inputs: Vec<Value>) -> Result<Value> {
    call_as(|| step.key.clone(), operations[step.operation].as_ref(), step.index, inputs)
}
