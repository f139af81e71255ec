//! Groups items by a stable shuffle.

use std::hash::{BuildHasher, Hash};

use foldhash::quality::FixedState;
use shardframe_graph::{Data, Layer, Link, Value, from_fn};

use crate::Bag;
use crate::fold::Map;

/// Each partition makes a list for each of these, so they stay few.
const MAX_SHUFFLED_PARTITIONS: usize = 64;

impl<T: Data> Bag<T> {
    /// Each key with all of its items, which keep their order.
    ///
    /// The order of the groups depends on the partitioning. All items are in memory at once.
    pub fn group_by<K: Data + Eq + Hash>(
        &self,
        key: impl Fn(&T) -> K + Send + Sync + 'static,
    ) -> Bag<(K, Vec<T>)> {
        let partitions = self.npartitions().min(MAX_SHUFFLED_PARTITIONS);
        let shuffled = self.layer.map("shuffle", move |_, items| {
            let mut buckets = vec![Map::<K, Vec<T>>::default(); partitions];
            for item in items.into_owned::<Vec<T>>()? {
                let key = key(&item);
                let bucket = FixedState::default().hash_one(&key) % partitions as u64;
                buckets[bucket as usize].entry(key).or_default().push(item);
            }
            Ok(Value::new(buckets))
        });
        let group = from_fn("group_by", |bucket, shuffled| {
            let mut groups = Map::<K, Vec<T>>::default();
            for partition in &shuffled {
                for (key, items) in &partition.get::<Vec<Map<K, Vec<T>>>>()?[bucket] {
                    groups.entry(key.clone()).or_default().extend_from_slice(items);
                }
            }
            Ok(Value::new(Vec::from_iter(groups)))
        });
        let layer = Layer::new(group, partitions, [Link::all(&shuffled)]);
        Bag::from_layer(layer.expect("a link to all tasks fits any layer"))
    }
}
