//! Reduces each partition to a state, and merges neighbouring states in a tree.

use std::cmp::Ordering;
use std::hash::Hash;
use std::iter::Sum;

use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};
use shardframe_graph::remote::{Coded, Portable};
use shardframe_graph::{Data, Delayed, Layer, Value};

use crate::Bag;

type Set<T> = IndexSet<T, RandomState>;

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
        let fold = Portable::new((Coded(start), Portable::user(add)), |with| {
            move |items: &[T]| items.iter().fold(with.0.0.clone(), &*with.1)
        });
        Delayed::from_key(self.reduce("fold", fold, Portable::user(merge).map(pairwise)).key(0))
    }

    /// The number of items.
    pub fn count(&self) -> Delayed<usize> {
        let add = Portable::new((), |_| pairwise(|a: usize, b| a + b));
        Delayed::from_key(self.reduce("count", Portable::new((), |_| <[T]>::len), add).key(0))
    }

    /// The sum of the items.
    pub fn sum(&self) -> Delayed<T>
    where
        T: Sum,
    {
        let sum = Portable::new((), |_| |items: &[T]| items.iter().cloned().sum::<T>());
        let add = Portable::new((), |_| pairwise(|a: T, b| [a, b].into_iter().sum()));
        Delayed::from_key(self.reduce("sum", sum, add).key(0))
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
        let (key, add) = (Portable::user(key), Portable::user(add));
        self.fold_by_portable(key, start, add, Portable::user(merge))
    }

    fn fold_by_portable<K: Data + Eq + Hash, S: Data>(
        &self,
        key: Portable<impl Fn(&T) -> K + Send + Sync + 'static>,
        start: S,
        add: Portable<impl Fn(S, &T) -> S + Send + Sync + 'static>,
        merge: Portable<impl Fn(S, S) -> S + Send + Sync + 'static>,
    ) -> Bag<(K, S)> {
        let fold = Portable::new((key, Coded(start), add), |with| {
            move |items: &[T]| {
                let (key, Coded(start), add) = &*with;
                fold_keyed(items.iter().map(|item| (key(item), item)), |state, item| {
                    add(state.unwrap_or_else(|| start.clone()), item)
                })
            }
        });
        let merge_all = merge.map(|merge| {
            move |states: Vec<Vec<(K, S)>>| {
                fold_keyed(states.into_iter().flatten(), |ours, theirs| match ours {
                    Some(ours) => merge(ours, theirs),
                    None => theirs,
                })
            }
        });
        Bag::from_layer(self.reduce("fold_by", fold, merge_all))
    }

    /// Each distinct item and how often it occurs, in the order of their first occurrences.
    pub fn frequencies(&self) -> Bag<(T, usize)>
    where
        T: Eq + Hash,
    {
        let count = Portable::new((), |_| |count: usize, _: &T| count + 1);
        let add = Portable::new((), |_| |a: usize, b| a + b);
        self.fold_by_portable(Portable::new((), |_| T::clone), 0, count, add)
    }

    /// The first of each set of equal items.
    pub fn distinct(&self) -> Self
    where
        T: Eq + Hash,
    {
        let own = Portable::new((), |_| {
            |items: &[T]| Vec::from_iter(Set::from_iter(items).into_iter().cloned())
        });
        let merge = Portable::new((), |_| {
            |all: Vec<Vec<T>>| Vec::from_iter(Set::from_iter(all.into_iter().flatten()))
        });
        Self::from_layer(self.reduce("distinct", own, merge))
    }

    /// The `k` largest items, largest first.
    pub fn top_k(&self, k: usize) -> Self
    where
        T: Ord,
    {
        self.top_k_portable(k, Portable::new((), |_| T::cmp))
    }

    /// The `k` largest items by `compare`, largest first. Of equal ones, the earlier wins.
    pub fn top_k_by(
        &self,
        k: usize,
        compare: impl Fn(&T, &T) -> Ordering + Send + Sync + 'static,
    ) -> Self {
        self.top_k_portable(k, Portable::user(compare))
    }

    fn top_k_portable(
        &self,
        k: usize,
        compare: Portable<impl Fn(&T, &T) -> Ordering + Send + Sync + 'static>,
    ) -> Self {
        let select = Portable::new((k, compare), |with| {
            move |items: &[T]| {
                let (k, compare) = (with.0, &with.1);
                let order = |&a: &usize, &b: &usize| compare(&items[b], &items[a]).then(a.cmp(&b));
                let mut positions = Vec::from_iter(0..items.len());
                if k < items.len() {
                    positions.select_nth_unstable_by(k, order);
                    positions.truncate(k);
                }
                positions.sort_unstable_by(order);
                Vec::from_iter(positions.into_iter().map(|position| items[position].clone()))
            }
        });
        let merge = select.clone().map(|select| move |all: Vec<Vec<T>>| select(&all.concat()));
        Self::from_layer(self.reduce("top_k", select, merge))
    }

    /// A layer of one task, whose value is an `S`. `merge` is given one or more, in order.
    fn reduce<S: Data>(
        &self,
        name: &str,
        of_partition: Portable<impl Fn(&[T]) -> S + Send + Sync + 'static>,
        merge: Portable<impl Fn(Vec<S>) -> S + Send + Sync + 'static>,
    ) -> Layer {
        let states =
            self.layer.map_with(name, of_partition, |of, _, items| Ok(of(items.get::<Vec<T>>()?)));
        states.reduce_with(&format!("{name}_merge"), merge, |merge, _, states| {
            Ok(merge(states.into_iter().map(Value::into_owned).collect::<Result<_, _>>()?))
        })
    }
}

fn pairwise<S>(merge: impl Fn(S, S) -> S) -> impl Fn(Vec<S>) -> S {
    move |states| states.into_iter().reduce(&merge).expect("a bag has a partition")
}

/// Folds the items of each key from `None`. Keys keep the order in which they were first met.
pub(crate) fn fold_keyed<K: Eq + Hash, I, S>(
    items: impl Iterator<Item = (K, I)>,
    add: impl Fn(Option<S>, I) -> S,
) -> Vec<(K, S)> {
    let mut states = IndexMap::<K, Option<S>, RandomState>::default();
    for (key, item) in items {
        let state = states.entry(key).or_default();
        *state = Some(add(state.take(), item));
    }
    states.into_iter().filter_map(|(key, state)| Some((key, state?))).collect()
}
