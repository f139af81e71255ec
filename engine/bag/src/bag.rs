use std::fmt;

use shardframe_graph::remote::{Code, Portable};
use shardframe_graph::{
    Collection, Data, Delayed, Error, Graph, Key, Layer, Result, TaskError, Value, compute, persist,
};

use crate::items::{Spill, built_in};

/// Far above any useful number, and low enough that a mistaken argument fails at once.
const MAX_PARTITIONS: usize = 1_000_000;

/// A lazy sequence of items, split into partitions. Cloning is cheap.
///
/// Each method gives what the same method of an iterator would, at any partitioning.
#[must_use]
pub struct Bag<T> {
    /// Its values are each a `Vec<T>`.
    pub(crate) layer: Layer,
    pub(crate) spill: Option<Spill<T>>,
}

type Apply<F, T, U> = fn(&F, usize, Vec<T>) -> Result<Vec<U>, TaskError>;

impl<T: Data> Bag<T> {
    /// Splits items into so many partitions of about equal length.
    pub fn from_sequence(items: impl IntoIterator<Item = T>, npartitions: usize) -> Result<Self> {
        if !(1..=MAX_PARTITIONS).contains(&npartitions) {
            let message = format!("npartitions must be 1 to {MAX_PARTITIONS}, not {npartitions}");
            return Err(Error::InvalidArgument(message));
        }
        let mut items = Vec::from_iter(items).into_iter();
        let partitions = (1..=npartitions).rev().map(|left| {
            let len = items.len().div_ceil(left);
            Value::new(Vec::from_iter(items.by_ref().take(len)))
        });
        Ok(Self::from_layer(Layer::of_values("from_sequence", partitions.collect())))
    }

    /// A bag over a layer whose values are each a `Vec<T>`.
    pub fn from_layer(layer: Layer) -> Self {
        let empty = || Layer::of_values("empty", vec![Value::new(Vec::<T>::new())]);
        Self { layer: if layer.is_empty() { empty() } else { layer }, spill: built_in() }
    }

    pub(crate) fn spilled_by(self, spill: Option<Spill<T>>) -> Self {
        Self { spill, ..self }
    }

    /// A bag with a partition for each delayed list.
    pub fn from_delayed<'a>(partitions: impl IntoIterator<Item = &'a Delayed<Vec<T>>>) -> Self {
        let keys = partitions.into_iter().map(|partition| partition.key().clone());
        Self::from_layer(Layer::of_keys("from_delayed", keys))
    }

    /// Each partition as a delayed list.
    pub fn to_delayed(&self) -> Vec<Delayed<Vec<T>>> {
        self.layer.keys().map(Delayed::from_key).collect()
    }

    /// The items of several bags, end to end.
    pub fn concat<'a>(bags: impl IntoIterator<Item = &'a Self>) -> Self {
        Self::from_layer(Layer::of_keys(
            "concat",
            bags.into_iter().flat_map(|bag| bag.layer.keys()),
        ))
    }

    /// The number of partitions, which is at least 1.
    pub fn npartitions(&self) -> usize {
        self.layer.len()
    }

    /// Applies `function` to each item.
    pub fn map<U: Data>(&self, function: impl Fn(T) -> U + Send + Sync + 'static) -> Bag<U> {
        self.each("map", Portable::user(function), |function, _, items| {
            Ok(items.into_iter().map(function).collect())
        })
    }

    /// Applies a function that can fail. An `Err` fails its task.
    pub fn try_map<U: Data, E: Into<TaskError>>(
        &self,
        function: impl Fn(T) -> Result<U, E> + Send + Sync + 'static,
    ) -> Bag<U> {
        self.each("map", Portable::user(function), |function, _, items| {
            items.into_iter().map(|item| function(item).map_err(Into::into)).collect()
        })
    }

    /// Keeps the items for which `predicate` holds.
    pub fn filter(&self, predicate: impl Fn(&T) -> bool + Send + Sync + 'static) -> Self {
        self.each("filter", Portable::user(predicate), |predicate, _, items| {
            Ok(items.into_iter().filter(predicate).collect())
        })
        .spilled_by(self.spill)
    }

    /// Replaces each item by those that `function` gives for it.
    pub fn flat_map<I: IntoIterator<Item: Data>>(
        &self,
        function: impl Fn(T) -> I + Send + Sync + 'static,
    ) -> Bag<I::Item> {
        self.each("flat_map", Portable::user(function), |function, _, items| {
            Ok(items.into_iter().flat_map(function).collect())
        })
    }

    /// Runs `function` on each partition, empty ones too.
    pub fn map_partitions<U: Data>(
        &self,
        function: impl Fn(Vec<T>) -> Result<Vec<U>, TaskError> + Send + Sync + 'static,
    ) -> Bag<U> {
        self.each("map_partitions", Portable::user(function), |function, _, items| function(items))
    }

    /// `apply` captures nothing, so that it can run on a cluster. It is given `function`.
    fn each<F: Send + Sync + 'static, U: Data>(
        &self,
        name: &str,
        function: Portable<F>,
        apply: Apply<F, T, U>,
    ) -> Bag<U> {
        let shared = (function, Code(apply));
        Bag::from_layer(self.layer.map_with(name, shared, |(function, apply), at, items| {
            apply.0(function, at, items.into_owned()?)
        }))
    }

    /// Computes the first `n` items, from as many partitions as that takes.
    pub fn take(&self, n: usize) -> Result<Vec<T>> {
        // Each round may repeat a shuffle, so there are few of them.
        const GROWTH: usize = 16;
        let heads = self.layer.map_with("take", n, |&n, _, items| {
            Ok(Vec::from_iter(items.get::<Vec<T>>()?.iter().take(n).cloned()))
        });
        let (mut taken, mut seen) = (Vec::new(), 0);
        while taken.len() < n && seen < heads.len() {
            let reach = heads.len().min((seen * GROWTH).max(1));
            let keys: Vec<_> = (seen..reach).map(|partition| heads.key(partition)).collect();
            taken.append(&mut self.finish(Graph::new(&keys)?.run()?)?);
            seen = reach;
        }
        taken.truncate(n);
        Ok(taken)
    }

    /// Runs its graph, and gives all items in order.
    pub fn compute(&self) -> Result<Vec<T>> {
        compute(self)
    }

    /// Runs its graph now, and returns a bag that starts from its partitions in memory.
    pub fn persist(&self) -> Result<Self> {
        persist(self)
    }
}

impl<T: Data> Collection for Bag<T> {
    type Output = Vec<T>;

    fn graph(&self) -> Layer {
        self.layer.clone()
    }

    fn finish(&self, results: Vec<Value>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        for partition in results {
            items.append(&mut partition.into_owned()?);
        }
        Ok(items)
    }

    fn with_results(&self, results: Vec<Value>) -> Result<Self> {
        Ok(Self::from_layer(Layer::of_values("persisted", results)).spilled_by(self.spill))
    }

    fn keys_to_hold(&self) -> Option<Vec<Key>> {
        Some(self.layer.keys().collect())
    }
}

impl<T> Clone for Bag<T> {
    fn clone(&self) -> Self {
        Self { layer: self.layer.clone(), spill: self.spill }
    }
}

impl<T> fmt::Debug for Bag<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Bag<{}>(npartitions={})", std::any::type_name::<T>(), self.layer.len())
    }
}
