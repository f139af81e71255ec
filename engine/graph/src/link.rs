use indexmap::IndexSet;

use crate::{Key, Layer};

/// Where the task at index `i` of a layer finds some of its inputs.
pub struct Link(pub(crate) Source);

pub(crate) enum Source {
    Aligned(Layer),
    All(Layer),
    One(Key),
    Picked(Box<Picks>),
    Previous { lanes: usize },
}

/// Hands over each input of a task, as a position in `layers` and an index there.
type Pick = dyn Fn(usize, &mut dyn FnMut(usize, usize)) + Send + Sync;

pub(crate) struct Picks {
    pub layers: Vec<Layer>,
    pub pick: Box<Pick>,
    /// The number of tasks that it has inputs for, unless it has some for any.
    len: Option<usize>,
}

impl Link {
    /// Task `i` of another layer.
    pub fn aligned(layer: &Layer) -> Self {
        Self(Source::Aligned(layer.clone()))
    }

    /// Every task of another layer, in order.
    pub fn all(layer: &Layer) -> Self {
        Self(Source::All(layer.clone()))
    }

    /// The same key for every task.
    pub fn one(key: Key) -> Self {
        Self(Source::One(key))
    }

    /// The tasks of another layer that `pick` gives for `i`. It is only asked about needed tasks,
    /// and must always answer alike.
    pub fn picked<I: IntoIterator<Item = usize>>(
        layer: &Layer,
        pick: impl Fn(usize) -> I + Send + Sync + 'static,
    ) -> Self {
        let pick: Box<Pick> =
            Box::new(move |task, push| pick(task).into_iter().for_each(|index| push(0, index)));
        Self(Source::Picked(Box::new(Picks { layers: vec![layer.clone()], pick, len: None })))
    }

    /// The keys of the list at position `i`.
    pub fn listed(lists: impl IntoIterator<Item = impl IntoIterator<Item = Key>>) -> Self {
        let (mut layers, mut inputs, mut starts) = (IndexSet::new(), Vec::new(), vec![0]);
        for list in lists {
            inputs.extend(list.into_iter().map(|key| (layers.insert_full(key.layer).0, key.index)));
            starts.push(inputs.len());
        }
        let len = Some(starts.len() - 1);
        let pick: Box<Pick> = Box::new(move |task, push| {
            let list = &inputs[starts[task]..starts[task + 1]];
            list.iter().for_each(|&(layer, index)| push(layer, index));
        });
        Self(Source::Picked(Box::new(Picks { layers: layers.into_iter().collect(), pick, len })))
    }

    /// Task `i - lanes` of the same layer, if there is one. The layer then forms that many chains,
    /// which each hand a state along and advance side by side.
    pub fn previous(lanes: usize) -> Self {
        Self(Source::Previous { lanes })
    }

    pub(crate) fn layers(&self) -> &[Layer] {
        match &self.0 {
            Source::Aligned(layer) | Source::All(layer) | Source::One(Key { layer, .. }) => {
                std::slice::from_ref(layer)
            }
            Source::Picked(picks) => &picks.layers,
            Source::Previous { .. } => &[],
        }
    }

    pub(crate) fn give_up_layers(self, mut take: impl FnMut(Layer)) {
        match self.0 {
            Source::Aligned(layer) | Source::All(layer) | Source::One(Key { layer, .. }) => {
                take(layer)
            }
            Source::Picked(picks) => picks.layers.into_iter().for_each(take),
            Source::Previous { .. } => {}
        }
    }

    /// Why it does not fit a layer of `len` tasks.
    pub(crate) fn fault(&self, len: usize) -> Option<String> {
        match &self.0 {
            Source::Aligned(layer) if layer.len() != len => {
                Some(format!("it has {len} tasks, and is aligned with a layer of {}", layer.len()))
            }
            Source::Picked(picks) => {
                let lists = picks.len.filter(|&lists| lists != len)?;
                Some(format!("it has {len} tasks, but {lists} lists of inputs"))
            }
            Source::Previous { lanes: 0 } => Some("it has no lanes".to_owned()),
            _ => None,
        }
    }
}
