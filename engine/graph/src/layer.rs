//! Layers and keys.
//!
//! A layer can only link to layers that were made before it, or to earlier tasks of its own. So
//! there are no cycles, and collections share work simply by holding the same layer.

use std::any::Any;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crate::operation::Values;
use crate::remote::portable;
use crate::{Error, Link, MemoryPool, Operation, Result, Settings, TaskError, Value, from_fn};

/// How many results one task of a tree reduction combines.
const FAN_IN: usize = 8;

/// Some tasks that run one operation, with all the layers that they read. Cloning is cheap.
///
/// Two layers are equal if one is a clone of the other.
#[derive(Clone)]
pub struct Layer(pub(crate) Arc<Node>);

pub(crate) struct Node {
    len: usize,
    pub links: Box<[Link]>,
    pub work: Work,
    /// Whether it, or any layer that it reads, is still a plan.
    pub has_plans: bool,
}

pub(crate) enum Work {
    Tasks(Arc<dyn Operation>),
    Planned(Box<dyn Planned>),
}

/// Stands for a layer until all that is computed with it is known, as a frame's plan does.
pub trait Planned: Any + Send + Sync {
    /// The settings that it asks for, if they are not the default.
    fn settings(&self) -> Option<&Settings>;

    /// The layer of each of `plans`, which have this one's type.
    fn expand(
        &self,
        plans: &[&dyn Planned],
        settings: &Settings,
        pool: &Arc<MemoryPool>,
    ) -> Result<Vec<Layer>>;
}

impl Layer {
    /// `len` tasks that run `operation` on the inputs that `links` give them.
    pub fn new(
        operation: impl Operation,
        len: usize,
        links: impl IntoIterator<Item = Link>,
    ) -> Result<Self> {
        let links: Box<[Link]> = links.into_iter().collect();
        match links.iter().find_map(|link| link.fault(len)) {
            Some(reason) => Err(Error::InvalidLayer { layer: operation.name().to_owned(), reason }),
            None => Ok(Self::of(Work::Tasks(Arc::new(operation)), len, links)),
        }
    }

    /// A task for each value, which only hands it over.
    pub fn of_values(name: &str, values: Vec<Value>) -> Self {
        let len = values.len();
        Self::fitting(Values { name: name.to_owned(), values }, len, [])
    }

    /// A task for each of this layer's, which `run` is given with its index.
    pub fn map(
        &self,
        name: &str,
        run: impl Fn(usize, Value) -> Result<Value, TaskError> + Send + Sync + 'static,
    ) -> Self {
        let operation = from_fn(name, move |index, mut inputs| run(index, inputs.remove(0)));
        Self::fitting(operation, self.len(), [Link::aligned(self)])
    }

    /// Combines all results into one, in a tree. `combine` is given neighbours, in order, and
    /// nothing if the layer is empty.
    pub fn reduce(
        &self,
        name: &str,
        combine: impl Fn(Vec<Value>) -> Result<Value, TaskError> + Send + Sync + 'static,
    ) -> Self {
        let combine = Arc::new(combine);
        self.in_a_tree(|| {
            let combine = combine.clone();
            from_fn(name, move |_, inputs| combine(inputs))
        })
    }

    pub(crate) fn in_a_tree<O: Operation>(&self, operation: impl Fn() -> O) -> Self {
        let mut layer = self.clone();
        while layer.len() != 1 {
            let len = layer.len();
            let link = Link::picked(&layer, move |at| at * FAN_IN..len.min((at + 1) * FAN_IN));
            layer = Self::fitting(operation(), len.div_ceil(FAN_IN).max(1), [link]);
        }
        layer
    }

    /// A task for each key, which only hands its result on.
    pub fn of_keys(name: &str, keys: impl IntoIterator<Item = Key>) -> Self {
        let lists: Vec<_> = keys.into_iter().map(|key| [key]).collect();
        let operation = portable(name, (), |(), _, mut inputs| Ok(inputs.remove(0)));
        Self::fitting(operation, lists.len(), [Link::listed(lists)])
    }

    /// A layer of `len` tasks that `plan` will make. It may read the layers `reads`.
    #[doc(hidden)]
    pub fn planned(plan: impl Planned, len: usize, reads: &[Self]) -> Self {
        Self::of(Work::Planned(Box::new(plan)), len, reads.iter().map(Link::all).collect())
    }

    /// For links that are known to fit.
    pub(crate) fn fitting(
        operation: impl Operation,
        len: usize,
        links: impl Into<Box<[Link]>>,
    ) -> Self {
        Self::of(Work::Tasks(Arc::new(operation)), len, links.into())
    }

    fn of(work: Work, len: usize, links: Box<[Link]>) -> Self {
        let has_plans = matches!(work, Work::Planned(_))
            || links.iter().flat_map(Link::layers).any(|layer| layer.0.has_plans);
        Self(Arc::new(Node { len, links, work, has_plans }))
    }

    /// The number of tasks.
    pub fn len(&self) -> usize {
        self.0.len
    }

    /// Whether it has no tasks.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The key of the task at `index`.
    pub fn key(&self, index: usize) -> Key {
        Key { layer: self.clone(), index }
    }

    /// The keys of all tasks.
    pub fn keys(&self) -> impl ExactSizeIterator<Item = Key> + '_ {
        (0..self.len()).map(|index| self.key(index))
    }

    pub(crate) fn reads(&self) -> impl DoubleEndedIterator<Item = &Self> {
        self.0.links.iter().flat_map(Link::layers)
    }

    pub(crate) fn operation(&self) -> Option<&Arc<dyn Operation>> {
        match &self.0.work {
            Work::Tasks(operation) => Some(operation),
            Work::Planned(_) => None,
        }
    }

    pub(crate) fn key_text(&self, index: usize) -> String {
        self.operation().map_or_else(|| format!("partition[{index}]"), |known| known.key(index))
    }
}

impl Drop for Node {
    /// In a loop, since the derived one would overflow the stack on a long chain.
    fn drop(&mut self) {
        let mut pending = std::mem::take(&mut self.links).into_vec();
        while let Some(link) = pending.pop() {
            link.give_up_layers(|layer| {
                if let Some(mut node) = Arc::into_inner(layer.0) {
                    pending.extend(std::mem::take(&mut node.links));
                }
            });
        }
    }
}

impl PartialEq for Layer {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Layer {}

impl Hash for Layer {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}

impl fmt::Debug for Layer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.operation().map_or("plan", |operation| operation.name());
        write!(f, "Layer({name}, {} tasks)", self.len())
    }
}

/// Names a task and its result.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Key {
    /// The layer that the task belongs to.
    pub layer: Layer,
    /// The task's position in its layer.
    pub index: usize,
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.layer.key_text(self.index))
    }
}
