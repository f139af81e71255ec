//! The operations of a lowered operator, and how a cluster gets them.
//!
//! The operator travels as a recipe. A worker lowers that one operator again, on stand-ins for its inputs,
//! and so gets the same operations in the same order.

use std::sync::Arc;

use serde_json::Value as Json;
use shardframe_graph::remote::{Operations, Portable, Recipe, Shipment};
use shardframe_graph::{Layer, MemoryPool, Operation, TaskError, Value, from_fn};

use super::{Input, Lowering, Operator, Selection};
use crate::spill::Store;

type Run = dyn Fn(usize, Vec<Value>) -> Result<Value, TaskError> + Send + Sync;

/// The operation of one layer of an operator.
#[derive(Clone)]
pub(super) struct Lowered {
    pub name: &'static str,
    pub arguments: Option<Arc<Json>>,
    pub run: Arc<Run>,
    /// Without one, its results are for other collections, and must stay whole batches.
    pub store: Option<Store>,
    pub recipe: Option<(Recipe<Operations>, usize)>,
}

impl Operation for Lowered {
    fn name(&self) -> &str {
        self.name
    }

    fn arguments(&self) -> Option<Json> {
        self.arguments.as_deref().cloned()
    }

    fn run(&self, index: usize, inputs: Vec<Value>) -> Result<Value, TaskError> {
        (self.run)(index, inputs)
    }

    fn put_away(&self, result: Value, _: &MemoryPool) -> Result<Value, TaskError> {
        match &self.store {
            Some(store) => store.put_away(result),
            None => Ok(result),
        }
    }

    fn ship(&self, _: usize) -> Result<Shipment, TaskError> {
        let (recipe, position) = self.recipe.clone().ok_or("it was planned for one machine")?;
        Ok(Shipment::Recipe(recipe, position))
    }
}

pub(super) fn recipe_of(
    operator: &Portable<Arc<dyn Operator>>,
    inputs: &[Input],
    output: &Selection,
) -> Recipe<Operations> {
    Recipe::new(
        (operator.clone(), inputs.to_vec(), output.clone()),
        |(operator, mut inputs, output)| {
            for input in &mut inputs {
                let absent = from_fn("absent", |_, _| Err("it runs elsewhere".into()));
                input.layer = Layer::new(absent, input.partitions, [])?;
            }
            let mut to = Lowering::new(Arc::new(MemoryPool::unlimited()), true);
            operator.lower(&mut to, &inputs, output)?;
            Ok(to.operations)
        },
    )
}
