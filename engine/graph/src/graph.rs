//! Layers, keys and the links between them.
//!
//! A link only ever points at an earlier layer, or at an earlier task of its own layer. So a
//! graph has no cycles, and sorting its keys puts every task after its inputs.

use std::fmt;

use crate::{Error, Operation};

/// Tasks are numbered in 32 bits, which halves the memory of a large graph.
const MAX_TASKS: usize = u32::MAX as usize;

/// A layer of a [`Graph`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LayerId(pub(crate) usize);

impl LayerId {
    /// The key of this layer's task at `index`.
    pub fn key(self, index: usize) -> Key {
        Key { layer: self, index }
    }
}

/// Names a task and its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    /// The layer that the task belongs to.
    pub layer: LayerId,
    /// The task's position in its layer.
    pub index: usize,
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "task {} in layer {}", self.index, self.layer.0)
    }
}

/// Where the task at index `i` of a layer finds some of its inputs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Link {
    /// Task `i` of another layer.
    Aligned(LayerId),
    /// Every task of another layer, in order.
    All(LayerId),
    /// The keys at position `i` of the list.
    Listed(Vec<Vec<Key>>),
    /// Task `i - lanes` of the same layer, if there is one. The layer then forms that many
    /// chains, which each hand a state along and advance side by side.
    Previous {
        /// The number of chains.
        lanes: usize,
    },
}

/// One task, as data.
#[non_exhaustive]
pub struct Task<'a> {
    /// What it does, with its name and arguments.
    pub operation: &'a dyn Operation,
    /// The results that it reads, in the order that it receives them.
    pub inputs: Vec<Key>,
}

struct Layer {
    operation: Box<dyn Operation>,
    len: usize,
    links: Vec<Link>,
}

/// Layers of tasks. A task is only spelled out when something asks for it.
#[derive(Default)]
pub struct Graph {
    layers: Vec<Layer>,
    task_count: usize,
}

impl Graph {
    /// A graph without layers.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds `len` tasks that run `operation` on the inputs that `links` give them.
    pub fn add_layer(
        &mut self,
        operation: impl Operation,
        len: usize,
        links: Vec<Link>,
    ) -> Result<LayerId, Error> {
        let fault = if len > MAX_TASKS - self.task_count {
            Some(format!("a graph holds at most {MAX_TASKS} tasks"))
        } else {
            links.iter().find_map(|link| self.fault_of(link, len))
        };
        if let Some(reason) = fault {
            return Err(Error::InvalidLayer { layer: operation.name().to_owned(), reason });
        }
        self.layers.push(Layer { operation: Box::new(operation), len, links });
        self.task_count += len;
        Ok(LayerId(self.layers.len() - 1))
    }

    /// The number of tasks in all layers.
    pub fn task_count(&self) -> usize {
        self.task_count
    }

    /// The layers, each after those that it reads.
    pub fn layers(&self) -> impl ExactSizeIterator<Item = LayerId> + use<> {
        (0..self.layers.len()).map(LayerId)
    }

    /// The keys of a layer's tasks.
    pub fn keys(&self, layer: LayerId) -> impl ExactSizeIterator<Item = Key> + use<> {
        let len = self.layers.get(layer.0).map_or(0, |layer| layer.len);
        (0..len).map(move |index| layer.key(index))
    }

    /// Spells out one task.
    pub fn task(&self, key: Key) -> Result<Task<'_>, Error> {
        if !self.contains(key) {
            return Err(Error::UnknownKey(key));
        }
        let mut inputs = Vec::new();
        self.push_inputs(key, &mut inputs);
        Ok(Task { operation: self.operation(key), inputs })
    }

    pub(crate) fn contains(&self, key: Key) -> bool {
        key.index < self.keys(key.layer).len()
    }

    pub(crate) fn operation(&self, key: Key) -> &dyn Operation {
        self.layers[key.layer.0].operation.as_ref()
    }

    pub(crate) fn push_inputs(&self, key: Key, inputs: &mut Vec<Key>) {
        for link in &self.layers[key.layer.0].links {
            match link {
                Link::Aligned(layer) => inputs.push(layer.key(key.index)),
                Link::All(layer) => inputs.extend(self.keys(*layer)),
                Link::Listed(lists) => inputs.extend(&lists[key.index]),
                Link::Previous { lanes } => {
                    inputs.extend(key.index.checked_sub(*lanes).map(|index| key.layer.key(index)));
                }
            }
        }
    }

    fn fault_of(&self, link: &Link, len: usize) -> Option<String> {
        match link {
            Link::Aligned(layer) | Link::All(layer) if layer.0 >= self.layers.len() => {
                Some(format!("the graph has no layer {}", layer.0))
            }
            Link::Aligned(layer) => {
                let other = self.keys(*layer).len();
                (other != len)
                    .then(|| format!("it has {len} tasks, and is aligned with a layer of {other}"))
            }
            Link::All(_) => None,
            Link::Listed(lists) if lists.len() != len => {
                Some(format!("it has {len} tasks, but {} lists of inputs", lists.len()))
            }
            Link::Listed(lists) => {
                let unknown = lists.iter().flatten().find(|key| !self.contains(**key));
                unknown.map(|key| Error::UnknownKey(*key).to_string())
            }
            Link::Previous { lanes } => (*lanes == 0).then(|| "it has no lanes".to_owned()),
        }
    }
}
