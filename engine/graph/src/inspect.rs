//! Looks at the layers and tasks of a graph.

use std::fmt;

use crate::graph::Place;
use crate::operation::call;
use crate::run::cull;
use crate::{Graph, Result, Value};

/// A layer within a [`Graph`].
#[derive(Clone, Copy)]
pub struct LayerInfo<'a> {
    graph: &'a Graph,
    number: u32,
}

/// A task within a [`Graph`]. It prints as its key.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    graph: &'a Graph,
    place: Place,
}

impl Graph {
    /// The layers, each after those that it reads.
    pub fn layers(&self) -> impl ExactSizeIterator<Item = LayerInfo<'_>> {
        (0..self.layer_count()).map(|number| LayerInfo { graph: self, number })
    }

    /// The tasks that would run, each after its inputs.
    pub fn tasks(&self) -> Result<Vec<Task<'_>>> {
        Ok(self.tasks_at(&cull(self)?.places))
    }

    /// The tasks whose results were asked for.
    pub fn outputs(&self) -> Vec<Task<'_>> {
        self.tasks_at(&self.outputs)
    }

    fn tasks_at(&self, places: &[Place]) -> Vec<Task<'_>> {
        places.iter().map(|&place| Task { graph: self, place }).collect()
    }
}

impl<'a> LayerInfo<'a> {
    /// The name of its operation.
    pub fn name(&self) -> &'a str {
        self.graph.operation(self.number).name()
    }

    /// The arguments that its tasks share, unless they hold a closure or data.
    pub fn arguments(&self) -> Option<serde_json::Value> {
        self.graph.operation(self.number).arguments()
    }

    /// The arguments that are plain Rust values, such as the 1 of `increment.call(1)`.
    pub fn constants(&self) -> Vec<Value> {
        self.graph.operation(self.number).constants()
    }

    /// All of its tasks, needed or not.
    pub fn tasks(&self) -> impl ExactSizeIterator<Item = Task<'a>> + use<'a> {
        let graph = self.graph;
        graph.places(self.number).map(move |place| Task { graph, place })
    }

    /// The layers that it reads, each once.
    pub fn dependencies(&self) -> Vec<Self> {
        let mut numbers = self.graph.reads_of(self.number).to_vec();
        numbers.sort_unstable();
        numbers.dedup();
        numbers.into_iter().map(|number| Self { number, ..*self }).collect()
    }
}

impl<'a> Task<'a> {
    /// Its layer, which has its name and arguments.
    pub fn layer(&self) -> LayerInfo<'a> {
        LayerInfo { graph: self.graph, number: self.place.layer }
    }

    /// Its position in its layer.
    pub fn index(&self) -> usize {
        self.place.index as usize
    }

    /// The tasks that it reads, in the order that it receives their results.
    pub fn dependencies(&self) -> Result<Vec<Self>> {
        let mut inputs = Vec::new();
        self.graph.push_inputs(self.place, &mut inputs)?;
        Ok(self.graph.tasks_at(&inputs))
    }

    /// Runs it alone, here and now, with `inputs` in place of its dependencies' results.
    pub fn call(&self, inputs: Vec<Value>) -> Result<Value> {
        let (wanted, given) = (self.dependencies()?.len(), inputs.len());
        if wanted != given {
            let message = format!("task {self} reads {wanted} results, and was given {given}");
            return Err(crate::Error::InvalidArgument(message));
        }
        call(self.graph.operation(self.place.layer).as_ref(), self.index(), inputs)
    }
}

impl fmt::Display for Task<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.graph.operation(self.place.layer).key(self.index()))
    }
}

impl fmt::Debug for Task<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Task({self})")
    }
}

impl fmt::Debug for LayerInfo<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Layer({}, {} tasks)", self.name(), self.tasks().len())
    }
}

/// A line for each layer, with its number of tasks and the layers that it reads.
impl fmt::Display for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for layer in self.layers() {
            write!(f, "#{} {} x {}", layer.number, layer.name(), layer.tasks().len())?;
            layer.dependencies().iter().try_for_each(|read| write!(f, " <- #{}", read.number))?;
            writeln!(f)?;
        }
        Ok(())
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Graph({} layers, {} tasks)", self.layer_count(), self.task_count())
    }
}
