//! Turns a graph into the tasks of a cluster. Whatever cannot travel is found here, before any runs.

use std::sync::Arc;
use std::sync::mpsc::channel;

use foldhash::HashMap;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use shardframe_wire::Recipe;

use super::{Encoded, Ending, Held, Operations, Remote, Shipment, Site};
use crate::collection::keys_of;
use crate::graph::Place;
use crate::run::{Culled, cull, fuse};
use crate::{Collection, Error, Graph, Optimization, Result, TaskError, Value};

/// The tasks of one graph, each after those that it reads.
pub struct Submission {
    /// What [`Step::recipe`] counts in.
    pub recipes: Vec<Vec<u8>>,
    /// The tasks.
    pub tasks: Vec<Submitted>,
    /// The position of each task whose result is kept.
    pub outputs: Vec<(usize, Arc<Ending>)>,
    /// How often a task that fails is run again.
    pub retries: usize,
}

/// One task of the cluster.
pub struct Submitted {
    /// What its dashboard shows.
    pub name: String,
    /// Positions among the tasks.
    pub inputs: Vec<usize>,
    /// What it does.
    pub work: Work,
}

/// What a task of the cluster does.
pub enum Work {
    /// Hands over a value from this process.
    Data(Encoded),
    /// Stands for a result that is there already.
    Held(Held),
    /// Takes some parts of its input if it has `picks`, and then runs a fused chain.
    Run {
        /// The positions of the parts.
        picks: Option<Vec<usize>>,
        /// Each reads the result of the one before.
        steps: Vec<Step>,
    },
}

/// One task of the graph.
#[derive(Serialize, Deserialize)]
pub struct Step {
    /// The number of its recipe.
    pub recipe: u64,
    pub(super) operation: usize,
    pub(super) index: usize,
    /// What errors call it.
    pub key: String,
}

/// The task of the cluster that each of a graph's belongs to, and what each is sent as.
struct Layout {
    tasks: Culled,
    shipments: Vec<Shipment>,
    positions: Vec<usize>,
}

fn refused(graph: &Graph, task: Place, cause: TaskError) -> Error {
    let task = graph.operation(task.layer).key(task.index as usize);
    match cause.downcast::<Error>() {
        // A result that it was to be sent as has failed.
        Ok(failure) => *failure,
        Err(cause) => Error::NotPortable { task, reason: cause.to_string() },
    }
}

fn lay_out(graph: &Graph) -> Result<Layout> {
    let (tasks, mut shipments) = (cull(graph)?, Vec::new());
    for (node, &task) in tasks.places.iter().enumerate() {
        shipments.push(match shipments.last() {
            Some(Shipment::Recipe(recipe, at)) if tasks.places[node - 1].layer == task.layer => {
                Shipment::Recipe(recipe.clone(), *at)
            }
            _ => (graph.operation(task.layer).ship(task.index as usize))
                .map_err(|cause| refused(graph, task, cause))?,
        });
    }
    let (mut positions, mut count) = (vec![None; shipments.len()], 0);
    for (node, next) in fuse(&tasks).into_iter().enumerate() {
        let position = *positions[node].get_or_insert(count);
        count = count.max(position + 1);
        if let Some(next) = next.filter(|_| graph.settings.applies(Optimization::Fuse))
            && matches!(shipments[next as usize], Shipment::Recipe(..))
            && !matches!(shipments[node], Shipment::Result(_))
        {
            positions[next as usize] = Some(position);
        }
    }
    Ok(Layout { tasks, shipments, positions: positions.into_iter().flatten().collect() })
}

/// The graph of a collection as a cluster would get it, and the number of its tasks there.
pub fn count_tasks(collection: &impl Collection) -> Result<(Graph, usize)> {
    let graph = Graph::build(&keys_of(collection, true)?, None, Some(Site::OnPaper))?;
    let count = lay_out(&graph)?.positions.into_iter().max().map_or(0, |last| last + 1);
    Ok((graph, count))
}

/// Each recipe once, even if several layers made equal ones.
#[derive(Default)]
struct Recipes {
    /// The recipe is kept so that no other gets its identity.
    seen: HashMap<usize, (Recipe<Operations>, u64)>,
    written: IndexMap<Vec<u8>, ()>,
}

impl Recipes {
    fn number(&mut self, recipe: Recipe<Operations>) -> Result<u64, TaskError> {
        if let Some((_, number)) = self.seen.get(&recipe.identity()) {
            return Ok(*number);
        }
        let number = self.written.insert_full(recipe.to_bytes()?, ()).0 as u64;
        self.seen.insert(recipe.identity(), (recipe, number));
        Ok(number)
    }
}

fn work_of_result(value: Value, remote: &Arc<dyn Remote>) -> Result<Work, TaskError> {
    Ok(match value.get::<Held>() {
        Ok(held) if held.is_on(remote) => Work::Held(held.clone()),
        _ => Work::Data(Encoded::of(&Held::resolve(value)?)?),
    })
}

/// Starts a graph, and returns its outputs at once.
pub(crate) fn submit(graph: &Graph, remote: &Arc<dyn Remote>, retries: usize) -> Result<Vec<Held>> {
    let Layout { tasks: culled, shipments, positions } = lay_out(graph)?;
    let (mut recipes, mut tasks) = (Recipes::default(), Vec::<Submitted>::new());
    for (node, shipment) in culled.nodes().zip(shipments) {
        let place = culled.places[node as usize];
        let (operation, index) = (graph.operation(place.layer), place.index as usize);
        let refuse = |cause| refused(graph, place, cause);
        let work = match shipment {
            Shipment::Result(value) => work_of_result(value, remote).map_err(refuse)?,
            Shipment::Picks(picks) => Work::Run { picks: Some(picks), steps: Vec::new() },
            Shipment::Recipe(recipe, at) => {
                let recipe = recipes.number(recipe).map_err(refuse)?;
                let step = Step { recipe, operation: at, index, key: operation.key(index) };
                if let Some(Submitted { name, work: Work::Run { steps, .. }, .. }) =
                    tasks.get_mut(positions[node as usize])
                {
                    operation.name().clone_into(name);
                    steps.push(step);
                    continue;
                }
                Work::Run { picks: None, steps: vec![step] }
            }
        };
        let inputs = culled.inputs.of(node).iter().map(|&input| positions[input as usize]);
        tasks.push(Submitted { name: operation.name().to_owned(), inputs: inputs.collect(), work });
    }

    let (mut held, mut outputs) = (Vec::new(), Vec::new());
    for (&node, place) in culled.outputs.iter().zip(&graph.outputs) {
        let key = graph.operation(place.layer).key(place.index as usize);
        let output = Held::new(remote.clone(), key);
        outputs.push((positions[node as usize], output.ending().clone()));
        held.push(output);
    }
    let recipes = recipes.written.into_keys().collect();
    remote.submit(Submission { recipes, tasks, outputs, retries })?;
    Ok(held)
}

/// Runs a graph, and returns a [`Held`] for each output. The first failure stops the rest, unless
/// it `waits_for_all`.
pub(crate) fn hold(
    graph: &Graph,
    remote: &Arc<dyn Remote>,
    waits_for_all: bool,
) -> Result<Vec<Value>> {
    let (outputs, (sender, outcomes)) = (submit(graph, remote, 0)?, channel());
    for output in &outputs {
        let sender = sender.clone();
        output.listen(move |outcome| sender.send(outcome).unwrap_or_default());
    }
    let mut outcomes = outcomes.iter().take(outputs.len());
    let first_failure = outcomes.find(Result::is_err);
    if waits_for_all {
        outcomes.for_each(drop);
    }
    first_failure.transpose()?;
    Ok(outputs.into_iter().map(Value::new).collect())
}
