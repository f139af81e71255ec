//! Reduces each partition to a state, and merges neighbouring states in a tree.

use std::cmp::Ordering;
use std::hash::Hash;
use std::iter::Sum;
use std::sync::Arc;

use indexmap::map::Entry;
use shardframe_graph::{Data, Delayed, Layer, Value};

use crate::Bag;

/// Keeps keys in the order in which they were first met.
pub(crate) type Map<K, V> = indexmap::IndexMap<K, V, foldhash::fast::RandomState>;

impl<T: Data> Bag<T> {
    /// Folds each partition from `start` with `add`, and joins the results in order with `merge`.
    ///
    /// For one result at any partitioning, `merge` must be associative and leave a value as it is
    /// beside `start`.
    pub fn fold<S: Data>(
        &self,
        start: S,
        add: impl Fn(S, &T) -> S + Send + Sync + 'static,
        merge: impl Fn(S, S) -> S + Send + Sync + 'static,
    ) -> Delayed<S> {
        let fold = move |items: &[T]| items.iter().fold(start.clone(), &add);
        Delayed::from_key(self.reduce("fold", fold, merge).key(0))
    }

    /// The number of items.
    pub fn count(&self) -> Delayed<usize> {
        Delayed::from_key(self.reduce("count", <[T]>::len, |a, b| a + b).key(0))
    }

    /// The sum of the items.
    pub fn sum(&self) -> Delayed<T>
    where
        T: Sum,
    {
        let sum = |items: &[T]| items.iter().cloned().sum::<T>();
        Delayed::from_key(self.reduce("sum", sum, |a, b| [a, b].into_iter().sum()).key(0))
    }

    /// A [`fold`](Self::fold) of the items of each key, in the order of the keys' first items.
    ///
    /// It moves only the states, so prefer it to [`group_by`](Self::group_by). The result is one
    /// partition.
    pub fn fold_by<K: Data + Eq + Hash, S: Data>(
        &self,
        key: impl Fn(&T) -> K + Send + Sync + 'static,
        start: S,
        add: impl Fn(S, &T) -> S + Send + Sync + 'static,
        merge: impl Fn(S, S) -> S + Send + Sync + 'static,
    ) -> Bag<(K, S)> {
        // A state is only `None` while it is being replaced.
        let fold = move |items: &[T]| {
            let mut states = Map::<K, Option<S>>::default();
            for item in items {
                let state = states.entry(key(item)).or_default();
                *state = Some(add(state.take().unwrap_or_else(|| start.clone()), item));
            }
            states
        };
        let merge_all = move |mut ours: Map<K, Option<S>>, theirs: Map<K, Option<S>>| {
            for (key, theirs) in theirs {
                match ours.entry(key) {
                    Entry::Vacant(place) => drop(place.insert(theirs)),
                    Entry::Occupied(mut place) => {
                        let both = place.get_mut().take().zip(theirs);
                        place.insert(both.map(|(ours, theirs)| merge(ours, theirs)));
                    }
                }
            }
            ours
        };
        Bag::from_layer(self.reduce("fold_by", fold, merge_all).map("pairs", |_, states| {
            let states = states.into_owned::<Map<K, Option<S>>>()?.into_iter();
            Ok(Value::new(Vec::from_iter(states.filter_map(|(key, state)| Some((key, state?))))))
        }))
    }

    /// Each distinct item and how often it occurs, in the order of their first occurrences.
    pub fn frequencies(&self) -> Bag<(T, usize)>
    where
        T: Eq + Hash,
    {
        self.fold_by(T::clone, 0, |count, _| count + 1, |a, b| a + b)
    }

    /// The first of each set of equal items.
    pub fn distinct(&self) -> Self
    where
        T: Eq + Hash,
    {
        self.fold_by(T::clone, (), |(), _| (), |(), ()| ()).map(|(item, ())| item)
    }

    /// The `k` largest items, largest first.
    pub fn top_k(&self, k: usize) -> Self
    where
        T: Ord,
    {
        self.top_k_by(k, T::cmp)
    }

    /// The `k` largest items by `compare`, largest first. Of equal ones, the earlier wins.
    pub fn top_k_by(
        &self,
        k: usize,
        compare: impl Fn(&T, &T) -> Ordering + Send + Sync + 'static,
    ) -> Self {
        let select = Arc::new(move |items: &[T]| {
            let order = |&a: &usize, &b: &usize| compare(&items[b], &items[a]).then(a.cmp(&b));
            let mut positions = Vec::from_iter(0..items.len());
            if k < items.len() {
                positions.select_nth_unstable_by(k, order);
                positions.truncate(k);
            }
            positions.sort_unstable_by(order);
            Vec::from_iter(positions.into_iter().map(|position| items[position].clone()))
        });
        let again = select.clone();
        let merge = move |ours: Vec<T>, theirs: Vec<T>| again(&[ours, theirs].concat());
        Self::from_layer(self.reduce("top_k", move |items| select(items), merge))
    }

    /// A layer of one task, whose value is an `S`.
    fn reduce<S: Data>(
        &self,
        name: &str,
        of_partition: impl Fn(&[T]) -> S + Send + Sync + 'static,
        merge: impl Fn(S, S) -> S + Send + Sync + 'static,
    ) -> Layer {
        let states = self
            .layer
            .map(name, move |_, items| Ok(Value::new(of_partition(items.get::<Vec<T>>()?))));
        states.reduce(&format!("{name}_merge"), move |mut states| {
            let first = states.remove(0).into_owned()?;
            let next = |ours, theirs: Value| theirs.into_owned().map(|theirs| merge(ours, theirs));
            Ok(Value::new(states.into_iter().try_fold(first, next)?))
        })
    }
}
