//! What makes something a collection, and how several are computed together.

use crate::remote::fetch_all;
use crate::{Graph, Key, Layer, Result, Settings, Value};

/// Something lazy whose work is a task graph. Any type can be one, and is then computed together
/// with frames, arrays, bags and delayed values.
pub trait Collection: Sized {
    /// What computing it gives.
    type Output;

    /// The layer that has its results, and through that all of its work.
    ///
    /// Work is shared between collections that hold clones of the same layers.
    fn graph(&self) -> Layer;

    /// Which tasks of the layer are its results. By default all of them.
    fn keys(&self, layer: &Layer) -> Vec<Key> {
        layer.keys().collect()
    }

    /// A layer with the same results for less work. By default it is left as it is.
    fn optimize(&self, layer: Layer) -> Result<Layer> {
        Ok(layer)
    }

    /// Makes the output from the values of its keys.
    fn finish(&self, results: Vec<Value>) -> Result<Self::Output>;

    /// The same collection, starting from the values of its keys. It is what `persist` returns.
    fn with_results(&self, results: Vec<Value>) -> Result<Self>;

    /// The keys that `persist` leaves on a cluster, if `with_results` can start from such.
    #[doc(hidden)]
    fn keys_to_hold(&self) -> Option<Vec<Key>> {
        None
    }

    /// Whether it has one key, whose value is its output as it is.
    #[doc(hidden)]
    fn is_one_value(&self) -> bool {
        false
    }

    /// Its task graph, to look at or to run.
    fn to_graph(&self) -> Result<Graph> {
        Graph::new(&keys_of(self, true)?)
    }

    /// A picture of its graph, as SVG. See [`Graph::visualize`].
    fn visualize(&self) -> Result<String> {
        self.to_graph()?.visualize()
    }
}

pub(crate) fn keys_of(collection: &impl Collection, optimize: bool) -> Result<Vec<Key>> {
    let layer = collection.graph();
    Ok(collection.keys(&if optimize { collection.optimize(layer)? } else { layer }))
}

/// The keys of some collections, as they are being listed.
pub struct KeyLists {
    optimize: bool,
    may_hold: bool,
    /// With whether the values stay on the cluster.
    lists: Vec<(Vec<Key>, bool)>,
}

/// The values of each collection in turn.
type Results = std::vec::IntoIter<Vec<Value>>;

/// A reference to a collection or to a list of them, or a tuple of such.
pub trait Collections: sealed::Sealed {
    /// The output of each, in the same arrangement.
    type Output;
    /// Each of them after `persist`, in the same arrangement.
    type Persisted;

    #[doc(hidden)]
    fn push_keys(&self, keys: &mut KeyLists) -> Result<()>;
    #[doc(hidden)]
    fn outputs(&self, results: &mut Results) -> Result<Self::Output>;
    #[doc(hidden)]
    fn persisted(&self, results: &mut Results) -> Result<Self::Persisted>;
}

mod sealed {
    pub trait Sealed {}
}

impl<C: Collection> sealed::Sealed for &C {}

impl<C: Collection> Collections for &C {
    type Output = C::Output;
    type Persisted = C;

    fn push_keys(&self, keys: &mut KeyLists) -> Result<()> {
        keys.lists.push(match keys.may_hold.then(|| self.keys_to_hold()).flatten() {
            Some(held) => (held, true),
            None => (keys_of(*self, keys.optimize)?, false),
        });
        Ok(())
    }

    fn outputs(&self, results: &mut Results) -> Result<C::Output> {
        self.finish(results.next().unwrap_or_default())
    }

    fn persisted(&self, results: &mut Results) -> Result<C> {
        self.with_results(results.next().unwrap_or_default())
    }
}

macro_rules! lists {
    ($([$($parameter:tt)*] $list:ty;)*) => {$(
        impl<C: Collection, $($parameter)*> sealed::Sealed for $list {}

        impl<C: Collection, $($parameter)*> Collections for $list {
            type Output = Vec<C::Output>;
            type Persisted = Vec<C>;

            fn push_keys(&self, keys: &mut KeyLists) -> Result<()> {
                self.iter().try_for_each(|each| each.push_keys(keys))
            }

            fn outputs(&self, results: &mut Results) -> Result<Self::Output> {
                self.iter().map(|each| each.outputs(results)).collect()
            }

            fn persisted(&self, results: &mut Results) -> Result<Vec<C>> {
                self.iter().map(|each| each.persisted(results)).collect()
            }
        }
    )*};
}

lists! { [] &[C]; [] &Vec<C>; [const N: usize] &[C; N]; }

macro_rules! tuples {
    ($(($($type:ident $at:tt),*))*) => {$(
        impl<$($type: Collections),*> sealed::Sealed for ($($type,)*) {}

        impl<$($type: Collections),*> Collections for ($($type,)*) {
            type Output = ($($type::Output,)*);
            type Persisted = ($($type::Persisted,)*);

            fn push_keys(&self, keys: &mut KeyLists) -> Result<()> {
                $(self.$at.push_keys(keys)?;)*
                Ok(())
            }

            fn outputs(&self, results: &mut Results) -> Result<Self::Output> {
                Ok(($(self.$at.outputs(results)?,)*))
            }

            fn persisted(&self, results: &mut Results) -> Result<Self::Persisted> {
                Ok(($(self.$at.persisted(results)?,)*))
            }
        }
    )*};
}

tuples! {
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
}

fn run(
    collections: &impl Collections,
    settings: Option<&Settings>,
    is_persist: bool,
) -> Result<Results> {
    let optimize = settings.is_none_or(|settings| settings.optimize);
    let list = |may_hold| {
        let mut keys = KeyLists { optimize, may_hold, lists: Vec::new() };
        collections.push_keys(&mut keys)?;
        let counts = Vec::from_iter(keys.lists.iter().map(|(keys, held)| (keys.len(), *held)));
        let keys = Vec::from_iter(keys.lists.into_iter().flat_map(|(keys, _)| keys));
        Ok((keys, counts))
    };
    let (mut keys, mut counts) = list(false)?;
    // Only the keys tell where they run, since a frame among them may have settings.
    if is_persist && Graph::settings_for(&keys, settings).is_on_cluster() {
        (keys, counts) = list(true)?;
    }
    let graph = Graph::build(&keys, settings, None)?;
    let mut values = graph.hold()?.into_iter();
    let results = counts.into_iter().map(|(count, is_held)| {
        let own = values.by_ref().take(count).collect();
        if is_held || graph.remote().is_none() { Ok(own) } else { fetch_all(own) }
    });
    Ok(results.collect::<Result<Vec<_>>>()?.into_iter())
}

/// Computes collections in one graph, so that the work they share is done once.
///
/// It uses the settings of a frame among them, or else the default ones.
pub fn compute<C: Collections>(collections: C) -> Result<C::Output> {
    collections.outputs(&mut run(&collections, None, false)?)
}

/// Computes collections in one graph, and returns them lazy again, starting from their results.
///
/// On a cluster, the results stay on the workers.
pub fn persist<C: Collections>(collections: C) -> Result<C::Persisted> {
    collections.persisted(&mut run(&collections, None, true)?)
}

impl Settings {
    /// [`compute`], with these settings.
    pub fn compute<C: Collections>(&self, collections: C) -> Result<C::Output> {
        collections.outputs(&mut run(&collections, Some(self), false)?)
    }

    /// [`persist`], with these settings.
    pub fn persist<C: Collections>(&self, collections: C) -> Result<C::Persisted> {
        collections.persisted(&mut run(&collections, Some(self), true)?)
    }
}
